import { rollBackCreation } from '../../worktree/create/create.ts';
import { settleRemoval } from '../../worktree/recovery/recover.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { JournalEntry, Landing } from '../../worktree/store/records.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { giveStoppedSession } from '../sessions/stopped-session.ts';
import type { Lock } from './lock.ts';
import type { Log } from './log.ts';

/** Unless an operation has claimed their worktrees, these failed halfway and could not take themselves back either, as on a full disk. */
function unfinishedIn({ journal }: WorktreeStore): Exclude<JournalEntry, Landing>[] {
  // A hook may do anything, so it is run again only when a server starts.
  const ours = journal.filter(({ worktree }) => !worktree.hooked);
  // Removals first, since a rollback has one of each.
  return [
    ...ours
      .filter((entry) => entry.kind === 'remove')
      .filter(({ phase }) => phase === 'moving' || phase === 'restoring'),
    ...ours.filter((entry) => entry.kind === 'create'),
  ];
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
  const { store } = repository;
  for (const entry of unfinishedIn(store).filter(({ worktree }) => !lock.isClaimed(worktree.id))) {
    const settling = entry.kind === 'remove' ? settleRemoval(repository, entry) : rollBackCreation(repository, entry);
    await settling.catch((error: unknown) => log.error('settling', error));
    const [worktree, open] = [store.find(entry.worktree.id), sessions.inWorktree(entry.worktree.id)];
    if (!worktree) for (const session of open) await sessions.close(session);
    else if (open.length === 0) await giveStoppedSession(sessions, worktree);
  }
}
