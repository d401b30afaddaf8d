import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { MAX_SCROLLBACK_ROWS } from '../../src/base/limits.ts';
import { type Sandbox, SPINNEY } from '../../test/support/sandbox.ts';
import { inArena } from '../multiplexers/arena.ts';
import { addSessions, spinneyWithLongHistory } from '../multiplexers/spinney.ts';
import { inTurns, type Part } from '../part.ts';
import { atMost, beside, percentile } from '../report.ts';
import { whileEditing } from '../typing.ts';
import { type Watcher, watching } from '../watcher.ts';
import { addManyFiles, allPrinted, busyPanes, probePane, stillPanes } from '../workloads.ts';

/** Faster than anyone types, so that short work has a 95th percentile. */
const KEY_PAUSE_MS: [number, number] = [10, 20];
/** Each kind of work is done again until this many keys have been typed during it. */
const MIN_KEYS = 100;
const MAX_TRIES = 30;
/** For the servers to finish with what was arranged. */
const SETTLE_MS = 2000;
const MERGED_FILES = 1000;
const SAVE_PATIENCE_MS = 60_000;
const LOOK_EVERY_MS = 50;
/** Several, since each save is short and they come only every few seconds. */
const FULL_PANES = stillPanes(4, MAX_SCROLLBACK_ROWS);

/** Does some work once, and gives the delays of the keys that were typed during it. */
type Work = (box: Sandbox, watcher: Watcher) => Promise<number[]>;

/** Its output is not read, since that would hold up this process, which times the keys. */
async function duringCommand(box: Sandbox, watcher: Watcher, ...args: string[]): Promise<number[]> {
  const command = spawn(process.execPath, [SPINNEY, ...args], {
    cwd: box.repo,
    env: box.env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const times = await watcher.typeUntil(once(command, 'exit'), KEY_PAUSE_MS);
  if (command.exitCode !== 0) throw new Error(`spinney ${args.join(' ')} failed.`);
  return times;
}

const diff: Work = (box, watcher) => duringCommand(box, watcher, 'diff', 'many');

let merges = 0;

const merge: Work = async (box, watcher) => {
  const name = `work-${merges++}`;
  await addSessions(box, [{ name, command: ['cat'] }]);
  for (let file = 0; file < MERGED_FILES; file++) box.write(box.in(name, `${name}/${file}.txt`), `${name} ${file}\n`);
  await delay(SETTLE_MS);
  return duringCommand(box, watcher, 'merge', name);
};

/** A changed pane whose file is gone is saved whole, by way of a draft. Only keys that are sent while there is one count. */
const save: Work = async (box, watcher) => {
  const sessions = (await box.sessions()).filter(({ name }) => FULL_PANES.some((pane) => pane.name === name));
  const files = sessions.map(({ id }) => join(box.repo, '.git/spinney/screens', `${id}.jsonl`));
  for (const file of files) rmSync(file, { force: true });
  for (const { name } of sessions) await box.run('send', name, '--no-enter', 'x');
  const allSaved = async (): Promise<void> => {
    for (const start = performance.now(); !files.every(existsSync); await delay(LOOK_EVERY_MS))
      if (performance.now() - start > SAVE_PATIENCE_MS) throw new Error('The full histories were never saved.');
  };
  return watcher.typeUntil(allSaved(), KEY_PAUSE_MS, () => files.some((file) => existsSync(`${file}.new`)));
};

/** Spinney has no part in this. It shows how long a key waits for a core when each is in use, as during a merge. */
const gitOnEveryCore: Work = (box, watcher) => {
  const loops = Array.from({ length: availableParallelism() }, () =>
    spawn('sh', ['-c', 'for run in $(seq 300); do git status; done'], { cwd: box.repo, env: box.env, stdio: 'ignore' }),
  );
  return watcher.typeUntil(Promise.all(loops.map((loop) => once(loop, 'exit'))), KEY_PAUSE_MS);
};

/** No key is sent until the last has come back, so a long stall would count once. This adds the keys that it kept back. */
function withKeysKeptBack(times: number[]): number[] {
  const [, pause] = KEY_PAUSE_MS;
  return times.flatMap((time) => Array.from({ length: Math.ceil(time / pause) }, (_, key) => time - key * pause));
}

async function keysDuring(work: Work, box: Sandbox, watcher: Watcher): Promise<number[]> {
  const times: number[] = [];
  await delay(SETTLE_MS);
  for (let tries = 0; times.length < MIN_KEYS; tries++) {
    if (tries === MAX_TRIES) throw new Error(`Only ${times.length} keys were typed during the work.`);
    times.push(...withKeysKeptBack(await work(box, watcher)));
  }
  return times;
}

const WORK: Record<string, Work> = {
  'A diff of 50,000 files': diff,
  'A merge of 1,000 files': merge,
  'Saving 100,000 rows': save,
  'Plain git on every core': gitOnEveryCore,
};

export const stalls: Part = {
  name: 'stalls',
  title: 'keys among nine busy panes, while a server does heavy work',
  needs: ['python3'],
  run({ rounds, seconds }) {
    const busy = busyPanes(9);
    const panes = [probePane(), ...busy, ...FULL_PANES, { name: 'many', command: ['cat'] }];
    const rest: Work = (_, watcher) => watcher.typeUntil(delay(seconds * 1000), KEY_PAUSE_MS);
    return inArena(spinneyWithLongHistory, panes, async (arena) => {
      addManyFiles(arena.box, 'many');
      await allPrinted(arena.box, FULL_PANES);
      const [quiet, ...loaded] = await watching(arena, (watcher) =>
        whileEditing(arena, watcher, busy, async () => {
          // The first reading of the new files, and the first saves, are no part of the quiet.
          await diff(arena.box, watcher);
          await save(arena.box, watcher);
          return inTurns(rounds, [rest, ...Object.values(WORK)], (work) => keysDuring(work, arena.box, watcher));
        }),
      );
      const p95 = (times: number[]): number => percentile(times, 0.95);
      const worst = (times: number[]): number => Math.max(...times);
      return Object.keys(WORK).flatMap((title, at) => [
        beside(
          `${title}, 95th percentile (ms)`,
          loaded[at].map(p95),
          { name: 'quiet', figures: quiet.map(p95) },
          WORK[title] === gitOnEveryCore ? undefined : atMost(2),
        ),
        beside(`${title}, slowest key (ms)`, loaded[at].map(worst), { name: 'quiet', figures: quiet.map(worst) }),
      ]);
    });
  },
};
