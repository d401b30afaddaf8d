import { diffArrays } from 'diff';
import { sumBy } from 'es-toolkit';
import type { Range } from '../../../../terminal/cells/text.ts';
import type { Block, LineRow } from './rows.ts';

/** Bounds that keep a screen of lines within a few milliseconds. Lines beyond them are not marked. */
const MAX_CHARS = 2000;
const MAX_EDITS = 40;
/** In a block with more pairs than this to choose from, lines are paired by their places. */
const MAX_PAIRS = 64;
/** Lines with less in common are a rewrite, and marking most of each would only be noise. */
const MIN_LIKENESS = 0.45;
/** The shorter side counts for more: a line that only gained a long ending is still the same line. */
const SHORTER_WEIGHT = 0.75;
/** With this much of one side found in the other, a block is the same code broken into other lines. */
const MIN_KEPT_IN_REFLOW = 0.95;

const TOKEN = /[\p{L}\p{N}\p{M}_]+|[ \t]+|\P{M}\p{M}*(?:\u200d\P{M}\p{M}*|\p{Emoji_Modifier})*|./gsu;

interface Token {
  row: LineRow;
  start: number;
  text: string;
}

interface Match {
  changed: Token[];
  /** The share of the shorter side that is in the other too. */
  kept: number;
  likeness: number;
}

const marks = new WeakMap<LineRow, Range[]>();

function tokensOf(rows: LineRow[]): Token[] | undefined {
  if (sumBy(rows, ({ text }) => text.length) > MAX_CHARS) return undefined;
  return rows.flatMap((row) =>
    Array.from(row.text.matchAll(TOKEN), ({ 0: text, index: start }) => ({ row, start, text })),
  );
}

function inkOf(tokens: Token[]): number {
  return sumBy(tokens, ({ text }) => text.trim().length);
}

function match(before?: Token[], after?: Token[]): Match | undefined {
  if (!before || !after) return undefined;
  const parts = diffArrays(before, after, {
    maxEditLength: MAX_EDITS,
    comparator: (one, other) => one.text === other.text,
  });
  if (!parts) return undefined;
  const changed = parts.flatMap(({ added, removed, value }) => (added || removed ? value : []));
  const [shorter = 0, longer = 0] = [inkOf(before), inkOf(after)].sort((one, other) => one - other);
  const common = (shorter + longer - inkOf(changed)) / 2;
  const likeness = longer === 0 ? 1 : common / (SHORTER_WEIGHT * shorter + (1 - SHORTER_WEIGHT) * longer);
  return likeness >= MIN_LIKENESS ? { changed, kept: common / shorter, likeness } : undefined;
}

function mark(changed: Token[]): void {
  for (const { row, start, text } of changed) {
    const ranges = marks.get(row);
    const last = ranges?.at(-1);
    // Two changed words with only a space between read as one change.
    if (last && row.text.slice(last[1], start).trim() === '') last[1] = start + text.length;
    else ranges?.push([start, start + text.length]);
  }
}

/** Compares the block as a whole, without its spaces. Returns whether that explains it. */
function markReflow({ removed, added }: Block): boolean {
  const [before, after] = [removed, added].map((rows) => tokensOf(rows)?.filter(({ text }) => text.trim() !== ''));
  const whole = match(before, after);
  if (!whole || !(whole.kept >= MIN_KEPT_IN_REFLOW)) return false;
  const changed = new Set(whole.changed);
  // A line that is all new needs no marks.
  const partlyKept = new Set([before, after].flat().map((token) => token && !changed.has(token) && token.row));
  mark(whole.changed.filter(({ row }) => partlyKept.has(row)));
  return true;
}

/** Pairs each removed line with the added one that is most like it, keeping their order. */
function markPairs({ removed, added }: Block): void {
  let free = added.map((row) => tokensOf([row]));
  for (const row of removed) {
    const before = tokensOf([row]);
    const matches = free.map((after) => match(before, after));
    const likenesses = matches.map((each) => each?.likeness ?? 0);
    const at = likenesses.indexOf(Math.max(...likenesses));
    const best = matches[at];
    if (!best) continue;
    mark(best.changed);
    free = free.slice(at + 1);
  }
}

/** The parts of a line that differ from what it replaces, or is replaced by. Worked out when first asked for. */
export function changedWords(row: LineRow): Range[] {
  const { block } = row;
  if (!block?.removed[0] || !block.added[0]) return [];
  if (!marks.has(row)) {
    const place = row.sign === '-' ? row.old - block.removed[0].old : row.new - block.added[0].new;
    const inPlace = { removed: block.removed.slice(place, place + 1), added: block.added.slice(place, place + 1) };
    const part = block.removed.length * block.added.length <= MAX_PAIRS ? block : inPlace;
    for (const each of [...part.removed, ...part.added]) marks.set(each, []);
    if (part.removed.length === part.added.length || !markReflow(part)) markPairs(part);
  }
  return marks.get(row) ?? [];
}
