import type { Cursor, Frame, PointerMode } from '../../protocol/panes/screen.ts';
import { decorationOf } from './decorations.ts';
import { Grid } from './grid.ts';

/** A client's copy of one pane, kept up by frames. */
export class PaneScreen {
  grid = new Grid(0, 0);
  cursor: Cursor | null = null;
  hiddenCursor: Frame['hiddenCursor'];
  pointer: PointerMode = 'none';
  title = '';
  keypad = false;

  /** `onChange` hears of each stretch of a row that may have changed. */
  apply(frame: Frame, onChange?: (y: number, from: number, to: number) => void): void {
    if (frame.size) this.grid = new Grid(...frame.size);
    if (frame.scroll) {
      this.grid.moveUp(frame.scroll);
      for (let y = 0; y < this.grid.rows; y++) onChange?.(y, 0, this.grid.columns);
    }
    for (const [y, start, runs, marks] of frame.spans) {
      let x = start;
      for (const run of runs) x = this.grid.put(x, y, run);
      for (const mark of marks ?? [])
        this.grid.decorate(mark[0], y, mark[1], decorationOf(mark, frame.id, frame.links));
      if (!frame.scroll) onChange?.(y, start, x);
    }
    this.cursor = frame.cursor;
    this.hiddenCursor = frame.hiddenCursor;
    this.pointer = frame.pointer ?? this.pointer;
    this.title = frame.title ?? this.title;
    this.keypad = frame.keypad ?? this.keypad;
  }
}
