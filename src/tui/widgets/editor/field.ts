import type { Size } from '../../../protocol/api.ts';
import type { Input } from '../../../terminal/input/decoder.ts';
import { isText, nameOf } from '../../../terminal/input/key-names.ts';
import type { Key } from '../keys.ts';
import { cut, erase, insert, redo, type, undo } from './changes.ts';
import { columnOf, offsetAt } from './lines.ts';
import * as to from './places.ts';
import { type Field, moved } from './state.ts';
import { linesIn, windowOn } from './view.ts';

export { EMPTY_FIELD, type Field, fieldWith, textIn } from './state.ts';
export { viewField } from './view.ts';

type Command = (field: Field, box: Size) => Field;

const UNWRAPPED: Size = { columns: Number.POSITIVE_INFINITY, rows: 1 };
const NEW_LINE_KEYS = ['Ctrl+j', 'Shift+Enter', 'Alt+Enter'];

function moveTo(place: to.Place): Command {
  return (field) => moved(field, place(field));
}

function eraseTo(place: to.Place): Command {
  return (field) => erase(field, place(field));
}

function cutTo(place: to.Place): Command {
  return (field) => cut(field, place(field));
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
  left: key(['Left', 'Ctrl+b'], 'a character left', moveTo(to.glyphLeft)),
  right: key(['Right', 'Ctrl+f'], 'a character right', moveTo(to.glyphRight)),
  wordLeft: key(['Alt+b', 'Ctrl+Left', 'Alt+Left'], 'a word left', moveTo(to.wordLeft)),
  wordRight: key(['Alt+f', 'Ctrl+Right', 'Alt+Right'], 'a word right', moveTo(to.wordRight)),
  lineStart: key(['Home', 'Ctrl+a'], 'to the start of the line', moveTo(to.lineStart)),
  lineEnd: key(['End', 'Ctrl+e'], 'to the end of the line', moveTo(to.lineEnd)),
  textStart: key(['Ctrl+Home', 'Alt+<'], 'to the start of the text', moveTo(to.textStart)),
  textEnd: key(['Ctrl+End', 'Alt+>'], 'to the end of the text', moveTo(to.textEnd)),
  up: key(['Up', 'Ctrl+p'], 'a line up', (field, box) => moveByLines(field, box, -1)),
  down: key(['Down', 'Ctrl+n'], 'a line down', (field, box) => moveByLines(field, box, 1)),
  pageUp: key(['PageUp'], 'a page up', (field, box) => moveByLines(field, box, -box.rows)),
  pageDown: key(['PageDown'], 'a page down', (field, box) => moveByLines(field, box, box.rows)),
  eraseLeft: key(['Backspace', 'Shift+Backspace'], 'delete the character before the cursor', eraseTo(to.glyphLeft)),
  eraseRight: key(['Delete', 'Ctrl+d'], 'delete the character at the cursor', eraseTo(to.glyphRight)),
  cutWordLeft: key(['Alt+Backspace', 'Ctrl+Backspace'], 'cut the word before the cursor', cutTo(to.wordLeft)),
  cutWordRight: key(['Alt+d', 'Alt+Delete', 'Ctrl+Delete'], 'cut the word after the cursor', cutTo(to.wordRight)),
  cutToSpace: key(['Ctrl+w'], 'cut back to a space', cutTo(to.spaceLeft)),
  cutLineLeft: key(['Ctrl+u'], 'cut to the start of the line', cutTo(to.lineLeft)),
  cutLineRight: key(['Ctrl+k'], 'cut to the end of the line', cutTo(to.lineRight)),
  clear: key(['Ctrl+l'], 'cut everything', (field) => cut(moved(field, to.textEnd(field)), 0), 'clear'),
  paste: key(['Ctrl+y'], 'put back what was cut', (field) => insert(field, field.cut ?? '')),
  undo: key(['Ctrl+z', 'Ctrl+_', 'Ctrl+/'], 'undo', undo),
  redo: key(['Alt+z', 'Ctrl+Shift+z'], 'redo', redo),
};

function changed(field: Field, input: Input, box: Size): Field {
  // A NUL can be in neither a program's argument nor a commit message.
  if ('paste' in input) return insert(field, input.paste.replace(/\r\n?/g, '\n').replaceAll('\0', ''));
  const name = nameOf(input.key);
  // A letter may come as a sequence, and is then known by its name.
  if (isText(input.key) || /^\P{Cc}$/u.test(name)) return type(field, name);
  return (
    Object.values(EDITOR_KEYS)
      .find(({ keys }) => keys.includes(name))
      ?.command(field, box) ?? field
  );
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
