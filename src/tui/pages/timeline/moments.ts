import { describeTurns, partialTurnsIn } from '../../../protocol/describe/checkpoints.ts';
import type { CheckpointInfo, Point, Timeline } from '../../../protocol/methods/checkpoints.ts';
import type { Range } from '../../../protocol/methods/review.ts';

/** A row of the timeline: a checkpoint, or the turn that is under way. */
export interface Moment extends Pick<CheckpointInfo, 'turn' | 'cause' | 'prompt' | 'time' | 'dropped' | 'before'> {
  /** It stays the same when a turn that was under way ends. */
  key: string;
  /** Undefined for the turn that is under way. */
  saved?: CheckpointInfo;
  /** The turn that it was saved in the middle of. */
  partOf?: number;
}

/** Where a rewind or a fork is to go. */
export interface Destination {
  point: Point;
  /** Completes "to", as in "just before turn 3". */
  place: string;
  /** The turns that a rewind would drop, oldest first. */
  dropped: Moment[];
}

export function keyOf({ id, turn }: Pick<CheckpointInfo, 'id' | 'turn'>): string {
  return turn === null ? id : `turn ${turn}`;
}

/** Newest first. */
export function momentsOf(timeline: Timeline): Moment[] {
  const { checkpoints, working } = timeline;
  const partials = partialTurnsIn(timeline);
  const moments = checkpoints.map(
    (saved): Moment => ({ ...saved, saved, key: keyOf(saved), partOf: partials.get(saved.id) }),
  );
  if (working) moments.push({ ...working, key: keyOf({ id: '', ...working }), cause: 'turn', dropped: false });
  return moments.reverse();
}

/** As in "turn 3". */
export function nameOf({ turn, key }: Moment): string {
  if (turn === null) return `checkpoint ${key}`;
  return turn === 0 ? 'the start' : describeTurns([turn]);
}

/** Undefined for the start, which has no changes. */
export function rangeOf({ turn, key }: Moment): Range | undefined {
  if (turn === null) return { checkpoint: key };
  return turn === 0 ? undefined : { turn };
}

/** The turns that are kept now, and did not lead to this checkpoint. */
function turnsLostAt(moments: Moment[], id: string): Moment[] {
  const at = moments.findIndex(({ saved }) => saved?.id === id);
  const { dropped, before } = moments[at] ?? {};
  if (dropped && before) return turnsLostAt(moments, before);
  return moments.filter((each, index) => index < at && each.turn && !each.dropped).reverse();
}

/** Undefined for the turn that is under way. */
export function endOf(moments: Moment[], moment: Moment): Destination | undefined {
  const { saved, turn } = moment;
  if (!saved) return undefined;
  const place = turn ? `the end of turn ${turn}` : nameOf(moment);
  return { point: { checkpoint: saved.id }, place, dropped: turnsLostAt(moments, saved.id) };
}

/** Undefined if nothing is kept of that. */
export function startOf(moments: Moment[], moment: Moment): Destination | undefined {
  const { before } = moment;
  if (!before) return undefined;
  const place = `just before ${nameOf(moment)}`;
  return { point: { checkpoint: before }, place, dropped: turnsLostAt(moments, before) };
}
