import { sumBy } from 'es-toolkit';
import { printable } from '../../../base/text.ts';
import { isOneColumnEach } from '../../../terminal/cells/one-column.ts';
import { graphemes, widthOf } from '../../../terminal/cells/text.ts';

const TAB_COLUMNS = 4;
/** A longer paragraph is wrapped in pieces of about this size, so that a key costs the same however much was pasted. */
const PIECE_CHARS = 2000;
/** How far past its size a piece may run, to end with a word or at least with a glyph. */
const OVERRUN_CHARS = 64;

/** A place for the cursor: a glyph, or the end of a paragraph. */
export interface Cell {
  /** Its offset in the text. */
  at: number;
  shown: string;
  width: number;
}

/** A line on the screen. It ends where the next one starts. */
export interface Line {
  start: number;
  end: number;
  cells: Cell[];
}

export function widthIn(cells: Cell[]): number {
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
export class Lines {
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
