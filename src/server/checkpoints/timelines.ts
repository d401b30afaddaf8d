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

/** A session's checkpoints, once those that are due have been taken. */
export async function timelineFor({ checkpointer }: Uses<'checkpointer'>, session: Session): Promise<Timeline> {
  const worktree = session.requireWorktree(VERB);
  if (isNonGit(worktree)) throw notGitError(worktree, VERB);
  await checkpointer.settled([worktree.id]);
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
