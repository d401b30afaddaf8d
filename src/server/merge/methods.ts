// A merge waits in merge-queue.ts, is built into a stack, checked and landed by merger.ts, and ends in clean-up.ts.

import { once } from 'node:events';
import { errorFrom, reportOf } from '../../base/errors.ts';
import { commitsUpTo } from '../../git/commits.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { NESTED_REPOSITORY } from '../../git/snapshot/left-out.ts';
import { pathsOf } from '../../git/trees.ts';
import type { LandingEvents, MergeOptions, QueueItem, QueueState } from '../../protocol/methods/landing.ts';
import { describeMergeOf } from '../../worktree/merge/messages.ts';
import { snapshotOf } from '../../worktree/status/worktree-snapshot.ts';
import { messageWriter } from '../branch/messages.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import { collectChild } from './collect.ts';
import type { MergeQueue } from './merge-queue.ts';

/** Where no session has a pull request, it joins the queue at once. */
function submit(
  { merges, sessions, following }: Uses<'merges' | 'sessions' | 'following'>,
  caller: Caller,
  names: string[],
  options: MergeOptions,
): Promise<QueueItem[]> {
  const join = (): Promise<QueueItem[]> => merges.submit(caller, names, options);
  return (
    following
      .learnOfMerges(
        caller,
        names.map((name) => sessions.find(name)),
      )
      ?.then(join) ?? join()
  );
}

export const mergeAll: Handler<'mergeAll'> = async (services, request, { sessions, ...options }) => ({
  items: await submit(services, request, sessions, options),
});

export const merge: Handler<'merge'> = async (services, request, { session, ...options }) => {
  const [item] = await submit(services, request, [session], options);
  if (item?.result) return item.result;
  throw errorFrom(item?.error ?? reportOf('The merge gave no result.'));
};

export const mergeDefaults: Handler<'mergeDefaults'> = async ({ project, sessions }, request, params) => {
  const { repository } = request;
  const { mergeStrategy: strategy, checkCommand = null } = await request.settings();
  if (params.session === undefined) return { strategy, checkCommand, messages: null };
  const session = sessions.require(params.session);
  const worktree = await session.requireGitWorktree(project, 'merge');
  const { branch, target } = worktree;
  const { head, history, included, leftOut } = await snapshotOf(repository, worktree);
  const commits =
    history.commits.length > 0 && history.base ? await commitsUpTo(repository.git, head, history.bounds) : [];
  const { forUncommitted, forSquash } = messageWriter(request)(session);
  const uncommitted = isDirty(included) ? await forUncommitted({ included }) : null;
  const all = uncommitted ? [...commits, { message: uncommitted, parents: [] }] : commits;
  const [merge, squash] = all.length > 0 ? [describeMergeOf(branch, target ?? ''), await forSquash(all)] : [null, null];
  const messages = { uncommitted, merge, squash };
  const large = pathsOf(leftOut.filter(({ reason }) => reason !== NESTED_REPOSITORY));
  return { strategy, checkCommand, messages, large };
};

function sendEventsTo(merges: MergeQueue, { emit, signal }: Caller): void {
  const onChange = (state: QueueState): void => emit('queue', state);
  const onOutput = (output: LandingEvents['queueOutput']): void => emit('queueOutput', output);
  merges.on('change', onChange).on('output', onOutput);
  signal.addEventListener('abort', () => merges.off('change', onChange).off('output', onOutput));
}

export const queue: Handler<'queue'> = async ({ merges }, request, { follow, wait }) => {
  if (follow) sendEventsTo(merges, request);
  while (wait && merges.state.isRunning) await once(merges, 'change', { signal: request.signal });
  return merges.state;
};

export const queueOutput: Handler<'queueOutput'> = ({ merges }, _, { item }) => ({
  lines: merges.outputOf(merges.requireItem(item)),
});

export const cancelQueue: Handler<'cancelQueue'> = async ({ merges }, _, { items }) => {
  await merges.cancel(items);
  return merges.state;
};

export const collect: Handler<'collect'> = (services, request, params) =>
  withLock(request, ({ repository }) => collectChild(services, repository, params));
