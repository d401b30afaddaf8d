import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import type { XtermLine } from '../../src/terminal/emulator/xterm/internals.ts';
import { paneSize, piece, QUESTIONS, readingOf } from '../support/pane-output.ts';

const SIZE = { columns: 20, rows: 4 };

const handedOver = (emulator: Emulator) => Emulator.restore(JSON.parse(JSON.stringify(emulator.snapshot())));

/** All that the emulator shows and answers as it takes the rest, and is then made to use what it has saved. */
function futureOf(emulator: Emulator, rest: string, size) {
  const seen: unknown[] = [];
  emulator.onReply((reply) => seen.push(reply));
  const look = (output: string) => {
    emulator.write(output + QUESTIONS);
    seen.push(readingOf(emulator), emulator.title, emulator.cursor, emulator.pointer);
  };
  for (const output of [rest, 'q\tq\x0eq\x0f', '\x1b8q\x1b[23t', '\x1b[?47h\x1b8q\tq', '\x1b[?1049lq\x1b[<u'])
    look(output);
  emulator.resize(size);
  look('\r\nq'.repeat(12));
  return seen;
}

test('output that is cut anywhere by a hand-over ends as if there had been none', () => {
  const pieces = (maxLength: number) => fc.array(piece, { maxLength, size: 'max' }).map((all) => all.join(''));
  const run = (sizes, early: string, late: string, cutPiece: string, cut: number, rest: string) => {
    const characters = [...cutPiece];
    const at = cut % characters.length;
    const [stays, leaves] = [0, 1].map(() => {
      const emulator = new Emulator(sizes[0], 8);
      emulator.setAppearance({ background: 'rgb:11/22/33' });
      emulator.write(early);
      emulator.resize(sizes[1]);
      emulator.write(late);
      for (const character of characters.slice(0, at)) emulator.write(character);
      return emulator;
    });
    const after = characters.slice(at).join('') + rest;
    expect(futureOf(handedOver(handedOver(leaves)), after, sizes[2])).toEqual(futureOf(stays, after, sizes[2]));
  };
  const sizes = fc.tuple(paneSize, paneSize, paneSize);
  fc.assert(fc.property(sizes, pieces(40), pieces(60), piece, fc.nat(), pieces(5), run), { seed: 1, numRuns: 400 });
});

test('a sequence that is cut by a hand-over takes effect once', () => {
  const output = 'a\x1b[2\n;3Hb\x1b]52;c;aGk=\x07';
  for (let cut = 0; cut < output.length; cut++) {
    const before = new Emulator(SIZE, 10);
    before.write(output.slice(0, cut));
    const after = handedOver(before);
    const copied: string[] = [];
    after.onCopy((text) => copied.push(text));
    after.write(output.slice(cut));
    expect([after.text(true), copied]).toEqual(['a\n  b', ['hi']]);
  }
});

test.for(['\x1b]52;c;', '\x1b_G', '\x1bPq'])('an endless %j is neither kept nor shown', (start) => {
  const before = new Emulator(SIZE, 10);
  before.write(start);
  for (let chunk = 0; chunk < 40; chunk++) before.write('A'.repeat(1 << 16));
  expect(before.snapshot().unfinished.length).toBeLessThanOrEqual(1 << 20);
  const after = handedOver(before);
  after.onCopy((text) => after.write(`copied ${text.length}`));
  after.write('AAAA\x1b\\done');
  expect(after.text(true)).toBe('done');
});

test('a synchronized update goes on after a hand-over', () => {
  const emulator = new Emulator(SIZE, 10);
  emulator.write('\x1b[?2026h');
  expect(handedOver(emulator).isMidUpdate).toBe(true);
});

test('a snapshot of format 1 is still read', () => {
  const emulator = Emulator.restore(
    JSON.parse(readFileSync(new URL('stored/snapshot-1.json', import.meta.url), 'utf8')),
  );
  emulator.write('9l');
  expect([emulator.title, emulator.encodeKey('\x1b'), emulator.encodePaste('x'), emulator.pointer]).toEqual([
    'editor',
    '\x1b[27u',
    '\x1b[200~x\x1b[201~',
    'clicks',
  ]);
  expect(readingOf(emulator)).toMatchObject({
    text: 'plain\nred and long enough to wrap\n日本 e\u0301 link\n4\n5\n$',
    links: { 1: 'https://example.com' },
  });
});

test('a snapshot of an unknown format is refused', () => {
  expect(() => Emulator.restore({ ...new Emulator(SIZE, 10).snapshot(), version: 2 })).toThrow('format 2');
});

test('a row reads the same in the history as it did on the screen', () => {
  const run = (size, pieces: string[]) => {
    const emulator = new Emulator(size, 0);
    emulator.write(pieces.join(''));
    const rows = Array.from({ length: size.rows }, (_, y) => (emulator.line(y) as XtermLine).translateToString(true));
    expect(emulator.allLines().map((row) => row.text)).toEqual(rows);
  };
  fc.assert(fc.property(paneSize, fc.array(piece, { maxLength: 100, size: 'max' }), run), { seed: 1, numRuns: 300 });
});

test('text in slices is the text at the call, whatever happens next', async () => {
  const run = async (size, pieces: string[], next) => {
    const emulator = new Emulator(size, 30);
    emulator.write(pieces.join(''));
    const [text, sliced] = [emulator.text(true), emulator.textInSlices()];
    emulator.write('more\r\n'.repeat(40));
    emulator.resize(next);
    emulator.dispose();
    expect(await sliced).toBe(text);
  };
  const pieces = fc.array(piece, { maxLength: 100, size: 'max' });
  await fc.assert(fc.asyncProperty(paneSize, pieces, paneSize, run), { seed: 1, numRuns: 100 });
});

test('text in slices lets the event loop turn', async () => {
  const emulator = new Emulator(SIZE, 20_000);
  emulator.write('\x1b[31mline\r\n'.repeat(20_000));
  let turns = 0;
  let next: NodeJS.Immediate;
  const count = () => {
    turns++;
    next = setImmediate(count);
  };
  count();
  await emulator.textInSlices();
  clearImmediate(next);
  expect(turns).toBeGreaterThan(5);
});
