// A swarm's `--merge`.

import { reportOf, SpinneyError } from '../../../base/errors.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import type { Caller } from '../../rpc/caller.ts';
import { checkPermission } from '../../rpc/permissions.ts';
import type { Uses } from '../../services.ts';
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

/** Resolves with how each ended, in their order. A refusal of them all is the failure of each. */
export async function mergeTasks(
  services: Uses<'sessions' | 'merges'>,
  caller: Caller,
  { mergeTries }: SwarmRecord,
  tasks: SwarmTask[],
): Promise<QueueItem[]> {
  const ids = tasks.map(({ id }) => id);
  try {
    if (mergeTries > MAX_TRIES) {
      const message = `The server ended during each of ${MAX_TRIES} tries to merge the swarm's tasks. No work is lost.`;
      throw new SpinneyError('cut-off', message, 'Merge them one at a time, with "spinney merge".');
    }
    await checkPermission(services, caller, 'mergeAll', { sessions: ids });
    caller.repository.signal?.throwIfAborted();
    return await services.merges.submit(caller, ids, {});
  } catch (error) {
    const ending = { state: 'failed', step: null, result: null, error: reportOf(error) } as const;
    return tasks.map(({ id, plan: { name } }) => ({
      id,
      session: id,
      name,
      options: {},
      asked: false,
      earlier: false,
      ...ending,
    }));
  }
}
