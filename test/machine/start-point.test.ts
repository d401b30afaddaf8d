import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectNoWorktrees, expectRefusal, filesIn, need, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

function withOrigin(box): string {
  const origin = join(box.folder, 'origin');
  box.git('clone', '--quiet', box.repo, origin);
  box.git('remote', 'add', 'origin', origin);
  box.git('fetch', '--quiet', 'origin');
  box.git('remote', 'set-head', 'origin', 'main');
  return origin;
}

test('--fetch starts from what the remote has now, also after it renamed its default', async ({ box }) => {
  const origin = withOrigin(box);
  const newer = box.commit('Newer', origin);
  const { stderr } = await box.attempt(['new', 'fresh', '--fetch', '--', 'sh', '-c', 'true']);
  expect(stderr).toContain(`from origin/main (${newer.slice(0, 7)}, 1 commit ahead of main)`);
  await box.until('exited', 'fresh');
  // Untouched, it has no work of its own, though the local target lacks its commit.
  expectNoWorktrees(box);

  box.git('-C', origin, 'branch', '--move', 'trunk');
  const sessions = await Promise.all(['a', 'b', 'c'].map((name) => box.idle(name, '--fetch')));
  expect(sessions.map(({ target }) => target)).toEqual(['trunk', 'trunk', 'trunk']);
  box.write(box.in('a', 'x.txt'), 'x');
  await box.run('merge', 'a');
  expect(box.git('rev-parse', 'trunk~')).toBe(newer);
});

test('a remote that fails, or never answers, gets a notice and the session starts anyway', async ({ box }) => {
  withOrigin(box);
  box.git('config', 'remote.origin.uploadpack', 'until [ ! -e "$HOME" ]; do sleep 0.2; done; :');
  const hanging = box.attempt(['new', '--fetch', '--', 'cat']);
  await box.idle('meanwhile');
  expect(await hanging).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('origin did not answer within 20 s'),
  });

  box.git('remote', 'remove', 'origin');
  expect(await box.attempt(['new', '--fetch', '--', 'cat'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Starting without a fetch'),
  });
});

test("a plain push from a new branch cannot reach the remote's main", async ({ box }) => {
  const origin = withOrigin(box);
  box.git('-C', origin, 'switch', '--quiet', '--detach');
  box.git('config', 'push.default', 'upstream');
  box.git('config', 'branch.autoSetupMerge', 'always');
  await box.ran('pusher', 'git commit -q --allow-empty -m mine; git push');
  expect(box.git('-C', origin, 'log', '--format=%s', 'main')).toBe('First');
});

test('N picks a remote branch, which becomes the target, or takes a commit as typed', async ({ box, open }) => {
  const origin = withOrigin(box);
  box.git('-C', origin, 'switch', '--quiet', '--create', 'feature/checkout');
  box.commit('Half a checkout', origin);
  box.git('fetch', '--quiet', 'origin');
  const first = box.git('rev-parse', 'HEAD');
  box.commit('Second');
  const ui = await open();

  ui.press('N');
  await ui.sees('origin/feature/checkout  Half a checkout', 'origin/main');
  ui.type('fchk');
  await ui.loses('origin/main');
  ui.type(KEY.enter);
  await ui.sees('New session from origin/feature/checkout');
  ui.type(KEY.enter);
  await ui.sees('┏ 1 amber', '┃$');
  expect(await box.session('amber')).toMatchObject({ target: 'feature/checkout', ahead: 0 });

  ui.press('N');
  ui.type(first.slice(0, 10), KEY.enter, KEY.enter);
  await eventually(() => expect(box.gitIn('birch', 'rev-parse', 'HEAD')).toBe(first));
});

test('thirty at once all succeed, and leave no strays', async ({ box }) => {
  withOrigin(box);
  const sessions = await Promise.all(Array.from({ length: 30 }, () => box.json('new', '--', 'cat')));
  expect(box.branches().sort()).toEqual(['main', ...sessions.map(({ branch }) => branch)].sort());
  expect(new Set(sessions.map(({ path }) => path)).size).toBe(30);
  expect(sessions.map(({ name }) => name)).toContain('amber-2');
});

test('a sparse checkout gives sparse worktrees and forks, and a merge deletes nothing outside them', async ({
  box,
}) => {
  box.write('big/data.txt', 'data\n');
  box.commit('Big');
  box.git('sparse-checkout', 'set', 'src');
  await box.idle('narrow');
  box.write(box.in('narrow', 'src/new.txt'), 'new\n');
  await box.run('fork', 'narrow');
  for (const name of ['narrow', 'narrow-2']) {
    expect(Object.keys(filesIn(box.in(name))).sort()).toEqual(['.gitignore', 'app.txt', 'src/lib.txt', 'src/new.txt']);
    expect(await box.session(name)).toMatchObject({ added: 1, removed: 0 });
  }
  await box.run('merge', 'narrow-2');
  expect(box.git('diff', '--name-status', 'main~', 'main')).toBe('A\tsrc/new.txt');
});

test('the submodules that the main checkout uses are checked out, and are no work', async ({ box }) => {
  box.git('config', '--global', 'protocol.file.allow', 'always');
  const library = join(box.folder, 'library');
  box.git('clone', '--quiet', box.repo, library);
  for (const name of ['used', 'unused']) box.git('submodule', 'add', '--quiet', library, name);
  box.commit('Libraries');
  box.git('submodule', 'deinit', '--quiet', 'unused');
  const config = box.read('.git/config');

  await box.ran('reader', 'test -e used/app.txt && test ! -e unused/app.txt');
  expectNoWorktrees(box);
  expect(box.read('.git/config')).toBe(config);
});

test('LFS files are real in a worktree and land as pointers, and a missing git-lfs is explained', async ({
  box,
  skip,
}) => {
  need(box, 'git-lfs', skip);
  box.git('lfs', 'install');
  box.git('lfs', 'track', '*.bin');
  box.write('model.bin', 'weights\n');
  box.commit('Model');

  await box.ran('trainer', 'grep -q weights model.bin && echo better > model.bin');
  await box.run('merge', 'trainer');
  expect([box.read('model.bin'), box.git('show', 'main:model.bin').split(' ')[0]]).toEqual(['better\n', 'version']);

  await box.attempt(['new', 'light', '--', 'cat'], { env: { GIT_LFS_SKIP_SMUDGE: '1' } });
  expect(box.read(box.in('light', 'model.bin'))).toMatch(/^version /);

  rmSync(join(box.bin, 'git-lfs'));
  box.script('git-lfs', 'echo "git-lfs: not found" >&2; exit 127');
  const result = await box.attempt(['new', 'heavy']);
  expectRefusal(result, 'could not make a worktree', 'filter');
  expect([result.stderr.includes('git-lfs'), box.branches().includes('worktree-heavy')]).toEqual([true, false]);
});
