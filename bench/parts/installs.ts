import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { range } from 'es-toolkit';
import { runIn, STORE, writeJson } from '../../test/support/kept-installs.ts';
import { CHECKOUT, type Sandbox } from '../../test/support/sandbox.ts';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { alone, atMost, beside, type Row } from '../report.ts';

const AT_ONCE = 10;
const PATIENCE_MS = 10 * 60 * 1000;

async function until(what: string, isMet: () => boolean): Promise<void> {
  for (const endMs = Date.now() + PATIENCE_MS; !isMet(); await delay(5))
    if (Date.now() > endMs) throw new Error(`Waited in vain for ${what}.`);
}

/** Spinney's own last commit, with npm's cache warm and no audit, so that `npm ci` is as quick as it can be. */
function commitSpinney(box: Sandbox, builds: boolean): void {
  box.allow('npm');
  const cache = execFileSync('npm', ['config', 'get', 'cache'], { encoding: 'utf8' }).trim();
  box.write(join(box.home, '.npmrc'), `cache=${cache}\nprefer-offline=true\naudit=false\nupdate-notifier=false\n`);
  const archive = execFileSync('git', ['archive', 'HEAD'], { cwd: CHECKOUT, maxBuffer: 1 << 30 });
  execFileSync('tar', ['-x'], { cwd: box.repo, input: archive });
  const manifest = JSON.parse(box.read('package.json'));
  if (!builds) writeJson(box, 'package.json', { ...manifest, scripts: { ...manifest.scripts, prepare: undefined } });
  box.settings({ worktreeDir: join(box.folder, 'worktrees') });
  box.commit('Add Spinney');
}

async function measure(box: Sandbox, rounds: number, builds: boolean): Promise<Row[]> {
  commitSpinney(box, builds);
  const start = async (name: string): Promise<void> => {
    await box.run('new', name, '--', 'sh', '-c', ': > "$HOME/$0"; exec cat', name);
    await until(`the program of ${name}`, () => box.has(join(box.home, name)));
  };
  const byHand = async (name: string): Promise<void> => {
    box.git('worktree', 'add', '--quiet', '-b', name, join(box.folder, name));
    await runIn(box, join(box.folder, name), ['npm', 'ci']);
  };
  /** Neither contender pays for what is done in the background, or for writing out the other's files. */
  const timed = async (job: () => Promise<unknown>): Promise<number> => {
    const kept = (): string[] => (box.has(STORE) ? readdirSync(join(box.repo, STORE)) : []);
    await until('a ready install', () => kept().length === 1 && box.has(join(STORE, kept()[0], 'ready')));
    execFileSync('sync');
    return millisecondsFor(job);
  };

  await start('first');
  const [ours, figures] = await inTurns(rounds, [start, byHand], (create, round) =>
    timed(() => create(`${create.name}-${round}`)),
  );
  const several = await timed(() => Promise.all(range(AT_ONCE).map((at) => start(`together-${at}`))));
  const name = 'git worktree add, npm ci';
  const tenTimes = { name: 'ten of those', figures: figures.map((ms) => AT_ONCE * ms) };
  const kind = builds ? 'With its build' : 'Without its build';
  const rows = [
    beside(`${kind}: until the program runs (ms)`, ours, { name, figures }, builds ? undefined : atMost(0.1)),
    beside(
      `${kind}: ten at once (ms)`,
      figures.map(() => several),
      tenTimes,
      builds ? undefined : atMost(0.15),
    ),
  ];
  if (!builds) return rows;
  const checkout = join(box.folder, 'byHand-0');
  const [alones] = await inTurns(rounds, [checkout], () => {
    rmSync(join(checkout, 'dist'), { recursive: true });
    return timed(() => runIn(box, checkout, ['npm', 'run', 'prepare']));
  });
  return [...rows, alone('That build alone, which each worktree must run (ms)', alones)];
}

export const installs: Part = {
  name: 'installs',
  title: '"spinney new" on Spinney itself, whose "prepare" script builds it, after one earlier session',
  needs: ['npm', 'tar'],
  run: async ({ rounds }) => [
    ...(await inSandbox((box) => measure(box, rounds, false))),
    ...(await inSandbox((box) => measure(box, rounds, true))),
  ],
};
