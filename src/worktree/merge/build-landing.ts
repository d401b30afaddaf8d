import { difference } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { type Commit, type Committer, commitsUpTo, mergeFrom, replay } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { Gitlink } from '../../git/submodules.ts';
import type { Target } from '../../git/target.ts';
import { changedFiles, type MergedTree, mergeTrees, plainPaths, treeOf } from '../../git/trees.ts';
import type { Resolved, Strategy } from '../../protocol/methods/landing.ts';
import type { Repository } from '../repository.ts';
import { planResolution } from '../resolve/plan.ts';
import { namingResolved, type Resolution, resolveConflicts } from '../resolve/resolve.ts';
import { historyOf } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';
import type { CommittedWork } from './commit-work.ts';
import { describeMergeOf, describeMergeOfRemote, type Messages } from './messages.ts';
import { requireFitToLand, unrelated } from './preconditions.ts';

export interface BuildOptions {
  worktree: Worktree;
  work: CommittedWork;
  target: Target;
  strategy: Strategy;
  withBase?: boolean;
  /** Commits that never land need none. */
  messages?: Messages;
  commit: Committer;
}

export interface BuiltMerge {
  /** The commit that the target should move to. */
  after: string;
  /** The last commit of the target's remote branch that comes along, if any does. */
  upstream?: string;
  /** The first of the session's commits, where they land under other ids. */
  firstCopied?: string;
  /** How many commits of its own the target gets. */
  count: number;
  /** The submodules that it moves. */
  gitlinks: Gitlink[];
  /** The conflicts that needed no one, if there were any. */
  resolved?: Resolved[];
}

interface Merged {
  onto: string;
  /** The session's commits that `onto` lacks. */
  own: Commit[];
  /** What all strategies end with, unless a hook changes it. */
  tree: string;
  resolve(merged: MergedTree): Promise<MergedTree>;
}

/** The commit that holds the session's work on top of `onto`, or `onto` if that adds nothing. */
async function commitOnto(git: Git, options: BuildOptions, { onto, own, tree, resolve }: Merged): Promise<string> {
  const { worktree, work, target, strategy, messages, commit } = options;
  const ofMerge = describeMergeOf(worktree.branch, target.name);
  const asOne = async (commits: Commit[], parent: string): Promise<string> => {
    const draft = { tree, parents: [parent], message: (await messages?.forSquash(commits)) ?? ofMerge };
    return commit(draft, work.changes.branch);
  };
  if (strategy === 'squash') return tree === (await treeOf(git, onto)) ? onto : asOne(own, onto);
  if (strategy === 'rebase') {
    const replayed = await replay(git, own, onto, { resolve });
    // The work as a whole merges, so a later commit resolved any conflict. Asking for that again would never end.
    return replayed.tree === tree ? replayed.tip : asOne(replayed.rest, replayed.tip);
  }
  const isEmpty = own.every(({ id, parents }) => parents.length > 1 || (id === work.tip && id !== work.head));
  if (isEmpty && tree === (await treeOf(git, onto))) return onto;
  const parents = [onto, work.tip];
  return commit({ tree, parents, message: messages?.forMerge(work) ?? ofMerge }, target.name);
}

/**
 * Builds what a target would become, from git objects alone. It gets what the session has changed since its base, as
 * review shows it, and no other commit but its own remote branch's. Gives nothing if the target has it all.
 */
export async function buildLanding(repository: Repository, options: BuildOptions): Promise<BuiltMerge | undefined> {
  const { git } = repository;
  const { worktree, work, target } = options;
  const wantsMerge = options.messages?.asksForMerge(work);
  const { tip, head, isRewritten } = work;
  const history = await historyOf(repository, worktree, [head], target, options.withBase);
  const { base, bounds, strays } = history;
  if (!base) throw unrelated(worktree, target);
  const count = isRewritten ? Number(!bounds.includes(tip)) : history.commits.length + Number(tip !== head);
  if (count === 0 && (strays.length > 0 || !target.upstream)) return undefined;

  // A true merge would bring the strays along.
  const strategy =
    strays.length > 0 && options.strategy === 'merge' ? (wantsMerge ? 'squash' : 'rebase') : options.strategy;
  const tryOn = (commit: string): Promise<MergedTree> =>
    strays.length > 0 ? mergeFrom(git, base, commit, tip) : mergeTrees(git, commit, tip);
  const resolve = (merged: MergedTree): Promise<Resolution> =>
    resolveConflicts(repository, merged, { origins: [worktree] });
  let upstream = await upstreamIn(git, tip, target);
  // A merge agrees with the forecast, which is of the target now. The rest of the remote's commits come only if needed.
  if (count > 0 && target.now !== target.commit && upstream !== target.upstream) {
    const { left } = await planResolution(repository, await tryOn(target.now));
    if (left.length > 0) throw conflictOf(worktree, target, left);
    const isNeeded =
      strays.length > 0 && ((await buildsOnRemote(git, base, target)) || (await tryOn(target.commit)).conflicts);
    if (isNeeded) upstream = target.upstream;
  }
  const onto = upstream ? await takeUpstream(git, { ...options, strategy }, upstream) : target.commit;
  if (count === 0) return onto === target.commit ? undefined : { after: onto, upstream, count, gitlinks: [] };

  // After a sync the target is only a second parent, and a fast-forward would swap its line of history for the session's.
  const isAhead = bounds.length === 1 && bounds[0] === onto && (isRewritten || history.trunk === onto);
  if (strategy === 'merge' && isAhead && !wantsMerge)
    return { after: tip, upstream, count, gitlinks: await requireFitToLand(git, worktree, onto, tip) };
  const [own, merged] = await Promise.all([commitsUpTo(git, tip, bounds), tryOn(onto).then(resolve)]);
  const { tree, conflicts, resolved, failures } = merged;
  if (conflicts) throw conflictOf(worktree, target, conflicts, failures);
  const gitlinks = await requireFitToLand(git, worktree, onto, tree);
  const after = await commitOnto(git, { ...options, strategy }, { onto, own, tree, resolve });
  if (after === target.commit) return undefined;
  const firstCopied = strategy === 'merge' ? undefined : own[0]?.id;
  return {
    after,
    upstream,
    gitlinks,
    count: strategy === 'squash' ? 1 : count,
    firstCopied,
    ...namingResolved(resolved),
  };
}

function conflictOf(worktree: Worktree, target: Target, conflicts: string[], failures: string[] = []): SpinneyError {
  const from = target.name === worktree.target ? '' : ` --from ${target.name}`;
  return new SpinneyError(
    'conflict',
    [
      `${worktree.name} conflicts with ${target.name} in ${plural(conflicts.length, 'file')}, so nothing was changed.`,
      ...failures,
    ].join(' '),
    `Run "spinney sync ${worktree.name}${from}" and resolve them in its worktree, or add --ask to have its agent do it.`,
    plainPaths(conflicts),
  );
}

/** The last commit that the session has of the target's remote branch, if the local target lacks it. */
async function upstreamIn(git: Git, tip: string, { commit, upstream }: Target): Promise<string | undefined> {
  const shared = upstream && (await git.ask(['merge-base', tip, upstream]));
  return shared && !(await git.isAncestor(shared, commit)) ? shared : undefined;
}

/** Whether the session builds on work that the remote branch has as a squash, and the local target lacks. */
async function buildsOnRemote(git: Git, base: string, { commit, now }: Target): Promise<boolean> {
  const [here, there] = await Promise.all([changedFiles(git, base, commit), changedFiles(git, base, now)]);
  return difference(here, there).length > 0;
}

/** The target with the remote's commits as they are, so that none of them is squashed or copied. */
async function takeUpstream(git: Git, options: BuildOptions, upstream: string): Promise<string> {
  const { worktree, target, strategy, commit } = options;
  if (await git.isAncestor(target.commit, upstream)) return upstream;
  // They come with the session's own history.
  if (strategy === 'merge') return target.commit;
  const remote = target.remote?.name;
  const { tree, conflicts } = await mergeTrees(git, target.commit, upstream);
  if (conflicts) {
    throw new SpinneyError(
      'target-diverged',
      `${worktree.name} has commits of ${remote} that conflict with ${target.name}, so nothing was changed.`,
      `Merge ${remote} into ${target.name} first, then merge again.`,
      plainPaths(conflicts),
    );
  }
  return commit({ tree, parents: [target.commit, upstream], message: describeMergeOfRemote(target) }, target.name);
}
