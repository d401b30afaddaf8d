import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { type Commit, commitsUpTo, countCommits, mergeFrom, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import type { Remotes } from '../../git/remotes.ts';
import { changedFiles } from '../../git/trees.ts';
import { hasCommittedSetupFiles } from '../merge/commit-work.ts';
import { describeAsOne } from '../merge/messages.ts';
import { replay } from '../merge/replay.ts';
import type { Repository } from '../repository.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';

/** What a push sends. */
export interface Outgoing {
  head: string;
  /** HEAD, or copies of the session's own commits on top of what the remote has. */
  commit: string;
  /** How many commits that it started from are thus left behind. */
  leftBehind: number;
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
  prompt?: string;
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
  const { name, branch, target, targetRemote } = worktree;
  if (!remotes.isDestinationInDoubt(branch, target, targetRemote)) return;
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

/** Where its branch stands on the remote, as far as is known here. */
async function pushedTip(
  git: Git,
  { branch, pushed }: Worktree,
  { remotes, remote }: OutgoingOptions,
): Promise<string | undefined> {
  const tracked = await git.commitOf(`refs/remotes/${remote}/${branch}`);
  return tracked ?? (pushed && !remotes.fetchesAll(remote) ? git.commitOf(pushed.commit) : undefined);
}

/** Copies a session's commits onto what is `published`, or onto its branch `there`. Gives nothing if they do not apply. */
async function copyOnto(
  git: Git,
  { head, base, bounds }: { head: string; base: string; bounds: string[] },
  { published, there }: { published: string; there?: string },
  message: (commits: Commit[]) => string,
): Promise<string | undefined> {
  // Once the session has all of its branch on the remote, as after a pull, new copies go on top of that.
  const pulled = there && (await git.isAncestor(there, head)) ? there : undefined;
  const [own, files] = await Promise.all([
    commitsUpTo(git, head, pulled ? [...bounds, pulled] : bounds),
    changedFiles(git, base, head),
  ]);
  // The first gives the same copies each time. The second may have, as a squash, what the work builds on.
  for (const onto of new Set([(await git.ask(['merge-base', head, published])) ?? published, published])) {
    const { tree, conflicts } = await mergeFrom(git, base, onto, head);
    // The deletion of a file that only those commits have would vanish without a conflict.
    if (conflicts || (await changedFiles(git, onto, tree)).length < files.length) continue;
    const { tip, tree: reached, rest } = await replay(git, own, pulled ?? onto, true);
    const parents = (await git.isAncestor(onto, tip)) ? [tip] : [tip, onto];
    const draft = { tree, parents, message: message(rest) };
    return reached === tree && parents.length === 1 ? tip : writeCommit(git, draft);
  }
  return undefined;
}

/** A pull request for it then holds just what review shows. With `withBase`, its branch goes as it is. */
export async function chooseOutgoing(
  repository: Repository,
  worktree: Worktree,
  { head, history, target }: WorktreeSnapshot,
  order: OutgoingOptions,
): Promise<Outgoing> {
  const { git } = repository;
  if (await hasCommittedSetupFiles(repository, worktree, history)) {
    throw new SpinneyError(
      'holds-local-files',
      `${worktree.name} has committed a file that setup brought from the main checkout, so nothing was pushed.`,
      `To make one commit of its work without that file, and push it: spinney push ${worktree.name} --commit`,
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
  const there = await pushedTip(git, worktree, order);
  const leftBehind = await countOf(git, bounds, [published ?? '--remotes', there]);
  if (leftBehind === 0) return asItIs;
  if (!published) throw carriesOthers(worktree, leftBehind, 'no remote has');

  const message = (commits: Commit[]): string => describeAsOne(worktree.name, commits, order.prompt);
  const commit = await copyOnto(git, { head, base, bounds }, { published, there }, message);
  if (commit) return { head, commit, leftBehind };
  const name = target?.remote?.name ?? target?.name;
  throw carriesOthers(worktree, leftBehind, `${name} lacks, and its work does not apply without them`);
}
