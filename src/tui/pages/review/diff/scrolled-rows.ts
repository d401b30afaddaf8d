import type { Size } from '../../../../protocol/api.ts';
import type { Run } from '../../../../protocol/screen.ts';
import type { DrawnRows } from './drawn-rows.ts';
import { heightOf, type Look, linesOf } from './row-lines.ts';
import type { Row } from './rows.ts';
import { fitting } from './viewport.ts';

const LINE_NUMBER_DIGITS = 4;

/** Rows that are only read, from `top` on. Only those near the screen and near the end are measured. */
export class ScrolledRows {
  readonly top: number;
  /** The `top` that brings the last row into sight. */
  readonly lastTop: number;
  /** How many rows are in sight. */
  readonly shown: number;
  private readonly look: Look;

  constructor(
    private readonly rows: Row[],
    size: Size,
    look: Partial<Look>,
    top = 0,
  ) {
    this.look = { columns: size.columns, maxLines: Math.max(2, size.rows), digits: LINE_NUMBER_DIGITS, ...look };
    const count = rows.length;
    const measure = { count, heightOf: (index: number) => (rows[index] ? heightOf(rows[index], this.look) : 0) };
    const rowsFrom = (start: number, step: number): number => Math.max(1, fitting(measure, start, step, size.rows));
    this.lastTop = Math.max(0, count - rowsFrom(count - 1, -1));
    this.top = Math.min(top, this.lastTop);
    this.shown = rowsFrom(this.top, 1);
  }

  /** The last row may fit only in part. Rows that are not a diff's need no `drawn`. */
  lines(drawn?: DrawnRows): Run[][] {
    const { rows, top, look } = this;
    const end = top + this.shown + 1;
    drawn?.follow(rows, top, end, look);
    return rows.slice(top, end).flatMap((row) => drawn?.linesOf(row, look) ?? linesOf(row, look));
  }
}
