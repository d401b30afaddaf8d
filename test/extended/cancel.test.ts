import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { addOrigin, commitFile, letGo, reviewed, WAIT, waiting } from '../support/landing.ts';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { expectRefusal, isRunning, test } from '../support/scenario.ts';

/** Hangs the first time only. */
const HANG = `mkdir "$HOME/hung" 2>/dev/null || exit 0; ${WAIT}`;

interface Stall {
  command: string[];
  arrange(box: Sandbox): unknown;
}

const hook = (name: string) => (box: Sandbox) => box.hook(name, HANG);

const FILTER = (box: Sandbox) => {
  box.script('smudge', `(${HANG}); exec cat`);
  box.write('.git/info/attributes', 'app.txt filter=slow\n');
  box.git('config', 'filter.slow.smudge', 'smudge');
};
/** It hangs once the ref has changed, when git holds no lock of its own. */
const REF_HOOK = (box: Sandbox) =>
  box.hook('reference-transaction', `[ "$1" = committed ] && grep -q worktree- || exit 0; ${HANG}`);

/** `p` has uncommitted work and is behind main. */
const STALLS: Record<string, Stall> = {
  'post-checkout in a creation': { command: ['new', 'q', '--', 'cat'], arrange: hook('post-checkout') },
  'post-checkout in a fork': { command: ['fork', 'p', 'q'], arrange: hook('post-checkout') },
  'a filter in a creation': { command: ['new', 'q', '--', 'cat'], arrange: FILTER },
  'reference-transaction in a creation': { command: ['new', 'q', '--', 'cat'], arrange: REF_HOOK },
  'pre-commit in a sync': { command: ['sync', 'p'], arrange: hook('pre-commit') },
  'pre-merge-commit in a sync': { command: ['sync', 'p'], arrange: hook('pre-merge-commit') },
  'pre-push': { command: ['push', 'p', '--commit'], arrange: hook('pre-push') },
};

async function stalled(box: Sandbox, { command, arrange }: Stall) {
  addOrigin(box);
  for (const name of ['p', 'other']) await box.ran(name, `echo x > ${name}.txt`);
  commitFile(box, 'main.txt');
  await arrange(box);
  const child = spawn(process.execPath, [SPINNEY, ...command], { cwd: box.repo, env: box.env, stdio: 'ignore' });
  const ended = once(child, 'exit').then(([code]) => code);
  return { child, ended, hook: await waiting(box) };
}

const POST_MERGE = { command: ['merge', 'p'], arrange: hook('post-merge') };

test.for(Object.entries({ ...STALLS, 'post-merge': POST_MERGE }))(
  'a hang of %s holds up nothing else',
  async ([, stall], { box }) => {
    const { ended } = await stalled(box, stall);
    await box.idle('fresh');
    await box.run('merge', 'other');
    await box.run('discard', 'fresh');
    await box.run('undo');
    await box.run('sweep', '--dry-run');
    letGo(box);
    expect(await ended).toBe(0);
  },
);

test.for(Object.entries(STALLS))('Ctrl+C ends %s, and leaves nothing half made', async ([, stall], { box }) => {
  const { child, ended, hook } = await stalled(box, stall);
  child.kill('SIGINT');
  expect([await ended, isRunning(hook)]).toEqual([130, false]);
  expect(box.branches()).toEqual(['main', 'worktree-other', 'worktree-p']);
  expect([box.has(box.in('q')), box.has(box.in('p', 'main.txt')), await reviewed(box, 'p')]).toEqual([
    false,
    false,
    ['p.txt'],
  ]);
});

test('Ctrl+C ends a post-merge hook, and the merge stands', async ({ box }) => {
  const { child, ended, hook } = await stalled(box, POST_MERGE);
  child.kill('SIGINT');
  expect([await ended, isRunning(hook), box.has('p.txt')]).toEqual([0, false, true]);
});

const UNDO = {
  command: ['undo'],
  async arrange(box: Sandbox) {
    await box.run('merge', 'p');
    FILTER(box);
  },
};
const DISCARD = { command: ['discard', 'p', '--yes'], arrange: REF_HOOK };

test.for(Object.entries({ 'a filter in an undo': UNDO, 'a hook in a discard': DISCARD }))(
  'a hang of %s holds up no creation or merge',
  async ([, stall], { box }) => {
    const { ended } = await stalled(box, stall);
    await box.idle('fresh');
    await box.run('merge', 'other');
    letGo(box);
    await ended;
    expect(box.has('other.txt')).toBe(true);
  },
);

test('Ctrl+C ends an undo before the target moves, and it can be done again', async ({ box }) => {
  const { child, ended, hook } = await stalled(box, UNDO);
  child.kill('SIGINT');
  expect([await ended, isRunning(hook), box.has('p.txt')]).toEqual([130, false, true]);
  await box.run('undo');
  expect([await reviewed(box, 'p'), box.has('p.txt')]).toEqual([['p.txt'], false]);
});

test('Ctrl+C ends a hook in a discard, which can still be undone', async ({ box }) => {
  const { child, ended, hook } = await stalled(box, DISCARD);
  child.kill('SIGINT');
  await ended;
  await box.run('undo');
  expect([await reviewed(box, 'p'), isRunning(hook)]).toEqual([['p.txt'], false]);
});

test('a name that is being made is not given twice', async ({ box }) => {
  const { ended } = await stalled(box, STALLS['post-checkout in a creation']);
  expectRefusal(
    await box.attempt(['new', 'q', '--no-worktree', '--', 'cat']),
    'already a session called "q"',
    'another name',
  );
  letGo(box);
  await ended;
});

test('a discard waits for a sync of the same session', async ({ box }) => {
  const { ended } = await stalled(box, STALLS['pre-merge-commit in a sync']);
  const discarding = box.run('discard', 'p', '--yes');
  await box.run('sweep', '--dry-run');
  letGo(box);
  await discarding;
  expect(await ended).toBe(0);
});

test('the server can be stopped while a hook hangs', async ({ box }) => {
  const { ended, hook } = await stalled(box, STALLS['post-checkout in a creation']);
  await box.run('server', 'stop');
  await ended;
  expect([isRunning(hook), box.has(box.in('q'))]).toEqual([false, false]);
});

test('a key cancels a sync', async ({ box, open }) => {
  await box.idle('p');
  commitFile(box, 'p.txt', 'p');
  commitFile(box, 'main.txt');
  box.hook('pre-merge-commit', HANG);
  const ui = await open();
  ui.press('Sy');
  await waiting(box);
  ui.press('\x03');
  await ui.sees('The sync was cancelled');
});

test('Ctrl+C cancels a fork that the UI is waiting for', async ({ box, open }) => {
  await box.idle('p');
  box.hook('post-checkout', HANG);
  const ui = await open();
  ui.press('f');
  await waiting(box);
  ui.type('\x03');
  await ui.sees('The fork was cancelled');
});
