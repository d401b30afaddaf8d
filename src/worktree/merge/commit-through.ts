export { commitThrough } from './adopt.ts';
