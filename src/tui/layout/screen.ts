import { clamp, union } from 'es-toolkit';
import type { Size } from '../../protocol/api.ts';
import { namedBy } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { contains, type Direction, insideOf, isTooSmall, type Rect } from '../../terminal/cells/geometry.ts';
import { alone, type Cuts, divide, type Group, LAYOUTS, type LayoutName, type Tiling } from './tiling.ts';

/** The sidebar goes where it would leave less than this for the panes. */
const MIN_TILES_COLUMNS = 40;
const SIDEBAR_COLUMNS = { least: 26, narrow: 30, usual: 39, wide: 44, most: 80 };
const WIDE_SCREEN_COLUMNS = 180;
/** The sidebar grows only into what a pane of 80 columns and its border leave. */
const ONE_TILE_COLUMNS = 81;

/** How the user has laid the screen out, by session id. */
export interface Arrangement {
  focus: string | null;
  previousFocus: string | null;
  /** Null until the user has chosen one. */
  style: LayoutName | null;
  zoomed: boolean;
  /** Every project's sessions have tiles, and not only those of the focus's project. */
  showsAll: boolean;
  withSidebar: boolean;
  /** Null until the user has moved its border. */
  sidebarColumns: number | null;
  /** Of the tiles, once two have been swapped. Sessions that it lacks come after. */
  order: string[];
  hidden: string[];
  /** Where the user has put borders. */
  splits: Cuts;
}

export interface Layout extends Tiling {
  /** The user's, or else the one that suits the tiles. */
  style: LayoutName;
  sidebar?: Rect;
  tileArea: Rect;
  statusBar: Rect;
}

type Placed = Pick<SessionInfo, 'id' | 'name' | 'beside' | 'host' | 'project'> & Partial<Pick<SessionInfo, 'queued'>>;

interface LayoutRequest extends Arrangement {
  size: Size;
  sessions: Placed[];
}

function projectInFocus({ sessions, focus }: LayoutRequest): string | undefined {
  return sessions.find(({ id }) => id === focus)?.project;
}

/** The session whose tile this one is in. Unless it is a split, that is itself. */
export function ownerOf<S extends Placed>(sessions: S[], session: S): S {
  return (session.beside && namedBy(session, session.beside, sessions)) || session;
}

/** The same, by ids. */
export function tileOf({ sessions }: LayoutRequest, id: string | null): string {
  const session = sessions.find((each) => each.id === id);
  return session ? ownerOf(sessions, session).id : '';
}

/** A split is hidden along with its session. */
export function isHidden(request: LayoutRequest, id: string): boolean {
  return request.hidden.includes(id) || request.hidden.includes(tileOf(request, id));
}

function groupOf({ sessions, hidden }: LayoutRequest, owner: string): Group {
  const splits = sessions.filter((each) => each.id !== owner && each.beside && ownerOf(sessions, each).id === owner);
  return [owner, ...splits.map(({ id }) => id).filter((id) => !hidden.includes(id))];
}

/** The sessions that have tiles of their own, and are not hidden. */
export function tileOrder(request: LayoutRequest): string[] {
  const { sessions, order, hidden, showsAll } = request;
  const shown = projectInFocus(request);
  const ids = sessions
    .filter(({ id, project, queued }) => !queued && (showsAll || project === shown) && !hidden.includes(id))
    .filter((session) => ownerOf(sessions, session) === session)
    .map(({ id }) => id);
  return union(
    order.filter((id) => ids.includes(id)),
    ids,
  );
}

export function hasRoomForSidebar({ columns }: Size): boolean {
  return columns >= MIN_TILES_COLUMNS + SIDEBAR_COLUMNS.narrow;
}

/** As near to `wanted` as the screen allows, and 0 where it has no room for a sidebar. */
export function sidebarWidth(size: Size, wanted: number | null): number {
  const { columns } = size;
  const { least, narrow, usual, wide, most } = SIDEBAR_COLUMNS;
  if (!hasRoomForSidebar(size)) return 0;
  if (wanted === null) return columns >= WIDE_SCREEN_COLUMNS ? wide : clamp(columns - ONE_TILE_COLUMNS, narrow, usual);
  return clamp(wanted, least, Math.min(most, columns - MIN_TILES_COLUMNS));
}

/** A hidden session or a queued task that has the focus is shown alone, so that a look at it resizes no other. */
export function layOut(request: LayoutRequest): Layout {
  const { size, sessions, hidden, zoomed, withSidebar, sidebarColumns, splits } = request;
  const rows = size.rows - 1;
  const x = withSidebar ? sidebarWidth(size, sidebarColumns) : 0;
  const tileArea = { x, y: 0, columns: size.columns - x, rows };
  const ids = tileOrder(request);
  const focus = sessions.find(({ id }) => id === request.focus)?.id ?? ids[0] ?? null;
  const owner = tileOf(request, focus);
  const style =
    request.style ?? (ids.length > 1 && LAYOUTS.tiled(tileArea, ids, owner, {}).pages > 1 ? 'stacked' : 'tiled');
  const isPaneAlone = zoomed || focus === null || (focus !== owner && hidden.includes(focus));
  const tiling = (ids.length < 2 || !ids.includes(owner) ? alone : LAYOUTS[style])(tileArea, ids, owner, splits);
  // Previews that are only titles would repeat the sidebar, and cost the large pane a row each.
  const previews = tiling.tiles.filter(({ previewOf }) => previewOf);
  const repeatsSidebar = x > 0 && previews.length > 0 && previews.every(({ rect }) => insideOf(rect).rows === 0);
  return {
    style,
    sidebar: x > 0 ? { x: 0, y: 0, columns: x, rows } : undefined,
    tileArea,
    statusBar: { x: 0, y: rows, columns: size.columns, rows: 1 },
    ...(isPaneAlone
      ? alone(tileArea, ids, focus, splits)
      : withSplits(request, repeatsSidebar ? alone(tileArea, ids, owner, splits) : tiling)),
  };
}

/** A preview shows no splits, but its pane has the size that they leave it in the large tile. */
function withSplits(request: LayoutRequest, tiling: Tiling): Tiling {
  const { focus, splits } = request;
  const large = tiling.tiles[0]?.rect;
  const divided = tiling.tiles.map(({ id, rect, previewOf }) => {
    const group = groupOf(request, id);
    if (!previewOf || !large) return divide(rect, group, focus, splits);
    const { columns, rows } = insideOf(divide(large, group, id, splits).tiles[0]?.rect ?? large);
    return { tiles: [{ id, rect, previewOf: { columns, rows } }], borders: [] };
  });
  const borders = [tiling, ...divided].flatMap((each) => each.borders);
  return { ...tiling, tiles: divided.flatMap(({ tiles }) => tiles), borders };
}

/** The size of each pty in the layout, on whichever page it is. */
export function paneSizes(request: LayoutRequest): Map<string, Size> {
  const sizes = new Map<string, Size>();
  for (const focus of tileOrder(request).flatMap((owner) => groupOf(request, owner))) {
    for (const { id, rect, previewOf } of sizes.has(focus) ? [] : layOut({ ...request, focus }).tiles) {
      const { columns, rows } = previewOf ?? insideOf(rect);
      sizes.set(id, { columns, rows });
    }
  }
  return sizes;
}

/** So that a program draws its first screen at the size that it will keep. */
export function sizeOfNextPane(
  request: LayoutRequest,
  place: Partial<Placed> = { project: projectInFocus(request) },
): Size | undefined {
  if (isTooSmall(request.size)) return undefined;
  const next = { host: null, beside: null, ...place, id: 'next', name: '' };
  return paneSizes({ ...request, focus: next.id, sessions: [...request.sessions, next] }).get(next.id);
}

/** The session that lies that way from the focus. Past the edge of a page it is the nearest one on the next. */
export function neighbour(request: LayoutRequest, direction: Direction): string | undefined {
  const tiles = layOut(request).tiles.filter(({ previewOf }) => !previewOf);
  const from = tiles.find(({ id }) => id === request.focus)?.rect;
  if (!from) return undefined;
  const middle = from.x + Math.floor((from.columns - 1) / 2);
  const point = {
    left: { x: from.x - 1, y: from.y },
    right: { x: from.x + from.columns, y: from.y },
    up: { x: middle, y: from.y - 1 },
    down: { x: middle, y: from.y + from.rows },
  }[direction];
  const order = tileOrder({ ...request, hidden: request.hidden.filter((id) => id !== tileOf(request, request.focus)) });
  const [edge, step] = direction === 'left' || direction === 'up' ? [tiles[0], -1] : [tiles.at(-1), 1];
  return (
    tiles.find(({ rect }) => contains(rect, point))?.id ??
    order[order.indexOf(tileOf(request, edge?.id ?? null)) + step]
  );
}
