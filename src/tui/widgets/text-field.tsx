import type { ReactElement } from 'react';
import type { Size } from '../../protocol/api.ts';
import { DIM, gridOf, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import { Cells } from './cells.tsx';
import { type Field, textIn, viewField } from './editor/field.ts';

/** Beside the text, for the arrows that say there is more. */
export const MORE_COLUMNS = 1;

interface TextFieldProps {
  field: Field;
  /** The most that the text may fill. `edit` needs the same. */
  box: Size;
  /** It grows with its text from this many rows. */
  minRows?: number;
  placeholder?: string;
  hasCursor?: boolean;
}

export function TextField({ field, box, minRows = 1, placeholder, hasCursor = true }: TextFieldProps): ReactElement {
  const { lines, cursor, usedRows, hasMoreAbove, hasMoreBelow } = viewField(field, box.columns, box.rows);
  const shown = lines.slice(0, Math.max(minRows, usedRows));
  const width = box.columns + MORE_COLUMNS;
  const rowOf = (text: string, row: number) => {
    const [up, down] = [hasMoreAbove && row === 0, hasMoreBelow && row === shown.length - 1];
    const arrow = up && down ? '⋮' : up ? '↑' : down ? '↓' : ' ';
    const span: Span = placeholder && row === 0 && textIn(field) === '' ? [fit(placeholder, box.columns), DIM] : [text];
    return spread([span], [[arrow, styled('cyan')]], width);
  };
  return (
    <Cells
      width={width}
      height={shown.length}
      paint={(_, withColour) => ({
        grid: gridOf(shown.map(rowOf), width, withColour),
        cursor: hasCursor ? [cursor.x, cursor.y, 0] : null,
      })}
    />
  );
}
