import type { Size } from '../../protocol/api.ts';
import type { Cursor } from '../../protocol/screen.ts';
import { DECORATION_SHIFT, decorationIn, END_LINK } from './decorations.ts';
import type { Rect } from './geometry.ts';
import { BLANK, blankCells, CELL, type Grid, isCluster, TAIL, textOf, WIDE } from './grid.ts';
import type { Output } from './output.ts';
import { changeStyle, PLAIN, type Style } from './sgr.ts';

const BEGIN_UPDATE = '\x1b[?2026h';
const END_UPDATE = '\x1b[?2026l';
const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const MAX_STRETCHES_IN_A_ROW = 32;

/** A grid shown in a rectangle of the screen. Later layers cover earlier ones. */
export interface Layer {
  rect: Rect;
  grid: Grid;
}

export interface Drawing {
  layers: Layer[];
  cursor: Cursor | null;
}

/** The cells of a row from one column up to another. */
interface Stretch {
  y: number;
  from: number;
  to: number;
}

/** Knows what the terminal shows, and works out the least that must be written to bring it up to date. */
export class Compositor {
  private readonly shown: Uint32Array;
  private readonly row: Uint32Array;
  private damaged: Stretch[] = [];
  /** For each row, the layers that reach into it. */
  private layers: Layer[][] = [];
  private pen: Style = PLAIN;
  /** The sequence that opened the link which the terminal is in. */
  private link = '';
  /** Where the terminal's cursor is; -1 when we cannot be sure. */
  private x = -1;
  private y = -1;
  private cursorShown = false;
  private cursorShape = -1;
  private isCleared = false;

  /** Starts by clearing the terminal, so a resize is just a new compositor. */
  constructor(
    private readonly size: Size,
    private readonly trueColour: boolean,
  ) {
    this.shown = blankCells(size.columns * size.rows);
    this.row = blankCells(size.columns);
  }

  setLayers(layers: Layer[]): void {
    this.layers = Array.from({ length: this.size.rows }, () => []);
    for (const layer of layers) {
      const { rect, grid } = layer;
      for (let y = 0; y < Math.min(rect.rows, grid.rows); y++) this.layers[rect.y + y]?.push(layer);
    }
    this.damageAll();
  }

  /** A layer's grid has changed in this stretch of the screen. */
  damage(y: number, from: number, to: number): void {
    this.damaged.push({ y, from, to: Math.min(to, this.size.columns) });
    // Changes pile up while a terminal is too slow to be painted.
    if (this.damaged.length > MAX_STRETCHES_IN_A_ROW * this.size.rows) this.damageAll();
  }

  /** Adds one synchronized update, or nothing if the terminal is up to date. Cursors are in screen coordinates. */
  paint(output: Output, cursor: Cursor | null, hiddenCursor?: [x: number, y: number]): void {
    const before = output.length;
    output.ascii(BEGIN_UPDATE);
    const begun = output.length;
    if (!this.isCleared) output.ascii(`\x1b[m\x1b[2J${HIDE_CURSOR}`);
    this.isCleared = true;
    let rowsDrawn = 0;
    for (const stretch of this.damaged) {
      const layers = this.layers[stretch.y];
      if (!layers) continue;
      this.compose(layers, stretch);
      const { length } = output;
      this.drawChanges(output, stretch);
      if (output.length > length) rowsDrawn++;
    }
    this.damaged = [];
    if (this.link) this.changePen(output, PLAIN);
    // A terminal without synchronized updates would show the cursor darting about.
    if (this.cursorShown && (!cursor || rowsDrawn > 1)) {
      output.insert(begun, HIDE_CURSOR);
      this.cursorShown = false;
    }
    if (cursor) this.placeCursor(output, cursor);
    if (hiddenCursor) this.moveTo(output, hiddenCursor[0], hiddenCursor[1]);
    if (output.length === begun) output.length = before;
    else output.ascii(END_UPDATE);
  }

  private damageAll(): void {
    this.damaged = this.layers.map((_, y) => ({ y, from: 0, to: this.size.columns }));
  }

  private placeCursor(output: Output, cursor: Cursor): void {
    const shape = cursor[2];
    this.moveTo(output, cursor[0], cursor[1]);
    if (shape !== this.cursorShape) output.ascii(`\x1b[${shape | 0} q`);
    if (!this.cursorShown) output.ascii(SHOW_CURSOR);
    this.cursorShape = shape;
    this.cursorShown = true;
  }

  private compose(layers: Layer[], { y, from, to }: Stretch): void {
    const { row } = this;
    // One cell more on each side, which is as far as a seam looks.
    for (let at = Math.max(0, from - 1) * CELL; at <= to * CELL && at < row.length; at += CELL) {
      row[at] = BLANK;
      row[at + 1] = row[at + 2] = row[at + 3] = 0;
    }
    for (const { rect, grid } of layers) {
      const right = Math.min(rect.x + Math.min(rect.columns, grid.columns), this.size.columns);
      if (right <= rect.x || right < from || rect.x > to) continue;
      const offset = ((y - rect.y) * grid.columns - rect.x) * CELL;
      const { cells } = grid;
      const end = Math.min(to, right) * CELL;
      for (let at = Math.max(from, rect.x) * CELL; at < end; at++) row[at] = cells[offset + at] ?? 0;
      this.mendSeam(rect.x);
      this.mendSeam(right);
    }
  }

  /** A wide glyph cut by the edge of a layer would spill into its neighbour. Both halves become blanks. */
  private mendSeam(x: number): void {
    const { row } = this;
    if (x > 0 && (row[(x - 1) * CELL] ?? 0) & WIDE) row[(x - 1) * CELL] = BLANK;
    if (x < this.size.columns && row[x * CELL] === TAIL) row[x * CELL] = BLANK;
  }

  private drawChanges(output: Output, { y, from, to }: Stretch): void {
    const { row, shown } = this;
    const { columns } = this.size;
    for (let x = from, at = x * CELL, old = (y * columns + x) * CELL; x < to; x++, at += CELL, old += CELL) {
      const glyph = row[at] ?? BLANK;
      const foreground = row[at + 1] ?? 0;
      const background = row[at + 2] ?? 0;
      const attributes = row[at + 3] ?? 0;
      if (
        glyph === shown[old] &&
        foreground === shown[old + 1] &&
        background === shown[old + 2] &&
        attributes === shown[old + 3]
      )
        continue;
      shown[old] = glyph;
      shown[old + 1] = foreground;
      shown[old + 2] = background;
      shown[old + 3] = attributes;
      if (glyph === TAIL) continue;

      this.moveTo(output, x, y);
      const { pen } = this;
      if (foreground !== pen.foreground || background !== pen.background || attributes !== pen.attributes)
        this.changePen(output, { foreground, background, attributes });
      // Terminals disagree on the width of emoji. One that draws it narrower must not show what was there before,
      // and whatever follows is placed afresh.
      const isUncertain = glyph >= 0x10000 && (glyph & WIDE ? glyph - WIDE >= 0x10000 : isCluster(glyph));
      if (isUncertain) output.text(glyph & WIDE ? `\x1b[2X${textOf(glyph)}` : textOf(glyph));
      else output.character(glyph & ~WIDE);
      const next = x + (glyph & WIDE ? 2 : 1);
      this.x = isUncertain || next >= columns ? -1 : next;
    }
  }

  private changePen(output: Output, to: Style): void {
    const from = this.pen;
    this.pen = to;
    if ((from.attributes | to.attributes) >> DECORATION_SHIFT === 0) {
      changeStyle(output, from, to, this.trueColour);
      return;
    }
    const { link = '', underline = '' } = decorationIn(to.attributes) ?? {};
    output.text(`${link === this.link ? '' : (this.link && END_LINK) + link}\x1b[m`);
    this.link = link;
    changeStyle(output, PLAIN, to, this.trueColour);
    // The terminals that have styled underlines all have true colour, and some of the others garble them.
    if (this.trueColour) output.text(underline);
  }

  private moveTo(output: Output, x: number, y: number): void {
    const isSameRow = y === this.y;
    const gap = isSameRow && this.x !== -1 ? x - this.x : -1;
    this.x = x;
    this.y = y;
    if (gap === 0) return;
    output.ascii('\x1b[');
    if (!isSameRow) {
      output.number(y + 1);
      output.ascii(';');
    }
    if (gap !== 1) output.number(gap > 0 ? gap : x + 1);
    output.ascii(gap > 0 ? 'C' : isSameRow ? 'G' : 'H');
  }
}
