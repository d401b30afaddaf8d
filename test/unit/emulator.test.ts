import { expect, test } from 'vitest';
import { VERSION } from '../../src/base/install.ts';
import { Pty } from '../../src/sessions/pane/pty.ts';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { encodeRuns, FrameEncoder } from '../../src/terminal/emulator/frame-encoder.ts';
import { eventually } from '../support/eventually.ts';

const ST = '\x1b\\';
const LIGHT = { foreground: 'rgb:1111/2222/3333', background: 'rgb:ffff/fafa/f0f0', palette: { 1: 'rgb:aa/00/00' } };

function paneAfter(output: string, size = { columns: 20, rows: 5 }) {
  const emulator = new Emulator(size, 1000);
  const replies: string[] = [];
  emulator.onReply((reply) => replies.push(reply));
  emulator.write(output);
  return { emulator, replies };
}

const KEY_MODES = ['', '\x1b[?1h\x1b=', '\x1b[>4;1m', '\x1b[>4;2m', '\x1b[>1u', '\x1b[>31u'];
/** A key, and what a pane gets in each of those modes. ^ is Esc. */
const KEYS = [
  ['a', 'a', 'a', 'a', 'a', 'a', '^[97;;97u'],
  ['É', 'É', 'É', 'É', 'É', 'É', '^[233:201;2;201u'],
  ['\r', '\r', '\r', '\r', '\r', '\r', '^[13u'],
  ['^[13;2u', '\n', '\n', '^[27;2;13~', '^[27;2;13~', '^[13;2u', '^[13;2u'],
  ['^[27;2;13~', '\n', '\n', '^[27;2;13~', '^[27;2;13~', '^[13;2u', '^[13;2u'],
  ['^[13;5u', '\r', '\r', '^[27;5;13~', '^[27;5;13~', '^[13;5u', '^[13;5u'],
  ['^', '^', '^', '^', '^', '^[27u', '^[27u'],
  ['\x03', '\x03', '\x03', '\x03', '^[27;5;99~', '^[99;5u', '^[99;5u'],
  ['\b', '\b', '\b', '\b', '^[27;5;104~', '^[104;5u', '^[104;5u'],
  ['^[105;5u', '\t', '\t', '\t', '^[27;5;105~', '^[105;5u', '^[105;5u'],
  ['^[112;6u', '\x10', '\x10', '\x10', '^[27;6;80~', '^[112;6u', '^[112:80;6u'],
  ['^[59;5u', ';', ';', '^[27;5;59~', '^[27;5;59~', '^[59;5u', '^[59;5u'],
  ['^[98;3u', '^b', '^b', '^b', '^[27;3;98~', '^[98;3u', '^[98;3u'],
  ['^b', '^b', '^b', '^b', '^b', '^[98;3u', '^[98;3u'],
  ['^[127;3u', '^\x7f', '^\x7f', '^\x7f', '^[27;3;127~', '^[127;3u', '^[127;3u'],
  ['^[107;9u', '', '', '^[27;9;107~', '^[27;9;107~', '^[107;9u', '^[107;9u'],
  ['^[Z', '^[Z', '^[Z', '^[Z', '^[Z', '^[9;2u', '^[9;2u'],
  ['^[A', '^[A', '^OA', '^[A', '^[A', '^[A', '^[A'],
  ['^[1~', '^[H', '^OH', '^[H', '^[H', '^[H', '^[H'],
  ['^[1;5D', '^[1;5D', '^[1;5D', '^[1;5D', '^[1;5D', '^[1;5D', '^[1;5D'],
  ['^OP', '^OP', '^OP', '^OP', '^OP', '^[P', '^[P'],
  ['^OR', '^OR', '^OR', '^OR', '^OR', '^[13~', '^[13~'],
  ['^Ou', '5', '^Ou', '5', '5', '5', '^[53;;53u'],
  ['^[57363u', '', '', '', '', '^[57363u', '^[57363u'],
  ['two words', 'two words', 'two words', 'two words', 'two words', 'two words', 'two words'],
].map((row) => row.map((text) => text.replaceAll('^', '\x1b')));

test('a key reaches a pane in the encoding that it asked for', () => {
  const panes = KEY_MODES.map((modes) => paneAfter(modes).emulator);
  expect(KEYS.map(([key]) => [key, ...panes.map((pane) => pane.encodeKey(key))])).toEqual(KEYS);
});

test('Shift+Enter is plain Enter to a full-screen program that asked for nothing', () => {
  expect(paneAfter('\x1b[?1049h').emulator.encodeKey('\x1b[13;2u')).toBe('\r');
});

test("each screen has its own stack of kitty's flags, and a reset or the program's end clears them", () => {
  const { emulator, replies } = paneAfter('');
  const flagsAfter = (output: string) => {
    emulator.write(`${output}\x1b[?u`);
    return Number(/^\x1b\[\?(\d+)u$/.exec(replies.pop())[1]);
  };
  const steps = [
    '\x1b[>1u',
    '\x1b[>5u',
    '\x1b[?1049h',
    '\x1b[=8u',
    '\x1b[=3;2u',
    '\x1b[=2;3u',
    '\x1b[?1049l',
    '\x1b[<u',
  ];
  expect(steps.map(flagsAfter)).toEqual([1, 5, 0, 8, 11, 9, 5, 1]);
  expect(['\x1b[<99u', `${'\x1b[>1u'.repeat(99)}\x1b[<16u`, '\x1b[>1u\x1bc'].map(flagsAfter)).toEqual([0, 0, 0]);

  emulator.write('\x1b[>1u\x1b[>4;2m\x1b[?1003h\x1b[?2026h\x1b[?1;2004h');
  emulator.forgetProgram();
  expect([emulator.encodeKey('\x1b[A'), emulator.encodePaste('text')]).toEqual(['\x1b[A', 'text']);
  expect([emulator.encodeKey('\x03'), emulator.pointer, emulator.isMidUpdate]).toEqual(['\x03', 'none', false]);
});

const ANSWERS = [
  ['\x1b[c', '\x1b[?62;22;52c'],
  ['\x1b[>c', '\x1b[>0;276;0c'],
  ['\x1b[>0q', `\x1bP>|Spinney ${VERSION}${ST}`],
  ['\x1b[5n', '\x1b[0n'],
  ['\x1b[2;3H\x1b[6n', '\x1b[2;3R'],
  [`${'x'.repeat(20)}\x1b[6n`, '\x1b[1;20R'],
  ['\x1b[2;4r\x1b[?6h\x1b[?6n', '\x1b[?1;1R'],
  ['\x1b[?2026$p', '\x1b[?2026;2$y'],
  ['\x1b[?1007$p', '\x1b[?1007;1$y'],
  ['\x1b[?2031h\x1b[?2031$p', '\x1b[?2031;1$y'],
  ['\x1b[?7777$p', '\x1b[?7777;0$y'],
  ['\x1b[8$p', '\x1b[8;0$y'],
  [`\x1b[1;4:3;38;2;1;2;3m\x1bP$qm${ST}`, `\x1bP1$r0;1;4:3;38:2::1:2:3m${ST}`],
  [`\x1b[5 q\x1bP$q q${ST}`, `\x1bP1$r5 q${ST}`],
  [`\x1bP$qr${ST}`, `\x1bP1$r1;5r${ST}`],
  [`\x1bP+q436f${ST}`, `\x1bP1+r436f=323536${ST}`],
  [`\x1bP+q6b75${ST}`, `\x1bP0+r6b75${ST}`],
  [`\x1bP+qls -l${ST}`, `\x1bP0+r${ST}`],
  ['\x1b[?u', '\x1b[?0u'],
  ['\x1b[>4;2m\x1b[?4m', '\x1b[>4;2m'],
  ['\x1b[>4;1m\x1b[>4;?m', '\x1b[>4;1m'],
  ['\x1b[14t', '\x1b[4;100;200t'],
  ['\x1b[16t', '\x1b[6;20;10t'],
  ['\x1b[18t', '\x1b[8;5;20t'],
  ['\x1b]10;?\x07', `\x1b]10;${LIGHT.foreground}${ST}`],
  [`\x1b]11;?${ST}`, `\x1b]11;${LIGHT.background}${ST}`],
  ['\x1b]11;?;?\x07', `\x1b]11;${LIGHT.background}${ST}\x1b]12;${LIGHT.foreground}${ST}`],
  ['\x1b]4;1;?;173;?\x07', `\x1b]4;1;rgb:aa/00/00${ST}\x1b]4;173;rgb:d7d7/8787/5f5f${ST}`],
  ['\x1b[?996n', '\x1b[?997;2n'],
  ['\x1b]52;c;Q0xJUA==\x07\x1b]52;c;?\x07', `\x1b]52;c;${ST}`],
  ['\x1b]2;rm -rf\x07\x1b[21t\x1b]11;#000000\x07\x1b]4;999;?\x07', undefined],
];

test('each query gets one answer, even when it comes a byte at a time, and draws nothing', () => {
  for (const [query, answer] of ANSWERS) {
    const { emulator, replies } = paneAfter('');
    emulator.setAppearance({ ...LIGHT, cell: { width: 10, height: 20 } });
    emulator.onCopy(() => {});
    for (const byte of query) emulator.write(byte);
    expect([query, ...replies]).toEqual(answer ? [query, answer] : [query]);
    expect(emulator.text(false)).toMatch(/^x*$/);
  }
});

test('focus and a change of theme are reported only to a program that asked', () => {
  const heard = ['', '\x1b[?1004h\x1b[?2031h'].map((modes) => {
    const { emulator, replies } = paneAfter(modes);
    emulator.reportFocus(true);
    for (const appearance of [LIGHT, LIGHT, { background: 'rgb:1/1/2' }]) emulator.setAppearance(appearance);
    emulator.reportFocus(false);
    return replies;
  });
  expect(heard).toEqual([[], ['\x1b[I', '\x1b[?997;2n', '\x1b[?997;1n', '\x1b[O']]);
});

test('the mouse is reported as far as the pane tracks it, in its encoding and within its edges', () => {
  const at = { x: 2, y: 1, shift: false, alt: false, ctrl: false };
  const events = [
    { ...at, kind: 'press', button: 'right', ctrl: true },
    { ...at, kind: 'move', button: 'left', x: 999, y: -4 },
    { ...at, kind: 'release', button: 'left' },
    { ...at, kind: 'move', button: 'none' },
    { ...at, kind: 'press', button: 'wheel-up' },
  ] as const;
  const reports = (...modes: string[]) => {
    const { emulator } = paneAfter(modes.map((mode) => `\x1b[?${mode}`).join(''), { columns: 300, rows: 5 });
    const sent = events.map((event) => emulator.encodeMouse(event)?.toString('latin1').replaceAll('\x1b', '') ?? '');
    return [emulator.pointer, ...sent];
  };
  expect(reports()).toEqual(['none', '', '', '', '', '']);
  expect(reports('9h')).toEqual(['clicks', '[M"#"', '', '', '', '']);
  expect(reports('1000h')).toEqual(['clicks', '[M2#"', '', '[M##"', '', '[M`#"']);
  expect(reports('1002h')[2]).toBe('[M@\xff!');
  expect(reports('1002;1005h')[2]).toBe('[M@\xc5\x8c!');
  expect(reports('1002;1015h')[2]).toBe('[64;300;1M');
  expect(reports('1002;1016h')[1]).toBe('[<18;20;24M');
  expect(reports('1002;1015;1006h')).toEqual(['clicks', '[<18;3;2M', '[<32;300;1M', '[<0;3;2m', '', '[<64;3;2M']);
  expect(reports('1003;1006h')).toEqual(['motion', '[<18;3;2M', '[<32;300;1M', '[<0;3;2m', '[<35;3;2M', '[<64;3;2M']);
  expect(reports('1049h', '1h')).toEqual(['wheel', '', '', '', '', 'OAOAOA']);
  expect(reports('1049h', '1007l')).toEqual(['none', '', '', '', '', '']);
});

test.for([
  ['a line feed', '\n'],
  ['CSI S', '\x1b[S'],
])('lines that %s scrolls out of a region at the top are kept as history', ([, scroll]) => {
  const lines = Array.from({ length: 500 }, (_, index) => `line ${index}`);
  const { emulator } = paneAfter(`\x1b[5Hinput box\x1b[1;3r${lines.map((line) => `\x1b[3H${line}${scroll}`).join('')}`);
  expect(emulator.text(true).trim()).toBe(`${lines.join('\n')}\n\n\ninput box`);
  expect(emulator.allLines()).toHaveLength(505);
  expect(encodeRuns(emulator.allLines()[2].unpack(), 0, 5, 20)).toEqual([['line 0', 0, 0, 0]]);
});

test.for(['\n', '\x1b[S'])('a saved cursor keeps its row when %j scrolls the screen', (scroll) => {
  expect(paneAfter(`\x1b[5;3H\x1b7${scroll.repeat(2)}\x1b8`).emulator.cursorPosition).toEqual([2, 4]);
});

test.for([
  ['after a change of colour', 'e\x1b[31m\u0301x', 'e\u0301x', 2],
  ['after a wide character and a change of colour', '語\x1b[m\u200bx', '語\u200bx', 3],
  ['at the start of a row', '\u200b\u0301x', 'x', 1],
  ['after an empty cell', '\x1b[C\u0301x', ' x', 2],
  ['beyond any real glyph', `e${'\u0301\x1b[m\u0301'.repeat(1000)}x`, `e${'\u0301'.repeat(31)}x`, 2],
] as const)('a character without width takes no column %s', ([, output, text, columns]) => {
  const { emulator } = paneAfter(output);
  expect([emulator.text(false), emulator.cursorPosition]).toEqual([text, [columns, 0]]);
});

test('a full reset shows the cursor', () => {
  expect(paneAfter('\x1b[?25l\x1bc').emulator.cursor).toEqual([0, 0, 0]);
});

test('a program that leaves its answers unread still gets the next key', async () => {
  let output = '';
  const script = 'stty raw -echo; trap "head -n 1 | wc -c; exit" USR1; echo ready; while :; do sleep 0.05; done';
  const program = { command: ['/bin/sh', '-c', script], cwd: '/', env: { PATH: '/usr/bin:/bin' } };
  let hasExited = false;
  const listener = {
    onOutput: (more: string) => {
      output += more;
    },
    hasFocus: () => true,
    onExit: () => {
      hasExited = true;
    },
  };
  const pty = Pty.start(program, { columns: 20, rows: 5 }, listener);
  pty.resume();
  await eventually(() => expect(output).toContain('ready'));
  for (let count = 0; count < 200_000; count++) pty.report('r');
  pty.write('\n');
  process.kill(pty.pid, 'SIGUSR1');
  await eventually(() => expect(hasExited).toBe(true));
  // The kernel holds up to 68 KB besides.
  expect(Number(/\d+/.exec(output)[0])).toBeLessThan(100_000);
});

test('only safe links are kept, and only so many', () => {
  const linksAfter = (...addresses: string[]) => {
    const output = addresses.map((address) => `\x1b]8;;${address}${ST}x`).join('');
    const { emulator } = paneAfter(output, { columns: 100, rows: 30 });
    return Object.values(new FrameEncoder('pane').next(emulator).links ?? {});
  };
  expect(linksAfter('file:///my café', 'JavaScript:alert(1)', '-o', `https://${'x'.repeat(3000)}`)).toEqual([
    'file:///my%20caf%C3%A9',
  ]);
  const many = Array.from({ length: 2100 }, (_, index) => `https://example.com/${index}`);
  expect(linksAfter(...many)).toEqual(many.slice(100));
});

test("a frame says when the pane's title or modes have changed, and a saved title comes back", () => {
  const { emulator } = paneAfter('\x1b]2;shell\x07');
  const encoder = new FrameEncoder('pane');
  const after = (output: string) => {
    emulator.write(output);
    return encoder.next(emulator);
  };
  expect(after('')).toMatchObject({ title: 'shell', pointer: 'none', keypad: false });
  expect(Object.keys(after('x'))).toEqual(['id', 'spans', 'cursor']);
  expect(after('\x1b[22;0t\x1b]0;vim\x07\x1b=\x1b[?1000h')).toMatchObject({
    title: 'vim',
    pointer: 'clicks',
    keypad: true,
  });
  expect(after('\x1b[23;0t')).toMatchObject({ title: 'shell' });
  expect(after('\x1b[?25l')).toMatchObject({ cursor: null, hiddenCursor: [1, 0] });
});

test.for([38, 48, 58])('SGR %i takes a true colour with colons, with or without a colour space', (code) => {
  const styleAfter = (colour: string) => paneAfter(`\x1b[4;${code}${colour};1m\x1bP$qm${ST}`).replies;
  for (const colour of [':2:255:0:9', ':2::255:0:9', ':2:0:255:0:9'])
    expect(styleAfter(colour)).toEqual([`\x1bP1$r0;1;4;${code}:2::255:0:9m${ST}`]);
});

const textAfter = (output: string) =>
  paneAfter(output.replaceAll('^', '\x1b'), { columns: 5, rows: 6 }).emulator.text(false);
const WRAPPED = 'aaaaabbbbbcccccd';

// The texts are those of tmux 3.6's `capture-pane -J`.
test.for([
  ['^[H^[Kq', 'q\nbbbbbcccccd'],
  ['^[2H^[K', 'aaaaa\n\ncccccd'],
  ['^[2;3H^[2Kq', 'aaaaa\n  q\ncccccd'],
  ['^[2;5H^[1Kq', 'aaaaa\n    q\ncccccd'],
  ['^[2H^[5Xq', 'aaaaa\nq\ncccccd'],
  ['^[2H^[5Pq', 'aaaaa\nq\ncccccd'],
  ['^[2;3H^[Kq', 'aaaaabbq  cccccd'],
  ['^[2H^[2Pq', 'aaaaaqbb  cccccd'],
  ['^[2H^[Mq', 'aaaaa\nqccccd'],
  ['^[4H^[Lq', 'aaaaabbbbbccccc\nq\nd'],
  ['^[?3hq', 'q'],
  ['^[?3lq', 'q'],
  ['^[2;3r^[?6h^[?3hq', '\nq'],
])('a wrapped line and then %s reads as in tmux', ([output, text]) => {
  expect(textAfter(WRAPPED + output)).toBe(text);
});

test.for([
  ['^[2;3r^[T', 'aaaaa\n\nbbbbb\nd'],
  ['^[2;3r^[2H^M', 'aaaaa\n\nbbbbb\nd'],
  ['^[2;3r^[S', 'aaaaa\nccccc\n\nd'],
  ['^[2;3r^[3H\n', 'aaaaa\nccccc\n\nd'],
])('rows that %s parts are not joined to their new neighbours', ([output, text]) => {
  expect(textAfter(WRAPPED + output)).toBe(text);
});

test.for([
  ['^[?1049h^[2;3r^[?1049l', '1\n4\n5'],
  ['^[2;3r^[?47h', '1\n4\n5'],
  ['^[2;3r^[?1049h^[r^[?1049l', '1\n2\n3\n4\n5'],
])('both screens have one scroll region, as in tmux: %s', ([output, text]) => {
  expect(textAfter(`${output}^[H1\r\n2\r\n3\r\n4\r\n5`)).toBe(text);
});

test('what a narrower alternate screen cuts off is not in its text', () => {
  const { emulator } = paneAfter('\x1b[?1049hshown hidden');
  emulator.resize({ columns: 5, rows: 5 });
  expect(emulator.text(false)).toBe('shown');
});
