import { SpinneyError } from '../../base/errors.ts';
import { Remotes } from '../../git/remotes.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { worktreeEnvironment } from '../../worktree/environment/environment.ts';
import { branchThere, chooseRemote, requireOnBranch, requireOwnBranch } from '../../worktree/publish/destination.ts';
import { chooseOutgoing, nothingToPush } from '../../worktree/publish/outgoing.ts';
import { pushBranch } from '../../worktree/publish/push.ts';
import type { Repository } from '../../worktree/repository.ts';
import { snapshotOf } from '../../worktree/status/worktree-snapshot.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { programRunner } from '../checks/run-program.ts';
import { leaveMergedBase } from '../following/new-base.ts';
import { forgeOf } from '../project/forge.ts';
import { trustedHooks } from '../project/trusted-code.ts';
import { cancelledBy } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { commitWork } from './commit-work.ts';
import { messageWriter } from './messages.ts';
import { propose } from './propose.ts';

/** The forge is asked again, since the fork's owner may have allowed pushes since the session started. */
async function requireWritableFork(repository: Repository, worktree: Worktree): Promise<void> {
  const { name, fromFork, pullRequest } = worktree;
  if (!pullRequest || (fromFork !== 'read-only' && fromFork !== 'deleted')) return;
  const { number } = pullRequest;
  if (fromFork === 'read-only' && (await (await forgeOf(repository, worktree)).pullRequest(number)).head.isWritable)
    return;
  const instead = `propose the work yourself: spinney fork ${name} NEW, then spinney push NEW --pr`;
  const [why, hint] =
    fromFork === 'deleted'
      ? [`The fork of pull request ${number} has been deleted`, `You can ${instead}`]
      : [
          `You may not push to the fork of pull request ${number}`,
          `Ask its author to allow edits by maintainers, or ${instead}`,
        ];
  throw new SpinneyError('not-writable', `${why}, so nothing was pushed.`, hint);
}

/** It changes nothing here that another operation reads, so a slow remote holds up no other. */
export const push: Handler<'push'> = async (services, request, params) => {
  const { project, sessions, merges, log } = services;
  const { pr, draft, title, body, commit, message, force = false, withBase } = params;
  const { repository, signal } = request;
  const { git } = repository;
  const session = sessions.require(params.session);
  const { name } = session.record;
  const worktree = await session.requireGitWorktree(project, 'push');
  await services.following.learnOfMerges(request, [session]);
  const branch = branchThere(worktree);
  await requireWritableFork(repository, worktree);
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
  if (work.history.commits.length === 0) throw nothingToPush(worktree, work);
  const outgoing = await chooseOutgoing(repository, worktree, work, { remotes, remote, withBase, messages });
  await pushBranch(repository, worktree, { remote, outgoing, force, hooks, run });
  log.info(`pushed ${name} to ${remote}`);
  await leaveMergedBase(services, request, session);
  services.following.lookSoon(request);
  const { leftBehind } = outgoing;
  const pushed = { name, remote, branch, commit: outgoing.commit, dirty };
  const result = { ...pushed, url: null, opened: false, ...(leftBehind > 0 && { leftBehind }) };
  if (!pr && !draft && title === undefined && body === undefined) return result;
  const proposed = await propose(request, { session, worktree, work }, params, givenUp);
  services.following.lookSoon(request);
  return { ...result, ...proposed };
};
