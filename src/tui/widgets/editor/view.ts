import { clamp, sumBy } from 'es-toolkit';
import { printable } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { isOneColumnEach } from '../../../terminal/cells/one-column.ts';
import { graphemes, widthOf } from '../../../terminal/cells/text.ts';

const TAB_COLUMNS = 4;
/** A longer paragraph is wrapped in pieces of about this size, so that a key costs the same however much was pasted. */
const PIECE_CHARS = 2000;
/** How far past its size a piece may run, to end with a word or at least with a glyph. */
const OVERRUN_CHARS = 64;

/** A place for the cursor: a glyph, or the end of a paragraph. */
interface Cell {
  /** Its offset in the text. */
  at: number;
  shown: string;
  width: number;
}

/** A line on the screen. It ends where the next one starts. */
interface Line {
  start: number;
  end: number;
  cells: Cell[];
}

function widthIn(cells: Cell[]): number {
  return sumBy(cells, ({ width }) => width);
}

export function columnOf({ cells }: Line, offset: number): number {
  return widthIn(cells.filter(({ at }) => at < offset));
}

/** The offset of the glyph that covers a column, or of the line's last. */
export function offsetAt({ cells, start }: Line, column: number): number {
  let x = 0;
  const covering = cells.find(({ width }) => {
    x += width;
    return x > column;
  });
  return (covering ?? cells.at(-1))?.at ?? start;
}

/** Text wrapped at words. Only the lines that are asked for are measured. */
class WrappedText {
  /** With a last line end, which is where the cursor goes after the last glyph. */
  private readonly text: string;
  private readonly measured: Line[] = [];

  constructor(
    text: string,
    private readonly columns: number,
  ) {
    this.text = `${text}\n`;
  }

  at(offset: number): Line {
    const find = (): Line | undefined => this.measured.find(({ start, end }) => start <= offset && offset < end);
    if (!find()) this.measured.push(...this.wrap(...this.pieceAround(offset)));
    return find() ?? { start: offset, end: offset + 1, cells: [] };
  }

  above({ start }: Line): Line | undefined {
    return start > 0 ? this.at(start - 1) : undefined;
  }

  below({ end }: Line): Line | undefined {
    return end < this.text.length ? this.at(end) : undefined;
  }

  private pieceAround(offset: number): [start: number, end: number] {
    const { text } = this;
    const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
    const end = text.indexOf('\n', offset) + 1;
    const edge = (piece: number): number => {
      const at = start + piece * PIECE_CHARS;
      if (piece === 0) return start;
      if (at + OVERRUN_CHARS >= end) return end;
      const overrun = text.slice(at, at + OVERRUN_CHARS);
      // The first glyph may be the tail of one, so the second is the first to be trusted.
      return at + (overrun.indexOf(' ') + 1 || graphemes(overrun).slice(0, 2).join('').length);
    };
    const piece = Math.floor((offset - start) / PIECE_CHARS);
    return edge(piece) <= offset ? [edge(piece), edge(piece + 1)] : [edge(piece - 1), edge(piece)];
  }

  private wrap(start: number, end: number): Line[] {
    const lines: Line[] = [];
    const cells: Cell[] = [];
    let x = 0;
    /** How many of the line's cells lie before the word that is under way. */
    let beforeWord = 0;
    for (const cell of cellsOf(this.text.slice(start, end), start)) {
      while (cells.length > 0 && x + cell.width > this.columns) {
        const full = cells.splice(0, beforeWord || cells.length);
        lines.push({ start: lines.at(-1)?.end ?? start, end: (cells[0] ?? cell).at, cells: full });
        x = widthIn(cells);
        beforeWord = 0;
      }
      cells.push(cell);
      x += cell.width;
      // Scripts with wide glyphs put no space between words.
      if (cell.shown === ' ' || cell.width > 1) beforeWord = cells.length;
    }
    return [...lines, { start: lines.at(-1)?.end ?? start, end, cells }];
  }
}

function* cellsOf(text: string, start: number): Generator<Cell> {
  const widths = new Map<string, number>();
  let at = start;
  // Apart, because a carriage return would make one glyph with it.
  const body = text.endsWith('\n') ? text.slice(0, -1) : text;
  for (const glyph of isOneColumnEach(body) ? body : graphemes(body)) {
    const shown = glyph === '\t' ? ' '.repeat(TAB_COLUMNS) : printable(glyph);
    const width = widths.get(shown) ?? widthOf(shown);
    widths.set(shown, width);
    yield { at, shown, width };
    at += glyph.length;
  }
  if (body !== text) yield { at, shown: '', width: 1 };
}

/** What lies on either side of the cursor. */
export interface TextAtCursor {
  before: string;
  after: string;
  /** The offset of the first line that is shown. */
  top?: number;
}

interface FieldView {
  /** One for each row. */
  lines: string[];
  cursor: { x: number; y: number };
  /** How many rows the text fills. */
  usedRows: number;
  hasMoreAbove: boolean;
  hasMoreBelow: boolean;
}

/** A box of one row does not wrap. It scrolls sideways. */
export function linesIn({ before, after }: TextAtCursor, { columns, rows }: Size): WrappedText {
  return new WrappedText(before + after, rows === 1 ? Number.POSITIVE_INFINITY : columns);
}

/** The lines that are shown: those from `top` on, moved no further than it takes to hold the cursor. */
export function windowOn(lines: WrappedText, { before, top = 0 }: TextAtCursor, rows: number): Line[] {
  let first = lines.at(before.length);
  const shown = [first];
  const extendUp = (limit: number): void => {
    while (shown.length < rows && first.start > limit) {
      first = lines.at(first.start - 1);
      shown.unshift(first);
    }
  };
  extendUp(top);
  for (let line = lines.below(lines.at(before.length)); line && shown.length < rows; line = lines.below(line))
    shown.push(line);
  extendUp(0);
  return shown;
}

const textOf = (cells: Cell[]): string => cells.map(({ shown }) => shown).join('');

/** The part of a line around the cursor, with an ellipsis at each end that is cut. It moves by half its width. */
function sideways(line: Line, cursor: number, columns: number): { text: string; x: number } {
  const { cells } = line;
  const x = columnOf(line, cursor);
  if (widthIn(cells) <= columns) return { text: textOf(cells), x };
  const step = Math.max(1, Math.floor(columns / 2));
  // Room for the glyph under the cursor, and for an ellipsis after it.
  const needed = (cells.find(({ at }) => at >= cursor)?.width ?? 0) + 1;
  const left = clamp(Math.ceil((x + needed - columns) / step) * step, 0, x);
  const lead = left > 0 && left < x ? '…' : '';
  let text = lead;
  let end = 0;
  for (const { shown, width } of cells) {
    const start = end;
    end += width;
    if (end - left >= columns && shown !== '') return { text: `${text}…`, x: x - left };
    text += start >= left + lead.length ? shown : ' '.repeat(Math.max(0, end - left - lead.length));
  }
  return { text, x: x - left };
}

export function viewField(field: TextAtCursor, columns: number, rows: number): FieldView {
  const lines = linesIn(field, { columns, rows });
  const shown = windowOn(lines, field, rows);
  const current = lines.at(field.before.length);
  const only = rows === 1 ? sideways(current, field.before.length, columns) : undefined;
  return {
    lines: Array.from({ length: rows }, (_, row) => only?.text ?? textOf(shown[row]?.cells ?? [])),
    cursor: { x: only?.x ?? columnOf(current, field.before.length), y: shown.indexOf(current) },
    usedRows: shown.length,
    hasMoreAbove: (shown[0] ?? current).start > 0,
    hasMoreBelow: lines.below(shown.at(-1) ?? current) !== undefined,
  };
}
