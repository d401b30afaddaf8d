import type { Run } from '../../protocol/screen.ts';
import type { Layer } from '../draw/compositor.ts';
import type { Regions } from '../draw/regions.ts';
import { glyphsOf, gridOf, type Span, styled, wrap } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import type { Hint } from '../views/key-hints.tsx';
import { PageHints, PageTitle, type TitleProps } from '../views/page-chrome.tsx';

export const CURSOR: Span = ['▌', styled('cyan')];

/** A page's layers: a title and hints by Ink, and between them lines that go straight into grids. */
export class PageFrame {
  readonly layers: Layer[] = [];
  readonly body: Rect;

  constructor(
    private readonly screen: Rect,
    private readonly regions: Regions,
  ) {
    this.body = { ...screen, y: screen.y + 1, rows: screen.rows - 2 };
  }

  /** The last `kept` hints stay on a narrow screen: usually the way out, and the way to the rest. */
  chrome(title: Omit<TitleProps, 'columns'>, hints: Hint[], kept = 2): void {
    const { screen, regions } = this;
    const { columns } = screen;
    const last = screen.y + screen.rows - 1;
    this.layers.push(
      { rect: { ...screen, rows: 1 }, grid: regions.draw(PageTitle, { ...title, columns }, columns) },
      { rect: { ...screen, y: last, rows: 1 }, grid: regions.draw(PageHints, { hints, kept, columns }, columns) },
    );
  }

  lines(rect: Rect, lines: Run[][]): void {
    this.layers.push({ rect, grid: gridOf(lines.slice(0, rect.rows), rect.columns, this.regions.withColour) });
  }

  /** Wrapped, with a margin. Returns `scroll`, or less if the text ends before that. */
  text(rect: Rect, paragraphs: Span[][], scroll = 0): number {
    const inside = { ...rect, x: rect.x + 1, columns: rect.columns - 2 };
    const lines = paragraphs.flatMap((spans) => wrap(glyphsOf(spans), inside.columns, true));
    const top = Math.max(0, Math.min(scroll, lines.length - rect.rows));
    const shown = lines.slice(top, top + rect.rows);
    if (top + rect.rows < lines.length) shown[rect.rows - 1] = glyphsOf([['↓ more', styled('cyan')]]);
    this.lines(inside, shown);
    return top;
  }
}

/** The part of a list that fits in `rows`, around its current item. */
export function windowOf(count: number, current: number, rows: number): [first: number, end: number] {
  const first = Math.max(0, Math.min(count - rows, current - Math.floor(rows / 2)));
  return [first, Math.min(count, first + rows)];
}
