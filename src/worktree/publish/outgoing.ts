// Chooses the commit that a push sends, so that it publishes the session's work and nothing else.

import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { commitsUpTo, countCommits, mergeFrom, replay, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import { isInHistory, trackingRef } from '../../git/refs.ts';
import type { Remotes } from '../../git/remotes.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { changedFiles } from '../../git/trees.ts';
import { hasCommittedSetupFiles } from '../merge/commit-work.ts';
import type { Messages } from '../merge/messages.ts';
import type { Repository } from '../repository.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';
import { branchThere } from './destination.ts';
import { lastMergeThere } from './merged-there.ts';

export interface Outgoing {
  head: string;
  /** HEAD, or copies of the session's own commits on top of what the remote has. */
  commit: string;
  /** How many commits that it started from are thus left behind. */
  leftBehind: number;
}

export function nothingToPush({ name }: Worktree, { included }: WorktreeSnapshot): SpinneyError {
  const hint = isDirty(included)
    ? `To commit its work first: spinney push ${name} --commit`
    : 'Push it when it has done some work.';
  return new SpinneyError('nothing-to-push', `${name} has no commits of its own to push.`, hint);
}

function carriesOthers({ name, target }: Worktree, count: number, why: string): SpinneyError {
  return new SpinneyError(
    'carries-commits',
    `${name} builds on ${plural(count, 'commit')} that ${why}, so nothing was pushed.`,
    `Push ${target ?? 'those'} first, or sync ${name} if they are no longer wanted. To publish them too: spinney push ${name} --with-base`,
  );
}

interface OutgoingOptions {
  remotes: Remotes;
  remote: string;
  withBase?: boolean;
  messages: Messages;
}

function countOf(git: Git, commits: string[], not: (string | undefined)[]): Promise<number> {
  return countCommits(git, ...commits, '--not', ...not.filter((each) => each !== undefined));
}

/** Refuses to publish one remote's history on another that the user has not chosen. */
async function requireChosenRemote(
  git: Git,
  worktree: Worktree,
  { bounds }: History,
  { remotes, remote }: OutgoingOptions,
): Promise<void> {
  const { name, branch, target, targetRemote, pushesTo } = worktree;
  if (pushesTo || !remotes.isDestinationInDoubt(branch, target, targetRemote)) return;
  const source = remotes.sourceOf(target, targetRemote);
  const there = `--remotes=${remote}`;
  const count = (await countOf(git, bounds, [there])) - (await countOf(git, bounds, [there, `--remotes=${source}`]));
  if (count === 0) return;
  throw new SpinneyError(
    'no-remote',
    `${name} builds on ${plural(count, 'commit')} from ${source} that ${remote} lacks, so nothing was pushed.`,
    `Say where to push: git config remote.pushDefault ${source} (or ${remote})`,
  );
}

/**
 * Copies a session's commits onto what is `published`, or onto its branch `there`. Gives nothing if they do not apply.
 * `standIn` is a published commit that holds, under other ids, what they build on.
 */
async function copyOnto(
  git: Git,
  { head, base, bounds }: { head: string; base: string; bounds: string[] },
  { published, there, standIn }: { published: string; there?: string; standIn?: string },
  messages: Messages,
): Promise<string | undefined> {
  // Once the session has all of its branch on the remote, as after a pull, new copies go on top of that.
  const pulled = there && (await git.isAncestor(there, head)) ? there : undefined;
  const [own, files] = await Promise.all([
    commitsUpTo(git, head, pulled ? [...bounds, pulled] : bounds),
    changedFiles(git, base, head),
  ]);
  // Copies onto `start` are the same each time. Failing that, `published` may have what the work builds on, as a squash.
  const start =
    standIn && !(await git.isAncestor(standIn, head)) ? standIn : await git.ask(['merge-base', head, published]);
  for (const onto of new Set([start ?? published, published])) {
    const { tree, conflicts } = await mergeFrom(git, base, onto, head);
    // The deletion of a file that only those commits have would vanish without a conflict.
    if (conflicts || (await changedFiles(git, onto, tree)).length < files.length) continue;
    const { tip, tree: reached, rest } = await replay(git, own, pulled ?? onto, { keepsDates: true });
    const parents = (await git.isAncestor(onto, tip)) ? [tip] : [tip, onto];
    if (reached === tree && parents.length === 1) return tip;
    return writeCommit(git, { tree, parents, message: await messages.forSquash(rest) });
  }
  return undefined;
}

/** The last push of the worktree that it is stacked on, if that sent copies and they are still there. */
async function copiesBelow(
  { git, store }: Repository,
  worktree: Worktree,
  published: string,
): Promise<Worktree['pushed']> {
  const pushed = store.onBranch(worktree.target)?.pushed;
  if (!pushed || pushed.commit === pushed.head) return undefined;
  return (await isInHistory(git, pushed.commit, published)) ? pushed : undefined;
}

/** Chooses a commit whose pull request would hold just what review shows. With `withBase`, its branch goes as it is. */
export async function chooseOutgoing(
  repository: Repository,
  worktree: Worktree,
  { head, history, target }: WorktreeSnapshot,
  order: OutgoingOptions,
): Promise<Outgoing> {
  const { git } = repository;
  const { name, pushed, keepsBranch, shared } = worktree;
  const { remotes, remote } = order;
  if (await hasCommittedSetupFiles(repository, worktree, history)) {
    throw new SpinneyError(
      'holds-local-files',
      `${name} has committed a file that setup brought from the main checkout, so nothing was pushed.`,
      `To make one commit of its work without that file, and push it: spinney push ${name} --commit`,
    );
  }
  const { base, bounds } = history;
  const asItIs = { head, commit: head, leftBehind: 0 };
  if (!base) return asItIs;
  await requireChosenRemote(git, worktree, history, order);
  if (order.withBase) return asItIs;
  // Where nothing is known of any remote, it may be empty, and then the target's history has to go.
  const published =
    target?.remote?.commit ?? ((await git.run(['rev-list', '-1', '--remotes'])) ? undefined : (target?.commit ?? head));
  // Where its branch stands on the remote, as far as is known here.
  const tracked = await git.commitOf(trackingRef(remote, branchThere(worktree)));
  const last = shared ?? pushed?.commit;
  const known = tracked ?? (last && !remotes.fetchesAll(remote) ? await git.commitOf(last) : undefined);
  const merge = await lastMergeThere(git, worktree, head, published);
  // Our last push holds commits that have since been merged under other ids, and a pull request would show them again.
  const isOutdated =
    merge && !keepsBranch && known && known === pushed?.commit && (await git.isAncestor(merge.last, known));
  const there = isOutdated ? undefined : known;
  const leftBehind = await countOf(git, bounds, [published ?? '--remotes', there]);
  if (leftBehind === 0) return asItIs;
  if (!published) throw carriesOthers(worktree, leftBehind, 'no remote has');
  const lacking = target?.remote?.name ?? target?.name;
  // Others may have its commits, or be their authors.
  if (keepsBranch) throw carriesOthers(worktree, leftBehind, `${lacking} lacks`);

  const copies = await copiesBelow(repository, worktree, published);
  const elsewhere = copies ? { last: copies.head, after: copies.commit } : merge;
  const commit = await copyOnto(
    git,
    { head, base, bounds },
    { published, there, standIn: elsewhere?.after },
    order.messages,
  );
  // What is there under other ids is not unpushed.
  const unpushed = elsewhere && (await countCommits(git, '--no-merges', ...bounds, '--not', published, elsewhere.last));
  if (commit) return { head, commit, leftBehind: unpushed ?? leftBehind };
  throw carriesOthers(worktree, leftBehind, `${lacking} lacks, and its work does not apply without them`);
}
