import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { mapValues } from 'es-toolkit';
import fc from 'fast-check';
import { expect } from 'vitest';
import { MAX_SHELLS } from '../../src/git/shell-pool.ts';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import type { Params } from '../../src/protocol/api.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { ask, reach } from './faults-support.ts';
import { holdingsOf, processesIn, residentMb, surplus, watchedBy } from './gauges.ts';
import { isFull, seed } from './plan.ts';

const SESSIONS = isFull ? 1000 : 24;
const LENGTH_MS = isFull ? 15 * 60_000 : 0;
/** How many come and go at once. */
const LANES = 3;
const BUSY_PANES = isFull ? 10 : 2;
/** Of the last fifth of the run to the third, by which time the histories and the list of closed sessions are full. */
const MAX_MEMORY_GROWTH = 1.15;
const REMEMBERED_SESSIONS = 200;

/** Like an agent at work: a status redrawn 20 times a second, under a transcript whose lines never repeat. */
const BUSY = `let tick = 0;
setInterval(() => {
  const line = ++tick % 4 ? '' : '\\x1b[38;5;' + (tick % 200) + 'mstep ' + tick + ' of ' + process.pid + '\\x1b[m\\n';
  process.stdout.write('\\r\\x1b[2K' + line + '\\x1b]0;' + tick + '\\x07\\x1b[2mWorking ' + tick + '\\x1b[m');
}, ${isFull ? 50 : 250})`;

const sh = (script: string): string[] => ['sh', '-c', `seq 300; ${script}`];

async function start(box: Sandbox, name: string, script: string, options: Params<'new'> = {}): Promise<number> {
  const { pid } = await ask(box, 'new', { name, command: sh(`${script}; echo ready; exec cat`), ...options });
  await eventually(async () => expect(await box.pane(name)).toContain('ready'));
  return pid;
}

async function runToEnd(box: Sandbox, name: string, script: string, options: Params<'new'> = {}): Promise<void> {
  await ask(box, 'new', { name, command: sh(script), ...options });
  await box.until('exited', name);
}

const discard = (box: Sandbox, session: string) => ask(box, 'discard', { session, confirmed: true });

/** Each starts a session, and sees it gone. */
const LIVES: Record<string, (box: Sandbox, name: string) => Promise<unknown>> = {
  plainEnds: (box, name) => runToEnd(box, name, 'true', { plain: true }),
  isolatedEnds: (box, name) => runToEnd(box, name, 'sleep 1000 & true'),
  task: (box, name) => ask(box, 'run', { name, command: sh('true') }),
  plainTask: (box, name) => ask(box, 'run', { name, command: sh('exit 3'), plain: true }),
  async plainFails(box, name) {
    await runToEnd(box, name, 'exit 1', { plain: true });
    await discard(box, name);
  },
  async plainDiscarded(box, name) {
    await start(box, name, 'sleep 1000 & true', { plain: true });
    await discard(box, name);
  },
  async resumed(box, name) {
    await start(box, name, 'true', { plain: true });
    await ask(box, 'stop', { session: name });
    await ask(box, 'resume', { session: name });
    await discard(box, name);
  },
  async killed(box, name) {
    process.kill(await start(box, name, '(trap "" HUP; exec sleep 1000) & true'), 'SIGKILL');
    await box.until('exited', name);
    await discard(box, name);
  },
  async discarded(box, name) {
    await start(box, name, 'mkdir -p deep/er; echo work > deep/er/work.txt');
    await ask(box, 'diff', { session: name });
    await discard(box, name);
  },
  async undone(box, name) {
    await start(box, name, 'true');
    await ask(box, 'undo', { id: (await discard(box, name)).undo, merge: 'leave' });
    await discard(box, name);
  },
  async merged(box, name) {
    await start(box, name, 'echo work > $SPINNEY_SESSION.txt');
    expect(await ask(box, 'merge', { session: name })).toMatchObject({ kept: null });
  },
  async forked(box, name) {
    await start(box, name, 'true');
    await discard(box, (await ask(box, 'fork', { session: name })).name);
    await discard(box, name);
  },
};

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

function fifthsOf(values: number[]): number[] {
  const size = values.length / 5;
  return [0, 1, 2, 3, 4].map((at) => Math.round(median(values.slice(at * size, (at + 1) * size))));
}

test.runIf(HAS_PROC)(
  `${SESSIONS} sessions come and go, and leave nothing (seed ${seed})`,
  { timeout: isFull ? 4 * LENGTH_MS : undefined },
  async ({ box, open }) => {
    const list = (folder: string, recursive = false): string[] =>
      box.has(folder) ? readdirSync(join(box.repo, folder), { recursive, encoding: 'utf8' }) : [];
    const busy = Array.from({ length: BUSY_PANES }, (_, index) => `busy-${index}`);
    const client = await reach(box);
    for (const name of busy) await client.call('new', { name, command: ['node', '-e', BUSY], scrollback: 1000 });
    client.close();
    const screen = await open({ columns: 240, rows: 70 });
    await screen.sees('Working');
    const { project, terminal } = await box.servers();
    const pids = { server: project, terminals: terminal, ui: screen.pty.pid };

    // What is loaded or opened on first use is no leak.
    for (const [kind, live] of Object.entries(LIVES)) await live(box, `first-${kind.toLowerCase()}`);
    const held = (): string[] => {
      const processes = processesIn(box.home);
      const all = [
        ...Object.entries(pids).flatMap(([who, pid]) => holdingsOf(pid).map((what) => `${who}: ${what}`)),
        ...processes.map(({ name }) => name),
      ];
      // The pool fills up whenever enough git commands happen to overlap. Only a shell beyond its size is a leak.
      const pool = processes.filter(({ parent, command }) => parent === project && command.includes('spinney-git'));
      return surplus(
        all,
        pool.slice(0, MAX_SHELLS).flatMap(({ name }) => [name, 'server: socket:[N]', 'server: socket:[N]']),
      );
    };
    const before = held();

    const memory = { server: [], terminals: [], ui: [] };
    const began = Date.now();
    const lives = fc.sample(fc.constantFrom(...Object.values(LIVES)), {
      seed,
      unbiased: true,
      numRuns: SESSIONS - Object.keys(LIVES).length,
    });
    const waiting = lives.entries();
    const lane = async (): Promise<void> => {
      for (const [index, live] of waiting) {
        await delay(Math.max(0, began + (LENGTH_MS * index) / lives.length - Date.now()));
        await live(box, `s${index}`);
        if (index % 5 === 0) screen.press('o');
        screen.raw = '';
        for (const [who, pid] of Object.entries(pids)) memory[who].push(residentMb(pid));
        if (isFull && index % 100 === 0)
          console.log(
            `MB after ${index} sessions:`,
            mapValues(memory, (each) => Math.round(each.at(-1))),
          );
      }
    };
    await Promise.all(Array.from({ length: LANES }, lane));

    const fifths = mapValues(memory, fifthsOf);
    if (isFull) console.log(`After ${Math.round((Date.now() - began) / 1000)} s. Median MB in each fifth:`, fifths);
    expect((await box.sessions()).map(({ name, state }) => [name, state])).toEqual(
      busy.map((name) => [name, 'running']),
    );
    await eventually(() => expect(surplus(held(), before)).toEqual([]));
    await screen.sees('Working');
    expect(list('.spinney/worktrees').filter((name) => !name.startsWith('.'))).toEqual(busy);
    expect(list('.git/worktrees')).toEqual(busy);
    expect(box.branches()).toEqual(['main', ...busy.map((name) => `worktree-${name}`)]);
    expect(readdirSync(box.folder).filter((name) => name.startsWith('spinney-task'))).toEqual([]);
    for (const folder of ['screens', 'agents', 'activity'])
      expect(list(`.git/spinney/${folder}`).length).toBeLessThanOrEqual(REMEMBERED_SESSIONS + BUSY_PANES);
    const { journal } = JSON.parse(box.read('.git/spinney/worktrees.json'));
    const archived = list('.git/spinney/history').flatMap(
      (page) => JSON.parse(box.read(`.git/spinney/history/${page}`)).entries,
    );
    const withFiles = [...archived, ...journal].filter(({ keepsFiles }) => keepsFiles).map(({ id }) => id);
    expect(list('.git/spinney/trash').sort()).toEqual(withFiles.sort());
    const inTrash = list('.git/spinney/trash', true);
    const inodes = inTrash.map((path) => lstatSync(join(box.repo, '.git/spinney/trash', path)).ino);
    await eventually(() => expect(watchedBy(pids.server).filter((inode) => inodes.includes(inode))).toEqual([]));
    expect(readdirSync(join(box.home, '.local/state/spinney/ports'))).toHaveLength(BUSY_PANES);

    await screen.dispose();
    await box.run('server', 'stop');
    await eventually(() => expect(processesIn(box.home)).toEqual([]));
    const files = list('.git', true);
    expect(files.filter((file) => /\.lock$|^worktrees\/.*\/locked$|\.json\.\d+$/.test(file))).toEqual([]);
    if (isFull) for (const each of Object.values(fifths)) expect(each[4] / each[2]).toBeLessThan(MAX_MEMORY_GROWTH);
  },
);
