// What running a file again means: which earlier swarm it continues, and what becomes of each task.

import { isDeepStrictEqual } from 'node:util';
import type { PlannedTask } from '../../../protocol/methods/tasks.ts';

const MAX_NAMED = 8;

/** How a task of an earlier run stands now. */
export type Standing =
  | 'waiting'
  | 'running'
  /** Its work has been merged, by the swarm or by the user. */
  | 'landed'
  /** It succeeded, and its session holds the work. */
  | 'kept'
  /** It succeeded, and left nothing. */
  | 'unchanged'
  /** It did not succeed and left nothing, or the user has discarded it. */
  | 'undone'
  /** It did not succeed, and its session is still there. */
  | 'unfinished'
  /** The same, and a crash or a shutdown was the cause. */
  | 'interrupted'
  /** It did not succeed, and the user has started its session again. */
  | 'resumed';

export interface EarlierTask {
  plan: PlannedTask;
  standing: Standing;
}

export type Step =
  /** `leave` it as it stands, `queue` it for a new session, or `rerun` it in the one that it has. */
  { kind: 'leave' | 'rerun' } | { kind: 'queue'; why: 'new' | 'changed' | 'again' } | { kind: 'refuse'; why: string };

interface Source {
  /** Null for stdin. */
  path: string | null;
  plan: PlannedTask[];
}

function jobOf({ agent, model, prompt, command, from, plain }: PlannedTask): unknown {
  return [agent, model, prompt, command, from, plain];
}

/** A new time-out or a need that has gone is no reason to do finished work again. */
function isSameJob(one: PlannedTask, other: PlannedTask): boolean {
  return one.name === other.name && isDeepStrictEqual(jobOf(one), jobOf(other));
}

export function haveSameJobs(one: PlannedTask[], other: PlannedTask[]): boolean {
  return one.length === other.length && one.every((task) => other.some((each) => isSameJob(task, each)));
}

/**
 * A file is known by its path, unless none of its names is left, and under any other path by having just the same
 * tasks. All that comes from stdin has one path, so there it takes a whole task in common, and work that is left.
 */
export function findEarlier<T extends Source & { hasFinished: boolean }>(swarms: T[], now: Source): T | undefined {
  const isEdit = ({ path, plan, hasFinished }: T): boolean =>
    path === now.path &&
    (path !== null || !hasFinished) &&
    plan.some((old) => now.plan.some((task) => (path === null ? isSameJob(old, task) : old.name === task.name)));
  return swarms.findLast((swarm) => isEdit(swarm) || haveSameJobs(swarm.plan, now.plan));
}

/** Whoever joins a swarm that is under way wants to watch it, so what has failed there is not tried again yet. */
export function chooseSteps(plan: PlannedTask[], earlier: EarlierTask[], isUnderWay: boolean): Map<string, Step> {
  const before = new Map(earlier.map((task) => [task.plan.name, task]));
  const steps = new Map<string, Step>();
  for (const task of plan) {
    const old = before.get(task.name);
    const isNewBase = (need: string): boolean => steps.get(need)?.kind !== 'leave' || !old?.plan.needs.includes(need);
    const step: Step = old ? stepFor(task, old, task.needs.some(isNewBase), isUnderWay) : { kind: 'queue', why: 'new' };
    steps.set(task.name, step);
  }
  return steps;
}

function stepFor(task: PlannedTask, { plan, standing }: EarlierTask, hasNewBase: boolean, isUnderWay: boolean): Step {
  const { name } = task;
  const isChanged = !isSameJob(task, plan);
  const leave: Step = { kind: 'leave' };
  const queue: Step = { kind: 'queue', why: isChanged ? 'changed' : 'again' };
  const refuse = (why: string): Step => ({ kind: 'refuse', why });
  const isDue = isChanged || hasNewBase || !isUnderWay;
  const settleIt = `Merge it, or give it up: spinney discard ${name} --yes`;
  switch (standing) {
    case 'waiting':
    case 'landed':
      return isChanged ? queue : leave;
    case 'running':
      return isChanged ? refuse(`${name} has changed, but is running. Stop it first: spinney stop ${name}`) : leave;
    case 'kept':
      return isChanged ? refuse(`${name} has changed, but its session holds finished work. ${settleIt}`) : leave;
    case 'unchanged':
      return isChanged || hasNewBase ? queue : leave;
    case 'undone':
      return isDue ? queue : leave;
    case 'resumed':
      return isDue ? refuse(`${name} has been resumed. Merge it, or stop it first: spinney stop ${name}`) : leave;
    case 'unfinished':
    case 'interrupted':
      if (!isDue && standing === 'unfinished') return leave;
      if (task.from === plan.from && task.plain === plan.plain && (task.plain || !hasNewBase)) return { kind: 'rerun' };
      return refuse(`${name} would now start from other files, but its session holds unfinished work. ${settleIt}`);
  }
}

function listed(names: string[]): string {
  const more = names.length - MAX_NAMED;
  return `${names.slice(0, MAX_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** What to tell the user, a line for each kind of step. */
export function describeSteps(steps: Map<string, Step>, earlier: EarlierTask[]): string[] {
  const taking = (isMeant: (step: Step) => boolean): string[] =>
    [...steps].flatMap(([name, step]) => (isMeant(step) ? name : []));
  const queued = (why: string): string[] => taking((step) => step.kind === 'queue' && step.why === why);
  const among = (standings: Standing[], kind: Step['kind'] | undefined): string[] =>
    earlier.flatMap(({ plan: { name }, standing }) =>
      standings.includes(standing) && steps.get(name)?.kind === kind ? name : [],
    );
  const lines: [string, string[]][] = [
    ['Done already', among(['landed', 'kept', 'unchanged'], 'leave')],
    ['Run again, on top of the work left last time', taking(({ kind }) => kind === 'rerun')],
    ['Queued again', queued('again')],
    ['Changed, so queued again', queued('changed')],
    ['New', queued('new')],
    ['No longer in the file, so dropped', among(['waiting', 'undone'], undefined)],
    [
      'No longer in the file, so left for you to merge or discard',
      among(['running', 'kept', 'unfinished', 'interrupted', 'resumed'], undefined),
    ],
  ];
  return lines.flatMap(([label, names]) => (names.length > 0 ? `${label}: ${listed(names)}.` : []));
}
