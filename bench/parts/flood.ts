import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { MAX_SCROLLBACK_ROWS } from '../../src/base/limits.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { inArena } from '../multiplexers/arena.ts';
import { MULTIPLEXERS } from '../multiplexers/installed.ts';
import { type Multiplexer, type Pane, SCROLLBACK_LINES } from '../multiplexers/multiplexer.ts';
import { spinney, spinneyWithLongHistory } from '../multiplexers/spinney.ts';
import { inSandbox, inTurns, type Part } from '../part.ts';
import { alone, atMost, besideEach, percentile, seriesOf } from '../report.ts';
import { whileEditing } from '../typing.ts';
import { watching } from '../watcher.ts';
import { probePane } from '../workloads.ts';

const FLOOD_BYTES = 33_000_000;
const WARM_UP_MS = 3000;
/** Faster than anyone types, so that a flood of a second or two has a 95th percentile. */
const KEY_PAUSE_MS: [number, number] = [10, 20];
/** Each ends one burst of a flood. Nothing else on the screen has these letters. */
const END_MARKS = 'αβγδεζηθ';

interface Flood {
  pane: Pane;
  /** The text of each burst, by line. */
  bursts: string[][];
  /** Lets the next burst go. */
  release(): void;
}

/** Like a build's log. No two are the same, and none is wide enough to wrap. */
function logLines(): string[] {
  const lines: string[] = [];
  for (let bytes = 0; bytes < FLOOD_BYTES; ) {
    const number = lines.length;
    const file = `src/folder-${number % 97}/${'module-'.repeat(1 + (number % 5))}${number % 1009}.ts`;
    const line = `${number} \x1b[3${1 + (number % 6)}mcompiled\x1b[m ${file} in ${(number * 7) % 1000} ms`;
    lines.push(line);
    bytes += line.length + 1;
  }
  return lines;
}

/** A pane that waits on a named pipe before each burst, which `cat` then prints. */
function floodOf(box: Sandbox, lines: string[], linesPerBurst: number): Flood {
  const gate = join(box.folder, `gate-${linesPerBurst}`);
  execFileSync('mkfifo', [gate]);
  const bursts = Array.from({ length: Math.ceil(lines.length / linesPerBurst) }, (_, index) => [
    ...lines.slice(index * linesPerBurst, (index + 1) * linesPerBurst),
    END_MARKS[index],
  ]);
  const files = bursts.map((_, index) => `${gate}.${index}`);
  for (const [index, file] of files.entries()) box.write(file, `${bursts[index].join('\n')}\n`);
  const script = 'for file do read -r _ < "$0"; cat "$file"; done; exec cat';
  return {
    pane: { name: 'flood', command: ['sh', '-c', script, gate, ...files] },
    bursts: bursts.map((burst) => burst.map(stripVTControlCharacters)),
    release: () => writeFileSync(gate, '\n'),
  };
}

/** How many of the last lines printed are not in their place in Spinney's history. */
async function linesLost(box: Sandbox, printed: string[]): Promise<number> {
  const kept = (await box.pane('flood', { history: true })).trimEnd().split('\n');
  return printed.filter((line, index) => kept.at(index - printed.length) !== line).length;
}

function timeFlood(multiplexer: Multiplexer, flood: Flood): Promise<{ seconds: number; p95Ms: number; lost: number }> {
  return inArena(multiplexer, [probePane(), flood.pane], (arena) =>
    watching(arena, (watcher) =>
      whileEditing(arena, watcher, [flood.pane], async () => {
        await watcher.typeUntil(delay(WARM_UP_MS));
        const end = watcher.appearanceOf(END_MARKS[0]);
        const start = performance.now();
        flood.release();
        const echoes = await watcher.typeUntil(end, KEY_PAUSE_MS);
        const lost = multiplexer === spinney ? await linesLost(arena.box, flood.bursts[0].slice(-SCROLLBACK_LINES)) : 0;
        return { seconds: ((await end) - start) / 1000, p95Ms: percentile(echoes, 0.95), lost };
      }),
    ),
  );
}

/** No history holds the whole flood, so here it comes in bursts that the longest does hold, and each is read back. */
function checkEveryLine(flood: Flood): Promise<number> {
  return inArena(spinneyWithLongHistory, [probePane(), flood.pane], (arena) =>
    watching(arena, async (watcher) => {
      await watcher.appearanceOf('READY');
      let lost = 0;
      for (const [index, burst] of flood.bursts.entries()) {
        const end = watcher.appearanceOf(END_MARKS[index]);
        flood.release();
        await watcher.typeUntil(end, KEY_PAUSE_MS);
        lost += await linesLost(arena.box, burst);
      }
      return lost;
    }),
  );
}

export const flood: Part = {
  name: 'flood',
  title: '33 MB in one pane, beside a pane that echoes keys',
  needs: ['tmux', 'python3', 'mkfifo'],
  readsProc: true,
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      const lines = logLines();
      const whole = floodOf(box, lines, lines.length);
      const results = await inTurns(rounds, MULTIPLEXERS, (multiplexer) => timeFlood(multiplexer, whole));
      const lostInBursts = await checkEveryLine(floodOf(box, lines, MAX_SCROLLBACK_ROWS));
      const lost = results[0].reduce((total, round) => total + round.lost, lostInBursts);
      const times = seriesOf(MULTIPLEXERS, results, ({ seconds }) => seconds);
      const echoes = seriesOf(MULTIPLEXERS, results, ({ p95Ms }) => p95Ms);
      const echo = 'Key to screen meanwhile, 95th percentile (ms)';
      return [
        ...besideEach('Until its end is on the terminal (s)', times, { tmux: atMost(1) }),
        alone(echo, echoes[0].figures, atMost(20)),
        ...besideEach(echo, echoes),
        alone(`Lines lost, of ${lines.length}`, [lost], atMost(0)),
      ];
    }),
};
