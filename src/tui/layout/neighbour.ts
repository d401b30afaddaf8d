import { contains, type Direction } from '../../terminal/cells/geometry.ts';
import { type LayoutRequest, layOut, tileOrder } from './screen.ts';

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
  const order = tileOrder({ ...request, hidden: request.hidden.filter((id) => id !== request.focus) });
  const [edge, step] = direction === 'left' || direction === 'up' ? [tiles[0], -1] : [tiles.at(-1), 1];
  return tiles.find(({ rect }) => contains(rect, point))?.id ?? order[order.indexOf(edge?.id ?? '') + step];
}
