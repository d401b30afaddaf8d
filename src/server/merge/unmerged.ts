import { readReflog } from '../../git/history/reflog.ts';
import { onlyStaged } from '../../git/snapshot/only-staged.ts';
import { pathsOf } from '../../git/trees.ts';
import type { MergeResult } from '../../protocol/landing/methods.ts';
import type { CommittedWork } from '../../worktree/merge/commit-work.ts';
import { otherBranches } from '../../worktree/remove/inspect.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';

export const HOLDS_LARGE = 'it holds files that review left out';

type Unmerged = Required<Pick<MergeResult, 'large' | 'onlyStaged' | 'branches'>>;

/** What a session holds that did not land with its work. It has landed by now, so this never fails. */
export async function findUnmerged({ git }: Repository, worktree: Worktree, work: CommittedWork): Promise<Unmerged> {
  const there = git.at(worktree.path);
  const [staged, branches] = await Promise.all([
    onlyStaged(
      there,
      work.included.edited.filter(({ unstaged }) => unstaged),
    ).catch(() => []),
    readReflog(there)
      .then((reflog) => otherBranches(git, worktree, { ...work, head: work.tip }, reflog))
      .catch(() => []),
  ]);
  return { large: pathsOf(work.leftOut), onlyStaged: pathsOf(staged), branches };
}

/** Those fields of a result. `trashed` is what went to the trash with the worktree. */
export function unmergedFields(
  { large, onlyStaged: staged, branches }: Unmerged,
  trashed: string[] = [],
): Pick<MergeResult, 'leftOut' | keyof Unmerged> {
  const named = Object.entries({ large, onlyStaged: staged, branches }).filter(([, names]) => names.length > 0);
  return { leftOut: [...large, ...staged, ...trashed], ...Object.fromEntries(named) };
}
