import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectNoWorktrees, expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';

/** Has one of git's hooks kill the server, and with it the git that it started, in the middle of a command. */
async function killedDuring(box, args: string[], hook: string, condition = 'true'): Promise<void> {
  await box.idle('bystander', '--no-worktree');
  const { pid } = await box.json('server', 'status');
  expect(pid).toBeGreaterThanOrEqual(2);
  box.hook(hook, `${condition} || exit 0; kill -9 -${pid}`);
  expectRefusal(await box.attempt(args), 'server died during the', 'spinney ls');
  await eventually(() => expect(isRunning(pid)).toBe(false));
  rmSync(join(box.repo, '.git/hooks', hook));
  // It ends by itself, since an undo would take back a discard.
  await box.run('send', 'bystander', '\x04', '--no-enter');
  await box.until('exited', 'bystander');
}

const refChanged = (pattern: string) => `[ "$1" = committed ] && grep -q '${pattern}'`;

test('a creation that is cut off is rolled back', async ({ box }) => {
  await killedDuring(box, ['new', 'half', '--', 'cat'], 'post-checkout');
  expect(await box.sessions()).toEqual([]);
  expectNoWorktrees(box);
});

test('a creation that got only as far as its branch is rolled back', async ({ box }) => {
  await killedDuring(box, ['new', 'half', '--', 'cat'], 'reference-transaction', refChanged('worktree-half'));
  expectNoWorktrees(box);
});

test('a discard that is cut off is finished, and so is the undo of it', async ({ box }) => {
  await box.ran('victim', 'git commit -q --allow-empty -m mine; echo work > work.txt');
  const before = stateOf(box, box.in('victim'));

  await killedDuring(box, ['discard', 'victim', '--yes'], 'reference-transaction', refChanged('worktree-victim'));
  expect(await box.sessions()).toEqual([]);
  expectNoWorktrees(box);

  await killedDuring(box, ['undo'], 'reference-transaction', refChanged('worktree-victim'));
  expect(await box.sessions()).toMatchObject([{ name: 'victim', state: 'stopped' }]);
  expect(stateOf(box, box.in('victim'))).toEqual(before);
});

test('a merge that is cut off after landing keeps its worktree, and merging again cleans up', async ({ box }) => {
  await box.ran('lander', 'echo work > work.txt');
  await killedDuring(box, ['merge', 'lander'], 'post-merge');
  expect([box.read('work.txt'), box.read(box.in('lander', 'work.txt'))]).toEqual(['work\n', 'work\n']);

  await box.run('merge', 'lander');
  expect(box.git('status', '--porcelain')).toBe('');
  expectNoWorktrees(box);
});

test('a program that outlived both servers is ended by the next', async ({ box }) => {
  const { pid } = await box.json(
    'new',
    'clinger',
    '--',
    'sh',
    '-c',
    'trap "" HUP; echo x > x.txt; while :; do sleep 1; done',
  );
  await eventually(() => box.read(box.in('clinger', 'x.txt')));
  await box.cutPower();
  expect(isRunning(pid)).toBe(true);

  expect(await box.sessions()).toMatchObject([{ state: 'stopped', dirty: true, locked: false }]);
  expect(isRunning(pid)).toBe(false);
});
