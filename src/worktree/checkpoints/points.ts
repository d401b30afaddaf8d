// How the turns and the checkpoints that a user names are found.

import { SpinneyError } from '../../base/errors.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import { type Checkpoint, checkpointBefore, type List, lineTo } from './list.ts';

export function unknownPoint(name: string, what: string): SpinneyError {
  return new SpinneyError('unknown-checkpoint', `${name} ${what}.`, `See what it has: spinney checkpoints ${name}`);
}

export function isNamed({ turn, checkpoint }: Point): boolean {
  return turn !== undefined || checkpoint !== undefined;
}

export function requirePoint(list: List, name: string, { turn, checkpoint: id }: Point): Checkpoint {
  const found = list.checkpoints.find((each) => (id === undefined ? each.turn === turn : each.id === id));
  if (found) return found;
  if (turn === undefined) throw unknownPoint(name, `has no checkpoint "${id}"`);
  if (list.open.some((each) => each.turn === turn)) throw unknownPoint(name, `has not finished turn ${turn}`);
  throw unknownPoint(
    name,
    turn <= list.lastTurn ? `no longer has a checkpoint of turn ${turn}` : `has no turn ${turn}`,
  );
}

/** The last turn that has ended and has not been dropped. */
export function lastTurnIn(list: List): Checkpoint | undefined {
  return lineTo(list, list.current).find(({ turn }) => turn);
}

export function requireBeforeLastTurn(list: List, name: string): Checkpoint {
  const last = lastTurnIn(list);
  if (!last) throw unknownPoint(name, 'has no turn to take back');
  const before = checkpointBefore(list, last);
  if (!before) throw unknownPoint(name, `no longer has a checkpoint from before turn ${last.turn}`);
  return before;
}

/** The turns that a return to `target` would drop, oldest first. */
export function turnsDroppedBy(list: List, target: Checkpoint): Checkpoint[] {
  const kept = new Set(lineTo(list, target.id));
  return lineTo(list, list.current)
    .filter((each) => each.turn && !kept.has(each))
    .reverse();
}

/**
 * Where a session's conversation stood at a checkpoint: after its last turn until then, or else before its first.
 * Undefined if it has had no turn.
 */
export function placeAt(list: List, session: string, target: Checkpoint): { place: unknown } | undefined {
  const kept = lineTo(list, target.id).find(({ start }) => start?.session === session);
  if (kept) return { place: kept.place };
  const first = [...list.checkpoints.map(({ start }) => start), ...list.open].find(
    (start) => start?.session === session,
  );
  return first && { place: first.placeBefore };
}
