import { clamp } from 'es-toolkit';
import { Box, type BoxProps, type DOMElement } from 'ink';
import { type ReactElement, useRef, useState } from 'react';
import type { Size } from '../../protocol/api.ts';
import type { Cursor, Run } from '../../protocol/screen.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import { contains, type Rect } from '../../terminal/cells/geometry.ts';
import type { Grid } from '../../terminal/cells/grid.ts';
import { gridOf, ruled, type Span, styled } from '../../terminal/cells/spans.ts';
import { type Binding, on, PAGE_KEYS, scrollKeys } from './keys.tsx';

/** Called when the screen is drawn, with the size that the layout gave its box. The cursor is counted from that box. */
export type Painter = (size: Size, withColour: boolean) => { grid: Grid; cursor?: Cursor | null };

/** Where the left button went down, or has been dragged to, counted from a box. */
export interface Pointer {
  x: number;
  y: number;
  isDrag: boolean;
}

interface Handlers {
  paint: Painter;
  /** Only a page gets the mouse. */
  onPointer?(pointer: Pointer): void;
}

const handlers = new WeakMap<DOMElement, Handlers>();

/**
 * A box that Ink places but does not fill. Bulk text and whatever the user types belong in one, since Ink is slow with
 * much text and caches each string for ever. Without a height, it takes the room that is left.
 */
export function Cells({ paint, onPointer, ...box }: BoxProps & Handlers): ReactElement {
  const grows = box.height === undefined ? 1 : 0;
  return (
    <Box
      flexGrow={grows}
      flexShrink={0}
      {...box}
      ref={(node) => void (node && handlers.set(node, { paint, onPointer }))}
    />
  );
}

type LinesProps = BoxProps & Pick<Handlers, 'onPointer'> & { lines: Run[][] | ((size: Size) => Run[][]) };

/** Lines that are given as they are take just the rows that they need. */
export function Lines({ lines, ...box }: LinesProps): ReactElement {
  const isGiven = Array.isArray(lines);
  const paint: Painter = (size, withColour) => ({
    grid: gridOf((isGiven ? lines : lines(size)).slice(0, size.rows), size.columns, withColour),
  });
  return <Cells paint={paint} height={isGiven ? lines.length : undefined} {...box} />;
}

/** A heading, with a line from it to the right edge. */
export function Rule({ left, right = [] }: { left: Span[]; right?: Span[] }): ReactElement {
  return <Lines height={1} lines={({ columns }) => [ruled(left, right, columns)]} />;
}

/** The `Cells` in a tree that has been laid out, and is shown in `area`. What lies below that is cut. */
function cellsIn(node: DOMElement, area: Rect, parent: { x: number; y: number } = area): (Handlers & { rect: Rect })[] {
  const { left = 0, top = 0, width = 0, height = 0 } = node.yogaNode?.getComputedLayout() ?? {};
  const [x, y] = [parent.x + left, parent.y + top];
  const rect = { x, y, columns: width, rows: Math.min(height, area.y + area.rows - y) };
  const own = rect.rows > 0 && handlers.get(node);
  const inside = node.childNodes.flatMap((child) => (child.nodeName === 'ink-box' ? cellsIn(child, area, rect) : []));
  return own ? [{ ...own, rect }, ...inside] : inside;
}

export function drawCells(root: DOMElement, area: Rect, withColour: boolean): Drawing {
  const drawing: Drawing = { layers: [], cursor: null };
  for (const { paint, rect } of cellsIn(root, area)) {
    const { grid, cursor } = paint(rect, withColour);
    drawing.layers.push({ rect, grid });
    if (cursor && cursor[0] < rect.columns && cursor[1] < rect.rows)
      drawing.cursor = [rect.x + cursor[0], rect.y + cursor[1], cursor[2]];
  }
  return drawing;
}

/** Gives a pointer, counted from the screen, to the `Cells` under it. */
export function pointAtCells(root: DOMElement, area: Rect, pointer: Pointer): void {
  const { rect, onPointer } = cellsIn(root, area).findLast((each) => contains(each.rect, pointer)) ?? {};
  if (rect) onPointer?.({ ...pointer, x: pointer.x - rect.x, y: pointer.y - rect.y });
}

/** The column at the left of a row, which marks the current one. */
export function cursorIf(isCurrent: boolean): Span {
  return isCurrent ? ['▌', styled('cyan')] : [' '];
}

/** The part of a list that fits in `rows`, around its current item. */
export function windowOf(count: number, current: number, rows: number): [first: number, end: number] {
  const first = Math.max(0, Math.min(count - rows, current - Math.floor(rows / 2)));
  return [first, Math.min(count, first + rows)];
}

/** The item that many places on, or the last that there is. */
export function itemAfter<T>(items: T[], item: T, places: number): T {
  return items[clamp(items.indexOf(item) + places, 0, items.length - 1)] ?? item;
}

interface ListProps<T> extends BoxProps {
  items: T[];
  /** The index of the item that is kept in sight. */
  current: number;
  /** Called only for those in sight. */
  row(item: T, isCurrent: boolean): Run[];
  onClick?(item: T): void;
}

export function List<T>({ items, current, row, onClick, ...box }: ListProps<T>): ReactElement {
  const shown = useRef<T[]>([]);
  const lines = ({ rows }: Size): Run[][] => {
    const [first, end] = windowOf(items.length, current, rows);
    shown.current = items.slice(first, end);
    return shown.current.map((item, offset) => row(item, first + offset === current));
  };
  const onPointer = ({ y, isDrag }: Pointer): void => {
    const item = shown.current[y];
    if (item !== undefined && !isDrag) onClick?.(item);
  };
  return <Lines lines={lines} onPointer={onPointer} {...box} />;
}

/** For text that is only read: the lines that show in `rows`, and keys whose hint says how much is below. */
export function useScroll<T>(lines: T[], rows: number): { shown: T[]; keys: Binding[]; scrollTo(top: number): void } {
  const [wanted, setTop] = useState(0);
  const last = Math.max(0, lines.length - rows);
  const top = Math.min(wanted, last);
  const scrollBy = (count: number): void => setTop(clamp(top + count, 0, last));
  const hint = last === 0 ? undefined : top < last ? `${last - top} more` : 'scroll';
  const keys = [on({ ...PAGE_KEYS.move, label: '↑ ↓' }, scrollBy, hint), ...scrollKeys(rows, scrollBy)];
  return { shown: lines.slice(top, top + rows), keys, scrollTo: setTop };
}
