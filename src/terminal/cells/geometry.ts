import type { Size } from '../../protocol/api.ts';
import type { Rect } from '../../protocol/screen.ts';

export type { Rect };

export type Direction = 'left' | 'right' | 'up' | 'down';

export const MIN_TERMINAL: Size = { columns: 40, rows: 10 };

export function isTooSmall({ columns, rows }: Size): boolean {
  return columns < MIN_TERMINAL.columns || rows < MIN_TERMINAL.rows;
}

export function contains(rect: Rect, { x, y }: { x: number; y: number }): boolean {
  return x >= rect.x && x < rect.x + rect.columns && y >= rect.y && y < rect.y + rect.rows;
}

/** A tile has a title above it and a border on its left. */
export function insideOf({ x, y, columns, rows }: Rect): Rect {
  return { x: x + 1, y: y + 1, columns: columns - 1, rows: rows - 1 };
}

export function centred(within: Rect, wanted: Size): Rect {
  const columns = Math.min(wanted.columns, within.columns);
  const rows = Math.min(wanted.rows, within.rows);
  const x = within.x + Math.floor((within.columns - columns) / 2);
  return { x, y: within.y + Math.floor((within.rows - rows) / 2), columns, rows };
}
