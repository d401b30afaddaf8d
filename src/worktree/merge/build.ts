import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Commit, Committer } from '../../git/commits.ts';
import { commitsUpTo } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { mergeTrees, plainPaths, treeOf } from '../../git/trees.ts';
import type { Strategy } from '../../protocol/landing.ts';
import { stowaways } from '../family/inherited.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { requireFitToLand } from './guards.ts';
import { asIfMerged, copiedInto } from './landed.ts';
import { describeAsOne, describeMergeOf } from './messages.ts';
import { replay } from './replay.ts';
import type { Snapshot } from './snapshot.ts';
import type { Target } from './target.ts';

export interface BuildOrder {
  worktree: Worktree;
  snapshot: Snapshot;
  target: Target;
  strategy: Strategy;
  /** With `merge`, it asks for a merge commit even where a fast-forward would do. */
  message?: string;
  /** What the session was asked to do. */
  prompt?: string;
  commit: Committer;
}

export interface Built {
  /** The commit that the target should move to. */
  after: string;
  /** The last commit of the target's remote branch that comes along, if any does. */
  upstream?: string;
  /** The first of the session's commits, where they land under other ids. */
  firstCopied?: string;
}

interface Ground extends BuildOrder {
  git: Git;
  onto: string;
  /** The session's commits that `onto` lacks. */
  own: Commit[];
  /** What all strategies end with, unless a hook changes it. */
  tree: string;
}

/** Each gives the commit that holds the session's work on top of `onto`, or `onto` if that adds nothing. */
const STRATEGIES: Record<Strategy, (ground: Ground) => Promise<string>> = {
  async merge({ git, worktree, snapshot, target, message, commit, onto, own, tree }) {
    const isOnlyUncommitted = own.length === 1 && snapshot.tip !== snapshot.head;
    if (isOnlyUncommitted && tree === (await treeOf(git, onto))) return onto;
    return commit({
      tree,
      parents: [onto, snapshot.tip],
      message: message || describeMergeOf(worktree.branch, target.name),
    });
  },

  async squash({ git, worktree, message, prompt, commit, onto, own, tree }) {
    if (tree === (await treeOf(git, onto))) return onto;
    return commit({ tree, parents: [onto], message: message || describeAsOne(worktree.name, own, prompt) });
  },

  async rebase({ git, worktree, message, prompt, commit, onto, own, tree }) {
    const { tip, tree: reached, rest } = await replay(git, own, onto);
    if (reached === tree) return tip;
    // The work as a whole merges, so a later commit resolved this conflict. Asking for that again would never end.
    return commit({ tree, parents: [tip], message: message || describeAsOne(worktree.name, rest, prompt) });
  },
};

/** Builds what a target would become, from git objects alone. Gives nothing if the target has it all. */
export async function buildLanding(repository: Repository, order: BuildOrder): Promise<Built | undefined> {
  const { git } = repository;
  const { worktree, target, message } = order;
  const { tip } = order.snapshot;
  const base = await git.ask(['merge-base', target.commit, tip]);
  if (base === tip) return undefined;
  const inherited = await stowaways(git, worktree, target.commit);
  // A true merge of a child would bring its parent's commits along.
  const strategy =
    inherited.length > 0 && order.strategy === 'merge' ? (message ? 'squash' : 'rebase') : order.strategy;
  const upstream = await upstreamIn(git, tip, target);
  const onto = upstream ? await takeUpstream(git, { ...order, strategy }, upstream) : target.commit;

  if (onto === tip) return { after: tip, upstream };
  if (strategy === 'merge' && base === target.commit && !message) {
    await requireFitToLand(git, worktree, onto, tip);
    return { after: tip, upstream };
  }
  const history = await asIfMerged(git, onto, [...inherited, ...(await copiedInto(repository, onto, tip))]);
  const own = await commitsUpTo(git, tip, [history]);
  const { tree, conflicts } = await mergeTrees(git, history, tip);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `${worktree.name} conflicts with ${target.name} in ${plural(conflicts.length, 'file')}, so nothing was changed.`,
      `Run "${syncCommand(worktree, target.name)}" and resolve them in its worktree, or add --ask to have its agent do it.`,
      plainPaths(conflicts),
    );
  }
  await requireFitToLand(git, worktree, onto, tree);
  const after = await STRATEGIES[strategy]({ ...order, git, onto, own, tree });
  if (after === target.commit) return undefined;
  return { after, upstream, firstCopied: strategy === 'merge' ? undefined : own[0]?.id };
}

function syncCommand({ name, target }: Worktree, chosen: string): string {
  return `spinney sync ${name}${chosen === target ? '' : ` --from ${chosen}`}`;
}

/** The last commit that the session has of the target's remote branch, if the local target lacks it. */
async function upstreamIn(git: Git, tip: string, { commit, remote }: Target): Promise<string | undefined> {
  const shared = remote && remote.commit !== commit ? await git.ask(['merge-base', tip, remote.commit]) : undefined;
  return shared && !(await git.isAncestor(shared, commit)) ? shared : undefined;
}

/** The target with the remote's commits as they are, so that none of them is squashed or copied. */
async function takeUpstream(
  git: Git,
  { worktree, target, strategy, commit }: BuildOrder,
  upstream: string,
): Promise<string> {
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
  const message = `Merge remote-tracking branch '${remote}' into ${target.name}`;
  return commit({ tree, parents: [target.commit, upstream], message });
}
