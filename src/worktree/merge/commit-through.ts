import { SpinneyError } from '../../base/errors.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { adoptCommit } from './adopt.ts';
import { CommitHooks, type WithStage } from './commit-hooks.ts';
import { type CommitOrder, type Committed, commitAside } from './commit-work.ts';

/** Commits what review shows as uncommitted, as `git add -A && git commit` there would. */
export async function commitThrough(
  repository: Repository,
  worktree: Worktree,
  { withStage, ...order }: Omit<CommitOrder, 'commit'> & { withStage: WithStage },
): Promise<Committed> {
  const commit = (await CommitHooks.find(repository, worktree)).committer(withStage);
  const work = await commitAside(repository, worktree, { ...order, commit });
  repository.signal?.throwIfAborted();
  if (await adoptCommit(repository, worktree, work)) return work;
  throw new SpinneyError(
    'busy',
    `Another git command is at work in ${worktree.name}, so its files could not be committed.`,
    'Try again in a moment.',
  );
}
