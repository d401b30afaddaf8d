import { filterAsync, uniq } from 'es-toolkit';
import { INTERNAL_IDENTITY } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, survivingCommits } from '../../git/refs.ts';
import type { StartPoint } from '../create/start-point.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';

/** The worktree that a child's work goes back to. There is none once that is gone, or if it is the main checkout. */
export function parentAmong(worktrees: readonly Worktree[], { inherited, target }: Worktree): Worktree | undefined {
  return inherited && worktrees.find(({ branch }) => branch === target);
}

/** A worktree that builds on a child's commits, for the same target, has that child's inheritance too. */
export async function inheritanceOf(
  { store, git }: Repository,
  { commit, target, inherited, isExact }: Pick<StartPoint, 'commit' | 'target' | 'inherited' | 'isExact'>,
): Promise<string[] | undefined> {
  const siblings = store.worktrees.filter((each) => each.inherited && each.target === target);
  if (inherited || !isExact || siblings.length === 0) return inherited;
  const unmerged =
    target !== null && (await git.commitOf(branchRef(target))) ? [`--no-merged=${branchRef(target)}`] : [];
  const filters = [`--merged=${commit}`, ...unmerged];
  const builtOn = await git.lines(['for-each-ref', '--format=%(refname)', ...filters, 'refs/heads']);
  const theirs = siblings.flatMap((each) => (builtOn.includes(branchRef(each.branch)) && each.inherited) || []);
  return theirs.length > 0 ? uniq(theirs) : undefined;
}

/** Those of the commits that a child got from its parent, or has given back, which `onto` lacks. */
export async function sharedBeyond(git: Git, { inherited = [], collected }: Worktree, onto: string): Promise<string[]> {
  const shared = await survivingCommits(git, collected ? [...inherited, collected.tip] : inherited);
  return filterAsync(shared, async (commit) => !(await git.isAncestor(commit, onto)));
}

/** Whether its branch has a commit that we made of its parent's files. */
export async function holdsUncommittedInheritance(git: Git, { inherited, branch }: Worktree): Promise<boolean> {
  if (!inherited || branch === '') return false;
  const byUs = ['--fixed-strings', `--author=<${INTERNAL_IDENTITY.GIT_AUTHOR_EMAIL}>`];
  const made = await git.lines(['rev-list', '--max-count=1', ...byUs, branchRef(branch), '--not', '--remotes', '--']);
  return made.length > 0;
}
