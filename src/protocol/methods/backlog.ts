import * as z from 'zod';
import type { Hosted } from '../host-names.ts';
import type { SessionInfo } from '../sessions.ts';
import { flag, method, model, prompt, session, text } from './declare.ts';

/** What a queued task is to run, in full. */
export interface QueuedDetails extends Hosted {
  name: string;
  prompt: string | null;
  /** Null if it runs a command. */
  agent: string | null;
  command: string[] | null;
  model: string | null;
  plan: boolean;
  from: string | null;
  /** The name of the session from whose work it starts. */
  after: string | null;
}

/** A task is queued by `new`, and dropped by `discard`. */
export const BACKLOG_METHODS = {
  queuedTask: method({ session }).returns<QueuedDetails>(),
  /** What is left out stays as it is. */
  editQueued: method({
    session,
    prompt: prompt.optional(),
    agent: text.optional(),
    model: model.nullable().optional(),
    plan: flag,
    after: session.nullable().optional(),
  }).returns<SessionInfo>(),
  /** The first position is 1. One past the end means the last. */
  moveQueued: method({ session, position: z.int().min(1) }).returns<SessionInfo>(),
  /** Starts it now, however many are at work. */
  startQueued: method({ session }).returns<SessionInfo>(),
  /** Lets the tasks that a reboot has paused go on, in the caller's environment. Failed starts are tried again. */
  resumeBacklog: method().returns<{ resumed: number }>(),
};
