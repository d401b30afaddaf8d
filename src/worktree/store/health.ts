export { brokenError, problemWith, requireGitWorktree, requireHealthy } from './admin-folder.ts';
