import type { Client } from '../../client/client.ts';
import type { HistoryOutline, HistoryPage, Position } from '../../protocol/methods/panes.ts';
import { decorationOf } from '../../terminal/cells/decorations.ts';
import { type Decorated, Line, partAt } from './line.ts';

/** More at once would queue in front of the other panes' frames on a slow link. */
const PAGES_IN_FLIGHT = 4;

/** Thrown on touching a line that has not arrived. Whoever catches it can fetch the line, and try again. */
export class NotLoaded {
  constructor(readonly line: number) {}
}

export function ifLoaded<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (thrown) {
    if (thrown instanceof NotLoaded) return undefined;
    throw thrown;
  }
}

export function compare(one: Position, other: Position): number {
  return one.line - other.line || one.cell - other.cell;
}

export interface Page {
  /** The number of its first line. */
  first: number;
  lines: Line[];
  /** All its lines. Searching this is far quicker than searching each. */
  text: string;
}

/** A pane's history and screen as they were at one moment, of which some pages have arrived. */
export class History {
  private readonly pages: (Page | undefined)[];
  private readonly fetching = new Map<number, Promise<void>>();

  constructor(
    private readonly pane: string,
    readonly outline: HistoryOutline,
    lastPages: HistoryPage[],
    private readonly fetchPage: (page: number) => Promise<HistoryPage>,
  ) {
    this.pages = outline.pageStarts.map(() => undefined);
    for (const [index, page] of lastPages.entries()) this.store(this.pages.length - lastPages.length + index, page);
  }

  get lastLine(): number {
    return this.outline.lineCount - 1;
  }

  get isComplete(): boolean {
    return !this.pages.includes(undefined);
  }

  /** Those that have arrived, in order. */
  get loaded(): Page[] {
    return this.pages.filter((page) => page !== undefined);
  }

  pageWith(line: number): Page {
    const page = this.pages[this.pageOf(line)];
    if (!page) throw new NotLoaded(line);
    return page;
  }

  line(number: number): Line {
    const { first, lines } = this.pageWith(number);
    const line = lines[number - first];
    if (!line) throw new RangeError(`The history has no line ${number}.`);
    return line;
  }

  /** Fetches what is missing within `reach` lines of one, the nearest first. */
  async load(line: number, reach: number, onPage?: () => void): Promise<void> {
    const centre = this.pageOf(line);
    const wanted: number[] = [];
    for (let page = this.pageOf(line - reach); page <= this.pageOf(line + reach); page++)
      if (!this.pages[page]) wanted.push(page);
    wanted.sort((one, other) => Math.abs(one - centre) - Math.abs(other - centre));
    const work = async (): Promise<void> => {
      for (let page = wanted.shift(); page !== undefined; page = wanted.shift()) {
        await this.fetch(page);
        onPage?.();
      }
    };
    await Promise.all(Array.from({ length: PAGES_IN_FLIGHT }, work));
  }

  private fetch(page: number): Promise<void> {
    const fetching =
      this.fetching.get(page) ??
      this.fetchPage(page)
        .then((fetched) => this.store(page, fetched))
        .finally(() => this.fetching.delete(page));
    this.fetching.set(page, fetching);
    return fetching;
  }

  private store(page: number, fetched: HistoryPage): void {
    const { isCut, marks, links } = fetched;
    const lines = fetched.lines.map((runs, index, all) => {
      const decorations = marks?.[index]?.map(
        (mark): Decorated => [mark[0], mark[0] + mark[1], decorationOf(mark, this.pane, links)],
      );
      return new Line(runs, isCut && index === all.length - 1, decorations);
    });
    const text = lines.map((line) => line.text).join('\n');
    this.pages[page] = { first: this.outline.pageStarts[page] ?? 0, lines, text };
  }

  private pageOf(line: number): number {
    return partAt(this.outline.pageStarts, line);
  }
}

/** The server keeps its snapshot until `signal` fires, and nothing more is fetched after that. */
export async function openHistory(client: Client, session: string, signal: AbortSignal): Promise<History> {
  // It fails only where there is nothing left to free.
  signal.addEventListener('abort', () => void client.call('closeHistory', { session }).catch(() => {}));
  const { lastPages, ...outline } = await client.call('openHistory', { session });
  return new History(session, outline, lastPages, async (page) => {
    signal.throwIfAborted();
    return client.call('readHistory', { session, page });
  });
}
