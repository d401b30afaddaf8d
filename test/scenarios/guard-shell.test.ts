import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { agentIn, Caller } from '../support/guard.ts';
import { DENIED, PASSED } from '../support/guard-commands.ts';
import { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

describe('a command line', () => {
  let shop: Sandbox;
  let agent: Caller;

  // Nothing is run, so one project serves every row.
  beforeAll(async () => {
    shop = new Sandbox();
    for (const file of ['deleted.txt', 'docs/guide.md']) shop.write(file, '');
    shop.commit('More');
    shop.settings({ envFiles: 'link' });
    for (const file of ['.env', 'CLAUDE.md', '.claude/settings.json']) shop.write(file, '');
    shop.git('branch', 'docs');
    shop.git('config', 'alias.co', 'checkout');
    shop.git('config', 'alias.st', 'status');
    for (const name of ['a', 'b']) await shop.idle(name);
    await shop.until('running', 'a');
    const [other, far] = [join(shop.folder, 'other'), join(shop.folder, 'far')];
    for (const path of [other, shop.in('a', 'vendor/lib')]) shop.git('clone', '--quiet', shop.repo, path);
    shop.git('worktree', 'add', '--quiet', '--detach', far);
    for (const file of ['node_modules/x/index.js', 'build/out.js', 'debug.log']) shop.write(shop.in('a', file), '');
    rmSync(shop.in('a', 'deleted.txt'));
    symlinkSync(shop.repo, shop.in('a', 'up'));
    symlinkSync('nowhere', shop.in('a', 'broken'));
    agent = new Caller(shop, shop.in('a'), { MAIN: shop.repo, OTHER: other, FAR: far });
  });
  afterAll(() => shop.dispose());

  test.for(Object.entries(DENIED))('is denied with "%s"', async ([reason, commands]) => {
    for (const command of commands) expect.soft((await agent.shell(command)) ?? 'passed', command).toContain(reason);
  });

  test.for(Object.entries(PASSED))('passes if it %s', async ([, commands]) => {
    for (const command of commands) expect.soft(await agent.shell(command), command).toBeUndefined();
  });

  test("starts in Codex's cwd, or in Gemini's dir_path", async () => {
    const gemini = (command: string, dir_path: string) =>
      agent.run(agent.payload('run_shell_command', { command, dir_path }, { hook_event_name: 'BeforeTool' })).stdout;
    expect(JSON.parse(gemini('git commit -am x', '../../..'))).toMatchObject({ decision: 'deny' });
    expect(gemini('rm -rf *', 'build')).toBe('');
    expect(await agent.shell('git commit -am x', { cwd: shop.repo })).toContain('the main checkout');
    expect(await agent.shell('git reset --hard', { cwd: agent.env.OTHER })).toBeUndefined();
    expect(await agent.shell('rm -rf ../src', { cwd: shop.in('a', 'src') })).toContain('the current folder');
    expect(await agent.ask('Bash', {})).toContain('has no command');
  });

  test('that would take too long to follow is blocked', () => {
    const levels = Array.from({ length: 30 }, (_, level) => `f${level}() { f${level + 1}; f${level + 1}; }`);
    const { code, stderr } = agent.run(agent.payload('Bash', { command: `${levels.join('\n')}\nf0` }));
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('too long to follow') });
  });
});

test('git is started only to tell a file from a branch, or to look up an alias', async ({ box }) => {
  box.write(join(box.folder, 'spy/git'), '#!/bin/sh\necho "$1" >> "$HOME/asked"\nexit 1\n', 0o755);
  const spied = new Caller(box, (await box.idle('a')).path, { PATH: join(box.folder, 'spy') });
  await spied.write('x');
  await spied.shell('git status && git add -A && git commit -m x; git checkout -- app.txt; git reset --hard');
  expect(box.has(join(box.home, 'asked'))).toBe(false);
  await spied.shell('git checkout app.txt; git lg');
  expect(box.read(join(box.home, 'asked'))).toBe('rev-parse\nconfig\n');
});

test('once the .git file is gone, git commands that would reach the main checkout or prune are denied', async ({
  box,
}) => {
  const agent = await agentIn(box);
  rmSync(box.in('a', '.git'));
  expect(await agent.shell('git add -A')).toContain('the main checkout');
  expect(await agent.shell('git worktree prune')).toBeUndefined();
  rmSync(join(box.repo, '.git/worktrees/a/locked'));
  expect(box.git('-c', 'alias.say=!git worktree prune --dry-run 2>&1', 'say')).toContain('worktrees/a');
  expect(await agent.shell('git worktree prune')).toContain("forget a session's worktree");
  expect(await agent.shell('git worktree prune --dry-run')).toBeUndefined();
});

test("a subagent's commands are free in its own worktree only, and a plain session's anywhere", async ({ box }) => {
  const agent = await agentIn(box);
  const subagent = { agent_id: 'a1', cwd: join(box.repo, '.claude/worktrees/agent-a1') };
  box.git('worktree', 'add', '--quiet', '--detach', subagent.cwd);
  expect(await agent.shell('git reset --hard worktree-a && git commit -am x > log', subagent)).toBeUndefined();
  expect(await agent.shell('git -C ../../.. commit -am x', subagent)).toContain('the main checkout');
  expect(await agent.shell('git -C "$SPINNEY_WORKTREE" reset --hard', subagent)).toContain('throw away');
  const plain = new Caller(box, box.repo, { SPINNEY_WORKTREE: undefined });
  expect(await plain.shell('git reset --hard; rm -rf *; echo x > app.txt')).toBeUndefined();
});
