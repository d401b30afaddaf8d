import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectNoWorktrees, expectRefusal, isRunning, test } from '../support/scenario.ts';

test('a clean exit with no changes takes the worktree and branch with it', async ({ box }) => {
  await box.ran('idle', 'mkdir -p node_modules/pkg; echo cache > node_modules/pkg/index.js; echo the answer');
  expect(await box.sessions()).toEqual([]);
  expectNoWorktrees(box);
  expect(box.git('for-each-ref', 'refs/spinney')).toBe('');
  expect(await box.json('history')).toMatchObject({
    entries: [{ name: 'idle', cause: 'exit', summary: 'no changes' }],
  });
  expect(readdirSync(join(box.repo, '.git/spinney/trash'))).toEqual([]);
  expect(await box.json('wait', 'idle')).toEqual({ sessions: [{ name: 'idle', state: 'exited', exitCode: 0 }] });
  expect(await box.run('capture', 'idle')).toBe('the answer\n');
});

const WORK = {
  'an edit': 'echo more >> app.txt',
  'a deletion': 'rm app.txt',
  'a staged edit that was then undone in the file':
    'echo x >> app.txt; git add app.txt; git show HEAD:app.txt > app.txt',
  'an untracked file': 'echo new > new.txt',
  'an untracked file that a setting hides': 'git config status.showUntrackedFiles no; echo new > new.txt',
  'a commit': 'git commit -q --allow-empty -m mine',
  'an ignored file': 'mkdir notes; echo plan > notes/plan.md',
  'an assume-unchanged edit': 'git update-index --assume-unchanged app.txt; echo more >> app.txt',
  'a skip-worktree edit': 'git update-index --skip-worktree app.txt; echo more >> app.txt',
  'a commit on a detached HEAD': 'git checkout -q --detach; git commit -q --allow-empty -m mine',
  'a detached commit that was left': 'git checkout -q --detach; git commit -q --allow-empty -m mine; git checkout -q -',
  'a repository inside a cache': 'git init -q node_modules/lib; git -C node_modules/lib commit -q --allow-empty -m x',
  'a repository inside a tracked folder': 'git init -q src; git -C src commit -q --allow-empty -m x',
  'notes in a folder that is also a virtual environment': 'mkdir notes; echo > notes/pyvenv.cfg; echo > notes/plan',
  'a detached HEAD': 'git checkout -q --detach',
  'a mode change that a setting hides':
    'git config core.fileMode false; node -e "fs.chmodSync(process.argv[1], 0o755)" app.txt',
  'a bisect under way': 'git bisect start',
  'a worktree nested in a cache': 'git worktree add -q --detach node_modules/inner',
};

test.for(Object.entries(WORK))('a clean exit keeps %s', async ([, script], { box }) => {
  await box.ran('worker', `set -e; ${script}`);
  expect(await box.session('worker')).toMatchObject({ state: 'exited', exitCode: 0, locked: false, pid: null });
  expect(box.has(box.in('worker', '.git'))).toBe(true);
  expect(box.branches()).toContain('worktree-worker');
});

test('after a failure the output stays readable, even once the server has left', async ({ box }) => {
  await box.ran('failing', 'echo "it broke"; exit 7');
  const { pid } = await box.json('server', 'status');
  await eventually(() => expect(pid && isRunning(pid)).toBeFalsy());

  expect(await box.session('failing')).toMatchObject({ state: 'exited', exitCode: 7, locked: false });
  expect(await box.run('capture', 'failing')).toBe('it broke\n');
  await box.run('discard', 'failing');
  expectNoWorktrees(box);
});

test('a program that a signal ends has not exited cleanly', async ({ box }) => {
  await box.ran('killed', 'kill -9 $$');
  expect(await box.session('killed')).toMatchObject({ state: 'exited', exitCode: 137 });
});

test('the end of a flood of output is never lost', async ({ box }) => {
  const names = Array.from({ length: 8 }, (_, index) => `flood-${index}`);
  await Promise.all(names.map((name) => box.ran(name, 'seq 1 40000')));
  for (const name of names) expect(await box.run('capture', name)).toMatch(/\n39999\n40000\n$/);
});

test('stop ends the whole process tree, however stubborn, and keeps the work', async ({ box }) => {
  box.script('stubborn', 'trap "" HUP TERM; echo $$ > "$1"; while :; do sleep 1; done');
  const daemon = `require('child_process').spawn('stubborn', ['daemon.pid'], { detached: true, stdio: 'ignore' }).unref()`;
  const { pid } = await box.json(
    'new',
    'busy',
    '--',
    'sh',
    '-c',
    'node -e "$0"; stubborn child.pid & exec cat',
    daemon,
  );
  // macOS hides the environment of its own sh, by which we would find a daemon that has left the Unix session.
  const files = process.platform === 'linux' ? ['child.pid', 'daemon.pid'] : ['child.pid'];
  await eventually(() => files.map((file) => expect(box.read(box.in('busy', file))).toMatch(/\d\n/)));
  const pids = [pid, ...files.map((file) => Number(box.read(box.in('busy', file))))];
  expect(pids.filter(isRunning)).toEqual(pids);

  expect(await box.json('stop', 'busy')).toMatchObject({ state: 'stopped', locked: false, dirty: true, pid: null });
  expect(pids.filter(isRunning)).toEqual([]);
});

test('stop keeps even an unchanged worktree, and resume runs there again', async ({ box }) => {
  await box.run('new', 'paused', '--', 'sh', '-c', 'trap "exit 0" HUP; pwd; while :; do sleep 1; done');
  expectRefusal(await box.attempt(['resume', 'paused']), 'is running', 'spinney stop paused');
  await box.run('stop', 'paused');
  expectRefusal(await box.attempt(['send', 'paused', 'x']), 'is not running', 'spinney resume paused');

  const { stdout } = await box.attempt(['-C', box.repo, 'resume', 'paused', '--json'], { cwd: box.home });
  expect(JSON.parse(stdout)).toMatchObject({ state: 'running', locked: true });
  await eventually(async () => expect(await box.run('capture', 'paused')).toBe(`${box.in('paused')}\n`));
});

test('a worktree that lost its .git is broken, and no git command runs in it', async ({ box }) => {
  await box.ran('damaged', 'echo mine > mine.txt');
  rmSync(box.in('damaged', '.git'));
  box.write('app.txt', 'my own edit\n');

  expect(await box.session('damaged')).toMatchObject({
    state: 'broken',
    problem: 'its .git file is gone',
    dirty: false,
  });
  for (const command of ['merge', 'fork', 'resume']) {
    expectRefusal(await box.attempt([command, 'damaged']), 'is broken', 'git worktree repair');
  }
  expect(await box.run('discard', 'damaged', '--yes')).toContain('left as they are');
  expect(box.read(box.in('damaged', 'mine.txt'))).toBe('mine\n');
  expect(box.read('app.txt')).toBe('my own edit\n');
  expect(box.branches()).toContain('worktree-damaged');
  await box.run('server', 'stop');
  expect(await box.sessions()).toEqual([]);
});

test('what a second pane left running in a worktree ends with that pane', async ({ box }) => {
  await box.idle('owner');
  await box.run('new', 'guest', '--in', 'owner', '--', 'sh', '-c', 'trap "" HUP; sleep 600 & echo $! > left.pid');
  await box.until('exited', 'guest');
  expect(isRunning(Number(box.read(box.in('owner', 'left.pid'))))).toBe(false);
  expect(await box.sessions()).toMatchObject([{ name: 'owner', state: 'running', locked: true }]);
});
