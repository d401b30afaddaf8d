import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Pane } from '../../src/sessions/pane/pane.ts';
import { SavedScreens } from '../../src/sessions/saved-screens.ts';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { paneSize, piece, readingOf } from '../support/pane-output.ts';

const SIZE = { columns: 20, rows: 4 };
const numbered = (from: number, count: number) =>
  Array.from({ length: count }, (_, at) => `line ${from + at}\r\n`).join('');

function setUp(scrollback = 5000) {
  const parent = mkdtempSync(join(tmpdir(), 'spy-screens-'));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const folder = join(parent, 'screens');
  const screens = new SavedScreens(folder);
  const emulator = new Emulator(SIZE, scrollback);
  const saveAfter = (output: string) => {
    emulator.write(output);
    return screens.save('one', emulator);
  };
  const loaded = () => new SavedScreens(folder).load('one')?.text(true);
  return { parent, folder, path: join(folder, 'one.jsonl'), screens, emulator, saveAfter, loaded };
}

test('after any output, resizes and saves, the last save loads as it was', async () => {
  const { screens } = setUp();
  const step = fc.record({
    pieces: fc.array(piece, { maxLength: 30, size: 'max' }),
    size: fc.option(paneSize, { freq: 2 }),
  });
  const run = async (steps) => {
    const emulator = new Emulator(SIZE, 8);
    for (const { pieces, size } of steps) {
      emulator.write(pieces.join(''));
      if (size) emulator.resize(size);
      await screens.save('one', emulator);
      expect(readingOf(screens.load('one'))).toEqual(readingOf(emulator));
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 6 }), run), { seed: 1, numRuns: 50 });
});

test('a later save adds only what is new, though the history is full', async () => {
  const { path, emulator, saveAfter, loaded } = setUp();
  await saveAfter(numbered(0, 6000));
  const before = readFileSync(path, 'utf8');
  await saveAfter(numbered(6000, 10));
  const after = readFileSync(path, 'utf8');
  expect(after.startsWith(before)).toBe(true);
  expect(after.length - before.length).toBeLessThan(500);
  expect(loaded()).toBe(emulator.text(true));
});

test('a file does not grow for ever', async () => {
  const { path, saveAfter } = setUp(3000);
  for (let save = 0; save < 30; save++) await saveAfter(numbered(save * 2000, 2000));
  expect(statSync(path).size).toBeLessThan(400_000);
});

test('a history that was cleared leaves the disk too', async () => {
  const { path, saveAfter } = setUp();
  await saveAfter(`secret\r\n${numbered(0, 10)}`);
  await saveAfter('\x1b[3J');
  expect(readFileSync(path, 'utf8')).not.toContain('secret');
});

test('a save holds what was there at the call', async () => {
  const { emulator, saveAfter, loaded } = setUp();
  const saves = [saveAfter(numbered(0, 100)), saveAfter('a line that is long enough to wrap\r\n'.repeat(100))];
  const text = emulator.text(true);
  emulator.resize({ columns: 7, rows: 9 });
  emulator.write('\x1bcgone');
  emulator.dispose();
  await Promise.all(saves);
  expect(loaded()).toBe(text);
});

test('a file that is cut anywhere in its last save gives the one before', async () => {
  const { path, emulator, saveAfter, loaded } = setUp();
  await saveAfter(numbered(0, 10));
  const [text, start] = [emulator.text(true), statSync(path).size];
  await saveAfter(numbered(10, 5));
  const whole = readFileSync(path);
  for (let end = start; end < whole.length - 1; end += 7) {
    writeFileSync(path, Buffer.concat([whole.subarray(0, end), Buffer.alloc(end % 2 ? 0 : 9)]));
    expect(loaded()).toBe(text);
  }
});

test('a write that fails half way spoils neither the save before nor the one after', async () => {
  const { path, emulator, saveAfter, loaded } = setUp();
  await saveAfter(numbered(0, 10));
  const text = emulator.text(true);
  const handle = await open(path);
  await handle.close();
  const full = vi.spyOn(Object.getPrototypeOf(handle), 'writeFile').mockImplementation(async function (data: string) {
    await this.write(data.slice(0, 9));
    throw new Error('ENOSPC');
  });
  onTestFinished(() => full.mockRestore());
  // The first appends, and the second starts afresh.
  for (const from of [10, 20]) await expect(saveAfter(numbered(from, 10))).rejects.toThrow('ENOSPC');
  expect(loaded()).toBe(text);
  full.mockRestore();
  await saveAfter(numbered(30, 10));
  expect(loaded()).toBe(emulator.text(true));
});

test.for([
  ['deleted', (path: string) => rmSync(path)],
  ['added to', (path: string) => appendFileSync(path, '{"hist')],
] as const)('a file that was %s is written afresh', async ([, spoil]) => {
  const { path, emulator, saveAfter, loaded } = setUp();
  await saveAfter(numbered(0, 10));
  spoil(path);
  await saveAfter(numbered(10, 10));
  expect(loaded()).toBe(emulator.text(true));
});

test('a loaded pane has none of its modes', async () => {
  const { screens, saveAfter } = setUp();
  await saveAfter('\x1b[?1000h\x1b[?2004h\x1b[>1u\x1b[?2026h\x1b(0\x1b]2;half');
  const emulator = screens.load('one');
  emulator.write('q');
  expect([emulator.pointer, emulator.encodePaste('x'), emulator.encodeKey('\x1b'), emulator.text(true)]).toEqual([
    'none',
    'x',
    '\x1b',
    'q',
  ]);
});

test('only its owner can read a file', async () => {
  const { path, saveAfter } = setUp();
  await saveAfter('secret');
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('a save does not bring back a folder that was moved', async () => {
  const { parent, saveAfter } = setUp();
  rmSync(parent, { recursive: true });
  await expect(saveAfter('text')).rejects.toThrow('ENOENT');
  expect(existsSync(parent)).toBe(false);
});

test('a save under way does not bring back what is deleted', async () => {
  const { folder, screens, saveAfter } = setUp();
  const saving = saveAfter(numbered(0, 1000));
  screens.forget('one');
  await Promise.all([screens.delete('one'), saving]);
  expect(readdirSync(folder)).toEqual([]);
});

test('format 1 is read, and goes once it is replaced', async () => {
  const { folder, saveAfter, loaded } = setUp();
  mkdirSync(folder);
  writeFileSync(join(folder, 'one.json'), JSON.stringify({ version: 1, size: SIZE, output: numbered(0, 9) }));
  expect(loaded()).toBe(numbered(0, 9).replaceAll('\r', '').trimEnd());
  await saveAfter('new');
  expect([readdirSync(folder), loaded()]).toEqual([['one.jsonl'], 'new']);
});

test('a full-screen program that has ended is whole again after a spell in a small tile', async () => {
  const { screens, saveAfter } = setUp();
  await saveAfter('\x1b[?1049hthe first long row\r\n2\r\n3\r\nthe last long row');
  const pane = new Pane('one', { screens, socket: '' });

  pane.resize({ columns: 5, rows: 2 });
  pane.resize({ columns: 30, rows: 4 });

  expect(pane.emulator.text(true)).toBe('the first long row\n2\n3\nthe last long row');
});

test('format 2 is read', () => {
  const { path, screens } = setUp();
  cpSync(new URL('stored/screen-2.jsonl', import.meta.url), path);
  const reading = readingOf(screens.load('one'));
  expect(reading).toMatchObject({
    text: 'plain\nred and long enough to wrap\n日本 e\u0301 link\n4\n5\n$',
    links: { 1: 'https://example.com' },
  });
  expect(reading.lines[1][0]).toEqual(['red', expect.toSatisfy((colour) => colour !== 0), 0, 0]);
});

test.for([
  ['"version":2', '"version":3'],
  ['"plain"', '7'],
  ['"y":3', '"y":30'],
  ['"scrollback":100', '"scrollback":0'],
  ['"size"', '"other"'],
])('a file with %s changed to %s loads as nothing', ([good, bad]) => {
  const { folder, path, loaded } = setUp();
  mkdirSync(folder);
  writeFileSync(path, readFileSync(new URL('stored/screen-2.jsonl', import.meta.url), 'utf8').replaceAll(good, bad));
  expect(loaded()).toBeUndefined();
});
