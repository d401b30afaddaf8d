import * as z from 'zod';
import type { ErrorReport } from '../base/errors.ts';
import { AGENT_METHODS } from './methods/agents.ts';
import { type MethodSpec, method, type size } from './methods/declare.ts';
import { HOST_METHODS, type HostStatus, type OperationEvent } from './methods/hosts.ts';
import { LANDING_METHODS, type LandingEvents } from './methods/landing.ts';
import { PANE_METHODS, type PaneEvents } from './methods/panes.ts';
import { PROJECT_METHODS } from './methods/project.ts';
import { REVIEW_METHODS } from './methods/review.ts';
import { SESSION_METHODS } from './methods/sessions.ts';
import { TASK_METHODS, type TaskEvents } from './methods/tasks.ts';
import type { SavedLayout, SessionInfo } from './sessions.ts';

/** A layout holds unsent prompts, and is stored with the sessions, which it must not keep from being saved. */
const MAX_LAYOUT_CHARS = 16_000_000;

export type Size = z.infer<typeof size>;

const layout = z
  .record(z.string(), z.unknown())
  .refine((value) => JSON.stringify(value).length <= MAX_LAYOUT_CHARS, 'is too large to keep');

/** Open, since every build must get as far as comparing builds. */
const hello = z.looseObject({ build: z.string().optional(), env: z.record(z.string(), z.string()) });

/** Every method, with the schema of its parameters. builds.ts lists the few that must never change. */
export const PARAMS = {
  hello: hello as MethodSpec<typeof hello, { build?: string; pid: number }>,
  /** Starts `sessions` events. */
  attach: method().returns<Overview & { layout: SavedLayout }>(),
  saveLayout: method({ layout }).returns<null>(),
  /** Ends this client's calls that are waiting for a hook, a check or a copy. Each then fails as `interrupted`. */
  cancel: method().returns<{ cancelled: number }>(),
  /** Does nothing, unless it is refused. */
  mayStopServer: method().returns<null>(),
  ...SESSION_METHODS,
  ...AGENT_METHODS,
  ...PROJECT_METHODS,
  ...LANDING_METHODS,
  ...REVIEW_METHODS,
  ...TASK_METHODS,
  ...PANE_METHODS,
  ...HOST_METHODS,
};

export type Method = keyof typeof PARAMS;
export type Params<M extends Method> = z.infer<(typeof PARAMS)[M]>;
export type Results = { [M in Method]: (typeof PARAMS)[M]['Result'] };

export interface Overview {
  project: { name: string; branch: string | null; hasGit: boolean };
  sessions: SessionInfo[];
  /** The ids of sessions whose git status has not been read yet. */
  pending: string[];
  /** Added by the client that reaches them. */
  hosts?: HostStatus[];
}

export interface Events extends LandingEvents, TaskEvents, PaneEvents {
  operation: OperationEvent;
  sessions: Overview;
  /** Something that the user should know, though nothing failed. */
  notice: { level: 'info' | 'warning'; text: string };
  /** A session that no one is looking at has finished or needs the user. */
  alert: { text: string };
  /** A call without an id failed. */
  failure: ErrorReport;
}
