export { chooseWorktreeDir, type WorktreeDirSettings } from './placement.ts';
