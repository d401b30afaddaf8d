export { unfinishedIn } from './refs.ts';
