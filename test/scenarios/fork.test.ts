import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { commitJustBefore } from '../support/late-commit.ts';
import { expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';

/** Runs "git commit -a", which stops in its hooks until it is asked for a later stage. */
function heldCommit(box, cwd: string) {
  const stageFile = join(box.folder, 'stage');
  const stop = (stage: string) =>
    `[ -z "$HELD" ] || { : > '${stageFile}-${stage}'; while [ -e '${stageFile}-${stage}' ]; do sleep 0.01; done; }`;
  box.hook('pre-commit', stop('pre-commit'));
  box.hook('reference-transaction', `[ $1 = committed ] && grep -q refs/heads/ || exit 0\n${stop('committed')}`);
  const exit = once(spawn('git', ['commit', '-qam', 'Held'], { cwd, env: { ...box.env, HELD: '1' } }), 'exit');
  let held: string | undefined;
  return {
    async reaches(stage: string) {
      if (held) rmSync(held);
      held = `${stageFile}-${stage}`;
      await eventually(() => expect(existsSync(held)).toBe(true));
    },
    async ends() {
      rmSync(held);
      expect((await exit)[0]).toBe(0);
    },
  };
}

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

test('a commit that the agent makes during a fork is not taken back by the next one in the fork', async ({ box }) => {
  await box.idle('trunk');
  box.write(box.in('trunk', 'late.txt'), 'late\n');
  commitJustBefore(box, 'update-index', 'late.txt');

  await box.run('fork', 'trunk', 'twig');
  expect(box.gitIn('trunk', 'log', '-1', '--format=%s')).toBe('Late');
  expect(stateOf(box, box.in('twig'))).toEqual(stateOf(box, box.in('trunk')));
});

test('"git commit -a" holds up a fork only while HEAD has moved and the index has not', async ({ box }) => {
  await box.idle('trunk');
  box.write(box.in('trunk', 'app.txt'), 'edited\n');
  const commit = heldCommit(box, box.in('trunk'));

  await commit.reaches('pre-commit');
  await box.run('fork', 'trunk', 'early');
  expect(box.gitIn('early', 'diff', '--name-only')).toBe('app.txt');

  await commit.reaches('committed');
  expectRefusal(await box.attempt(['fork', 'trunk', 'midway']), 'at work in trunk', 'index.lock');

  await commit.ends();
  await box.run('fork', 'trunk', 'late');
  expect(stateOf(box, box.in('late'))).toEqual(stateOf(box, box.in('trunk')));
  expect(box.branches()).toEqual(['main', 'worktree-early', 'worktree-late', 'worktree-trunk']);
});
