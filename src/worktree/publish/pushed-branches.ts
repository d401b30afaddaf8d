import { graphOf } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchOf, branchRef, lastSharedCommit, REMOTES } from '../../git/refs.ts';
import { tipCommits } from '../../git/target.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { branchThere } from './destination.ts';

export interface PushedBranch {
  worktree: Worktree;
  /** Where it stands on the remote, if that is known here. */
  tip: string | null;
  /** Its name there, if someone has pushed it under another. */
  branch?: string;
}

/** A branch of the same name may be left from an earlier session, and an upstream may be only where it started. */
async function sharesWork(git: Git, worktree: Worktree, commit: string): Promise<boolean> {
  const { branch, base, target, targetRemote } = worktree;
  const shared = await lastSharedCommit(git, branch, commit);
  if (!shared) return false;
  return (await graphOf(git, [shared], [base, ...(await tipCommits(git, target, targetRemote))])).size > 0;
}

/** The worktrees with a pull request or a branch on a remote, whoever pushed it. Most often that takes one git command. */
export async function pushedBranches(
  git: Git,
  all: readonly Worktree[],
  isKnown: (worktree: Worktree) => boolean,
): Promise<PushedBranch[]> {
  const worktrees = all.filter((worktree) => !isNonGit(worktree) && worktree.branch !== '');
  if (worktrees.length === 0) return [];
  const patterns = worktrees.flatMap((each) => [branchRef(each.branch), `${REMOTES}*/${branchThere(each)}`]);
  const format = '--format=%(refname) %(objectname) %(upstream) %(upstream:remoteref)';
  const rows = await git.rows(['for-each-ref', format, ...patterns]);
  const local = new Map(rows.map(([ref, , ...upstream]) => [ref, upstream]));
  const remote = new Map(
    rows.flatMap(([ref = '', tip]) => (ref.startsWith(REMOTES) ? [[ref.split('/').slice(3).join('/'), tip]] : [])),
  );

  const found: PushedBranch[] = [];
  for (const worktree of worktrees) {
    const { pullRequest, pushed, pushesTo, keepsBranch, target } = worktree;
    const namesake = remote.get(branchThere(worktree));
    const [upstream = '', upstreamRef] = local.get(branchRef(worktree.branch)) ?? [];
    const other = branchOf(upstreamRef) ?? undefined;
    const mayBeRenamed = !namesake && !pushed && !pushesTo && upstream.startsWith(REMOTES) && other !== target;
    const tip = namesake ?? (mayBeRenamed ? await git.commitOf(upstream) : pushed?.commit);
    const isCertain = pullRequest || pushed || (tip && (isKnown(worktree) || (namesake && keepsBranch)));
    if (isCertain || (tip && (await sharesWork(git, worktree, tip))))
      found.push({ worktree, tip: tip ?? null, branch: mayBeRenamed && tip ? other : undefined });
  }
  return found;
}
