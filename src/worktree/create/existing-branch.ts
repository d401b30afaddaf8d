// Starting on a branch that is there already, here or on a remote.

import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, readIfPresent } from '../../base/files.ts';
import { plural, shellWord, shortId } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, isDefaultBranch, listBranches, listCheckouts, trackingRef } from '../../git/refs.ts';
import { describeRemoteBranch, type RemoteBranch, Remotes } from '../../git/remotes.ts';
import type { Repository } from '../repository.ts';
import { checkoutNamedBy, listAdmins } from '../store/admin-folder.ts';
import { againstTarget, describeLead, distance, type StartPoint } from './start-point.ts';

/** During a rebase or a bisect HEAD is detached, and one of these files names the branch. */
const BUSY_WITH = {
  'rebase-merge/head-name': 'rebased',
  'rebase-apply/head-name': 'rebased',
  BISECT_START: 'bisected',
};

export interface ChosenBranch {
  /** Its name here. */
  name: string;
  pushesTo?: RemoteBranch;
  /** Where it stands there, if that is known. */
  theirs?: string;
  /** It is the remote's branch that the user asked for. */
  isRemote: boolean;
}

async function tipThere(git: Git, remotes: Remotes, { remote, branch }: RemoteBranch): Promise<string | undefined> {
  return remotes.names.includes(remote) ? git.commitOf(trackingRef(remote, branch)) : undefined;
}

async function remotesHaving(git: Git, remotes: Remotes, branch: string): Promise<RemoteBranch[]> {
  const all = remotes.names.map((remote) => ({ remote, branch }));
  const tips = await Promise.all(all.map((each) => tipThere(git, remotes, each)));
  return all.filter((_, at) => tips[at]);
}

/** The remote branch that stands for a local one. There is none if that has never been pushed. */
export async function counterpartOf(
  git: Git,
  remotes: Remotes,
  name: string,
  target: string | null,
): Promise<RemoteBranch | undefined> {
  const upstream = remotes.upstreamOf(name);
  if (upstream && (upstream.branch === name || !remotes.names.includes(upstream.remote))) return upstream;
  const having = await remotesHaving(git, remotes, name);
  const usual = remotes.destinationOf(name, target);
  const namesake = [upstream?.remote, usual].flatMap((remote) => having.filter((each) => each.remote === remote));
  if (namesake[0] || !upstream) return namesake[0];
  // A branch that was made from origin/main has that as its upstream, and must never be pushed there.
  const isOthers =
    (target !== null && remotes.nameThere(target) === upstream.branch) ||
    (await isDefaultBranch(git, upstream.remote, upstream.branch)) ||
    (await git.commitOf(branchRef(upstream.branch))) !== undefined;
  return isOthers ? undefined : upstream;
}

/** A remote branch has the same name here, unless that stands for another branch. Then it gets the `fallback` name. */
export async function localNameFor(
  git: Git,
  remotes: Remotes,
  there: RemoteBranch,
  targets: (string | null)[],
  fallback: string,
): Promise<string> {
  const { remote, branch } = there;
  if (targets.includes(branch)) return fallback;
  if (!(await git.commitOf(branchRef(branch)))) return branch;
  const counterpart = await counterpartOf(git, remotes, branch, targets[0] ?? null);
  return counterpart?.remote === remote && counterpart.branch === branch ? branch : fallback;
}

export async function requireBranchName(git: Git, name: string): Promise<void> {
  if (!/^-|(^|\/)HEAD$/.test(name) && (await git.succeeds(['check-ref-format', branchRef(name)]))) return;
  const hint = 'To start a new branch from a commit or a tag, use --from.';
  throw new SpinneyError('unknown-ref', `"${name}" cannot be the name of a branch.`, hint);
}

/** What the user means by "fix" or "origin/fix". Undefined if no such branch is known. */
export async function findBranch(git: Git, typed: string, target: string | null): Promise<ChosenBranch | undefined> {
  await requireBranchName(git, typed);
  const remotes = await Remotes.read(git);
  if (await git.commitOf(branchRef(typed))) {
    const pushesTo = await counterpartOf(git, remotes, typed, target);
    return { name: typed, pushesTo, theirs: pushesTo && (await tipThere(git, remotes, pushesTo)), isRemote: false };
  }
  const named = remotes.split(typed);
  const found = named && (await tipThere(git, remotes, named)) ? [named] : await remotesHaving(git, remotes, typed);
  const [pushesTo, other] = found;
  if (other) {
    const hint = `Name one: ${found.map((each) => `--branch ${shellWord(describeRemoteBranch(each))}`).join(' or ')}`;
    throw new SpinneyError('ambiguous-branch', `${plural(found.length, 'remote')} have a branch "${typed}".`, hint);
  }
  if (!pushesTo) return undefined;
  const { remote, branch } = pushesTo;
  const isTarget = target !== null && remote === remotes.sourceOf(target) && branch === remotes.nameThere(target);
  const name = isTarget ? target : await localNameFor(git, remotes, pushesTo, [target], `${remote}-${branch}`);
  return { name, pushesTo, theirs: await tipThere(git, remotes, pushesTo), isRemote: true };
}

/** Git lets only one checkout have a branch. */
export async function requireFreeBranch({ project, git, store }: Repository, branch: string): Promise<void> {
  const inUse = (message: string, hint: string): SpinneyError => new SpinneyError('branch-in-use', message, hint);
  const beingMade = store.journal.filter(({ kind }) => kind === 'create').map(({ worktree }) => worktree);
  const ours = [...store.worktrees, ...beingMade].find((each) => each.branch === branch);
  if (ours) throw inUse(`${ours.name} already works on ${branch}.`, `Open it: spinney -w ${ours.name}`);
  const { path } = (await listCheckouts(git)).find((each) => each.branch === branch) ?? {};
  if (path === project.root) {
    const hint = `Switch to another branch there, or start a new branch from it: spinney new --from ${shellWord(branch)}`;
    throw inUse(`${branch} is checked out in the main checkout.`, hint);
  }
  if (path && !(await exists(path)))
    throw inUse(
      `${branch} is checked out in ${path}, which is missing.`,
      'If that is gone for good: git worktree prune',
    );
  if (path)
    throw inUse(`${branch} is checked out in ${path}.`, `To work on it there: spinney adopt ${shellWord(path)}`);
  for (const admin of [project.commonDir, ...(await listAdmins(project))]) {
    for (const [file, done] of Object.entries(BUSY_WITH)) {
      if (![branch, branchRef(branch)].includes((await readIfPresent(join(admin, file)))?.trim() ?? '')) continue;
      const where = (await checkoutNamedBy(admin)) ?? project.root;
      throw inUse(`${branch} is being ${done} in ${where}.`, 'Finish or abort that there first.');
    }
  }
}

/** A local branch that is only behind its remote catches up. One with commits of its own is never moved. */
export async function startOnBranch(
  repository: Repository,
  { name, pushesTo, theirs, isRemote }: ChosenBranch,
  target: string | null,
  targetRemote?: string,
): Promise<StartPoint> {
  const { git } = repository;
  if (name === target) {
    const hint = `Start a new branch from it with --from ${shellWord(name)}, or work in the main checkout with --no-worktree.`;
    throw new SpinneyError('branch-in-use', `${name} is the project's target, which sessions merge into.`, hint);
  }
  await requireFreeBranch(repository, name);
  const tip = await git.commitOf(branchRef(name));
  const there = pushesTo ? describeRemoteBranch(pushesTo) : 'its pull request';
  const { ahead, behind } = tip && theirs ? await distance(git, tip, theirs) : { ahead: 0, behind: 0 };
  if (isRemote && theirs && ahead > 0 && behind > 0) {
    throw new SpinneyError(
      'diverged',
      `Your branch ${name} is ${describeLead({ ahead, behind }, there)}.`,
      `To work on yours, use --branch ${shellWord(name)}. To drop yours, run this first: git branch -f ${shellWord(name)} ${shortId(theirs)}`,
    );
  }
  const isOurs = ahead > 0 || !theirs;
  const commit = (isOurs ? tip : theirs) ?? '';
  const caughtUp = behind > 0 ? `${name} was ${plural(behind, 'commit')} behind` : undefined;
  const shared = isOurs && theirs ? await git.ask(['merge-base', commit, theirs]) : theirs;
  return {
    ...(await againstTarget(git, commit, target, targetRemote)),
    source: isOurs ? name : there,
    difference: ahead > 0 ? describeLead({ ahead, behind }, there) : caughtUp,
    branch: { name, tip },
    origin: { pushesTo, shared },
  };
}

/** The branches that a session could start on, the most recently changed first. */
export async function listFreeBranches(
  { git, store }: Repository,
  target: string | null,
): Promise<{ name: string; subject: string }[]> {
  const format = '--format=%(refname)%00%(refname:strip=2)%00%(symref)%00%(subject)';
  const [rows, remotes, local, checkouts] = await Promise.all([
    git.rows(['for-each-ref', '--sort=-committerdate', format, 'refs/heads', 'refs/remotes'], '\0'),
    Remotes.read(git),
    listBranches(git).then((names) => new Set(names)),
    listCheckouts(git),
  ]);
  const taken = new Set([target, ...[...checkouts, ...store.worktrees].map(({ branch }) => branch)]);
  return rows.flatMap(([ref, name = '', symref, subject = '']) => {
    const isLocal = ref === branchRef(name);
    const branch = isLocal ? name : remotes.split(name)?.branch;
    return symref || !branch || taken.has(branch) || (!isLocal && local.has(branch)) ? [] : { name, subject };
  });
}
