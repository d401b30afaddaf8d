import { problemWith } from '../worktree/admin.ts';
import { rollBack } from '../worktree/create.ts';
import type { Ledger } from '../worktree/ledger.ts';
import type { Operation } from '../worktree/records.ts';
import type { Repository } from '../worktree/repository.ts';
import { moveOutOfTrash } from '../worktree/trash/restore.ts';
import { emptyFromTrash, moveToTrash } from '../worktree/trash/trash.ts';
import type { Lock } from './lock.ts';
import type { Log } from './log.ts';
import type { Sessions } from './sessions/sessions.ts';
import { giveStoppedSession } from './sessions/stopped-session.ts';

/** Unless an operation has claimed their worktrees, these failed halfway and could not take themselves back either, as on a full disk. */
function unfinishedIn({ journal }: Ledger): Operation[] {
  // A hook may do anything, so it is run again only when a server starts.
  const ours = journal.filter(({ worktree }) => !worktree.hooked);
  // Removals first, since a rollback has one of each.
  return [
    ...ours.filter((entry) => entry.kind === 'remove' && ['moving', 'restoring'].includes(entry.phase)),
    ...ours.filter((entry) => entry.kind === 'create'),
  ];
}

async function settle(repository: Repository, entry: Operation): Promise<void> {
  if (entry.kind === 'create') return rollBack(repository, entry);
  if (entry.kind !== 'remove') return;
  if (entry.phase === 'restoring') return moveOutOfTrash(repository, entry);
  // If nothing has moved, the user may have gone on working there.
  const isInPlace = !(await problemWith(repository.project, entry.worktree));
  return (isInPlace ? emptyFromTrash : moveToTrash)(repository, entry);
}

/**
 * Does what the next server would, so that no agent need be stopped for it. Call it with the lock held, and with the
 * server's own `repository`: that keeps the lock throughout, so that operations still start in order.
 */
export async function settleUnfinished(
  repository: Repository,
  sessions: Sessions,
  lock: Lock,
  log: Log,
): Promise<void> {
  const { ledger } = repository;
  for (const entry of unfinishedIn(ledger).filter(({ worktree }) => !lock.isClaimed(worktree.id))) {
    await settle(repository, entry).catch((error: unknown) => log.error('settling', error));
    const [worktree, open] = [ledger.find(entry.worktree.id), sessions.inWorktree(entry.worktree.id)];
    if (!worktree) for (const session of open) await sessions.close(session);
    else if (open.length === 0) await giveStoppedSession(sessions, worktree);
  }
}
