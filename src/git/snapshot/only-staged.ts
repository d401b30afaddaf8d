export { onlyStaged } from './changes.ts';
