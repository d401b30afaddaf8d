import * as z from 'zod';
import { HAPPENING_KINDS } from '../../protocol/methods/inbox.ts';
import { READY_STATES, SESSION_STATES, type SplitKind } from '../../protocol/sessions.ts';
import { ledgerSchema } from '../usage/ledger.ts';

/** The `agent` of a session that only holds a worktree for another agent's subagent. */
export const SUBAGENT = 'subagent';

const id = z.string().regex(/^[0-9a-f]+$/);

export const conversationSchema = z.object({
  id: z.string(),
  transcript: z.string(),
  isReported: z.boolean().optional(),
  isCopy: z.boolean().optional(),
});

/** How a turn or a run ended. Without the agent's last `message`, its screen has to tell. */
const outcome = z.object({ kind: z.enum(['finished', 'failed']), summary: z.string(), message: z.string().optional() });
export type Outcome = z.infer<typeof outcome>;

/** A merge that failed. `fixableItem` is its id in the queue, if an agent could put it right. */
const setAside = z.object({
  message: z.string(),
  hint: z.string(),
  output: z.string(),
  fixableItem: z.string().nullable(),
  since: z.string(),
});

export const whenReady = z.object({ state: z.enum(READY_STATES), reason: z.string().nullable(), failures: z.int() });

/** What a check found of a session, and of which files on which commit of its target. */
const checkMark = z.object({
  state: z.enum(['passed', 'failed', 'unchecked']),
  reason: z.string().nullable(),
  tree: z.string().nullable(),
  targetCommit: z.string().nullable(),
  /** The ids of the sessions that it fails together with. */
  partners: z.array(z.string()),
  isStale: z.boolean(),
});
export type CheckMark = z.infer<typeof checkMark>;

/** Loose, so that fields added by a later release survive a visit from this one. */
export const sessionRecord = z.looseObject({
  id,
  name: z.string(),
  /** Its running program, and any agent that started it, may know it by no other. */
  formerNames: z.array(z.string()).default([]),
  agent: z.string(),
  command: z.array(z.string()),
  /** The agent's entry in the settings when the session was made. Null for a command that the user typed. */
  profile: z.record(z.string(), z.unknown()).nullable().default(null),
  /** What its agent is to start with next time. Each follows a change that the user makes in the agent. */
  model: z.string().nullable().default(null),
  plan: z.boolean().default(false),
  /** Its transcript is empty until the agent has named one. */
  conversation: conversationSchema.nullable().default(null),
  /** The conversation that a fork or a rewound session starts from, for as long as it may have none of its own. */
  forkOf: conversationSchema.nullable().default(null),
  /** Whether it began as a fork. Until a rewind or its undo has changed `forkOf`, that tells. */
  isFork: z.boolean().nullable().default(null),
  /** When a rewind or its undo last chose its conversation. Any other that it had by then has been left. */
  chosenAt: z.number().nullable().default(null),
  /** A prompt that a rewind has dropped. It is put in the input box at each start, until it is used or cleared. */
  offeredPrompt: z.string().nullable().default(null),
  /** What the model is to learn along with its next prompt. */
  toTell: z.string().nullable().default(null),
  /** Its agent has been seen at work, so a restart without that conversation is worth a word. */
  hasConversed: z.boolean().default(false),
  /** When its program first started, in milliseconds. */
  firstStart: z.number().nullable().default(null),
  /** When it finished or asked something with no one looking. */
  unseenSince: z.string().nullable().default(null),
  /** What it has left unseen. */
  outcome: outcome.nullable().catch(null),
  setAside: setAside.nullable().catch(null),
  whenReady: whenReady.nullable().catch(null),
  checkMark: checkMark.nullable().catch(null),
  /** A turn has ended, and with `checkAhead` on, its check has yet to. */
  isCheckDue: z.boolean().default(false),
  /** What its agent has used. If that is damaged, it is counted afresh. */
  ledger: ledgerSchema.nullable().catch(null),
  prompt: z.string().nullable(),
  /** The arguments that carry the first prompt, until the program has started with them. */
  pendingArgs: z.array(z.string()).default([]),
  /** The prompt that they carry, if it is not the session's first. */
  pendingPrompt: z.string().nullable().default(null),
  /** The id of the session that started it, or of the nearest one above that is still open. */
  parent: z.string().nullable().default(null),
  /** For a split: the id of the session whose tile it divides. Its `agent` then says what it is for. */
  beside: z.string().nullable().default(null),
  /** How many sessions stood above it when it was made. */
  depth: z.int().default(0),
  /** Null for a plain session, which runs in the main checkout. */
  worktreeId: z.string().nullable(),
  /** For a plain session whose program runs there, through ssh. A copy, so that it outlives `host rm`. */
  host: z.object({ name: z.string(), destination: z.string(), path: z.string() }).nullable().default(null),
  /** Where the program starts, relative to its checkout. */
  subfolder: z.string(),
  scrollback: z.int(),
  state: z.enum(['running', 'exited', 'stopped']),
  exitCode: z.int().nullable(),
  /** When its pane alone was discarded, and by which session's agent, if not by the user. */
  discarded: z.object({ time: z.string(), by: z.string().optional() }).optional(),
  /** How often it has been started, which tells one run's notes from the next. */
  starts: z.int().default(0),
  /** What it was last known to be doing while it ran. */
  lastState: z.enum(SESSION_STATES).catch('running'),
  /** When it came to be in its present state. The time is null if no server saw that. */
  entered: z.object({ state: z.string(), time: z.string().nullable() }).nullable().default(null),
  /** A crash or a shutdown stopped it, and not the user. */
  isInterrupted: z.boolean().default(false),
  /** Set while it runs, so that the next server can end what a killed one left behind. */
  leader: z.object({ pid: z.int().min(2), birth: z.string().nullable() }).nullable(),
});
export type SessionRecord = z.infer<typeof sessionRecord>;

const happening = z.object({
  name: z.string(),
  kind: z.enum(HAPPENING_KINDS).catch('finished'),
  summary: z.string(),
  time: z.string(),
});

export function isSplitFor(kind: SplitKind, { beside, agent }: SessionRecord): boolean {
  return beside !== null && agent === kind;
}

export const sessionsFormat = {
  version: 1,
  schema: z.looseObject({
    /** Where the file was written. Found anywhere else, it was copied, and its processes are another server's. */
    stateDir: z.string().default(''),
    sessions: z.array(sessionRecord).default([]),
    /** Sessions that have been cleaned up, oldest first, for `wait`, `capture` and `undo`. */
    closed: z.array(sessionRecord).default([]),
    /** Oldest first. */
    happenings: z.array(happening).default([]),
    layout: z.record(z.string(), z.unknown()).default({}),
  }),
};
export type StoredSessions = z.infer<typeof sessionsFormat.schema>;
