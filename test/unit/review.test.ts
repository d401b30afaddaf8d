import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Diff, FileChange } from '../../src/protocol/methods/review.ts';
import { columnsOf } from '../../src/terminal/cells/spans.ts';
import { changedWords } from '../../src/tui/pages/review/diff/changed-words.ts';
import { linesOf } from '../../src/tui/pages/review/diff/row-lines.ts';
import { rowsOf } from '../../src/tui/pages/review/diff/rows.ts';
import { Viewport } from '../../src/tui/pages/review/diff/viewport.ts';
import { addPatches, parseListing } from '../../src/worktree/review/files.ts';

function lineRows(...lines: string[]) {
  const file = { path: 'f', oldMode: '100644', newMode: '100644', patch: `@@ -1 +1 @@\n${lines.join('\n')}\n` };
  return rowsOf({ files: [file as FileChange], leftOut: [] } as unknown as Diff).filter((row) => row.kind === 'line');
}

test.for([
  ['one word', ['-let a = «1»;', '+let a = «2»;']],
  ['neighbouring words, as one', ['-call(first, «old name»)', '+call(first, «new title»)']],
  ['the likest line', ['-total = price * «count»', '+// Rounded later.', '+total = price * «amount»']],
  ['nothing in a rewrite', ['-import fs from "fs"', '+return 42;']],
  ['trailing space and line endings', ['-a = 1«\r»', '-b = 2', '+a = 1', '+b = 2«  »']],
  ['whole emoji', ['-status is «👍🏻»', '+status is «👍🏿»']],
  ['only what is new in a reflow', ['-run(first, second)', '+run(', '+  first,', '+  second«, third»', '+)']],
] as [string, string[]][])('changed words: %s', ([, lines]) => {
  const shown = lineRows(...lines.map((line) => line.replace(/[«»]/g, ''))).map((row) => {
    const insert = (text: string, [start, end]: number[]) =>
      `${text.slice(0, start)}«${text.slice(start, end)}»${text.slice(end)}`;
    return row.sign + changedWords(row).reduceRight(insert, row.text);
  });
  expect(shown).toEqual(lines);
});

test('any line stays within its space, and holds no control character', () => {
  const text = fc.string({
    unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom(...'\t\x1b\r日 a')),
    maxLength: 300,
    size: 'max',
  });
  const property = fc.property(text, fc.integer({ min: 39, max: 200 }), (line, columns) => {
    const [row] = lineRows(`+${line.replaceAll('\n', '')}`);
    const lines = linesOf(row, { columns, maxLines: 50, digits: 4 });
    expect(Math.max(...lines.map(columnsOf))).toBeLessThanOrEqual(columns);
    expect(
      lines
        .flat()
        .map(([glyph]) => glyph)
        .join(''),
    ).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('the cursor is always in sight, and paging passes over no row', () => {
  const heights = fc.array(fc.integer({ min: 1, max: 7 }), { minLength: 1, maxLength: 80, size: 'max' });
  const property = fc.property(heights, fc.integer({ min: 8, max: 30 }), fc.constantFrom(1, -1), (rows, room, step) => {
    const view = new Viewport(() => ({ count: rows.length, room, heightOf: (index) => rows[index] }));
    const seen = new Set<number>();
    view.moveTo(-step * rows.length);
    for (let page = 0; page <= rows.length; page++) {
      view.settle();
      const shown: number[] = [];
      for (let at = view.top, used = 0; used + rows[at] <= room; used += rows[at++]) shown.push(at);
      expect(shown).toContain(view.cursor);
      for (const at of shown) seen.add(at);
      view.scroll(step);
    }
    expect(seen.size).toBe(rows.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('small files are shown before large ones, and none in part', () => {
  const paths = ['large', 'small', 'cut'];
  const raw = paths.flatMap((path) => [':100644 100644 aa bb M', path]);
  const listed = parseListing([...raw, ...paths.map((path) => `1\t0\t${path}`)]);
  const patch = ['l'.repeat(20), 's', 'c'].map((text) => `diff --git a/f b/f\n@@ -0,0 +1 @@\n+${text}`).join('\n');
  addPatches(listed, Buffer.from(patch), true, 40);
  expect(listed.map(({ file }) => [file.patch, file.omitted])).toEqual([
    [null, 'too-large'],
    ['@@ -0,0 +1 @@\n+s\n', null],
    [null, 'too-large'],
  ]);
});
