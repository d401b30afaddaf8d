import { rmSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { commitFile, everIn, reviewed, subjects } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';
import { sh } from '../support/setting-up.ts';

const names = async (box: Sandbox) => (await box.sessions()).map(({ name }) => name);

async function merged(box: Sandbox, name = 'a', ...options: string[]): Promise<void> {
  await box.ran(name, `echo x > ${name}.txt; git add .; git commit -qm ${name}`);
  await box.run('merge', name, ...options);
}

describe('a bare undo', () => {
  test('brings back a discarded session that shared its worktree, and leaves the merge before', async ({ box }) => {
    await box.idle('b');
    await box.idle('beside', '--in', 'b');
    await merged(box);
    await box.run('discard', 'b');
    await box.run('undo');
    expect([box.has('a.txt'), await names(box)]).toEqual([true, ['beside', 'b']]);
  });

  test('brings back a discarded plain session', async ({ box }) => {
    await merged(box);
    await box.idle('plain', '--no-worktree');
    await box.run('discard', 'plain');
    expect(await box.json('undo')).toMatchObject({ name: 'plain', state: 'stopped', merge: null });
  });

  test("brings back a pane's worktree too, if that has been swept since", async ({ box }) => {
    await box.idle('b');
    await box.idle('beside', '--in', 'b');
    await box.run('discard', 'beside');
    await box.run('stop', 'b');
    await box.run('sweep');
    expect(await box.json('undo')).toMatchObject({ name: 'beside', path: box.in('b'), problem: null });
  });

  test('does not pass over a discard that cannot be undone', async ({ box }) => {
    await box.idle('broken');
    await merged(box);
    rmSync(box.in('broken', '.git'));
    await box.run('discard', 'broken');
    expectRefusal(await box.attempt(['undo']), 'was to discard broken, which cannot be undone', 'spinney history');
  });

  test("passes over an agent's discard of its child", async ({ box }) => {
    const { id } = await box.idle('lead');
    const asAgent = { env: { SPINNEY_SESSION_ID: id } };
    await box.attempt(['new', 'kid', '--', 'cat'], asAgent);
    await box.idle('mine');
    await box.run('discard', 'mine');
    await box.attempt(['discard', 'kid'], asAgent);
    expect((await box.json('undo')).name).toBe('mine');
  });
});

describe('a session that started after a merge', () => {
  test.for(['merge', 'squash'])(
    'does not block the undo of a %s, and cannot land that work again',
    async (how, { box }) => {
      await merged(box, 'a', '--strategy', how);
      await box.idle('b');
      await box.run('undo');
      box.write(box.in('b', 'b.txt'), 'b\n');
      await box.run('merge', 'b');
      expect([box.has('b.txt'), everIn(box).includes('a.txt'), await reviewed(box, 'a')]).toEqual([
        true,
        false,
        ['a.txt'],
      ]);
    },
  );

  test('holds no work after that undo', async ({ box }) => {
    await merged(box);
    await box.idle('b');
    await box.run('undo');
    await box.run('discard', 'b');
    expect(await names(box)).toEqual(['a']);
  });
});

test('a session that got a merge by its commit id cannot land it again after an undo', async ({ box }) => {
  await box.idle('b');
  await merged(box);
  box.gitIn('b', 'merge', '--quiet', box.git('rev-parse', 'main'));
  await box.run('undo');
  expect(await reviewed(box, 'b')).toEqual([]);
});

describe('with its name in use', () => {
  test('a discarded session comes back under a free one, and the other is untouched', async ({ box }) => {
    await box.ran('p', 'echo 1 > one.txt; git add .; git commit -qm One; echo first > mine.txt');
    const before = stateOf(box, box.in('p'));
    await box.run('discard', 'p', '--yes');
    await box.ran('p', 'echo second > mine.txt');
    expect(await box.json('undo')).toMatchObject({
      name: 'p-2',
      branch: 'worktree-p-2',
      path: box.in('p-2'),
      problem: null,
    });
    expect([stateOf(box, box.in('p-2')), box.read(box.in('p', 'mine.txt'))]).toEqual([before, 'second\n']);
  });

  test('a merged session does too, and can land again', async ({ box }) => {
    await merged(box);
    await box.idle('a');
    await box.run('undo');
    expect((await box.json('merge', 'a-2')).merged[0].files).toEqual(['a.txt']);
  });

  test('a rebase that was under way finishes on the new branch', async ({ box }) => {
    await box.ran('p', 'echo theirs > app.txt; git commit -qam Theirs');
    commitFile(box, 'app.txt', undefined, 'ours\n');
    sh(box, 'git rebase main || git add .', box.in('p'));
    await box.run('discard', 'p', '--yes');
    await box.idle('p');
    await box.run('undo');
    box.gitIn('p-2', '-c', 'core.editor=:', 'rebase', '--continue');
    expect([subjects(box, '-1', 'worktree-p-2'), subjects(box, '-1', 'worktree-p')]).toEqual([
      ['Theirs'],
      ['Add app.txt'],
    ]);
  });
});

test.for([[[]], [['--keep']]])('history says what a merge landed (%j)', async ([options], { box }) => {
  await merged(box, 'a', ...options);
  expect((await box.json('history')).entries).toMatchObject([{ summary: '1 commit, 1 file: a.txt' }]);
});
