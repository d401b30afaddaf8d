import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { PALETTE } from '../../src/protocol/screen.ts';
import { OpenHistories } from '../../src/sessions/view/histories.ts';
import { decorationIn } from '../../src/terminal/cells/decorations.ts';
import { BLANK, CELL, Grid, WIDE } from '../../src/terminal/cells/grid.ts';
import { FrameEncoder } from '../../src/terminal/emulator/frame-encoder.ts';
import { FrozenHistory } from '../../src/terminal/emulator/frozen-history.ts';
import { Gestures } from '../../src/tui/copy/gestures.ts';
import { CopyPane, numbered } from '../support/copying.ts';

const [ESC, PAGE_UP, PAGE_DOWN, BLOCK] = ['\x1b', '\x1b[5~', '\x1b[6~', '\x16'];

// So that no copy reaches this machine's clipboard.
beforeEach(() => {
  vi.stubEnv('SSH_TTY', '/dev/null').stubEnv('TMUX', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

test('links and styled underlines stay on their text, when the history moves on and the pane is resized', async () => {
  const output = `see 日本 \x1b]8;;https://a.example\x07the manual\x1b]8;;\x07 or \x1b[4:3mteh\x1b[m rest\n${numbered(600)}`;
  const pane = await new CopyPane(output, { columns: 14, scrollback: 700 }).enter();
  pane.print(numbered(800));
  pane.resize(11, 6);
  await pane.type('g');
  const { cells } = pane.draw().layers[0].grid;
  const textWith = (part: 'link' | 'underline', wanted: string) => {
    const glyphs = cells.filter((_, at) => at % CELL === 0 && decorationIn(cells[at + 3])?.[part].includes(wanted));
    return String.fromCodePoint(...glyphs);
  };
  expect([textWith('link', 'https://a.example'), textWith('underline', '4:3')]).toEqual(['the manual', 'teh']);
});

describe('moving', () => {
  const TEXT = '  foo.bar(baz) qux, a-b\nshort\n\nnext paragraph here\nend';

  test.for([
    ['g', 'foo.bar(baz) qux, a-b'],
    ['g0', '  foo.bar(baz) qux, a-b'],
    ['g$^', 'foo.bar(baz) qux, a-b'],
    ['g$', 'b'],
    ['g\x1b[F\x1b[D', '-b'],
    ['gw', '.bar(baz) qux, a-b'],
    ['g4w', 'baz) qux, a-b'],
    ['gW', 'qux, a-b'],
    ['g3W', 'short'],
    ['g4W', 'next paragraph here'],
    ['ge', 'o.bar(baz) qux, a-b'],
    ['gE', ') qux, a-b'],
    ['2Gb', 'b'],
    ['2GB', 'a-b'],
    ['2Gh', 'b'],
    ['g$l', 'short'],
    ['g10l', 'z) qux, a-b'],
    ['gfa', 'ar(baz) qux, a-b'],
    ['g2fa', 'az) qux, a-b'],
    ['gfa;;,', 'az) qux, a-b'],
    ['gta;', 'baz) qux, a-b'],
    ['g$F(', '(baz) qux, a-b'],
    ['g$T(', 'baz) qux, a-b'],
    ['gf!', 'foo.bar(baz) qux, a-b'],
    ['gWj', 't'],
    ['gW3j', 'here'],
    ['g$3j', 'e'],
    ['g}j', 'next paragraph here'],
    ['g}}', 'd'],
    ['{k', 'short'],
    ['H', 'foo.bar(baz) qux, a-b'],
    ['Mj', 'next paragraph here'],
    ['g2L', 'next paragraph here'],
    ['2gg', 'short'],
    ['gG', 'end'],
    ['999999b', '  foo.bar(baz) qux, a-b'],
  ])('%j reaches %j', async ([keys, rest]) => {
    const pane = await new CopyPane(TEXT).enter();
    await pane.type(keys);
    expect(pane.atCursor).toBe(rest);
  });

  test('pages and scrolling stop at both ends, and the label gives the place', async () => {
    const pane = await new CopyPane(numbered(100)).enter('PageUp');
    const after = async (keys: string) => {
      await pane.type(keys);
      return [pane.rows[0], pane.overlays];
    };
    expect(await after('')).toEqual(['line 91', '96/101']);
    expect(await after('\x15')).toEqual(['line 88', '93/101']);
    expect(await after('2\x19')).toEqual(['line 86', '91/101']);
    expect(await after('\x05\x04')).toEqual(['line 90', '94/101']);
    expect(await after('12')).toEqual(['line 90', '12 · 94/101']);
    expect(await after(ESC)).toEqual(['line 90', '94/101']);
    expect(await after('99\x02')).toEqual(['line 1', '1/101']);
    expect(await after(`\x06${PAGE_DOWN}`)).toEqual(['line 11', '11/101']);
    expect(await after(`99${PAGE_DOWN}`)).toEqual(['line 96', '101/101']);
    expect(pane.received).toEqual([]);
  });
});

describe('copying', () => {
  const FAMILY = '👨‍👩‍👧';

  test.for([
    ['characters', 'one two\nthree four', 'gwvjy', 'two\nthree'],
    ['backwards, by Space and Enter', 'one two', 'g$ b\r', 'two'],
    ['from the other end', 'one two three', 'gwveoby', 'one two'],
    ['lines, without their blanks', 'one   \n\x1b[41m  two  \x1b[K\x1b[m\nthree', 'gVjy', 'one\n  two'],
    ['a wrapped line as one', 'abcdefghi jklmnopqrstuvw\nx', 'gVy', 'abcdefghi jklmnopqrstuvw'],
    ['a wide glyph that wrapped early', 'abcdefghi日本語\nx', 'gY', 'abcdefghi日本語'],
    ['whole glyphs', `a日${FAMILY}e\u0301𝒳z`, 'glv3ly', `日${FAMILY}e\u0301𝒳`],
    ['a block', 'abcdef\ng\nhijklm', `gl${BLOCK}jjlly`, 'bcd\n\nijk'],
    ['a block that cuts no glyph', 'abcd\n日本\nefgh', `gl${BLOCK}jjly`, 'bc\n日本\nfg'],
    ['a block to the end of each row', 'abc\ndefghi\njk', `gl${BLOCK}jj$y`, 'bc\nefghi\nk'],
    ['a change of shape', 'one\ntwo', 'glvjVy', 'one\ntwo'],
    ['a word', 'a b.cd-e f', 'gfdviwy', 'cd'],
    ['a big word', 'a b.cd-e f', 'gfdiWy', 'b.cd-e'],
    ['some lines', 'one\ntwo\nthree', 'g2Y', 'one\ntwo'],
    ['nothing, for blanks', 'one\n\ntwo', '2GVy', undefined],
    ['nothing, without a selection', 'one', '\r', undefined],
  ])('%s', async ([, output, keys, copied]) => {
    const pane = new CopyPane(output, { columns: 10 });
    expect(await pane.copies(keys)).toBe(copied);
    expect(pane.overlay).toBeUndefined();
  });

  test('a selection shows, with colour or without, and Esc drops it before it leaves', async () => {
    const pane = await new CopyPane('\x1b[31mone\x1b[m two\nthree').enter();
    expect(pane.draw().layers[0].grid.cells[1]).toBe(PALETTE | 1);
    await pane.type('glvj');
    expect(pane.shown('inverse')).toEqual(['ne two', 'th']);
    expect(pane.shown('inverse', false)).toEqual(['ne two', 'th']);
    await pane.type(ESC);
    expect(pane.shown('inverse')).toEqual([]);
    await pane.type('y');
    expect(pane.ui.state.message).toContain('Nothing is selected');
    await pane.type(ESC);
    expect([pane.overlay, pane.received]).toEqual([undefined, []]);
  });

  test('a line too long for a page is still copied as one', async () => {
    const long = '0123456789 '.repeat(2500).trimEnd();
    expect(await new CopyPane(`${long}\nend`, { columns: 10 }).copies('gVGy')).toBe(`${long}\nend`);
  });

  test('the paste is one paste, and waits for a copy that is still loading', async () => {
    const pane = new CopyPane('one\ntwo');
    await pane.paste();
    expect(pane.ui.state.message).toContain('Nothing has been copied');
    const resume = pane.stall();
    await pane.copies('Vky');
    await pane.paste();
    await resume();
    expect(pane.received).toEqual([{ data: 'one\rtwo', paste: true }]);
  });
});

describe('searching', () => {
  test('follows the typing, counts, minds case only for capitals, and goes round', async () => {
    const pane = await new CopyPane(`Error a.b\n${numbered(20)}an error, an ERROR\naxb\n`).enter();
    await pane.type('?err');
    expect(pane.overlays).toBe('?err match 3 of 3 · 22/24');
    expect(pane.shown('inverse')).toEqual(['errERR']);
    expect([pane.shown('underline'), pane.shown('underline', false)]).toEqual([['ERR'], ['errERR']]);
    await pane.type('or\rnn');
    expect([pane.atCursor, pane.overlays]).toEqual(['Error a.b', 'match 1 of 3 · 1/24']);
    await pane.type('n');
    expect(pane.atCursor).toBe('ERROR');
    await pane.type('999998N');
    expect(pane.atCursor).toBe('error, an ERROR');
    await pane.type('/Err\r');
    expect(pane.overlays).toBe('match 1 of 1 · 1/24');
    await pane.type('/a.b\rj');
    expect(pane.overlays).toBe('1 match · 2/24');
    await pane.type('/nowhere\r');
    expect(pane.overlays).toBe('no matches · 2/24');
    await pane.type('0*');
    expect(pane.overlays).toBe('match 2 of 20 · 3/24');
  });

  test('Esc goes back to where it began, and the last search outlasts the mode', async () => {
    const pane = await new CopyPane(numbered(50)).enter();
    const { rows, cursor } = pane;
    await pane.type('?line 7');
    expect(pane.rows).toContain('line 7');
    await pane.type(ESC);
    expect([pane.rows, pane.cursor]).toEqual([rows, cursor]);
    await pane.type('?line 2\rq');
    expect(await pane.copies('nnY')).toBe('line 28');
  });

  test('finds what the pane wrapped, after wide glyphs', async () => {
    const pane = await new CopyPane('日本語 needle in it\n', { columns: 10 }).enter();
    await pane.type('?needle\r');
    expect([pane.cursor, pane.shown('inverse')]).toEqual([
      [7, 0],
      ['nee', 'dle'],
    ]);
  });
});

describe('the snapshot', () => {
  const piece = fc.constantFrom(
    ...['a', 'word ', '   ', '日本', '👍🏽', 'e\u0301', '𝒳', '\n', '\n', '\r', '\t', 'x'.repeat(9)],
    ...['\x1b[41m', '\x1b[1;32m', '\x1b[m', '\x1b[K', '\x1b[1K', '\x1b[A', '\x1b[3D', '\x1b[2P', '\x1b[2J', '\x1b[H'],
    ...['\x1b[?1049h', '\x1b[?1049l'],
  );

  /** The gap that a wide glyph leaves at the edge is no part of its line, so its colour is not kept. */
  function cellsIn({ cells, columns }: Grid): string {
    for (let next = columns * CELL; next < cells.length; next += columns * CELL)
      if (cells[next] & WIDE && cells[next - CELL] === BLANK) cells.fill(0, next - CELL + 1, next);
    return cells.join();
  }

  test('opens on exactly the cells that the pane shows', async () => {
    const shows = async (pieces: string[], columns: number): Promise<void> => {
      const pane = await new CopyPane(pieces.join(''), { columns, rows: 4, scrollback: 5 }).enter();
      const live = new Grid(columns, 4);
      for (const [y, x, runs] of new FrameEncoder('one').next(pane.emulator).spans)
        runs.reduce((column, run) => live.put(column, y, run), x);
      expect(cellsIn(pane.draw().layers[0].grid)).toBe(cellsIn(live));
    };
    const output = fc.array(piece, { maxLength: 60, size: 'max' });
    await fc.assert(fc.asyncProperty(output, fc.integer({ min: 4, max: 12 }), shows), { seed: 7, numRuns: 300 });
  });

  test('its pages stay the same, whatever the pane goes on to do', () => {
    const scrolling = fc.constantFrom('\n\n\n\n', '\x1b[3J', '\x1b[1J', '\x1b[2S', '\x1b[L', '\x1b[1;3r', '\x1bc');
    const size = fc.tuple(fc.integer({ min: 4, max: 12 }), fc.integer({ min: 2, max: 8 }));
    const doings = fc.array(fc.oneof({ arbitrary: piece, weight: 12 }, { arbitrary: scrolling, weight: 4 }, size), {
      maxLength: 40,
      size: 'max',
    });
    const holds = (before, after): void => {
      const pane = new CopyPane('👍🏽 some history\n'.repeat(3), { columns: 8, rows: 4, scrollback: 5 });
      const act = (doing) => (typeof doing === 'string' ? pane.print(doing) : pane.resize(...doing));
      before.forEach(act);
      const snapshot = new FrozenHistory(pane.emulator);
      const page = snapshot.page(0);
      after.forEach(act);
      expect(snapshot.page(0)).toEqual(page);
    };
    fc.assert(fc.property(doings, doings, holds), { seed: 7, numRuns: 300 });
  });

  test('stays still while the program prints, the history is trimmed and the pane is resized', async () => {
    const pane = await new CopyPane(`👍🏽 ${numbered(3000)}`, { scrollback: 3000 }).enter();
    const { rows } = pane;
    pane.print(numbered(4000, 5000));
    expect(pane.rows).toEqual(rows);
    await pane.type('kv$');
    pane.resize(5, 4);
    expect([pane.rows, pane.cursor]).toEqual([
      ['line', '2999', 'line', '3000'],
      [3, 3],
    ]);
    expect(pane.shown('inverse')).toEqual(['line', '3000']);
    pane.resize(60, 10);
    await pane.type('ogo$ogy');
    expect(pane.ui.clipboard.text).toBe(`👍🏽 ${numbered(3000)}`.trimEnd());
  });

  test('a long history opens with one call, and only what is visited is fetched', async () => {
    const pane = await new CopyPane(numbered(100_000), { columns: 20 }).enter();
    expect(pane.calls).toEqual(['openHistory']);
    const resume = pane.stall();
    await pane.type('k'.repeat(300));
    expect(pane.atCursor).toBe('line 99701');
    await pane.type('gj');
    expect(pane.overlays).toContain('loading…');
    await resume();
    expect(pane.atCursor).toBe('line 2');
    expect(pane.calls.length).toBeLessThan(6);
    await pane.type('/e 5432');
    await pane.type('\rn');
    expect(pane.overlays).toBe('match 2 of 11');
    expect(pane.atCursor).toBe('e 54320');
    await pane.type('/l');
    expect(pane.overlays).toContain('9999+ matches');
  });

  test('keys typed while it loads wait their turn, and those after the last go to the program', async () => {
    const pane = new CopyPane(numbered(2000));
    const resume = pane.stall();
    await pane.copies('?line 17\rgjVjyls');
    expect([pane.ui.clipboard.text, pane.received]).toEqual([undefined, []]);
    await resume();
    expect([pane.ui.clipboard.text, pane.received]).toEqual(['line 2\nline 3', [{ data: 'l' }, { data: 's' }]]);
  });

  test('while its host is offline, what has arrived can be read, and the rest comes later', async () => {
    const pane = await new CopyPane(numbered(5000)).enter();
    pane.failure = new SpinneyError('offline', 'Cut off.', 'Wait.');
    await pane.type('k');
    expect([pane.atCursor, pane.ui.state.message]).toEqual(['line 5000', undefined]);
    await pane.type('gj');
    await pane.type('k');
    expect([pane.atCursor, pane.ui.state.message, pane.received]).toEqual(['line 4999', 'Cut off. Wait.', []]);
    pane.failure = undefined;
    await pane.type('g');
    expect(pane.atCursor).toBe('line 1');
  });

  test.for([ESC, 'q', 'kk\x03'])('%j leaves while the link is stalled', async (keys) => {
    const pane = new CopyPane('text');
    const resume = pane.stall();
    await pane.copies(keys);
    expect(pane.overlay).toBeUndefined();
    await resume();
    expect([pane.overlay, pane.received, pane.calls]).toEqual([undefined, [], ['openHistory', 'closeHistory']]);
  });

  test.for([
    ['the mode is left', (pane) => pane.type('q')],
    ['the session goes', (pane) => pane.ui.update({ overlays: {} })],
    ['the client goes', (pane) => pane.loseClient()],
  ])('the server frees it when %s', async ([, end]) => {
    const pane = await new CopyPane('text').enter();
    const read = () => pane.call('readHistory', { session: 'one', page: 0 });
    expect((await read()).lines).toHaveLength(1);
    await end(pane);
    await expect(read()).rejects.toThrow('no longer holds');
  });

  test("a client's oldest snapshots make room for a new one", () => {
    const snapshot = new FrozenHistory(new CopyPane(numbered(10)).emulator);
    const snapshots = new OpenHistories(snapshot.bytes * 2);
    for (const session of ['a', 'b', 'b', 'c']) snapshots.set(session, snapshot);
    expect(['a', 'b', 'c'].filter((session) => snapshots.get(session))).toEqual(['b', 'c']);
  });

  test('if a page cannot be had, the user is told and their keys go nowhere', async () => {
    const pane = await new CopyPane(numbered(3000)).enter();
    pane.loseClient();
    await pane.type('gVy');
    expect(pane.ui.state.message).toContain('Open copy mode again.');
    expect([pane.ui.clipboard.text, pane.received]).toEqual([undefined, []]);
    pane.failure = new SpinneyError('internal', 'It failed.', 'Try again.');
    await pane.type('gVy');
    expect(pane.ui.state.dialog.kind).toBe('error');
    expect([pane.overlay, pane.received]).toEqual([undefined, []]);
  });
});

describe('the mouse', () => {
  const click = (x: number, y: number) => [
    ['press', x, y],
    ['release', x, y],
  ];

  test('a click, a tremor within a cell and the wheel downwards do nothing', async () => {
    const pane = new CopyPane(numbered(20));
    await pane.mouse(['press', 1, 1], ['move', 1, 1], ['release', 1, 1], ['wheel-down']);
    expect([pane.overlay, pane.calls]).toEqual([undefined, []]);
  });

  test('the wheel scrolls, and leaves at the bottom unless a key opened the mode', async () => {
    const pane = new CopyPane(numbered(20));
    await pane.mouse(['wheel-up'], ['wheel-up']);
    expect([pane.rows[0], pane.cursor, pane.overlays]).toEqual(['line 10', undefined, '10/21']);
    await pane.mouse(['wheel-down'], ['wheel-down']);
    expect(pane.overlay).toBeUndefined();
    await pane.mouse(['wheel-up']);
    await pane.enter();
    expect(pane.rows[0]).toBe('line 13');
    await pane.mouse(['wheel-down'], ['wheel-down']);
    await pane.type('k');
    expect([pane.rows[0], pane.received]).toEqual(['line 16', []]);
  });

  test('after the wheel, typing reaches the program, but Esc and paging do not', async () => {
    const pane = new CopyPane(numbered(50));
    const resume = pane.stall();
    await pane.mouse(['wheel-up']);
    await pane.type('qj');
    await resume();
    expect([pane.overlay, pane.received.splice(0)]).toEqual([undefined, [{ data: 'q' }, { data: 'j' }]]);
    await pane.mouse(['wheel-up']);
    await pane.type(PAGE_UP);
    expect(pane.rows[0]).toBe('line 38');
    await pane.type(ESC);
    expect([pane.overlay, pane.received]).toEqual([undefined, []]);
  });

  test('a drag copies on release, and the pane then goes live again', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const pane = new CopyPane('one two\nthree four\n');
    await pane.mouse(['press', 4, 1], ['move', 5, 0], ['move', 4, 0]);
    expect([pane.shown('inverse'), pane.ui.clipboard.text]).toEqual([['two', 'three'], undefined]);
    await pane.mouse(['release', 4, 0]);
    expect([pane.shown('inverse'), pane.ui.clipboard.text]).toEqual([['two', 'three'], 'two\nthree']);
    vi.runOnlyPendingTimers();
    expect(pane.overlay).toBeUndefined();
    await pane.mouse(['press', 1, 0, { ctrl: true }], ['move', 2, 1], ['release', 2, 1]);
    expect(pane.ui.clipboard.text).toBe('ne\nhr');
  });

  test('a drag past the edge scrolls, and the view stays where it ends', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const pane = new CopyPane(numbered(30));
    await pane.mouse(['press', 30, 1], ['move', 3, -2]);
    for (let tick = 0; tick < 3; tick++) vi.advanceTimersToNextTimer();
    await pane.mouse(['release', 3, -2]);
    expect(pane.ui.clipboard.text).toBe(numbered(8, 20).trimEnd());
    vi.runAllTimers();
    expect(pane.rows[0]).toBe('line 20');
  });

  test.for([
    [8, 'src/app.ts:12'],
    [26, 'https://a.example/b?c=d#e'],
    [58, '日本語'],
    [66, undefined],
  ])('a double click in column %i takes %j', async ([x, copied]) => {
    const pane = new CopyPane('see (src/app.ts:12), "https://a.example/b?c=d#e" or even 日本語.', { columns: 70 });
    await pane.mouse(...click(x, 0), ...click(x, 0));
    expect(pane.ui.clipboard.text).toBe(copied);
  });

  test('a double click drags by words, and a triple click takes the whole line', async () => {
    const pane = new CopyPane('one two three four five\nsix', { columns: 15 });
    await pane.mouse(...click(10, 0), ['press', 10, 0], ['move', 5, 0], ['release', 5, 0]);
    expect(pane.ui.clipboard.text).toBe('two three');
    await pane.mouse(...click(1, 1), ...click(1, 1), ...click(1, 1));
    expect(pane.ui.clipboard.text).toBe('one two three four five');
  });

  test('two slow clicks, or two in different panes, are no double click', () => {
    const gestures = new Gestures();
    const press = (pane: string, now: number) => gestures.of(pane, { kind: 'press', button: 'left', x: 1, y: 1 }, now);
    const kinds = [press('a', 0), press('a', 1000), press('b', 1100), press('b', 1200)].map(({ kind }) => kind);
    expect(kinds).toEqual(['click', 'click', 'click', 'drag']);
  });
});
