export { LinkedFiles } from './backups.ts';
