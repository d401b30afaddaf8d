import { rmSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { addOrigin, change, subjects } from '../support/landing.ts';
import { commitJustBefore } from '../support/late-commit.ts';
import { connectMcp } from '../support/mcp.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, filesIn, stateOf, test } from '../support/scenario.ts';

/** Starts a session that does nothing, as the agent in `parent` would. */
async function childOf(box: Sandbox, parent: { id: string }, name: string) {
  const env = { SPINNEY_SESSION_ID: parent.id };
  const { stdout, stderr, code } = await box.attempt(['new', name, '--json', '--', 'cat'], { env });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** A parent with a commit, and with staged, unstaged, deleted, untracked and ignored files. */
async function busyParent(box: Sandbox) {
  const parent = await box.idle('lead');
  box.write(box.in('lead', 'done.txt'), 'done\n');
  box.commit('Done', box.in('lead'));
  change(box, 'lead', 'one', 'staged');
  box.gitIn('lead', 'add', 'app.txt');
  change(box, 'lead', 'ten', 'unstaged');
  rmSync(box.in('lead', 'src/lib.txt'));
  box.write(box.in('lead', 'draft.txt'), 'a\nb\nc\nd\ne\n');
  box.write(box.in('lead', 'notes/plan'), 'private\n');
  return parent;
}

test('over MCP, children start from uncommitted work and are collected into it', async ({ box }) => {
  const { id } = await busyParent(box);
  // As under an agent that strips its MCP servers' environment.
  const stripped = { SPINNEY_PROJECT: box.repo, SPINNEY_SESSION_ID: id, LANG: 'C' };
  const before = stateOf(box, box.in('lead'));
  const { call, refusal } = await connectMcp(box, box.home, stripped);
  const commands = {
    a: 'sed -i.old s/e/E/ draft.txt; rm *.old; git commit -qam E; echo new > "odd name"',
    b: 'sed -i.old s/five/FIVE/ app.txt; rm done.txt *.old',
    rival: 'sed -i.old s/five/5/ app.txt; rm *.old',
    asker: 'cat draft.txt notes/plan; ls src; true',
  };
  for (const [name, command] of Object.entries(commands)) await call('spawn', { name, command });
  const finished = await call('wait', { sessions: Object.keys(commands) });
  expect(finished).toMatch(/asker: exited with code 0, cleaned up.*a\nb\nc\nd\ne\ncat: notes\/plan: No such/s);
  expect(stateOf(box, box.in('lead'))).toEqual(before);
  expect(await call('diff', { session: 'a', stat: true })).toBe(
    'a has changed 2 files (+2 -1).\nmodified draft.txt (+1 -1)\nadded odd name (+1 -0)',
  );

  // The parent goes on with what they inherited, and commits a part of it.
  box.write(box.in('lead', 'draft.txt'), 'A\nb\nc\nd\ne\n');
  box.gitIn('lead', 'add', 'draft.txt');
  box.gitIn('lead', 'commit', '--quiet', '-m', 'Draft', 'draft.txt');
  const { index, head } = stateOf(box, box.in('lead'));
  await box.run('conflicts');
  expect((await call('list')).split('\n').map((line) => JSON.parse(line))).toMatchObject([
    { name: 'a', yours: true, parent: 'lead', added: 2, removed: 1, conflictsWith: [] },
    { name: 'b', conflictsWith: ['rival'] },
    { name: 'rival', conflictsWith: ['b'] },
  ]);
  expect(await call('collect', { session: 'a' })).toContain('Collected a into the files of lead (2 files');
  expect(await box.run('merge', 'b')).toContain('Collected b');
  const collected = stateOf(box, box.in('lead'));
  expect(collected).toMatchObject({ index, head, stash: '' });
  expect(collected.files).toEqual({
    '.gitignore': before.files['.gitignore'],
    'app.txt': before.files['app.txt'].replace('five', 'FIVE'),
    'draft.txt': 'A\nb\nc\nd\nE\n',
    'odd name': 'new\n',
    'notes/plan': 'private\n',
  });

  expect(await box.session('rival')).toMatchObject({ conflictsWithTarget: true, ahead: 0 });
  expect(await refusal('collect', { session: 'rival' })).toMatch(/nothing was changed.\n {2}app.txt\n.*markers: true/);
  expect(stateOf(box, box.in('lead'))).toEqual(collected);

  // Undo takes out b's changes alone, and b can then give them again.
  await box.run('undo');
  expect(filesIn(box.in('lead'))).toEqual({
    ...collected.files,
    'app.txt': before.files['app.txt'],
    'done.txt': 'done\n',
  });
  await call('collect', { session: 'b' });
  expect(stateOf(box, box.in('lead'))).toEqual(collected);

  expect(await call('collect', { session: 'rival', markers: true })).toContain(
    'Resolve the conflicts there, in app.txt',
  );
  expect(box.read(box.in('lead', 'app.txt'))).toMatch(/<{7} .*\nFIVE\n={7}\n5\n>{7} /);
  expect(await call('discard', { session: 'rival' })).toContain('Discarded rival');

  await call('spawn', { name: 'beside', command: 'echo $LANG > here.txt', isolation: 'none' });
  await call('wait', { sessions: ['beside'] });
  expect(box.read(box.in('lead', 'here.txt'))).toBe(`${box.env.LANG}\n`);
  expect(box.branches()).toEqual(['main', 'worktree-lead']);
});

test('collecting keeps an ignored file and a write that comes just then, and can be repeated', async ({ box }) => {
  const parent = await busyParent(box);
  await childOf(box, parent, 'kid');
  change(box, 'kid', 'five', 'FIVE');
  box.write(box.in('kid', 'draft.txt'), 'A\nb\nc\nd\ne\n');
  box.write(box.in('kid', 'a.slow'), 'slow\n');
  box.write(box.in('kid', 'notes/plan'), 'forced\n');
  box.gitIn('kid', 'add', '--force', 'notes/plan');
  const before = stateOf(box, box.in('lead'));
  expectRefusal(await box.attempt(['collect', 'kid']), 'overwrite 1 file of lead', 'Move them aside');
  box.gitIn('kid', 'rm', '--quiet', '--force', 'notes/plan');

  box.write(box.in('kid', 'both'), 'a file\n');
  box.write(box.in('lead', 'both/inside'), 'in a folder\n');
  const clash = await box.attempt(['collect', 'kid', '--markers']);
  expectRefusal(clash, 'has a folder', 'Rename or delete', 3);
  expect(clash.stderr).toMatch(/^ +both$/m);
  for (const name of ['kid', 'lead']) rmSync(box.in(name, 'both'), { recursive: true });

  // A filter runs while git is replacing the files: first one that fails, then one that writes as the parent might.
  box.write('.git/info/attributes', '*.slow filter=slow\n');
  box.git('config', 'filter.slow.clean', 'cat');
  box.git('config', 'filter.slow.required', 'true');
  box.git('config', 'filter.slow.smudge', 'false');
  expectRefusal(await box.attempt(['collect', 'kid']), 'cannot be written', 'try again');
  expect(stateOf(box, box.in('lead'))).toEqual(before);
  box.script('interrupt', 'mkdir "$HOME/once" 2>/dev/null && echo late >> draft.txt; cat');
  box.git('config', 'filter.slow.smudge', 'interrupt');
  await box.run('collect', 'kid', '--keep');
  expect(box.read(box.in('lead', 'draft.txt'))).toBe('A\nb\nc\nd\ne\nlate\n');
  expect(await box.session('kid')).toMatchObject({ state: 'running', dirty: false, ahead: 0, added: 0 });

  change(box, 'lead', 'FIVE', 'Five');
  change(box, 'kid', 'three', '3');
  box.commit('Three', box.in('kid'));
  await box.run('fork', 'kid', 'twin');
  change(box, 'twin', '3', 'THREE');
  const result = { files: ['app.txt'], kept: null };
  expect((await box.json('collect', 'kid', 'twin')).collected).toMatchObject([result, result]);
  expect(box.read(box.in('lead', 'app.txt'))).toBe(
    'staged\ntwo\nTHREE\nfour\nFive\nsix\nseven\neight\nnine\nunstaged\n',
  );
  expect(stateOf(box, box.in('lead')).index).toBe(before.index);
  expectRefusal(await box.attempt(['collect', 'lead']), 'no parent', 'spinney merge lead');
});

test('a collection that fails deletes nothing through a link that it had put in the place of a folder', async ({
  box,
}) => {
  const parent = await box.idle('lead');
  box.write(box.in('lead', 'old/lib.txt'), 'old\n');
  box.write(box.in('lead', 'src/lib.txt'), 'in no commit\n');
  await childOf(box, parent, 'kid');
  rmSync(box.in('kid', 'old'), { recursive: true });
  symlinkSync('src', box.in('kid', 'old'));
  box.write(box.in('kid', 'z.bad'), 'written last\n');
  box.write('.git/info/attributes', '*.bad filter=bad\n');
  box.git('config', 'filter.bad.clean', 'cat');
  box.git('config', 'filter.bad.smudge', 'false');
  box.git('config', 'filter.bad.required', 'true');
  const before = stateOf(box, box.in('lead'));
  expectRefusal(await box.attempt(['collect', 'kid']), 'cannot be written', 'try again');
  expect(stateOf(box, box.in('lead'))).toEqual(before);
});

test('an ignored file that the parent commits as a child starts is not deleted in the child', async ({ box }) => {
  const parent = await busyParent(box);
  commitJustBefore(box, 'update-index', 'notes/plan');
  await childOf(box, parent, 'kid');
  expect(box.gitIn('lead', 'log', '-1', '--format=%s')).toBe('Late');
  expect(box.gitIn('kid', 'log', '--format=', '--name-only', '--diff-filter=D')).toBe('src/lib.txt');
});

test('children of a merged parent land their own work', async ({ box }) => {
  const parent = await busyParent(box);
  await childOf(box, await childOf(box, parent, 'kid'), 'grandkid');
  box.write(box.in('kid', 'kid.txt'), 'kid\n');
  box.write(box.in('grandkid', 'draft.txt'), 'a\nb\nc\nd\nE\n');
  await box.run('collect', 'kid');
  expect(await box.session('grandkid')).toMatchObject({ target: 'worktree-lead', parent: 'lead' });
  change(box, 'lead', 'unstaged', 'changed since');
  await box.run('merge', 'lead');
  expect(await box.session('grandkid')).toMatchObject({ target: 'main', conflictsWithTarget: false, added: 1 });
  expect((await box.json('merge', 'grandkid')).merged).toMatchObject([{ files: ['draft.txt'], kept: null }]);
  expect(box.read('app.txt')).toContain('changed since');
  expect(box.git('log', '--format=%an')).not.toContain('Spinney');
  expectNoWorktrees(box);
});

test('children of a discarded parent land none of its work', async ({ box }) => {
  const parent = await busyParent(box);
  for (const name of ['apart', 'upon']) await childOf(box, parent, name);
  change(box, 'apart', 'five', 'FIVE');
  box.commit('Five', box.in('apart'));
  change(box, 'upon', 'staged', 'built upon');
  expect(await box.run('discard', 'lead', '--yes')).toContain('The work of apart, upon now goes to main');
  expect(box.branches()).not.toContain('worktree-lead');
  await box.run('undo');
  expect(await box.session('apart')).toMatchObject({ target: 'worktree-lead' });
  await box.run('discard', 'lead', '--yes');

  const original = filesIn(box.repo);
  await box.run('merge', 'apart');
  expect(subjects(box)).toEqual(['Five', 'First']);
  expectRefusal(await box.attempt(['merge', 'upon']), 'conflicts with main', 'spinney sync upon', 3);
  expect((await box.attempt(['sync', 'upon'])).code).toBe(3);
  box.write(box.in('upon', 'app.txt'), box.read('app.txt').replace('one', 'resolved'));
  box.commit('Resolved', box.in('upon'));
  await box.run('merge', 'upon');
  const app = original['app.txt'].replace('five', 'FIVE').replace('one', 'resolved');
  expect(filesIn(box.repo)).toEqual({ ...original, 'app.txt': app });
  expect(subjects(box)).not.toContain('Done');
  expectNoWorktrees(box);
});

test("an agent in the main checkout gives its children the checkout's files, and gets their work there", async ({
  box,
}) => {
  const parent = await box.idle('lead', '--no-worktree');
  change(box, null, 'one', 'mine');
  for (const name of ['back', 'landing']) await childOf(box, parent, name);
  expect(box.read(box.in('back', 'app.txt'))).toContain('mine');
  change(box, 'back', 'two', 'TWO');
  box.write(box.in('landing', 'new.txt'), 'new\n');
  await box.run('collect', 'back');
  addOrigin(box);
  expectRefusal(await box.attempt(['push', 'landing', '--commit']), 'would publish', 'spinney merge landing');
  await box.run('merge', 'landing');
  expect(box.read('app.txt')).toMatch(/^mine\nTWO\n/);
  expect(box.git('status', '--porcelain')).toBe(' M app.txt');
  expect(box.git('log', '--format=', '--name-only', 'HEAD~..')).toBe('new.txt');
  expectNoWorktrees(box);
});

test('a collection that a later one builds on cannot be undone by itself', async ({ box }) => {
  const { id } = await box.idle('lead');
  box.write(
    '../tasks.yaml',
    '- {name: a, command: echo a > a.txt}\n- {name: b, needs: a, command: cat a.txt > b.txt}\n',
  );
  expect((await box.attempt(['swarm', '../tasks.yaml'], { env: { SPINNEY_SESSION_ID: id } })).code).toBe(0);
  await box.run('collect', 'a', 'b');
  const first = (await box.json('history')).entries.find(({ name }) => name === 'a');

  expectRefusal(await box.attempt(['undo', first.id]), 'b builds on that work', 'Undo the collection of b first', 3);
  expect(box.read(box.in('lead', 'a.txt'))).toBe('a\n');
});
