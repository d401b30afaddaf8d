import { SpinneyError } from '../../base/errors.ts';
import type { Repository } from '../../worktree/repository.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';
import { requireNameFor } from './names.ts';
import type { Session } from './session.ts';

/** The folder and the branch stay as they are, since a program may be running in them. */
export const rename: Handler<'rename'> = async (
  { sessions, merges, races, status, log },
  request,
  { session: nameOrId, name },
) => {
  const { repository } = request;
  const renamed = await withLock(request, async (held) => {
    const session = await sessions.claim(held.repository, nameOrId);
    const old = session.record.name;
    if (name === old) return session;
    requireNoTask(session);
    requireNameFor(sessions, repository, session, name);
    // Messages, commits and the history call a worktree by its name, which is that of the session that it is for.
    const { worktree } = session;
    const isOwn = worktree && (worktree.name === old || sessions.isLastInWorktree(session));
    await Promise.all([
      isOwn && renameWorktree(repository, worktree, name),
      sessions.rename(session, name),
      merges.rename(session.record.id, name),
      races.rename(session.record.id, name),
    ]);
    log.info(`renamed ${old} to ${name}`);
    return session;
  });
  return status.describeNow(repository, renamed);
};

function requireNoTask({ isTask, isRunning, record: { name } }: Session): void {
  if (!isTask || !isRunning) return;
  throw new SpinneyError(
    'running',
    `${name} is running as a task, and its run, swarm or race reports on it by that name.`,
    `Rename it when it has ended: spinney wait ${name}`,
  );
}

export function renameWorktree(repository: Repository, worktree: Worktree, name: string): Promise<void> {
  const { worktrees, journal } = repository.store;
  for (const each of [...worktrees, ...journal.map((entry) => entry.worktree)]) {
    if (each.id === worktree.id) each.name = name;
    if (each.collected?.into.worktree === worktree.id) each.collected.into.name = name;
  }
  return updateWorktree(repository, worktree, { name });
}
