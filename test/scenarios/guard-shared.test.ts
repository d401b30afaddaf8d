import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { agentIn, Caller } from '../support/guard.ts';
import { DENIED, PASSED } from '../support/guard-shared-commands.ts';
import { addOrigin } from '../support/landing.ts';
import { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

function addOriginWithDevelop(box: Sandbox): string {
  const origin = addOrigin(box);
  box.git('push', '--quiet', '-u', 'origin', 'main', 'main:develop');
  return origin;
}

describe('a command that reaches what all worktrees share', () => {
  let shop: Sandbox;
  let agent: Caller;

  // Nothing is run, so one project serves every row.
  beforeAll(async () => {
    shop = new Sandbox();
    const origin = addOriginWithDevelop(shop);
    const [clone, other] = [join(shop.folder, 'clone'), join(shop.folder, 'other')];
    shop.git('-C', origin, 'branch', 'unseen', 'main');
    shop.git('remote', 'add', 'forge', 'git@forge.invalid:us/shop.git');
    shop.git('branch', 'docs');
    shop.git('tag', 'v1');
    shop.git('clone', '--quiet', origin, clone);
    shop.git('init', '--quiet', other);
    shop.git('-C', other, 'remote', 'add', 'origin', 'https://forge.invalid/them/tool');
    for (const name of ['a', 'b']) await shop.idle(name);
    agent = new Caller(shop, shop.in('a'), { MAIN: shop.repo, CLONE: clone, OTHER: other });
  });
  afterAll(() => shop.dispose());

  test.for(Object.entries(DENIED))('is denied with "%s"', async ([reason, commands]) => {
    for (const command of commands) expect.soft((await agent.shell(command)) ?? 'passed', command).toContain(reason);
  });

  test.for(Object.entries(PASSED))('passes if it %s', async ([, commands]) => {
    for (const command of commands) expect.soft(await agent.shell(command), command).toBeUndefined();
  });
});

test("a bare push is denied when the user's settings send it to the target", async ({ box }) => {
  addOriginWithDevelop(box);
  const agent = await agentIn(box);
  box.gitIn('a', 'branch', '--set-upstream-to', 'origin/main');
  box.git('config', '--global', 'push.default', 'upstream');
  box.commit('Work', box.in('a'));
  expect(box.gitIn('a', 'push', '--dry-run', '--porcelain')).toContain('worktree-a:refs/heads/main');
  expect(await agent.shell('git push')).toContain('the branch main on the remote');
});

test('a branch that the session published under a new name stays its own', async ({ box }) => {
  addOriginWithDevelop(box);
  const agent = await agentIn(box);
  box.commit('Work', box.in('a'));
  expect(await agent.shell('git push origin HEAD:fix')).toContain('--force-with-lease=NAME: origin HEAD:NAME');
  box.gitIn('a', 'push', '--force-with-lease=fix:', 'origin', 'HEAD:fix');
  expect(await agent.shell('git push --force origin HEAD:fix')).toBeUndefined();
});

test('the push that a denial offers cannot move a branch that exists', async ({ box }) => {
  addOriginWithDevelop(box);
  box.commit('Work');
  expect(() => box.git('push', '--force-with-lease=develop:', 'origin', 'HEAD:develop')).toThrow('stale info');
});

test('rebase.updateRefs denies a rebase only when it would take another branch along', async ({ box }) => {
  const agent = await agentIn(box);
  box.git('config', '--global', 'rebase.updateRefs', 'true');
  box.commit('Work', box.in('a'));
  expect(await agent.shell('git rebase main')).toBeUndefined();
  box.git('branch', 'saved', 'worktree-a');
  expect(await agent.shell('git rebase main')).toMatch(/the branch saved.*--no-update-refs/);
  expect(await agent.shell('git rebase --no-update-refs main')).toBeUndefined();
});

test("git config --worktree passes where git keeps each worktree's settings apart", async ({ box }) => {
  const agent = await agentIn(box);
  box.git('config', 'extensions.worktreeConfig', 'true');
  expect(await agent.shell('git config --worktree user.name x')).toBeUndefined();
  expect(await agent.shell('git -C ../../.. config --worktree user.name x')).toContain("git's settings");
});

test("a subagent may push its own worktree's branch, but not reset the target", async ({ box }) => {
  const agent = await agentIn(box);
  const subagent = { agent_id: 'a1', cwd: join(box.repo, '.claude/worktrees/agent-a1') };
  box.git('worktree', 'add', '--quiet', '-b', 'helper', subagent.cwd);
  expect(await agent.shell('git push -u origin HEAD', subagent)).toBeUndefined();
  expect(await agent.shell('git checkout -B main', subagent)).toContain('the branch main');
});

test('a setting on the command line runs no program inside the guard', async ({ box }) => {
  const agent = await agentIn(box);
  box.script('monitor', 'echo >> "$HOME/ran"');
  await agent.shell('git -c core.fsmonitor=monitor -c core.pager=monitor -c alias.x="checkout gone.txt" x');
  expect(box.has(join(box.home, 'ran'))).toBe(false);
});

test.for(['GEMINI.md', '.codex/config.toml', 'opencode.json', 'src/AGENTS.override.md'])(
  'a write may go through the link to %s',
  async (file, { box }) => {
    box.write('.git/info/exclude', `${file}\n`);
    box.write(file, '{}');
    const agent = await agentIn(box);
    expect(realpathSync(box.in('a', file))).toBe(join(box.repo, file));
    expect(await agent.write(file)).toBeUndefined();
  },
);
