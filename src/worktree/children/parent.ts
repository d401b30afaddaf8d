// A parent's current work, and how much of it a child has.

import { filterAsync, uniq } from 'es-toolkit';
import { INTERNAL_IDENTITY, writeInternalCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import { branchRef, listBranches, survivingCommits } from '../../git/refs.ts';
import { snapshot } from '../../git/snapshot/snapshot.ts';
import type { Target } from '../../git/target.ts';
import { treeOf } from '../../git/trees.ts';
import type { StartPoint } from '../create/start-point.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { adminDir, problemWith } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

/** Where a parent works. */
export interface Parent {
  name: string;
  /** None for the main checkout. */
  worktree?: Worktree;
}

export interface CurrentWork {
  /** Runs there, against an index of our own that holds `tree`. */
  git: Git;
  head: string;
  tree: string;
}

export function adminOf({ project }: Repository, { worktree }: Parent): string {
  return worktree ? adminDir(project, worktree) : project.commonDir;
}

/** Reads a parent's files as they are now, less links and nested repositories. It changes nothing and takes no lock. */
export async function withCurrentWork<T>(
  repository: Repository,
  parent: Parent,
  use: (work: CurrentWork) => Promise<T>,
): Promise<T> {
  const { project } = repository;
  const { worktree } = parent;
  const place = { project, git: repository.git.at(worktree?.path ?? project.root), admin: adminOf(repository, parent) };
  const brought = worktree ? await broughtTo(worktree) : { borrowed: [], hidden: [] };
  const start = await place.git.idOf('HEAD');
  // All of its files count here, wherever they came from.
  const noCommits = { commits: [], strays: [], isSquashed: false };
  const historyOf = async (heads: string[]): Promise<History> => ({ ...noCommits, heads, bounds: heads });
  const work = await snapshot(place, { brought, historyOf, start, withLarge: true });
  return work.withIndex((git, tree) => use({ git, head: work.head, tree }));
}

/** A parent's HEAD, or a commit on top of it that holds what is uncommitted. The same files give the same commit. */
export function commitCurrentWork(repository: Repository, parent: Parent): Promise<string> {
  return withCurrentWork(repository, parent, async ({ git, head, tree }) => {
    if (tree === (await treeOf(git, head))) return head;
    const seconds = await git.run(['rev-list', '--no-commit-header', '--max-count=1', '--format=%ct', head, '--']);
    const message = `Uncommitted work of ${parent.name}`;
    return writeInternalCommit(git, { tree, parents: [head], message }, Number(seconds));
  });
}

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
  const builtOn = await listBranches(git, `--merged=${commit}`, ...unmerged);
  const theirs = siblings.flatMap((each) => (builtOn.includes(each.branch) && each.inherited) || []);
  return theirs.length > 0 ? uniq(theirs) : undefined;
}

/** Those of the commits that a child got from its parent, or has given back, which `onto` lacks. */
async function sharedBeyond(git: Git, { inherited = [], collected }: Worktree, onto: string): Promise<string[]> {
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

/**
 * The commit that a child's sync merges in. It has the parent's current files, or without a parent the target's, and
 * it descends from what the child inherited, so that none of that conflicts or stays behind.
 */
export async function commitToCatchUpWith(repository: Repository, worktree: Worktree, target: Target): Promise<string> {
  const { project, store, git } = repository;
  const parent = parentAmong(store.worktrees, worktree);
  const isReadable = parent && !(await problemWith(project, parent));
  const ofTarget = target.now === target.upstream ? target.now : target.commit;
  const now = isReadable ? await commitCurrentWork(repository, { name: parent.name, worktree: parent }) : ofTarget;
  const shared = await sharedBeyond(git, worktree, now);
  if (shared.length === 0) return now;
  const tree = await treeOf(git, now);
  const last = worktree.inherited?.at(-1) ?? now;
  const isKnown = shared.includes(last) && (await sharedBeyond(git, worktree, last)).length === 0;
  if (isKnown && tree === (await treeOf(git, last)) && (await git.isAncestor(now, last))) return last;
  const message = `Current work of ${parent?.name ?? target.name}`;
  return writeInternalCommit(git, { tree, parents: [now, ...shared], message });
}
