import { SpinneyError } from '../../base/errors.ts';
import type { Range } from '../../protocol/methods/review.ts';
import { spanOf } from '../../worktree/checkpoints/ranges.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Span } from '../../worktree/review/comparison.ts';
import { notGitError } from '../../worktree/store/admin-folder.ts';
import { isNonGit } from '../../worktree/store/records.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';

const VERB = 'keep checkpoints of';

/** Its checkpoints outlast a worktree that is in the trash, so that gets advice of its own. */
export function requireSession({ sessions, repository }: Uses<'sessions' | 'repository'>, nameOrId: string): Session {
  const closed = sessions.find(nameOrId) ? undefined : sessions.findClosed(nameOrId);
  const removal = repository.store.trashed.findLast(({ worktree }) => worktree.id === closed?.worktreeId);
  if (!closed || !removal) return sessions.require(nameOrId);
  const message = `${closed.name} has ended and been cleaned up. Its checkpoints are in the trash with it.`;
  const option = removal.cause === 'merge' ? ' --worktree-only' : '';
  throw new SpinneyError('unknown-session', message, `Bring it back first: spinney undo ${removal.id}${option}`);
}

/** A session's checkpoints, once those that are due have been taken. */
export async function timelineFor({ checkpointer }: Uses<'checkpointer'>, session: Session): Promise<Timeline> {
  const worktree = session.requireWorktree(VERB);
  if (isNonGit(worktree)) throw notGitError(worktree, VERB);
  await checkpointer.closeTurns(worktree);
  return checkpointer.timelineOf(worktree);
}

/** Undefined for a range that needs no checkpoint. */
export async function spanFor(
  services: Uses<'checkpointer'>,
  repository: Repository,
  session: Session,
  range: Range,
): Promise<Span | undefined> {
  if (!range.sinceReview && range.turn === undefined && range.checkpoint === undefined) return undefined;
  return spanOf(repository, await timelineFor(services, session), session.record.name, range);
}
