import type { ShownThread } from '../../../../protocol/forge.ts';
import type { FileChange } from '../../../../protocol/methods/review.ts';
import type { Run } from '../../../../protocol/screen.ts';
import { isOneColumnEach } from '../../../../terminal/cells/one-column.ts';
import { PLAIN, type Style } from '../../../../terminal/cells/sgr.ts';
import {
  BOLD,
  columnsOf,
  DIM,
  glyphsOf,
  prose,
  runsIn,
  type Span,
  spread,
  styled,
} from '../../../../terminal/cells/spans.ts';
import { fit } from '../../../../terminal/cells/text.ts';
import { linesOfPart, THREAD } from '../../../pull-request/thread-parts.ts';
import { type Colours, codeSpans, searched, signStyle, visibleText } from './code-spans.ts';
import {
  type CommentRow,
  countsOf,
  type HunkRow,
  type LineRow,
  letterOf,
  linesIn,
  type PairRow,
  type Row,
  type Side,
  type ThreadRow,
  titleOf,
} from './rows.ts';

/** Below this width, a line has one number instead of two. */
const MIN_COLUMNS_FOR_BOTH_NUMBERS = 70;
/** A sign, and a space on either side. */
const SIGN_COLUMNS = 3;
const NOTE = styled('magenta');
const COMMENT = styled('blue', 'bold');
const SELECTED = styled('cyan', 'inverse');

export interface Look extends Colours {
  columns: number;
  /** The most screen lines for one row. */
  maxLines: number;
  /** Of the largest line number. */
  digits: number;
  isSideBySide?: boolean;
  /** What a file's heading says of it, before its counts. */
  marksOf?(file: FileChange): Span[];
  isChosen?(thread: ShownThread): boolean;
}

export interface Emphasis {
  /** Set if the row is selected. Only a pair has sides to tell apart. */
  side?: Side;
  /** How many characters of a line that is too long to pass over. */
  skip?: number;
}

function hasBothNumbers({ columns, isSideBySide }: Look): boolean {
  return columns >= MIN_COLUMNS_FOR_BOTH_NUMBERS && !isSideBySide;
}

function gutterColumns(look: Look): number {
  return hasBothNumbers(look) ? 2 * look.digits + 1 : look.digits;
}

/** Of each side of a pair. A line runs between them. */
export function halfOf({ columns }: Look): number {
  return Math.floor((columns - 1) / 2);
}

/** The columns for the text of each line in a row. */
export function roomIn(row: Row, look: Look): number {
  return (row.kind === 'pair' ? halfOf(look) : look.columns) - gutterColumns(look) - SIGN_COLUMNS;
}

/** About how many characters of one line are shown at a time. */
export function capacityOf(row: Row, look: Look): number {
  return roomIn(row, look) * (look.maxLines - 1);
}

export function fileHeader(file: FileChange, { columns, search, marksOf }: Look): Run[] {
  const right: Span[] = [...(marksOf?.(file) ?? []), ...countsOf(file), [' ━━', DIM]];
  const title = fit(titleOf(file), columns - columnsOf(glyphsOf(right)) - 6, 'start');
  const left: Span[] = [['━━ ', DIM], letterOf(file), [' '], ...searched(title, BOLD, search), [' ']];
  return spread(left, right, columns, ['━', DIM]);
}

/** How many screen lines a row takes. It is asked far more often than a row is drawn. */
export function heightOf(row: Row, look: Look): number {
  const room = roomIn(row, look);
  const isShort = ({ text }: LineRow): boolean => text.length <= room && isOneColumnEach(text);
  const lines = linesIn(row);
  return lines.length > 0 && lines.every(isShort) ? 1 : linesOf(row, look).length;
}

/** A row as it looks on the screen. */
export function linesOf(row: Row, look: Look, emphasis: Emphasis = {}): Run[][] {
  if (row.kind === 'file') return [fileHeader(row.file, look)];
  if (row.kind === 'line') return codeLines(row, numbersOf(row, look), roomIn(row, look), look, emphasis);
  if (row.kind === 'pair') return pairLines(row, look, emphasis);
  const indent: Span = [' '.repeat(row.file ? gutterColumns(look) + 1 : 0)];
  if (row.kind === 'hunk') return [glyphsOf([indent, ...hunkSpans({ ...row, text: row.text.slice(0, look.columns) })])];
  if (row.kind === 'comment') return commentLines(row, look, indent);
  if (row.kind === 'thread') return threadLines(row, look, indent);
  const text = row.text.slice(0, look.columns * look.maxLines);
  return indented([indent], [searched(text, row.kind === 'note' ? NOTE : PLAIN, look.search)], look);
}

function indented(margin: Span[], paragraphs: Span[][], { columns, maxLines }: Look): Run[][] {
  const start = glyphsOf(margin);
  const lines = prose(paragraphs, columns - columnsOf(start));
  if (lines.length > maxLines) lines.splice(maxLines - 1, lines.length, glyphsOf([['…', DIM]]));
  return lines.map((line) => [...start, ...line]);
}

/** Side by side, a comment or a thread stands under the side that it is about. */
function shiftTo(side: Side | undefined, look: Look): Span {
  return [side === 'new' ? '│'.padStart(halfOf(look) + 1) : '', DIM];
}

function threadLines(row: ThreadRow, look: Look, indent: Span): Run[][] {
  const { thread, side } = row;
  const start = glyphsOf([shiftTo(side, look), indent, ['║ ', thread.isResolved ? DIM : THREAD]]);
  const lines = linesOfPart(row, thread, {
    columns: look.columns - columnsOf(start),
    isChosen: look.isChosen?.(thread) ?? false,
    mark: (text, style) => searched(text, style, look.search),
  });
  return lines.map((line) => [...start, ...line]);
}

function commentLines({ comment, isAdrift, file, side }: CommentRow, look: Look, indent: Span): Run[][] {
  const lines = comment.text.slice(0, look.columns * look.maxLines).split('\n');
  const paragraphs = lines.map((text) => searched(text, COMMENT, look.search));
  const place = [!file && comment.path, comment.line !== null && `line ${comment.line}`].filter(Boolean).join(', ');
  if (isAdrift) paragraphs.unshift([[`On ${place}, which is no longer in this diff:`, DIM]]);
  return indented([shiftTo(side, look), indent, ['┃ ', COMMENT]], paragraphs, look);
}

function numbersOf({ sign, old, new: fresh }: LineRow, look: Look): (number | '')[] {
  if (!hasBothNumbers(look)) return [sign === '-' ? old : fresh];
  return [sign === '+' ? '' : old, sign === '-' ? '' : fresh];
}

function blanks(count: number, { background }: Style = PLAIN): Run[] {
  return [[' '.repeat(Math.max(0, count)), 0, background, 0]];
}

function codeLines(row: LineRow, numbers: (number | '')[], room: number, look: Look, emphasis: Emphasis): Run[][] {
  const { digits, maxLines, tints } = look;
  const { side, skip = 0 } = emphasis;
  const { length } = visibleText(row);
  // Only what could fit is measured: a minified file is one line of megabytes.
  const end = Math.min(length, skip + room * maxLines);
  const lines = runsIn(codeSpans(row, [skip, end], look), room);
  if (skip > 0 || end < length || lines.length > maxLines) {
    const place = `… from character ${skip + 1} of ${length}; ← → show the rest`;
    lines.splice(maxLines - 1, lines.length, glyphsOf([[fit(place, room), NOTE]]));
  }

  const gutter = numbers.map((number) => `${number}`.padStart(digits)).join(' ');
  const style = signStyle(row, tints);
  return lines.map((line, index) => {
    const number: Span = [index === 0 ? gutter : '↪'.padStart(gutter.length), side ? SELECTED : DIM];
    const [lead = []] = runsIn([number, [` ${row.sign} `, style]], look.columns);
    return lead.concat(line, style.background ? blanks(room - columnsOf(line), style) : []);
  });
}

function pairLines(row: PairRow, look: Look, emphasis: Emphasis): Run[][] {
  const chosen = emphasis.side && (row[emphasis.side] ? emphasis.side : row.new ? 'new' : 'old');
  const [old = [], fresh = []] = (['old', 'new'] as const).map((side) => {
    const line = row[side];
    return line ? codeLines(line, [line[side]], roomIn(row, look), look, side === chosen ? emphasis : {}) : [];
  });
  const between = glyphsOf([['│', DIM]]);
  return Array.from({ length: Math.max(old.length, fresh.length) }, (_, index) => {
    const left = old[index] ?? [];
    return left.concat(blanks(halfOf(look) - columnsOf(left)), between, fresh[index] ?? []);
  });
}

/** A hunk's ranges, and the function that it is in. */
export function hunkSpans({ text }: HunkRow): Span[] {
  const end = text.indexOf('@@', 2) + 2;
  return [
    [text.slice(0, end), styled('cyan')],
    [text.slice(end), DIM],
  ];
}
