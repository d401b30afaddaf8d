import { printable } from '../../base/text.ts';
import type { Input } from '../input/decoder.ts';
import { isText, nameOf } from '../input/key-names.ts';
import { graphemes, widthOf } from '../text.ts';

/** Text being edited, as what lies on either side of the cursor. */
export interface Field {
  before: string;
  after: string;
}

export const EMPTY_FIELD: Field = { before: '', after: '' };

/** Only this much around the cursor is ever measured, however much was pasted. */
const WINDOW_CHARS = 600;

export function textIn({ before, after }: Field): string {
  return before + after;
}

function moved(field: Field, at: number): Field {
  const text = textIn(field);
  return { before: text.slice(0, at), after: text.slice(at) };
}

const lastGlyph = (text: string): string => graphemes(text.slice(-32)).at(-1) ?? '';
const firstGlyph = (text: string): string => graphemes(text.slice(0, 32))[0] ?? '';

export function edit(field: Field, input: Input): Field {
  const { before, after } = field;
  if ('paste' in input) return { before: before + input.paste.replace(/\r\n?/g, '\n'), after };
  if (isText(input.key)) return { before: before + input.key, after };
  const back = before.length - lastGlyph(before).length;
  switch (nameOf(input.key)) {
    case 'Alt+Enter':
    case 'Ctrl+j':
      return { before: `${before}\n`, after };
    case 'Backspace':
      return { before: before.slice(0, back), after };
    case 'Delete':
    case 'Ctrl+d':
      return { before, after: after.slice(firstGlyph(after).length) };
    case 'Left':
      return moved(field, back);
    case 'Right':
      return moved(field, before.length + firstGlyph(after).length);
    case 'Home':
    case 'Ctrl+a':
      return moved(field, 0);
    case 'End':
    case 'Ctrl+e':
      return moved(field, Number.POSITIVE_INFINITY);
    case 'Ctrl+w':
      return {
        before: before.slice(0, Math.max(...[' ', '\n'].map((gap) => before.trimEnd().lastIndexOf(gap))) + 1),
        after,
      };
    case 'Ctrl+u':
      return { before: '', after };
    case 'Ctrl+k':
      return { before, after: '' };
    default:
      return field;
  }
}

export interface FieldView {
  lines: string[];
  cursor: { x: number; y: number };
}

/** Exactly `rows` lines, scrolled to hold the cursor. */
export function viewField({ before, after }: Field, columns: number, rows: number): FieldView {
  const lines = [''];
  let x = 0;
  const breakLine = (): void => {
    lines.push('');
    x = 0;
  };
  const flow = (text: string): void => {
    for (const glyph of graphemes(text)) {
      const shown = printable(glyph);
      const width = widthOf(shown);
      if (glyph === '\n' || x + width > columns) breakLine();
      if (glyph === '\n') continue;
      lines[lines.length - 1] += shown;
      x += width;
    }
  };
  // The window moves in steps, or each key would shift every line.
  flow(before.slice(Math.max(0, Math.floor(before.length / WINDOW_CHARS) - 1) * WINDOW_CHARS));
  if (x >= columns) breakLine();
  const cursor = { x, y: lines.length - 1 };
  flow(after.slice(0, WINDOW_CHARS));
  const top = Math.max(0, cursor.y - rows + 1);
  return {
    lines: Array.from({ length: rows }, (_, row) => lines[top + row] ?? ''),
    cursor: { x: cursor.x, y: cursor.y - top },
  };
}
