import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { agentIn, Caller, patchOf } from '../support/guard.ts';
import { CHECKOUT, type Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';

const SILENT = { code: 0, stdout: '', stderr: '' };
const NO_VARIABLES = { SPINNEY_WORKTREE: undefined, SPINNEY_PROJECT: undefined, SPINNEY_STATE_DIR: undefined };

async function agentWithLinks(box: Sandbox): Promise<Caller> {
  box.settings({ envFiles: 'link' });
  for (const file of ['CLAUDE.md', 'AGENTS.md', '.mcp.json', '.claude/settings.json', '.env']) box.write(file, '{}');
  const agent = await agentIn(box);
  await box.until('running', 'a');
  return agent;
}

test('each agent is denied in its own dialect, with the server stopped, and hears nothing otherwise', async ({
  box,
}) => {
  const agent = await agentIn(box);
  box.write(box.in('a', 'work.txt'), 'keeps the worktree');
  await box.run('server', 'stop');
  const input = { file_path: join(box.repo, 'src/lib.txt'), content: 'x'.repeat(300_000) };
  const reason =
    `Spinney denied this. ${input.file_path} is in the main checkout (${box.repo}), which this session may not ` +
    `change. Write to ${box.in('a', 'src/lib.txt')} instead.`;

  const claude = agent.run(agent.payload('Write', input));
  expect(JSON.parse(claude.stdout)).toEqual({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  });
  const gemini = agent.run(agent.payload('write_file', input, { hook_event_name: 'BeforeTool' }));
  expect(JSON.parse(gemini.stdout)).toEqual({ decision: 'deny', reason });
  expect([claude.code, gemini.code]).toEqual([0, 0]);
  expect(agent.run(agent.payload('Write', { file_path: 'new/file.txt' }))).toEqual(SILENT);
  expect(agent.run(agent.payload('WebSearch', { query: 'x' }))).toEqual(SILENT);
});

test('what cannot be checked is blocked', async ({ box }) => {
  const agent = await agentIn(box);
  const write = agent.payload('Write', { file_path: 'x' });
  const broken = [{ hook_event_name: 'Other' }, { tool_name: 7 }, { cwd: 'here' }].map((bad) => ({ ...write, ...bad }));
  for (const payload of ['', '{"secret', 'null', '[]', ...broken]) {
    const result = agent.run(payload);
    expectRefusal(result, 'so it is blocked', 'Try it again', 2);
    expect(result.stderr).not.toContain('secret');
  }
  for (const input of [undefined, 'x', {}, { file_path: '' }, { file_path: ['x'] }]) {
    expect(await agent.ask('Edit', input)).toContain('names no file');
  }
  expect(await agent.ask('apply_patch', { command: patchOf('+x') })).toContain('names no file');

  symlinkSync('nowhere', box.in('a', 'broken'));
  symlinkSync('loop', box.in('a', 'loop'));
  expect(await agent.write('broken')).toContain('is a broken link');
  expect(await agent.write('loop/x')).toContain('is a link that loops');
  for (const path of ['app.txt/x', 'app.txt/../x']) expect(await agent.write(path)).toContain('a part of it is a file');
  expect(await agent.write('a\0b')).toContain('NUL');
  expect(await agent.write('x'.repeat(300))).toContain('ENAMETOOLONG');

  const install = join(box.folder, 'install');
  for (const part of ['bin', 'dist', 'package.json']) {
    cpSync(join(CHECKOUT, part), join(install, part), { recursive: true });
  }
  const damaged = join(install, 'bin/spinney.js');
  box.write(join(install, 'dist/guard.cjs.v8'), 'from another release of V8');
  expect(agent.run(agent.payload('Bash', { command: 'rm -rf .' }), damaged).stdout).toContain('"deny"');
  rmSync(join(install, 'dist/guard-shell.cjs'));
  expect(agent.run(write, damaged)).toEqual(SILENT);
  expectRefusal(agent.run(agent.payload('Bash', { command: 'ls' }), damaged), 'so it is blocked', 'Try it again', 2);
  rmSync(join(install, 'dist/guard.cjs'));
  expectRefusal(agent.run(write, damaged), 'cannot start', 'Install', 2);

  mkdirSync(join(box.repo, '.git/worktrees/unreadable/gitdir'), { recursive: true });
  expectRefusal(agent.run(write), 'EISDIR', 'Try it again', 2);
});

test('every write tool is kept from the main checkout, git, and worktrees wherever they lie', async ({ box }) => {
  const agent = await agentIn(box);
  await box.idle('a-2');
  const byHand = [join(box.folder, 'far'), box.in('a', 'inner'), join(box.repo, '.claude/worktrees/w')];
  for (const path of [...byHand, join(box.folder, 'was')]) box.git('worktree', 'add', '--quiet', '--detach', path);
  renameSync(join(box.folder, 'was'), join(box.folder, 'moved'));
  symlinkSync(box.repo, box.in('a', 'up'));
  symlinkSync(join(box.repo, 'src'), join(box.home, 'shortcut'));

  const denied = {
    'the main checkout': [join(box.repo, 'new/x'), '../../../app.txt', 'up/app.txt', '~/shortcut/x', '../unmade/x'],
    "git's own data": [join(box.repo, '.git/config'), join(box.repo, '.git/worktrees/a/spinney.json'), '.git'],
    'another worktree': ['../a-2/x', ...[...byHand, join(box.folder, 'moved')].map((path) => join(path, 'x'))],
  };
  const passed = ['x', 'up/.spinney/worktrees/a/x', '.github/x', `${box.repo}-2/x`, join(box.folder, 'was/x')];
  const calls = (path: string): [string, object][] => [
    ...['Write', 'Edit', 'MultiEdit', 'write_file', 'replace'].map((tool) => [tool, { file_path: path }]),
    ['NotebookEdit', { notebook_path: path }],
    ['MultiEdit', { file_path: 'fine', edits: [{ file_path: path }] }],
    ...['Add File', 'Update File', 'Delete File', 'Move to'].map((header) => [
      'apply_patch',
      { command: patchOf('*** Update File: fine', `  *** ${header}: ${path} \r`, '*** Add File: fine-too') },
    ]),
  ];
  for (const [place, paths] of Object.entries(denied)) {
    for (const call of paths.flatMap(calls)) expect(await agent.ask(...call), JSON.stringify(call)).toContain(place);
  }
  for (const call of passed.flatMap(calls)) expect(await agent.ask(...call), JSON.stringify(call)).toBeUndefined();
});

test('both readings of ".." must be in bounds, and a deleted link counts where it lies', async ({ box }) => {
  const agent = await agentIn(box);
  symlinkSync(join(box.repo, 'src'), box.in('a', 'shallow'));
  box.write(box.in('a', 'one/two/x'), '');
  symlinkSync('one/two', box.in('a', 'deep'));
  expect(await agent.write('shallow/../x')).toContain(`leads to ${box.repo}/x`);
  expect(await agent.write('deep/../../x')).toContain('the main checkout');
  expect(await agent.write('deep/../x')).toBeUndefined();

  const link = join(box.repo, 'into-a');
  symlinkSync(box.in('a', 'app.txt'), link);
  const patch = (...lines: string[]) => agent.ask('apply_patch', { command: patchOf(...lines) });
  expect(await patch(`*** Update File: ${link}`)).toBeUndefined();
  expect(await patch(`*** Delete File: ${link}`)).toContain('the main checkout');
  expect(await patch(`*** Update File: ${link}`, '*** Move to: x')).toContain('the main checkout');
});

test("agent files may be written through Spinney's links, and by no other way", async ({ box }) => {
  const agent = await agentWithLinks(box);
  for (const path of ['CLAUDE.md', 'AGENTS.md', '.mcp.json', '.claude/settings.json', '.claude/new/x.md']) {
    expect(await agent.write(path), path).toBeUndefined();
    expect(await agent.write(join(box.repo, path))).toContain('the main checkout');
  }
  symlinkSync('CLAUDE.md', box.in('a', 'alias'));
  symlinkSync(join(box.repo, '.claude'), box.in('a', 'src/.claude'));
  symlinkSync('../src', join(box.repo, '.claude/out'));
  for (const path of ['alias', 'src/.claude/x', '.claude/../app.txt', '.claude/out/lib.txt']) {
    expect(await agent.write(path), path).toContain('the main checkout');
  }
  box.git('worktree', 'add', '--quiet', '--detach', '.claude/worktrees/w');
  expect(await agent.write('.claude/worktrees/w/x')).toContain('another worktree');

  rmSync(box.in('a', 'AGENTS.md'));
  symlinkSync(join(box.repo, 'CLAUDE.md'), box.in('a', 'AGENTS.md'));
  expect(await agent.write('AGENTS.md')).toContain('the main checkout');
});

test('a link inside a tracked .claude is exempt, and one that the agent made under a shared name is not', async ({
  box,
}) => {
  box.write('.claude/settings.json', '{}');
  box.commit('Settings');
  box.write('.claude/settings.local.json', '{}');
  const agent = await agentIn(box);
  await box.until('running', 'a');
  box.write('CLAUDE.md', '');
  symlinkSync(join(box.repo, 'CLAUDE.md'), box.in('a', 'CLAUDE.md'));
  expect(box.read(box.in('a', '.claude/settings.local.json'))).toBe('{}');
  expect(await agent.write('.claude/settings.local.json')).toBeUndefined();
  expect(await agent.write('CLAUDE.md')).toContain('that is not a link');
});

test('a linked .env is denied until the command in the denial has been run', async ({ box }) => {
  const agent = await agentWithLinks(box);
  expect(await agent.write('.env')).toMatch(/spinney unlink \.env$/);
  await box.run('-C', agent.worktree, 'unlink', '.env');
  expect(await agent.write('.env')).toBeUndefined();
});

test('without variables the worktree is found by its marker, and elsewhere all passes', async ({ box }) => {
  const { worktree } = await agentWithLinks(box);
  const agent = new Caller(box, worktree, NO_VARIABLES);
  const target = join(box.repo, 'app.txt');
  box.write('.git/spinney/worktrees.json', '{damaged');
  expect(await agent.write(target, { cwd: join(worktree, 'src') })).toContain('the main checkout');
  expect(await agent.write('CLAUDE.md')).toBeUndefined();
  for (const cwd of [box.repo, box.home]) expect(await agent.write(target, { cwd })).toBeUndefined();
});

test('the bounds hold when the agent has left its worktree, or the .git file is gone', async ({ box }) => {
  const agent = await agentIn(box);
  expect(await agent.write('app.txt', { cwd: box.repo })).toContain('the main checkout');
  rmSync(box.in('a', '.git'));
  expect(await agent.write('../../../app.txt')).toContain('the main checkout');
});

test('a subagent may write in the worktree that Claude Code made for it, and in no other', async ({ box }) => {
  const agent = await agentIn(box);
  await box.idle('b');
  const [own, sibling, users] = ['agent-a1', 'agent-b2', 'mine'].map((name) => `${box.repo}/.claude/worktrees/${name}`);
  for (const path of [own, sibling, users]) box.git('worktree', 'add', '--quiet', '--detach', path);
  const subagent = { agent_id: 'a1', cwd: own };

  expect(await agent.write('x', subagent)).toBeUndefined();
  expect(await agent.write(box.in('a', 'x'), subagent)).toBeUndefined();
  expect(await agent.write(join(box.repo, 'x'), subagent)).toContain(`Write to ${own}/x instead`);
  expect(await agent.write('.git', subagent)).toContain("git's own data");
  for (const other of [sibling, box.in('b')]) expect(await agent.write(`${other}/x`, subagent)).toContain('another');
  for (const cwd of [users, box.in('b')]) expect(await agent.write('x', { ...subagent, cwd })).toContain('another');
  expect(await agent.write('x', { cwd: own })).toContain('another worktree');
});

test('a bare layout is guarded', async ({ box }) => {
  const bare = join(box.folder, 'shop.git');
  box.git('clone', '--quiet', '--bare', box.repo, bare);
  box.git('-C', bare, 'worktree', 'add', '--quiet', '../trunk', 'main');
  box.projects.push(bare);
  const { path } = await box.idle('a', '-C', bare);
  for (const variables of [NO_VARIABLES, { SPINNEY_PROJECT: bare, SPINNEY_STATE_DIR: join(bare, 'spinney') }]) {
    const agent = new Caller(box, path, variables);
    expect(await agent.write('x')).toBeUndefined();
    expect(await agent.write(join(box.folder, 'x'))).toBeUndefined();
    expect(await agent.write(join(bare, 'config'))).toContain("git's own data");
    expect(await agent.write(join(box.folder, 'trunk/x'))).toContain('another worktree');
  }
});

test('worktrees that a hook made without git are guarded', async ({ box }) => {
  rmSync(join(box.repo, '.git'), { recursive: true });
  box.settings({ hooks: { WorktreeCreate: 'mkdir "$HOME/$$" && echo "$HOME/$$"' } });
  const [a, b] = [await box.idle('a'), await box.idle('b')];
  const projects = join(box.home, '.local/state/spinney/projects');
  const agent = new Caller(box, a.path, { SPINNEY_STATE_DIR: join(projects, readdirSync(projects)[0]) });
  expect(await agent.write('x')).toBeUndefined();
  expect(await agent.write(join(box.repo, 'x'))).toContain('the main checkout');
  expect(await agent.write(join(b.path, 'x'))).toContain('another worktree');
});
