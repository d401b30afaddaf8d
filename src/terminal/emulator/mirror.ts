import { BLANK, CELL, Grid, harmless, type OnChange, PaneScreen } from '../cells/grid.ts';
import type { Emulator } from './emulator.ts';
import { encodeMarks, encodeRuns } from './frame-encoder.ts';
import { ScreenChanges } from './screen-changes.ts';
import {
  attributesOf,
  CODE_POINT,
  colourOf,
  EMPTY_CELL,
  HAS_EXTENDED,
  type Line,
  WORDS_PER_CELL,
} from './xterm/internals.ts';

/** A pane's screen in the process that has its emulator, where cells need not travel as frames. */
export class Mirror extends PaneScreen {
  private readonly changes = new ScreenChanges();

  constructor(private readonly id: string) {
    super();
  }

  /** With `isHasty` it looks only at the rows that the last output is thought to have changed. */
  copy(emulator: Emulator, isHasty: boolean, onChange: OnChange): void {
    const { changes } = this;
    const isFresh = changes.follow(emulator);
    if (isFresh) this.grid = new Grid(changes.columns, changes.rows);
    const { start, end } = isHasty && !isFresh ? emulator.rowsLastWritten : { start: 0, end: changes.rows };
    for (let y = start; y <= end && y < changes.rows; y++) {
      const line = emulator.line(y);
      if (!line || !changes.find(line, y)) continue;
      const { first, last } = changes;
      if (!this.copyPlainCells(line, y, first, last)) {
        const marks = encodeMarks(line, first, last);
        const runs = encodeRuns(line, first, last, changes.columns);
        this.put([y, first, runs, marks], this.id, emulator.links.addressesIn(marks));
      }
      onChange(y, first, last + 1);
    }
    this.cursor = emulator.cursor;
    this.hiddenCursor = this.cursor ? undefined : emulator.cursorPosition;
    this.pointer = emulator.pointer;
    this.title = emulator.title;
    this.keypad = emulator.keypad;
  }

  /** Gives up at a cell that is wide, holds several code points or is decorated. */
  private copyPlainCells({ _data: words }: Line, y: number, first: number, last: number): boolean {
    const { cells, columns } = this.grid;
    let to = (y * columns + first) * CELL;
    for (let from = first * WORDS_PER_CELL; from <= last * WORDS_PER_CELL; from += WORDS_PER_CELL, to += CELL) {
      const content = words[from] ?? 0;
      const foreground = words[from + 1] ?? 0;
      const background = words[from + 2] ?? 0;
      if ((content & ~CODE_POINT) !== EMPTY_CELL || background & HAS_EXTENDED) return false;
      cells[to] = harmless(content & CODE_POINT || BLANK);
      cells[to + 1] = colourOf(foreground);
      cells[to + 2] = colourOf(background);
      cells[to + 3] = attributesOf(foreground, background);
    }
    return true;
  }
}
