import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

const committing = (name: string) =>
  `echo 1 > ${name}.txt; git add .; git commit -qm one; echo 2 >> ${name}.txt; git commit -qam two`;

function squash(box, name: string): void {
  box.git('merge', '--quiet', '--squash', `worktree-${name}`);
  box.commit(`Squash ${name}`);
}

const verdicts = ({ items }) =>
  Object.fromEntries(items.map(({ name, removed, reason }) => [name, `${removed ? 'goes' : 'stays'}: ${reason}`]));

test('sweep removes what is unchanged or merged, says why, and touches nothing else', async ({ box }) => {
  for (const name of ['merged', 'squashed', 'followed', 'reworked', 'reverted', 'extended'])
    await box.ran(name, committing(name));
  await box.ran('failed', 'exit 1');
  await box.ran('locked', 'exit 1');
  await box.ran('detached', 'git checkout -q --detach; git commit -q --allow-empty -m mine');
  await box.idle('live');
  box.git('worktree', 'lock', box.in('locked'));
  box.git('worktree', 'add', '--quiet', '--detach', box.in('by-hand'));
  box.git('merge', '--quiet', 'worktree-merged');
  for (const name of ['squashed', 'followed', 'reworked', 'extended', 'reverted']) squash(box, name);
  box.git('revert', '--no-edit', 'HEAD');
  box.write('reworked.txt', 'different\n');
  box.commit('Rework');
  box.write(box.in('followed', 'follow-up.txt'), 'more\n');
  box.write(box.in('extended', 'later.txt'), 'later\n');
  box.commit('Later', box.in('extended'));
  const expected = {
    merged: 'goes: it holds nothing that its target lacks',
    failed: 'goes: it holds nothing that its target lacks',
    squashed: 'goes: its commits were squashed into its target',
    followed: 'stays: it holds 1 untracked file',
    reworked: 'stays: it holds 2 probably merged commits',
    reverted: 'stays: it holds 2 probably merged commits',
    extended: 'stays: it holds 1 unmerged commit',
    detached: 'stays: it holds 1 unmerged commit',
    locked: 'stays: someone else has locked it',
    live: 'stays: a session is running there',
  };
  const [main, folders] = [stateOf(box), readdirSync(box.in(''))];

  expect(verdicts(await box.json('sweep', '--dry-run'))).toEqual(expected);
  expect(await box.run('sweep', '--dry-run')).toMatch(/^would remove +merged +\d+ KB +it holds nothing/);
  expect(readdirSync(box.in(''))).toEqual(folders);

  expect(verdicts(await box.json('sweep'))).toEqual(expected);
  expect(readdirSync(box.in(''))).toEqual(folders.filter((name) => !expected[name]?.startsWith('goes')));
  expect(stateOf(box)).toEqual(main);
  box.git('fsck', '--no-dangling');
  expectRefusal(await box.attempt(['undo']), 'no discard to undo', 'spinney history');
});

test('sweep frees a stale lock of ours, and empties expired trash', async ({ box }) => {
  await box.idle('stale');
  const lock = box.read('.git/worktrees/stale/locked');
  box.write(box.in('stale', 'work.txt'), 'work');
  await box.run('stop', 'stale');
  await box.idle('keeps-the-server-up');
  await box.ran('old', 'echo x > x.txt');
  await box.run('discard', 'old', '--yes');
  box.write('.git/worktrees/stale/locked', lock);
  box.settings({ trashDays: 1e-9 });

  expect((await box.json('sweep')).items).toContainEqual(
    expect.objectContaining({ name: 'old', kind: 'trash', removed: true }),
  );
  expect(await box.session('stale')).toMatchObject({ locked: false, dirty: true });
  expect(readdirSync(join(box.repo, '.git/spinney/trash'))).toEqual([]);
});

test('a change-free worktree leaves no copy, and undo makes it anew with its session', async ({ box }) => {
  await box.ran('earlier', 'echo x > x.txt');
  await box.run('discard', 'earlier', '--yes');
  await box.idle('clean');
  const before = stateOf(box, box.in('clean'));
  await box.run('discard', 'clean');
  await box.ran('automatic', 'true');
  expect(readdirSync(join(box.repo, '.git/spinney/trash'))).toHaveLength(1);

  expect(await box.json('undo')).toMatchObject({ name: 'clean', agent: 'cat', state: 'stopped', locked: false });
  expect(stateOf(box, box.in('clean'))).toEqual(before);
  expect((await box.json('history')).entries).toMatchObject([
    { name: 'automatic', cause: 'exit' },
    { name: 'earlier', cause: 'discard' },
  ]);
});

test('u lists what can come back, starting on the last discard', async ({ box, open }) => {
  for (const name of ['first', 'second']) {
    await box.ran(name, 'echo x > x.txt');
    await box.run('discard', name, '--yes');
  }
  await box.ran('automatic', 'true');
  const ui = await open();
  ui.press('u');
  await ui.sees(/ {2}automatic {2}exited.*no changes/, /› second {5}discarded.*1 untracked file/);
  ui.type(KEY.down, KEY.enter);
  await eventually(() => expect(ui.row('first')).toContain('stopped'));
});

test('a merge driver that keeps "ours" does not make commits look merged', async ({ box }) => {
  box.write('.git/info/attributes', 'app.txt merge=ours\n');
  await box.ran('driven', 'echo theirs > app.txt; git commit -qam theirs');
  box.write('app.txt', 'ours\n');
  box.commit('Ours');
  for (const driver of ['exit 0', 'no-such-driver']) {
    box.git('config', 'merge.ours.driver', driver);
    expect(verdicts(await box.json('sweep'))).toEqual({ driven: 'stays: it holds 1 unmerged commit' });
  }
});

test("undo leaves alone a branch that has taken its worktree's name", async ({ box }) => {
  await box.idle('clean');
  await box.run('discard', 'clean');
  box.git('branch', 'worktree-clean');
  await box.run('undo');
  expect(box.branches()).toEqual(['main', 'worktree-clean', 'worktree-clean-2']);
});
