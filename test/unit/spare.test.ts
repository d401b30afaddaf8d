import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { lacksRoom } from '../../src/os/disk-room.ts';
import { programRunner } from '../../src/server/checks/run-program.ts';
import { createWorktree } from '../../src/worktree/create/create.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { repositoryFor } from '../../src/worktree/repository.ts';
import { makeSpare } from '../../src/worktree/spare/make.ts';
import { WorktreeStore } from '../../src/worktree/store/worktree-store.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { filesIn, missing, need, stateOf, test } from '../support/scenario.ts';
import { sh } from '../support/setting-up.ts';
import { inodeOf, SPARE } from '../support/spare.ts';
import { HUSKY } from '../support/tools.ts';

/** Makes a spare of HEAD. `create` then makes a worktree, checks it against git's own, and says if it was the spare. */
async function spareOf(box: Sandbox) {
  const { project } = await locateProject(box.repo, box.env);
  mkdirSync(project.stateDir, { recursive: true });
  const repository = repositoryFor(project, await WorktreeStore.load(project), box.env);
  const run = programRunner({ env: box.env, signal: new AbortController().signal });
  await makeSpare(repository, box.git('rev-parse', 'HEAD'), run);
  const inode = inodeOf(join(box.repo, SPARE, 'app.txt'));
  const describeCheckout = (top: string) => ({
    ...stateOf(box, top),
    modes: readdirSync(top, { recursive: true, encoding: 'utf8' })
      .sort()
      .map((path) => [path, lstatSync(join(top, path)).mode]),
  });
  const create = async (name = 'ours'): Promise<'spare' | 'fresh'> => {
    const start = { commit: box.git('rev-parse', 'HEAD'), target: 'main' };
    const { path } = await createWorktree(repository, {
      name,
      start,
      branchPrefix: 'w-',
      worktreeDir: box.in(''),
      spare: true,
    });
    const gits = join(box.folder, `gits-${name}`);
    box.git('worktree', 'add', '--quiet', '--detach', gits);
    expect(describeCheckout(path)).toEqual(describeCheckout(gits));
    return inodeOf(join(path, 'app.txt')) === inode ? 'spare' : 'fresh';
  };
  return { create };
}

const inSpare = (box: Sandbox, path: string): string => join(box.repo, SPARE, path);
const CRLF = '*.txt eol=crlf\n';

describe.concurrent('a worktree equals a fresh checkout', () => {
  test('from a spare of a far commit, after git clean, prune and gc', async ({ box }) => {
    box.write('folder/deep/file', 'file\n');
    box.write('file', 'file\n');
    box.write('script', 'script\n');
    symlinkSync('file', join(box.repo, 'link'));
    box.commit('Before');
    box.git('update-index', '--add', '--cacheinfo', `160000,${box.git('rev-parse', 'HEAD')},module`);
    box.git('commit', '--quiet', '-m', 'A submodule');
    const { create } = await spareOf(box);
    box.git('rm', '-r', '--quiet', 'folder', 'file', 'link', 'src', 'module');
    for (const path of ['folder', 'file/now a folder', 'link']) box.write(path, 'changed\n');
    chmodSync(join(box.repo, 'script'), 0o755);
    box.commit('After');
    for (const command of ['clean -xdff', 'worktree prune', 'gc --quiet --prune=now']) box.git(...command.split(' '));
    expect(await create()).toBe('spare');
  });

  test('for both of two that want the spare at once', async ({ box }) => {
    const { create } = await spareOf(box);
    expect((await Promise.all([create('one'), create('two')])).sort()).toEqual(['fresh', 'spare']);
  });

  test('with filters, whose files the spare never holds', async ({ box, skip }) => {
    need(box, 'git-crypt', skip);
    box.git('crypt', 'init');
    box.write('src/.gitattributes', 'secret filter=git-crypt\n');
    box.write('src/secret', 'word\n');
    box.commit('A secret');
    const { create } = await spareOf(box);
    expect(Object.keys(filesIn(inSpare(box, 'src')))).toEqual(['.gitattributes', 'lib.txt']);
    // Git's own worktree needs the key too.
    box.git('config', 'filter.git-crypt.smudge', `GIT_DIR='${box.repo}/.git' git-crypt smudge`);
    box.git('config', 'filter.git-crypt.clean', `GIT_DIR='${box.repo}/.git' git-crypt clean`);
    expect([await create(), box.read(box.in('ours', 'src/secret'))]).toEqual(['spare', 'word\n']);
  });

  test.for<[string, (box: Sandbox) => unknown]>([
    ['.gitattributes has changed', (box) => [box.write('src/.gitattributes', CRLF), box.commit('Rules')]],
    ['info/attributes has changed', (box) => box.write('.git/info/attributes', CRLF)],
    ["the user's attributes have changed", (box) => box.write(join(box.home, '.config/git/attributes'), CRLF)],
    ['core.autocrlf has changed', (box) => box.git('config', 'core.autocrlf', 'true')],
    ['the checkout has become sparse', (box) => box.git('sparse-checkout', 'set', 'docs')],
    ['an ignored file was put in the spare', (box) => box.write(inSpare(box, 'src/.env'), 'KEY=1\n')],
    ['a mode in the spare was changed', (box) => chmodSync(inSpare(box, 'app.txt'), 0o600)],
    [
      'a file in the spare was edited and given its old time',
      (box) => {
        const { atime, mtime } = statSync(inSpare(box, 'src/lib.txt'));
        box.write(inSpare(box, 'src/lib.txt'), 'LIB\n');
        utimesSync(inSpare(box, 'src/lib.txt'), atime, mtime);
      },
    ],
    ["the spare's files are gone", (box) => rmSync(inSpare(box, ''), { recursive: true })],
    ["the spare's index is damaged", (box) => box.write(inSpare(box, '../index'), 'damaged'.repeat(20))],
  ])('when %s', async ([, change], { box }) => {
    const { create } = await spareOf(box);
    change(box);
    expect(await create()).toBe('fresh');
  });
});

test.for([
  ['a small disk that is half free', 8, 4, false],
  ['a large disk with a twentieth free', 1000, 50, false],
  ['a large disk with 5 GB free', 1000, 5, true],
  ['a tiny disk that is empty', 0.1, 0.1, true],
] as const)('room on %s', ([, gigabytes, free, isLacking]) => {
  const disk = { bsize: 1000, blocks: gigabytes * 1e6, bavail: free * 1e6, files: 0, ffree: 0 };
  expect(lacksRoom(disk)).toBe(isLacking);
});

test('a disk that is running out of inodes lacks room', () => {
  expect(lacksRoom({ bsize: 1000, blocks: 1e9, bavail: 1e9, files: 1000, ffree: 50 })).toBe(true);
});

describe.concurrent('with a post-checkout hook', () => {
  test("that is Git LFS's own, the spare is used", async ({ box, skip }) => {
    need(box, 'git-lfs', skip);
    box.git('lfs', 'install');
    expect([box.has('.git/hooks/post-checkout'), await (await spareOf(box)).create()]).toEqual([true, 'spare']);
  });

  test.for([
    ['no script', 'spare'],
    ['a script', 'fresh'],
    ['a script that only the commit has', 'fresh'],
  ])("that is husky's, and %s, the checkout is the %s one", async ([script, expected], { box, skip }) => {
    if (!box.has(HUSKY)) missing('husky', skip);
    sh(box, `node '${HUSKY}'`);
    if (script !== 'no script') box.write('.husky/post-checkout', 'true\n');
    box.commit('Hooks');
    if (script.includes('only')) rmSync(join(box.repo, '.husky/post-checkout'));
    expect(await (await spareOf(box)).create()).toBe(expected);
  });
});
