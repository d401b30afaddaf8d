import { errorFrom, reportOf } from '../../base/errors.ts';
import { isDirty } from '../../git/changes.ts';
import { commitsUpTo } from '../../git/commits.ts';
import { NESTED_REPOSITORY } from '../../git/left-out.ts';
import { requireGitWorktree } from '../../worktree/admin.ts';
import { describeAsOne, describeMergeOf, describeUncommitted } from '../../worktree/merge/messages.ts';
import { snapshotOf } from '../../worktree/work.ts';
import type { Handler } from '../request.ts';

export const mergeAll: Handler<'mergeAll'> = async (request, { sessions, ...options }) => ({
  items: await request.workspace.merges.submit(request, sessions, options),
});

export const merge: Handler<'merge'> = async (request, { session, ...options }) => {
  const [item] = await request.workspace.merges.submit(request, [session], options);
  if (item?.result) return item.result;
  throw errorFrom(item?.error ?? reportOf('The merge gave no result.'));
};

export const mergeDefaults: Handler<'mergeDefaults'> = async (request, params) => {
  const { workspace, repository } = request;
  const { mergeStrategy: strategy, checkCommand = null } = await request.settings();
  if (params.session === undefined) return { strategy, checkCommand, messages: null };
  const session = workspace.sessions.require(params.session);
  const worktree = session.requireWorktree('merge');
  await requireGitWorktree(workspace.project, worktree, 'merge');
  const { name, branch, target } = worktree;
  const prompt = session.record.prompt ?? undefined;
  const { head, history, included, leftOut } = await snapshotOf(repository, worktree);
  const commits =
    history.commits.length > 0 && history.base ? await commitsUpTo(repository.git, head, history.bounds) : [];
  const uncommitted = { message: describeUncommitted(name, prompt), parents: [] };
  const squash = describeAsOne(name, isDirty(included) ? [...commits, uncommitted] : commits, prompt);
  const messages = { merge: describeMergeOf(branch, target ?? ''), squash, rebase: uncommitted.message };
  const large = leftOut.filter(({ reason }) => reason !== NESTED_REPOSITORY).map(({ path }) => path);
  return { strategy, checkCommand, messages, large };
};
