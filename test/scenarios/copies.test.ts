import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { reach } from '../stress/faults-support.ts';
import { eventually } from '../support/eventually.ts';
import { copyRepository, deleteRepository } from '../support/live-repository.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';

test("an undo in a copy does not move a branch in the original's worktree", async ({ box }) => {
  const release = join(box.folder, 'release');
  box.git('worktree', 'add', '--quiet', '-b', 'release', release);
  await box.ran('lander', 'echo x > x.txt');
  await box.run('merge', 'lander', '--into', 'release');
  const before = stateOf(box, release);

  const refusal = await box.attempt(['-C', await copyRepository(box), 'undo']);
  expect(stateOf(box, release)).toEqual(before);
  expectRefusal(refusal, `${release}, which belongs to another repository`, 'undo there');
});

test("a copy does not advise the repair that would take the original's worktree", async ({ box }) => {
  await box.ran('original', 'echo x > x.txt');
  const copy = await copyRepository(box);
  expectRefusal(await box.attempt(['-C', copy, 'resume', 'original']), 'is broken', `belongs to ${box.repo}/.git`);
  expect((await box.attempt(['-C', copy, 'doctor'])).stdout).not.toContain('worktree repair');
});

test('worktrees follow a repository that left a link in its old place', async ({ box }) => {
  await box.ran('lander', 'echo x > x.txt');
  await box.run('server', 'stop');
  const moved = join(box.folder, 'moved');
  renameSync(box.repo, moved);
  symlinkSync(moved, box.repo);
  expect(await box.sessions()).toMatchObject([{ problem: null, dirty: true }]);
});

test('a server whose repository was moved writes nothing of a merge into what took its place', async ({ box }) => {
  await box.idle('lander');
  const client = await reach(box);
  const moved = join(box.folder, 'moved');
  renameSync(box.repo, moved);
  box.write('.git/spinney/server.log', '');
  try {
    expectRefusal(await box.attempt(['ls'], { cwd: moved }), 'was moved', 'spinney server stop');
    await expect(client.call('mergeAll', { sessions: ['lander'] })).rejects.toMatchObject({ code: 'moved' });
    expect(box.has('.git/spinney/queue.json')).toBe(false);
  } finally {
    client.close();
    await deleteRepository(box);
    renameSync(moved, box.repo);
  }
});

test('a session that a merge ended counts as stopped, though the repository moved just then', async ({ box }) => {
  const moved = join(box.folder, 'moved');
  box.allow('mv');
  const script = 'trap \'mv "$0" "$1"; exit\' HUP; echo x > x.txt; while :; do sleep 0.05; done';
  await box.run('new', 'lander', '--', 'sh', '-c', script, box.repo, moved);
  await eventually(() => expect(box.has('.spinney/worktrees/lander/x.txt')).toBe(true));
  await box.attempt(['merge', 'lander']);
  renameSync(moved, box.repo);
  expect(await box.session('lander')).toMatchObject({ state: 'stopped' });
});
