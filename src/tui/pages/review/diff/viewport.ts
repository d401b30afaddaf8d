import { lineOn, linesIn, type Row, type Side, textOf } from './rows.ts';

/** Rows kept in sight on either side of the cursor. */
const MARGIN_ROWS = 2;

interface Measure {
  count: number;
  /** Screen lines. */
  room: number;
  heightOf(index: number): number;
}

/** A cursor in rows of different heights. Only rows near the screen are ever measured, so their number is no cost. */
export class Viewport {
  cursor = 0;
  top = 0;

  constructor(private readonly measure: () => Measure) {}

  /** With `above`, scrolls so that just that many rows show above it. */
  moveTo(index: number, above?: number): void {
    const { count } = this.measure();
    this.cursor = Math.max(0, Math.min(count - 1, index));
    if (above !== undefined) this.top = Math.max(0, this.cursor - above);
  }

  /** Scrolls by a part of the screen, and takes the cursor along. */
  scroll(screens: number): void {
    this.settle();
    const measure = this.measure();
    const step = Math.sign(screens);
    const start = step > 0 ? this.top : this.top - 1;
    const rows = step * Math.max(1, fitting(measure, start, step, (measure.room - 1) * Math.abs(screens)));
    this.top = Math.max(0, this.top + rows);
    this.moveTo(this.cursor + rows);
  }

  /** Scrolls as little as will bring the cursor into sight. */
  settle(): void {
    const measure = this.measure();
    const { count, room } = measure;
    this.moveTo(this.cursor);
    const topFor = (last: number): number => last + 1 - Math.max(1, fitting(measure, last, -1, room));
    const below = Math.min(count - 1, this.cursor + MARGIN_ROWS);
    // The last file may be scrolled to the top like any other, but a diff that fits on the screen stays there.
    const wanted = count <= room && topFor(count - 1) <= 0 ? 0 : this.top;
    this.top = Math.max(0, Math.min(this.cursor, Math.max(wanted, topFor(below))));
  }

  /** Moves by rows, keeping some in sight above. */
  step(rows: number): void {
    this.moveTo(this.cursor + rows);
    if (rows < 0) this.top = Math.max(0, Math.min(this.top, this.cursor - MARGIN_ROWS));
  }
}

/** How many rows from `start` on fit in `room` lines. */
export function fitting({ count, heightOf }: Omit<Measure, 'room'>, start: number, step: number, room: number): number {
  let rows = 0;
  for (let at = start, used = 0; at >= 0 && at < count; at += step, rows++) {
    used += heightOf(at);
    if (used > room) break;
  }
  return rows;
}

/** Where the cursor was, in terms that outlast a refresh. */
export interface Bookmark {
  path?: string;
  kind: Row['kind'];
  text: string;
  line: number;
}

/** Many threads begin with the same name, so theirs is not their text. */
function labelOf(row: Row): string {
  return row.kind === 'thread' ? `${row.thread.id} ${row.index}` : textOf(row);
}

export function bookmarkAt(rows: Row[], index: number, side: Side): Bookmark | undefined {
  const row = lineOn(rows[index], side) ?? rows[index];
  return row && { path: row.file?.path, kind: row.kind, text: labelOf(row), line: lineNear(rows, index) };
}

/** The line of the new file that a row is about. */
export function lineNear(rows: Row[], index: number): number {
  const row = rows[index];
  if (row?.kind === 'thread') return Math.max(1, row.line?.new ?? row.thread.place?.line ?? 1);
  const step = row?.kind === 'comment' && rows[index - 1]?.kind !== 'file' ? -1 : 1;
  for (let at = index; rows[at] && rows[at]?.file === rows[index]?.file; at += step) {
    const line = lineOn(rows[at], 'new');
    if (line) return Math.max(1, line.new);
  }
  return 1;
}

/** The same row if it is still there, else the nearest line of its file, else the file that has taken its place. */
export function findBookmark(rows: Row[], { path, kind, text, line }: Bookmark): number | undefined {
  let best: { index: number; isSame: boolean; distance: number } | undefined;
  rows.forEach((row, index) => {
    if (row.file?.path !== path) return;
    const code = lineOn(row, 'new');
    const isSame = (code ? linesIn(row) : [row]).some((each) => each.kind === kind && labelOf(each) === text);
    const distance = code ? Math.abs(code.new - line) : Number.MAX_SAFE_INTEGER;
    if (!best || (isSame === best.isSame ? distance < best.distance : isSame)) best = { index, isSame, distance };
  });
  if (best || path === undefined) return best?.index;
  const next = rows.findIndex((row) => row.kind === 'file' && row.file.path > path);
  return next === -1 ? rows.findLastIndex((row) => row.kind === 'file') : next;
}
