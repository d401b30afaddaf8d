import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, type TestContext } from 'vitest';
import { signal } from '../../src/os/processes/process.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/hosts.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, isRunning, need } from '../support/scenario.ts';

/** Shell text that starts tmux in the current folder, and notes its process in `~/tmux`. */
const TMUX = `tmux -S "$HOME/socket" -f /dev/null new -d -P -F '#{pid}' cat > "$HOME/tmux"`;

/** Shell text that starts a Node script as a daemon, and notes its process in `~/NAME`. */
function daemon(box: Sandbox, name: string, script = ''): string {
  const body = `${script}; fs.writeFileSync(process.env.HOME + '/${name}', process.pid + '\\n'); setInterval(() => {}, 1000)`;
  const start = `child_process.spawn('node', ['-e', ${JSON.stringify(body)}], { detached: true, stdio: 'ignore' }).unref()`;
  box.write(join(box.home, `${name}.txt`), start);
  return `node -e "$(cat "$HOME/${name}.txt")"; until [ -s "$HOME/${name}" ]; do sleep 0.05; done`;
}

/** The process that was noted in `~/NAME`. It ends with the test. */
async function noted(box: Sandbox, name: string): Promise<number> {
  const pid = await eventually(() => Number(/(\d+)\n/.exec(box.read(join(box.home, name)))[1]));
  onTestFinished(() => void (isRunning(pid) && signal(pid, 'SIGTERM')));
  return pid;
}

function running(box: Sandbox, name: string, script: string) {
  return box.run('new', name, '--', 'sh', '-c', `${script}; exec cat`);
}

async function exitLeavingTmux(box: Sandbox, skip: TestContext['skip'], script = ':'): Promise<number> {
  need(box, 'tmux', skip);
  await box.ran('p', `${TMUX}; ${script}`);
  return noted(box, 'tmux');
}

test('a stray outlives a natural exit that keeps the worktree', async ({ box }) => {
  await box.ran('p', `${daemon(box, 'stray')}; echo work > new.txt`);
  const stray = await noted(box, 'stray');
  await box.run('server', 'stop');
  await box.sessions();
  expect(isRunning(stray)).toBe(true);
});

test('a stray ends with a worktree that a clean exit removes', async ({ box }) => {
  await box.ran('p', daemon(box, 'stray'));
  expect(isRunning(await noted(box, 'stray'))).toBe(false);
  expectNoWorktrees(box);
});

test.for([['stop'], ['discard', '--yes'], ['merge']])(
  '%s ends the stray of a session that exited',
  async (args, { box }) => {
    await box.ran('p', `${daemon(box, 'stray')}; echo work > new.txt`);
    const stray = await noted(box, 'stray');
    await box.run(...args, 'p');
    expect(isRunning(stray)).toBe(false);
  },
);

test('the stray of a second pane that has closed ends with the worktree', async ({ box }) => {
  await box.idle('p');
  await box.run('new', 'guest', '--in', 'p', '--', 'sh', '-c', daemon(box, 'stray'));
  await box.until('exited', 'guest');
  const stray = await noted(box, 'stray');
  expect(isRunning(stray)).toBe(true);
  await box.run('discard', 'p');
  expect(isRunning(stray)).toBe(false);
});

test('a clean exit keeps a worktree that tmux has open, saying why', async ({ box, skip }) => {
  const tmux = await exitLeavingTmux(box, skip);
  expect([isRunning(tmux), box.has(box.in('p', 'app.txt'))]).toEqual([true, true]);
  expect(await box.pane('p')).toContain(`it is open in tmux (process ${tmux})`);
});

test('sweep takes a worktree only once tmux has left it', async ({ box, skip }) => {
  const tmux = await exitLeavingTmux(box, skip);
  const kept = { items: [{ removed: false, reason: `it is open in tmux (process ${tmux})` }] };
  expect([await box.json('sweep', '--dry-run'), await box.json('sweep')]).toMatchObject([kept, kept]);
  signal(tmux, 'SIGTERM');
  await eventually(async () => expect(await box.json('sweep')).toMatchObject({ items: [{ removed: true }] }));
});

test('a merge lands without taking the worktree from under tmux', async ({ box, skip }) => {
  const tmux = await exitLeavingTmux(box, skip, 'echo work > new.txt');
  expect(await box.run('merge', 'p')).toContain(`Its worktree stays: it is open in tmux (process ${tmux}).`);
  expect([isRunning(tmux), box.has('new.txt'), box.has(box.in('p', 'new.txt'))]).toEqual([true, true, true]);
});

test.for(['stop', 'discard'])('%s names the tmux that it spares', async (command, { box, skip }) => {
  need(box, 'tmux', skip);
  await running(box, 'p', TMUX);
  const tmux = await noted(box, 'tmux');
  const { code, stdout, stderr } = await box.attempt([command, 'p']);
  expect(stdout + stderr).toContain(`left running: tmux (process ${tmux}).`);
  expect([code, isRunning(tmux)]).toEqual([0, true]);
});

test('tmux is spared though its first command names a batch mode', async ({ box, skip }) => {
  need(box, 'tmux', skip);
  await running(box, 'p', TMUX.replace(' cat ', " 'cat; mvn --batch-mode' "));
  const tmux = await noted(box, 'tmux');
  await box.run('stop', 'p');
  expect(isRunning(tmux)).toBe(true);
});

const ENDINGS: Record<string, (box: Sandbox) => Promise<unknown>> = {
  "the server's stop": async (box) => {
    await running(box, 'p', TMUX);
    await noted(box, 'tmux');
    await box.run('server', 'stop');
  },
  'the recovery from a crash': async (box) => {
    await running(box, 'p', TMUX);
    await noted(box, 'tmux');
    await box.cutPower();
    expect(await box.session('p')).toMatchObject({ state: 'stopped' });
  },
  "the terminal server's death": async (box) => {
    await running(box, 'p', TMUX);
    await noted(box, 'tmux');
    await box.kill('terminal');
    await box.until('stopped', 'p');
  },
  "a task's time-out": (box) => box.attempt(['run', '--timeout', '2', '--', 'sh', '-c', `${TMUX}; sleep 600`]),
  'the end of a check': async (box) => {
    box.settings({ checkCommand: TMUX });
    await box.ran('p', 'echo work > new.txt');
    await box.run('merge', 'p');
  },
};

test.for(Object.keys(ENDINGS))('tmux outlives %s', async (ending, { box, skip }) => {
  need(box, 'tmux', skip);
  await ENDINGS[ending](box);
  expect(isRunning(await noted(box, 'tmux'))).toBe(true);
});

test.skipIf(process.platform !== 'linux')('a stray with a window is spared', async ({ box, skip }) => {
  need(box, 'ss', skip);
  const display = join(box.folder, 'wayland-0');
  const compositor = createServer().listen(display);
  onTestFinished(() => void compositor.close());
  const connected = once(compositor, 'connection');
  await running(box, 'p', `${daemon(box, 'window', `net.connect('${display}')`)}; ${daemon(box, 'stray')}`);
  const [window, stray] = [await noted(box, 'window'), await noted(box, 'stray')];
  await connected;
  await box.run('stop', 'p');
  expect([window, stray].filter(isRunning)).toEqual([window]);
});

test.for(['as a daemon', 'in the background'])(
  'an editor that review opened %s outlives the worktree',
  async (how, { box, open }) => {
    box.script('editor', how === 'as a daemon' ? daemon(box, 'window') : 'sleep 600 & echo $! > "$HOME/window"');
    await box.ran('p', 'echo work > new.txt');
    const ui = await open({ env: { EDITOR: 'editor' } });
    ui.press('v');
    await ui.sees('new.txt', 'work');
    ui.type('e');
    const editor = await noted(box, 'window');
    await eventually(async () => expect(await box.sessions()).toHaveLength(1));
    expect(await box.run('discard', 'p', '--yes')).toContain(`(process ${editor})`);
    expect(isRunning(editor)).toBe(true);
  },
);

test("ssh's ControlMaster outlives the session that started it", async ({ box, host }) => {
  const { name } = await host();
  const ssh = `ssh -S "$HOME/master" -o ControlMaster=auto -o ControlPersist=60 ${name}`;
  await running(box, 'p', `${ssh} true; ${ssh} -O check 2>&1 | sed 's/.*=\\([0-9]*\\).*/\\1/' > "$HOME/ssh"`);
  const master = await noted(box, 'ssh');
  await box.run('discard', 'p');
  expect(isRunning(master)).toBe(true);
});

test("git's credential cache outlives the hook that started it and ran out of time", async ({ box }) => {
  const cache = ['credential-cache', '--socket', join(box.folder, 'cache')];
  const entry = 'protocol=https\nhost=example.com\n';
  box.write(join(box.home, 'entry'), `${entry}username=me\npassword=secret\n`);
  const WorktreeCreate = `git ${cache.join(' ')} --timeout 60 store < "$HOME/entry" 2> /dev/null; sleep 600`;
  box.settings({ hooks: { WorktreeCreate, timeoutSeconds: 1 } });
  expect((await box.attempt(['new', 'p', '--', 'cat'])).stderr).toContain('was ended');
  const found = execFileSync('git', [...cache, 'get'], { input: entry, env: box.env, encoding: 'utf8' });
  box.git(...cache, 'exit');
  expect(found).toContain('password=secret');
});
