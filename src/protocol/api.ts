import * as z from 'zod';
import type { ErrorReport } from '../base/errors.ts';
import type { Install } from './connection/installs.ts';
import { ADOPT_METHODS } from './methods/adopt.ts';
import { AGENT_METHODS } from './methods/agents.ts';
import { BACKLOG_METHODS } from './methods/backlog.ts';
import { CHECKPOINT_METHODS } from './methods/checkpoints.ts';
import { CHECK_METHODS, type CheckEvents } from './methods/checks.ts';
import { type MethodSpec, method } from './methods/declare.ts';
import { FOLLOWING_METHODS } from './methods/following.ts';
import { HOST_METHODS, type HostStatus, type OperationEvent } from './methods/hosts.ts';
import { INBOX_METHODS } from './methods/inbox.ts';
import { LANDING_METHODS, type LandingEvents } from './methods/landing.ts';
import { PANE_METHODS, type PaneEvents } from './methods/panes.ts';
import { PROJECT_METHODS, type ProjectStatus } from './methods/project.ts';
import { READY_METHODS } from './methods/ready.ts';
import { REVIEW_METHODS } from './methods/review.ts';
import { SESSION_METHODS } from './methods/sessions.ts';
import { START_METHODS } from './methods/starts.ts';
import { TASK_METHODS, type TaskEvents } from './methods/tasks.ts';
import type { SavedLayout, SessionInfo } from './sessions.ts';
import type { ViewEvents, ViewMethod, ViewMethods } from './view.ts';

/** A layout holds unsent prompts, and is stored with the sessions, which it must not keep from being saved. */
const MAX_LAYOUT_CHARS = 16_000_000;

export type { Size } from './methods/declare.ts';

const layout = z
  .record(z.string(), z.unknown())
  .refine((value) => JSON.stringify(value).length <= MAX_LAYOUT_CHARS, 'is too large to keep');

/** Open, since every build must get as far as comparing builds. */
const hello = z.looseObject({
  build: z.string().optional(),
  env: z.record(z.string(), z.string()),
  /** It comes by ssh, so it may be back after its connection is lost. */
  isRelayed: z.boolean().optional(),
  process: z.object({ pid: z.int(), pidNamespace: z.string().optional() }).optional(),
});

const install = z.looseObject({
  build: z.string(),
  version: z.string(),
  builtAt: z.number(),
  node: z.string(),
  folder: z.string(),
});

/** Every method of the project server, with the schema of its parameters. builds.ts lists the few that must never change. */
export const PARAMS = {
  hello: hello as MethodSpec<typeof hello, { build?: string; pid: number; install?: Install }>,
  /** Moves both servers to that install. The `restarted` event follows the answer. */
  restart: method({ install }).returns<null>(),
  /** Starts `sessions` events. */
  attach: method().returns<Overview & { layout: SavedLayout }>(),
  saveLayout: method({ layout }).returns<null>(),
  /**
   * Ends this client's calls that are waiting for a hook, a check or a copy, or `only` the one that was given this `id`.
   * Each then fails as `interrupted`.
   */
  cancel: method({ only: z.string().optional() }).returns<{ cancelled: number }>(),
  /** Does nothing, unless it is refused. */
  mayStopServer: method().returns<null>(),
  ...SESSION_METHODS,
  ...START_METHODS,
  ...ADOPT_METHODS,
  ...BACKLOG_METHODS,
  ...AGENT_METHODS,
  ...PROJECT_METHODS,
  ...LANDING_METHODS,
  ...CHECK_METHODS,
  ...READY_METHODS,
  ...REVIEW_METHODS,
  ...CHECKPOINT_METHODS,
  ...TASK_METHODS,
  ...INBOX_METHODS,
  ...FOLLOWING_METHODS,
  ...PANE_METHODS,
  ...HOST_METHODS,
};

export type ProjectMethod = keyof typeof PARAMS;
type Specs = ViewMethods & {
  [M in ProjectMethod]: { params: z.infer<(typeof PARAMS)[M]>; result: (typeof PARAMS)[M]['Result'] };
};

/** What a client can call. Each goes to the server that has it. */
export type Method = ProjectMethod | ViewMethod;
export type Params<M extends Method> = Specs[M]['params'];
export type Results = { [M in Method]: Specs[M]['result'] };

export interface Overview {
  project: { root: string; name: string; branch: string | null; hasGit: boolean };
  sessions: SessionInfo[];
  /** The ids of sessions whose git status has not been read yet. */
  pending: string[];
  /** How many worktrees of the user's own could be adopted. */
  adoptable?: number;
  /** Added by the client that reaches them. */
  hosts?: HostStatus[];
  /** The user's other projects, by name. Also added by the client. */
  projects?: ProjectStatus[];
}

export interface Events extends LandingEvents, CheckEvents, TaskEvents, PaneEvents, ViewEvents {
  operation: OperationEvent;
  sessions: Overview;
  /** Something that the user should know, though nothing failed. */
  notice: { level: 'info' | 'warning'; text: string };
  /** A session that no one is looking at has finished or needs the user. */
  alert: { text: string };
  /** A call without an id failed. */
  failure: ErrorReport;
  /** The project server's last word. It has been told to stop, and has ended its sessions. */
  stopped: null;
  /** The same when another takes its place. Every call that has no answer yet can be sent to that one. */
  restarted: null;
}
