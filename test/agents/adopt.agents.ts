import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { AGENTS, reaches, test } from './support/agents.ts';

test('a worktree of "claude --worktree" is adopted with its conversation, and outlasts that', async ({
  box,
  model,
  install,
}) => {
  install('claude', AGENTS.claude.automatic);
  const path = join(box.repo, '.claude/worktrees/heron');
  const args = ['--worktree', 'heron', '--print', 'Remember the heron'];
  const running = promisify(execFile)(join(box.bin, 'claude'), args, { cwd: box.repo, env: box.env });
  running.child.stdin.end();
  await running;
  expect(box.git('worktree', 'list', '--porcelain')).toContain('locked claude');

  await box.run('adopt', path, '--prompt', 'Remember the otter');
  expect((await model.hears('Remember the otter')).text).toContain('Remember the heron');
  await reaches(box, 'heron', 'idle');
  expect(await box.session('heron')).toMatchObject({ path, branch: 'worktree-heron', guarded: true });

  // By itself, Claude Code would now remove a worktree with no changes, and its branch.
  const leave = () => box.run('send', 'heron', '/exit').then(() => reaches(box, 'heron', 'exited'));
  await leave();
  await box.run('resume', 'heron');
  await reaches(box, 'heron', 'idle');
  await leave();
  box.write(join(path, 'work.txt'), 'work\n');
  expect(await box.run('merge', 'heron')).toContain('is cleaned up, and its branch worktree-heron stays');
  expect([box.read('work.txt'), box.branches()]).toEqual(['work\n', ['main', 'worktree-heron']]);
});
