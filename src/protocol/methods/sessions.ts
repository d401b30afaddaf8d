import * as z from 'zod';
import {
  type DiscardResult,
  type Inspection,
  type Progress,
  SESSION_STATES,
  type SessionInfo,
  type WaitResult,
} from '../sessions.ts';
import { point } from './checkpoints.ts';
import { flag, method, model, prompt, scrollback, session, size, text } from './declare.ts';
import type { CollectResult } from './landing.ts';
import { origins } from './starts.ts';

const MAX_TURN_WAIT_SECONDS = 3600;
const MAX_WAIT_SECONDS = 2_000_000;

/** The id to give a new session, for a client that wants to know its pane before the answer. One in use is passed over. */
const wishedId = z
  .string()
  .regex(/^[0-9a-f]{10}$/)
  .optional();

export const SESSION_METHODS = {
  list: method().returns<{ sessions: SessionInfo[] }>(),
  new: method({
    id: wishedId,
    name: text.optional(),
    agent: text.optional(),
    model: model.optional(),
    /** The agent starts in its plan mode. */
    plan: flag,
    prompt: prompt.optional(),
    command: z.array(text).min(1).optional(),
    from: text.optional(),
    ...origins,
    fetch: flag,
    noSetup: flag,
    plain: flag,
    /** With `plain`: the program runs on this host, through ssh, and `in` names another session that does. */
    host: text.optional(),
    /** Shown in the pane as text, ahead of the program's output. */
    notice: prompt.optional(),
    in: session.optional(),
    /** With `in`: it opens as a split of that session's tile. */
    split: z.enum(['shell', 'editor']).optional(),
    /** If a session has this name, resume and return it. */
    reopen: flag,
    /** Makes it a child of the caller's session even if that is a shell. */
    asChild: flag,
    /** Adds it to the backlog. It starts at once only if a place is free. */
    queue: flag,
    /** Queues it to start from that session's work, once that has finished. */
    after: session.optional(),
    subfolder: text.optional(),
    scrollback: scrollback.optional(),
    size: size.optional(),
  }).returns<SessionInfo>(),
  /** With no point, from its files and conversation as they are now. */
  fork: method({ session, id: wishedId, name: text.optional(), ...point }).returns<SessionInfo>(),
  /** Answers with the split that runs the dev server of its checkout, which it starts unless that `wasRunning`. */
  dev: method({ session, size: size.optional() }).returns<SessionInfo & { wasRunning: boolean }>(),
  rename: method({ session, name: text }).returns<SessionInfo>(),
  stop: method({ session }).returns<SessionInfo>(),
  /** With `continues`, an agent that was interrupted in the middle of a turn is told to go on. */
  resume: method({ session, prompt: prompt.optional(), continues: flag }).returns<SessionInfo>(),
  /** `isFromAgent` tells a server that could not know it, as a host's cannot. */
  send: method({ session, text: z.string(), enter: z.boolean(), isFromAgent: flag }).returns<null>(),
  /** Gives an agent its next task. Unlike `send` it never types into a shell, and it resumes an agent that has ended. */
  prompt: method({ session, text: prompt }).returns<null>(),
  capture: method({ session, history: flag }).returns<{ name: string; text: string }>(),
  /** `destination` is how ssh reaches the host that it is on. */
  path: method({ session }).returns<{ name: string; path: string; destination?: string }>(),
  wait: method({
    sessions: z.array(session),
    state: z.enum(SESSION_STATES),
    timeoutSeconds: z.number().min(0).max(MAX_WAIT_SECONDS).optional(),
  }).returns<{ sessions: WaitResult[] }>(),
  /** Answers when all have finished, or with `any` one has, or when the time is up. That is no error. */
  waitForTurn: method({
    sessions: z.array(session).min(1),
    any: flag,
    timeoutSeconds: z.number().min(0).max(MAX_TURN_WAIT_SECONDS),
  }).returns<{ sessions: Progress[] }>(),
  /** Merges a child's work into its parent's files. With `markers`, a conflict is written there and not refused. */
  collect: method({ session, keep: flag, markers: flag, withLarge: flag }).returns<CollectResult>(),
  inspect: method({ session }).returns<Inspection>(),
  /** Without `confirmed`, a worktree that holds work is refused. */
  discard: method({ session, confirmed: z.boolean(), isFromAgent: flag }).returns<DiscardResult>(),
};
