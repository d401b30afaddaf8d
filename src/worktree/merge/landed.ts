import { commitsUpTo, standIn } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, surviving, tipsOf } from '../../git/refs.ts';
import { mergeTrees } from '../../git/trees.ts';
import type { Landing, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

/** What has landed, where git's history alone gives the wrong answer. Merge, sync, review and forecast all ask here. */

/** So that the same commits always give the same stand-in, and asking again adds no object. */
const TIMELESS = { GIT_AUTHOR_DATE: '@1000000000 +0000', GIT_COMMITTER_DATE: '@1000000000 +0000' };

/**
 * Git does not know that a squash or a rebase has landed, and would have a kept, forked or stacked session conflict
 * with its own earlier work, or bring back what it has since removed. Gives the originals of what `onto` has as
 * copies, as far as they matter to `tip`.
 */
export async function copiedInto({ git, ledger }: Repository, onto: string, tip: string): Promise<string[]> {
  const { landings } = ledger;
  if (tip === onto || !landings.some(({ copied }) => copied)) return [];
  const lacking = new Set(await git.lines(['rev-list', tip, '--not', onto, '--']));
  const originals: string[] = [];
  for (const { copied, after } of landings) {
    if (!copied || !lacking.has(copied.first)) continue;
    if (!(await git.commitOf(after)) || !(await git.commitOf(copied.last))) continue;
    if ((await git.isAncestor(after, onto)) && !(await git.isAncestor(after, tip))) originals.push(copied.last);
  }
  return originals;
}

/** Stands for `commit` as if these had been merged into it. */
export async function asIfMerged(git: Git, commit: string, others: string[]): Promise<string> {
  return others.length === 0 ? commit : standIn(git, commit, [...new Set([commit, ...others])]);
}

/**
 * Where the own work of `tip` begins. If it has met `landed` on two lines of history, that is their merge, which is
 * written through `keeper` so that it outlasts a side store.
 */
export async function forkPointOf(git: Git, tip: string, landed: string[], keeper = git): Promise<string | undefined> {
  const [first, ...rest] = (await git.ask(['merge-base', '--all', tip, ...landed]))?.split('\n') ?? [];
  if (!first) return undefined;
  let point = first;
  for (const base of rest) {
    const { tree, conflicts } = await mergeTrees(keeper, point, base);
    if (!conflicts) point = await standIn(keeper.with(TIMELESS), tree, [point, base]);
  }
  return point;
}

export async function isInTarget(git: Git, { target, after }: Landing): Promise<boolean> {
  const { local } = await tipsOf(git, target);
  return local !== undefined && (await surviving(git, [after])).length > 0 && git.isAncestor(after, local);
}

export type Unadopted = Landing & Required<Pick<Landing, 'unadopted'>>;

/** The merges that landed a worktree's uncommitted files as a commit which its `head` has yet to get. */
export async function unadoptedBy({ git, ledger }: Repository, worktree: Worktree, head: string): Promise<Unadopted[]> {
  const found: Unadopted[] = [];
  for (const landing of ledger.landings) {
    const { unadopted, after } = landing;
    if (!unadopted || landing.worktree.id !== worktree.id) continue;
    if (!(await isInTarget(git, landing)) || !(await git.commitOf(unadopted.tip))) continue;
    if (!(await git.isAncestor(after, head))) found.push({ ...landing, unadopted });
  }
  return found;
}

/** What the target and its remote branch had without this session. */
export function othersOf({ before, upstream }: Landing): string[] {
  return upstream ? [before, upstream] : [before];
}

/** The other worktrees whose branches have any of the commits that a merge brought. */
export async function holdersOf({ git, ledger }: Repository, landing: Landing): Promise<Worktree[]> {
  const others = ledger.worktrees.filter(({ id, branch }) => id !== landing.worktree.id && branch !== landing.target);
  const commits = others.length > 0 ? await commitsUpTo(git, landing.after, othersOf(landing)) : [];
  const ids = new Set(commits.map(({ id }) => id));
  const earliest = commits.filter(({ parents }) => !parents.some((parent) => ids.has(parent)));
  if (earliest.length === 0) return [];
  const containing = earliest.map(({ id }) => `--contains=${id}`);
  const refs = await git.lines(['for-each-ref', '--format=%(refname)', ...containing, 'refs/heads']);
  return others.filter(({ branch }) => refs.includes(branchRef(branch)));
}
