export { subagentWorktreeLink } from './project-paths.ts';
