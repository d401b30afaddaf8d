import { appendFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { watchedBy } from '../../test/stress/gauges.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import type { Screen } from '../../test/support/screen.ts';
import { spinney } from '../multiplexers/spinney.ts';
import { inSandbox, type Length, type Part } from '../part.ts';
import { alone, atMost, type Row } from '../report.ts';
import { millisecondsUntil, onScreen, sidebarHas } from '../screen.ts';
import { cpuMeter, residentMb } from '../usage.ts';
import { makeLarge } from '../workloads.ts';
import { LAST_POLL_MS } from './idle.ts';

const FILES = 100_000;
const FILES_PER_FOLDER = 20;
const AGENTS = 3;
/** Half of the 8,192 that many machines allow a user. */
const FEW_WATCHES = atMost(4096);
/** After the last change, scans slow down. By then each worktree has one in `IDLE_MS`. */
const SLOWED_MS = 320_000;
const IDLE_MS = 180_000;

/** Once it finds the file that it is given, it prints all the time, as an agent does, and makes a folder every three seconds. */
const AGENT = `
  const fs = require('node:fs');
  const isAtWork = () => fs.existsSync(process.argv[1]);
  setInterval(() => isAtWork() && console.log('Working'), 200);
  setInterval(() => {
    if (!isAtWork()) return;
    const folder = 'folder-' + Math.floor(Math.random() * ${FILES / FILES_PER_FOLDER}) + '/new-' + Date.now();
    fs.mkdirSync(folder);
    fs.writeFileSync(folder + '/index.ts', 'export {};\\n');
  }, 3000);`;

const NAMES = Array.from({ length: 10 }, (_, index) => `s${index}`);

/** Writes in place to a file in a folder that has no watch, in sessions that have no changes yet. */
function timeEdits(box: Sandbox, screen: Screen, names: string[], prints: boolean): Promise<number[]> {
  const time = async (name: string): Promise<number> => {
    const start = performance.now();
    appendFileSync(box.in(name, 'folder-999/file-999.txt'), 'One more line\n');
    if (prints) await box.run('send', name, 'Done');
    return millisecondsUntil(screen, () => screen.row(name).includes('±'), start);
  };
  return Promise.all(names.map(time));
}

async function measure(
  box: Sandbox,
  screen: Screen,
  [pid, terminalServer]: number[],
  { rounds, seconds }: Length,
): Promise<Row[]> {
  // The terminal server is a child of the project server that started it.
  const memoryMb = (): Promise<number> => residentMb([pid], terminalServer);
  const cpuOver = (milliseconds: number): Promise<number> => {
    const cpuPercent = cpuMeter([pid], terminalServer);
    return delay(milliseconds).then(cpuPercent);
  };
  for (const name of NAMES.slice(0, AGENTS)) box.write(box.in(name, `${name}.txt`), `Added by ${name}\n`);
  await millisecondsUntil(screen, () => sidebarHas(screen, '±', AGENTS));
  await delay(LAST_POLL_MS);
  const quietCpu = await cpuOver(IDLE_MS);
  await delay(SLOWED_MS - LAST_POLL_MS - IDLE_MS);
  const [idleCpu, idleMb, idleWatches] = [await cpuOver(IDLE_MS), await memoryMb(), watchedBy(pid).length];
  box.write(`${box.folder}/go`, '');
  const [cpu, memory, watches]: number[][] = [[], [], []];
  for (let round = 0; round < rounds; round++) {
    cpu.push(await cpuOver(seconds * 1000));
    memory.push(await memoryMb());
    watches.push(watchedBy(pid).length);
  }
  const printingMs = await timeEdits(box, screen, NAMES.slice(AGENTS, 2 * AGENTS), true);
  const silentMs = await timeEdits(box, screen, NAMES.slice(2 * AGENTS), false);
  return [
    alone('Idle: memory (MB)', [idleMb], atMost(200)),
    alone('Idle: file watches', [idleWatches], FEW_WATCHES),
    alone('Idle: CPU at first (% of a core)', [quietCpu]),
    alone('Idle: CPU after five minutes (% of a core)', [idleCpu]),
    alone('Three agents make folders: memory (MB)', memory, atMost(200)),
    alone('Three agents make folders: file watches', watches, FEW_WATCHES),
    alone('Three agents make folders: CPU (% of a core)', cpu, atMost(25)),
    alone('An edit shows, in a session that prints (ms)', printingMs),
    alone('An edit shows, in a silent session (ms)', silentMs),
  ];
}

export const huge: Part = {
  name: 'huge',
  title: 'the project server, with ten sessions on 100,000 files in 5,000 folders and a UI attached',
  readsProc: true,
  run: (length) =>
    inSandbox(async (box) => {
      makeLarge(box, FILES, FILES_PER_FOLDER);
      const agent = [process.execPath, '-e', AGENT, `${box.folder}/go`];
      const panes = NAMES.map((name, index) => ({ name, command: index < AGENTS ? agent : ['cat'] }));
      const arena = await spinney.start(box, panes);
      return onScreen(arena, (screen) => measure(box, screen, arena.serverPids, length));
    }),
};
