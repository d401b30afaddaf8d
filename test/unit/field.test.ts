import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { graphemes, widthOf } from '../../src/terminal/cells/text.ts';
import { EMPTY_FIELD, edit, editLine, textIn } from '../../src/tui/widgets/editor/field.ts';
import { viewField } from '../../src/tui/widgets/editor/view.ts';

const [UP, DOWN, RIGHT, LEFT, HOME, END] = [...'ABCDHF'].map((final) => `\x1b[${final}`);
const [BACKSPACE, DELETE, PAGE_UP, PAGE_DOWN] = ['\x7f', '\x1b[3~', '\x1b[5~', '\x1b[6~'];
const ctrl = (letter: string) => String.fromCharCode(letter.charCodeAt(0) & 0x1f);
const BOX = { columns: 10, rows: 3 };

/** A bar marks the cursor. */
function fieldOf(marked: string) {
  const [before, after = ''] = marked.split('|');
  return { before, after };
}
const press = (field, ...keys: string[]) => keys.reduce((each, key) => edit(each, { key }, BOX), field);
const marked = ({ before, after }) => `${before}|${after}`;
const after = (text: string, ...keys: string[]) => marked(press(fieldOf(text), ...keys));
const shown = (field) => viewField(field, BOX.columns, BOX.rows).lines;

test.each([
  ['a👨‍👩‍👧', [BACKSPACE], 'a|'],
  ['|e\u0301🇩🇪x', [DELETE, RIGHT], '🇩🇪|x'],
  ['日本', [LEFT, 'x', ctrl('a'), DELETE], '|x本'],
  ['a', ['\n', '\x1b\r', '\x1b[99~'], 'a\n\n|'],
  ['one two  ', [ctrl('w')], 'one |'],
  ['see src/a.ts', [ctrl('w')], 'see |'],
  ['a', ['\x1b[13;2u', '\x1b[27;2;13~'], 'a\n\n|'],
  ['see src/a.ts', ['\x1b\x7f'], 'see src/a.|'],
  ['❤️ cafe\u0301, два', ['\x1bb', '\x1b[1;5D'], '❤️ |cafe\u0301, два'],
  ['|❤️ cafe\u0301, два x', ['\x1bf', '\x1b[1;3C'], '❤️ cafe\u0301, два| x'],
  ['|one two three', ['\x1bd', '\x1bd', END, ctrl('y')], ' threeone two|'],
  ['a\nb|\nc', ['\x1b[1;5H', 'x', '\x1b[1;5F'], 'xa\nb\nc|'],
  ['', [...'one two', ctrl('z'), ctrl('z'), '\x1bz'], 'one |'],
  ['a\nb|c\nd', [HOME], 'a\n|bc\nd'],
  ['a\nb|c\nd', [END], 'a\nbc|\nd'],
  ['a\nb|c\nd', [ctrl('u')], 'a\n|c\nd'],
  ['a\nb|c\nd', [ctrl('k')], 'a\nb|\nd'],
  ['a\nb|c\nd', [ctrl('u'), ctrl('u'), ctrl('k'), ctrl('k')], 'a|d'],
  ['a\nb|c\nd', [ctrl('u'), ctrl('u'), ctrl('k'), DOWN, ctrl('y')], 'a\nd\nbc|'],
  ['one two', [ctrl('w'), LEFT, ctrl('w'), BACKSPACE, ctrl('k'), ctrl('k'), ctrl('y')], 'one |'],
  ['a\nb|c', [ctrl('l')], '|'],
  ['a\nb|c', [ctrl('l'), 'x', ctrl('y')], 'xa\nbc|'],
  ['', [...'one two', ctrl('z')], 'one |'],
  ['a|bcd', [DELETE, BACKSPACE, DELETE, ctrl('_')], 'a|bcd'],
])('%j with %j gives %j', (text, keys, expected) => {
  expect(after(text, ...keys)).toBe(expected);
});

test('Up and Down go by shown line, and keep their column through a shorter one', () => {
  expect(after('alpha be|ta gamma', UP)).toBe('al|pha beta gamma');
  expect(after('abcde|f\nx\n日本語です', DOWN)).toBe('abcdef\nx|\n日本語です');
  expect(after('abcde|f\nx\n日本語です', DOWN, DOWN)).toBe('abcdef\nx\n日本|語です');
  expect(after('abcde|f\nx\n日本語です', DOWN, DOWN, UP, UP, UP)).toBe('abcde|f\nx\n日本語です');
  expect(after('abcde|f\nxy\nuvwxyz', DOWN, LEFT, DOWN)).toBe('abcdef\nxy\nu|vwxyz');
  expect(after('|1\n2\n3\n4\n5', PAGE_DOWN, PAGE_DOWN, PAGE_UP)).toBe('1\n|2\n3\n4\n5');
});

test('lines break between words, or within one that is too long', () => {
  expect(shown(fieldOf('fix the login page'))).toEqual(['fix the ', 'login ', 'page']);
  expect(shown(fieldOf('a 0123456789ab'))).toEqual(['a ', '0123456789', 'ab']);
  expect(viewField(fieldOf('abc日|z'), 4, 3)).toMatchObject({ lines: ['abc', '日z', ''], cursor: { x: 2, y: 1 } });
  expect(viewField(fieldOf('1\n2\n3333'), 4, 2)).toMatchObject({ lines: ['3333', ''], cursor: { x: 0, y: 1 } });
});

test('the text scrolls only when the cursor would leave the box', () => {
  const field = press(fieldOf('1\n2\n3\n4\n5'), END);
  expect(viewField(field, 10, 3)).toMatchObject({ lines: ['3', '4', '5'], hasMoreAbove: true, hasMoreBelow: false });
  expect(shown(press(field, UP, UP))).toEqual(['3', '4', '5']);
  expect(viewField(press(field, UP, UP, UP, DOWN, 'x'), 10, 3)).toMatchObject({
    lines: ['2', '3x', '4'],
    cursor: { x: 2, y: 1 },
    hasMoreBelow: true,
  });
  expect(shown(press(field, BACKSPACE, BACKSPACE))).toEqual(['2', '3', '4']);
});

test('a paste keeps its tabs and controls, which are shown harmlessly, and is undone whole', () => {
  const field = edit(fieldOf('x'), { paste: 'a\r\n\tb\r\x1b[1m\0' }, BOX);
  expect(textIn(field)).toBe('xa\n\tb\n\x1b[1m');
  expect(shown(field)).toEqual(['xa', '    b', '␛[1m']);
  expect(marked(press(field, ctrl('z')))).toBe('x|');
});

test('a field of one line takes no new line, and scrolls sideways', () => {
  const field = [{ paste: 'one\r\ntwo three\n' }, { key: '\n' }, { key: '\x1b\r' }].reduce(editLine, EMPTY_FIELD);
  expect(marked(field)).toBe('one two three|');
  expect(viewField(field, 10, 1)).toMatchObject({ lines: ['…o three'], cursor: { x: 8, y: 0 } });
  expect(viewField(editLine(field, { key: HOME }), 10, 1).lines).toEqual(['one two t…']);
});

test.each(['word ', 'x', '日', '👍🏽', 'a line\n'])('a key in a megabyte of %j measures only what is near', (unit) => {
  const half = unit.repeat(500_000 / unit.length);
  const segment = vi.spyOn(Intl.Segmenter.prototype, 'segment');
  const field = press(edit({ before: '', after: `é${half}` }, { paste: half }, BOX), UP, DOWN, 'y');
  const { lines, cursor } = viewField(field, BOX.columns, BOX.rows);
  const measured = segment.mock.calls.reduce((sum, [text]) => sum + text.length, 0);
  segment.mockRestore();
  expect(textIn(field) === `${half}yé${half}`).toBe(true);
  expect(lines.slice(cursor.y).join('')).toContain('é');
  expect(measured).toBeLessThan(50_000);
});

test('whatever is typed, lines fit, the cursor is on its glyph, and undo leads back to the start', () => {
  const keys = [UP, DOWN, LEFT, RIGHT, HOME, END, BACKSPACE, DELETE, ...[...'wukylzj'].map(ctrl), ...'ab 日'];
  const pastes = ['👨‍👩‍👧', 'e\u0301', '\t', 'two words\n', '0123456789012'];
  const input = fc.constantFrom(...keys.map((key) => ({ key })), ...pastes.map((paste) => ({ paste })));
  const inputs = fc.array(input, { maxLength: 40, size: 'max' });
  const property = fc.property(inputs, fc.nat(8), fc.nat(3), (typed, wider, taller) => {
    const box = { columns: 8 + wider, rows: 1 + taller };
    let field = fieldOf('st|art');
    for (const each of typed) {
      field = edit(field, each, box);
      const { lines, cursor } = viewField(field, box.columns, box.rows);
      const cells = graphemes(lines[cursor.y]).flatMap((glyph) => (widthOf(glyph) === 2 ? [glyph, ''] : [glyph]));
      const next = graphemes(field.after)[0] ?? '\n';
      expect(cells[cursor.x] ?? '\n').toBe(next === '\t' ? ' ' : next);
      expect(Math.max(cursor.x + 1, ...lines.map(widthOf))).toBeLessThanOrEqual(box.columns);
    }
    expect(textIn(press(field, ...typed.map(() => ctrl('z'))))).toBe('start');
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
