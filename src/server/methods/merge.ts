import { reportOf } from '../../base/errors.ts';
import { adoptSnapshot, type Landing, mergeWorktree } from '../../worktree/merge.ts';
import type { Worktree } from '../../worktree/records.ts';
import { expireTrash } from '../../worktree/trash.ts';
import { removeWithSessions } from '../lifecycle.ts';
import type { Handler, Request } from '../request.ts';

export const merge: Handler<'merge'> = (request, { session: nameOrId, into, message, keep }) => {
  const { workspace, repository } = request;
  return workspace.queue.run(async () => {
    const session = workspace.requireSession(nameOrId);
    const { name, prompt } = session.record;
    const worktree = workspace.requireWorktree(session, 'merge');
    await expireTrash(repository, (await request.settings()).trashDays);

    const landing = await mergeWorktree(repository, worktree, { into, message, prompt: prompt ?? undefined });
    const { target, commit, files } = landing;
    workspace.log.info(`merged ${name} into ${target}: ${commit ?? 'nothing new'}`);
    const kept = keep ? 'you asked to keep it' : await cleanUp(request, worktree, landing);
    if (kept && commit) await adoptSnapshot(repository, worktree, landing.snapshot);
    return { name, target, commit, files, kept };
  });
};

/** Returns why the worktree stays, if it does. The work has landed by now, so no failure here fails the merge. */
async function cleanUp(
  { workspace, repository }: Request,
  worktree: Worktree,
  landing: Landing,
): Promise<string | null> {
  const isAtWork = workspace.sessions.inWorktree(worktree.id).some((session) => session.isRunning);
  if (!landing.commit && isAtWork) return 'it is still running';
  try {
    const outcome = await removeWithSessions(workspace, repository, worktree, { cause: 'merge', ...landing.snapshot });
    return outcome.removed ? null : outcome.reason;
  } catch (error) {
    workspace.log.error(`cleaning up ${worktree.name}`, error);
    return `it could not be removed (${reportOf(error).message})`;
  }
}
