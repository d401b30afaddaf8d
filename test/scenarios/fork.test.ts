import { chmodSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';

test('a fork has the commits, index, edits and untracked files, and the original runs on untouched', async ({
  box,
}) => {
  box.git('branch', 'release');
  const { pid } = await box.idle('trunk', '--from', 'release');
  const at = (file: string) => box.in('trunk', file);
  box.write(at('committed.txt'), 'committed\n');
  box.write(at('doomed.txt'), 'doomed\n');
  box.commit('Work', at(''));
  box.write(at('app.txt'), 'staged\n');
  box.gitIn('trunk', 'add', 'app.txt');
  box.write(at('app.txt'), 'unstaged\r\n');
  box.gitIn('trunk', 'rm', '--quiet', '--cached', 'committed.txt');
  rmSync(at('doomed.txt'));
  box.gitIn('trunk', 'update-index', '--assume-unchanged', '.gitignore');
  box.write(at('.gitignore'), 'a hidden edit\n');
  box.write(at('tools/run.sh'), '#!/bin/sh\n');
  chmodSync(at('tools/run.sh'), 0o755);
  rmSync(at('src'), { recursive: true });
  symlinkSync('tools', at('src'));
  const before = stateOf(box, at(''));

  expect(await box.json('fork', 'trunk')).toMatchObject({
    name: 'trunk-2',
    agent: 'cat',
    state: 'running',
    branch: 'worktree-trunk-2',
    target: 'release',
    ahead: 1,
    locked: true,
  });
  expect(stateOf(box, box.in('trunk-2'))).toEqual(before);
  expect(statSync(box.in('trunk-2', 'tools/run.sh')).mode & 0o111).not.toBe(0);

  box.write(box.in('trunk-2', 'app.txt'), 'its own way\n');
  expect(stateOf(box, at(''))).toEqual(before);
  expect(isRunning(pid)).toBe(true);
});

test('a fork takes a name, and is refused in the middle of an operation', async ({ box }) => {
  await box.idle('trunk');
  expect((await box.json('fork', 'trunk', 'twig')).name).toBe('twig');
  expectRefusal(await box.attempt(['fork', 'trunk', 'twig']), 'already a session', 'another name');
  box.gitIn('trunk', 'bisect', 'start');
  expectRefusal(await box.attempt(['fork', 'trunk']), 'in the middle of a bisect', 'Finish or abort');
  expect(box.branches()).toEqual(['main', 'worktree-trunk', 'worktree-twig']);
});
