import fc from 'fast-check';
import type { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { FrozenHistory } from '../../src/terminal/emulator/frozen-history.ts';

const link = (address: string, id = ''): string => `\x1b]8;${id};${address}\x1b\\`;
const PRIVATE_MODES = [1, 6, 7, 12, 25, 45, 47, 66, 1000, 1003, 1004, 1005, 1006, 1007, 1015, 1049, 2004, 2026, 2031];

/** A piece of what a program may print. Between them, they set all that a terminal remembers. */
export const piece = fc.oneof(
  fc.constantFrom('abc', 'lqqk', 'a line that wraps', ' ', 'é', '日本', 'e\u0301', '❤️', '👨‍👩‍👧', '🇯🇵', 'x\x1b[3b'),
  fc.constantFrom('\r\n', 'one\r\ntwo\r\n', '\n', '\t', '\b', '\x1bM', '\x1b[H', '\x1b[3;4H', '\x1b[2\nC', '\x9b2A'),
  fc.constantFrom(
    '\x1b[K',
    '\x1b[2J',
    '\x1b[3J',
    '\x1b[L',
    '\x1b[2P',
    '\x1b[S',
    '\x1b[2;3r',
    '\x1b[r',
    '\x1b[1"q',
    '\x1b[?K',
  ),
  fc.constantFrom(
    '\x1b[m',
    '\x1b[1;31m',
    '\x1b[48:2:1:2:3m',
    '\x1b[4:3;58:5:9m',
    link('https://a.test', 'id=1'),
    link('https://b.test'),
    link(''),
  ),
  fc.constantFrom(
    '\x1b7',
    '\x1b8',
    '\x1bH',
    '\x1b[3g',
    '\x1b(0',
    '\x1b(B',
    '\x1b)0',
    '\x0e',
    '\x0f',
    '\x1b[4h',
    '\x1b[20h',
    '\x1b[!p',
    '\x1bc',
  ),
  fc.constantFrom(
    '\x1b[>5u',
    '\x1b[<u',
    '\x1b[>4;2m',
    '\x1b[5 q',
    '\x1b]2;one\x07',
    '\x1b]0;two\x1b\\',
    '\x1b[22t',
    '\x1b[23t',
    '\x1bP$qm\x1b\\',
    '\x1b_Gi=1\x1b\\',
  ),
  fc.tuple(fc.constantFrom(...PRIVATE_MODES), fc.constantFrom('h', 'h', 'l')).map(([mode, to]) => `\x1b[?${mode}${to}`),
);

export const paneSize = fc.record({ columns: fc.integer({ min: 4, max: 12 }), rows: fc.integer({ min: 3, max: 5 }) });

/** Asks for every mode, the pen, the region and the cursor. */
export const QUESTIONS = [
  ...PRIVATE_MODES.map((mode) => `\x1b[?${mode}$p`),
  '\x1b[4$p\x1b[20$p\x1b[?u\x1b[?4m\x1b[6n\x1bP$qm\x1b\\\x1bP$qr\x1b\\\x1bP$q q\x1b\\\x1b]11;?\x07',
].join('');

/** What a user can read in a pane, with its colours and links. */
export function readingOf(emulator: Emulator) {
  const { size, cursorPosition } = emulator;
  const { lines, marks, links } = new FrozenHistory(emulator).page(0);
  // How many blank rows end it depends on whether the cursor shows.
  while (lines.at(-1)?.length === 0) lines.pop();
  return { size, cursorPosition, text: emulator.text(true), lines, marks, links };
}
