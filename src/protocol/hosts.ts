import * as z from 'zod';
import { text } from './fields.ts';

/** A machine reached by SSH, as a client sees it now. */
export interface HostStatus {
  name: string;
  state: 'connecting' | 'online' | 'offline';
  /** Why it is offline, or what it is busy with. */
  detail: string | null;
}

/** It names a file on the server. */
const onceToken = z.string().regex(/^[0-9a-f-]{8,64}$/);

/** What a client that has hosts asks of its own server, and of theirs. */
export const HOST_PARAMS = {
  /** Does nothing, unless the caller is an agent that may not make this call on a host. */
  mayCallHost: z.strictObject({ host: text, method: text, params: z.record(z.string(), z.unknown()) }),
  /** This server's own sessions that run on a host, over ssh. Those that are open come last. */
  plainRemotes: z.strictObject({}),
  /**
   * Answers as the call with that token did, or will, and sends its events from number `heard` on. It never runs
   * the call.
   */
  recall: z.strictObject({ once: onceToken, heard: z.int().min(0) }),
  /** The answer to that call has arrived. */
  forget: z.strictObject({ once: onceToken }),
  /** For a client that can neither read the server's claim nor signal it. With `stop`, it leaves after answering. */
  server: z.strictObject({ stop: z.boolean().optional() }),
};

export interface PlainRemote {
  id: string;
  name: string;
  formerNames?: string[];
  host: string;
  isOpen: boolean;
}

export interface HostResults {
  mayCallHost: null;
  plainRemotes: { sessions: PlainRemote[] };
  recall: { hasArrived: false } | { hasArrived: true; result: unknown };
  forget: null;
  server: { pid: number; socket: string | null; log: string };
}

/** An event that a call with a `once` token caused. Number 0 has no `event`, and says that the call has arrived. */
export interface OperationEvent {
  once: string;
  number: number;
  event?: string;
  data?: unknown;
}

export interface HostEvents {
  operation: OperationEvent;
}
