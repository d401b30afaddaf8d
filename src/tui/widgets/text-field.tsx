import { clamp } from 'es-toolkit';
import type { ReactElement } from 'react';
import type { Run } from '../../protocol/screen.ts';
import { DIM, gridOf, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { Cells, type Painter } from './cells.tsx';
import { edit, editLine, type Field, textIn } from './editor/field.ts';
import { viewField } from './editor/view.ts';
import { useModal, useTyping } from './frames.tsx';

/** Beside the text, for the arrows that say there is more. */
export const MORE_COLUMNS = 1;
/** A field of several lines starts with this many, and blank rows go before it gets fewer. */
const FAIR_FIELD_ROWS = 3;
/** A dialog's borders and key hints. */
const FRAME_ROWS = 3;
const MAX_FIELD_ROWS = 12;

interface TextFieldProps {
  field: Field;
  /** With the lead and the arrows. */
  columns: number;
  /** The most that it grows to. Without it, the text is one line. */
  rows?: number;
  /** Stands before the first line. */
  lead?: Span;
  placeholder?: string;
  hasCursor?: boolean;
  /** With it, the field takes the pastes and the keys that have no binding. */
  onChange?(field: Field): void;
}

export function TextField(props: TextFieldProps): ReactElement {
  const { field, columns, rows, lead = [''], placeholder, onChange, hasCursor = onChange !== undefined } = props;
  const indent = lead[0].length;
  const box = { columns: columns - indent - MORE_COLUMNS, rows: rows ?? 1 };
  let latest = field;
  const type = (input: Input): void => {
    latest = rows ? edit(latest, input, box) : editLine(latest, input);
    onChange?.(latest);
  };
  useTyping(onChange && { type, text: () => textIn(latest) });

  const { lines, cursor, usedRows, hasMoreAbove, hasMoreBelow } = viewField(field, box.columns, box.rows);
  const shown = lines.slice(0, Math.max(FAIR_FIELD_ROWS, usedRows));
  const rowOf = (text: string, row: number): Run[] => {
    const [up, down] = [hasMoreAbove && row === 0, hasMoreBelow && row === shown.length - 1];
    const arrow = up && down ? '⋮' : up ? '↑' : down ? '↓' : ' ';
    const span: Span = placeholder && row === 0 && textIn(field) === '' ? [fit(placeholder, box.columns), DIM] : [text];
    return spread([row === 0 ? lead : [' '.repeat(indent)], span], [[arrow, styled('cyan')]], columns);
  };
  const paint: Painter = (_, withColour) => ({
    grid: gridOf(shown.map(rowOf), columns, withColour),
    cursor: hasCursor ? [indent + cursor.x, cursor.y, 0] : null,
  });
  return <Cells width={columns} height={shown.length} paint={paint} />;
}

/** The rows that a field in a dialog may grow to beside `otherRows`, and the blank rows above and below them all. */
export function useFieldSpace(otherRows: number, hasError: boolean): { rows: number; gap: number } {
  const { screen, isTight } = useModal();
  if (isTight) return { rows: 1, gap: 0 };
  const free = screen.rows - FRAME_ROWS - otherRows;
  const gap = free - 2 >= FAIR_FIELD_ROWS ? 1 : 0;
  return { rows: clamp(free - 2 * gap, 1, hasError ? FAIR_FIELD_ROWS : MAX_FIELD_ROWS), gap };
}
