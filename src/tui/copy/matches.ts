import { sumBy } from 'es-toolkit';
import type { Position } from '../../protocol/scrollback/methods.ts';
import { TextSearch } from '../widgets/text-search.ts';
import type { History, Page } from './history.ts';
import type { Line } from './line.ts';
import type { Direction } from './motions.ts';
import type { Cells } from './viewport.ts';

/** Counting stops here, or one letter in a long history would hold up the next key. */
const MAX_COUNTED = 9999;

/** Where some text is in a history. */
export class Matches {
  private readonly search: TextSearch;
  private readonly counts = new Map<Page, number>();

  constructor(
    private readonly history: History,
    readonly text: string,
  ) {
    this.search = new TextSearch(text);
  }

  in(line: Line): Cells[] {
    if (this.search.firstIn(line.text) === -1) return [];
    return this.search.rangesIn(line.text).map(([from, to]) => [line.cellAt(from), line.after(line.cellAt(to - 1))]);
  }

  /** The nearest one beyond a place, going round at the end. */
  next(from: Position, direction: Direction): Position | undefined {
    const { lineCount } = this.history.outline;
    for (let passed = 0; passed <= lineCount; passed++) {
      const line = (from.line + passed * direction + lineCount) % lineCount;
      const page = this.history.pageWith(line);
      if (this.countIn(page) === 0) {
        passed += direction === 1 ? page.first + page.lines.length - 1 - line : line - page.first;
        continue;
      }
      const found = this.in(this.history.line(line));
      const beyond = passed > 0 ? found : found.filter(([cell]) => (cell - from.cell) * direction > 0);
      const nearest = beyond.at(direction === 1 ? 0 : -1);
      if (nearest) return { line, cell: nearest[0] };
    }
    return undefined;
  }

  /** As in "match 3 of 17", or with the cursor elsewhere, "17 matches". */
  summary(cursor: Position): string {
    let total = 0;
    for (const page of this.history.loaded) {
      total += this.countIn(page);
      if (total > MAX_COUNTED) return `${MAX_COUNTED}+ matches`;
    }
    if (!this.history.isComplete) return total > 0 ? `${total}+ matches` : 'searching…';
    const index = this.in(this.history.line(cursor.line)).findIndex(([cell]) => cell === cursor.cell);
    if (index !== -1) return `match ${this.countAbove(cursor.line) + index + 1} of ${total}`;
    return total === 1 ? '1 match' : `${total || 'no'} matches`;
  }

  private countIn(page: Page): number {
    const count = this.counts.get(page) ?? this.search.rangesIn(page.text).length;
    this.counts.set(page, count);
    return count;
  }

  private countAbove(line: number): number {
    const { first, lines } = this.history.pageWith(line);
    const pages = this.history.loaded.filter((page) => page.first < first);
    return (
      sumBy(pages, (page) => this.countIn(page)) + sumBy(lines.slice(0, line - first), (each) => this.in(each).length)
    );
  }
}
