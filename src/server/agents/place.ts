import * as z from 'zod';
import type { RecordedTurn, Split } from '../../agents/profile.ts';
import { conversationSchema, type SessionRecord } from '../sessions/records.ts';
import { agentOf } from './conversation.ts';

/**
 * A point in an agent's conversation. It names a turn and not an offset, since a transcript is written later than the
 * hooks run. Checkpoints store it for good, so it is loose.
 */
export const conversationPlace = z.looseObject({
  /** Null if no one has told us yet. */
  conversation: conversationSchema.nullable(),
  /** Set if no hook had named the conversation: any that was held in the folder from then on may be the one. */
  unheardSince: z.number().optional(),
  /** The agent's own id for a turn, and on which side of that turn the point lies. */
  turn: z.string().optional(),
  edge: z.enum(['before', 'after']),
  /** Without such an id, the point lies after the turns that had begun by this time. */
  time: z.number(),
});
export type ConversationPlace = z.infer<typeof conversationPlace>;

export type TurnMark = Pick<ConversationPlace, 'turn' | 'edge' | 'time'>;

/** Null while the conversation is empty, and for a program that has none. */
export function placeIn(record: SessionRecord, mark: TurnMark): ConversationPlace | null {
  const { conversation, forkOf, hasConversed, firstStart, chosenAt } = record;
  if (!agentOf(record).profile.hasHooks) return null;
  const since = chosenAt ?? firstStart ?? mark.time;
  if (!hasConversed) return forkOf && { conversation: forkOf, edge: 'after', time: since };
  return { conversation, ...(!conversation?.isReported && { unheardSince: since }), ...mark };
}

export function splitAt(turns: RecordedTurn[], { turn, edge, time }: TurnMark): Split {
  const named = turn === undefined ? -1 : turns.findLastIndex(({ id }) => id === turn);
  // What follows a turn without a rest, such as a subagent's report, may be recorded as another.
  const later = turns.findIndex((each, at) => at > named && each.time >= time);
  const count = named !== -1 && edge === 'before' ? named : later === -1 ? turns.length : later;
  return { kept: turns.slice(0, count), dropped: turns.slice(count) };
}

/** For a checkpoint outside any turn. */
export function placeNow({ record }: { record: SessionRecord }): ConversationPlace | null {
  return placeIn(record, { edge: 'after', time: Date.now() });
}
