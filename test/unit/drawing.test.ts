import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { Compositor } from '../../src/terminal/cells/compositor.ts';
import { Grid, PaneScreen } from '../../src/terminal/cells/grid.ts';
import { decodeLayers, LayerEncoder } from '../../src/terminal/cells/layer-codec.ts';
import { Output } from '../../src/terminal/cells/output.ts';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { FrameEncoder } from '../../src/terminal/emulator/frame-encoder.ts';
import { Mirror } from '../../src/terminal/emulator/mirror.ts';
import {
  coreOf,
  cursorShapeOf,
  HAS_EXTENDED,
  IS_COMBINED,
  mendFaults,
} from '../../src/terminal/emulator/xterm/internals.ts';
import { mendWrappedRows } from '../../src/terminal/emulator/xterm/wrapped-rows.ts';
import { cellsOf, newTerminal } from '../support/screen.ts';

function painted(compositor: Compositor, cursor, hiddenCursor?): string {
  const output = new Output();
  compositor.paint(output, cursor, hiddenCursor);
  return `${output}`;
}

const link = (address: string) => `\x1b]8;;${address}\x1b\\`;

/** Styled underlines and links, which xterm's public interface does not show. */
function decorationsOf(terminal, { x, y, columns, rows }, addressOf): string[][] {
  const buffer = terminal.buffer.active;
  return Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => {
      const cell = buffer.getLine(buffer.baseY + y + row).getCell(x + column);
      if (!cell.hasExtendedAttrs() || !cell.getChars().trim() || cell.getWidth() !== 1) return '';
      const bare = cell.extended.clone();
      bare.urlId = 0;
      // SGR 59 sets all of the colour's bits, and a later palette colour replaces only its own.
      const word = bare.underlineColor;
      const colour = word === 0x3ffffff ? 0 : word & (cell.isUnderlineColorRGB() ? 0x3ffffff : 0xff);
      cell.bg &= ~HAS_EXTENDED;
      const style = Math.max(1, bare.underlineStyle);
      const underline = cell.isUnderline() && (style > 1 || colour) ? [style, colour] : [];
      return `${underline}${addressOf(cell.extended.urlId) ?? ''}`;
    }),
  );
}

const number = (max: number) => fc.integer({ min: 0, max });
const output = fc.oneof(
  fc.constantFrom(
    'abc',
    'x',
    ' ',
    '日本',
    '😀',
    'e\u0301',
    'e\u0300',
    '\u0301',
    '\u200b',
    '❤️',
    '👨‍👩‍👧',
    '👍🏽',
    '🇯🇵',
    '\r\n',
    '\t',
    '\b',
    '\x1bM',
    '\x1b[?1049h',
    '\x1b[?1049l',
  ),
  fc
    .constantFrom(0, 1, 2, 3, 4, 5, 7, 8, 9, 53, 22, 31, 42, 95, '38;5;99', '48;2;1;2;3', 39)
    .map((code) => `\x1b[${code}m`),
  fc.constantFrom(
    ...['4:3', '4:2', '24', '58;5;99', '58:2::1:2:3', '59'].map((code) => `\x1b[${code}m`),
    ...['https://a.example', 'https://b.example', ''].map(link),
    ...['\x1b[?25l', '\x1b[?25h', '\x1b[3 q', '\x1b[0 q', '\x1b[1;2r', '\x1b[r'],
  ),
  fc.tuple(number(8), number(14)).map(([y, x]) => `\x1b[${y};${x}H`),
  fc.tuple(number(2), fc.constantFrom(...'JKLMPX@ST')).map(([count, final]) => `\x1b[${count}${final}`),
);
// No tile has a single row, where xterm itself garbles an emoji that wraps.
const size = fc.record({ columns: fc.integer({ min: 2, max: 14 }), rows: fc.integer({ min: 2, max: 6 }) });
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ output }) },
  { weight: 4, arbitrary: fc.constant({ frame: true }) },
  { weight: 1, arbitrary: fc.record({ size }) },
);

test("after any output, resizes and skipped frames, the outer terminal shows the pane's screen and nothing else", () => {
  const screen = { columns: 18, rows: 8 };
  const run = (first, steps) => {
    const emulator = new Emulator(first, 10);
    const encoder = new FrameEncoder('pane');
    const compositor = new Compositor(screen, true);
    const outer = newTerminal(screen.columns, screen.rows);
    const pane = new PaneScreen();
    const paint = () => {
      const [x, y, shape] = pane.cursor ?? pane.hiddenCursor;
      return pane.cursor ? painted(compositor, [x + 2, y + 1, shape]) : painted(compositor, null, [x + 2, y + 1]);
    };
    for (const step of [...steps, { frame: true }]) {
      if (step.output) emulator.write(step.output);
      if (step.size) emulator.resize(step.size);
      if (!step.frame) continue;
      const rect = { x: 2, y: 1, ...emulator.size };
      const frame = encoder.next(emulator);
      const damage = (y, from, to) => compositor.damage(rect.y + y, rect.x + from, rect.x + to);
      if (frame) pane.apply(JSON.parse(JSON.stringify(frame)), damage);
      if (frame?.size) compositor.setLayers([{ rect, grid: pane.grid }]);
      coreOf(outer)._inputHandler.parse(paint());

      expect(cellsOf(outer, rect)).toEqual(cellsOf(emulator.terminal, { ...rect, x: 0, y: 0 }));
      expect(decorationsOf(outer, rect, (id) => coreOf(outer)._oscLinkService.getLinkData(id)?.uri)).toEqual(
        decorationsOf(
          emulator.terminal,
          { ...rect, x: 0, y: 0 },
          (id) => emulator.links.addressesIn([[0, 0, 0, 0, id]])[id],
        ),
      );
      const { cursorX, cursorY } = outer.buffer.active;
      expect([cursorX - rect.x, cursorY - rect.y]).toEqual(emulator.cursorPosition);
      expect(coreOf(outer).coreService.isCursorHidden ? null : cursorShapeOf(coreOf(outer))).toBe(
        emulator.cursor?.[2] ?? null,
      );
      const beside = {
        x: rect.x + rect.columns,
        y: 0,
        columns: screen.columns - rect.x - rect.columns,
        rows: screen.rows,
      };
      expect(new Set(cellsOf(outer, beside).flat())).toEqual(new Set([' ,false,-1,false,-1']));
      expect([encoder.next(emulator), paint()]).toEqual([undefined, '']);
    }
  };
  fc.assert(fc.property(size, fc.array(step, { maxLength: 80, size: 'max' }), run), { seed: 1, numRuns: 600 });
});

test('through any output and resizes, packed history holds what xterm alone would', () => {
  const linesOf = (terminal) => {
    const { lines, x, y, ybase } = coreOf(terminal).buffer;
    const cellsIn = ({ _data, _combined, _extendedAttrs, isWrapped }) => [
      isWrapped,
      [..._data],
      [..._data].map((word, at) => at % 3 === 0 && word & IS_COMBINED && _combined[at / 3]),
      [..._data].map((word, at) => at % 3 === 2 && word & HAS_EXTENDED && _extendedAttrs[(at - 2) / 3]?._ext),
    ];
    return JSON.stringify([x, y, ybase, Array.from({ length: lines.length }, (_, index) => cellsIn(lines.get(index)))]);
  };
  let packed = 0;
  const run = (first, steps) => {
    const emulator = new Emulator(first, 10);
    const plain = newTerminal(first.columns, first.rows);
    plain.options.scrollback = 10;
    mendFaults(plain);
    mendWrappedRows(plain);
    for (const { output, size, frame } of steps) {
      // On its own, xterm lets this erase unwrap a line of history.
      if (output === '\x1b[1J') continue;
      const text = frame ? 'é\r\n' : (output ?? '');
      emulator.write(text);
      coreOf(plain)._inputHandler.parse(text);
      if (!size) continue;
      emulator.resize(size);
      plain.resize(size.columns, size.rows);
    }
    expect(linesOf(emulator.terminal)).toBe(linesOf(plain));
    const history = emulator.allLines().slice(0, -emulator.size.rows);
    expect(emulator.allLines().filter((line) => history.includes(line))).toHaveLength(history.length);
    packed += history.length;
  };
  fc.assert(fc.property(size, fc.array(step, { maxLength: 200, size: 'max' }), run), { seed: 1, numRuns: 300 });
  expect(packed).toBeGreaterThan(500);
});

test('a scroll is sent as one, with only the new row', () => {
  const emulator = new Emulator({ columns: 10, rows: 4 }, 10);
  const encoder = new FrameEncoder('pane');
  emulator.write('one\r\ntwo\r\nthree\r\nfour');
  encoder.next(emulator);
  emulator.write('\r\nlast');
  expect(encoder.next(emulator)).toMatchObject({ scroll: 1, spans: [[3, 0, [['last', 0, 0, 0]]]] });
});

test('a layer that cuts a wide character leaves blanks, not halves', () => {
  const [under, over] = [new Grid(6, 1), new Grid(2, 1)];
  [...'日本語'].reduce((x, glyph) => under.put(x, 0, [glyph, 0, 0, 0, 2]), 0);
  over.put(0, 0, ['ab', 0, 0, 0]);
  const compositor = new Compositor({ columns: 8, rows: 1 }, true);
  const outer = newTerminal(8, 1);
  const shown = (...layers) => {
    compositor.setLayers(layers.map(([x, grid]) => ({ rect: { x, y: 0, columns: grid.columns, rows: 1 }, grid })));
    coreOf(outer)._inputHandler.parse(painted(compositor, null));
    return outer.buffer.active.getLine(0).translateToString(true);
  };
  expect(shown([0, under])).toBe('日本語');
  expect(shown([0, under], [1, over])).toBe(' ab 語');
  expect(shown([0, under])).toBe('日本語');
});

test('links are kept apart between panes, closed after each drawing, and checked again by the client', () => {
  const compositor = new Compositor({ columns: 2, rows: 3 }, false);
  const addresses = { one: 'https://example.com', two: 'https://example.com', three: 'https://x\x1b\\\x1b]0;TITLE' };
  const layers = Object.entries(addresses).map(([id, address], y) => {
    const pane = new PaneScreen();
    const span = [0, 0, [['ab', 0, 0, 8]], [[0, 2, 3, 0, 1]]];
    pane.apply({ id, size: [2, 1], spans: [span], links: { 1: address }, cursor: null });
    return { rect: { x: 0, y, columns: 2, rows: 1 }, grid: pane.grid };
  });
  compositor.setLayers(layers);
  const output = painted(compositor, null);
  expect(output.match(/(?<=\x1b\])[^\x1b]*/g)).toEqual([
    '8;id=one-1;https://example.com',
    '8;;',
    '8;id=two-1;https://example.com',
    '8;;',
  ]);
  expect(output).not.toContain('4:3');
});

test('control characters in a frame never reach the terminal', () => {
  const grid = new Grid(8, 1);
  grid.put(grid.put(0, 0, ['\x1b]\x07\x9b', 0, 0, 0]), 0, ['a\x1bc', 0, 0, 0, 1]);
  const compositor = new Compositor({ columns: 8, rows: 1 }, true);
  compositor.setLayers([{ rect: { x: 0, y: 0, columns: 8, rows: 1 }, grid }]);
  expect(painted(compositor, null).replace(/\x1b\[[\d;?]*[a-zA-Z]/g, '')).toBe('\ufffd]\ufffd\ufffda');
});

test.for(['a', 'é', 'e\u0301', '日', '한', '😀', '🫠', '❤️', '⚠️', '👨‍👩‍👧', '👍🏽', '🇯🇵', '1️⃣', '✓', '●', '⏺', '─'])(
  'the emulator and Ink agree on the width of %s',
  (glyph) => {
    const emulator = new Emulator({ columns: 10, rows: 1 }, 0);
    emulator.write(glyph);
    expect(emulator.cursor[0]).toBe(stringWidth(glyph));
  },
);

test('random bytes from a program never break its emulator', () => {
  const bytes = fc.oneof(
    fc.constantFrom('\x1b', '\x1b[', '\x1b]', '\x1bP', ';', '?', '9'),
    fc.string({ unit: 'binary', maxLength: 4 }),
    fc.string({ maxLength: 3 }),
    output,
  );
  fc.assert(
    fc.property(fc.array(bytes, { maxLength: 200, size: 'max' }), (chunks) => {
      const emulator = new Emulator({ columns: 10, rows: 4 }, 5);
      for (const chunk of chunks) emulator.write(chunk);
      expect(new FrameEncoder('pane').next(emulator).spans).toHaveLength(4);
      emulator.write('\x18\x1bcalive');
      expect(emulator.text(false)).toBe('alive');
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.for([...'STLMIZb'])('a huge count for CSI %s is as quick as a screenful', (final) => {
  const emulator = new Emulator({ columns: 10, rows: 4 }, 100);
  // Unclamped, these would not end within the test's time limit.
  emulator.write(`x\x1b[2000000000${final}`.repeat(50));
  emulator.write('\x1bcalive');
  expect(emulator.text(false)).toBe('alive');
});

test.for(['1J', '?1J'])('CSI %s in the very last cell erases the screen', (erase) => {
  const emulator = new Emulator({ columns: 4, rows: 2 }, 100);
  emulator.write(`ab\r\ncdef\x1b[${erase}`);
  expect(emulator.text(true)).toBe('');
});

test('a pane widens again after narrowing cut a wide character in half', () => {
  const emulator = new Emulator({ columns: 80, rows: 24 }, 100);
  emulator.write('界'.repeat(80));
  // The cursor's own rows are cut and not wrapped anew, which takes one character from each.
  emulator.resize({ columns: 79, rows: 24 });
  emulator.write('\r\nnext');
  emulator.resize({ columns: 80, rows: 24 });
  expect(emulator.text(true)).toBe(`${'界'.repeat(78)}\nnext`);
});

test('the alternate screen keeps all its rows in a pane that shrank before it was used', () => {
  const emulator = new Emulator({ columns: 2, rows: 3 }, 10);
  emulator.resize({ columns: 2, rows: 2 });
  emulator.write('\x1b[2H\x1b[?1049habc\x1b[H');
  emulator.resize({ columns: 2, rows: 3 });
  emulator.write('\x1b[2H');
  emulator.resize({ columns: 2, rows: 4 });
  expect(new FrameEncoder('pane').next(emulator).spans).toHaveLength(4);
});

test('narrowing a pane whose history is full puts none of the oldest line on its screen', () => {
  const emulator = new Emulator({ columns: 20, rows: 3 }, 4);
  emulator.write(`gone\r\ngone\r\n${'x'.repeat(60)}\r\none\r\ntwo\r\nthree\r\nfour`);
  emulator.resize({ columns: 5, rows: 3 });
  expect(emulator.text(true)).toBe(`${'x'.repeat(15)}\none\ntwo\nthree\nfour`);
});

test('a pane that keeps no history shows what is printed after its lines are wrapped anew', () => {
  const emulator = new Emulator({ columns: 6, rows: 3 }, 0);
  emulator.write('abcdef\r\n');
  emulator.resize({ columns: 2, rows: 3 });
  emulator.write('$');
  expect(emulator.text(true)).toBe('cdef\n$');
});

test('glyphs of several code points stay themselves through any changes of width', () => {
  const glyphs = fc.array(fc.constantFrom('a', '日', 'e\u0301', 'o\u0308', '❤️', '⚠️'), { maxLength: 20, size: 'max' });
  const run = (line, widths) => {
    const emulator = new Emulator({ columns: 8, rows: 2 }, 100);
    emulator.write(`${line.join('')}\r\n`);
    for (const columns of widths) emulator.resize({ columns, rows: 2 });
    expect(emulator.text(true)).toBe(line.join(''));
  };
  fc.assert(fc.property(glyphs, fc.array(fc.integer({ min: 2, max: 14 })), run), { seed: 1, numRuns: 200 });
});

test("the UI's layers arrive cell for cell, however they change", () => {
  const property = fc.property(size, fc.array(step, { maxLength: 40, size: 'max' }), (first, steps) => {
    const [emulator, frames, pane] = [new Emulator(first, 10), new FrameEncoder('pane'), new PaneScreen()];
    const encoder = new LayerEncoder();
    let received = [];
    for (const step of steps) {
      if (step.output) emulator.write(step.output);
      if (step.size) emulator.resize(step.size);
      const frame = frames.next(emulator);
      if (frame) pane.apply(frame);
      const rect = { x: 1, y: 2, ...emulator.size };
      const layers = (step.frame ? [pane.grid.from(1), pane.grid] : [pane.grid]).map((grid) => ({ rect, grid }));
      received = decodeLayers(JSON.parse(JSON.stringify(encoder.next(layers))), received);
      expect(received).toEqual(layers);
    }
  });
  fc.assert(property);
});

test('a mirror of an emulator has the cells, cursor and modes that frames would give', () => {
  const property = fc.property(size, fc.array(step, { maxLength: 60, size: 'max' }), (first, steps) => {
    const [emulator, frames, pane] = [new Emulator(first, 10), new FrameEncoder('pane'), new PaneScreen()];
    const mirror = new Mirror('pane');
    for (const step of [...steps, { frame: true }]) {
      if (step.output) emulator.write(step.output);
      if (step.size) emulator.resize(step.size);
      mirror.copy(emulator, !step.frame, () => {});
      const frame = step.frame && frames.next(emulator);
      if (frame) pane.apply(frame);
      if (step.frame) expect(mirror).toMatchObject({ ...pane });
    }
  });
  fc.assert(property, { numRuns: 300 });
});

test('output holds any text as UTF-8, however long', () => {
  const property = fc.property(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(99_999), (text, count) => {
    const output = new Output();
    for (const character of text) output.character(character.codePointAt(0));
    output.number(count);
    output.text('é'.repeat(count));
    expect(`${output}`).toBe(`${text}${count}${'é'.repeat(count)}`);
  });
  fc.assert(property);
});
