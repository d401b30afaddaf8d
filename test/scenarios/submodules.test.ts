import { join } from 'node:path';
import { expect } from 'vitest';
import { addOrigin, commitFile, reviewed } from '../support/landing.ts';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, test } from '../support/scenario.ts';
import { ready, sh } from '../support/setting-up.ts';

function withLibrary(box: Sandbox): void {
  const library = join(box.folder, 'library');
  box.git('clone', '--quiet', box.repo, library);
  box.git('config', '--global', 'protocol.file.allow', 'always');
  box.git('submodule', 'add', '--quiet', library, 'lib');
  box.commit('Add the library');
}

async function withCommitInside(box: Sandbox): Promise<void> {
  withLibrary(box);
  sh(
    box,
    'cd lib; echo inner > inner.txt; git add .; git commit -qm Inner; cd ..; git commit -qam Bump',
    await ready(box, 'p'),
  );
}

test('a commit inside a submodule comes along with its pointer', async ({ box }) => {
  await withCommitInside(box);
  await box.run('merge', 'p');
  sh(box, 'git -C lib gc -q --prune=now; git submodule -q update');
  expect(box.read('lib/inner.txt')).toBe('inner\n');
  expectNoWorktrees(box);
});

test('the check sees that commit, and so does the check after it', async ({ box }) => {
  await withCommitInside(box);
  box.settings({ checkCommand: 'cat lib/inner.txt >> "$HOME/seen"' });
  await box.run('merge', 'p', '--keep');
  sh(box, 'echo again > lib/inner.txt; git -C lib commit -qam Again', box.in('p'));
  await box.run('merge', 'p');
  expect(box.read(join(box.home, 'seen'))).toBe('inner\nagain\n');
});

test('a check before the merge sees that commit, and leaves no branch for it', async ({ box }) => {
  await withCommitInside(box);
  box.settings({ checkCommand: 'cat lib/inner.txt > "$HOME/seen"' });
  await box.run('check');
  expect([box.read(join(box.home, 'seen')), box.git('-C', 'lib', 'branch', '--list', 'worktree-*')]).toEqual([
    'inner\n',
    '',
  ]);
});

test('a later session gets that commit, though no remote has it', async ({ box }) => {
  await withCommitInside(box);
  await box.run('merge', 'p');
  const path = await ready(box, 'later');
  expect([box.read(join(path, 'lib/inner.txt')), sh(box, 'git -C lib remote get-url origin', path)]).toEqual([
    'inner\n',
    join(box.folder, 'library'),
  ]);
});

test('a sync moves the submodule, so that the next merge does not move it back', async ({ box }) => {
  await withCommitInside(box);
  await ready(box, 'other');
  box.write(box.in('other', 'x.txt'), 'x\n');
  await box.run('merge', 'p');
  await box.run('sync', 'other');
  expect(await reviewed(box, 'other')).toEqual(['x.txt']);
});

test('a merge is refused if the main checkout has no such submodule to take the commit', async ({ box }) => {
  await withCommitInside(box);
  box.git('submodule', '--quiet', 'deinit', 'lib');
  expectRefusal(await box.attempt(['merge', 'p']), 'exist only in its own copy of 1 submodule', 'Push them');
});

test('a push is refused while no remote has that commit', async ({ box }) => {
  await withCommitInside(box);
  addOrigin(box);
  expectRefusal(await box.attempt(['push', 'p']), 'could not push p', 'Put right');
});

test("a fork has the submodule's commits and edits, as its own", async ({ box }) => {
  await withCommitInside(box);
  box.write(box.in('p', 'lib/draft.txt'), 'draft\n');
  await box.run('fork', 'p', 'q');
  await box.until('running', 'q');
  await box.run('discard', 'p', '--yes');
  expect(sh(box, 'git log -1 --format=%s; git status --porcelain', box.in('q', 'lib'))).toBe('Inner\n?? draft.txt');
});

test('a submodule comes back whole under another name', async ({ box }) => {
  await withCommitInside(box);
  await box.run('discard', 'p', '--yes');
  await ready(box, 'p');
  await box.run('undo');
  expect(sh(box, 'git log -1 --format=%s; git rev-parse --show-toplevel', box.in('p-2', 'lib'))).toBe(
    `Inner\n${box.in('p-2', 'lib')}`,
  );
});

test('an untouched submodule is not kept in the trash, and is checked out again at a resume', async ({ box }) => {
  withLibrary(box);
  box.write(join(await ready(box, 'p'), 'x.txt'), 'x\n');
  const [{ undo }] = (await box.json('discard', 'p', '--yes')).discarded;
  expect(['files/lib', 'admin/modules'].filter((path) => box.has(`.git/spinney/trash/${undo}/${path}`))).toEqual([]);
  await box.run('undo');
  await box.run('resume', 'p');
  await box.until('running', 'p');
  expect(box.has(box.in('p', 'lib/app.txt'))).toBe(true);
});

test('an edit that a submodule hides from git comes back from the trash', async ({ box }) => {
  withLibrary(box);
  sh(
    box,
    'git -C lib update-index --skip-worktree app.txt; echo mine > lib/app.txt; echo x > x.txt',
    await ready(box, 'p'),
  );
  await box.run('discard', 'p', '--yes');
  await box.run('undo');
  expect(box.read(box.in('p', 'lib/app.txt'))).toBe('mine\n');
});

test.for([
  ['a sync, with a file of its own in there', 'echo x > lib/build.out; spinney sync p'],
  ['a rebase of its own', 'git rebase -q main'],
])("a session does not take back the target's move of a submodule after %s", async ([, script], { box }) => {
  withLibrary(box);
  const path = await ready(box, 'p');
  commitFile(box, 'work.txt', 'p');
  sh(box, 'git -C lib commit -q --allow-empty -m Newer; git commit -qam Bump');
  box.script('spinney', `exec '${process.execPath}' '${SPINNEY}' "$@"`);
  sh(box, script, path);
  expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
});

test('a submodule that the session has moved back on purpose lands so', async ({ box }) => {
  withLibrary(box);
  sh(box, 'git -C lib commit -q --allow-empty -m Newer; git commit -qam Bump');
  sh(box, 'git -C lib checkout -q HEAD~', await ready(box, 'p'));
  expect((await box.json('merge', 'p')).merged[0].files).toEqual(['lib']);
});

test("a conflict in a submodule comes with the other side's commit", async ({ box }) => {
  await withCommitInside(box);
  sh(box, 'git -C lib commit -q --allow-empty -m Rival; git commit -qam Rival', await ready(box, 'q'));
  await box.run('merge', 'p');
  await box.attempt(['sync', 'q']);
  expect(sh(box, 'git -C lib log -1 --format=%s "$(git rev-parse main:lib)"', box.in('q'))).toBe('Inner');
});
