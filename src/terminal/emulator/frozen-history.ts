import type { HistoryOutline, HistoryPage, Position } from '../../protocol/methods/panes.ts';
import type { Mark, Run } from '../../protocol/screen.ts';
import type { Emulator } from './emulator.ts';
import { encodeMarks, encodeRuns } from './frame-encoder.ts';
import type { Hyperlinks } from './hyperlinks.ts';
import { EMPTY_CELL, type Line, WORDS_PER_CELL, widthAt } from './xterm/internals.ts';
import type { PackedLine } from './xterm/scrollback.ts';

/** A page ends with the first line that takes it to this many rows. It takes a few milliseconds to encode. */
const PAGE_ROWS = 500;
/** A line that would take it beyond this many is cut. */
const MAX_PAGE_ROWS = 1000;

const SPACE = EMPTY_CELL | 0x20;

/** Up to the last cell that is not a plain blank. */
function usedCells({ _data: cells }: Line, columns: number): number {
  let at = columns * WORDS_PER_CELL;
  while (at > 0 && (cells[at - 3] === EMPTY_CELL || cells[at - 3] === SPACE) && !cells[at - 2] && !cells[at - 1])
    at -= WORDS_PER_CELL;
  return at / WORDS_PER_CELL;
}

/**
 * A pane's history and screen, held as they were. So that it is quick however long the history is, it shares the
 * emulator's packed rows, and encodes a page only when asked.
 */
export class FrozenHistory {
  readonly outline: HistoryOutline;
  /** Its size unpacked, which is well above what it holds. */
  readonly bytes: number;
  private readonly columns: number;
  private readonly rows: PackedLine[];
  private readonly links: Hyperlinks;
  private readonly pageRows: number[] = [];

  constructor(emulator: Emulator) {
    const { cursor, size } = emulator;
    const rows = emulator.allLines();
    const screenTop = rows.length - size.rows;
    // The blank rows at the foot of the screen go, unless the cursor is among them.
    const isNeeded = (row: PackedLine, y: number): boolean =>
      y <= screenTop + (cursor?.[1] ?? 0) || usedCells(row.unpack(), size.columns) > 0;
    rows.length = rows.findLastIndex(isNeeded) + 1;
    this.columns = size.columns;
    this.rows = rows;
    this.links = emulator.links;
    this.bytes = rows.length * this.columns * WORDS_PER_CELL * Uint32Array.BYTES_PER_ELEMENT;
    this.outline = this.paginate(screenTop, cursor ? screenTop + cursor[1] : rows.length - 1, cursor?.[0] ?? 0);
  }

  /** Undefined if there is no such page. */
  page(number: number): HistoryPage | undefined {
    const [first, end = this.rows.length] = this.pageRows.slice(number, number + 2);
    if (first === undefined) return undefined;
    const lines: Run[][] = [];
    const marks: Record<number, Mark[]> = {};
    let cell = 0;
    this.rows.slice(first, end).forEach((packed, index) => {
      const row = packed.unpack(this.columns);
      if (index === 0 || !row.isWrapped) {
        lines.push([]);
        cell = 0;
      }
      const [line, cells] = [lines.length - 1, this.cellsIn(first + index, row)];
      lines[line]?.push(...encodeRuns(row, 0, cells - 1, this.columns));
      for (const [x, ...rest] of encodeMarks(row, 0, cells - 1)) {
        marks[line] ??= [];
        marks[line].push([cell + x, ...rest]);
      }
      cell += cells;
    });
    const links = this.links.addressesIn(Object.values(marks).flat());
    return { lines, isCut: this.rows[end]?.isWrapped ?? false, marks, links };
  }

  /** How many of a row's cells belong to its line. */
  private cellsIn(y: number, row = this.rows[y]?.unpack(this.columns)): number {
    const { columns } = this;
    const next = this.rows[y + 1];
    if (!row) return 0;
    // A row of blanks that a line wrapped onto keeps one, so that the line still takes as many rows.
    if (!next?.isWrapped) return Math.max(row.isWrapped ? 1 : 0, usedCells(row, columns));
    // A wide glyph that did not fit has left a gap.
    const isGap = row._data[(columns - 1) * WORDS_PER_CELL] === EMPTY_CELL && widthAt(next.unpack(1)._data, 0) === 2;
    return isGap ? columns - 1 : columns;
  }

  private paginate(screenTop: number, cursorRow: number, cursorColumn: number): HistoryOutline {
    const pageStarts: number[] = [];
    let [line, lineRow] = [-1, 0];
    const startOf = (y: number): Position => {
      let cell = 0;
      for (let above = lineRow; above < y; above++) cell += this.cellsIn(above);
      return { line, cell };
    };
    let screen: Position = { line: 0, cell: 0 };
    let cursor = screen;
    this.rows.forEach(({ isWrapped }, y) => {
      const pageRows = y - (this.pageRows.at(-1) ?? Number.NEGATIVE_INFINITY);
      const startsPage = pageRows >= (isWrapped ? MAX_PAGE_ROWS : PAGE_ROWS);
      if (startsPage || !isWrapped) {
        line++;
        lineRow = y;
      }
      if (startsPage) {
        this.pageRows.push(y);
        pageStarts.push(line);
      }
      if (y === screenTop) screen = startOf(y);
      if (y === cursorRow) cursor = { line, cell: startOf(y).cell + cursorColumn };
    });
    return { lineCount: line + 1, pageStarts, screen, cursor };
  }
}
