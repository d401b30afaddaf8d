import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';
import { start } from '../support/tasks.ts';

test('bytes, streams and the exit code pass as if the command ran directly, and no change leaves no trace', async ({
  box,
  terminal,
}) => {
  const bytes = Buffer.concat([Buffer.from('a\nb\r\n\x1b[c'), randomBytes(3_000_000)]);
  const { child, read } = start(box, 'run', '--', 'sh', '-c', 'cat /dev/stdin; echo oops > /dev/stderr; exit 7');
  child.stdin.end(bytes);
  const { code, stdout, stderr } = await read();
  expect(code).toBe(7);
  expect(Buffer.from(stdout, 'latin1').equals(bytes)).toBe(true);
  expect(stderr).toMatch(/^amber starts from main .*\noops\n$/);

  // A reader that leaves ends an endless writer, and two streams with one destination stay in order.
  const run = `"$0" "$1" run --isolation none --`;
  const script = `{ ${run} seq 9999999999; echo "ended $?" >&2; } | head -1; ${run} sh -c 'echo a; echo b >&2; echo c'`;
  await terminal(['sh', '-c', `${script}; echo over; cat`, process.execPath, SPINNEY]).sees(
    '1\nended 141\na\nb\nc\nover',
  );
  expect(await box.sessions()).toEqual([]);
  expectNoWorktrees(box);
  expect(readdirSync(box.folder).filter((name) => name.startsWith('spinney-task-'))).toEqual([]);
});

test('an agent runs headless in a provisioned, locked worktree, and resumes as an ordinary session', async ({
  box,
}) => {
  const work = 'cat; git worktree list --porcelain | grep -c ^locked; cat .env; echo "$2" > new.txt; echo hm >&2';
  box.script('bot', `[ "$1" = --once ] || { [ -t 1 ] && echo "interactive with $#" && exec cat; }\n${work}`);
  box.settings({ agents: { bot: { headlessArgs: ['--once', '{prompt}'] } }, setupCommand: 'echo preparing' });
  box.write('.env', 'KEY=1\n');
  const before = stateOf(box);
  const prompt = '$(rm app.txt) "x"';
  // Its stdin is a pipe that never ends.
  const { stdout, stderr, code } = await box.attempt([
    'run',
    '--json',
    '--name=job',
    '--agent=bot',
    '--prompt',
    prompt,
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    name: 'job',
    exitCode: 0,
    kept: true,
    path: box.in('job'),
    branch: 'worktree-job',
    files: ['new.txt'],
    stdout: '1\nKEY=1\n',
    output: expect.stringContaining('hm\n'),
  });
  expect([code, stderr]).toEqual([0, expect.stringContaining('\npreparing\n')]);
  expect(box.read(box.in('job', 'new.txt'))).toBe(`${prompt}\n`);
  expect(stateOf(box)).toEqual(before);
  expect(await box.pane('job')).toContain('KEY=1');
  await box.run('resume', 'job');
  await eventually(async () => expect(await box.run('capture', 'job')).toBe('interactive with 0\n'));

  box.settings({ setupCommand: 'echo broken; exit 3' });
  const failed = await box.attempt(['run', '--name', 'unready', '--', 'ls']);
  expect(failed).toMatchObject({ code: 1, stdout: '' });
  expect(failed.stderr).toMatch(/^unready starts from main .*\nRunning echo broken/);
  expect(failed.stderr).toMatch(/\nbroken\nspinney: The setup of unready .* exit code 3\.\n.*--no-setup/);
  expect(box.has(box.in('unready'))).toBe(false);
  expectRefusal(await box.attempt(['run']), 'nothing to run', '--prompt', 2);
});

test('work is kept after Ctrl+C and a time-out', async ({ box }) => {
  const { child, read } = start(box, 'run', '--name', 'cut', '--', 'sh', '-c', `echo x > half.txt; ${WAIT}`);
  const pid = await waiting(box);
  // A server that was killed now would leave no pipes behind.
  expect(readdirSync(box.folder).filter((name) => name.startsWith('spinney-task-'))).toEqual([]);
  child.kill('SIGINT');
  expect(await read()).toMatchObject({ code: 130, stderr: expect.stringContaining('Kept cut (1 file +1 −0)') });
  expect(isRunning(pid)).toBe(false);
  expect(await box.session('cut')).toMatchObject({ state: 'stopped', dirty: true, locked: false });

  box.hook('post-checkout', 'echo x > half.txt');
  const late = await box.attempt(['run', '--json', '--timeout', '0.1', '--', 'sh', '-c', WAIT]);
  expect(late.code).toBe(124);
  expect(JSON.parse(late.stdout)).toMatchObject({
    status: 'timed-out',
    exitCode: 124,
    kept: true,
    files: ['half.txt'],
  });
});

test('a task waits for a reader that has stalled, and goes on to its end when its client is killed', async ({
  box,
}) => {
  const flood = 'seq -f %.0f 3000000; echo x > flooded.txt';
  const { child } = start(box, 'run', '--name', 'loud', '--', 'sh', '-c', `${flood}; ${WAIT}; echo done`);
  let last = '';
  await eventually(async () => {
    const [before, now] = [last, await box.run('capture', 'loud')];
    last = now;
    expect(now).toMatch(/^\d+/);
    expect(now).toBe(before);
  });
  expect(box.has(box.in('loud', 'flooded.txt'))).toBe(false);
  child.kill('SIGKILL');
  await waiting(box);
  letGo(box);
  expect(await box.run('wait', 'loud')).toBe('loud exited 0\n');
  expect(await box.run('capture', 'loud')).toMatch(/\n3000000\ndone\n$/);
  expect(box.read(join(box.in('loud'), 'flooded.txt'))).toBe('x\n');
});

test('the output of a run whose command was killed is not left on the disk', async ({ box }) => {
  const script = 'echo private; echo > "$TMPDIR/began"; until [ -e "$TMPDIR/go" ]; do sleep 0.02; done';
  const { child, read } = start(box, 'run', '--name', 'task', '--', 'sh', '-c', script);
  await eventually(() => box.read('../began'));
  expect(readdirSync(`${box.repo}/.git/spinney/receipts`)).toHaveLength(1);
  child.kill('SIGKILL');
  await read();
  box.write('../go', '');
  await eventually(() => expect(readdirSync(`${box.repo}/.git/spinney/receipts`)).toEqual([]));
});

test("a setup's spinner reaches stderr as its last state, and none of setup is in the task's output", async ({
  box,
}) => {
  box.settings({
    setupCommand: `printf '\\033[1G\\033[0K⠙\\033[1G\\033[0K'; printf '10%%\\r99%%\\rinstalled\\n⠹\\033[1G\\033[0K'`,
  });
  const { stdout, stderr } = await box.attempt(['run', '--json', '--', 'sh', '-c', 'echo mine']);
  expect(JSON.parse(stdout).output).toBe('mine\n');
  expect(stderr.split('\n').slice(-3)).toEqual(['installed', 'mine', '']);
});
