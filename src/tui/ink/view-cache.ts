import { Box } from 'ink';
import { LRUCache } from 'lru-cache';
import { type ComponentType, createElement } from 'react';
import type { Grid } from '../../terminal/cells/grid.ts';
import { createInkRoot } from './ink-root.ts';

/** Enough for every row and title in both its focused and unfocused form. */
const MAX_CACHED = 300;

/** Has Ink draw views to memory. A view is a pure function of its props, so it is drawn only when they are new. */
export class ViewCache {
  private readonly cache = new LRUCache<string, Grid>({ max: MAX_CACHED });
  private readonly root = createInkRoot(() => {});
  private readonly viewNumbers = new Map<unknown, number>();

  constructor(readonly withColour: boolean) {}

  draw<Props extends object>(view: ComponentType<Props>, props: Props, columns: number): Grid {
    if (!this.viewNumbers.has(view)) this.viewNumbers.set(view, this.viewNumbers.size);
    const key = JSON.stringify([this.viewNumbers.get(view), columns, props]);
    const known = this.cache.get(key);
    if (known) return known;
    this.root.render(createElement(Box, { key, width: columns, flexDirection: 'column' }, createElement(view, props)));
    const grid = this.root.draw(this.withColour);
    this.cache.set(key, grid);
    return grid;
  }
}
