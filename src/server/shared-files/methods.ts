import { relative } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import { writeGitConfig } from '../../worktree/environment/git-config.ts';
import { unlink as replaceLink } from '../../worktree/setup/links.ts';
import { listBackups, restoreBackup } from '../../worktree/shared-files/backups.ts';
import { requireHealthy } from '../../worktree/store/health.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';

export const backups: Handler<'backups'> = async ({ project }) => ({ files: await listBackups(project) });

export const restore: Handler<'restore'> = async ({ project, shared }, _, { path, back }) => ({
  restored: await shared.change(() => restoreBackup(project, path, back)),
});

export const unlink: Handler<'unlink'> = ({ project }, request, { path }) =>
  withLock(request, async (held) => {
    const { repository } = request;
    const worktree = repository.store.worktrees.find((each) => isWithin(path, each.path));
    if (!worktree) {
      const hint = 'Run this in the worktree, as in: spinney unlink .env';
      throw new SpinneyError('not-a-link', `${path} is not in a session's worktree.`, hint);
    }
    await held.repository.locks.claim(worktree.id);
    await requireHealthy(project, worktree);
    await replaceLink(repository, worktree, relative(worktree.path, path));
    await writeGitConfig(repository, worktree);
    return { name: worktree.name, path };
  });
