import * as z from 'zod';
import { whenReady } from '../sessions/records.ts';

const id = z.string().regex(/^[0-9a-f]+$/);

const landed = z.object({
  target: z.string().nullable(),
  /** What a start from that target must hold: its merge, or if it changed nothing, its own start. */
  commit: z.string().nullable(),
  /** The worktree that has collected its work instead. Null is the main checkout. */
  collectedBy: id.nullable().optional(),
});
export type Landed = z.infer<typeof landed>;

/** The session, or the queued task, from whose work a task starts. */
const predecessor = z.looseObject({
  id,
  /** For when it has been forgotten. */
  name: z.string(),
  /** It was seen to have finished, and has not worked since. Being stopped or resumed does not change that. */
  hasFinished: z.boolean().default(false),
  /** Where its work is, now that it has been cleaned up. */
  landed: landed.nullable().default(null),
});
export type Predecessor = z.infer<typeof predecessor>;

const problem = z.object({
  code: z.string(),
  message: z.string(),
  hint: z.string(),
  details: z.array(z.string()).optional(),
  since: z.string(),
});
export type Problem = z.infer<typeof problem>;

/** Loose, so that fields added by a later release survive a visit from this one. */
export const queuedTask = z.looseObject({
  /** Its session gets the same one. */
  id,
  name: z.string(),
  since: z.string(),
  /** What `new` was given. The agent is the one that was chosen then, so that no other takes its place. */
  params: z.looseObject({
    agent: z.string().optional(),
    prompt: z.string().optional(),
    command: z.array(z.string()).optional(),
    model: z.string().optional(),
    plan: z.boolean().optional(),
    from: z.string().optional(),
    branch: z.string().optional(),
    pr: z.string().optional(),
    plain: z.boolean().optional(),
  }),
  /** How often it has been edited. */
  edits: z.int().default(0),
  /** As it was when the task was queued. The main checkout may be on another branch by the time it starts. */
  target: z.string().nullable().default(null),
  after: predecessor.nullable().default(null),
  /** The id of the session whose child it will be. */
  parent: id.nullable().default(null),
  /** It was queued from inside an agent's sandbox. */
  isSandboxed: z.boolean().default(false),
  /** The id of the swarm that decides when it starts, and starts it. */
  swarm: z.string().nullable().default(null),
  /** Its session takes this over, and is then merged when it has finished. */
  whenReady: whenReady.nullable().catch(null),
  /** Its worktree may exist, and its name is free for its own session to take. */
  isStarting: z.boolean().default(false),
  /** Why its last start failed. It is not tried again until someone acts. */
  failure: problem.nullable().default(null),
  /** The message of the problem that the user has dismissed from the inbox. */
  dismissed: z.string().nullable().default(null),
});
export type QueuedTask = z.infer<typeof queuedTask>;

/** `by` is the session whose agent dropped it, if the user did not. */
const dropped = z.looseObject({ task: queuedTask, position: z.int(), time: z.string(), by: z.string().optional() });
export type DroppedTask = z.infer<typeof dropped>;

export const backlogFormat = {
  version: 1,
  schema: z.looseObject({
    tasks: z.array(queuedTask).default([]),
    /** Oldest first. */
    dropped: z.array(dropped).default([]),
  }),
};
export type StoredBacklog = z.infer<typeof backlogFormat.schema>;
