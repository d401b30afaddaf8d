import * as z from 'zod';

const id = z.string().regex(/^[0-9a-f]+$/);

/** Loose, so that fields added by a later release survive a visit from this one. */
const sessionRecord = z.looseObject({
  id,
  name: z.string(),
  agent: z.string(),
  command: z.array(z.string()),
  prompt: z.string().nullable(),
  /** The arguments that carry the first prompt, until the program has started with them. */
  pendingArgs: z.array(z.string()).default([]),
  /** Null for a plain session, which runs in the main checkout. */
  worktreeId: z.string().nullable(),
  /** Where the program starts, relative to its checkout. */
  subfolder: z.string(),
  scrollback: z.int(),
  state: z.enum(['running', 'exited', 'stopped']),
  exitCode: z.int().nullable(),
  /** Set while it runs, so that the next server can end what a killed one left behind. */
  leader: z.object({ pid: z.int().min(2), birth: z.string().nullable() }).nullable(),
});
export type SessionRecord = z.infer<typeof sessionRecord>;

export const sessionsFormat = {
  version: 1,
  schema: z.looseObject({
    /** Where the file was written. Found anywhere else, it was copied, and its processes are another server's. */
    stateDir: z.string().default(''),
    sessions: z.array(sessionRecord).default([]),
    /** Sessions that have been cleaned up, oldest first, for `wait`, `capture` and `undo`. */
    closed: z.array(sessionRecord).default([]),
    layout: z.record(z.string(), z.unknown()).default({}),
  }),
};
export type StoredSessions = z.infer<typeof sessionsFormat.schema>;
