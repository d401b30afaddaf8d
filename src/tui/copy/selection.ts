import type { Position } from '../../protocol/methods/panes.ts';
import { compare } from './history.ts';
import type { Row, Viewport } from './viewport.ts';

export type Shape = 'characters' | 'lines' | 'block';

/** Both ends are part of it. */
export interface Selection {
  shape: Shape;
  anchor: Position;
  head: Position;
}

/** From a cell up to another. */
export type Cells = [from: number, to: number];

function endsOf({ anchor, head }: Selection): [Position, Position] {
  return compare(anchor, head) <= 0 ? [anchor, head] : [head, anchor];
}

function blockColumns(view: Viewport, { anchor, head }: Selection): Cells {
  const rightOf = (end: Position): number =>
    view.columnOf(end) + view.history.line(end.line).after(end.cell) - end.cell;
  const right = view.goal === Number.POSITIVE_INFINITY ? view.goal : Math.max(rightOf(anchor), rightOf(head));
  return [Math.min(view.columnOf(anchor), view.columnOf(head)), right];
}

/** What is selected of a line, unless the selection is a block. */
function cellsOfLine(view: Viewport, selection: Selection, number: number): Cells {
  const [first, last] = endsOf(selection);
  const line = view.history.line(number);
  const isPartial = selection.shape === 'characters';
  return [
    isPartial && number === first.line ? first.cell : 0,
    isPartial && number === last.line ? line.after(last.cell) : Math.max(1, line.width),
  ];
}

/** Undefined for a row outside the selection. */
export function selectedIn(view: Viewport, selection: Selection, row: Row): Cells | undefined {
  const [first, last] = endsOf(selection);
  if (row.line < first.line || row.line > last.line) return undefined;
  if (selection.shape !== 'block') return cellsOfLine(view, selection, row.line);
  if (compare(row, view.rowOf(first)) < 0 || compare(row, last) > 0) return undefined;
  const [left, right] = blockColumns(view, selection);
  return [row.cell + left, Math.min(row.end, row.cell + right)];
}

/** A line that the pane wrapped is one line here, except in a block. No line ends in blanks. */
export function selectedText(view: Viewport, selection: Selection): string {
  const { history } = view;
  const [first, last] = endsOf(selection);
  const parts: string[] = [];
  if (selection.shape === 'block') {
    for (let row: Row | undefined = view.rowOf(first); row; row = view.rowAfter(row)) {
      const cells = selectedIn(view, selection, row);
      if (!cells) break;
      parts.push(cells[0] < cells[1] ? history.line(row.line).slice(...cells) : '');
    }
  } else {
    for (let number = first.line; number <= last.line; number++) {
      const start = number > first.line && history.line(number - 1).isCut ? parts.pop() : '';
      parts.push(start + history.line(number).slice(...cellsOfLine(view, selection, number)));
    }
  }
  return parts
    .map((part) => part.trimEnd())
    .join('\n')
    .trimEnd();
}
