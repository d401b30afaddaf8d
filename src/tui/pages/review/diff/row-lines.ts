import type { FileChange } from '../../../../protocol/methods/review.ts';
import { Attribute, type Run } from '../../../../protocol/screen.ts';
import { PLAIN, type Style } from '../../../../terminal/cells/sgr.ts';
import {
  BOLD,
  columnsOf,
  DIM,
  glyphsOf,
  prose,
  type Span,
  spread,
  styled,
  wrap,
} from '../../../../terminal/cells/spans.ts';
import { fit, type Range } from '../../../../terminal/cells/text.ts';
import type { TextSearch } from '../../../widgets/text-search.ts';
import { changedWords } from './changed-words.ts';
import { type CommentRow, countsOf, type LineRow, letterOf, type Row, titleOf } from './rows.ts';

/** Below this width, a line has one number instead of two. */
const MIN_COLUMNS_FOR_BOTH_NUMBERS = 70;
/** Foregrounds only: no background would suit both a dark and a light theme. */
export const LINE_STYLES: Record<LineRow['sign'], Style> = { '+': styled('green'), '-': styled('red'), ' ': PLAIN };
const FOUND = styled('yellow', 'inverse', 'bold', 'underline');
const NOTE = styled('magenta');
const COMMENT = styled('blue', 'bold');

export interface Look {
  columns: number;
  /** The most screen lines for one row. */
  maxLines: number;
  /** Of the largest line number. */
  digits: number;
  search?: TextSearch;
}

interface Emphasis {
  isSelected?: boolean;
  /** How many characters of a line that is too long to pass over. */
  skip?: number;
}

function gutterColumns({ columns, digits }: Look): number {
  return (digits + 1) * (columns < MIN_COLUMNS_FOR_BOTH_NUMBERS ? 1 : 2);
}

/** About how many characters of one line are shown at a time. */
export function capacityOf(look: Look): number {
  return (look.columns - gutterColumns(look) - 2) * (look.maxLines - 1);
}

export function fileHeader(file: FileChange, { columns, search }: Look): Run[] {
  const right: Span[] = [...countsOf(file), [' ━━', DIM]];
  const title = fit(titleOf(file), columns - columnsOf(glyphsOf(right)) - 6, 'start');
  const name = marked(title, BOLD, [], search?.rangesIn(title) ?? []);
  return spread([['━━ ', DIM], letterOf(file), [' '], ...name, [' ']], right, columns, ['━', DIM]);
}

/** A row as it looks on the screen. */
export function linesOf(row: Row, look: Look, emphasis: Emphasis = {}): Run[][] {
  if (row.kind === 'file') return [fileHeader(row.file, look)];
  if (row.kind === 'line') return codeLines(row, look, emphasis);
  const indent: Span = [' '.repeat(row.file ? gutterColumns(look) : 0)];
  if (row.kind === 'hunk') return [glyphsOf([indent, ...hunkSpans({ ...row, text: row.text.slice(0, look.columns) })])];
  if (row.kind === 'comment') return commentLines(row, look, indent);
  const text = row.text.slice(0, look.columns * look.maxLines);
  const spans = marked(text, row.kind === 'note' ? NOTE : PLAIN, [], look.search?.rangesIn(text) ?? []);
  return indented([indent], [spans], look);
}

function indented(margin: Span[], paragraphs: Span[][], { columns, maxLines }: Look): Run[][] {
  const start = glyphsOf(margin);
  const lines = prose(paragraphs, columns - columnsOf(start));
  if (lines.length > maxLines) lines.splice(maxLines - 1, lines.length, glyphsOf([['…', DIM]]));
  return lines.map((line) => [...start, ...line]);
}

function commentLines({ comment, isAdrift, file }: CommentRow, look: Look, indent: Span): Run[][] {
  const lines = comment.text.slice(0, look.columns * look.maxLines).split('\n');
  const paragraphs = lines.map((text) => marked(text, COMMENT, [], look.search?.rangesIn(text) ?? []));
  const place = [!file && comment.path, comment.line !== null && `line ${comment.line}`].filter(Boolean).join(', ');
  if (isAdrift) paragraphs.unshift([[`On ${place}, which is no longer in this diff:`, DIM]]);
  return indented([indent, ['┃ ', COMMENT]], paragraphs, look);
}

function codeLines(row: LineRow, look: Look, { isSelected, skip = 0 }: Emphasis): Run[][] {
  const { columns, digits, maxLines, search } = look;
  const style = LINE_STYLES[row.sign];
  const words = changedWords(row);
  const text = visibleText(row, words);
  const room = columns - gutterColumns(look) - 2;
  // Only what could fit is measured: a minified file is one line of megabytes.
  const end = Math.min(text.length, skip + room * maxLines);
  const lines = wrap(glyphsOf(marked(text, style, words, search?.rangesIn(text, skip, end) ?? [], [skip, end])), room);
  if (skip > 0 || end < text.length || lines.length > maxLines) {
    const place = `… from character ${skip + 1} of ${text.length}; ← → show the rest`;
    lines.splice(maxLines - 1, lines.length, glyphsOf([[place, NOTE]]));
  }

  const sides = [row.sign === '+' ? '' : row.old, row.sign === '-' ? '' : row.new];
  const numbers = columns < MIN_COLUMNS_FOR_BOTH_NUMBERS ? [sides[1] || sides[0]] : sides;
  const gutter = numbers.map((number) => `${number}`.padStart(digits)).join(' ');
  const gutterStyle = isSelected ? styled('cyan', 'inverse') : DIM;
  return lines.map((line, index) => [
    ...glyphsOf([
      [index === 0 ? gutter : '↪'.padStart(gutter.length), gutterStyle],
      [` ${row.sign} `, style],
    ]),
    ...line,
  ]);
}

/** The part of `text` in `window`, with changed words inverted and search matches on top of those. */
export function marked(text: string, style: Style, words: Range[], found: Range[], window?: Range): Span[] {
  const [from, to] = window ?? [0, text.length];
  const inside = [...words, ...found].flat().filter((at) => at > from && at < to);
  const edges = [...new Set([from, ...inside, to])].sort((one, other) => one - other);
  const covers = (ranges: Range[], at: number): boolean => ranges.some(([start, end]) => start <= at && at < end);
  const changed = { ...style, attributes: style.attributes | Attribute.inverse };
  return edges.slice(1).map((end, index): Span => {
    const start = edges[index] ?? from;
    return [text.slice(start, end), covers(found, start) ? FOUND : covers(words, start) ? changed : style];
  });
}

/** A line of a CRLF file shows its CR only where that is what changed. */
export function visibleText({ text }: LineRow, words: Range[]): string {
  return text.endsWith('\r') && words.at(-1)?.[1] !== text.length ? text.slice(0, -1) : text;
}

/** A hunk's ranges, and the function that it is in. */
export function hunkSpans({ text }: Extract<Row, { kind: 'hunk' }>): Span[] {
  const end = text.indexOf('@@', 2) + 2;
  return [
    [text.slice(0, end), styled('cyan')],
    [text.slice(end), DIM],
  ];
}
