// Ink's own `render` builds a string of the whole screen after every change, which takes some 15 ms on a large one.
// So this joins the same parts of Ink, lays out only when asked to draw, and takes the text straight into a grid.
// Ink does not export those parts. If a release moves them, the type check and the build fail here.

import chalk from 'chalk';
import type { ReactNode } from 'react';
import { createNode } from '../../../node_modules/ink/build/dom.js';
import type Output from '../../../node_modules/ink/build/output.js';
import reconciler from '../../../node_modules/ink/build/reconciler.js';
import renderNodeToOutput from '../../../node_modules/ink/build/render-node-to-output.js';
import { Grid } from '../../terminal/cells/grid.ts';
import { isOneColumnEach } from '../../terminal/cells/one-column.ts';
import { applyCode, PLAIN } from '../../terminal/cells/sgr.ts';
import { graphemes, widthOf } from '../../terminal/cells/text.ts';

/** A tree of components that stays mounted, and so keeps its state. */
export interface InkRoot {
  /** When this returns, state that was set before it has taken effect. */
  render(tree: ReactNode): void;
  /** Lays the tree out, and gives its text and borders. */
  draw(withColour: boolean): Grid;
  unmount(): void;
}

/** `onCommit` hears of every change to the tree, those of its own making too. */
export type CreateInkRoot = (onCommit: () => void) => InkRoot;

const LEGACY_ROOT = 0;

function rethrow(error: unknown): never {
  throw error;
}

export const createInkRoot: CreateInkRoot = (onCommit) => {
  const node = createNode('ink-root');
  node.onRender = onCommit;
  const container = reconciler.createContainer(node, LEGACY_ROOT, null, false, null, '', rethrow, rethrow, rethrow);
  const render = (tree: ReactNode, onDone?: () => void): void => {
    reconciler.updateContainerSync(tree, container, null, onDone);
    reconciler.flushSyncWork();
  };
  return {
    render,
    draw(withColour) {
      const { yogaNode } = node;
      yogaNode?.calculateLayout(undefined, undefined);
      const grid = new Grid(yogaNode?.getComputedWidth() ?? 0, yogaNode?.getComputedHeight() ?? 0);
      const write: Output['write'] = (x, y, text, { transformers }) => {
        for (const [row, line] of text.split('\n').entries()) {
          const styled = transformers.reduce((each, transform) => transform(each, row), line);
          putAnsi(grid, x, y + row, styled, withColour);
        }
      };
      renderNodeToOutput(node, { write } as Output, { skipStaticElements: true });
      return grid;
    },
    unmount: () => render(null, () => node.yogaNode?.free()),
  };
};

// Ink draws to memory, so what it would guess from our stdout, or from CI being set, does not apply. Sixteen
// colours are the ones that follow the user's theme.
chalk.level = 1;

/** Puts a line that Ink has styled into a grid. */
export function putAnsi(grid: Grid, left: number, y: number, line: string, withColour: boolean): void {
  const style = { ...PLAIN };
  let x = left;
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
}
