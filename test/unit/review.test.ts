import fc from 'fast-check';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import type { Diff, FileChange } from '../../src/protocol/methods/review.ts';
import { PALETTE, RGB } from '../../src/protocol/screen.ts';
import { columnsOf, DIM, styled } from '../../src/terminal/cells/spans.ts';
import { changedWords } from '../../src/tui/pages/review/diff/changed-words.ts';
import { codeSpans } from '../../src/tui/pages/review/diff/code-spans.ts';
import { DrawnRows } from '../../src/tui/pages/review/diff/drawn-rows.ts';
import { inPairs } from '../../src/tui/pages/review/diff/pairs.ts';
import { heightOf, linesOf } from '../../src/tui/pages/review/diff/row-lines.ts';
import { rowsOf } from '../../src/tui/pages/review/diff/rows.ts';
import { highlight, languageOf } from '../../src/tui/pages/review/diff/syntax/highlight.ts';
import { LANGUAGES } from '../../src/tui/pages/review/diff/syntax/languages.ts';
import { Syntax } from '../../src/tui/pages/review/diff/syntax/syntax.ts';
import { tintsFor } from '../../src/tui/pages/review/diff/tints.ts';
import { Viewport } from '../../src/tui/pages/review/diff/viewport.ts';
import { addPatches, parseListing } from '../../src/worktree/review/files.ts';
import { withMark } from '../../src/worktree/review/viewed.ts';
import { eventually } from '../support/eventually.ts';
import { times } from '../support/views.ts';

function rowsIn(path: string, lines: string[], from = 1) {
  const patch = `@@ -${from} +${from} @@\n${lines.join('\n')}\n`;
  const file = { path, status: 'modified', oldMode: '100644', newMode: '100644', patch };
  return rowsOf({ files: [file as FileChange], leftOut: [] } as unknown as Diff);
}

const codeIn = (...args: Parameters<typeof rowsIn>) => rowsIn(...args).filter((row) => row.kind === 'line');
const lineRows = (...lines: string[]) => codeIn('f', lines);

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
  const tints = tintsFor('rgb:00/00/00', { COLORTERM: 'truecolor' });
  const property = fc.property(text, text, fc.integer({ min: 39, max: 200 }), (before, after, columns) => {
    const rows = rowsIn('f', [`-${before.replaceAll('\n', '')}`, `+${after.replaceAll('\n', '')}`]);
    for (const row of [...rows, ...inPairs(rows)]) {
      const look = { columns, maxLines: 50, digits: 4, tints, isSideBySide: row.kind === 'pair' };
      const lines = linesOf(row, look);
      expect(lines).toHaveLength(heightOf(row, look));
      if (row.kind !== 'hunk') expect(Math.max(...lines.map(columnsOf))).toBeLessThanOrEqual(columns);
      expect(
        lines
          .flat()
          .map(([glyph]) => glyph)
          .join(''),
      ).not.toMatch(/\p{Cc}/u);
    }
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

describe('side by side', () => {
  const pairsOf = (lines: string[]) => inPairs(rowsIn('f', lines)).filter((row) => row.kind === 'pair');

  test('an edited line stands beside what it became', () => {
    const pairs = pairsOf(['-total = price * count', '+// Rounded later.', '+total = price * amount']);
    expect(pairs.map((pair) => [pair.old?.text, pair.new?.text])).toEqual([
      [undefined, '// Rounded later.'],
      ['total = price * count', 'total = price * amount'],
    ]);
  });

  test('each side has all of its lines, in their order', () => {
    const line = fc.tuple(fc.constantFrom(...' +-'), fc.stringMatching(/^[ab]{0,4}$/)).map((parts) => parts.join(''));
    const property = fc.property(fc.array(line, { maxLength: 30, size: 'max' }), (lines) => {
      const pairs = pairsOf(lines);
      const shown = (side: 'old' | 'new') => pairs.flatMap(({ [side]: row }) => (row ? row.sign + row.text : []));
      expect(shown('old')).toEqual(lines.filter(([sign]) => sign !== '+'));
      expect(shown('new')).toEqual(lines.filter(([sign]) => sign !== '-'));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('syntax colours', () => {
  beforeAll(() => new Syntax().load());
  const LOOK = { columns: 80, maxLines: 20, digits: 4 };
  const [KEYWORD, STRING] = [styled('magenta'), styled('yellow')];

  /** The style of the first token of a line, once it is coloured. */
  function firstStyle(syntax: Syntax, row) {
    syntax.colour(row);
    return syntax.tokensOf(row)[0]?.[1];
  }

  function firstStyles(...args: Parameters<typeof rowsIn>) {
    const syntax = new Syntax();
    return codeIn(...args).map((row) => firstStyle(syntax, row));
  }

  test.for([
    ['src/App.TSX', 'typescript'],
    ['Makefile', 'makefile'],
    ['docker/Dockerfile.dev', 'dockerfile'],
    ['CMakeLists.txt', 'cmake'],
    ['.bashrc', 'bash'],
    ['notes.txt', undefined],
    ['bin/go', undefined],
    ['x.constructor', undefined],
  ])('%s is in %s', ([path, language]) => expect(languageOf(path)).toBe(language));

  test('every grammar works', () => {
    expect(Object.keys(LANGUAGES).filter((language) => !highlight('x = "1"', language))).toEqual([]);
  });

  test('the old and the new side are read apart', () => {
    const lines = ['-`', '-return', '-`;', '+/*', '+return', '+*/', ' return'];
    expect(firstStyles('a.js', lines)).toEqual([STRING, STRING, STRING, DIM, DIM, DIM, KEYWORD]);
  });

  test('tokens keep their places after what HTML escapes', () => {
    const [row] = codeIn('a.js', [` a < b && '&amp;"' in c`]);
    const syntax = new Syntax();
    syntax.colour(row);
    const spans = codeSpans(row, [0, row.text.length], { syntax });
    expect(spans.filter(([, style]) => style.foreground)).toEqual([
      [`'&amp;"'`, STRING],
      ['in', KEYWORD],
    ]);
  });

  test.for([
    ['a comment', 'a.ts', ["  * don't return", '  */', ' return'], [DIM, DIM, KEYWORD]],
    ['a docstring', 'a.py', [' return it.', ' """', ' return'], [STRING, STRING, KEYWORD]],
    ['code before a docstring', 'a.py', [' def f():', ' """', ' return', ' """'], [KEYWORD, STRING, STRING, STRING]],
  ] as const)('a hunk may begin in %s', ([, path, lines, styles]) => {
    expect(firstStyles(path, [...lines], 20)).toEqual(styles);
  });

  test('a string that is longer than a screen is one to its end', () => {
    const styles = firstStyles('a.js', ['+`', ...times(200, () => '+return'), '+`', '+return']);
    expect(styles).toEqual([...times(202, () => STRING), KEYWORD]);
  });

  test('a minified line stays plain between coloured ones', () => {
    const lines = ['+return', `+return "${'a'.repeat(1e6)}`, '+return'];
    expect(firstStyles('a.js', lines)).toEqual([KEYWORD, undefined, KEYWORD]);
  });

  test('text that would take the library minutes is given up', () => {
    expect(highlight('a'.repeat(1e6), 'typescript')).toBeUndefined();
    expect(highlight('return', 'typescript')).toContain('keyword');
  });

  test('only what is near the screen is coloured', async () => {
    const rows = codeIn(
      'a.js',
      times(5000, () => '+return'),
    );
    const syntax = new Syntax();
    new DrawnRows(syntax, () => {}).follow(rows, 2500, 2550, LOOK);
    const isColoured = (index: number) => syntax.tokensOf(rows[index]).length > 0;
    await eventually(() => expect([2450, 2500, 2599].map(isColoured)).toEqual([true, true, true]));
    expect([0, 2000, 2700, 4999].filter(isColoured)).toEqual([]);
  });

  test('a row is drawn at once, and again when it has its colours', async () => {
    const rows = codeIn('a.js', [' return']);
    const onColoured = vi.fn();
    const drawn = new DrawnRows(new Syntax(), onColoured);
    const colourOfText = () => drawn.linesOf(rows[0], LOOK)[0].find(([text]) => text === 'return')[1];
    drawn.follow(rows, 0, 1, LOOK);
    expect(colourOfText()).toBe(0);
    await eventually(() => expect(onColoured).toHaveBeenCalled());
    expect(colourOfText()).toBe(KEYWORD.foreground);
  });

  test('without tints, a removed line is all red', () => {
    const [row] = codeIn('a.js', ['-return "one"']);
    const syntax = new Syntax();
    syntax.colour(row);
    expect(codeSpans(row, [0, row.text.length], { syntax })).toEqual([['return "one"', styled('red')]]);
  });
});

test.for([
  ['black', 'rgb:0000/0000/0000', { COLORTERM: 'truecolor' }, RGB | 0x071b0c],
  ['white', 'rgb:ff/ff/ff', { COLORTERM: 'truecolor' }, RGB | 0xe0f4e5],
  ['white, in 256 colours', 'rgb:ff/ff/ff', { TERM: 'xterm-256color' }, PALETTE | 194],
  ['black, in 256 colours', 'rgb:0/0/0', { TERM: 'xterm-256color' }, undefined],
  ['white, in 16 colours', 'rgb:ff/ff/ff', { TERM: 'xterm' }, undefined],
  ['white, with NO_COLOR', 'rgb:ff/ff/ff', { COLORTERM: 'truecolor', NO_COLOR: '1' }, undefined],
  ['an unknown background', undefined, { COLORTERM: 'truecolor' }, undefined],
] as const)('the tint of an added line on %s', ([, background, env, tint]) => {
  expect(tintsFor(background, env)?.['+'].line).toBe(tint);
});

test.for([
  ['one change says nothing of a larger one', ['b..c'], ['b..c']],
  ['a change and the next are the two together', ['a..b', 'b..c'], ['a..b', 'a..c', 'b..c']],
  ['in either order', ['b..c', 'a..b'], ['a..b', 'a..c', 'b..c']],
  ['but not over a gap', ['a..b', 'c..d'], ['a..b', 'c..d']],
  ['to unmark one unmarks all that end in its content', ['a..b', 'b..c', '!b..c'], ['a..b']],
] as const)('viewed: %s', ([, steps, versions]) => {
  const marks = steps.reduce(
    (all, step) => withMark(all, { path: 'f', version: step.replace('!', '') }, step[0] !== '!'),
    [],
  );
  expect(marks.map(({ version }) => version).sort()).toEqual(versions);
});
