import { abridged, shortId } from '../../../base/text.ts';
import type { Client } from '../../../client/client.ts';
import { describeTime } from '../../../protocol/describe/time.ts';
import type { Timeline } from '../../../protocol/methods/checkpoints.ts';
import type { Diff, Range } from '../../../protocol/methods/review.ts';
import { UNCOMMITTED } from '../../../protocol/review.ts';
import type { Row } from './diff/rows.ts';

const MAX_PROMPT_LINES = 6;
const MAX_PROMPT_CHARS = 600;

export const ALL: Range = {};
/** What has changed since comments were sent if anything has, and otherwise all of the work. */
export const NEWS = 'news';
export type Wanted = Range | typeof NEWS;

/** A diff, and what it is of. */
export interface Reading {
  diff: Diff;
  /** Asked for again, it gives the same part of the work: the last turn is there by its number. */
  range: Range;
  context: number;
  /** With a turn, to tell how that stands. */
  timeline?: Timeline;
}

export async function read(client: Client, session: string, wanted: Wanted, context: number): Promise<Reading> {
  if (wanted === NEWS) {
    const news = await read(client, session, { sinceReview: true }, context).catch(() => undefined);
    return news && (isAll(news.range) || news.diff.files.length > 0) ? news : read(client, session, ALL, context);
  }
  const [diff, timeline] = await Promise.all([
    client.call('diff', { session, ...wanted, context }),
    wanted.turn === undefined ? undefined : client.call('checkpoints', { session }),
  ]);
  if (wanted.sinceReview && !diff.reviewedAt) return { diff, range: ALL, context };
  return { diff, range: wanted.turn === 'last' && diff.turn ? { turn: diff.turn.number } : wanted, context, timeline };
}

export function isAll({ only, turn, checkpoint, sinceReview }: Range): boolean {
  return !only && turn === undefined && !checkpoint && !sinceReview;
}

/** It is of the past, so nothing that happens to the worktree changes it. */
export function isSettled({ range: { only, turn, checkpoint }, timeline }: Reading): boolean {
  if (turn !== undefined) return turn !== timeline?.working?.turn;
  return checkpoint !== undefined || (only !== undefined && only !== UNCOMMITTED);
}

/** Those that made the work as it is, oldest first. */
export function turnsIn({ checkpoints, working }: Timeline): number[] {
  const ended = checkpoints.flatMap(({ turn, dropped }) => (turn && !dropped ? turn : []));
  return working ? [...ended, working.turn] : ended;
}

/** For the title. Undefined for all of the work. */
export function describeRange({ diff, range, timeline }: Reading): string | undefined {
  const { only, checkpoint, sinceReview } = range;
  if (diff.turn) {
    const { number } = diff.turn;
    const last = timeline && turnsIn(timeline).at(-1);
    if (timeline?.working?.turn === number) return `turn ${number}, under way`;
    if (timeline?.checkpoints.some(({ turn, dropped }) => turn === number && dropped)) return `turn ${number}, dropped`;
    return last ? `turn ${number} of ${last}` : `turn ${number}`;
  }
  if (checkpoint) return `checkpoint ${checkpoint}`;
  if (sinceReview) return 'since your comments';
  return only && (only === UNCOMMITTED ? 'not committed yet' : `only ${shortId(only)}`);
}

/** What stands above the first file: a commit's message, a turn's prompt, or that this is not everything. */
export function openingOf({ diff: { commits, turn, reviewedAt, files }, range }: Reading): Row[] {
  const rows = (heading: string, lines: string[]): Row[] => [
    { kind: 'note', text: heading },
    ...[...lines, ''].map((text): Row => ({ kind: 'prose', text })),
  ];
  const commit = commits.find(({ id }) => id === range.only);
  if (commit) {
    const { id, author, time, subject, body } = commit;
    const heading = `${shortId(id)} by ${author}, ${time.slice(0, 16).replace('T', ' ')}`;
    return rows(heading, [subject, ...(body ? ['', ...body.split('\n')] : [])]);
  }
  if (files.length === 0) return [];
  if (reviewedAt)
    return rows(`Only what changed since you sent comments (${describeTime(reviewedAt)}). Press a for everything.`, []);
  if (!turn?.prompt) return [];
  const prompt = turn.prompt.length > MAX_PROMPT_CHARS ? `${turn.prompt.slice(0, MAX_PROMPT_CHARS)}…` : turn.prompt;
  return rows(`The prompt of turn ${turn.number}:`, abridged(prompt.trim().split(/\r?\n/), MAX_PROMPT_LINES));
}
