import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';

const EVERY_KIND_OF_WORK = `set -e
  git checkout -q --detach; git commit -q --allow-empty -m left; git rev-parse HEAD > "$HOME/left"; git checkout -q -
  echo committed > committed.txt; git add .; git commit -qm committed
  echo staged > app.txt; git add app.txt; echo unstaged > app.txt
  echo untracked > untracked.txt; echo secret > .env`;

function collectGarbage(box): void {
  box.git('gc', '--quiet', '--prune=now');
}

test('without a terminal, discarding unmerged work needs --yes', async ({ box }) => {
  const { pid } = await box.idle('draft');
  box.write(box.in('draft', 'new.txt'), 'new');
  expectRefusal(await box.attempt(['discard', 'draft']), 'draft holds 1 untracked file', '--yes');
  expect(isRunning(pid)).toBe(true);

  await box.run('discard', 'draft', '--yes');
  expect(isRunning(pid)).toBe(false);
  expectNoWorktrees(box);
});

test('in a terminal it lists the work and asks', async ({ box, terminal }) => {
  await box.ran('draft', 'echo new > new.txt');
  for (const [answer, exitCode] of Object.entries({ n: 1, '\x04': 1, y: 0 })) {
    expect(box.has(box.in('draft'))).toBe(true);
    const screen = terminal([process.execPath, SPINNEY, 'discard', 'draft']);
    await screen.sees('1 untracked file', 'new.txt', 'Discard it?');
    screen.type(answer, '\r');
    expect(await screen.exited).toMatchObject({ exitCode });
  }
  expectNoWorktrees(box);
});

test('undo brings everything back, even after a gc and a restart, and the others are untouched', async ({ box }) => {
  await box.ran('regret', EVERY_KIND_OF_WORK);
  await box.ran('sibling', 'echo mine > app.txt');
  const others = () => [stateOf(box), stateOf(box, box.in('sibling'))];
  const [before, othersBefore] = [stateOf(box, box.in('regret')), others()];

  await box.run('discard', 'regret', '--yes');
  expect([box.has(box.in('regret')), box.branches()]).toEqual([false, ['main', 'worktree-sibling']]);
  expect(others()).toEqual(othersBefore);
  await box.run('server', 'stop');
  collectGarbage(box);

  expect(await box.json('undo')).toMatchObject({
    name: 'regret',
    agent: 'sh',
    state: 'stopped',
    branch: 'worktree-regret',
  });
  expect(stateOf(box, box.in('regret'))).toEqual(before);
  expect(box.gitIn('regret', 'show', ':app.txt')).toBe('staged');
  expect(box.git('log', '-1', '--format=%s', box.read(join(box.home, 'left')).trim())).toBe('left');
  expect(box.git('for-each-ref', 'refs/spinney')).toBe('');
  box.git('fsck', '--no-dangling');
});

test('a rebase stopped at a conflict comes back and can be finished', async ({ box }) => {
  await box.ran(
    'rebasing',
    'echo theirs > app.txt; git commit -qam theirs; echo 2 > two.txt; git add .; git commit -qm two',
  );
  box.write('app.txt', 'ours\n');
  box.commit('Ours');
  expect(() => box.gitIn('rebasing', 'rebase', 'main')).toThrow();
  const before = stateOf(box, box.in('rebasing'));

  await box.run('discard', 'rebasing', '--yes');
  collectGarbage(box);
  await box.run('undo');

  expect(stateOf(box, box.in('rebasing'))).toEqual(before);
  box.gitIn('rebasing', 'add', 'app.txt');
  box.gitIn('rebasing', '-c', 'core.editor=:', 'rebase', '--continue');
  expect(box.git('log', '--format=%s', 'worktree-rebasing')).toBe('two\ntheirs\nOurs\nFirst');
});

test('work in a submodule outlives an exit and a discard', async ({ box }) => {
  const library = join(box.folder, 'library');
  box.git('clone', '--quiet', box.repo, library);
  box.git('config', '--global', 'protocol.file.allow', 'always');
  box.git('submodule', 'add', '--quiet', library, 'lib');
  box.commit('Add the library');
  await box.ran('reader', 'git submodule update -q --init');
  await box.ran('writer', 'git submodule update -q --init; git -C lib commit -q --allow-empty -m inner');
  await box.run('new', 'scribbler', '--no-setup', '--', 'sh', '-c', 'echo precious > lib/new.c');
  await box.until('exited', 'scribbler');
  await box.ran('configurer', 'git submodule update -q --init; echo secret > lib/.env');
  box.git('config', '--global', 'status.showUntrackedFiles', 'no');
  await box.ran('adder', 'echo mine > lib/new.txt');
  await box.ran('leaver', 'cd lib; git commit -q --allow-empty -m mine; git checkout -q HEAD~');
  await box.ran('hider', 'cd lib; git update-index --assume-unchanged app.txt; echo mine >> app.txt');
  const kept = (await box.sessions()).map(({ name }) => name);
  expect(kept).toEqual(['writer', 'scribbler', 'configurer', 'adder', 'leaver', 'hider']);

  await box.run('discard', 'writer', '--yes');
  await box.run('undo');
  expect(box.git('-C', box.in('writer', 'lib'), 'log', '-1', '--format=%s')).toBe('inner');
});

test("it keeps a worktree that someone else has locked, or that holds another's", async ({ box }) => {
  await box.ran('locked', 'exit 1');
  box.git('worktree', 'lock', '--reason', 'mine', box.in('locked'));
  await box.ran('nest', 'git worktree add -q --detach notes/inner');

  expectRefusal(await box.attempt(['discard', 'locked', '--yes']), 'someone else has locked it', 'again');
  expectRefusal(await box.attempt(['discard', 'nest', '--yes']), 'it holds another worktree', 'again');
  expect(box.git('worktree', 'list').split('\n')).toHaveLength(4);
});

test("a branch that is another session's target stays", async ({ box }) => {
  await box.ran('base', 'git commit -q --allow-empty -m base');
  await box.idle('stacked', '--from', 'worktree-base');
  expect(await box.run('discard', 'base', '--yes')).toContain('worktree-base is still in use');
  expect(box.branches()).toContain('worktree-base');
});

test('a worktree that was deleted by hand can be discarded, and its commits recovered', async ({ box }) => {
  await box.ran('gone', 'git commit -q --allow-empty -m precious');
  rmSync(box.in('gone'), { recursive: true });
  expect(await box.session('gone')).toMatchObject({ state: 'broken', problem: 'its folder is gone' });
  expectRefusal(await box.attempt(['discard', 'gone']), '1 unmerged commit', '--yes');

  await box.run('discard', 'gone', '--yes');
  expectNoWorktrees(box);
  collectGarbage(box);
  await box.run('undo');
  expect(box.git('log', '-1', '--format=%s', 'worktree-gone')).toBe('precious');
  expect(await box.session('gone')).toMatchObject({ state: 'stopped', dirty: false });
});

test("a worktree made by hand in our worktree's place is not ours to remove", async ({ box }) => {
  await box.ran('swapped', 'exit 1');
  box.git('worktree', 'remove', box.in('swapped'));
  box.git('worktree', 'add', '--quiet', box.in('swapped'), 'worktree-swapped');
  await box.run('discard', 'swapped', '--yes');
  expect(box.gitIn('swapped', 'branch', '--show-current')).toBe('worktree-swapped');
});

test('the trash drops caches at once, and everything after trashDays', async ({ box }) => {
  await box.ran('old', 'echo x > x.txt; mkdir node_modules; echo big > node_modules/big');
  const [{ undo }] = (await box.json('discard', 'old', '--yes')).discarded;
  const trashed = join(box.repo, '.git/spinney/trash', undo);
  expect(readdirSync(join(trashed, 'files')).sort()).toEqual(['.git', 'x.txt']);

  box.settings({ trashDays: 1e-9 });
  await box.run('server', 'stop');
  await box.idle('next');
  await eventually(() => expect(box.has(trashed)).toBe(false));
  expect(box.git('for-each-ref', 'refs/spinney')).toBe('');
});

test('worktrees on another file system are discarded and brought back too', async ({ box, skip, onTestFinished }) => {
  const { dev } = statSync(box.repo);
  const other = ['/dev/shm', '/tmp'].find((path) => (statSync(path, { throwIfNoEntry: false })?.dev ?? dev) !== dev);
  if (!other) skip('there is no second file system at /dev/shm or /tmp');
  const worktreeDir = mkdtempSync(`${other}/spinney-test-`);
  onTestFinished(() => rmSync(worktreeDir, { recursive: true }));
  box.settings({ worktreeDir });
  await box.ran('far', EVERY_KIND_OF_WORK);
  const before = stateOf(box, join(worktreeDir, 'far'));

  await box.run('discard', 'far', '--yes');
  expect(readdirSync(worktreeDir)).toEqual(['.trash']);
  await box.run('undo');
  expect(stateOf(box, join(worktreeDir, 'far'))).toEqual(before);
  expect(readdirSync(worktreeDir)).toEqual(['far']);
});

test('a worktree that was moved with git is let go, not taken apart', async ({ box }) => {
  await box.ran('wanderer', 'echo work > work.txt');
  const elsewhere = join(box.folder, 'elsewhere');
  box.git('worktree', 'move', box.in('wanderer'), elsewhere);
  expect(await box.session('wanderer')).toMatchObject({ state: 'broken', problem: `its folder is now ${elsewhere}` });
  await box.run('discard', 'wanderer');
  expect(box.git('-C', elsewhere, 'status', '--porcelain')).toBe('?? work.txt');
});
