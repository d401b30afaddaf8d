export { isNewCommit, type ReflogEntry, readReflog } from '../refs.ts';
