import { abridged, plural } from '../../base/text.ts';
import { type Graph, graphOf } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, isInHistory, listBranches } from '../../git/refs.ts';
import { changedFiles, mergeTrees } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import type { Landing, Worktree } from '../store/records.ts';

export async function isInTarget(git: Git, { target, after }: Landing): Promise<boolean> {
  const tip = await git.commitOf(branchRef(target));
  return tip !== undefined && isInHistory(git, after, tip);
}

type Pending = Landing & Required<Pick<Landing, 'unadopted'>>;

/** The merges that landed a worktree's uncommitted files as a commit which its `head` has yet to get. */
export async function pendingCommitsOf({ git, store }: Repository, { id }: Worktree, head: string): Promise<Pending[]> {
  const found: Pending[] = [];
  for (const landing of store.landings) {
    const { unadopted, after } = landing;
    if (!unadopted || landing.worktree.id !== id) continue;
    if (!(await isInTarget(git, landing)) || !(await git.commitOf(unadopted.tip))) continue;
    if (!(await git.isAncestor(after, head))) found.push({ ...landing, unadopted });
  }
  return found;
}

/** What the target and its remote branch had without this session. */
export function baseCommitsOf({ before, upstream }: Landing): string[] {
  return upstream ? [before, upstream] : [before];
}

/** The commits that a merge gave its target, less the remote's. */
export function landedCommits(git: Git, landing: Landing): Promise<Graph> {
  return graphOf(git, [landing.after], baseCommitsOf(landing));
}

/** The other worktrees whose branches have any of the commits that a merge brought, or copied. */
export async function holdersOf({ git, store }: Repository, landing: Landing): Promise<Worktree[]> {
  const others = store.worktrees.filter(({ id, branch }) => id !== landing.worktree.id && branch !== landing.target);
  if (others.length === 0) return [];
  const landed = await landedCommits(git, landing);
  const earliest = [...landed].filter(([, parents]) => !parents.some((parent) => landed.has(parent)));
  if (earliest.length === 0) return [];
  const firsts = [...earliest.map(([id]) => id), ...(landing.copied ? [landing.copied.first] : [])];
  const holding = await listBranches(git, ...firsts.map((id) => `--contains=${id}`));
  return others.filter(({ branch }) => holding.includes(branch));
}

/** The files that a merge changed, less those that only the remote's commits did. */
export async function landedFiles(git: Git, landing: Landing): Promise<string[]> {
  return changedFiles(git, await withoutWork(git, landing), landing.after);
}

/** The target as it would be without a merge's own work: the remote's commits that came along are not the session's. */
export async function withoutWork(git: Git, { before, upstream }: Landing): Promise<string> {
  const merged = upstream ? await mergeTrees(git, before, upstream) : undefined;
  return merged && !merged.conflicts ? merged.tree : before;
}

/** As in "2 commits, 3 files: a.ts, b.ts, c.ts". */
export function describeLanded(commits: number, files: string[]): string {
  const named = files.length > 0 ? `: ${abridged(files, 4).join(', ')}` : '';
  return `${plural(commits, 'commit')}, ${plural(files.length, 'file')}${named}`;
}
