import { type Field, moved, type Step, textIn } from './state.ts';

/** The oldest are forgotten. */
const MAX_UNDOS = 200;

/** The field after a step, and the step that takes it back. */
function take(field: Field, { from, to, text, cursor }: Step): [Field, Step] {
  const old = textIn(field);
  const next = moved({ ...field, before: old.slice(0, from) + text, after: old.slice(to) }, cursor);
  return [next, { from, to: from + text.length, text: old.slice(from, to), cursor: field.before.length }];
}

/** One step that takes back two changes which touch. */
function joined(first: Step, second: Step): Step {
  const isLeftward = second.from < first.from;
  return {
    from: Math.min(first.from, second.from),
    to: second.to,
    text: isLeftward ? second.text + first.text : first.text + second.text,
    cursor: first.cursor,
  };
}

/** Puts text in place of all between the cursor and `edge`. The changes of one run are undone together. */
function replace(field: Field, edge: number, text: string, run?: Field['run']): Field {
  const [from, to] = [Math.min(edge, field.before.length), Math.max(edge, field.before.length)];
  if (from === to && text === '') return field;
  const [next, back] = take(field, { from, to, text, cursor: from + text.length });
  const { undos = [] } = field;
  const last = run && run === field.run ? undos.at(-1) : undefined;
  const steps = last ? [...undos.slice(0, -1), joined(last, back)] : [...undos, back];
  return { ...next, run, undos: steps.slice(-MAX_UNDOS), redos: [] };
}

export function insert(field: Field, text: string): Field {
  return replace(field, field.before.length, text);
}

/** Typing is undone a word at a time. */
export function type(field: Field, glyph: string): Field {
  const startsWord = /\s/.test(field.before.slice(-1)) && /\S/.test(glyph);
  return replace(startsWord ? { ...field, run: undefined } : field, field.before.length, glyph, 'typing');
}

export function erase(field: Field, edge: number): Field {
  return replace(field, edge, '', 'erasing');
}

/** Erases, and keeps the text. Cuts in a row are kept as one. */
export function cut(field: Field, edge: number): Field {
  const next = replace(field, edge, '', 'cutting');
  return next === field ? field : { ...next, cut: next.undos?.at(-1)?.text };
}

export function undo(field: Field): Field {
  return retrace(field, 'undos', 'redos');
}

export function redo(field: Field): Field {
  return retrace(field, 'redos', 'undos');
}

function retrace(field: Field, from: 'undos' | 'redos', onto: 'undos' | 'redos'): Field {
  const step = field[from]?.at(-1);
  if (!step) return field;
  const [next, back] = take(field, step);
  return { ...next, [from]: field[from]?.slice(0, -1), [onto]: [...(field[onto] ?? []), back] };
}
