import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../../test/support/sandbox.ts';
import type { Screen } from '../../test/support/screen.ts';
import { type Arena, TERMINAL } from '../multiplexers/multiplexer.ts';
import { spinney } from '../multiplexers/spinney.ts';
import { inSandbox, inTurns, type Part } from '../part.ts';
import { beside, median, seriesOf } from '../report.ts';
import { millisecondsUntil, onScreen } from '../screen.ts';

const FILES = 100;
/** Each is removed and added, so the diff has 50,000 changed lines, all with words to mark. */
const LINES_EACH = 250;
const KEYS_EACH = 50;
/** As for a key that is held down. */
const REPEAT_MS = 30;
const MAGENTA = 5;

function writeCode(box: Sandbox, folder: string, word: string): void {
  for (let file = 0; file < FILES; file++) {
    const line = (n: number): string => `export const item${file}x${n} = compute('${word}', ${n}, { retries: 3 });\n`;
    box.write(
      `${folder}/file-${`${file}`.padStart(2, '0')}.ts`,
      Array.from({ length: LINES_EACH }, (_, n) => line(n)).join(''),
    );
  }
}

/** The first is what the others are measured against. */
const LOOKS = [
  { name: 'no colour', env: { NO_COLOR: '1' }, isSideBySide: false },
  { name: 'in one column', env: {}, isSideBySide: false },
  { name: 'side by side', env: {}, isSideBySide: true },
];

type Look = (typeof LOOKS)[number];

const FIGURES = {
  openMs: 'It opens',
  colouredMs: 'It opens and is coloured',
  lineMs: 'It scrolls by a line',
  pageMs: 'By a page',
  searchMs: 'To a match at its end',
};

async function timeKeys(screen: Screen, { env, isSideBySide }: Look): Promise<Record<keyof typeof FIGURES, number>> {
  const time = (keys: string, isShown: () => boolean): Promise<number> => {
    const shown = millisecondsUntil(screen, isShown);
    screen.type(keys);
    return shown;
  };
  // The last row of the diff is the last to be painted. A move counts as done when that has its syntax colours too.
  const lastLine = () => screen.terminal.buffer.active.getLine(TERMINAL.rows - 4);
  const lastRow = (): string => lastLine().translateToString();
  const isColoured = (): boolean => {
    const x = lastRow().lastIndexOf('export');
    return 'NO_COLOR' in env || x === -1 || lastLine().getCell(x).getFgColor() === MAGENTA;
  };
  const timeMove = async (key: string): Promise<number> => {
    await sleep(REPEAT_MS);
    const before = lastRow();
    return time(key, () => lastRow() !== before && isColoured());
  };
  const shows = (text: string) => (): boolean => screen.text.includes(text);
  const timeMoves = async (key: string): Promise<number> => {
    const times: number[] = [];
    while (times.length < KEYS_EACH) times.push(await timeMove(key));
    return median(times);
  };
  await screen.sees('┏');
  // The layout can be chosen only in a review, so a small one is opened for that. It has no code to colour.
  await time(`\x022\x02v${isSideBySide ? '' : '|'}`, shows('Review  small'));
  await time('q\x021', shows('┏ 1 large'));
  const start = performance.now();
  const openMs = await time('\x02v', shows('item0x50 '));
  const colouredMs = await millisecondsUntil(screen, isColoured, start);
  await time('j'.repeat(TERMINAL.rows), () => screen.lines.some((line) => /▌.*item0x58 /.test(line)));
  const [lineMs, pageMs] = [await timeMoves('j'), await timeMoves(' ')];
  await time('/', shows('Esc cancel'));
  const searchMs = await time('\x1b[200~item99x249\x1b[201~', shows('item99x249 ='));
  return { openMs, colouredMs, lineMs, pageMs, searchMs };
}

/** Each has a new UI, so that opening the diff includes loading the library and its grammar. */
function timeLook(arena: Arena, look: Look): ReturnType<typeof timeKeys> {
  const attach = ['/usr/bin/env', ...Object.entries(look.env).map((variable) => variable.join('=')), ...arena.attach];
  return onScreen({ ...arena, attach }, (screen) => {
    screen.tellBackground('rgb:1616/1818/1d1d');
    return timeKeys(screen, look);
  });
}

export const review: Part = {
  name: 'review',
  title: 'a 50,000-line diff of uncommitted TypeScript, from a key to the screen',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      writeCode(box, 'code', 'before');
      box.commit('Code');
      const arena = await spinney.start(
        box,
        ['large', 'small'].map((name) => ({ name, command: ['cat'] })),
      );
      writeCode(box, box.in('large', 'code'), 'after');
      const results = await inTurns(rounds, LOOKS, (look) => timeLook(arena, look));
      return Object.entries(FIGURES).flatMap(([figure, label]) => {
        const [plain, ...coloured] = seriesOf(LOOKS, results, (result) => result[figure]);
        return coloured.map(({ name, figures }) => beside(`${label}, ${name} (ms)`, figures, plain));
      });
    }),
};
