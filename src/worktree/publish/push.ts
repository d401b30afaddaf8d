import { resolve } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { abridged, plural, shellWord, shortId } from '../../base/text.ts';
import { commitsUpTo, countCommits, mergeFrom, replay, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import { branchRef, currentBranch, readReflog } from '../../git/refs.ts';
import type { Remotes } from '../../git/remotes.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { changedFiles } from '../../git/trees.ts';
import { canAsk, NEVER_ASK } from '../../os/askpass.ts';
import { holdsUncommittedInheritance } from '../children/parent.ts';
import type { GitHooks } from '../git-hooks/git-hooks.ts';
import { hasCommittedSetupFiles } from '../merge/commit-work.ts';
import type { Messages } from '../merge/messages.ts';
import type { ProgramResult, Repository, RunProgram } from '../repository.ts';
import { outputTail } from '../repository.ts';
import { othersCommits } from '../setup/untrusted-code.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { lastMergeThere } from './merged-there.ts';

const MAX_NAMED = 5;
const NEEDS_TERMINAL = 'If it needs a password, push from a terminal, or use a credential helper or ssh-agent.';

/** What a push sends. */
interface Outgoing {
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
  // The first gives the same copies each time. The second may have, as a squash, what the work builds on.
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
  const pushed = store.worktrees.find(({ branch }) => branch === worktree.target)?.pushed;
  if (!pushed || pushed.commit === pushed.head) return undefined;
  return (await git.succeeds(['merge-base', '--is-ancestor', pushed.commit, published])) ? pushed : undefined;
}

/** A pull request for it then holds just what review shows. With `withBase`, its branch goes as it is. */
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
  const tracked = await git.commitOf(`refs/remotes/${remote}/${branchThere(worktree)}`);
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

/** What its branch is called on the remote. */
export function branchThere({ branch, pushesTo }: Worktree): string {
  return pushesTo?.branch ?? branch;
}

export function chooseRemote(remotes: Remotes, { name, branch, target, targetRemote, pushesTo }: Worktree): string {
  const remote = pushesTo?.remote ?? remotes.destinationOf(branch, target, targetRemote);
  if (remote) return remote;
  throw new SpinneyError(
    'no-remote',
    `There is no remote to push ${name} to.`,
    remotes.names.length > 0 ? 'Choose one: git config remote.pushDefault NAME' : 'Add one: git remote add origin URL',
  );
}

/**
 * With an empty `branchPrefix`, or a hook that names branches, a session's could be one that others depend on.
 * A child's could hold what is not its own to publish.
 */
export async function requireOwnBranch(git: Git, remotes: Remotes, worktree: Worktree, remote: string): Promise<void> {
  const { name, branch, target } = worktree;
  if (await holdsUncommittedInheritance(git, worktree)) {
    throw new SpinneyError(
      'no-own-branch',
      `${name} started from files that its parent had not committed, and a push would publish those.`,
      `Merge it, and push where its work went: spinney merge ${name}`,
    );
  }
  // The user asked for that very branch.
  if (worktree.pushesTo) return;
  const remoteHead = await git.ask(['symbolic-ref', '--quiet', `refs/remotes/${remote}/HEAD`]);
  const isTarget = target !== null && [target, remotes.nameThere(target)].includes(branch);
  if (branch !== '' && !isTarget && remoteHead !== `refs/remotes/${remote}/${branch}`) return;
  throw new SpinneyError(
    'no-own-branch',
    branch ? `Pushing ${name} would change ${branch} on ${remote}, which is not its own.` : `${name} has no branch.`,
    `Fork it, and push the fork: spinney fork ${name}`,
  );
}

/** Review and merge follow what is checked out, and a push of the branch would leave that work behind. */
export async function requireOnBranch(git: Git, { name, branch, path }: Worktree): Promise<void> {
  const current = await currentBranch(git.at(path));
  if (current === branch) return;
  throw new SpinneyError(
    'off-branch',
    `${name} is on ${current ?? 'a detached HEAD'}, not on ${branch}, so nothing was pushed.`,
    `In its worktree, switch back to ${branch} and merge that work in, then push again.`,
  );
}

interface PushOptions {
  remote: string;
  outgoing: Outgoing;
  force: boolean;
  hooks: GitHooks;
  run: RunProgram;
}

/** `remote` is a name or a URL. */
async function pushUrlsOf(git: Git, remote: string): Promise<string[]> {
  const isNamed = (await git.lines(['remote'])).includes(remote);
  return isNamed ? git.lines(['remote', 'get-url', '--push', '--all', '--', remote]) : [remote];
}

/** The options with which a push may replace what the remote has, but no commit that the session has never had. */
async function leaseFor(
  { git }: Repository,
  worktree: Worktree,
  { remote, outgoing, force }: PushOptions,
  ask: (args: string[]) => Promise<ProgramResult>,
): Promise<string[]> {
  const { name, branch, pushed, keepsBranch, shared, mergedThere } = worktree;
  const ref = branchRef(branchThere(worktree));
  const has = async (commit: string, ...tips: string[]): Promise<boolean> => {
    const { exitCode, stdout } = await git.attempt(['rev-list', '-1', commit, '--not', ...tips, '--']);
    return exitCode === 0 && stdout === '';
  };
  if (!force) {
    // Our own copies of its commits make way for new copies, or for the commits themselves. After a merge on the forge,
    // the commits make way for copies.
    const replacesCopies =
      pushed &&
      (pushed.commit !== pushed.head || (mergedThere && outgoing.commit !== outgoing.head)) &&
      (await has(pushed.head, outgoing.head)) &&
      !(await has(pushed.commit, outgoing.commit));
    if (!replacesCopies) return [];
    if (!mergedThere) return [`--force-with-lease=${ref}:${pushed.commit}`];
  }
  // A clone of one branch keeps no record of the others, and a merged branch may have been deleted. So the remote is asked.
  const [url = remote] = await pushUrlsOf(git, remote);
  const rows = (await ask(['ls-remote', '--', url, ref])).output.map((line) => line.split(/\s+/));
  const [there] = rows.find(([, each]) => each === ref) ?? [];
  const had = [outgoing.head, ...(await readReflog(git, branchRef(branch))).map(({ commit }) => commit)];
  const isKnown = there && ([pushed?.commit, shared].includes(there) || (force && (await has(there, ...had))));
  const theirs = isKnown && keepsBranch ? await othersCommits(git, there, [outgoing.commit]) : [];
  if (theirs.length > 0) {
    throw new SpinneyError(
      'others-commits',
      `Pushing ${name} would replace ${plural(theirs.length, 'commit')} by others, so nothing was pushed.`,
      `To put its own commits back on top of theirs, run this in its worktree: git rebase ${shortId(there ?? '')}`,
      abridged(theirs, MAX_NAMED),
    );
  }
  return isKnown ? [`--force-with-lease=${ref}:${there}`] : [];
}

function adviceWhenBehind({ name, branch, pushed, pushesTo }: Worktree, { remote, force }: PushOptions): string {
  const reused = ` If they are left from an earlier session, run "git push ${remote} --delete ${branch}".`;
  const rewritten = ` If it has rewritten its own commits: spinney push ${name} --force`;
  if (pushesTo)
    return `Bring them in with "spinney sync ${name} --from ${shellWord(branch)}", then push again.${force ? '' : rewritten}`;
  return `Pull them into its worktree, then push again.${pushed ? '' : reused}${force ? '' : rewritten}`;
}

/** Git's options with which a remote's relative path means in a worktree what it means in the main checkout. */
async function anchoring({ git, project }: Repository, remote: string): Promise<string[]> {
  const relative = (await pushUrlsOf(git, remote)).filter((url) => !/^([/~]|[^/]*:)/.test(url));
  return relative.flatMap((url) => ['-c', `url.${resolve(project.root, url)}.insteadOf=${url}`]);
}

/** Both sides of the push are spelled out, so that no upstream and no push setting can lead it to another branch. */
export async function pushBranch(repository: Repository, worktree: Worktree, order: PushOptions): Promise<void> {
  const { name, branch, path } = worktree;
  const { remote, outgoing, hooks, run } = order;
  const mayAsk = canAsk(repository.env);
  const asking = mayAsk ? { GIT_TERMINAL_PROMPT: '0' } : NEVER_ASK;
  const anchored = await anchoring(repository, remote);
  const runGit = (args: string[]): Promise<ProgramResult> =>
    hooks.runIn(path, (options) => run(['git', ...options, ...anchored, ...args], path, asking));
  // A pointer to a commit that no remote has is of no use to anyone else.
  const isChosen = (await repository.git.ask(['config', 'push.recurseSubmodules'])) !== undefined;
  const options = ['--porcelain', '--no-follow-tags', ...(isChosen ? [] : ['--recurse-submodules=check'])];
  const { head, commit } = outgoing;
  const isCopy = commit !== head;
  const there = branchThere(worktree);
  const refspec = `${isCopy ? commit : branchRef(branch)}:${branchRef(there)}`;
  const lease = await leaseFor(repository, worktree, order, runGit);
  const ran = await runGit(['push', ...options, ...lease, '--', remote, refspec]);
  const followed = worktree.keepsBranch && { pushesTo: { remote, branch: there }, shared: commit };
  if (ran.exitCode === 0) return updateWorktree(repository, worktree, { pushed: { head, commit }, ...followed });
  const isBehind = ran.output.some((line) => line.startsWith('!') && line.includes('[rejected]'));
  throw new SpinneyError(
    'push-failed',
    isBehind ? `${there} on ${remote} has commits that ${name} lacks.` : `git could not push ${name} to ${remote}.`,
    isBehind
      ? adviceWhenBehind(worktree, order)
      : `Put right what git reports, then push again.${mayAsk ? '' : ` ${NEEDS_TERMINAL}`}`,
    outputTail(ran),
  );
}
