import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect } from 'vitest';
import { connect, runningServer } from '../../src/client/connect.ts';
import type { Method, Params } from '../../src/protocol/api.ts';
import { createWorktree } from '../../src/worktree/create.ts';
import { clearStaleLocks } from '../../src/worktree/git-leftovers.ts';
import { entryFor, Ledger } from '../../src/worktree/ledger.ts';
import { locateProject } from '../../src/worktree/locate.ts';
import { recoverWorktrees } from '../../src/worktree/recover.ts';
import { repositoryFor } from '../../src/worktree/repository.ts';
import { type Fuse, Killer } from '../stress/work-killer.ts';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, isRunning, stateOf, test } from '../support/scenario.ts';

/** Calls to a server that is started when there is none, and calls that are cut off by its death. */
async function serverOf(box: Sandbox) {
  const { project } = await locateProject(box.repo, box.env);
  const killer = new Killer(box);
  const call = async <M extends Method>(method: M, params: Params<M>) => {
    const client = await connect(project, box.env);
    return client.call(method, params).finally(() => client.close());
  };
  const cutOff = async <M extends Method>(fuse: Fuse, method: M, params: Params<M>) => {
    const client = await connect(project, box.env);
    const { pid } = await runningServer(project);
    killer.arm(fuse);
    await expect(client.call(method, params)).rejects.toMatchObject({ code: 'server-gone' });
    await eventually(() => expect(isRunning(pid)).toBe(false));
    return killer.disarm();
  };
  return { call, cutOff, history: async () => (await call('history', {})).entries };
}

test('a merge that dies halfway through the files is taken back, and one that dies later is finished', async ({
  box,
}) => {
  const { call, cutOff, history } = await serverOf(box);
  await box.ran('lander', 'echo more >> app.txt; echo new > b.txt; echo new > c.slow; rm src/lib.txt');
  box.write('mine.txt', 'mine\n');
  box.git('add', 'mine.txt');
  const before = stateOf(box);

  await cutOff({ at: 'inside:merge:file' }, 'merge', { session: 'lander' });
  expect([box.has('b.txt'), box.has('c.slow'), box.has('.git/index.lock')]).toEqual([true, false, true]);
  expect(await history()).toEqual([]);
  expect(stateOf(box)).toEqual(before);

  await cutOff({ at: 'before:reset' }, 'merge', { session: 'lander', keep: true });
  expect(await history()).toMatchObject([{ name: 'lander', merge: { commit: box.git('rev-parse', 'main') } }]);
  expect(box.gitIn('lander', 'status', '--porcelain')).toBe('');

  // Until the undo is finished, the work counts as merged though the target lacks it.
  await cutOff({ at: 'after:merge' }, 'undo', { merge: 'revert' });
  expect(stateOf(box).files).toEqual(before.files);
  expect(await history()).toEqual([]);
  await call('merge', { session: 'lander' });
  expect(box.read('c.slow')).toBe('new\n');
});

test('a commit that an undo overtook is put back', async ({ box }) => {
  const { call, cutOff, history } = await serverOf(box);
  await box.ran('lander', 'echo work > work.txt; git add .; git commit -qm Work');
  await call('merge', { session: 'lander' });
  await cutOff({ at: 'before:switch' }, 'undo', { merge: 'take-back' });
  // As if that git had lived on.
  box.write('late.txt', 'late\n');
  const late = box.commit('Late');
  box.git('switch', '--force-create=main', 'main~2');
  expect(await history()).toMatchObject([{ name: 'lander' }]);
  expect([box.git('rev-parse', 'main'), box.read('late.txt')]).toEqual([late, 'late\n']);
});

test('a git that outlives the server is waited for, and what it half made is cleared away', async ({ box }) => {
  const { call, cutOff } = await serverOf(box);
  const half = { name: 'half', command: ['cat'] };
  const orphan = await cutOff({ at: 'inside:worktree:ref', gitLingersSeconds: 2 }, 'new', half);
  expect(await call('list', {})).toEqual({ sessions: [] });
  await orphan.gitEnded();
  expectNoWorktrees(box);

  // As if git had died between making this file and filling it, where it has no hook.
  await cutOff({ at: 'after:worktree' }, 'new', half);
  box.gitIn('half', 'rm', '-r', '--quiet', '.');
  box.write('.git/worktrees/half/commondir', '');
  expect(() => box.git('worktree', 'list')).toThrow('commondir');
  await call('new', half);
  expect(box.gitIn('half', 'status', '--porcelain')).toBe('');
});

test("a collection that dies with one of the parent's files deleted gives that file back", async ({ box }) => {
  const { call, cutOff } = await serverOf(box);
  const { id } = await box.idle('lead');
  box.write(box.in('lead', 'draft.slow'), 'uncommitted\n');
  await box.attempt(['new', 'kid', '--', 'cat'], { env: { SPINNEY_SESSION_ID: id } });
  box.write(box.in('kid', 'draft.slow'), 'uncommitted\nmore\n');

  await cutOff({ at: 'inside:read-tree:file' }, 'collect', { session: 'kid' });
  expect(box.has(box.in('lead', 'draft.slow'))).toBe(false);
  await call('history', {});
  expect(box.read(box.in('lead', 'draft.slow'))).toBe('uncommitted\n');
  await call('collect', { session: 'kid' });
  expect(box.read(box.in('lead', 'draft.slow'))).toBe('uncommitted\nmore\n');
});

/** A worktree with no work, and the entry that its removal starts with. No git call follows closely enough to die at. */
async function aboutToBeSwept(box: Sandbox) {
  const { project } = await locateProject(box.repo, box.env);
  const repository = repositoryFor(project, await Ledger.load(project), box.env);
  const start = { commit: box.git('rev-parse', 'HEAD'), target: 'main' };
  box.write('.git/spinney/server.log', '');
  const worktree = await createWorktree(repository, {
    name: 'idle',
    worktreeDir: box.in(''),
    branchPrefix: 'w-',
    start,
  });
  const facts = { summary: 'no changes', branchTip: start.commit, keepsFiles: false, spared: [], hadCaches: false };
  const removal = { ...entryFor(worktree), ...facts, kind: 'remove', cause: 'sweep', phase: 'moving' } as const;
  return { repository, removal, recover: () => recoverWorktrees(repository, true, (error) => expect.fail(`${error}`)) };
}

test('a removal that had moved nothing is dropped, since the user may have worked there since', async ({ box }) => {
  const { repository, removal, recover } = await aboutToBeSwept(box);
  await repository.ledger.commit({ record: removal });
  box.write(box.in('idle', 'later.txt'), 'later\n');
  await recover();
  expect(box.gitIn('idle', 'status', '--porcelain')).toBe('?? later.txt');
  expect(repository.ledger).toMatchObject({ worktrees: [{ name: 'idle' }], journal: [] });
});

test('a worktree that an undo had just made anew leaves the history', async ({ box }) => {
  const { repository, removal, recover } = await aboutToBeSwept(box);
  await repository.ledger.commit({ record: { ...removal, phase: 'trashed', spared: ['.env'] } });
  box.write(`.git/spinney/trash/${removal.id}/files/.env`, 'KEY=1\n');
  await recover();
  expect([box.read(box.in('idle', '.env')), repository.ledger.journal]).toEqual(['KEY=1\n', []]);
});

test('a lock that is older than the last server, or that a running git holds, is left', async ({ box }) => {
  const { project } = await locateProject(box.repo, box.env);
  box.write('.git/refs/heads/stale.lock', '');
  expect(await clearStaleLocks(project, Date.now() + 60_000)).toEqual([]);

  box.write('app.txt', 'edited\n');
  const env = { ...box.env, GIT_EDITOR: `${WAIT}; :` };
  const commit = spawn('git', ['commit', '--all', '--edit', '-m', 'Slow'], { cwd: box.repo, env, stdio: 'ignore' });
  const ended = once(commit, 'exit');
  await waiting(box);
  expect(await clearStaleLocks(project, 0)).toEqual([]);
  letGo(box);
  expect(await ended).toEqual([0, null]);
  expect(await clearStaleLocks(project, 0)).toEqual([join(box.repo, '.git/refs/heads/stale.lock')]);
});

test('a merge lands all of the work when an undo comes during its check, and none after a discard', async ({ box }) => {
  const { call } = await serverOf(box);
  await box.ran('lander', 'echo one > one.txt');
  await call('merge', { session: 'lander', keep: true });
  box.write(box.in('lander', 'two.txt'), 'two\n');
  box.settings({ checkCommand: WAIT });
  const merged = call('merge', { session: 'lander', keep: true });
  await waiting(box);
  await call('undo', { merge: 'revert' });
  letGo(box);
  await merged;
  expect([box.has('one.txt'), box.has('two.txt')]).toEqual([true, true]);

  box.write(box.in('lander', 'three.txt'), 'three\n');
  box.settings({ checkCommand: `rm "$HOME/go"; ${WAIT}` });
  box.write(join(box.home, 'waiting'), '');
  const refused = expect(call('merge', { session: 'lander' })).rejects.toThrow('lander was removed during its merge');
  await waiting(box);
  await call('discard', { session: 'lander', confirmed: true });
  await call('undo', {});
  letGo(box);
  await refused;
  expect([box.has('three.txt'), box.has(box.in('lander', 'three.txt'))]).toEqual([false, true]);
});
