import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { QuickSegmenter } from '../../scripts/build/quick-segmenter.js';
import quickWidth from '../../scripts/build/quick-width.js';
import { SERVER_FLAGS } from '../../src/base/v8-flags.ts';
import { isOneColumnEach } from '../../src/terminal/cells/one-column.ts';
import { filesMatching, read } from '../docs/pages.ts';
import { CHECKOUT } from '../support/sandbox.ts';

const IS_REJECTED = `
const [source, cachedData] = ['', '.v8'].map((ending) => fs.readFileSync(process.argv[1] + ending));
String(new vm.Script(source.toString(), { cachedData }).cachedDataRejected)`;

// V8 passes over a compiled form in silence, and all that shows is a slower start.
test.for([
  { part: 'serve', flags: SERVER_FLAGS },
  { part: 'ui', flags: [] },
])('the compiled form of $part is accepted under the flags that it is started with', ({ part, flags }) => {
  const args = [...flags, '-p', IS_REJECTED, join(CHECKOUT, `dist/${part}.cjs`)];
  expect(execFileSync(process.execPath, args, { env: {}, encoding: 'utf8' })).toBe('false\n');
});

// One import of a constant from beside a schema is enough, and costs each run 15 ms.
test.for(['commands', 'guard', 'hook'])('%s starts without zod', (part) => {
  expect(readFileSync(join(CHECKOUT, `dist/${part}.cjs`), 'utf8').includes('ZodError')).toBe(false);
});

test('only the syntax part holds the grammars, so that no start pays for them', () => {
  const parts = readdirSync(join(CHECKOUT, 'dist')).filter((file) => file.endsWith('.cjs'));
  const hasGrammars = (file: string) =>
    readFileSync(join(CHECKOUT, 'dist', file), 'utf8').includes('HASH_COMMENT_MODE');
  expect(parts.filter(hasGrammars)).toEqual(['syntax.cjs']);
});

const characters = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code));
const quick = characters.filter(isOneColumnEach);

test("the bundle's short cut gives the segments that Intl gives", () => {
  const beforeEachOther = quick.map((character) => `\x1b${quick.join(character)}`);
  for (const text of [...beforeEachOther, '', 'e\u0301 👩‍👩‍👧 ●\ufe0f', 'a\r\nb']) {
    const [ours, real] = [new QuickSegmenter(), new Intl.Segmenter()].map((segmenter) => segmenter.segment(text));
    expect(JSON.stringify([...ours])).toBe(JSON.stringify([...real]));
    for (const index of [-1, 1, text.length]) expect(ours.containing(index)).toEqual(real.containing(index));
  }
  expect([...new QuickSegmenter('en', { granularity: 'word' }).segment('two words')]).toHaveLength(3);
});

test("the bundle's short cut gives the widths that string-width gives", () => {
  expect(quick).toContain('━');
  for (const text of [...quick, '', `\x1b[1;36m${quick.join('')}\x1b[m`])
    expect(quickWidth(text)).toBe(stringWidth(text));
});

test('the short cut knows every mark that the UI draws, so that none slows its start', () => {
  const marks = filesMatching('src/tui/**').flatMap((file) => read(file).match(/\P{ASCII}/gu) ?? []);
  expect(marks).toContain('◆');
  expect(marks.filter((mark) => !isOneColumnEach(mark))).toEqual([]);
});
