import { reportOf } from '../../base/errors.ts';
import { adoptSnapshot, type Landing, mergeWorktree, retargetDependants } from '../../worktree/merge.ts';
import type { Worktree } from '../../worktree/records.ts';
import type { Outcome } from '../../worktree/remove.ts';
import { removeWithSessions } from '../lifecycle.ts';
import type { Handler, Request } from '../request.ts';

export const merge: Handler<'merge'> = (request, { session: nameOrId, into, message, keep }) => {
  const { workspace, repository } = request;
  return request.enqueue(async () => {
    const session = workspace.requireSession(nameOrId);
    const { name, prompt } = session.record;
    const worktree = workspace.requireWorktree(session, 'merge');

    const landing = await mergeWorktree(repository, worktree, { into, message, prompt: prompt ?? undefined });
    const { target, commit, files } = landing;
    workspace.log.info(`merged ${name} into ${target}: ${commit ?? 'nothing new'}`);
    const outcome: Outcome = keep
      ? { removed: false, reason: 'you asked to keep it' }
      : await cleanUp(request, worktree, landing);
    if (outcome.removed)
      return { name, target, commit, files, kept: null, leftOut: outcome.leftOut, undo: outcome.undo };
    if (commit) await adoptSnapshot(repository, worktree, landing.snapshot);
    return { name, target, commit, files, kept: outcome.reason, leftOut: [], undo: null };
  });
};

/** The work has landed by now, so no failure here fails the merge. */
async function cleanUp({ workspace, repository }: Request, worktree: Worktree, landing: Landing): Promise<Outcome> {
  const isAtWork = workspace.sessions.inWorktree(worktree.id).some((session) => session.isAlive);
  if (!landing.commit && isAtWork) return { removed: false, reason: 'it is still running' };
  try {
    await retargetDependants(repository, worktree, landing.target);
    return await removeWithSessions(workspace, repository, worktree, { cause: 'merge', ...landing.snapshot });
  } catch (error) {
    workspace.log.error(`cleaning up ${worktree.name}`, error);
    return { removed: false, reason: `it could not be removed (${reportOf(error).message})` };
  }
}
