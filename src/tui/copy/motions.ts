import type { Position } from '../../protocol/methods/panes.ts';
import type { History } from './history.ts';
import type { Line } from './line.ts';

export type Direction = 1 | -1;

/** Sorts glyphs into kinds. A word is a run of one kind. */
export type WordRule = (glyph: string) => 'blank' | 'word' | 'mark';

function wordRule(marks?: RegExp): WordRule {
  return (glyph) => {
    if (/^\s/.test(glyph)) return 'blank';
    return marks?.test(glyph) ? 'mark' : 'word';
  };
}

export const VI_WORD = wordRule(/^(?![\p{L}\p{N}_])/u);
export const BIG_WORD = wordRule();
/** A path or an address is one word, but not with the quotes, brackets or box around it. */
const PATH = wordRule(/^["'`()[\]{}<>|,;‘’“”\u2500-\u259f]/);

/** The next glyph, or the one before, passing from line to line. Undefined at either end of the history. */
export function step(history: History, { line, cell }: Position, direction: Direction): Position | undefined {
  const here = history.line(line);
  if (direction === -1) {
    if (cell > 0) return { line, cell: here.startOf(cell - 1) };
    return line > 0 ? { line: line - 1, cell: history.line(line - 1).last } : undefined;
  }
  if (cell < here.last) return { line, cell: here.after(cell) };
  return line < history.lastLine ? { line: line + 1, cell: 0 } : undefined;
}

/** Whether the word at a cell stops there, going one way. */
function isEdge(line: Line, cell: number, side: Direction, rule: WordRule): boolean {
  const beside = side === 1 ? line.after(cell) : cell - 1;
  return beside < 0 || beside >= line.width || rule(line.glyphAt(beside)) !== rule(line.glyphAt(cell));
}

/** The nearest start (`side` -1) or end (1) of a word. */
export function toWord(
  history: History,
  from: Position,
  direction: Direction,
  side: Direction,
  rule: WordRule,
): Position {
  let reached = from;
  for (let next = step(history, from, direction); next; next = step(history, next, direction)) {
    reached = next;
    const line = history.line(next.line);
    if (rule(line.glyphAt(next.cell)) !== 'blank' && isEdge(line, next.cell, side, rule)) break;
  }
  return reached;
}

/** The first and last glyph of the word at a place. */
export function wordAt(history: History, { line: number, cell }: Position, rule: WordRule): [Position, Position] {
  const line = history.line(number);
  let [first, last] = [cell, cell];
  while (!isEdge(line, first, -1, rule)) first = line.startOf(first - 1);
  while (!isEdge(line, last, 1, rule)) last = line.after(last);
  return [
    { line: number, cell: first },
    { line: number, cell: last },
  ];
}

/** What a double click takes. The full stop or colon after a path belongs to the sentence. */
export function pathAt(history: History, at: Position): [Position, Position] {
  const [first, last] = wordAt(history, at, PATH);
  const line = history.line(at.line);
  let { cell } = last;
  while (cell > at.cell && /^[.:!?]$/.test(line.glyphAt(cell))) cell = line.startOf(cell - 1);
  return [first, { ...last, cell }];
}

/** The blank line beyond this paragraph, or the end of the history. */
export function toParagraph(history: History, from: Position, direction: Direction): Position {
  let hasText = false;
  for (let line = from.line; line >= 0 && line <= history.lastLine; line += direction) {
    const { isBlank } = history.line(line);
    if (isBlank && hasText) return { line, cell: 0 };
    hasText ||= !isBlank;
  }
  const line = direction === 1 ? history.lastLine : 0;
  return { line, cell: direction === 1 ? history.line(line).last : 0 };
}

/** What f, F, t or T looks for. */
export interface Find {
  glyph: string;
  direction: Direction;
  stopsShort: boolean;
}

/** Within the line. A repeat that stops short passes over the glyph that it stopped short of last time. */
export function toGlyph(history: History, from: Position, find: Find, count: number, isRepeat: boolean): Position {
  const line = history.line(from.line);
  const beside = (cell: number, way: number): number => (way === 1 ? line.after(cell) : line.startOf(cell - 1));
  const { glyph, direction, stopsShort } = find;
  const start = isRepeat && stopsShort ? beside(from.cell, direction) : from.cell;
  const end = Math.max(line.width, from.cell);
  let left = count;
  for (let cell = beside(start, direction); cell >= 0 && cell < end; cell = beside(cell, direction))
    if (line.glyphAt(cell).startsWith(glyph) && --left === 0)
      return { line: from.line, cell: stopsShort ? beside(cell, -direction) : cell };
  return from;
}
