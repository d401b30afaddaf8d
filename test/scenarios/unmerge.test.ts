import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { addOrigin, advanceOrigin, change, subjects } from '../support/landing.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';

test("undo takes merges back one by one, and keeps the user's unrelated edits", async ({ box }) => {
  await box.ran('one', 'echo 1 > one.txt; git add .; git commit -qm One');
  await box.ran('two', 'git commit -q --allow-empty -m Two; echo 2 > two.txt');
  await box.idle('kept');
  change(box, 'kept', 'one', 'ONE');
  box.write('src/lib.txt', 'staged\n');
  box.git('add', 'src');
  const snapshot = () => [stateOf(box), stateOf(box, box.in('one')), stateOf(box, box.in('two'))];
  const before = snapshot();
  await box.run('merge', 'one');
  await box.run('merge', 'two', '--strategy', 'squash');
  await box.run('merge', 'kept', '--keep');

  expect(await box.json('undo')).toMatchObject({ name: 'kept', state: 'running', merge: { outcome: 'taken-back' } });
  expect(await box.run('undo')).toContain('main is back where it was before two was merged');
  await box.run('undo');

  expect(snapshot()).toEqual(before);
  expect(box.read(box.in('kept', 'app.txt'))).toMatch(/^ONE/);
  expect([await box.json('history'), box.git('for-each-ref', 'refs/spinney')]).toEqual([{ entries: [] }, '']);
});

test('undo overwrites neither an edit nor an ignored file, and works where the target is not checked out', async ({
  box,
}) => {
  const first = box.git('rev-parse', 'main');
  await box.ran('purge', 'git rm -q src/lib.txt; echo lib.txt >> .gitignore; echo new > app.txt');
  await box.run('merge', 'purge');
  for (const file of ['app.txt', 'src/lib.txt']) {
    box.write(file, 'precious\n');
    const before = stateOf(box);
    expectRefusal(await box.attempt(['undo']), 'would overwrite 1 file of yours', 'undo again');
    expect([stateOf(box), box.has(box.in('purge'))]).toEqual([before, false]);
    box.git('restore', '.');
  }
  rmSync(join(box.repo, 'src/lib.txt'));
  box.git('switch', '--quiet', '--create', 'aside');
  await box.run('undo');
  expect([box.git('rev-parse', 'main'), box.read('app.txt')]).toEqual([first, 'new\n']);
});

test('after the target has moved on, a revert loses nothing, and the work can land again', async ({ box }) => {
  addOrigin(box);
  advanceOrigin(box);
  await box.ran('regret', 'echo 1 > one.txt; git add .; git commit -qm One; echo 2 > two.txt');
  await box.run('merge', 'regret');
  box.write('later.txt', 'later\n');
  const later = box.commit('Later');
  const present = () => ['one.txt', 'two.txt', 'later.txt', 'theirs.txt'].filter((file) => box.has(file));

  expectRefusal(await box.attempt(['undo']), 'main has moved on by 1 commit', '--revert');
  expect(box.git('rev-parse', 'main')).toBe(later);
  await box.run('undo', '--revert');
  expect(subjects(box, '-2')).toEqual(['Revert "regret"', 'Later']);
  expect(present()).toEqual(['later.txt', 'theirs.txt']);

  await box.run('merge', 'regret');
  expect(present()).toHaveLength(4);
});

test('a merge that has been pushed stays, though its worktree comes back when named', async ({ box }) => {
  addOrigin(box);
  await box.ran('shipped', 'echo x > x.txt');
  const [{ undo, commit }] = (await box.json('merge', 'shipped')).merged;
  box.git('push', '--quiet');

  const { code, stderr } = await box.attempt(['undo', undo]);
  expect(stderr).toMatch(/has been pushed to origin\/main.*\n.*--revert/);
  expect([code, box.git('rev-parse', 'main'), box.has(box.in('shipped', 'x.txt'))]).toEqual([0, commit, true]);
  await box.run('undo', undo, '--revert');
  expect([box.has('x.txt'), box.git('rev-parse', 'main~')]).toEqual([false, commit]);
});

test('a merge that an older release recorded is taken back, with a warning of who else has its work', async ({
  box,
}) => {
  await box.ran('old', 'echo x > x.txt');
  await box.run('merge', 'old');
  await box.ran('later', 'echo y > y.txt');
  await box.run('server', 'stop');
  const stored = JSON.parse(box.read('.git/spinney/worktrees.json'));
  for (const entry of stored.journal) entry.sharers = undefined;
  box.write('.git/spinney/worktrees.json', JSON.stringify(stored));

  expect(await box.attempt(['undo'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('files of later hold'),
  });
  await box.run('merge', 'later');
  expect([box.has('x.txt'), box.has('y.txt')]).toEqual([false, true]);
});
