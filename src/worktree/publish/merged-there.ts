// A pull request has been merged on the forge. Only records change for that, and never a file.

import { compact, filterAsync, union, uniqBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { graphOf } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { lastSharedCommit } from '../../git/refs.ts';
import { tipCommits } from '../../git/target.ts';
import { changesToFollow, dependentsOf } from '../children/retarget.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import { isNonGit, type Worktree } from '../store/records.ts';

interface Merge {
  head: { commit: string };
  mergedAs: string | null;
}

/** The commit that holds its work in the branch that it was merged into. */
export function mergedInto({ mergedAs, head }: Merge): string {
  return mergedAs ?? head.commit;
}

/** Whether a worktree's target, here or on its remote, has the merge. */
export async function hasArrived(git: Git, { target, targetRemote }: Worktree, merge: Merge): Promise<boolean> {
  const tips = await tipCommits(git, target, targetRemote);
  return (await filterAsync(tips, (tip) => isPartOf(git, mergedInto(merge), tip))).length > 0;
}

/** Either commit may be one that could not be fetched. */
function isPartOf(git: Git, commit: string, tip: string): Promise<boolean> {
  return git.succeeds(['merge-base', '--is-ancestor', commit, tip]);
}

/** If a push sent copies, and the merged head has them: the commits that they stand for, newest first. */
async function originalsIn(git: Git, worktree: Worktree, head: string, targetTips: string[]): Promise<string[]> {
  const { pushed, base, bases = [base], inherited = [], takes } = worktree;
  if (!pushed || pushed.commit === pushed.head || !(await isPartOf(git, pushed.commit, head))) return [];
  const others = [...targetTips, ...bases, ...inherited, ...takes.map(({ commit }) => commit)];
  return [...(await graphOf(git, [pushed.head], others)).keys()];
}

/** The latest commits of a worktree's branch whose changes are in the merged head, oldest first. */
async function mergedPartOf(git: Git, holder: Worktree, head: string, originals: string[]): Promise<string[]> {
  const copied = originals[0] && (await lastSharedCommit(git, holder.branch, originals[0]));
  // Its own pull request may have been merged into this one's branch.
  const earlier = await filterAsync(holder.mergedThere ?? [], ({ after }) => isPartOf(git, after, head));
  return compact([
    ...earlier.map(({ last }) => last),
    await lastSharedCommit(git, holder.branch, head),
    originals.find((commit) => commit === copied),
  ]);
}

/**
 * Notes in each worktree how much of its branch the merge took. That counts only while the worktree's target has the
 * merge, so the forge's word alone hides no work. Returns the stacked worktrees, which have moved on to that target.
 */
export async function recordMerge(repository: Repository, worktree: Worktree, merge: Merge): Promise<Worktree[]> {
  const { git, store } = repository;
  if (store.find(worktree.id) !== worktree) return [];
  const { target, targetRemote } = worktree;
  const [after, head] = [mergedInto(merge), merge.head.commit];
  const originals = await originalsIn(git, worktree, head, await tipCommits(git, target, targetRemote));
  for (const holder of store.worktrees.filter((each) => !isNonGit(each))) {
    const part = await mergedPartOf(git, holder, head, originals);
    // Git sees by itself what a merge commit has brought.
    const lasts = await filterAsync(part, async (last) => !(await isPartOf(git, last, after)));
    if (lasts.length === 0) continue;
    const all = [...(holder.mergedThere ?? []), ...lasts.map((last) => ({ last, after }))];
    const mergedThere = uniqBy(all, (each) => each.last + each.after);
    await updateWorktree(repository, holder, { mergedThere, landedAs: union(holder.landedAs, [after]) });
  }

  // A child's work is still for its parent to collect.
  const stacked = dependentsOf(store, worktree).filter(({ inherited, branch }) => !inherited && branch !== target);
  const moved = (await hasArrived(git, worktree, merge)) ? stacked : [];
  for (const each of moved)
    await updateWorktree(repository, each, await changesToFollow(repository, each, worktree, target ?? ''));
  await updateWorktree(repository, worktree, { unfetchedMerge: undefined });
  return moved;
}

/** The last merge on the forge that took commits of `head` under other ids, if the published target has it. */
export async function lastMergeThere(
  git: Git,
  { mergedThere = [] }: Worktree,
  head: string,
  published?: string,
): Promise<{ last: string; after: string } | undefined> {
  for (const merge of published ? mergedThere.toReversed() : [])
    if ((await isPartOf(git, merge.last, head)) && (await isPartOf(git, merge.after, published ?? ''))) return merge;
  return undefined;
}

/** Without the merge's commit there is no telling what is left to land. */
export async function requireMergeFetched(git: Git, { name, unfetchedMerge }: Worktree): Promise<void> {
  if (!unfetchedMerge || (await git.commitOf(unfetchedMerge))) return;
  throw new SpinneyError(
    'merged-there',
    `The pull request of ${name} has been merged, but Spinney could not fetch the result. Nothing was changed.`,
    'Run "git fetch", then try again.',
  );
}
