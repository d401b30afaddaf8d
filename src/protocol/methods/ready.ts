import * as z from 'zod';
import type { Hosted } from '../host-names.ts';
import type { WhenReady } from '../sessions.ts';
import { flag, method, session } from './declare.ts';
import { mergeOptions } from './landing.ts';

/** A session that is to be merged when it is ready, or that was. */
export interface ReadyMerge extends WhenReady, Hosted {
  name: string;
}

export const READY_METHODS = {
  /** Answers at once. The merge follows when the session's agent has finished. */
  mergeWhenReady: method({ ...mergeOptions.shape, session }).returns<ReadyMerge>(),
  /** Calls off that of one session, or else all. A merge that has begun is cancelled. */
  withdrawMerge: method({ session: session.optional() }).returns<{ whenReady: ReadyMerge[] }>(),
  /** That of one session, or else all. With `wait`, answers when each has landed or been given up. */
  readyMerges: method({ session: session.optional(), wait: flag }).returns<{ whenReady: ReadyMerge[] }>(),
  /** Whether a check runs by itself after each turn. */
  checksAhead: method().returns<{ isOn: boolean }>(),
  setCheckAhead: method({ isOn: z.boolean() }).returns<{ isOn: boolean }>(),
};
