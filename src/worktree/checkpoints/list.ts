import * as z from 'zod';
import { CAUSES } from '../../protocol/methods/checkpoints.ts';
import { collection } from '../store/records.ts';

/** A place in a session's conversation, which only its agent's profile can read. */
const place = z.unknown().optional();

/** What is known of a turn from its start. */
const turnStart = z.looseObject({
  turn: z.int(),
  /** The id of the session whose turn it is. */
  session: z.string(),
  prompt: z.string().nullable(),
  time: z.string(),
  /** The checkpoint of the files as it began. */
  before: z.string(),
  placeBefore: place,
});
export type TurnStart = z.infer<typeof turnStart>;

const checkpoint = z.looseObject({
  id: z.string(),
  time: z.string(),
  cause: z.enum(CAUSES).catch('change'),
  manifest: z.string().regex(/^[0-9a-f]+$/),
  /** The one that the worktree was at before it. Those that the current one does not lead back to are dropped. */
  parent: z.string().nullable(),
  /** The turn that it ends. */
  turn: z.int().nullable(),
  /** Set if a program reported that turn. */
  start: turnStart.optional(),
  place,
  /** The manifest that its changes are measured from, which outlasts that one's checkpoint. */
  from: z.string().regex(/^[0-9a-f]+$/),
  /** Worked out when they are first wanted. */
  counts: z.object({ files: z.int(), added: z.int(), removed: z.int(), others: z.int().default(0) }).optional(),
  /** How far each child's work had been collected, by its worktree's id. */
  collected: z.record(z.string(), collection).default({}),
  /** The first few. */
  leftOut: z.array(z.object({ path: z.string(), reason: z.string() })).default([]),
});
export type Checkpoint = z.infer<typeof checkpoint>;

export const listFormat = {
  version: 1,
  schema: z.looseObject({
    /** Oldest first. */
    checkpoints: z.array(checkpoint).default([]),
    current: z.string().optional(),
    /** Numbers are never used again, so a dropped turn keeps its own. */
    lastTurn: z.int().default(0),
    /** The turns under way, one at most for each session. */
    open: z.array(turnStart).default([]),
    /** For each session, the id of the last start or end of a turn that has been recorded. */
    lastMarks: z.record(z.string(), z.string()).default({}),
    reviewed: z.object({ checkpoint: z.string(), time: z.string() }).optional(),
  }),
};
export type List = z.infer<typeof listFormat.schema>;

/** A checkpoint and those that led to it, newest first. */
export function lineTo({ checkpoints }: List, id: string | undefined): Checkpoint[] {
  const byId = new Map(checkpoints.map((each) => [each.id, each]));
  const line: Checkpoint[] = [];
  for (let at = byId.get(id ?? ''); at; at = byId.get(at.parent ?? '')) line.push(at);
  return line;
}

/** The checkpoint that its changes are measured from, unless that has been thinned out. */
export function checkpointBefore({ checkpoints }: List, { start, parent, from }: Checkpoint): Checkpoint | undefined {
  return checkpoints.find(({ id, manifest }) => id === (start?.before ?? parent) && manifest === from);
}

export function manifestsOf(checkpoints: Checkpoint[]): string[] {
  return checkpoints.flatMap(({ manifest, from }) => [manifest, from]);
}

/** Takes these out, and joins their neighbours. */
export function removeFrom(list: List, going: Checkpoint[]): void {
  const parents = new Map(going.map(({ id, parent }) => [id, parent]));
  list.checkpoints = list.checkpoints.filter(({ id }) => !parents.has(id));
  for (const kept of list.checkpoints)
    while (kept.parent !== null && parents.has(kept.parent)) kept.parent = parents.get(kept.parent) ?? null;
}
