import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';
import { cellsOf } from '../support/screen.ts';
import { bystander, reach } from './faults-support.ts';
import { isFull, seed } from './plan.ts';

const ROUNDS = isFull ? 150 : 2;
const PIECES = 1500;

const oneOf = (choices: string) => fc.constantFrom(...choices);
const MODES = [1, 3, 5, 6, 7, 12, 25, 45, 47, 66, 69, 1000, 1003, 1004, 1006, 1047, 1048, 1049, 2004, 2026, 2027, 2031];
const number = fc.oneof(fc.nat(9), fc.nat(60), fc.constantFrom('', ...MODES, 65_536, 2 ** 31 - 1, 1e20));
const parameters = fc.tuple(fc.array(number, { maxLength: 6 }), oneOf(';;;:')).map(([all, mark]) => all.join(mark));
const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'grapheme' }), fc.string());
const end = fc.constantFrom('\x07', '\x1b\\', '\x18');
const joined = (...parts: fc.Arbitrary<unknown>[]) => fc.tuple(...parts).map((all) => all.join(''));
const FINALS = '@ABCDEFGHIJKLMPSTXZ`abcdefghlmnpqrstuz}~';

const sequence = fc.oneof(
  text,
  oneOf('\r\n\b\t\x07\x0e\x0f\x00\x7f\x9b\x90界😀\u0301\u200d\u202e\ufe0f'),
  joined(fc.constant('\x1b['), parameters, oneOf(FINALS)),
  joined(fc.constant('\x1b['), oneOf('?><='), parameters, oneOf('hlhlmnucqJK')),
  joined(fc.constant('\x1b['), parameters, oneOf(' !"$\''), oneOf(FINALS)),
  joined(fc.constant('\x1b'), fc.constantFrom(...'78DEHMc=>no', '#8', '#6', '(0', '(B', ')0', '%G')),
  joined(
    fc.constant('\x1b]'),
    fc.constantFrom(0, 2, 4, 7, '8;', 9, 10, 11, '52;c', 104, 133, 777, 7501),
    oneOf(';'),
    text,
    end,
  ),
  joined(fc.constantFrom('\x1bP', '\x1bP$q', '\x1bP+q', '\x1b_', '\x1b^', '\x1bX'), text, end),
);

function outputFor(round: number): Buffer {
  const sampling = { seed: seed + round, numRuns: PIECES, unbiased: true };
  return round % 2
    ? Buffer.from(fc.sample(sequence, sampling).join(''))
    : Buffer.concat(fc.sample(fc.uint8Array({ minLength: 20 }), sampling));
}

test(`random bytes and escape sequences stay in their pane (seed ${seed})`, async ({ box, open }) => {
  const client = await reach(box);
  const expectUnharmed = await bystander(client);
  // Its terminal's answers to the noise come as input, so it takes its cue from files.
  const script = `stty raw -echo; for round in $(seq ${ROUNDS}); do
    until [ -e "$0/go-$round" ]; do sleep 0.1; done; cat "$0/noise"; printf '\\030\\033[!p\\033(B\\017\\033[H\\033[2Kdrawn-%s' $round
  done; exec sleep 1000`;
  await client.call('new', { name: 'noisy', plain: true, command: ['sh', '-c', script, box.folder] });
  const screen = await open();
  await screen.sees('word1: kept', 'noisy');
  const { x } = screen.find('word1: kept');
  // The status bar grows upwards while it says what was copied.
  const beside = (): string[] =>
    cellsOf(screen.terminal, { x: x - 1, y: 1, columns: 1, rows: screen.terminal.rows - 6 }).map(([cell]) => cell[0]);
  const before = beside();
  screen.raw = '';

  for (let round = 1; round <= ROUNDS; round++) {
    box.write(join(box.folder, 'noise'), outputFor(round));
    box.write(join(box.folder, `go-${round}`), '');
    await screen.sees(`drawn-${round}`);
    screen.type(`key${round}\r`);
    await screen.sees(`key${round}: kept`);
    await eventually(() => {
      expect(beside()).toEqual(before);
      // Its own lines are all that the other pane shows.
      const other = screen.lines
        .slice(
          1,
          screen.lines.findIndex((line) => line.includes('┌')),
        )
        .map((line) => line.split('┃')[1]);
      expect(other.join('\n')).toMatch(/^(\s*(word|key)\d+(: kept)?)+\s*$/);
    });
  }
  // Nothing that resets, switches or reprograms the user's own terminal, and no control character that it might obey.
  expect(screen.raw.match(/\x1b[c#(P_^X]|\x1b\[\?(3|5|6|47|1049)[hl]|[\x0e\x0f\x80-\x9f]/g)).toBeNull();
  await expectUnharmed();
});
