import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Git } from '../../src/git/git.ts';
import { readChanges, readUntracked } from '../../src/git/snapshot/changes.ts';
import { test } from '../support/scenario.ts';

test('the quick list of untracked and ignored files is that of a whole status', async ({ box }) => {
  box.write('notes/tracked', '');
  box.git('add', '--force', 'notes/tracked');
  const ignored = [
    '.env',
    'only/.env',
    'src/.env',
    'src/node_modules/a/b',
    'new/node_modules/c',
    'notes/a',
    'notes/b/c',
  ];
  for (const path of [...ignored, 'new/deep/file', 'src/[odd]*', ':(top)', 'nested/file']) box.write(path, '');
  box.git('init', '--quiet', 'nested');
  box.git('init', '--quiet', 'node_modules');
  symlinkSync('src', join(box.repo, 'link'));
  const git = Git.around(box.repo, box.env);
  const whole = await readChanges(git, true);
  expect(whole.ignored).toContain('only/.env');
  expect(await readUntracked(git)).toEqual({ untracked: whole.untracked, ignored: whole.ignored });
});
