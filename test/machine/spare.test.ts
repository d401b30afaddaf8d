import { execFile } from 'node:child_process';
import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { Killer } from '../stress/work-killer.ts';
import { eventually } from '../support/eventually.ts';
import { BACKGROUND_PATIENCE_MS, commitProject, keepInstall, STORE } from '../support/kept-installs.ts';
import { placeOf, type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { filesIn, isRunning, need, test } from '../support/scenario.ts';
import { inodeOf, readySpare, spares, withSpare } from '../support/spare.ts';

/** Starts "first", and returns the process id of the spare's git, which hangs once it has done that command. */
async function stallAfter(box: Sandbox, command: string): Promise<number> {
  const stall = `echo $$ > '${box.folder}/stalled'; while [ -e '${box.folder}/stalled' ]; do sleep 0.05; done`;
  rmSync(join(box.bin, 'git'));
  box.script(
    'git',
    `'${placeOf('git')}' "$@" || exit\ncase "$GIT_WORK_TREE $*" in */spare/*' ${command} '*) ${stall} ;; esac`,
  );
  box.settings({ spare: true });
  await box.idle('first');
  return eventually(() => Number(/\d+\n/.exec(box.read('../stalled'))[0]), BACKGROUND_PATIENCE_MS);
}

test.concurrent('new does not wait for a spare that is being made', async ({ box }) => {
  await stallAfter(box, 'checkout-index');
  await box.idle('second');
  expect(filesIn(box.in('second'))).toEqual(filesIn(box.repo));
});

test.concurrent.for(['stop', 'restart'])('server %s ends the making of a spare', async (verb, { box }) => {
  const git = await stallAfter(box, 'checkout-index');
  await box.run('server', verb);
  await eventually(() => expect(isRunning(git)).toBe(false));
});

test.concurrent.for(['read-tree', 'checkout-index', 'update-index'])(
  "a kill after the spare's %s leaves nothing",
  async (command, { box }) => {
    await stallAfter(box, command);
    await box.kill('project');
    rmSync(join(box.folder, 'stalled'));
    await eventually(() => expect(spares(box)).toEqual([]));
  },
);

test.concurrent.for(['after:diff-tree', 'before:reset', 'after:reset'])(
  'a kill at %s, while new takes the spare, leaves nothing',
  async (at, { box }) => {
    const killer = new Killer(box);
    await withSpare(box);
    const { terminal } = await box.servers();
    killer.arm({ at, terminalServer: terminal });
    const creating = box.ask('new', { name: 'second', command: ['cat'] }).catch(() => {});
    await eventually(() => expect(box.has('../killer/blown')).toBe(true));
    process.kill(terminal, 'SIGKILL');
    await creating;
    await box.run('resume', 'first');
    await eventually(() => expect(spares(box)).toEqual([]));
    expect([box.branches(), box.has(box.in('second'))]).toEqual([['main', 'worktree-first'], false]);
  },
);

test.concurrent('the spare serves a repository that has moved, and another worktreeDir', async ({ box }) => {
  const spare = await withSpare(box);
  await box.run('server', 'stop');
  const moved = join(box.folder, 'moved');
  renameSync(box.repo, moved);
  box.projects[0] = moved;
  box.settings({ worktreeDir: '../elsewhere' });
  await box.attempt(['new', 'second', '--', 'cat'], { cwd: moved });
  const second = join(box.folder, 'elsewhere/second');
  expect([inodeOf(second), filesIn(second)]).toEqual([spare, filesIn(moved)]);
});

test.concurrent('sweep removes the kept installs', async ({ box, skip }) => {
  need(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  await keepInstall(box);
  expect(await box.run('sweep')).toMatch(/removed +kept installs/);
  expect(readdirSync(join(box.repo, STORE))).toEqual([]);
});

test.concurrent('no spare is made on a nearly full disk', async ({ box, skip }) => {
  need(box, 'bwrap', skip);
  box.settings({ spare: true });
  // The project is cloned to a disk of 20 MB, which only that script and its servers see.
  const script = `git clone -q "$1" . && "$2" new one -- cat && until grep -q 'nearly full' .git/spinney/server.log
    do sleep 0.05; done; "$2" server stop; ls .git/spinney`;
  const small = join(box.folder, 'small');
  const disk = ['--dev-bind', '/', '/', '--size', '20000000', '--tmpfs', small, '--chdir', small];
  const command = [
    ...disk,
    '--unshare-pid',
    '--proc',
    '/proc',
    '--die-with-parent',
    'sh',
    '-c',
    script,
    'sh',
    box.repo,
    SPINNEY,
  ];
  const { stdout } = await promisify(execFile)('bwrap', command, { env: box.env, timeout: 60_000 });
  expect(stdout.split('\n')).toContain('server.log');
  expect(stdout.split('\n')).not.toContain('spare');
});

test.concurrent('by default, a slow checkout of many files brings a spare', async ({ box }) => {
  for (let file = 0; file < 3000; file++) box.write(`many/${file}`, '');
  box.write('.gitattributes', 'app.txt filter=slow\n');
  box.commit('Many');
  box.git('config', 'filter.slow.smudge', 'sleep 0.6; cat');
  await box.ran('first', 'echo work > app.txt');
  await readySpare(box);
});
