import type { JournalEntry } from '../../../worktree/store/records.ts';
import { isAtWork } from '../../ready/signs.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import type { Standing } from './continuation.ts';
import type { SwarmTask } from './swarm-list.ts';

/** For a task that is not running. The journal tells what the user has done with one whose session has gone. */
export function standingOf(sessions: Sessions, journal: JournalEntry[], task: SwarmTask): Standing {
  const { id, report, reruns, worktreeId, landing } = task;
  const session = sessions.find(id);
  if (!report && reruns === 0) return 'waiting';
  const hasSucceeded = report?.status === 'succeeded';
  if (session && hasSucceeded) return 'kept';
  if (session?.isRunning) return 'resumed';
  if (session) return session.record.isInterrupted || !report ? 'interrupted' : 'unfinished';
  const own = journal.filter(({ worktree }) => worktree.id === worktreeId);
  const cause = own.findLast((entry) => entry.kind === 'remove')?.cause;
  if (cause === 'merge' || own.some(({ kind }) => kind === 'merge')) return 'landed';
  if (!hasSucceeded || cause === 'discard') return 'undone';
  return report.files.length > 0 || landing ? 'landed' : 'unchanged';
}

/** It has been resumed since it succeeded, so its files may be half written. */
export function isBackAtWork(sessions: Sessions, { id }: SwarmTask): boolean {
  const session = sessions.find(id);
  return !!session && (isAtWork(sessions, session) || session.state === 'running');
}
