import type { Size } from '../protocol/api.ts';

export interface Rect extends Size {
  x: number;
  y: number;
}

export const MIN_TERMINAL: Size = { columns: 40, rows: 10 };
/** Borders included. Sessions whose tiles would be smaller go on further pages. */
const MIN_TILE: Size = { columns: 50, rows: 12 };
/** The shape that agents' screens read best in. */
const IDEAL_TILE: Size = { columns: 80, rows: 22 };
/** Under this width the sidebar would leave too little for a pane. */
const MIN_COLUMNS_FOR_SIDEBAR = 70;

export interface Tile {
  /** The session's place in the list. */
  index: number;
  rect: Rect;
}

export interface Layout {
  sidebar?: Rect;
  stage: Rect;
  statusBar: Rect;
  tiles: Tile[];
  page: number;
  pages: number;
}

export interface LayoutRequest {
  size: Size;
  count: number;
  focusIndex: number;
  zoomed: boolean;
  withSidebar: boolean;
}

export function isTooSmall({ columns, rows }: Size): boolean {
  return columns < MIN_TERMINAL.columns || rows < MIN_TERMINAL.rows;
}

export function layOut({ size, count, focusIndex, zoomed, withSidebar }: LayoutRequest): Layout {
  const rows = size.rows - 1;
  const hasSidebar = withSidebar && size.columns >= MIN_COLUMNS_FOR_SIDEBAR;
  const sidebarColumns = hasSidebar ? (size.columns >= 150 ? 34 : 30) : 0;
  const stage = { x: sidebarColumns, y: 0, columns: size.columns - sidebarColumns, rows };
  const most = {
    columns: Math.max(1, Math.floor(stage.columns / MIN_TILE.columns)),
    rows: Math.max(1, Math.floor(stage.rows / MIN_TILE.rows)),
  };
  const perPage = zoomed ? 1 : most.columns * most.rows;
  const page = Math.floor(Math.max(0, focusIndex) / perPage);
  const first = page * perPage;
  return {
    sidebar: hasSidebar ? { x: 0, y: 0, columns: sidebarColumns, rows } : undefined,
    stage,
    statusBar: { x: 0, y: rows, columns: size.columns, rows: 1 },
    tiles: tile(stage, Math.min(perPage, count - first), most).map((rect, offset) => ({ index: first + offset, rect })),
    page,
    pages: Math.max(1, Math.ceil(count / perPage)),
  };
}

/** Rows of equal height. The tiles of a short last row share its whole width. */
function tile(stage: Rect, count: number, most: Size): Rect[] {
  if (count <= 0) return [];
  const quality = (across: number): number =>
    Math.min(stage.columns / across / IDEAL_TILE.columns, stage.rows / Math.ceil(count / across) / IDEAL_TILE.rows);
  let across = Math.ceil(count / most.rows);
  for (let other = across + 1; other <= Math.min(count, most.columns); other++) {
    if (quality(other) > quality(across)) across = other;
  }
  const down = Math.ceil(count / across);
  return Array.from({ length: count }, (_, index) => {
    const row = Math.floor(index / across);
    const [y, rows] = share(stage.rows, down, row);
    const [x, columns] = share(stage.columns, Math.min(across, count - row * across), index % across);
    return { x: stage.x + x, y: stage.y + y, columns, rows };
  });
}

function share(total: number, parts: number, part: number): [start: number, length: number] {
  const start = Math.floor((total * part) / parts);
  return [start, Math.floor((total * (part + 1)) / parts) - start];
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

export type Direction = 'left' | 'right' | 'up' | 'down';

/** The index of the session that lies that way. Past the edge of a page it is the nearest one on the next. */
export function neighbour(tiles: Tile[], index: number, direction: Direction, count: number): number {
  const from = tiles.find((tile) => tile.index === index)?.rect;
  if (!from) return index;
  const middle = from.x + from.columns / 2;
  const lies: Record<Direction, (rect: Rect) => boolean> = {
    left: (rect) => rect.y === from.y && rect.x + rect.columns === from.x,
    right: (rect) => rect.y === from.y && rect.x === from.x + from.columns,
    up: (rect) => rect.y + rect.rows === from.y && rect.x < middle && middle <= rect.x + rect.columns,
    down: (rect) => rect.y === from.y + from.rows && rect.x < middle && middle <= rect.x + rect.columns,
  };
  const isBackwards = direction === 'left' || direction === 'up';
  const beyond = isBackwards ? (tiles[0]?.index ?? 0) - 1 : (tiles.at(-1)?.index ?? 0) + 1;
  return tiles.find(({ rect }) => lies[direction](rect))?.index ?? (beyond >= 0 && beyond < count ? beyond : index);
}

/** The first lines of the sidebar name the project, and its last counts the sessions that are scrolled out. */
export const SIDEBAR_HEADER_ROWS = 2;

export interface SidebarPlan {
  rowHeight: 2 | 3;
  first: number;
  shown: number;
}

/** Rows shrink, then scroll. */
export function planSidebar(rows: number, count: number, focusIndex: number): SidebarPlan {
  const room = rows - SIDEBAR_HEADER_ROWS;
  if (count * 2 <= room) return { rowHeight: count * 3 <= room ? 3 : 2, first: 0, shown: count };
  const shown = Math.floor((room - 1) / 2);
  return { rowHeight: 2, first: Math.min(count - shown, Math.max(0, focusIndex - Math.floor(shown / 2))), shown };
}
