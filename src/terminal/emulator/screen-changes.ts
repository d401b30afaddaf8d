import type { Emulator } from './emulator.ts';
import { HAS_EXTENDED, IS_COMBINED, type Line, WORDS_PER_CELL, widthAt } from './xterm/internals.ts';

/** Keeps a copy of an emulator's cells, to find those that have changed since they were last looked at. */
export class ScreenChanges {
  /** The columns that `find` found, both included. */
  first = 0;
  last = 0;
  columns = 0;
  rows = 0;
  private seen = new Uint32Array(0);
  /** What a cell's words don't show, by the cell's offset. */
  private seenExtras = new Map<number, string>();
  /** Each run of a program has its own, and numbers its links afresh. */
  private emulator?: Emulator;

  /** Returns whether it starts afresh, with every cell counting as changed. */
  follow(emulator: Emulator): boolean {
    const { columns, rows } = emulator.size;
    if (columns === this.columns && rows === this.rows && emulator === this.emulator) return false;
    this.emulator = emulator;
    this.columns = columns;
    this.rows = rows;
    // No real cell has these bits.
    this.seen = new Uint32Array(columns * rows * WORDS_PER_CELL).fill(0xffffffff);
    this.seenExtras.clear();
    return true;
  }

  /** The rows at the bottom also stay as they were. */
  moveUp(rows: number): void {
    const words = rows * this.columns * WORDS_PER_CELL;
    const firstKept = this.seen.length - words;
    this.seen.copyWithin(0, words);
    if (this.seenExtras.size === 0) return;
    const extras = [...this.seenExtras];
    this.seenExtras = new Map([
      ...extras.filter(([at]) => at >= firstKept),
      ...extras.filter(([at]) => at >= words).map(([at, text]): [number, string] => [at - words, text]),
    ]);
  }

  /** Returns whether the line differs from what row `y` was. */
  find(line: Line, y: number): boolean {
    const { seen, columns } = this;
    const cells = line._data;
    let first = -1;
    let last = -1;
    for (let x = 0, from = 0, to = y * columns * WORDS_PER_CELL; x < columns; x++, from += 3, to += 3) {
      const content = cells[from] ?? 0;
      const background = cells[from + 2] ?? 0;
      const hasExtras = ((content & IS_COMBINED) | (background & HAS_EXTENDED)) !== 0;
      const same = content === seen[to] && cells[from + 1] === seen[to + 1] && background === seen[to + 2];
      if (same && (!hasExtras || this.seenExtras.get(to) === extrasAt(line, x))) continue;
      seen[to] = content;
      seen[to + 1] = cells[from + 1] ?? 0;
      seen[to + 2] = background;
      if (hasExtras) this.seenExtras.set(to, extrasAt(line, x));
      if (first === -1) first = x;
      last = x;
    }
    if (first === -1) return false;
    // It must not cut a wide character in two, neither a new one nor one that is still shown.
    this.first = first > 0 && widthAt(cells, first - 1) === 2 ? first - 1 : first;
    this.last = last + 1 < columns && widthAt(cells, last + 1) === 0 ? last + 1 : last;
    return true;
  }
}

function extrasAt(line: Line, x: number): string {
  const extended = line._extendedAttrs[x];
  return `${extended?._ext} ${extended?._urlId} ${line._combined[x]}`;
}
