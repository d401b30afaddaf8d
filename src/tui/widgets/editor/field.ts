import type { Size } from '../../../protocol/api.ts';
import { graphemes } from '../../../terminal/cells/text.ts';
import type { Input } from '../../../terminal/input/decoder.ts';
import { commandIn, isText, nameOf } from '../../../terminal/input/key-names.ts';
import type { Key } from '../keys.tsx';
import { columnOf, linesIn, offsetAt, type TextAtCursor, windowOn } from './view.ts';

/** Text being edited. */
export interface Field extends TextAtCursor {
  /** The column that Up and Down aim for, through shorter lines. */
  column?: number;
  /** What was cut last. */
  cut?: string;
  /** What the last key did, where the next one like it carries on. */
  run?: 'typing' | 'erasing' | 'cutting';
  undos?: Change[];
  redos?: Change[];
}

/** Puts `text` in place of a range, and then the cursor at an offset. */
interface Change {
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

function moved(field: Field, at: number): Field {
  const text = textIn(field);
  return { ...field, before: text.slice(0, at), after: text.slice(at), column: undefined, run: undefined };
}

/** The oldest are forgotten. */
const MAX_UNDOS = 200;

/** The field after a change, and the change that takes it back. */
function take(field: Field, { from, to, text, cursor }: Change): [Field, Change] {
  const old = textIn(field);
  const next = moved({ ...field, before: old.slice(0, from) + text, after: old.slice(to) }, cursor);
  return [next, { from, to: from + text.length, text: old.slice(from, to), cursor: field.before.length }];
}

/** One change that takes back two which touch. */
function joined(first: Change, second: Change): Change {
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
  const changes = last ? [...undos.slice(0, -1), joined(last, back)] : [...undos, back];
  return { ...next, run, undos: changes.slice(-MAX_UNDOS), redos: [] };
}

/** Typing is undone a word at a time. */
function type(field: Field, glyph: string): Field {
  const startsWord = /\s/.test(field.before.slice(-1)) && /\S/.test(glyph);
  return replace(startsWord ? { ...field, run: undefined } : field, field.before.length, glyph, 'typing');
}

/** Erases, and keeps the text. Cuts in a row are kept as one. */
function cut(field: Field, edge: number): Field {
  const next = replace(field, edge, '', 'cutting');
  return next === field ? field : { ...next, cut: next.undos?.at(-1)?.text };
}

/** Undoes or redoes. */
function retrace(field: Field, from: 'undos' | 'redos', onto: 'undos' | 'redos'): Field {
  const change = field[from]?.at(-1);
  if (!change) return field;
  const [next, back] = take(field, change);
  return { ...next, [from]: field[from]?.slice(0, -1), [onto]: [...(field[onto] ?? []), back] };
}

/** An offset in the text, found from the cursor. */
type Place = (field: Field) => number;

/** No glyph is longer. */
const GLYPH_CHARS = 32;
/** A longer word takes a second key. */
const WORD_CHARS = 10_000;
const WORD_AHEAD = /^[^\p{L}\p{N}_]*(?:[\p{L}\p{N}_]\p{M}*)*/u;

function behind(pattern: RegExp): Place {
  return ({ before }) => {
    const near = before.slice(-WORD_CHARS).replace(/^[\udc00-\udfff]/, '');
    pattern.lastIndex = near.length;
    return before.length - (pattern.exec(near)?.[1]?.length ?? 0);
  };
}

// A lookbehind is matched from right to left, so these read only as far back as the word goes.
const wordLeft = behind(/(?<=((?:[\p{L}\p{N}_]\p{M}*)*[^\p{L}\p{N}_]*))/uy);
/** Takes a path or an option whole. */
const spaceLeft = behind(/(?<=(\S*\s*))/y);

const glyphLeft: Place = ({ before }) => before.length - (graphemes(before.slice(-GLYPH_CHARS)).at(-1)?.length ?? 0);
const glyphRight: Place = ({ before, after }) =>
  before.length + (graphemes(after.slice(0, GLYPH_CHARS))[0]?.length ?? 0);
const wordRight: Place = ({ before, after }) => {
  const near = after.slice(0, WORD_CHARS).replace(/[\ud800-\udbff]$/, '');
  return before.length + (WORD_AHEAD.exec(near)?.[0].length ?? 0);
};

const lineStart: Place = ({ before }) => before.lastIndexOf('\n') + 1;
const lineEnd: Place = ({ before, after }) => before.length + `${after}\n`.indexOf('\n');

/** From the start of a line, the end of the one above. */
const lineLeft: Place = (field) => Math.min(lineStart(field), glyphLeft(field));
const lineRight: Place = (field) => Math.max(lineEnd(field), glyphRight(field));
const textStart: Place = () => 0;
const textEnd: Place = (field) => textIn(field).length;

type Command = (field: Field, box: Size) => Field;

const UNWRAPPED: Size = { columns: Number.POSITIVE_INFINITY, rows: 1 };
const NEW_LINE_KEYS = ['Ctrl+j', 'Shift+Enter', 'Alt+Enter'];

function moveTo(place: Place): Command {
  return (field) => moved(field, place(field));
}

function eraseTo(place: Place): Command {
  return (field) => replace(field, place(field), '', 'erasing');
}

function cutTo(place: Place): Command {
  return (field) => cut(field, place(field));
}

function insert(field: Field, text: string): Field {
  return replace(field, field.before.length, text);
}

function moveByLines(field: Field, box: Size, count: number): Field {
  const lines = linesIn(field, box);
  let line = lines.at(field.before.length);
  const column = field.column ?? columnOf(line, field.before.length);
  for (let left = Math.abs(count); left > 0; left--) line = (count < 0 ? lines.above(line) : lines.below(line)) ?? line;
  return { ...moved(field, offsetAt(line, column)), column };
}

function key(keys: string[], description: string, command: Command, hint?: string): Key & { command: Command } {
  return { keys, description, command, hint };
}

/** The keys of every text field. */
export const EDITOR_KEYS = {
  newLine: key(NEW_LINE_KEYS, 'new line', (field) => type(field, '\n'), 'new line'),
  left: key(['Left', 'Ctrl+b'], 'a character left', moveTo(glyphLeft)),
  right: key(['Right', 'Ctrl+f'], 'a character right', moveTo(glyphRight)),
  wordLeft: key(['Alt+b', 'Ctrl+Left', 'Alt+Left'], 'a word left', moveTo(wordLeft)),
  wordRight: key(['Alt+f', 'Ctrl+Right', 'Alt+Right'], 'a word right', moveTo(wordRight)),
  lineStart: key(['Home', 'Ctrl+a'], 'to the start of the line', moveTo(lineStart)),
  lineEnd: key(['End', 'Ctrl+e'], 'to the end of the line', moveTo(lineEnd)),
  textStart: key(['Ctrl+Home', 'Alt+<'], 'to the start of the text', moveTo(textStart)),
  textEnd: key(['Ctrl+End', 'Alt+>'], 'to the end of the text', moveTo(textEnd)),
  up: key(['Up', 'Ctrl+p'], 'a line up', (field, box) => moveByLines(field, box, -1)),
  down: key(['Down', 'Ctrl+n'], 'a line down', (field, box) => moveByLines(field, box, 1)),
  pageUp: key(['PageUp'], 'a page up', (field, box) => moveByLines(field, box, -box.rows)),
  pageDown: key(['PageDown'], 'a page down', (field, box) => moveByLines(field, box, box.rows)),
  eraseLeft: key(['Backspace', 'Shift+Backspace'], 'delete the character before the cursor', eraseTo(glyphLeft)),
  eraseRight: key(['Delete', 'Ctrl+d'], 'delete the character at the cursor', eraseTo(glyphRight)),
  cutWordLeft: key(['Alt+Backspace', 'Ctrl+Backspace'], 'cut the word before the cursor', cutTo(wordLeft)),
  cutWordRight: key(['Alt+d', 'Alt+Delete', 'Ctrl+Delete'], 'cut the word after the cursor', cutTo(wordRight)),
  cutToSpace: key(['Ctrl+w'], 'cut back to a space', cutTo(spaceLeft)),
  cutLineLeft: key(['Ctrl+u'], 'cut to the start of the line', cutTo(lineLeft)),
  cutLineRight: key(['Ctrl+k'], 'cut to the end of the line', cutTo(lineRight)),
  clear: key(['Ctrl+l'], 'cut everything', (field) => cut(moved(field, textEnd(field)), 0), 'clear'),
  paste: key(['Ctrl+y'], 'put back what was cut', (field) => insert(field, field.cut ?? '')),
  undo: key(['Ctrl+z', 'Ctrl+_', 'Ctrl+/'], 'undo', (field) => retrace(field, 'undos', 'redos')),
  redo: key(['Alt+z', 'Ctrl+Shift+z'], 'redo', (field) => retrace(field, 'redos', 'undos')),
};

function changed(field: Field, input: Input, box: Size): Field {
  // A NUL can be in neither a program's argument nor a commit message.
  if ('paste' in input) return insert(field, input.paste.replace(/\r\n?/g, '\n').replaceAll('\0', ''));
  const name = nameOf(input.key);
  // A letter may come as a sequence, and is then known by its name.
  if (isText(input.key) || /^\P{Cc}$/u.test(name)) return type(field, name);
  const found = Object.values(EDITOR_KEYS).find(({ keys }) => keys.includes(commandIn(input)));
  return found?.command(field, box) ?? field;
}

/** `box` is what the field is shown in. Without it, Up and Down go by paragraph. */
export function edit(field: Field, input: Input, box = UNWRAPPED): Field {
  const next = changed(field, input, box);
  return box.rows === 1 ? next : { ...next, top: windowOn(linesIn(next, box), next, box.rows)[0]?.start };
}

/** For a name or a search. Pasted lines are joined. */
export function editLine(field: Field, input: Input): Field {
  if ('key' in input) return NEW_LINE_KEYS.includes(nameOf(input.key)) ? field : edit(field, input);
  const lines = input.paste.split(/[\r\n]/).filter((line) => line !== '');
  return edit(field, { paste: lines.join(' ') });
}

/** Whether Up (−1) or Down (1) has a line to go to. */
export function hasLineToward(field: Field, direction: number, box: Size): boolean {
  const lines = linesIn(field, box);
  const line = lines.at(field.before.length);
  return (direction < 0 ? lines.above(line) : lines.below(line)) !== undefined;
}
