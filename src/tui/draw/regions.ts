import chalk from 'chalk';
import { renderToString } from 'ink';
import { type ComponentType, createElement } from 'react';
import { isOneColumnEach } from '../one-column.ts';
import { graphemes, widthOf } from '../text.ts';
import { Grid } from './grid.ts';
import { applyCode, PLAIN } from './sgr.ts';

/** Enough for every row and title in both its focused and unfocused form. */
const MAX_CACHED = 300;

// Ink draws to memory, so what it would guess from our stdout, or from CI being set, does not apply. Sixteen
// colours are the ones that follow the user's theme.
chalk.level = 1;

function toGrid(ansi: string, columns: number, withColour: boolean): Grid {
  const lines = ansi.split('\n');
  const grid = new Grid(columns, lines.length);
  const style = { ...PLAIN };
  lines.forEach((line, y) => {
    let x = 0;
    line.split(/\x1b\[([\d;]*)m/).forEach((part, index) => {
      if (index % 2 === 1) {
        for (const code of part.split(';')) applyCode(style, Number(code));
        return;
      }
      const [foreground, background] = withColour ? [style.foreground, style.background] : [0, 0];
      if (isOneColumnEach(part)) {
        x = grid.put(x, y, [part, foreground, background, style.attributes]);
        return;
      }
      for (const glyph of graphemes(part)) {
        const width = Math.min(2, widthOf(glyph));
        if (width > 0) x = grid.put(x, y, [glyph, foreground, background, style.attributes, width]);
      }
    });
  });
  return grid;
}

/** Has Ink draw views to memory. A view is a pure function of its props, so it is drawn only when they are new. */
export class Regions {
  private readonly cache = new Map<string, Grid>();
  private readonly viewNumbers = new Map<unknown, number>();

  constructor(readonly withColour: boolean) {}

  draw<Props extends object>(view: ComponentType<Props>, props: Props, columns: number): Grid {
    if (!this.viewNumbers.has(view)) this.viewNumbers.set(view, this.viewNumbers.size);
    const key = JSON.stringify([this.viewNumbers.get(view), columns, props]);
    const grid =
      this.cache.get(key) ?? toGrid(renderToString(createElement(view, props), { columns }), columns, this.withColour);
    // A Map keeps the order of insertion, so its first key is the one least recently used.
    this.cache.delete(key);
    this.cache.set(key, grid);
    if (this.cache.size > MAX_CACHED) this.cache.delete(this.cache.keys().next().value ?? key);
    return grid;
  }
}
