export { commitToCatchUpWith } from './parent.ts';
