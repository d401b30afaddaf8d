export { repairWorktrees } from './recover.ts';
