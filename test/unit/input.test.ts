import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { InputDecoder, InputReader } from '../../src/terminal/input/decoder.ts';
import { nameOf, prefixKeys } from '../../src/terminal/input/key-names.ts';
import { TerminalProbe } from '../../src/terminal/input/terminal-probe.ts';

/** Each key's name, and then what terminals send for it. */
const SPELLINGS = [
  ['Enter', '\r', '\x1b[13u', '\x1b[57414u', '\x1bOM', '\x1b[13;129u'],
  ['Shift+Enter', '\x1b[13;2u', '\x1b[27;2;13~'],
  ['Alt+Enter', '\x1b\r', '\x1b[13;3u', '\x1b[27;3;13~'],
  ['Esc', '\x1b', '\x1b[27u', '\x1b[91;5u'],
  ['Shift+Tab', '\x1b[Z', '\x1b[9;2u', '\x1b[27;2;9~'],
  ['Backspace', '\x7f', '\b', '\x1b[127u', '\x1b[104;5u'],
  ['Alt+Backspace', '\x1b\x7f', '\x1b[127;3u', '\x1b[27;3;127~'],
  ['Ctrl+c', '\x03', '\x1b[99;5u', '\x1b[27;5;99~', '\x1b[1089::99;5u', '\x1b[99;69u', '\x1b[27;5;67~'],
  ['Ctrl+j', '\n', '\x1b[106;5u'],
  ['Ctrl+space', '\0', '\x1b[32;5u', '\x1b[27;5;32~'],
  ['Ctrl+_', '\x1f', '\x1b[45:95;6u', '\x1b[27;6;95~', '\x1b[47;5u'],
  ['Ctrl+Shift+p', '\x1b[112;6u', '\x1b[112:80;6u', '\x1b[27;6;80~'],
  ['Ctrl+Alt+x', '\x1b\x18', '\x1b[120;7u'],
  ['Alt+b', '\x1bb', '\x1b[98;3u', '\x1b[27;3;98~'],
  ['Alt+H', '\x1bH', '\x1b[104;4u', '\x1b[104:72;4u', '\x1b[27;4;72~'],
  ['Alt+<', '\x1b<', '\x1b[44:60;4u', '\x1b[27;4;60~'],
  ['H', 'H', '\x1b[104;2u', '\x1b[27;2;72~'],
  [' ', ' ', '\x1b[32;2u', '\x1b[27;2;32~'],
  ['1', '1', '\x1bOq', '\x1b[57400u'],
  ['😀', '😀'],
  ['Alt+Up', '\x1b[1;3A', '\x1b\x1b[A', '\x1b\x1bOA'],
  ['Ctrl+Left', '\x1b[1;5D', '\x1bO5D', '\x1b[57417;5u'],
  ['Ctrl+Alt+Shift+Delete', '\x1b[3;8~'],
  ['Home', '\x1b[H', '\x1bOH', '\x1b[1~', '\x1b[7~'],
  ['F1', '\x1bOP', '\x1b[P', '\x1b[11~', '\x1b[[A'],
  ['Shift+F3', '\x1b[1;2R', '\x1b[13;2~'],
  ['F12', '\x1b[24~'],
];

const REPLIES = [
  '\x1b]11;rgb:ffff/fafa/f0f0\x1b\\',
  '\x1b]4;12;rgb:00/00/ee\x07',
  '\x1b[6;20;10t',
  '\x1b[?62;22c',
  '\x1b[?997;2n',
];
/** What a terminal sends, a character for each byte, and what it decodes to. */
const TOKENS: [string, object][] = [
  ...[
    'a',
    '[',
    ']',
    'é',
    '😀',
    '\x1bé',
    '\r',
    '\x02',
    '\x1b[A',
    '\x1bOP',
    '\x1bOq',
    '\x1b[1;5C',
    '\x1bx',
    '\x1b\r',
  ].map((key): [string, object] => [Buffer.from(key).toString('latin1'), { key }]),
  ...REPLIES.map((reply): [string, object] => [reply, { reply }]),
  ['\x1b[13;2u', { key: '\x1b[13;2u' }],
  ['\x1b[27;2;13~', { key: '\x1b[13;2u' }],
  ['\x1b[27u', { key: '\x1b' }],
  ['\x1b[99;5u', { key: '\x03' }],
  ['\x1b[27;3;106~', { key: '\x1b[106;3u' }],
  ['\x1b[109;5u', { key: '\x1b[109;5u' }],
  ['\x1b[57414u', { key: '\r' }],
  ['\x1b[27;2;72~', { key: 'H' }],
  ['\x1b\x1b[D', { key: '\x1b[1;3D' }],
  ['\x1b[[A', { key: '\x1bOP' }],
  ['\x1b[2$', { key: '\x1b[2$' }],
  ['\x1b[I', { key: '\x1b[I' }],
  ['\x1b[<64;120;7M', { key: '\x1b[<64;120;7M' }],
  ['\x1b[M \xc3\xa9', { key: '\x1b[<0;163;137M' }],
  ['\x1b[M#!!', { key: '\x1b[<0;1;1m' }],
];

test('input decodes alike however it is split', () => {
  const pasted = fc.array(fc.constantFrom('a', 'é', '😀', '\r', '\x02', '\x1b[201', '\x1b[13;2u', ...REPLIES));
  const paste = pasted
    .map((parts) => parts.join(''))
    .map((text) => [Buffer.from(`\x1b[200~${text}\x1b[201~`).toString('latin1'), { paste: text }]);
  const tokens = fc.array(fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...TOKENS) }, paste));
  fc.assert(
    fc.property(tokens, fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), (sent, lengths) => {
      const bytes = Buffer.from(sent.map(([text]) => text).join(''), 'latin1');
      for (const sizes of [lengths, [1]]) {
        const decoder = new InputDecoder();
        const decoded = [];
        for (let at = 0, read = 0; at < bytes.length; at += sizes[read++ % sizes.length]) {
          decoded.push(...decoder.push(bytes.subarray(at, at + sizes[read % sizes.length])));
        }
        expect(decoded).toEqual(sent.map(([, input]) => input));
        expect(decoder.awaiting).toBeUndefined();
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a key keeps its name through the decoder, and through any pane's encoding that can express it", () => {
  const panes = ['\x1b[>1u', '\x1b[>31u', '\x1b[>4;2m'].map((modes) => {
    const emulator = new Emulator({ columns: 2, rows: 1 }, 0);
    emulator.write(modes);
    return emulator;
  });
  const code = fc.oneof(fc.integer({ min: 0x61, max: 0x7a }), fc.constantFrom(9, 13, 27, 32, 127, 233));
  fc.assert(
    fc.property(code, fc.integer({ min: 1, max: 16 }), (key, modifiers) => {
      const sent = `\x1b[${key};${modifiers}u`;
      const [decoded] = new InputDecoder().push(Buffer.from(sent));
      const names = [decoded.key, ...panes.map((pane) => pane.encodeKey(decoded.key))].map(nameOf);
      expect(new Set(names)).toEqual(new Set([nameOf(sent)]));
    }),
    { seed: 1, numRuns: 500 },
  );
});

/** Reads each piece after a pause, on a clock of its own. */
function readSlowly(pieces: string[], pauseMs: number, isReplyDue: boolean) {
  vi.useFakeTimers();
  const heard = [];
  const hear = (input) => heard.push(input);
  const reader = new InputReader({
    onInputs: (inputs) => inputs.forEach(hear),
    onReply: (reply) => hear({ reply }),
    isReplyDue: () => isReplyDue,
  });
  for (const piece of pieces) {
    reader.read(Buffer.from(piece));
    vi.advanceTimersByTime(pauseMs);
  }
  vi.runAllTimers();
  vi.useRealTimers();
  return heard;
}

test("the terminal's replies never become keys, however slowly they come", () => {
  for (const reply of REPLIES) {
    expect(readSlowly([...reply], 200, true)).toEqual([{ reply }]);
    expect(readSlowly([reply.slice(0, 3), ...reply.slice(3)], 3000, false)).toEqual([{ reply }]);
    // Long after the question, an Esc on its own has to be the key. The rest is still no text.
    expect(readSlowly(['\x1b', reply.slice(1)], 3000, false)).toEqual([{ key: '\x1b' }, { reply }]);
  }
  expect(readSlowly(['\x1b]11;rgb:ff', 'x'], 100, true)).toEqual([{ reply: '\x1b]11;rgb:ff' }, { key: 'x' }]);
  expect(readSlowly(['\x1b[?62;'], 100, true)).toEqual([]);
});

test('Esc and the next key stay two keys, whether or not a reply is due', () => {
  for (const isReplyDue of [true, false]) {
    const keys = ['\x1b', 'b', '\x1b', '\x1b]', 'x', '\x1b'];
    expect(readSlowly(keys, 30, isReplyDue)).toEqual(keys.map((key) => ({ key })));
  }
});

test('the probe keeps the answers that are well formed, and asks again when the theme changes', () => {
  const asked = [];
  const probe = new TerminalProbe(
    (questions) => asked.push(questions),
    () => {},
  );
  probe.ask();
  expect(probe.isReplyDue).toBe(true);
  for (const reply of ['\x1b]10;rgb:ff/ff/f', '\x1b]12;#fff\x07', '\x1b[6;0;0t', ...REPLIES.slice(0, 4)])
    probe.hear(reply);
  expect(probe.appearance).toEqual({
    background: 'rgb:ffff/fafa/f0f0',
    palette: { 12: 'rgb:00/00/ee' },
    cell: { width: 10, height: 20 },
  });
  expect(probe.isReplyDue).toBe(false);
  probe.hear('\x1b[?997;1n');
  expect(asked).toEqual([asked[0], expect.stringContaining('\x1b]11;?')]);
});

test('a lone Esc waits, and is a key once nothing follows', () => {
  const decoder = new InputDecoder();
  expect(decoder.push(Buffer.from('\x1b'))).toEqual([]);
  expect(decoder.flush()).toEqual([{ key: '\x1b' }]);
  expect(decoder.push(Buffer.from('\x1b\x02'))).toEqual([{ key: '\x1b' }, { key: '\x02' }]);
});

test('two quick presses of Esc are two keys', () => {
  expect(readSlowly(['\x1b\x1b'], 30, false)).toEqual([{ key: '\x1b' }, { key: '\x1b' }]);
});

test('the rest of a paste that stalled is no keys, and a paste that never ends gives the keyboard back', () => {
  const after = (...pieces: string[]) => readSlowly(['\x1b[200~start', ...pieces], 60_000, false);
  const long = '\x02d\r'.repeat(30);
  expect(after(long, '\x02x\x1b[201~a')).toEqual([
    { paste: 'start' },
    { paste: long },
    { paste: '\x02x' },
    { key: 'a' },
  ]);
  expect(after('\x02')).toEqual([{ paste: 'start' }, { key: '\x02' }]);
  expect(after('\x1b[200~next\x1b[201~')).toEqual([{ paste: 'start' }, { paste: 'next' }]);
});

test("leaving waits for the terminal's last answer, though not for long", async () => {
  vi.useFakeTimers();
  const isOverAfter = async (waitMs: number, ...replies: string[]) => {
    const [probe, onOver] = [new TerminalProbe(vi.fn(), vi.fn()), vi.fn()];
    probe.ask();
    void probe.finish().then(onOver);
    for (const reply of replies) probe.hear(reply);
    await vi.advanceTimersByTimeAsync(waitMs);
    return onOver.mock.calls.length > 0;
  };
  const outcomes = [await isOverAfter(100, REPLIES[0]), await isOverAfter(0, '\x1b[?62c'), await isOverAfter(1000)];
  vi.useRealTimers();
  expect(outcomes).toEqual([false, true, true]);
});

test('a paste cannot end itself early', () => {
  const emulator = new Emulator({ columns: 10, rows: 2 }, 0);
  emulator.write('\x1b[?2004h');
  for (const mark of ['\x1b[201~', '\x1b\x1b[201~']) {
    expect(emulator.encodePaste(`a${mark}b`)).toBe('\x1b[200~a[201~b\x1b[201~');
  }
});

test('keys have names, and the prefix setting matches them', () => {
  expect(['\x02', '\x1bOA', '\x1b[A', '\r', 'n'].map(nameOf)).toEqual(['Ctrl+b', 'Up', 'Up', 'Enter', 'n']);
  expect(prefixKeys('C-A', {})).toEqual([nameOf('\x01')]);
  expect(prefixKeys('Ctrl+Space', {})).toEqual([nameOf('\0')]);
  expect(prefixKeys(undefined, { TMUX: 'yes' })).toEqual(['Ctrl+q', 'Ctrl+b']);
});

test('a key has one name in every encoding', () => {
  for (const [name, ...spellings] of SPELLINGS) expect(spellings.map(nameOf)).toEqual(spellings.map(() => name));
  for (const other of ['\x1b[<0;1;1M', '\x1b[99~', '\x1b[99999999u']) expect(nameOf(other)).toBe(other);
});
