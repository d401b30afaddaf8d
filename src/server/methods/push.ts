import { SpinneyError } from '../../base/errors.ts';
import { isInstalled } from '../../base/search-path.ts';
import type { PushResult } from '../../protocol/landing.ts';
import { requireGitWorktree } from '../../worktree/admin.ts';
import { worktreeEnvironment } from '../../worktree/environment/environment.ts';
import { describeAsOne, describeUncommitted } from '../../worktree/merge/messages.ts';
import { readOwnWork } from '../../worktree/merge/own-work.ts';
import type { RunProgram } from '../../worktree/merge/programs.ts';
import { linkFor, openPullRequest } from '../../worktree/merge/pull-request.ts';
import {
  chooseRemote,
  pushBranch,
  remoteNameOf,
  requireOnBranch,
  requireOwnBranch,
} from '../../worktree/merge/push.ts';
import type { Worktree } from '../../worktree/records.ts';
import { commitWork } from '../merging/commit-work.ts';
import { programRunner } from '../merging/run-program.ts';
import type { Handler, Request } from '../request.ts';
import { trustedHooks } from '../strangers-code.ts';

/** It changes nothing here that another operation reads, so a slow remote holds up no queue. */
export const push: Handler<'push'> = async (request, { session: nameOrId, pr, commit, message, force = false }) => {
  const { workspace, repository, signal } = request;
  const { git } = repository;
  const session = workspace.requireSession(nameOrId);
  const { name } = session.record;
  const prompt = session.record.prompt ?? undefined;
  const worktree = workspace.requireWorktree(session, 'push');
  const { branch, target } = worktree;
  await requireGitWorktree(workspace.project, worktree, 'push');
  const remote = await chooseRemote(git, worktree);
  await requireOwnBranch(git, worktree, remote);
  await requireOnBranch(git, worktree);
  const hooks = await trustedHooks(request, worktree, ['pre-push']);
  // A remote that never answers is given up with the client.
  const givenUp = AbortSignal.any([signal, workspace.merges.closing]);
  const env = await worktreeEnvironment(repository, worktree, { signal: givenUp });
  const run = programRunner({ env, signal: givenUp });

  if (commit) {
    const order = { target: target ?? branch, message: message || describeUncommitted(name, prompt), signal: givenUp };
    await commitWork(request, worktree, order);
  }
  const { commits: own, isDirty: dirty } = await readOwnWork(repository, worktree);
  const tip = own.at(-1);
  if (!tip) {
    const hint = dirty
      ? `To commit its work first: spinney push ${name} --commit`
      : 'Push it when it has done some work.';
    throw new SpinneyError('nothing-to-push', `${name} has no commits of its own to push.`, hint);
  }
  await pushBranch(repository, worktree, remote, force, hooks, run);
  workspace.log.info(`pushed ${name} to ${remote}`);
  const proposed = pr ? await propose(request, worktree, remote, message || describeAsOne(name, own, prompt), run) : {};
  return { name, remote, branch, commit: tip.id, dirty, url: null, opened: false, ...proposed };
};

async function propose(
  { repository: { git }, env, notify }: Request,
  { name, branch, target, path }: Worktree,
  remote: string,
  description: string,
  run: RunProgram,
): Promise<Pick<PushResult, 'url' | 'opened'>> {
  if (target === null) {
    const message = `${branch} was pushed, but ${name} has no target for a pull request.`;
    throw new SpinneyError('no-target', message, `Open one yourself: gh pr create --head ${branch}`);
  }
  const proposal = { branch, base: await remoteNameOf(git, target) };
  const link = await linkFor(git, remote, proposal);
  if (await isInstalled('gh', env, path))
    return { url: await openPullRequest(proposal, { description, cwd: path, link }, run), opened: true };
  if (!link) notify({ level: 'warning', text: `gh is not installed, and ${remote} has no web address to link to.` });
  return { url: link ?? null, opened: false };
}
