import type { Addresses, Cursor, Decoration, Frame, PointerMode, Run, Span } from '../../protocol/screen.ts';
import { DECORATION_SHIFT, decorationOf, numberFor } from './decorations.ts';

/** A cell is its glyph, foreground, background and attributes. */
export const CELL = 4;
export const BLANK = 0x20;
/** In a glyph word: the glyph also covers the next cell, whose own word is then TAIL. */
export const WIDE = 0x40000000;
export const TAIL = 0;

/** Glyphs of several code points are numbered from the end of Unicode. */
const FIRST_CLUSTER = 0x110000;
/** Beyond this many, a new one shows as its first code point. */
const MAX_CLUSTERS = 50_000;
const clusters: string[] = [];
const clusterNumbers = new Map<string, number>();

/** The last line of defence: whatever is put in a grid, no control character gets from it to the terminal. */
export function harmless(code: number): number {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) ? 0xfffd : code;
}

function glyphFor(text: string): number {
  const first = text.codePointAt(0) ?? BLANK;
  if (text.length <= (first > 0xffff ? 2 : 1) || /\p{Cc}/u.test(text)) return harmless(first);
  let number = clusterNumbers.get(text);
  if (number === undefined && clusters.length < MAX_CLUSTERS) {
    number = FIRST_CLUSTER + clusters.push(text) - 1;
    clusterNumbers.set(text, number);
  }
  return number ?? first;
}

export function isCluster(glyph: number): boolean {
  return (glyph & ~WIDE) >= FIRST_CLUSTER;
}

export function textOf(glyph: number): string {
  const code = glyph & ~WIDE;
  return code >= FIRST_CLUSTER ? (clusters[code - FIRST_CLUSTER] ?? ' ') : String.fromCodePoint(code);
}

export function blankCells(count: number): Uint32Array {
  const cells = new Uint32Array(count * CELL);
  for (let at = 0; at < cells.length; at += CELL) cells[at] = BLANK;
  return cells;
}

/** A rectangle of styled cells: a pane's screen, or something that Ink drew. */
export class Grid {
  constructor(
    readonly columns: number,
    readonly rows: number,
    readonly cells: Uint32Array = blankCells(columns * rows),
  ) {}

  /** How many rows there are down to the last that has a glyph. */
  get usedRows(): number {
    let at = this.cells.length - CELL;
    while (at >= 0 && this.cells[at] === BLANK) at -= CELL;
    return at < 0 ? 0 : Math.floor(at / CELL / this.columns) + 1;
  }

  /** It shares these cells, and so changes with them. */
  from(top: number): Grid {
    return top > 0 ? new Grid(this.columns, this.rows - top, this.cells.subarray(top * this.columns * CELL)) : this;
  }

  /** The rows at the bottom also stay as they were. */
  moveUp(rows: number): void {
    this.cells.copyWithin(0, rows * this.columns * CELL);
  }

  /** Returns the column after the run. What falls outside is dropped. */
  put(x: number, y: number, run: Run): number {
    const text = run[0];
    const width = run[4];
    if (width !== undefined) {
      this.set(x, y, glyphFor(text) | (width === 2 ? WIDE : 0), run);
      if (width === 2) this.set(x + 1, y, TAIL, run);
      return x + width;
    }
    for (let index = 0; index < text.length; index++) {
      const code = text.codePointAt(index) ?? BLANK;
      if (code > 0xffff) index++;
      this.set(x++, y, harmless(code), run);
    }
    return x;
  }

  /** For cells that have just been put. */
  decorate(from: number, y: number, columns: number, decoration: Decoration): void {
    const number = numberFor(decoration);
    for (let x = from; x < Math.min(from + columns, this.columns); x++) {
      const at = (y * this.columns + x) * CELL + 3;
      this.cells[at] = (this.cells[at] ?? 0) | (number << DECORATION_SHIFT);
    }
  }

  private set(x: number, y: number, glyph: number, run: Run): void {
    if (x >= this.columns || y >= this.rows) return;
    const at = (y * this.columns + x) * CELL;
    this.cells[at] = glyph;
    this.cells[at + 1] = run[1];
    this.cells[at + 2] = run[2];
    this.cells[at + 3] = run[3];
  }
}

/** Hears of each stretch of a row that may have changed. */
export type OnChange = (y: number, from: number, to: number) => void;

/** A client's copy of one pane, kept up by frames. */
export class PaneScreen {
  grid = new Grid(0, 0);
  cursor: Cursor | null = null;
  hiddenCursor: Frame['hiddenCursor'];
  pointer: PointerMode = 'none';
  title = '';
  keypad = false;

  apply(frame: Frame, onChange?: OnChange): void {
    if (frame.size) this.grid = new Grid(...frame.size);
    if (frame.scroll) {
      this.grid.moveUp(frame.scroll);
      for (let y = 0; y < this.grid.rows; y++) onChange?.(y, 0, this.grid.columns);
    }
    for (const span of frame.spans) {
      const end = this.put(span, frame.id, frame.links);
      if (!frame.scroll) onChange?.(span[0], span[1], end);
    }
    this.cursor = frame.cursor;
    this.hiddenCursor = frame.hiddenCursor;
    this.pointer = frame.pointer ?? this.pointer;
    this.title = frame.title ?? this.title;
    this.keypad = frame.keypad ?? this.keypad;
  }

  /** Returns the column after the span. */
  protected put([y, start, runs, marks]: Span, id: string, links?: Addresses): number {
    let x = start;
    for (const run of runs) x = this.grid.put(x, y, run);
    for (const mark of marks ?? []) this.grid.decorate(mark[0], y, mark[1], decorationOf(mark, id, links));
    return x;
  }
}
