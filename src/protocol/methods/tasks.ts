import * as z from 'zod';
import type { ErrorReport } from '../../base/errors.ts';
import type { Hosted } from '../host-names.ts';
import type { Usage } from '../usage.ts';
import { flag, method, model, prompt, text } from './declare.ts';
import type { QueueItem } from './landing.ts';

/** Node's timers overflow soon after. */
export const MAX_TASK_SECONDS = 2_000_000;
export const TIMED_OUT_CODE = 124;
export const STOPPED_CODE = 130;

const stream = z.enum(['stdout', 'stderr']);
export type Stream = z.infer<typeof stream>;

const order = z.strictObject({
  name: text.optional(),
  agent: text.optional(),
  model: model.optional(),
  prompt: prompt.optional(),
  command: z.array(text).min(1).optional(),
  from: text.optional(),
  plain: flag,
  noSetup: flag,
  subfolder: text.optional(),
  timeoutSeconds: z.number().positive().max(MAX_TASK_SECONDS).optional(),
});
export type TaskOrder = z.infer<typeof order>;

const swarmFile = z.strictObject({ file: text, source: z.string() });
/** The hosts that a task may name, and the one for those that name none. */
const placement = z.strictObject({ hosts: z.array(text), fallback: text.nullable() });
export type Placement = z.infer<typeof placement>;

/** `run`, `swarm` and `race` answer when all is over, and carry on if the client leaves. */
export const TASK_METHODS = {
  /** One at a time on a connection. Sends `taskOutput`, and pauses the task while too much of that is unread. */
  run: method({
    ...order.shape,
    /** Its stdin comes by `taskInput`. Otherwise it is empty. */
    hasInput: flag,
    /** Its stderr goes to its stdout, which keeps the two in order. */
    isJoined: flag,
  }).returns<TaskReport>(),
  /**
   * Answers when the task has room for more. Without `base64`, ends its input. `offset` counts the bytes before these,
   * so that they can be sent again.
   */
  taskInput: method({ base64: z.base64().optional(), offset: z.int().min(0).optional() }).returns<{
    isOpen: boolean;
  }>(),
  /** The output up to that offset has been passed on, or was `lost` since no one reads that stream any more. */
  taskRead: method({ upTo: z.int().min(0), lost: stream.optional() }).returns<null>(),
  /** Stops the tasks of this connection, or with `abandoned` those whose client has left, or the swarm of the file at `path`. */
  stopTasks: method({ abandoned: flag, path: text.optional() }).returns<{ stopped: number }>(),
  /**
   * Starts a swarm, or continues the one that this file started before. `file` only names the `source` in messages.
   * Sends `taskProgress` and `mergeProgress`. With `check`, starts nothing.
   */
  swarm: method({
    ...swarmFile.shape,
    /** What the file is known by. Stdin has none. */
    path: text.optional(),
    jobs: z.int().min(1).optional(),
    merge: flag,
    /** Forgets what the file has done before. */
    fresh: flag,
    /** Keeps that even if it is all done, since another machine's share is not. */
    continues: flag,
    check: flag,
    /** Takes only the tasks that go to the host `here`, which is this server's, or with null to none. */
    share: placement.extend({ here: text.nullable() }).optional(),
  }).returns<SwarmResult>(),
  /** Checks what the text alone can show, and says where each task goes. */
  placeSwarm: method({ ...swarmFile.shape, placement }).returns<{ plan: PlannedTask[] }>(),
  /** The agents take turns until there are `count` contenders. Sends `taskProgress`. */
  race: method({
    ...order.pick({ name: true, model: true, from: true, subfolder: true, timeoutSeconds: true }).shape,
    prompt,
    agents: z.array(text),
    count: z.int().min(1),
    noCheck: flag,
  }).returns<Race>(),
  /** Those that still have a contender, the newest first. Starts `races` events. */
  races: method().returns<{ races: Race[] }>(),
};

type TaskStatus = 'waiting' | 'running' | 'succeeded' | 'failed' | 'timed-out' | 'stopped' | 'skipped';

/** A tool call that a task's agent was not allowed to make. */
export interface Refusal {
  /** As the agent calls it. */
  tool: string;
  /** Its command, file or address. */
  subject: string | null;
}

/** Scripts read these fields through `--json`, so they may be added to but never changed. */
export interface TaskReport extends Hosted {
  name: string;
  /** Its session's. Null if it never started, as are `agent` and `exitCode`. */
  id: string | null;
  agent: string | null;
  status: TaskStatus;
  exitCode: number | null;
  /** Its session is still there. */
  kept: boolean;
  /** Of its worktree, if that was kept. */
  path: string | null;
  branch: string | null;
  files: string[];
  added: number;
  removed: number;
  seconds: number;
  /** The end of all that it printed, and of its stdout alone. */
  output: string;
  stdout: string;
  truncated: boolean;
  refused: Refusal[];
  usage: Usage | null;
  /** Why it or its program did not start, or why it failed though its program did not. */
  error: ErrorReport | null;
}

export interface PlannedTask extends TaskOrder {
  host?: string;
  name: string;
  needs: string[];
}

/** Its lists are in the file's order, but with each task after those that it needs. */
export interface SwarmResult {
  plan: PlannedTask[];
  /** Only from a check: the file has run to its end as it is now, and so would start afresh. */
  isSpent?: boolean;
  tasks: TaskReport[];
  /** Null if it is not to merge. */
  landings: QueueItem[] | null;
}

export interface Check {
  /** `unknown` if it could not be run to its end. */
  state: 'running' | 'passed' | 'failed' | 'unknown';
  output: string[];
}

export interface Contender extends TaskReport {
  /** Null until its turn, and if there is no check or no change. */
  check: Check | null;
}

export interface Race {
  id: string;
  prompt: string;
  checkCommand: string | null;
  /** The best first, once the race is over. */
  contenders: Contender[];
}

export interface TaskEvents {
  /** `offset` counts the bytes of both streams. After a server's death some may come again, and after a lost link be missing. */
  taskOutput: { stream: Stream; base64: string; offset: number };
  /** Each task is announced as waiting before any starts. */
  taskProgress: TaskReport | Contender;
  races: { races: Race[] };
}
