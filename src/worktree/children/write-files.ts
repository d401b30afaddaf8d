export { restoreHalfWritten } from './merge-into-files.ts';
