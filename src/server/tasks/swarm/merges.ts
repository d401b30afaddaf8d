// A swarm's `--merge`.

import { partition } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../../base/errors.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import type { Caller } from '../../rpc/caller.ts';
import { checkPermission } from '../../rpc/permissions.ts';
import type { Uses } from '../../services.ts';
import { isBackAtWork } from './standing.ts';
import type { SwarmRecord, SwarmTask } from './swarm-list.ts';

/** A merge that has seen this many servers die may be what kills them. */
const MAX_TRIES = 5;

export function tasksToMerge({ sessions }: Uses<'sessions'>, { merge, isStopped, tasks }: SwarmRecord): SwarmTask[] {
  const isReady = ({ id, report, landing }: SwarmTask): boolean =>
    report?.status === 'succeeded' && report.files.length > 0 && !landing && sessions.find(id) !== undefined;
  return merge && !isStopped ? tasks.filter(isReady) : [];
}

/** For merges that the last server landed, but had no time to note. The queue has found them in the journal. */
export function noteLanded({ merges }: Uses<'merges'>, { mergeTries, tasks }: SwarmRecord): void {
  if (mergeTries === 0) return;
  for (const task of tasks)
    task.landing ??= merges.state.items.find(({ session, result }) => session === task.id && result) ?? null;
}

function refused({ id, plan: { name } }: SwarmTask, error: unknown): QueueItem {
  const ending = { state: 'failed', step: null, result: null, error: reportOf(error) } as const;
  return { id, session: id, name, options: {}, asked: false, earlier: false, ...ending };
}

function backAtWork({ plan: { name } }: SwarmTask): SpinneyError {
  const hint = `To merge it when it has finished: spinney merge ${name} --when-ready`;
  return new SpinneyError('running', `${name} is at work again, so the swarm did not merge it.`, hint);
}

/** Resolves with how each ended. A refusal of them all is the failure of each. */
export async function mergeTasks(
  services: Uses<'sessions' | 'merges'>,
  caller: Caller,
  { mergeTries, isForParent }: SwarmRecord,
  tasks: SwarmTask[],
): Promise<QueueItem[]> {
  const [busy, ready] = partition(tasks, (task) => isBackAtWork(services.sessions, task));
  const leftOut = busy.map((task) => refused(task, backAtWork(task)));
  const ids = ready.map(({ id }) => id);
  if (ids.length === 0) return leftOut;
  try {
    if (mergeTries > MAX_TRIES) {
      const message = `The server ended during each of ${MAX_TRIES} tries to merge the swarm's tasks. No work is lost.`;
      throw new SpinneyError('cut-off', message, 'Merge them one at a time, with "spinney merge".');
    }
    // Its tasks have that session's target by now, and no one is left whose permission could be checked.
    if (isForParent && !caller.session()) {
      const hint = `To merge the work yourself: spinney merge ${ready.map(({ plan }) => plan.name).join(' ')}`;
      throw new SpinneyError('parent-gone', 'The session that started the swarm is gone, so nothing was merged.', hint);
    }
    await checkPermission(services, caller, 'mergeAll', { sessions: ids });
    caller.repository.signal?.throwIfAborted();
    return [...(await services.merges.submit(caller, ids, {})), ...leftOut];
  } catch (error) {
    return tasks.map((task) => refused(task, error));
  }
}
