import type { Size } from '../../protocol/api.ts';
import type { Position } from '../../protocol/methods/panes.ts';
import { compare, type History, ifLoaded } from './history.ts';
import { partAt } from './line.ts';

/** What one row of the pane shows of a line: from `cell` up to `end`. A line's last row runs on to the pane's edge. */
export interface Row extends Position {
  end: number;
}

/**
 * The part of a history that a pane shows, and the cursor in it. Places are kept by line and cell, so they outlast a
 * resize. Any method may throw `NotLoaded`, and has changed nothing then.
 */
export class Viewport {
  top: Position;
  cursor: Position;
  /** The column that moving up and down aims for, across shorter rows. Infinite after `$`. */
  goal?: number;

  constructor(
    readonly history: History,
    public size: Size,
  ) {
    this.top = history.outline.screen;
    this.cursor = history.outline.cursor;
  }

  get isAtBottom(): boolean {
    return ifLoaded(() => compare(this.rowOf(this.top), this.lowestTop()) >= 0) ?? false;
  }

  /** As many as have arrived. */
  get rows(): Row[] {
    const rows: Row[] = [];
    ifLoaded(() => {
      for (let row: Row | undefined = this.rowOf(this.top); row; row = this.rowAfter(row))
        if (rows.push(row) === this.size.rows) break;
    });
    return rows;
  }

  resize(size: Size): void {
    if (size.columns === this.size.columns && size.rows === this.size.rows) return;
    this.size = size;
    ifLoaded(() => {
      this.top = this.topShowing(this.cursor, this.withinEnd(this.top));
    });
  }

  rowOf({ line, cell }: Position): Row {
    const starts = this.history.line(line).rowStarts(this.size.columns);
    const index = partAt(starts, cell);
    const start = starts[index] ?? 0;
    return { line, cell: start, end: starts[index + 1] ?? start + this.size.columns };
  }

  rowAfter({ line, end }: Row): Row | undefined {
    if (end < this.history.line(line).width) return this.rowOf({ line, cell: end });
    return line < this.history.lastLine ? this.rowOf({ line: line + 1, cell: 0 }) : undefined;
  }

  /** The row that is `count` below, or above if that is negative. It stops at either end. */
  rowFrom(position: Position, count: number): Row {
    let row = this.rowOf(position);
    for (let left = Math.abs(count); left > 0; left--) {
      const next = count > 0 ? this.rowAfter(row) : this.rowBefore(row);
      if (!next) break;
      row = next;
    }
    return row;
  }

  columnOf(position: Position): number {
    return Math.min(position.cell - this.rowOf(position).cell, this.size.columns - 1);
  }

  /** The glyph in a column of a row, or the blank there. */
  at({ line, cell, end }: Row, column: number): Position {
    return { line, cell: this.history.line(line).startOf(Math.min(cell + Math.max(0, column), end - 1)) };
  }

  /** Scrolls no more than it must. */
  moveTo(cursor: Position, goal?: number): void {
    this.set(this.topShowing(cursor, this.top), cursor, goal);
  }

  /** Puts a place that is out of sight in the middle, so that what is around it shows. */
  jumpTo(cursor: Position): void {
    const isInSight = compare(this.topShowing(cursor, this.top), this.rowOf(this.top)) === 0;
    this.set(isInSight ? this.top : this.withinEnd(this.rowFrom(cursor, -(this.size.rows >> 1))), cursor);
  }

  /** Moves the cursor by rows. It stays on the text, unless it `roams`. */
  moveBy(count: number, roams: boolean): void {
    const goal = this.goal ?? this.columnOf(this.cursor);
    this.moveTo(this.aim(this.rowFrom(this.cursor, count), goal, roams), goal);
  }

  /** Moves the text and the cursor together. */
  page(count: number, roams: boolean): void {
    const goal = this.goal ?? this.columnOf(this.cursor);
    const cursor = this.aim(this.rowFrom(this.cursor, count), goal, roams);
    this.set(this.topShowing(cursor, this.withinEnd(this.rowFrom(this.top, count))), cursor, goal);
  }

  /** Moves the text, and the cursor only to keep it in sight. */
  scroll(count: number, roams: boolean): void {
    const top = this.withinEnd(this.rowFrom(this.top, count));
    const bottom = this.rowFrom(top, this.size.rows - 1);
    const row = this.rowOf(this.cursor);
    const edge = compare(row, top) < 0 ? top : compare(row, bottom) > 0 ? bottom : undefined;
    const goal = this.goal ?? this.columnOf(this.cursor);
    this.set(top, edge ? this.aim(edge, goal, roams) : this.cursor, goal);
  }

  private set(top: Position, cursor: Position, goal?: number): void {
    this.top = top;
    this.cursor = cursor;
    this.goal = goal;
  }

  private rowBefore({ line, cell }: Row): Row | undefined {
    if (cell > 0) return this.rowOf({ line, cell: cell - 1 });
    return line > 0 ? this.rowOf({ line: line - 1, cell: Number.POSITIVE_INFINITY }) : undefined;
  }

  private aim(row: Row, column: number, roams: boolean): Position {
    if (roams && Number.isFinite(column)) return this.at(row, column);
    return this.at(row, Math.min(column, this.history.line(row.line).last - row.cell));
  }

  private topShowing(position: Position, from: Position): Row {
    const [top, row] = [this.rowOf(from), this.rowOf(position)];
    if (compare(row, top) < 0) return row;
    const highest = this.rowFrom(row, 1 - this.size.rows);
    return compare(highest, top) > 0 ? highest : top;
  }

  /** The screen as it was, unless the pane has become too small to show its last line. */
  private lowestTop(): Row {
    return this.topShowing(
      { line: this.history.lastLine, cell: Number.POSITIVE_INFINITY },
      this.history.outline.screen,
    );
  }

  private withinEnd(top: Position): Row {
    const lowest = this.lowestTop();
    return compare(top, lowest) > 0 ? lowest : this.rowOf(top);
  }
}
