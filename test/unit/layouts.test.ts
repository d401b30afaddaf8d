import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { asLatin } from '../../src/protocol/layouts.ts';
import { encodeKey } from '../../src/terminal/input/encode-key.ts';
import { CopyPane } from '../support/copying.ts';
import { Desk, PREFIX } from '../support/desk.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

test.for([
  ['Russian', 'йзфдяьЖхъТ', 'qpalzm:[]N'],
  ['Ukrainian and Belarusian', 'іїєў', "s]'o"],
  ['Greek', 'ςπαλζμΝ', 'wpalzmN'],
  ['Hebrew', 'קפשךזצץ', 'epalzm.'],
  ['Arabic', 'ضحشمئةى', 'qpalzmn'],
  ['Korean', 'ㅂㅔㅁㅣㅋㅡ', 'qpalzm'],
  ['Latin', 'éßñ.q', 'éßñ.q'],
])('%s letters stand for the keys that they are on', ([, letters, keys]) => {
  expect([...letters].map((letter) => asLatin(letter)).join('')).toBe(keys);
});

test.for([
  ['the legacy encoding', PREFIX, 'т'],
  ['modifyOtherKeys', '\x1b[27;5;1080~', 'т'],
  ["kitty's protocol", '\x1b[1080::98;5u', '\x1b[1090::110u'],
  ["kitty's protocol without the base layout", '\x1b[1080;5u', '\x1b[1090u'],
  ['a layout that only the terminal knows', '\x1b[1073::98;5u', '\x1b[1085::110u'],
])('the prefix and the n key open a new session in %s', ([, ...keys]) => {
  const desk = new Desk(1);
  desk.type(...keys);
  expect(desk.text).toContain('New session');
});

test.for(['\x1b[27;5;1089~', '\x1b[1089;5u'])('%j, which is Ctrl and the c key, interrupts a program', (key) => {
  expect(encodeKey(key, { kitty: 0, otherKeys: 0 })).toBe('\x03');
});

test('letters and Alt chords reach a pane as they were typed', () => {
  const desk = new Desk(1);
  desk.type('нет', '\x1bт');
  expect(desk.typed).toEqual({ s1: 'нет\x1bт' });
});

test.for([
  [{ directKeys: { next: 'Alt+o' } }, ['\x1bщ']],
  [{ directKeys: { next: 'Ctrl+щ' } }, ['\x1b[27;5;1097~']],
  [{ keys: { next: 'т' } }, [PREFIX, 'т']],
])('the setting %j is heeded', ([settings, keys]) => {
  const desk = new Desk(2, { settings });
  desk.type(...keys);
  expect(desk.state.focus).toBe('s2');
});

test('a field takes the letters, and its chords go by the key', () => {
  const desk = new Desk(1);
  desk.press('ш');
  desk.type('два', '\x1bи', 'раз ');
  expect(desk.text).toContain('› раз два');
});

test.for([
  ['н', ['stop']],
  ['нет', []],
])('%s, which starts on the y key, answers a question with the calls %j', ([typed, calls]) => {
  const desk = new Desk(1);
  desk.press('й');
  desk.type(typed);
  vi.advanceTimersByTime(1000);
  expect([desk.calls, desk.typed]).toEqual([calls, {}]);
});

test('copy mode moves by the key, and finds by the letter', async () => {
  const pane = await new CopyPane('один два\nтри\n').enter();
  await pane.type('ллав');
  expect(pane.atCursor).toBe('ва');
});
