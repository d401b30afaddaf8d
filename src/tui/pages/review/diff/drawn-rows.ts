import { setImmediate as pause, setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Run } from '../../../../protocol/screen.ts';
import { type Emphasis, type Look, linesOf } from './row-lines.ts';
import { type LineRow, linesIn, type Row } from './rows.ts';
import type { Syntax } from './syntax/syntax.ts';

/** Three screens of the tallest terminal that is likely. */
const MAX_KEPT_ROWS = 600;
/** Work on other screens waits this long, so as not to take a core from the one that is on its way to the terminal. */
const FRAME_MS = 8;
/** How many rows are drawn ahead between two looks at the keyboard. */
const ROWS_AT_A_TIME = 16;

/**
 * Draws the rows of one diff. No key waits for syntax colours: a row is drawn without any that it lacks, and again when
 * it has them. While the user reads, the screens on either side are made ready, so that scrolling shows no such row.
 */
export class DrawnRows {
  private readonly kept = new LRUCache<Row, Run[][]>({ max: MAX_KEPT_ROWS });
  private keptFor: unknown[] = [];
  private wanted?: { shown: Row[]; near: Row[]; look: Look };
  private isWorking = false;

  constructor(
    private readonly syntax: Syntax | undefined,
    private readonly onColoured: () => void,
  ) {}

  /** Call it before each drawing. The rows on the screen are from `top` to `end`. */
  follow(rows: Row[], top: number, end: number, look: Look): void {
    const { columns, maxLines, digits, isSideBySide, search, tints } = look;
    const basis = [columns, maxLines, digits, isSideBySide, search, tints?.['+'].line];
    if (basis.some((each, at) => each !== this.keptFor[at])) this.kept.clear();
    this.keptFor = basis;
    const near = [...rows.slice(end, 2 * end - top), ...rows.slice(Math.max(0, 2 * top - end), top)];
    this.wanted = { shown: rows.slice(top, end), near, look };
    if (!this.isWorking) void this.work();
  }

  linesOf(row: Row, look: Look, emphasis?: Emphasis): Run[][] {
    const kept = !emphasis && this.kept.get(row);
    if (kept) return kept;
    const lines = linesOf(row, { ...look, syntax: this.syntax }, emphasis);
    // Only code is sure to look the same the next time.
    if (!emphasis && linesIn(row).length > 0 && !this.plainIn([row])) this.kept.set(row, lines);
    return lines;
  }

  private plainIn(rows: Row[]): LineRow | undefined {
    return rows.flatMap(linesIn).find((line) => this.syntax?.isDue(line));
  }

  private async work(): Promise<void> {
    this.isWorking = true;
    await pause();
    await this.syntax?.load();
    while (this.wanted) {
      const { shown, near, look } = this.wanted;
      const plain = this.plainIn(shown);
      if (plain) {
        this.syntax?.colour(plain);
        if (!this.plainIn(shown)) this.onColoured();
        await pause();
      } else await this.prepare(near, look);
    }
    this.isWorking = false;
  }

  /** It gives way as soon as the screen has been drawn again. */
  private async prepare(rows: Row[], look: Look): Promise<void> {
    this.wanted = undefined;
    await sleep(FRAME_MS, undefined, { ref: false });
    const missing = rows.filter((row) => !this.kept.has(row));
    for (let at = 0; at < missing.length && !this.wanted; at += ROWS_AT_A_TIME) {
      for (const row of missing.slice(at, at + ROWS_AT_A_TIME)) {
        for (const line of linesIn(row)) this.syntax?.colour(line);
        this.linesOf(row, look);
      }
      await pause();
    }
  }
}
