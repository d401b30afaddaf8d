import type { Commit } from '../../git/commits.ts';
import { commitsUpTo } from '../../git/commits.ts';
import { branchRef, tipsOf } from '../../git/refs.ts';
import { readChanges, withoutBorrowed } from '../changes.ts';
import { othersCommits } from '../family/inherited.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

/** The commits on a worktree's branch that its target lacks, oldest first, and whether there is more to commit. */
export async function readOwnWork(
  { git }: Repository,
  worktree: Worktree,
): Promise<{ commits: Commit[]; isDirty: boolean }> {
  const [changes, tips] = await Promise.all([readChanges(git.at(worktree.path)), tipsOf(git, worktree.target)]);
  const { head, edited, untracked } = await withoutBorrowed(changes, worktree);
  const tip = (await git.commitOf(branchRef(worktree.branch))) ?? head;
  const commits = tip ? await commitsUpTo(git, tip, await othersCommits(git, worktree, tips)) : [];
  return { commits, isDirty: edited.length + untracked.length > 0 };
}
