// Starting on a pull request's branch, which may be in a fork.

import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Queue } from '../../base/queue.ts';
import { shellWord } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { fetchTip, type Patience } from '../../git/fetch.ts';
import type { Git } from '../../git/git.ts';
import { branchRef } from '../../git/refs.ts';
import { type RemoteBranch, Remotes } from '../../git/remotes.ts';
import { addressLike, isSameRepository, siteOfRemote } from '../../git/sites.ts';
import { projectTarget } from '../../git/target.ts';
import type { PullRequest } from '../../protocol/forge.ts';
import {
  counterpartOf,
  localNameFor,
  requireBranchName,
  startOnBranch,
} from '../../worktree/create/existing-branch.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { forgeOf, sitesOf } from '../project/forge.ts';
import type { Caller } from '../rpc/caller.ts';
import { type AskingCaller, patienceOf } from '../rpc/passphrase-prompts.ts';
import { numberIn } from './numbers.ts';

/** These errors mean that a branch only looks like a pull request's, or that the pull request has been merged. */
const NO_PULL_REQUEST = ['no-forge', 'forge-tool-missing', 'forge-not-found', 'merged'];

export interface FetchedPullRequest extends Pick<Worktree, 'fromFork'> {
  pullRequest: PullRequest;
  commit: string;
  /** The remote that has its base. */
  remote: string;
  /** None if its fork has been deleted. */
  pushesTo?: RemoteBranch;
}

async function remoteFor(git: Git, names: string[], site: URL): Promise<string | undefined> {
  for (const name of names) {
    const theirs = await siteOfRemote(git, name);
    if (theirs && isSameRepository(theirs, site)) return name;
  }
  return undefined;
}

/** It uses the network, so call it without the lock. */
export async function fetchPullRequest(caller: Caller, typed: string, patience: Patience): Promise<FetchedPullRequest> {
  const { repository, notify } = caller;
  const { git } = repository;
  const target = await projectTarget(git, (await caller.settings()).target);
  const forge = await forgeOf(repository, { target });
  const pullRequest = await forge.pullRequest(numberIn(typed, 'pull request', forge.site));
  const { number, state, base, head } = pullRequest;
  for (const branch of [base, head.branch]) await requireBranchName(git, branch);
  if (state === 'merged') {
    const hint = `To build on its work: spinney new --from ${shellWord(base)} --fetch`;
    throw new SpinneyError('merged', `Pull request ${number} has been merged into ${base}.`, hint);
  }
  const [{ remote = '' }, remotes] = await Promise.all([sitesOf(git, { target }), Remotes.read(git)]);
  const site = head.site === null ? undefined : new URL(head.site);
  // A repository that has been renamed still answers to the name that the user's remote has.
  const isProjects = site && pullRequest.url.toLowerCase().startsWith(`${site.href.toLowerCase()}/`);
  const own = isProjects ? remote : site && (await remoteFor(git, remotes.names, site));
  // A fork's commits are fetched from the project, which has them too, so that no other login is needed.
  const source = own ? { remote: own, ref: branchRef(head.branch) } : { remote, ref: head.ref };
  const fetched = await fetchTip(git, source, patience);
  if ('whyNot' in fetched) {
    const hint = state === 'closed' ? `If its branch was deleted, restore that on ${forge.name}.` : 'Try again.';
    throw new SpinneyError('fetch-failed', `git could not fetch pull request ${number}.`, hint, [fetched.whyNot]);
  }
  // If the base were out of date here, its newer commits would pass for the pull request's.
  const ofBase = await fetchTip(git, { remote, ref: branchRef(base) }, patience);
  const fromFork = own ? undefined : !site ? 'deleted' : head.isWritable ? 'writable' : 'read-only';
  const warnings = [
    'whyNot' in ofBase && `${base} could not be fetched: ${ofBase.whyNot}`,
    state === 'closed' && `Pull request ${number} is closed.`,
    fromFork === 'deleted' && `The fork of pull request ${number} has been deleted, so you cannot push to it.`,
    fromFork === 'read-only' && `You may not push to the fork of pull request ${number}.`,
  ];
  for (const text of warnings) if (text) notify({ level: 'warning', text });
  const destination = own ?? (site && addressLike(remotes.addressOf(remote) ?? '', forge.site, site));
  const pushesTo = destination === undefined ? undefined : { remote: destination, branch: head.branch };
  return { pullRequest, commit: fetched.commit, remote, pushesTo, fromFork };
}

/** The pull request that a local branch is named after, if it is. */
function numberInBranch({ branchPrefix }: Settings, branch: string): string | undefined {
  return branch.startsWith(branchPrefix) ? /^pr-([1-9]\d*)$/.exec(branch.slice(branchPrefix.length))?.[1] : undefined;
}

/** A branch that holds a fork's commits is trusted no more than the fork, whoever those commits name as their author. */
export function markIfFromFork({ store }: Repository, settings: Settings, start: StartPoint): StartPoint {
  const branch = start.branch?.name ?? start.target ?? '';
  const owner = store.onBranch(branch);
  const isFromFork = owner ? owner.fromFork : numberInBranch(settings, branch);
  return isFromFork ? { ...start, origin: { ...start.origin, fromFork: 'inherited' } } : start;
}

/** The pull request for which an earlier session made this local branch. Only the forge knows where its pushes go. */
export async function fetchPullRequestOf(
  fetches: Queue,
  caller: AskingCaller,
  branch: string,
): Promise<FetchedPullRequest | undefined> {
  const { git } = caller.repository;
  const settings = await caller.settings();
  const number = numberInBranch(settings, branch);
  if (!number || !(await git.commitOf(branchRef(branch)))) return undefined;
  // One that has been pushed is a branch in its own right.
  if (await counterpartOf(git, await Remotes.read(git), branch, null)) return undefined;
  try {
    const fetched = await fetches.run(() => fetchPullRequest(caller, number, patienceOf(caller)));
    return (await namesHere(git, settings, fetched)).name === branch ? fetched : undefined;
  } catch (error) {
    if (NO_PULL_REQUEST.includes(reportOf(error).code)) return undefined;
    throw error;
  }
}

/** What its branch and its base are called in this repository. */
async function namesHere(
  git: Git,
  settings: Settings,
  { pullRequest: { number, base }, pushesTo, fromFork }: FetchedPullRequest,
): Promise<{ name: string; target: string }> {
  const [usual, remotes] = await Promise.all([projectTarget(git, settings.target), Remotes.read(git)]);
  const target = usual !== null && remotes.nameThere(usual) === base ? usual : base;
  // A stranger chooses what a fork's branch is called, and could take the name of one that the user means to have.
  const fallback = `${settings.branchPrefix}pr-${number}`;
  const name = pushesTo && !fromFork ? await localNameFor(git, remotes, pushesTo, [usual, target], fallback) : fallback;
  return { name, target };
}

/** With `keepsOurs`, the user has named the local branch, and so wants its commits even if the two have diverged. */
export async function startOnPullRequest(
  repository: Repository,
  settings: Settings,
  fetched: FetchedPullRequest,
  keepsOurs: boolean,
): Promise<StartPoint> {
  const { commit, remote, pushesTo, fromFork } = fetched;
  const { number, url } = fetched.pullRequest;
  const { name, target } = await namesHere(repository.git, settings, fetched);
  const chosen = { name, pushesTo, theirs: commit, isRemote: !keepsOurs };
  const start = await startOnBranch(repository, chosen, target, remote);
  const origin = { ...start.origin, fromFork, pullRequest: { number, url } };
  return { ...start, source: start.commit === commit ? `pull request ${number}` : start.source, origin };
}
