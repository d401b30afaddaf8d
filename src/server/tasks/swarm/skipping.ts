// The tasks of a swarm that never can start.

import { SpinneyError } from '../../../base/errors.ts';
import type { TaskReport } from '../../../protocol/methods/tasks.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import { unstartedTask } from '../task-runner.ts';
import { type SwarmRecord, type SwarmTask, taskNamed } from './swarm-list.ts';

const SKIPPED = 'skipped';

/** A task that `isHeld` may yet succeed. */
export function reasonToSkip(
  sessions: Sessions,
  record: SwarmRecord,
  { id, plan, reruns, wasDropped }: SwarmTask,
  isHeld: (task: SwarmTask) => boolean,
): string | undefined {
  if (wasDropped) return 'it was dropped';
  if (record.isStopped) return 'the swarm was stopped';
  if (record.isForParent && !sessions.find(record.parent ?? '')) return 'the session that started the swarm is gone';
  if (reruns > 0 && !sessions.find(id)) return 'its session is gone';
  const failed = plan.needs.find((name) => {
    const need = taskNamed(record, name);
    return need?.report && need.report.status !== 'succeeded' && !isHeld(need);
  });
  return failed === undefined ? undefined : `it needs ${failed}, which did not succeed`;
}

export function skippedTask({ plan: { name } }: SwarmTask, why: string): TaskReport {
  const error = new SpinneyError(SKIPPED, `${name} was not started: ${why}.`, "To run it, run the swarm's file again.");
  return { ...unstartedTask(name, error), status: SKIPPED };
}

/** When an undo brings a row back, those that were skipped for want of it come back too. Tells whether any did. */
export function takeBackDropped({ tasks }: SwarmRecord, rows: ReadonlyMap<string, unknown>): boolean {
  const back = new Set<string>();
  for (const task of tasks) {
    const { id, plan, report, wasDropped } = task;
    const isBack = wasDropped ? rows.has(id) : report?.status === SKIPPED && plan.needs.some((need) => back.has(need));
    if (!isBack) continue;
    Object.assign(task, { report: null, wasDropped: false });
    back.add(plan.name);
  }
  return back.size > 0;
}
