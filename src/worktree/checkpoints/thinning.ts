// Which checkpoints go as they age. docs/guides/checkpoints.md states this.

import { DAY_MS } from '../remove/trash/expire.ts';
import { type Checkpoint, checkpointBefore, type List } from './list.ts';
import { lastTurnIn } from './points.ts';

const HOUR_MS = 60 * 60 * 1000;
const MAX_CHECKPOINTS = 1000;

/** Of the checkpoints that are `afterMs` old, only the last in each `spanMs` stays. The first rule that applies counts. */
const RULES = {
  /** Those that a clock took. */
  automatic: [
    { afterMs: DAY_MS, spanMs: DAY_MS },
    { afterMs: HOUR_MS, spanMs: HOUR_MS },
  ],
  other: [{ afterMs: 7 * DAY_MS, spanMs: DAY_MS }],
};

/** Those that may go at all, oldest first. `pinned` are ids that something else needs. */
export function expendable(list: List, pinned: string[]): Checkpoint[] {
  const { checkpoints, current, reviewed, open } = list;
  const last = lastTurnIn(list);
  const lastTurn = [last?.id, last && checkpointBefore(list, last)?.id];
  const needed = new Set([...pinned, current, ...lastTurn, reviewed?.checkpoint, ...open.map(({ before }) => before)]);
  return checkpoints.filter(({ id, cause }) => cause !== 'start' && !needed.has(id));
}

export function thinnedOut(list: List, pinned: string[], nowMs: number): Checkpoint[] {
  const beginnings = new Set(list.checkpoints.map(({ start }) => start?.before));
  const spans = new Set<string>();
  const mayGo = expendable(list, pinned);
  const going = mayGo.toReversed().filter(({ id, cause, time }) => {
    const timeMs = Date.parse(time);
    const kind = cause === 'change' && !beginnings.has(id) ? 'automatic' : 'other';
    const rule = RULES[kind].find(({ afterMs }) => nowMs - timeMs > afterMs);
    if (!rule) return false;
    const span = `${kind} ${rule.spanMs} ${Math.floor(timeMs / rule.spanMs)}`;
    const isTaken = spans.has(span);
    spans.add(span);
    return isTaken;
  });
  const excess = Math.max(0, list.checkpoints.length - going.length - MAX_CHECKPOINTS);
  return [...going, ...mayGo.filter((each) => !going.includes(each)).slice(0, excess)];
}
