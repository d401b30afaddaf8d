import { abridged } from '../../base/text.ts';
import { pathsOf } from '../../git/trees.ts';
import type { WithHookCheckout } from '../../worktree/git-hooks/git-hooks.ts';
import { applyPendingCommits, commitInWorktree } from '../../worktree/merge/advance-head.ts';
import type { CommitOptions } from '../../worktree/merge/commit-work.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { CheckRunner, type CheckServices } from '../checks/check-runner.ts';
import type { MergeQueue } from '../merge/merge-queue.ts';
import type { Caller } from '../rpc/caller.ts';

export type CommitServices = CheckServices & { merges: MergeQueue };

/**
 * Commits the uncommitted work of a session whose agent may be writing, and returns whether there was any. Hooks run in
 * a scratch worktree, since one like lint-staged puts all files back as it found them when it fails.
 */
export async function commitWork(
  services: CommitServices,
  caller: Caller,
  worktree: Worktree,
  order: Pick<CommitOptions, 'message' | 'withLarge'>,
): Promise<boolean> {
  const { repository } = caller;
  const { merges } = services;
  const withStage: WithHookCheckout = async (draft, use) => {
    merges.requireOpenTo(caller);
    const signal = AbortSignal.any([merges.closing, repository.signal ?? merges.closing]);
    const job = { caller, settings: await caller.settings(), signal };
    return new CheckRunner(services, job, [worktree]).withStage(draft, use);
  };
  await applyPendingCommits(repository, worktree);
  const { head, tip, leftOut } = await commitInWorktree(repository, worktree, { ...order, withStage });
  const paths = pathsOf(leftOut);
  const text = `Review leaves out ${abridged(paths, 4).join(', ')}, so that was not committed.`;
  if (paths.length > 0) caller.notify({ level: 'warning', text });
  return tip !== head;
}
