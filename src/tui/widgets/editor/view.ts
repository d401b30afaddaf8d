import type { Size } from '../../../protocol/api.ts';
import { type Cell, columnOf, type Line, Lines, widthIn } from './lines.ts';
import { type Field, textIn } from './state.ts';

export interface FieldView {
  /** One for each row. */
  lines: string[];
  cursor: { x: number; y: number };
  /** How many rows the text fills. */
  usedRows: number;
  hasMoreAbove: boolean;
  hasMoreBelow: boolean;
}

/** A box of one row does not wrap. It scrolls sideways. */
export function linesIn(field: Field, { columns, rows }: Size): Lines {
  return new Lines(textIn(field), rows === 1 ? Number.POSITIVE_INFINITY : columns);
}

/** The lines that are shown: those from `top` on, moved no further than it takes to hold the cursor. */
export function windowOn(lines: Lines, { before, top = 0 }: Field, rows: number): Line[] {
  let first = lines.at(before.length);
  const shown = [first];
  const extendUp = (limit: number): void => {
    while (shown.length < rows && first.start > limit) {
      first = lines.at(first.start - 1);
      shown.unshift(first);
    }
  };
  extendUp(top);
  for (let line = lines.below(lines.at(before.length)); line && shown.length < rows; line = lines.below(line))
    shown.push(line);
  extendUp(0);
  return shown;
}

const textOf = (cells: Cell[]): string => cells.map(({ shown }) => shown).join('');

/** The part of a line around the cursor, with an ellipsis at each end that is cut. It moves by half its width. */
function sideways(line: Line, cursor: number, columns: number): { text: string; x: number } {
  const { cells } = line;
  const x = columnOf(line, cursor);
  if (widthIn(cells) <= columns) return { text: textOf(cells), x };
  const step = Math.max(1, Math.floor(columns / 2));
  // Room for the glyph under the cursor, and for an ellipsis after it.
  const needed = (cells.find(({ at }) => at >= cursor)?.width ?? 0) + 1;
  const left = Math.min(x, Math.max(0, Math.ceil((x + needed - columns) / step) * step));
  const lead = left > 0 && left < x ? '…' : '';
  let text = lead;
  let end = 0;
  for (const { shown, width } of cells) {
    const start = end;
    end += width;
    if (end - left >= columns && shown !== '') return { text: `${text}…`, x: x - left };
    text += start >= left + lead.length ? shown : ' '.repeat(Math.max(0, end - left - lead.length));
  }
  return { text, x: x - left };
}

export function viewField(field: Field, columns: number, rows: number): FieldView {
  const lines = linesIn(field, { columns, rows });
  const shown = windowOn(lines, field, rows);
  const current = lines.at(field.before.length);
  const only = rows === 1 ? sideways(current, field.before.length, columns) : undefined;
  return {
    lines: Array.from({ length: rows }, (_, row) => only?.text ?? textOf(shown[row]?.cells ?? [])),
    cursor: { x: only?.x ?? columnOf(current, field.before.length), y: shown.indexOf(current) },
    usedRows: shown.length,
    hasMoreAbove: (shown[0] ?? current).start > 0,
    hasMoreBelow: lines.below(shown.at(-1) ?? current) !== undefined,
  };
}
