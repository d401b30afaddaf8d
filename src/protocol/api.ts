import * as z from 'zod';
import type { ErrorReport } from '../base/errors.ts';
import type { Activity } from './activity.ts';
import type { FamilyResults } from './family.ts';
import { prompt, scrollback, session, size, text } from './fields.ts';
import { HISTORY_PARAMS, type HistoryResults } from './history.ts';
import type { HookReport } from './hook.ts';
import { HOST_PARAMS, type HostEvents, type HostResults, type HostStatus } from './hosts.ts';
import { LANDING_PARAMS, type LandingEvents, type LandingResults } from './landing.ts';
import type { DiscardResult, Inspection, SavedLayout, SessionInfo, SweepItem, WaitResult } from './model.ts';
import { SESSION_STATES } from './model.ts';
import { PANE_PARAMS, type PaneEvents, type PaneResults } from './panes.ts';
import { REVIEW_PARAMS, type ReviewResults } from './review.ts';
import type { Frame } from './screen.ts';
import { TASK_PARAMS, type TaskEvents, type TaskResults } from './tasks.ts';

const MAX_PATIENCE_SECONDS = 3600;
const MAX_TIMEOUT_SECONDS = 2_000_000;
/** A layout holds unsent prompts, and is stored with the sessions, which it must not keep from being saved. */
const MAX_LAYOUT_CHARS = 16_000_000;

export type Size = z.infer<typeof size>;
/** Open, since an agent that is running reports through whichever release is installed now. */
const hookReport: z.ZodType<HookReport> = z.object({
  event: text,
  kind: text.optional(),
  conversation: text.optional(),
  transcript: text.optional(),
  hasLiveChildren: z.boolean().optional(),
});

/** Each method's parameters. builds.ts lists the few that must never change. */
export const PARAMS = {
  hello: z.looseObject({ build: z.string().optional(), env: z.record(z.string(), z.string()) }),
  ...LANDING_PARAMS,
  ...REVIEW_PARAMS,
  ...TASK_PARAMS,
  ...PANE_PARAMS,
  ...HISTORY_PARAMS,
  ...HOST_PARAMS,
  /** Merges a child's work into its parent's files. With `markers`, a conflict is written there and not refused. */
  collect: z.strictObject({
    session,
    keep: z.boolean().optional(),
    markers: z.boolean().optional(),
    withLarge: z.boolean().optional(),
  }),
  /** Ends this client's calls that are waiting for a hook, a check or a copy. Each then fails as `interrupted`. */
  cancel: z.strictObject({}),
  /** Answers when all have finished, or with `any` one has, or when the time is up. That is no error. */
  waitForTurn: z.strictObject({
    sessions: z.array(session).min(1),
    any: z.boolean().optional(),
    timeoutSeconds: z.number().min(0).max(MAX_PATIENCE_SECONDS),
  }),
  list: z.strictObject({}),
  new: z.strictObject({
    name: text.optional(),
    agent: text.optional(),
    prompt: prompt.optional(),
    command: z.array(text).min(1).optional(),
    from: text.optional(),
    fetch: z.boolean().optional(),
    noSetup: z.boolean().optional(),
    plain: z.boolean().optional(),
    /** With `plain`: the program runs on this host, through ssh, and `in` names another session that does. */
    host: text.optional(),
    /** Shown in the pane as text, ahead of the program's output. */
    notice: prompt.optional(),
    in: session.optional(),
    /** If a session has this name, resume and return it. */
    reopen: z.boolean().optional(),
    /** Makes it a child of the caller's session even if that is a shell. */
    asChild: z.boolean().optional(),
    subfolder: text.optional(),
    scrollback: scrollback.optional(),
    size: size.optional(),
  }),
  fork: z.strictObject({ session, name: text.optional() }),
  rename: z.strictObject({ session, name: text }),
  stop: z.strictObject({ session }),
  resume: z.strictObject({ session, prompt: prompt.optional() }),
  send: z.strictObject({ session, text: z.string(), enter: z.boolean() }),
  /** Gives an agent its next task. Unlike `send` it never types into a shell, and it resumes an agent that has ended. */
  prompt: z.strictObject({ session, text: prompt }),
  capture: z.strictObject({ session, history: z.boolean().optional() }),
  wait: z.strictObject({
    sessions: z.array(session),
    state: z.enum(SESSION_STATES),
    timeoutSeconds: z.number().min(0).max(MAX_TIMEOUT_SECONDS).optional(),
  }),
  inspect: z.strictObject({ session }),
  /** Without `confirmed`, a worktree that holds work is refused. */
  discard: z.strictObject({ session, confirmed: z.boolean() }),
  agents: z.strictObject({}),
  /** With `shown`, refused if the file no longer says what the user was shown. */
  trust: z.strictObject({ shown: z.array(z.string()).optional(), from: text.optional() }),
  sweep: z.strictObject({ dryRun: z.boolean().optional() }),
  unlink: z.strictObject({ path: text }),
  path: z.strictObject({ session }),
  backups: z.strictObject({}),
  /** `path` is from the top of the checkout. `back` counts versions, from the latest that differs. */
  restore: z.strictObject({ path: text, back: z.int().min(1).optional() }),
  init: z.strictObject({}),
  doctor: z.strictObject({}),
  startPoints: z.strictObject({}),
  /** Starts `sessions` events. */
  attach: z.strictObject({}),
  /** The panes that this client shows. Starts `frames` events for them, and sizes their ptys. */
  view: z.strictObject({ panes: z.array(size.extend({ id: session })) }),
  input: z.strictObject({ session, data: z.string(), paste: z.boolean().optional() }),
  /** The pane that the user is looking at, if any. */
  look: z.strictObject({ session: session.nullable() }),
  activity: z.strictObject({ session }),
  hook: z.strictObject({ session, report: hookReport }),
  /** Claude Code wants a worktree for a subagent of the caller, or is done with the one at a path. */
  lendWorktree: z.strictObject({ name: text }),
  returnWorktree: z.strictObject({ path: text }),
  /** Does nothing, unless it is refused. */
  mayStopServer: z.strictObject({}),
  saveLayout: z.strictObject({
    layout: z
      .record(z.string(), z.unknown())
      .refine((layout) => JSON.stringify(layout).length <= MAX_LAYOUT_CHARS, 'is too large to keep'),
  }),
};

export interface Results
  extends LandingResults,
    ReviewResults,
    TaskResults,
    FamilyResults,
    PaneResults,
    HistoryResults,
    HostResults {
  hello: { build?: string; pid: number };
  cancel: { cancelled: number };
  list: { sessions: SessionInfo[] };
  new: SessionInfo;
  fork: SessionInfo;
  rename: SessionInfo;
  stop: SessionInfo;
  resume: SessionInfo;
  send: null;
  prompt: null;
  capture: { name: string; text: string };
  wait: { sessions: WaitResult[] };
  inspect: Inspection;
  discard: DiscardResult;
  /** The agents that can start now, the default one first. */
  agents: { agents: string[] };
  trust: { approved: Record<string, unknown>; commits: string[] };
  sweep: { items: SweepItem[] };
  unlink: { name: string; path: string };
  path: { name: string; path: string };
  backups: { files: { path: string; versions: string[]; isMissing: boolean }[] };
  restore: { restored: string[] };
  init: { files: { path: string; outcome: string }[] };
  doctor: { findings: { check: string; level: string; message: string; fix: string | null }[] };
  /** Branches and tags, the most recently changed first. */
  startPoints: { refs: { name: string; subject: string }[] };
  attach: Overview & { layout: SavedLayout };
  view: null;
  input: null;
  look: null;
  activity: Activity & { name: string; path: string };
  /** What the model should be told. */
  hook: { context: string | null };
  lendWorktree: { path: string };
  returnWorktree: null;
  mayStopServer: null;
  saveLayout: null;
}

export interface Overview {
  project: { name: string; branch: string | null; hasGit?: boolean };
  sessions: SessionInfo[];
  /** The ids of sessions whose git status has not been read yet. */
  pending: string[];
  /** Added by the client that reaches them. */
  hosts?: HostStatus[];
}

export interface Events extends LandingEvents, TaskEvents, PaneEvents, HostEvents {
  sessions: Overview;
  frames: Frame[];
  /** Something that the user should know, though nothing failed. */
  notice: { level: 'info' | 'warning'; text: string };
  /** A session that no one is looking at has finished or needs the user. */
  alert: { text: string };
  /** A call without an id failed. */
  failure: ErrorReport;
}

export type Method = keyof typeof PARAMS;
export type Params<M extends Method> = z.infer<(typeof PARAMS)[M]>;
