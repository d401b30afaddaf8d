// Clusters and decorations are numbered by each process for itself, so a grid travels as text.

import type { DecoratedCells, Run, SceneLayer } from '../../protocol/screen.ts';
import type { Layer } from './compositor.ts';
import { DECORATION_SHIFT, decorationIn } from './decorations.ts';
import { CELL, Grid, isCluster, TAIL, textOf, WIDE } from './grid.ts';

const PLAIN_ATTRIBUTES = (1 << DECORATION_SHIFT) - 1;

function encodeRow(cells: Uint32Array): [Run[], DecoratedCells[]] {
  const runs: Run[] = [];
  const decorated: DecoratedCells[] = [];
  let open: Run | undefined;
  for (let x = 0, at = 0; at < cells.length; x++, at += CELL) {
    const glyph = cells[at] ?? TAIL;
    const word = cells[at + 3] ?? 0;
    const decoration = word > PLAIN_ATTRIBUTES ? decorationIn(word) : undefined;
    const last = decorated.at(-1);
    if (decoration && last?.[2] === decoration && last[0] + last[1] === x) last[1]++;
    else if (decoration) decorated.push([x, 1, decoration]);
    if (glyph === TAIL && (cells[at - CELL] ?? 0) & WIDE) continue;

    // Half of a wide character shows as a blank.
    const isWhole = glyph !== TAIL && !(glyph & WIDE && cells[at + CELL] !== TAIL);
    const text = isWhole ? textOf(glyph) : ' ';
    const [foreground, background, attributes] = [cells[at + 1] ?? 0, cells[at + 2] ?? 0, word & PLAIN_ATTRIBUTES];
    if (isWhole && (glyph & WIDE || isCluster(glyph))) {
      runs.push([text, foreground, background, attributes, glyph & WIDE ? 2 : 1]);
      open = undefined;
    } else if (open?.[1] === foreground && open[2] === background && open[3] === attributes) {
      open[0] += text;
    } else {
      open = [text, foreground, background, attributes];
      runs.push(open);
    }
  }
  return [runs, decorated];
}

function isSame(one: Uint32Array, other: Uint32Array, from: number, to: number): boolean {
  for (let at = from; at < to; at++) if (one[at] !== other[at]) return false;
  return true;
}

/** Remembers the layers of the last scene, so that the next takes only the rows that have changed. */
export class LayerEncoder {
  private readonly sent: Grid[] = [];

  next(layers: Layer[]): SceneLayer[] {
    this.sent.splice(layers.length);
    return layers.map(({ rect, grid: { columns, rows, cells } }, index) => {
      const layer: SceneLayer = { rect, rows: [] };
      let sent = this.sent[index];
      if (sent?.columns !== columns || sent.rows !== rows) {
        sent = new Grid(columns, rows);
        layer.size = [columns, rows];
      }
      for (let y = 0; y < rows; y++) {
        const [from, to] = [y * columns * CELL, (y + 1) * columns * CELL];
        if (!isSame(cells, sent.cells, from, to)) layer.rows.push([y, ...encodeRow(cells.subarray(from, to))]);
      }
      if (layer.rows.length > 0) sent.cells.set(cells.subarray(0, sent.cells.length));
      this.sent[index] = sent;
      return layer;
    });
  }
}

/** It reuses the grids of the last scene's layers. */
export function decodeLayers(layers: SceneLayer[], last: Layer[]): Layer[] {
  return layers.map(({ rect, size, rows }, index) => {
    const grid = size ? new Grid(...size) : (last[index]?.grid ?? new Grid(0, 0));
    for (const [y, runs, decorated] of rows) {
      let x = 0;
      for (const run of runs) x = grid.put(x, y, run);
      for (const [from, columns, decoration] of decorated) grid.decorate(from, y, columns, decoration);
    }
    return { rect, grid };
  });
}
