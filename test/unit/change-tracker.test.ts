import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Git } from '../../src/git/git.ts';
import { type Changes, readChanges } from '../../src/git/snapshot/changes.ts';
import { ChangeTracker } from '../../src/worktree/status/change-tracker.ts';
import { test } from '../support/scenario.ts';

const listOf = ({ edited, untracked }: Changes) =>
  [...edited.map(({ path, deleted }) => `${deleted ? 'D' : 'M'} ${path}`), ...untracked].sort();

test('asking only about touched paths gives what asking about all would', async ({ box }) => {
  const git = Git.around(box.repo, box.env);
  const tracker = new ChangeTracker();
  const at = (path: string) => join(box.repo, path);
  const steps: [touched: string[], act: () => void][] = [
    [['app.txt'], () => box.write('app.txt', 'edited\n')],
    [['*', '--all'], () => ['*', '--all'].map((name) => box.write(name, 'odd name\n'))],
    [['new'], () => box.write('new/deep/file', 'new\n')],
    [['src', 'lib'], () => renameSync(at('src'), at('lib'))],
    [['src'], () => symlinkSync('lib', at('src'))],
    [['src/lib.txt'], () => box.write('src/lib.txt', 'through the link\n')],
    [['new'], () => rmSync(at('new'), { recursive: true })],
    [['.env'], () => box.write('.env', 'ignored\n')],
    [['.gitignore'], () => box.write('.gitignore', 'lib\n')],
    [['nested'], () => box.git('init', '--quiet', 'nested')],
    [['nested/file'], () => box.write('nested/file', 'inside\n')],
    [['nested'], () => rmSync(at('nested'), { recursive: true })],
  ];
  await tracker.read(git);
  for (const [touched, act] of steps) {
    act();
    expect(listOf(await tracker.read(git, touched)), `${touched}`).toEqual(listOf(await readChanges(git)));
  }
  box.write('unnamed', '');
  expect((await tracker.read(git, ['app.txt'])).untracked).not.toContain('unnamed');
  expect((await tracker.read(git)).untracked).toContain('unnamed');
});
