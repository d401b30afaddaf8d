export { trashedFiles } from './trash.ts';
