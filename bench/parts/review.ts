import type { Sandbox } from '../../test/support/sandbox.ts';
import type { Screen } from '../../test/support/screen.ts';
import { TERMINAL } from '../multiplexers/multiplexer.ts';
import { spinney } from '../multiplexers/spinney.ts';
import { inSandbox, type Part } from '../part.ts';
import { alone, type Row } from '../report.ts';
import { millisecondsUntil, onScreen } from '../screen.ts';

const FILES = 100;
/** Each is removed and added, so the diff has 50,000 changed lines, all with words to mark. */
const LINES_EACH = 250;
const KEYS_EACH = 100;

function writeCode(box: Sandbox, folder: string, word: string): void {
  for (let file = 0; file < FILES; file++) {
    const line = (n: number): string => `export const item${file}x${n} = compute('${word}', ${n}, { retries: 3 });\n`;
    box.write(
      `${folder}/file-${`${file}`.padStart(2, '0')}.ts`,
      Array.from({ length: LINES_EACH }, (_, n) => line(n)).join(''),
    );
  }
}

async function timeKeys(screen: Screen, rounds: number): Promise<Row[]> {
  const time = (keys: string, isShown: () => boolean): Promise<number> => {
    const shown = millisecondsUntil(screen, isShown);
    screen.type(keys);
    return shown;
  };
  // The last row of the diff is the last to be painted.
  const timeMove = (key: string): Promise<number> => {
    const before = screen.lines.at(-4);
    return time(key, () => screen.lines.at(-4) !== before);
  };
  const shows = (text: string) => (): boolean => screen.text.includes(text);
  const [openMs, lineMs, pageMs, searchMs]: number[][] = [[], [], [], []];
  await screen.sees('┏');
  for (let round = 0; round < rounds; round++) {
    openMs.push(await time('\x02v', shows('item0x50 ')));
    await time('j'.repeat(TERMINAL.rows), () => screen.lines.some((line) => /▌.*item0x58 /.test(line)));
    for (let key = 0; key < KEYS_EACH; key++) lineMs.push(await timeMove('j'));
    for (let key = 0; key < KEYS_EACH; key++) pageMs.push(await timeMove(' '));
    await time('/', shows('Esc cancel'));
    searchMs.push(await time('\x1b[200~item99x249\x1b[201~', shows('item99x249 =')));
    await time('\rgq', shows('┏'));
  }
  return [
    alone('It opens (ms)', openMs),
    alone('It scrolls by a line (ms)', lineMs),
    alone('By a page (ms)', pageMs),
    alone('To a match at its end (ms)', searchMs),
  ];
}

export const review: Part = {
  name: 'review',
  title: 'a 50,000-line diff of uncommitted edits, from a key to the screen',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      writeCode(box, 'code', 'before');
      box.commit('Code');
      const arena = await spinney.start(box, [{ name: 'large', command: ['cat'] }]);
      writeCode(box, box.in('large', 'code'), 'after');
      return onScreen(arena, (screen) => timeKeys(screen, rounds));
    }),
};
