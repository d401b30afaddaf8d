import { listBackups, restoreBackup } from '../../worktree/shared/backups.ts';
import type { Handler } from '../request.ts';

export const backups: Handler<'backups'> = async ({ workspace }) => ({ files: await listBackups(workspace.project) });

export const restore: Handler<'restore'> = async ({ workspace }, { path, back }) => ({
  restored: await workspace.shared.change(() => restoreBackup(workspace.project, path, back)),
});
