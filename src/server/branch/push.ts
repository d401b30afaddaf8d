import { reportOf, SpinneyError } from '../../base/errors.ts';
import { commitsUpTo } from '../../git/commits.ts';
import { Remotes } from '../../git/remotes.ts';
import { siteOfRemote } from '../../git/sites.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { PushResult } from '../../protocol/methods/landing.ts';
import { worktreeEnvironment } from '../../worktree/environment/environment.ts';
import { isOnGitHub, openPullRequest, pullRequestLink } from '../../worktree/publish/pull-request.ts';
import {
  chooseOutgoing,
  chooseRemote,
  pushBranch,
  requireOnBranch,
  requireOwnBranch,
} from '../../worktree/publish/push.ts';
import type { RunProgram } from '../../worktree/repository.ts';
import { snapshotOf } from '../../worktree/status/worktree-snapshot.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { programRunner } from '../checks/run-program.ts';
import { trustedHooks } from '../project/trusted-code.ts';
import { type Caller, cancelledBy } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { commitWork } from './commit-work.ts';
import { messageWriter } from './messages.ts';

/** It changes nothing here that another operation reads, so a slow remote holds up no other. */
export const push: Handler<'push'> = async (services, request, params) => {
  const { project, sessions, merges, log } = services;
  const { pr, commit, message, force = false, withBase } = params;
  const { repository, signal } = request;
  const { git } = repository;
  const session = sessions.require(params.session);
  const { name } = session.record;
  const worktree = await session.requireGitWorktree(project, 'push');
  const { branch } = worktree;
  const messagesOf = messageWriter(request);
  const messages = messagesOf(session, { message });
  const remotes = await Remotes.read(git);
  const remote = chooseRemote(remotes, worktree);
  await requireOwnBranch(git, remotes, worktree, remote);
  await requireOnBranch(git, worktree);
  const hooks = await trustedHooks(request, worktree, ['pre-push']);
  // A remote that never answers is given up with the client.
  const givenUp = AbortSignal.any([signal, repository.signal ?? signal, merges.closing]);
  const env = await worktreeEnvironment(repository, worktree, { signal: givenUp });
  const run = programRunner({ env, signal: givenUp });

  if (commit) {
    const onSubject = (subject: string): void =>
      request.notify({ level: 'info', text: `${name}: committing "${subject}"…` });
    const order = { message: messagesOf(session, { message, onSubject }).forUncommitted };
    await commitWork(services, cancelledBy(request, givenUp), worktree, order);
  }
  const work = await snapshotOf(repository, worktree);
  const dirty = isDirty(work.changes);
  if (work.history.commits.length === 0) {
    const hint = isDirty(work.included)
      ? `To commit its work first: spinney push ${name} --commit`
      : 'Push it when it has done some work.';
    throw new SpinneyError('nothing-to-push', `${name} has no commits of its own to push.`, hint);
  }
  const outgoing = await chooseOutgoing(repository, worktree, work, { remotes, remote, withBase, messages });
  await pushBranch(repository, worktree, { remote, outgoing, force, hooks, run });
  log.info(`pushed ${name} to ${remote}`);
  const { leftBehind } = outgoing;
  const pushed = { name, remote, branch, commit: outgoing.commit, dirty };
  const result = { ...pushed, url: null, opened: false, ...(leftBehind > 0 && { leftBehind }) };
  if (!pr) return result;
  const description = await messages.forSquash(await commitsUpTo(git, work.head, work.history.bounds));
  return { ...result, ...(await propose(request, worktree, { remotes, remote, description, run })) };
};

async function propose(
  { repository: { git }, env, notify }: Caller,
  { name, branch, target, targetRemote, path }: Worktree,
  { remotes, remote, description, run }: { remotes: Remotes; remote: string; description: string; run: RunProgram },
): Promise<Pick<PushResult, 'url' | 'opened'>> {
  if (target === null) {
    const message = `${branch} was pushed, but ${name} has no target for a pull request.`;
    throw new SpinneyError('no-target', message, `Open one yourself: gh pr create --head ${branch}`);
  }
  const source = remotes.sourceOf(target, targetRemote) ?? remote;
  const [project, pushedTo] = await Promise.all([siteOfRemote(git, source), siteOfRemote(git, remote, '--push')]);
  const site = project ?? pushedTo;
  const fork = pushedTo && pushedTo.pathname !== site?.pathname ? pushedTo : undefined;
  const proposal = { branch, base: remotes.nameThere(target), site, fork };
  const link = { url: pullRequestLink(proposal) ?? null, opened: false };
  if (isOnGitHub(proposal) === false || !(await isInstalled('gh', env, path))) {
    if (!link.url)
      notify({ level: 'warning', text: `gh is not installed, and ${remote} has no web address to link to.` });
    return link;
  }
  try {
    const order = { description, cwd: path, namesProject: remotes.names.length > 1 && isOnGitHub(proposal) === true };
    return { url: await openPullRequest(proposal, order, run), opened: true };
  } catch (error) {
    // A company's own server may be any forge.
    if (!link.url || !reportOf(error).details?.some((line) => line.includes('known GitHub host'))) throw error;
    return link;
  }
}
