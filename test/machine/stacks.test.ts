import { join } from 'node:path';
import { range } from 'es-toolkit';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { change, commitFile, letGo, subjects, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const TEN = range(10).map((index) => `s${index}`);
const STRATEGIES = ['merge', 'squash', 'rebase'];

/** Sessions that have each left a file of their name. */
async function withFiles(box: Sandbox, ...names: string[]) {
  await box.idle(names[0]);
  const more = names.slice(1).map((name) => box.ask('new', { name, command: ['cat'] }));
  await Promise.all(more);
  for (const name of names) box.write(box.in(name, `${name}.txt`), `${name}\n`);
}

/** Sets a check, and gives the trees that it has been run on. */
function checkWith(box: Sandbox, command = 'true'): () => string[] {
  box.write(join(box.home, 'runs'), '');
  box.settings({ checkCommand: `git rev-parse 'HEAD^{tree}' >> "$HOME/runs"; ${command}` });
  return () => box.read(join(box.home, 'runs')).split('\n').filter(Boolean);
}

/** Each tree that main has moved to. */
const movesOf = (box: Sandbox) => box.git('log', '--walk-reflogs', '--format=%T', 'main').split('\n').slice(0, -1);
const merge = async (box: Sandbox, ...args: string[]) => {
  const { code, stdout } = await box.attempt(['merge', ...args, '--json']);
  return { code, ...JSON.parse(stdout) };
};
const namesOf = (items: { name: string }[]) => items.map(({ name }) => name);

test('ten good sessions cost one check, and one move to the tree that passed', async ({ box }) => {
  await withFiles(box, ...TEN);
  const runs = checkWith(box);
  expect(namesOf((await merge(box, ...TEN)).merged)).toEqual(TEN);
  expect([runs().length, movesOf(box)]).toEqual([1, runs()]);
});

test('one bad session of ten is set aside with its output within seven checks, and the rest land', async ({ box }) => {
  await withFiles(box, ...TEN);
  const runs = checkWith(box, `! ls s3.txt && git rev-parse 'HEAD^{tree}' >> "$HOME/passed"`);
  const { code, merged, failed } = await merge(box, ...TEN);
  expect([code, merged.length]).toEqual([4, 9]);
  expect(failed).toMatchObject([{ name: 's3', error: { code: 'check-failed', details: ['s3.txt'] } }]);
  expect(runs().length).toBeLessThanOrEqual(7);
  expect(box.read(join(box.home, 'passed')).split('\n')).toEqual(expect.arrayContaining(movesOf(box)));
});

test('--each checks and lands every step', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  const runs = checkWith(box);
  await box.run('merge', 'a', 'b', '--each');
  expect([runs().length, movesOf(box).reverse()]).toEqual([2, runs()]);
});

test.for(STRATEGIES)('with %s, each session of a stack is undone by itself', async (strategy, { box }) => {
  await withFiles(box, 'a', 'b', 'c');
  await box.run('merge', 'a', 'b', 'c', '--strategy', strategy);
  const { entries } = await box.json('history');
  expect(namesOf(entries)).toEqual(['c', 'b', 'a']);
  await box.run('undo');
  await box.run('undo', entries[2].id, '--revert');
  expect(['a', 'b', 'c'].map((name) => box.has(`${name}.txt`))).toEqual([false, true, false]);
  expect(['a', 'c'].map((name) => box.read(box.in(name, `${name}.txt`)))).toEqual(['a\n', 'c\n']);
});

test.for(STRATEGIES)(
  'with %s, a fork and a stacked session share the check, and no commit lands twice',
  async (strategy, { box }) => {
    await box.idle('base');
    commitFile(box, 'base.txt', 'base');
    await box.run('fork', 'base', 'twin');
    await box.idle('top', '--from', 'worktree-base');
    commitFile(box, 'twin.txt', 'twin');
    commitFile(box, 'top.txt', 'top');
    commitFile(box, 'base.txt', 'top', 'changed on top\n');
    const runs = checkWith(box);
    const { merged } = await merge(box, 'base', 'top', 'twin', '--strategy', strategy);
    expect(merged.map(({ target, files }) => `${target}: ${files}`)).toEqual([
      'main: base.txt',
      'main: base.txt,top.txt',
      'main: twin.txt',
    ]);
    expect([runs().length, box.read('base.txt')]).toEqual([1, 'changed on top\n']);
    expect(subjects(box, '--diff-filter=A', '--', 'base.txt')).toHaveLength(1);
    expect(box.branches()).toEqual(['main']);
  },
);

test('a check that has passed on the same files is not run again, even by another server', async ({ box }) => {
  await withFiles(box, 'a');
  const runs = checkWith(box);
  await box.run('merge', 'a');
  await box.run('undo');
  await box.run('server', 'restart');
  await box.run('merge', 'a', '--strategy', 'squash');
  expect([runs().length, box.has('a.txt')]).toEqual([1, true]);
});

test('a target that fails by itself is said to, once, and no session is blamed', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, 'echo broken; false');
  const { code, stderr } = await box.attempt(['merge', 'a', 'b']);
  expect([code, stderr.match(/fails \(exit code 1\) on main by itself/g).length]).toEqual([4, 1]);
  expect(stderr).toContain('0 merged, 2 set aside: a (target fails), b (target fails).');
  expect((await box.attempt(['queue', 'a', '--ask'])).stderr).toContain('No session is blamed.');
});

test('a session that mends a failing target lands', async ({ box }) => {
  await withFiles(box, 'a', 'mend');
  checkWith(box, 'ls mend.txt');
  expect(namesOf((await merge(box, 'a', 'mend')).merged)).toEqual(['a', 'mend']);
});

test('a failure that does not repeat is called flaky, and all land', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, 'if mkdir "$HOME/once"; then echo unlucky; false; fi');
  expect(await merge(box, 'a', 'b')).toMatchObject({ code: 0, merged: [{ name: 'a' }, { name: 'b', flaky: true }] });
  expect(await box.run('queue', 'b')).toMatch(/^unlucky\n.*The check is flaky/);
});

test('one that conflicts only with a session that is set aside lands', async ({ box }) => {
  await withFiles(box, 'bad', 'good');
  change(box, 'bad', 'one', 'bad');
  change(box, 'good', 'one', 'good');
  checkWith(box, '! ls bad.txt');
  expect(await merge(box, 'bad', 'good')).toMatchObject({ merged: [{ name: 'good' }], failed: [{ name: 'bad' }] });
});

test('a conflict with the target is reported while the others are being checked', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  change(box, 'b', 'one', 'b');
  change(box, null, 'one', 'mine');
  box.commit('Mine');
  checkWith(box, WAIT);
  const merging = merge(box, 'a', 'b');
  await waiting(box);
  await eventually(async () => expect(await box.run('queue')).toMatch(/^a +checking\nb +conflicts/));
  letGo(box);
  await merging;
});

test.for([
  ['cancelled', ['queue', 'b', '--cancel']],
  ['discarded', ['discard', 'b', '--yes']],
  ['rewound', ['rewind', 'b', '--turn', '0']],
] as const)('when one is %s during the check, the rest are checked without it', async ([, command], { box }) => {
  await withFiles(box, 'a', 'b', 'c');
  const runs = checkWith(box, WAIT);
  const merging = merge(box, 'a', 'b', 'c');
  await waiting(box);
  await box.run(...command);
  letGo(box);
  expect(namesOf((await merging).merged)).toEqual(['a', 'c']);
  expect([box.has('b.txt'), movesOf(box)]).toEqual([false, runs().slice(1)]);
});

test('merges that were asked for one by one during a check share the next', async ({ box }) => {
  await withFiles(box, 'a', 'b', 'c');
  const runs = checkWith(box, WAIT);
  const first = box.run('merge', 'a');
  await waiting(box);
  const others = ['b', 'c'].map((name) => box.run('merge', name));
  await eventually(async () => expect((await box.run('queue')).match(/waiting/g)).toHaveLength(2));
  letGo(box);
  await Promise.all([first, ...others]);
  expect(runs()).toHaveLength(2);
});

test("only the session that would overwrite the user's file is set aside", async ({ box }) => {
  await withFiles(box, 'a', 'b', 'c');
  box.write('b.txt', 'mine\n');
  const { merged, failed } = await merge(box, 'a', 'b', 'c');
  expect([namesOf(merged), namesOf(failed), box.read('b.txt')]).toEqual([['a', 'c'], ['b'], 'mine\n']);
});

test('a server that dies as the target moves leaves each session its entry', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  const { project } = await box.servers();
  box.hook('post-merge', `kill -9 ${project}`);
  await box.attempt(['merge', 'a', 'b']);
  expect((await box.json('history')).entries).toMatchObject([{ name: 'b' }, { name: 'a' }]);
  expect((await box.json('queue')).items).toMatchObject([{ state: 'merged' }, { state: 'merged' }]);
});

test('a session whose earlier merge is reverted before its clean-up stays, with that work', async ({ box }) => {
  await box.idle('a');
  for (const file of ['a.txt', 'b.txt']) commitFile(box, file, 'a');
  const [{ undo }] = (await merge(box, 'a', '--keep', '--strategy', 'squash')).merged;
  await Promise.all([box.run('stop', 'a'), box.ran('more', 'echo more > more.txt')]);
  box.hook('post-merge', `mkdir "$HOME/once" || exit 0; ${WAIT}`);
  const merging = merge(box, 'more', 'a');
  await waiting(box);
  await box.run('undo', undo, '--revert');
  letGo(box);
  await merging;
  expect([box.has('a.txt'), box.has(box.in('a', 'a.txt'))]).toEqual([false, true]);
});

test('the earlier of two squashes of a session is not reverted, since its work could never land again', async ({
  box,
}) => {
  await withFiles(box, 'a');
  const [{ undo }] = (await merge(box, 'a', '--keep', '--strategy', 'squash')).merged;
  box.write(box.in('a', 'more.txt'), 'more\n');
  await box.run('merge', 'a', '--keep', '--strategy', 'squash');
  expect((await box.attempt(['undo', undo, '--revert'])).stderr).toContain('Revert the later one first.');
  expect(box.has('a.txt')).toBe(true);
});
