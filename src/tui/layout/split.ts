import type { Rect } from '../../terminal/cells/geometry.ts';

/** Where the user has put borders, as fractions of the length that they cut, by the name of the cut. */
export type Splits = Record<string, number[]>;

export type Axis = 'x' | 'y';

/** How small the user can make a tile, its border included. */
const LEAST: Record<Axis, number> = { x: 20, y: 4 };

/** A line between tiles that the user can move. */
export interface Border {
  axis: Axis;
  /** Its cells: the left edge, or the title, of what comes after it. */
  rect: Rect;
  /** What to add to the splits to put it at that column or row, or as near as it can go. */
  movedTo(position: number): Splits;
}

function slice(whole: Rect, axis: Axis, start: number, length: number): Rect {
  return axis === 'x' ? { ...whole, x: start, columns: length } : { ...whole, y: start, rows: length };
}

export function evenCuts(parts: number): number[] {
  return Array.from({ length: parts - 1 }, (_, index) => (index + 1) / parts);
}

export interface Cut {
  name: string;
  axis: Axis;
  /** The fractions to use until the user moves one. */
  usual: number[];
}

/** Cuts a rectangle into parts. The user's cuts are set aside while they would leave a part too small. */
export function split(whole: Rect, { name, axis, usual }: Cut, splits: Splits): { parts: Rect[]; borders: Border[] } {
  const [start, length] = axis === 'x' ? [whole.x, whole.columns] : [whole.y, whole.rows];
  const place = (cuts: number[]): Rect[] => {
    const edges = [0, ...cuts, 1].map((cut) => start + Math.floor(cut * length + 1e-9));
    return edges.slice(1).map((end, index) => slice(whole, axis, edges[index] ?? 0, end - (edges[index] ?? 0)));
  };
  const lengthOf = (part: Rect): number => (axis === 'x' ? part.columns : part.rows);
  const own = splits[name];
  const fits = own?.length === usual.length && place(own).every((part) => lengthOf(part) >= LEAST[axis]);
  const cuts = fits ? own : usual;
  const parts = place(cuts);
  const borders = parts.slice(1).map((after, index): Border => {
    const lowest = (parts[index] ?? whole)[axis] + LEAST[axis];
    const highest = after[axis] + lengthOf(after) - LEAST[axis];
    return {
      axis,
      rect: slice(whole, axis, after[axis], 1),
      movedTo: (position) => ({
        [name]: cuts.with(index, (Math.max(lowest, Math.min(highest, position)) - start) / length),
      }),
    };
  });
  return { parts, borders };
}
