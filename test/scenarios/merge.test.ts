import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { change } from '../support/landing.ts';
import { SPINNEY, WITH_NEWEST_GIT } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, isRunning, need, stateOf, test } from '../support/scenario.ts';

const LOCK_ON_MAIN = WITH_NEWEST_GIT ? '.git/reftable/tables.list.lock' : '.git/refs/heads/main.lock';

test('commits, edits, deletions and untracked files all land, and then the session is cleaned up', async ({ box }) => {
  const { pid } = await box.idle('feature', '--prompt', 'Add a greeting');
  change(box, 'feature', 'one', 'ONE');
  const committed = box.commit('Shout', box.in('feature'));
  change(box, 'feature', 'ten', 'TEN');
  rmSync(box.in('feature', 'src/lib.txt'));
  box.write(box.in('feature', 'new/naïve file.txt'), 'new\n');

  const { merged } = await box.json('merge', 'feature');

  const files = ['app.txt', 'new/naïve file.txt', 'src/lib.txt'];
  expect(merged).toEqual([
    {
      name: 'feature',
      target: 'main',
      commit: box.git('rev-parse', 'main'),
      files,
      kept: null,
      leftOut: [],
      undo: expect.any(String),
    },
  ]);
  expect(box.read('app.txt')).toMatch(/^ONE\n[\s\S]*\nTEN\n$/);
  expect([box.has('src/lib.txt'), box.read('new/naïve file.txt')]).toEqual([false, 'new\n']);
  expect(box.git('log', '--format=%s by %an')).toBe('Add a greeting by Test\nShout by Test\nFirst by Test');
  expect(box.git('rev-parse', 'main~')).toBe(committed);
  expect(box.git('status', '--porcelain')).toBe('');
  expect(isRunning(pid)).toBe(false);
  expectNoWorktrees(box);
});

test("several land in turn, and the user's unrelated edits and stash stay", async ({ box }) => {
  await Promise.all([box.idle('top'), box.idle('bottom')]);
  change(box, 'top', 'one', 'ONE');
  change(box, 'bottom', 'ten', 'TEN');
  box.write('src/lib.txt', 'stashed\n');
  box.git('stash', '--quiet');
  box.write('src/lib.txt', 'staged\n');
  box.git('add', 'src');
  box.write('src/lib.txt', 'unstaged\n');
  box.write('scratch.txt', 'untracked\n');
  const { status, stash } = stateOf(box);

  expect(await box.run('merge', 'top', 'bottom')).toMatch(/^Merged top into main.*\nMerged bottom into main.*\n$/);

  expect(box.read('app.txt')).toMatch(/^ONE\n[\s\S]*\nTEN\n$/);
  expect(box.git('log', '-1', '--format=%s')).toBe("Merge branch 'worktree-bottom' into main");
  expect(stateOf(box)).toMatchObject({ status, stash, files: { 'src/lib.txt': 'unstaged\n' } });
  expect(box.git('show', ':src/lib.txt')).toBe('staged');
});

test('a conflict changes nothing, names the files and exits 3; the rest still land', async ({ box }) => {
  const { pid } = await box.idle('late');
  await box.idle('other');
  change(box, 'late', 'five', 'theirs');
  box.write(box.in('late', 'both.txt'), 'theirs\n');
  box.write(box.in('other', 'other.txt'), 'other\n');
  box.write('app.txt', box.read('app.txt').replace('five', 'ours'));
  box.write('both.txt', 'ours\n');
  box.commit('Ours');
  const snapshot = () => [stateOf(box), stateOf(box, box.in('late')), box.git('for-each-ref')];
  const before = snapshot();

  const result = await box.attempt(['merge', 'late']);
  expectRefusal(result, 'late conflicts with main in 2 files', 'spinney sync late', 3);
  expect(result.stderr).toContain('    app.txt\n    both.txt\n');
  expect(snapshot()).toEqual(before);
  expect(isRunning(pid)).toBe(true);

  const { code, stdout } = await box.attempt(['merge', 'late', 'other', '--json']);
  expect(code).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({
    merged: [{ name: 'other' }],
    failed: [{ name: 'late' }],
    error: { code: 'conflict', details: ['app.txt', 'both.txt'] },
  });
});

const IN_THE_WAY = { 'an edit': 'app.txt', 'an untracked file': 'new.txt', 'an ignored file': '.env' };

test.for(Object.entries(IN_THE_WAY))('it refuses to overwrite %s in the main checkout', async ([, file], { box }) => {
  box.git('config', 'merge.autoStash', 'true');
  await box.idle('pushy');
  box.write(box.in('pushy', file), 'from the agent\n');
  box.gitIn('pushy', 'add', '--force', file);
  box.commit('Unrelated');
  box.write(file, 'precious\n');
  const before = [stateOf(box), stateOf(box, box.in('pushy'))];

  const result = await box.attempt(['merge', 'pushy']);
  expectRefusal(result, 'would overwrite 1 file of yours', 'move them aside');
  expect(result.stderr).toContain(`    ${file}\n`);
  expect([stateOf(box), stateOf(box, box.in('pushy'))]).toEqual(before);
});

test('it lands in a target that is checked out elsewhere, or nowhere', async ({ box }) => {
  await Promise.all([box.ran('one', 'echo 1 > one.txt'), box.ran('two', 'echo 2 > two.txt')]);
  box.git('switch', '--quiet', '--create', 'feature');
  const before = stateOf(box);

  await box.run('merge', 'one');
  expect(box.git('show', 'main:one.txt')).toBe('1');

  const elsewhere = join(box.folder, 'elsewhere');
  box.git('worktree', 'add', '--quiet', elsewhere, 'main');
  await box.run('merge', 'two');
  expect(stateOf(box, elsewhere)).toMatchObject({ status: '', files: { 'one.txt': '1\n', 'two.txt': '2\n' } });
  expect(stateOf(box)).toEqual(before);
});

test('what is written during the merge is kept', async ({ box }) => {
  await box.idle('quick');
  change(box, 'quick', 'one', 'ONE');
  box.hook('post-merge', 'echo late > .spinney/worktrees/quick/late.txt');

  expect(await box.run('merge', 'quick')).toContain('Its worktree stays: it changed during the merge');
  expect(box.gitIn('quick', 'status', '--porcelain')).toBe('?? late.txt');
  expect(await box.session('quick')).toMatchObject({ state: 'stopped', ahead: 0, locked: false });
});

test('ignored files of a merged worktree wait in the trash', async ({ box }) => {
  await box.ran('noted', 'echo x > x.txt; git add .; git commit -qm x; mkdir notes; echo plan > notes/plan.md');
  expect(await box.run('merge', 'noted')).toMatch(
    /Git ignores notes\/, so that is in the trash instead: spinney undo \w+ --worktree-only\n/,
  );

  const { entries } = await box.json('history');
  expect(entries).toMatchObject([
    { name: 'noted', cause: 'merge', summary: '1 commit, 1 file: x.txt; 1 ignored file in the trash' },
  ]);
  await box.run('undo', entries[0].id, '--worktree-only');
  expect([box.read(box.in('noted', 'notes/plan.md')), box.read('x.txt')]).toEqual(['plan\n', 'x\n']);
});

test('--keep leaves it running, and the same line can be changed and merged again', async ({ box }) => {
  await box.idle('steady');
  change(box, 'steady', 'one', 'ONE');
  await box.run('merge', 'steady', '--keep');
  expect(await box.session('steady')).toMatchObject({ state: 'running', dirty: false, ahead: 0 });
  change(box, 'steady', 'ONE', 'UNO');
  await box.run('merge', 'steady');
  expect(box.read('app.txt')).toMatch(/^UNO\n/);
});

test("--into and --message are obeyed, with the asking client's identity", async ({ box }) => {
  box.git('branch', 'release');
  await box.ran('port', 'echo x > x.txt');
  expectRefusal(await box.attempt(['merge', 'port', '--into', 'nope']), 'no branch "nope"', '--into');
  expectRefusal(await box.attempt(['merge', 'port', '--into', 'worktree-port']), 'the branch of port itself', '--into');
  await box.attempt(['merge', 'port', '--into', 'release', '--message=--amend $(id)'], {
    env: { GIT_AUTHOR_NAME: 'Asker' },
  });
  expect(box.git('log', '-1', '--format=%an: %s', 'release')).toBe('Asker: --amend $(id)');
  expect(box.has('x.txt')).toBe(false);
});

test('commits are signed when git is set to sign', async ({ box, skip }) => {
  need(box, 'ssh-keygen', skip);
  const key = join(box.home, 'key');
  await box.ran('signed', `ssh-keygen -q -t ed25519 -N "" -f "$HOME/key"; echo x > x.txt`);
  for (const [name, value] of Object.entries({
    'gpg.format': 'ssh',
    'user.signingKey': key,
    'commit.gpgSign': 'true',
  })) {
    box.git('config', name, value);
  }
  await box.run('merge', 'signed');
  expect(box.git('cat-file', 'commit', 'main')).toContain('BEGIN SSH SIGNATURE');
});

test('a running session with nothing to merge is left running', async ({ box }) => {
  await box.idle('thinking');
  expect(await box.run('merge', 'thinking')).toBe(
    'thinking has nothing that main lacks. Its worktree stays: it is still running.\n',
  );
  expect(await box.session('thinking')).toMatchObject({ state: 'running' });
});

test('unresolved conflicts, nested repositories and a left branch never land', async ({ box }) => {
  await box.ran('stuck', 'echo theirs > app.txt; git commit -qam theirs');
  await box.ran('cloner', 'git init -q vendor; echo x > vendor/x; git -C vendor add .; git -C vendor commit -qm x');
  await box.ran('wanderer', 'git commit -q --allow-empty -m mine; git checkout -q --detach HEAD~; echo x > x.txt');
  box.write('app.txt', 'ours\n');
  const main = box.commit('Ours');
  expect(() => box.gitIn('stuck', 'merge', 'main')).toThrow();

  expectRefusal(await box.attempt(['merge', 'stuck']), 'in the middle of a merge', 'Finish or abort');
  expectRefusal(await box.attempt(['merge', 'cloner']), 'a git repository of its own', 'ignore it');
  expectRefusal(await box.attempt(['merge', 'wanderer']), 'has left its branch', 'Switch back');
  expect(box.git('rev-parse', 'main')).toBe(main);
});

test('without an identity it says how to set one, and discard still works', async ({ box }) => {
  await box.ran('nameless', 'echo x > x.txt');
  box.write(join(box.home, '.gitconfig'), '[user]\nuseConfigOnly = true\n');
  expectRefusal(await box.attempt(['merge', 'nameless']), 'does not know who you are', 'user.name');
  await box.run('discard', 'nameless', '--yes');
  expectNoWorktrees(box);
});

test("cleaning up never reaches through a link into the main checkout's files", async ({ box }) => {
  box.write('node_modules/sentinel', 'alive');
  await box.idle('linked');
  symlinkSync(join(box.repo, 'node_modules'), box.in('linked', 'node_modules'));
  change(box, 'linked', 'one', 'ONE');
  await box.run('merge', 'linked');
  expect(box.read('node_modules/sentinel')).toBe('alive');
  expectNoWorktrees(box);
});

test('a nested repository that was committed as a bare pointer neither lands nor is lost', async ({ box }) => {
  await box.ran(
    'scaffold',
    'git init -q pkg; echo x > pkg/x; git -C pkg add .; git -C pkg commit -qm x; git add .; git commit -qm pkg',
  );
  expectRefusal(await box.attempt(['merge', 'scaffold']), 'a git repository of its own', 'git rm --cached');
  expect(box.git('log', '--format=%s')).toBe('First');
});

test('a fast-forward that git fails halfway is taken back', async ({ box }) => {
  box.write('a-doomed.txt', 'doomed\n');
  box.commit('More');
  await box.ran('halfway', 'echo new > app.txt; echo new > b-new.txt; echo new > z.bin; rm a-doomed.txt');
  box.write('src/lib.txt', 'my own edit\n');
  const before = stateOf(box);

  box.write(LOCK_ON_MAIN, '');
  expectRefusal(await box.attempt(['merge', 'halfway']), 'nothing was changed', 'merge again');
  expect(stateOf(box)).toEqual(before);
  rmSync(join(box.repo, LOCK_ON_MAIN));

  box.write('.git/info/attributes', '*.bin filter=vault\n');
  for (const [key, value] of Object.entries({ clean: 'cat', smudge: 'exit 1', required: 'true' }))
    box.git('config', `filter.vault.${key}`, value);
  expectRefusal(await box.attempt(['merge', 'halfway']), 'nothing was changed', 'merge again');
  expect(stateOf(box)).toEqual(before);

  box.git('config', 'filter.vault.smudge', 'cat');
  await box.run('merge', 'halfway');
  expect(box.git('status', '--porcelain')).toBe(' M src/lib.txt');
});

test('a file that the user saves while a fast-forward fails is not taken back', async ({ box }) => {
  await box.ran('unlucky', 'echo theirs > app.txt; echo new > new.txt');
  box.hook(
    'reference-transaction',
    `[ "$1" = prepared ] && grep -q refs/heads/main || exit 0; echo saved > app.txt; exit 1`,
  );
  expectRefusal(await box.attempt(['merge', 'unlucky']), 'would not move main', 'merge again');
  expect([box.read('app.txt'), box.has('new.txt')]).toEqual(['saved\n', false]);
});

test("--keep leaves the worktree as it was while the agent's git holds its index", async ({ box }) => {
  await box.idle('busy');
  change(box, 'busy', 'one', 'ONE');
  const before = stateOf(box, box.in('busy'));
  box.write('.git/worktrees/busy/index.lock', '');
  await box.run('merge', 'busy', '--keep');
  expect(box.read('app.txt')).toMatch(/^ONE\n/);
  expect(stateOf(box, box.in('busy'))).toEqual(before);
});

test('a session stacked on another follows it into the target', async ({ box }) => {
  await box.ran('lower', 'git commit -q --allow-empty -m lower');
  await box.idle('upper', '--from', 'worktree-lower');
  box.write(box.in('upper', 'upper.txt'), 'upper\n');
  await box.run('merge', 'lower', 'upper');
  expect(box.read('upper.txt')).toBe('upper\n');
  expectNoWorktrees(box);
});

test('a slow hook delays no stop, and one that calls Spinney is refused rather than left waiting', async ({ box }) => {
  await Promise.all([box.ran('slow', 'echo x > x.txt'), box.idle('other')]);
  const call = `node "${SPINNEY}" merge other 2> "$HOME/refusal"`;
  box.hook('post-merge', `${call}; until [ -e "$HOME/go" ] || [ ! -e "$HOME" ]; do sleep 0.05; done`);
  const merging = box.run('merge', 'slow');
  await eventually(() => expect(box.read(join(box.home, 'refusal'))).toContain('each would wait for the other'));

  expect(await box.json('stop', 'other')).toMatchObject({ state: 'stopped', locked: false });
  const stopping = box.run('server', 'stop');
  await eventually(() => expect(box.read('.git/spinney/server.log')).toContain('leaving'));
  box.write(join(box.home, 'go'), '');
  expect(await merging).toContain('Merged slow into main');
  await stopping;
});
