import { relative } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import { requireHealthy } from '../../worktree/admin.ts';
import { writeGitConfig } from '../../worktree/environment/git-config.ts';
import { unlink as replaceLink } from '../../worktree/setup/links.ts';
import type { Handler } from '../request.ts';
import { withLock } from '../request.ts';

export const unlink: Handler<'unlink'> = (request, { path }) => {
  const { workspace, repository } = request;
  return withLock(request, async (held) => {
    const worktree = workspace.ledger.worktrees.find((each) => isWithin(path, each.path));
    if (!worktree) {
      throw new SpinneyError(
        'not-a-link',
        `${path} is not in a session's worktree.`,
        'Run this in the worktree, as in: spinney unlink .env',
      );
    }
    await held.repository.hold.claim(worktree.id);
    await requireHealthy(workspace.project, worktree);
    await replaceLink(repository, worktree, relative(worktree.path, path));
    await writeGitConfig(repository, worktree);
    return { name: worktree.name, path };
  });
};
