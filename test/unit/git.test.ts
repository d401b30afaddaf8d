import { queryObjects } from 'node:v8';
import { expect } from 'vitest';
import { Git } from '../../src/git/git.ts';
import { test } from '../support/scenario.ts';

const CALLS = 40;

test('a finished git command leaves no promise behind', async ({ box }) => {
  const git = Git.around(box.repo, box.env);
  await git.run(['version']);
  const before = queryObjects(Promise);
  for (let call = 0; call < CALLS; call++) await git.run(['version']);
  expect(queryObjects(Promise) - before).toBeLessThan(CALLS);
});

test('output that comes after git has exited is still read', async ({ box }) => {
  // The loop ends when its parent, which is git, has been waited for.
  const late = '!git=$PPID; (while kill -0 $git 2>/dev/null; do :; done; seq 100000; echo said >&2) & echo first';
  box.git('config', 'alias.late', late);
  const { exitCode, stdout, stderr } = await Git.around(box.repo, box.env).attempt(['late']);
  const lines = stdout.trimEnd().split('\n');
  expect([exitCode, lines[0], lines.length, stderr]).toEqual([0, 'first', 100_001, 'said\n']);
});
