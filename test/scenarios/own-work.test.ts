import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { addOrigin, advanceOrigin, change, letGo, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const reviewed = async (box: Sandbox, name: string) =>
  (await box.json('diff', name, '--stat')).files.map(({ status, path }) => `${status} ${path}`);

function moveMain(box: Sandbox): void {
  box.write('main.txt', 'main\n');
  box.commit('Main moves');
}

test('after a squash, review, forecast, sync and merge agree on what a stacked session has removed', async ({
  box,
}) => {
  await box.ran('base', 'echo x > tmp.txt; echo new > app.txt; git add .; git commit -qm Base');
  await box.idle('top', '--from', 'worktree-base');
  rmSync(box.in('top', 'tmp.txt'));
  change(box, 'top', 'new', 'newer');
  moveMain(box);
  await box.run('merge', 'base', '--strategy', 'squash');

  expect((await box.json('conflicts')).conflicts).toEqual([]);
  expect(await box.session('top')).toMatchObject({ ahead: 0, added: 1, removed: 2 });
  expect(await box.json('diff', 'top', '--stat')).toMatchObject({
    commits: [],
    files: [
      { path: 'app.txt', added: 1, removed: 1 },
      { path: 'tmp.txt', status: 'deleted' },
    ],
  });
  await box.run('sync', 'top');
  expect(['tmp.txt', 'main.txt'].map((file) => box.has(box.in('top', file)))).toEqual([false, true]);
  await box.run('merge', 'top', '--strategy', 'rebase');
  expect([box.has('tmp.txt'), box.read('app.txt')]).toEqual([false, 'newer\n']);
});

test.for(['merge', 'squash'])('what an agent removes and commits during a %s lands next time', async (how, { box }) => {
  await box.ran('busy', 'echo draft > feature.txt; echo x > debug.txt');
  box.settings({ checkCommand: WAIT });
  const merging = box.run('merge', 'busy', '--strategy', how);
  await waiting(box);
  rmSync(box.in('busy', 'debug.txt'));
  box.write(box.in('busy', 'feature.txt'), 'done\n');
  box.commit('Tidy', box.in('busy'));
  letGo(box);
  expect(await merging).toContain('Its worktree stays');

  expect(await reviewed(box, 'busy')).toEqual(['deleted debug.txt', 'modified feature.txt']);
  await box.run('merge', 'busy');
  expect([box.has('debug.txt'), box.read('feature.txt')]).toEqual([false, 'done\n']);
});

test('a server killed after the target moved knows that the merge landed, and what it held', async ({ box }) => {
  await box.ran('cut', 'echo draft > feature.txt; echo x > debug.txt');
  box.hook('post-merge', WAIT);
  const merging = box.attempt(['merge', 'cut']);
  await waiting(box);
  process.kill((await box.json('server', 'status')).pid, 'SIGKILL');
  letGo(box);
  await merging;

  expect((await box.json('queue')).items).toMatchObject([
    { state: 'merged', result: { commit: box.git('rev-parse', 'main'), files: ['debug.txt', 'feature.txt'] } },
  ]);
  rmSync(box.in('cut', 'debug.txt'));
  expect(await reviewed(box, 'cut')).toEqual(['deleted debug.txt']);
  await box.run('merge', 'cut');
  expect([box.has('debug.txt'), box.has('feature.txt')]).toEqual([false, true]);
});

test('undone work lands again through the sessions that built on it, and not through a later one', async ({ box }) => {
  await box.ran('lib', 'echo lib > lib.txt; git add .; git commit -qm Lib');
  await box.idle('stacked', '--from', 'worktree-lib');
  await box.run('fork', 'lib', 'twin');
  await box.run('merge', 'lib');
  await box.ran('later', 'echo later > later.txt');
  box.write(box.in('stacked', 'stacked.txt'), 'stacked\n');

  expect((await box.json('undo', '--revert')).merge.renewed.sort()).toEqual(['stacked', 'twin']);
  await box.run('merge', 'later', 'stacked');
  expect([box.has('later.txt'), box.has('lib.txt')]).toEqual([true, false]);
  expect(await reviewed(box, 'twin')).toEqual(['added lib.txt']);
  await box.run('merge', 'lib');
  expect([box.has('lib.txt'), box.has('stacked.txt')]).toEqual([true, true]);
});

test("commits of the target and of its remote are never taken for the session's", async ({ box }) => {
  box.git('branch', 'release');
  addOrigin(box);
  advanceOrigin(box);
  await box.ran('fix', 'echo fix > fix.txt');
  moveMain(box);
  await box.run('sync', 'fix');
  expect(box.has(box.in('fix', 'theirs.txt'))).toBe(true);
  expect(await reviewed(box, 'fix')).toEqual(['added fix.txt']);
  expect(await box.session('fix')).toMatchObject({ added: 1, removed: 0 });

  const { stderr } = await box.attempt(['merge', 'fix', '--into', 'release']);
  expect(stderr).toContain('fix started from 2 commits that release lacks');
  expect(box.git('diff', '--name-only', 'release@{1}', 'release')).toBe('fix.txt');
});
