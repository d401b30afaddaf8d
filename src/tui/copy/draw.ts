import { Attribute, type Cursor, type Run } from '../../protocol/screen.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import { Grid } from '../../terminal/cells/grid.ts';
import type { Style } from '../../terminal/cells/sgr.ts';
import { columnsOf, glyphsOf, gridOf, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { viewField } from '../widgets/editor/view.ts';
import type { CopyState } from './copy-state.ts';
import { ifLoaded } from './history.ts';
import type { Line } from './line.ts';
import { type Cells, selectedIn } from './selection.ts';
import type { Row } from './viewport.ts';

type Restyle = (run: Run) => Run;

const STEADY_BLOCK = 2;
const STEADY_BAR = 6;

function inStyle({ foreground, background, attributes }: Style): Restyle {
  return ([text, , , , width]) => [text, foreground, background, attributes, width];
}

function inverted([text, foreground, background, attributes, width]: Run): Run {
  return [text, foreground, background, attributes ^ Attribute.inverse, width];
}

/** The match at the cursor is underlined as well, so that no meaning rests on colour alone. */
const COLOURED = {
  selected: inStyle(styled('cyan', 'inverse')),
  match: inStyle(styled('yellow', 'inverse')),
  current: inStyle(styled('magenta', 'inverse', 'bold', 'underline')),
  label: styled('yellow', 'inverse'),
  prompt: styled('cyan', 'bold'),
};
const COLOURLESS: typeof COLOURED = {
  selected: inverted,
  match: inStyle(styled(null, 'bold', 'underline')),
  current: inStyle(styled(null, 'inverse', 'bold', 'underline')),
  label: styled(null, 'inverse'),
  prompt: styled(null, 'bold'),
};

export interface Look {
  withColour: boolean;
  withCursor: boolean;
  /** A key is waiting for a page. */
  isLoading: boolean;
}

function put(grid: Grid, x: number, y: number, runs: Run[]): void {
  runs.reduce((column, run) => grid.put(column, y, run), x);
}

/** Draws over what a row shows of some cells. Those beyond the end of the line are blanks. */
function restyle(grid: Grid, y: number, row: Row, line: Line, cells: Cells, change: Restyle): void {
  const [from, to] = [line.startOf(Math.max(cells[0], row.cell)), Math.min(cells[1], row.end)];
  if (from >= to) return;
  const blanks: Run = [' '.repeat(Math.max(0, to - Math.max(from, line.width))), 0, 0, 0];
  put(grid, from - row.cell, y, [...line.runsIn(from, to), blanks].map(change));
}

function drawRows(grid: Grid, state: CopyState, rows: Row[], styles: typeof COLOURED): void {
  const { history, view, matches } = state;
  const selection = state.selection ?? state.copied;
  let found: Cells[] = [];
  rows.forEach((row, y) => {
    const line = history.line(row.line);
    put(grid, 0, y, line.runsIn(row.cell, row.end));
    for (const [start, end, decoration] of line.decorations) {
      const [from, to] = [Math.max(start, row.cell), Math.min(end, row.end)];
      if (from < to) grid.decorate(from - row.cell, y, to - from, decoration);
    }
    if (row.line !== rows[y - 1]?.line) found = matches?.in(line) ?? [];
    for (const cells of found) {
      const isCurrent = row.line === view.cursor.line && cells[0] === view.cursor.cell;
      restyle(grid, y, row, line, cells, isCurrent ? styles.current : styles.match);
    }
    const selected = selection && selectedIn(view, selection, row);
    if (selected) restyle(grid, y, row, line, selected, styles.selected);
  });
}

/** As in "match 3 of 17 · 4980/5040", less what does not fit. */
function labelOf({ view, history, matches, count }: CopyState, { withCursor, isLoading }: Look): string {
  const { line } = withCursor ? view.cursor : view.top;
  const place = `${line + 1}/${history.outline.lineCount}`;
  const parts = [isLoading && 'loading…', count, matches?.summary(view.cursor), place].filter(Boolean);
  while (parts.length > 1 && parts.join(' · ').length + 2 > view.size.columns) parts.pop();
  return parts.join(' · ');
}

export function drawCopyMode(state: CopyState, pane: Rect, look: Look): Drawing {
  const { view, prompt } = state;
  const styles = look.withColour ? COLOURED : COLOURLESS;
  const grid = new Grid(pane.columns, pane.rows);
  const { rows } = view;
  drawRows(grid, state, rows, styles);
  const layers = [{ rect: pane, grid }];
  const overlay = (y: number, runs: Run[]): void => {
    const columns = Math.min(pane.columns, columnsOf(runs));
    const strip = gridOf([runs], columns, true);
    layers.push({ rect: { x: pane.x + pane.columns - columns, y: pane.y + y, columns, rows: 1 }, grid: strip });
  };
  const label: Span = [` ${labelOf(state, look)} `, styles.label];
  const lastRow = pane.rows - 1;

  if (prompt) {
    // In a narrow pane the field comes first.
    const labels = label[0].length * 3 <= pane.columns * 2 ? [label] : [];
    const { lines, cursor } = viewField(prompt.field, pane.columns - columnsOf(glyphsOf(labels)) - 1, 1);
    const sign: Span = [prompt.direction === 1 ? '/' : '?', styles.prompt];
    overlay(lastRow, spread([sign, [lines[0] ?? '']], labels, pane.columns));
    if (labels.length === 0 && lastRow > 0) overlay(0, glyphsOf([label]));
    return { layers, cursor: [pane.x + 1 + cursor.x, pane.y + lastRow, STEADY_BAR] };
  }

  const { line, cell } = ifLoaded(() => view.rowOf(view.cursor)) ?? {};
  const y = rows.findIndex((row) => row.line === line && row.cell === cell);
  // The label gets out of the way of the cursor, and of the oldest row, which cannot be scrolled clear of it.
  const isTopInUse = look.withCursor ? y === 0 : rows[0]?.line === 0 && !view.isAtBottom;
  if (look.withCursor || !view.isAtBottom) overlay(isTopInUse ? lastRow : 0, glyphsOf([label]));
  const isShown = look.withCursor && y !== -1;
  const cursor: Cursor | null = isShown ? [pane.x + view.columnOf(view.cursor), pane.y + y, STEADY_BLOCK] : null;
  return { layers, cursor };
}
