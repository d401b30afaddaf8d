/** Text being edited, as what lies on either side of the cursor. The rest is the editor's own. */
export interface Field {
  before: string;
  after: string;
  /** The offset of the first line that is shown. */
  top?: number;
  /** The column that Up and Down aim for, through shorter lines. */
  column?: number;
  /** What was cut last. */
  cut?: string;
  /** What the last key did, where the next one like it carries on. */
  run?: 'typing' | 'erasing' | 'cutting';
  undos?: Step[];
  redos?: Step[];
}

/** Puts `text` in place of a range, and then the cursor at an offset. */
export interface Step {
  from: number;
  to: number;
  text: string;
  cursor: number;
}

export const EMPTY_FIELD: Field = { before: '', after: '' };

/** With the cursor at the end. */
export function fieldWith(text: string): Field {
  return { before: text, after: '' };
}

export function textIn({ before, after }: Field): string {
  return before + after;
}

export function moved(field: Field, at: number): Field {
  const text = textIn(field);
  return { ...field, before: text.slice(0, at), after: text.slice(at), column: undefined, run: undefined };
}
