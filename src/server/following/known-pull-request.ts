import type { Worktree } from '../../worktree/store/records.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { BranchRecord, Standing } from './records.ts';

/** A session's pull request, as the forge last described it. */
export interface KnownPullRequest {
  session: Session;
  worktree: Worktree;
  known: BranchRecord;
  standing: Standing;
}

/** Undefined if it has none, or the forge has not yet answered. */
export function pullRequestOf({ following }: Uses<'following'>, session: Session): KnownPullRequest | undefined {
  const { worktree } = session;
  const known = following.recordOf(worktree);
  return worktree && known?.standing && { session, worktree, known, standing: known.standing };
}
