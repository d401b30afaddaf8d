// Running a file: its tasks are checked against what it has done before, and then become the swarm's.

import { SpinneyError } from '../../../base/errors.ts';
import { newId } from '../../../base/ids.ts';
import type { Params } from '../../../protocol/api.ts';
import type { PlannedTask } from '../../../protocol/methods/tasks.ts';
import { type Caller, callingAgent } from '../../rpc/caller.ts';
import type { Services } from '../../services.ts';
import type { Session } from '../../sessions/session.ts';
import { describeSteps, type EarlierTask, findEarlier, haveSameJobs } from './continuation.ts';
import type { Past, SwarmPlan } from './plan.ts';
import { standingOf } from './standing.ts';
import type { Swarm } from './swarm.ts';
import { type SwarmRecord, type SwarmTask, swarmTask } from './swarm-list.ts';

export interface Earlier extends Past {
  /** The swarm that the file started before. */
  swarm?: Swarm;
  /** That one has nothing left to do or to tell. */
  isSpent: boolean;
  /** That one goes on, and is not replaced by a new one. */
  isContinued: boolean;
}

/** The session that a caller's tasks are for. The user's shell in the main checkout is like any other terminal. */
export function principalOf(caller: Caller): Session | undefined {
  const session = caller.session();
  return session?.worktree ? session : callingAgent(caller);
}

/** From a session's pane, only the swarms that work for that session are in reach. */
export function isInReach({ parent }: SwarmRecord, principal?: Session): boolean {
  return !principal || principal.record.id === parent;
}

function hasFinished({ isOver, wasSeen, tasks }: SwarmRecord): boolean {
  return isOver && wasSeen && tasks.every(({ report }) => report?.status === 'succeeded');
}

export async function recallEarlier(
  { sessions, repository }: Services,
  swarms: Swarm[],
  caller: Caller,
  { file, path, fresh, continues }: Params<'swarm'>,
  plan: PlannedTask[],
): Promise<Earlier> {
  const candidates = swarms
    .filter(({ record }) => isInReach(record, principalOf(caller)))
    .map((swarm) => {
      const { path, tasks } = swarm.record;
      return { swarm, path, plan: tasks.map((task) => task.plan), hasFinished: hasFinished(swarm.record) };
    });
  const found = findEarlier(candidates, { path: path ?? null, plan });
  const swarm = found?.swarm;
  if (swarm?.record.isStopped) await swarm.untilAtRest();
  if (fresh && swarm?.isUnderWay)
    throw new SpinneyError('running', `${file} is still running.`, 'Stop it first with --stop, or leave out --fresh.');
  const journal = swarm ? await repository.store.everything() : [];
  const tasks = (swarm?.record.tasks ?? []).map(
    (task): EarlierTask => ({
      plan: task.plan,
      standing: swarm?.isRunning(task) ? 'running' : standingOf(sessions, journal, task),
    }),
  );
  const isSpent =
    !!found?.hasFinished &&
    haveSameJobs(found.plan, plan) &&
    tasks.every(({ standing }) => standing === 'landed' || standing === 'unchanged');
  const isContinued = !!swarm && !fresh && (!isSpent || !!continues);
  const parent = isContinued ? swarm.record.parent : undefined;
  const hasOwnParent = parent === null || sessions.find(parent ?? '') !== undefined;
  return {
    swarm,
    isSpent,
    isContinued,
    tasks: isContinued ? tasks : [],
    isUnderWay: isContinued && swarm.isUnderWay,
    parent: hasOwnParent ? () => sessions.find(parent ?? '') : caller.session,
    ownRows: [...(swarm?.rows.own.values() ?? [])].map(({ name }) => name),
    ownerOf(name) {
      const holder = sessions.queued.find(name) ?? sessions.find(name)?.record;
      const owner =
        holder?.name === name && swarms.find(({ record }) => record.tasks.some(({ id }) => id === holder.id));
      return owner && owner !== swarm ? owner.record.file : undefined;
    },
  };
}

/** Makes the file's tasks the swarm's. It awaits nothing, so that none starts or ends in between. */
export function takeTasks(services: Services, swarm: Swarm, planned: SwarmPlan<Earlier>, merge: boolean): void {
  const { record } = swarm;
  const { steps, agents, earlier } = planned;
  const before = new Map(record.tasks.map((task) => [task.plan.name, task]));
  const standings = new Map(earlier.tasks.map(({ plan, standing }) => [plan.name, standing]));
  record.tasks = planned.tasks.map((plan): SwarmTask => {
    const { name } = plan;
    const [old, step, agent] = [before.get(name), steps.get(name), agents.get(name)];
    if (old) swarm.rows.noteEdits(old);
    const edits = old && haveSameJobs([old.plan], [plan]) ? old.edits : undefined;
    if (!old || step?.kind === 'queue') return swarmTask.parse({ id: newId(), plan, agent, edits });
    Object.assign(old, { plan, edits }, agent && { agent });
    if (step?.kind === 'rerun') swarm.rerun(old);
    if (old.report && standings.get(name) === 'landed') old.report.status = 'succeeded';
    if (earlier.isUnderWay) return old;
    // The user may have worked on it since.
    old.work = undefined;
    if (record.wasSeen || (merge && old.landing?.error)) old.landing = null;
    if (old.report && !services.sessions.find(old.id))
      Object.assign(old.report, { kept: false, path: null, branch: null });
    return old;
  });
}

/** What the user is told when a file has been run before. */
export function describeRun({ steps, earlier }: SwarmPlan<Earlier>, { file, fresh, merge }: Params<'swarm'>): string[] {
  const { swarm, isContinued, isUnderWay, tasks } = earlier;
  if (!swarm || fresh) return [];
  const { record } = swarm;
  const subject = record.path === null ? 'The swarm from stdin' : record.file;
  if (!isContinued)
    return [`${subject} ran to its end before, so ${file === record.file ? 'it' : file} starts afresh.`];
  const isAllDone = record.isOver && [...steps.values()].every(({ kind }) => kind === 'leave');
  const opening = isUnderWay
    ? `${subject} is running already, so this follows it. Ctrl+C stops it.`
    : isAllDone
      ? `${subject} has finished already, so no task is started. To run them all again, add --fresh.`
      : `${subject} goes on from where it ended.`;
  const stillMerges = record.merge && !merge && !record.isOver;
  return [opening, ...describeSteps(steps, tasks), ...(stillMerges ? ['It will merge, as was first asked.'] : [])];
}
