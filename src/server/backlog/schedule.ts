// Which queued tasks start now, and why the others do not.

import { abridged, plural } from '../../base/text.ts';
import type { Progress } from './after.ts';
import type { Problem } from './records.ts';

const MAX_NAMED = 3;

export type Obstacle = Omit<Problem, 'since'>;

export interface Candidate {
  name: string;
  /** Unset while it is paused. */
  limits?: { maxWorking: number; maxSessions: number };
  /** What only the user can put right. */
  obstacle?: Obstacle;
  after?: { name: string; progress: Progress };
  isChild: boolean;
}

export interface Load {
  /** The sessions that keep a place, and the tasks that are being started. */
  working: { name: string; hasQueuedChildren: boolean }[];
  /** How many count against `maxSessions`. */
  running: number;
}

/** Without a `reason`, the task starts. An `obstacle` needs the user. */
export interface Verdict {
  reason?: string;
  obstacle?: Obstacle;
}

const PAUSED: Obstacle = {
  code: 'paused',
  message: 'The backlog has been paused since Spinney last stopped.',
  hint: 'To continue it: spinney start --resume',
};

export function afterIsGone(task: string, name: string, why: string): Obstacle {
  const hint = `Bring that back with "spinney undo", or go without it: spinney edit ${task} --no-after`;
  return { code: 'after-gone', message: `${task} was to start from the work of ${name}, but ${why}`, hint };
}

const stuckOn = (obstacle: Obstacle): Verdict => ({ reason: obstacle.message, obstacle });

function waitForPredecessor(task: string, { name, progress }: NonNullable<Candidate['after']>): Verdict | undefined {
  if (progress.kind === 'finished') return undefined;
  if (!('why' in progress)) return { reason: `Waits for ${name} to finish.` };
  if (progress.kind === 'gone') return stuckOn(afterIsGone(task, name, progress.why));
  const message = `Waits for ${name}, which has not finished. ${progress.why}`;
  // Whoever interrupted it knows.
  if (progress.kind === 'interrupted') return { reason: message };
  const hint = `Have ${name} go on, or start from its work as it is: spinney start ${task}`;
  return stuckOn({ code: 'after-unfinished', message, hint });
}

function atSessionLimit(maxSessions: number): Obstacle {
  return {
    code: 'too-many-sessions',
    message: `${plural(maxSessions, 'session')} may run at once, and idle ones count too.`,
    hint: 'Stop, merge or discard one, or raise the "maxSessions" setting.',
  };
}

/** A verdict on each, in order. A task that cannot start holds up none behind it. */
export function schedule(candidates: Candidate[], load: Load): Verdict[] {
  const working = load.working.map(({ name }) => name);
  // A parent may be waiting for its children, and would keep their places for ever.
  const rivalsOfChildren = load.working.flatMap(({ name, hasQueuedChildren }) => (hasQueuedChildren ? [] : name));
  let { running } = load;

  return candidates.map(({ name, limits, obstacle, after, isChild }) => {
    if (obstacle) return stuckOn(obstacle);
    if (!limits) return stuckOn(PAUSED);
    const wait = after && waitForPredecessor(name, after);
    if (wait) return wait;
    const rivals = isChild ? rivalsOfChildren : working;
    if (rivals.length >= limits.maxWorking)
      return { reason: `Waits for a place. At work: ${abridged(rivals, MAX_NAMED).join(', ')}.` };
    if (running >= limits.maxSessions) return stuckOn(atSessionLimit(limits.maxSessions));
    working.push(name);
    rivalsOfChildren.push(name);
    running++;
    return {};
  });
}
