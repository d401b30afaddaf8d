import { chmodSync, lstatSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectNoWorktrees, expectRefusal, filesIn, isRunning, need, stateOf, test } from '../support/scenario.ts';
import { ignoring, ready } from '../support/setting-up.ts';

const UNTIL_GO = 'until [ -e "$HOME/go" ] || [ ! -e "$HOME" ]; do sleep 0.05; done';
const go = (box) => box.write(join(box.home, 'go'), '');

async function exitCleanly(box, name: string): Promise<void> {
  await box.run('send', name, '\x04', '--no-enter');
  await box.until('exited', name);
}

test('.worktreeinclude copies what matches and is ignored, with modes and links, and nothing else', async ({ box }) => {
  box.settings({ envFiles: 'link' });
  ignoring(box, '.env*', 'secret/', 'certs/', 'node_modules/', '*.local');
  const files = [
    '.env',
    '.env.prod',
    'pkg/.env',
    'secret/a/naïve.txt',
    'certs/a.pem',
    'certs/a.log',
    'node_modules/p/.env',
    'untracked.txt',
    'CASE.local',
  ];
  for (const file of files) box.write(file, file);
  chmodSync(join(box.repo, '.env'), 0o600);
  box.write('secret/run.sh', '#!/bin/sh\n', 0o755);
  symlinkSync('a/naïve.txt', join(box.repo, 'secret/link'));
  box.write('app.txt', 'a local edit\n');
  box.write(
    '.worktreeinclude',
    '\ufeff.env*\r\n# why\r\n!.env.prod\r\nsecret/\r\ncerts/*.pem\r\nuntracked.txt\r\napp.txt\r\ncase.local\r\n',
  );

  await ready(box, 'full');

  expect(filesIn(box.in('full'))).toEqual({
    '.gitignore': box.read('.gitignore'),
    'app.txt': `${box.git('show', 'HEAD:app.txt')}\n`,
    'src/lib.txt': 'lib\n',
    '.env': '.env',
    '.env.prod': `-> ${join(box.repo, '.env.prod')}`,
    'pkg/.env': 'pkg/.env',
    'secret/a/naïve.txt': Buffer.from('secret/a/naïve.txt').toString('latin1'),
    'secret/link': '-> a/naïve.txt',
    'secret/run.sh': '#!/bin/sh\n',
    'certs/a.pem': 'certs/a.pem',
  });
  expect(['.env', 'secret/run.sh'].map((file) => statSync(box.in('full', file)).mode & 0o777)).toEqual([0o600, 0o755]);
  expect(await box.pane('full')).toContain('Copied 4 files.');

  await exitCleanly(box, 'full');
  expectNoWorktrees(box);
});

test('a pattern of * copies no other worktree, and never links node_modules', async ({ box }) => {
  await box.idle('sibling');
  box.git('worktree', 'add', '--quiet', '--detach', 'notes/by-hand');
  box.write('notes/plan.md', 'plan');
  symlinkSync(box.home, join(box.repo, 'node_modules'));
  box.write('.worktreeinclude', '*\n');
  await ready(box, 'greedy');
  expect(Object.keys(filesIn(box.in('greedy'))).sort()).toEqual([
    '.gitignore',
    'app.txt',
    'notes/plan.md',
    'src/lib.txt',
  ]);
  expect(box.has(box.in('greedy', '.spinney'))).toBe(false);
});

test('an edit to a copied file is work, and so is a new file beside it', async ({ box }) => {
  box.write('.env', 'A=1\n');
  box.write('notes/old.md', 'old\n');
  box.write('.worktreeinclude', '.env\nnotes/\n');
  await box.ran('editor', 'echo B=2 >> .env');
  await box.ran('writer', 'echo plan > notes/plan.md');
  expectRefusal(await box.attempt(['discard', 'editor']), 'holds 1 ignored file', '--yes');
  expectRefusal(await box.attempt(['discard', 'writer']), 'holds 1 ignored file', '--yes');
  expect(box.read('.env')).toBe('A=1\n');
});

test('envFiles links, copies or leaves out, and --no-setup does nothing at all', async ({ box }) => {
  box.write('src/.env', 'A=1\n');
  box.write('CLAUDE.md', 'rules\n');
  const env = (name: string) => filesIn(box.in(name))['src/.env'];
  for (const envFiles of ['link', 'copy', 'none']) {
    box.settings({ envFiles });
    await ready(box, envFiles);
  }
  box.settings({ setupCommand: 'echo > ran' });
  await ready(box, 'bare', '--no-setup');
  expect(['link', 'copy', 'none'].map(env)).toEqual([`-> ${join(box.repo, 'src/.env')}`, 'A=1\n', undefined]);
  expect(Object.keys(filesIn(box.in('bare'))).sort()).toEqual(['.gitignore', 'app.txt', 'src/lib.txt']);
});

test("links are no change, `git add -A` skips them, and the user's own ignores still hold", async ({ box }) => {
  ignoring(box, '.env', '.claude/');
  for (const file of ['.env', 'CLAUDE.md', 'AGENTS.md', '.mcp.json', '.claude/settings.json']) box.write(file, file);
  box.write(join(box.home, '.config/git/ignore'), '*.swp');
  const before = { ...stateOf(box), config: box.read('.git/config'), exclude: box.read('.git/info/exclude') };

  await box.ran('quiet', 'cat CLAUDE.md .claude/settings.json; git status --short');
  expect(await box.run('capture', 'quiet')).toBe('CLAUDE.md.claude/settings.json\n');
  expectNoWorktrees(box);

  await box.ran(
    'adder',
    'echo > a.swp; echo > new.txt; git add -A; git commit -qm new; git -C "$SPINNEY_PROJECT" status --short',
  );
  expect(box.gitIn('adder', 'show', '--name-only', '--format=')).toBe('new.txt');
  expect(await box.pane('adder')).toContain('?? CLAUDE.md');
  expect(await box.session('adder')).toMatchObject({ dirty: false, added: 1 });
  await box.run('fork', 'adder');
  expect(await box.session('adder-2')).toMatchObject({ dirty: false });
  expect(readlinkSync(box.in('adder-2', 'CLAUDE.md'))).toBe(join(box.repo, 'CLAUDE.md'));
  await box.run('discard', 'adder', 'adder-2', '--yes');
  expect({ ...stateOf(box), config: box.read('.git/config'), exclude: box.read('.git/info/exclude') }).toEqual(before);
});

test('links never land, even when they were committed by force', async ({ box }) => {
  for (const file of ['.env', 'CLAUDE.md']) box.write(file, 'precious\n');
  await box.ran('forceful', 'echo x > x.txt; git add --force .env CLAUDE.md x.txt; git commit -qm all || exit 1');
  await box.run('fork', 'forceful', 'twin');
  await box.run('stop', 'twin');
  await box.run('merge', 'twin');
  await box.run('discard', 'forceful', '--yes');
  expect(box.git('log', '--format=%s', '--name-only', 'main~..main')).toBe('all\n\nx.txt');
  expect(box.git('log', '--oneline', 'main', '--', '.env', 'CLAUDE.md')).toBe('');
  expect(box.git('ls-files')).toBe('.gitignore\napp.txt\nsrc/lib.txt\nx.txt');
  expect(filesIn(box.repo)).toMatchObject({ '.env': 'precious\n', 'CLAUDE.md': 'precious\n' });
  expectNoWorktrees(box);
});

test('a link that the agent has replaced with a file is its work', async ({ box }) => {
  box.write('CLAUDE.md', 'old\n');
  await box.ran('rewriter', 'rm CLAUDE.md; echo new > CLAUDE.md');
  expect(await box.session('rewriter')).toMatchObject({ dirty: true });
  expect(box.read('CLAUDE.md')).toBe('old\n');
});

test('of a partly tracked .claude only the missing entries are linked, and never its worktrees', async ({ box }) => {
  box.write('.claude/settings.json', 'tracked');
  box.write('.claude/commands/shared.md', 'tracked');
  box.commit('Claude');
  for (const file of ['settings.local.json', 'commands/mine.md', 'skills/a/SKILL.md', 'worktrees/x/file'])
    box.write(`.claude/${file}`, 'local');
  await ready(box, 'partial');
  const link = (path: string) => `-> ${join(box.repo, '.claude', path)}`;
  expect(filesIn(box.in('partial', '.claude'))).toEqual({
    'settings.json': 'tracked',
    'settings.local.json': link('settings.local.json'),
    'commands/shared.md': 'tracked',
    'commands/mine.md': link('commands/mine.md'),
    skills: link('skills'),
  });
  expect(await box.session('partial')).toMatchObject({ dirty: false });
});

test("unlink makes a link the worktree's own copy, which is work only once edited", async ({ box }) => {
  box.settings({ envFiles: 'link' });
  box.write('.env', 'A=1\n');
  box.write('.claude/rules.md', 'rules\n');
  await box.ran('copier', 'spinney unlink .env && spinney unlink .claude && test ! -L .env');
  expectNoWorktrees(box);

  await box.ran('changer', 'set -e; spinney unlink .env; spinney unlink .claude; echo B=2 >> .env; git status --short');
  expect([box.read(box.in('changer', '.env')), box.read('.env')]).toEqual(['A=1\nB=2\n', 'A=1\n']);
  expect(lstatSync(box.in('changer', '.claude')).isDirectory()).toBe(true);
  expect(await box.pane('changer')).toContain('?? .claude/');
  expectRefusal(
    await box.attempt(['unlink', 'app.txt'], { cwd: box.in('changer') }),
    'not a link that Spinney made',
    'no links',
  );
  expectRefusal(await box.attempt(['unlink', '.env']), "not in a session's worktree", 'Run this in the worktree');
});

test('what unlink copied does not land from a fork, though it was committed', async ({ box }) => {
  box.write('.claude/rules.md', 'private\n');
  const original = await ready(box, 'a');
  await box.run('-C', original, 'unlink', '.claude');
  box.write(join(original, 'work.txt'), 'work\n');
  box.commit('Everything', original);
  await box.run('fork', 'a', 'b');
  expect((await box.json('diff', 'b')).files.map(({ path }) => path)).toEqual(['work.txt']);
});

test("each worktree gets its own install, which is no change, and the main checkout's is untouched", async ({
  box,
  skip,
}) => {
  need(box, 'npm', skip);
  // Where the main checkout's packages are a trap.
  box.settings({ worktreeDir: '.spinney/worktrees' });
  box.write(join(box.home, '.npmrc'), 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n');
  box.write('package.json', '{"name": "shop", "workspaces": ["lib"]}');
  box.write('lib/package.json', '{"name": "lib", "version": "1.0.0"}');
  box.write('lib/index.js', 'module.exports = __dirname');
  ignoring(box, '.env');
  box.write('node_modules/sentinel', 'alive');

  await box.ran('tester', `node -p 'require("lib")'`);
  expect(await box.run('capture', 'tester')).toMatch(
    new RegExp(`Installing with npm[\\s\\S]*${box.in('tester', 'lib')}\\n`),
  );
  expectNoWorktrees(box);
  expect(filesIn(join(box.repo, 'node_modules'))).toEqual({ sentinel: 'alive' });

  await box.ran('regret', 'test -e node_modules/lib && echo x > x.txt');
  await box.run('discard', 'regret', '--yes');
  await box.run('undo');
  expect(box.has(box.in('regret', 'node_modules/lib'))).toBe(false);
  await box.run('resume', 'regret');
  expect(await box.run('wait', 'regret')).toBe('regret exited 0\n');
  expect(box.gitIn('regret', 'status', '--porcelain')).toBe('?? x.txt');
});

test('a package manager that is not installed is skipped aloud, and `install: false` runs none', async ({ box }) => {
  box.write('package.json', '{}');
  box.write('pnpm-lock.yaml', '');
  box.commit('pnpm');
  await box.ran('lacking', 'echo started');
  expect(await box.pane('lacking')).toContain('Skipped: pnpm is not on your PATH.\nstarted');
  box.settings({ install: false });
  await box.ran('unwilling', 'echo started');
  expect(await box.run('capture', 'unwilling')).toBe('started\n');
});

test('installs wait their turn, and hold up no other session', async ({ box }) => {
  box.script('pnpm', `echo "$SPINNEY_SESSION" >> "$HOME/installing"; ${UNTIL_GO}`);
  box.write('package.json', '{}');
  box.write('pnpm-lock.yaml', '');
  box.commit('pnpm');
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const name of names) expect(await box.idle(name)).toMatchObject({ state: 'setup', pid: null, locked: true });
  for (const name of ['e', 'f'])
    await eventually(async () => expect(await box.pane(name)).toContain('Waiting for other installs'));
  expect(await box.idle('unhindered', '--no-setup')).toMatchObject({ state: 'running' });
  expect(box.read(join(box.home, 'installing'))).not.toMatch(/[ef]/);

  await box.run('discard', 'e');
  await box.run('stop', 'a');
  go(box);
  await box.until('running', 'b', 'c', 'd', 'f');
});

test('setupCommand runs after approval, live in the pane, and what it ignores is no work', async ({ box }) => {
  box.write(
    '.spinney/project.json',
    JSON.stringify({ setupCommand: `echo "on $SPINNEY_PORT"; ${UNTIL_GO}; mkdir notes; echo > notes/built` }),
  );
  const refusal = await box.attempt(['new']);
  expectRefusal(refusal, '"setupCommand" in', 'spinney trust');
  expect(refusal.stderr).toContain('mkdir notes');
  expectNoWorktrees(box);

  await box.run('trust');
  const { port } = await box.idle('built');
  await eventually(async () => expect(await box.pane('built')).toContain(`\non ${port}`));
  const sending = box.run('send', 'built', 'for the program');
  go(box);
  await sending;
  await eventually(async () => expect(await box.pane('built')).toContain('for the program\nfor the program'));
  await exitCleanly(box, 'built');
  expectNoWorktrees(box);
});

test('a failed step shows its output, and offers to retry or carry on', async ({ box, open }) => {
  box.settings({
    setupCommand: 'echo try >> "$HOME/tries"; echo "no database $(wc -l < "$HOME/tries" | tr -d " ")"; exit 3',
  });
  const ui = await open({ args: ['-w', 'flaky', '--', 'sh', '-c', 'echo "agent $((6 * 7))"; cat'] });
  await ui.sees('no database 1', 'That failed with exit code 3.', 'Press r to retry', 'needs you');
  ui.type('r');
  await ui.sees(/no database 2[\s\S]*Press r to retry/);
  ui.type('s');
  await ui.sees('Leave this shell');
  ui.type('echo "in $(basename "$PWD")"; exit\r');
  await ui.sees(/in flaky[\s\S]*Press r to retry/);
  expect(ui.text).not.toContain('agent 42');
  ui.type('c');
  await ui.sees('agent 42', 'running');
});

test('the UI asks for trust, and then starts the session', async ({ box, open }) => {
  box.write('.spinney/project.json', '{"setupCommand": "echo approved-$((1 + 1))"}');
  const ui = await open();
  ui.press('n');
  ui.type('Trusting\r');
  await ui.sees('Trust .spinney/project.json?', 'echo approved-$((1 + 1))');
  ui.type('y');
  await ui.sees('┏ 1 trusting', 'approved-2');
});

test('a setup that was stopped is finished on resume, and the first prompt arrives then', async ({ box }) => {
  box.script('claude', 'for last; do :; done; printf %s "$last" >> "$HOME/prompts"');
  box.settings({ setupCommand: `echo $$ > "$HOME/setup.pid"; ${UNTIL_GO}` });
  await box.run('new', 'paused', '--prompt', 'Do the thing');
  const pid = await eventually(() => Number(/\d+/.exec(box.read(join(box.home, 'setup.pid')))[0]));
  await box.run('server', 'stop');
  expect([isRunning(pid), box.has(join(box.home, 'prompts'))]).toEqual([false, false]);

  go(box);
  await box.run('resume', 'paused');
  await box.until('exited', 'paused');
  expect(box.read(join(box.home, 'prompts'))).toBe('Do the thing');
});

test('notes written by hand while setup waits are not taken for its own', async ({ box }) => {
  box.settings({ setupCommand: 'test -e notes/mine.md' });
  await box.run('new', 'waiting', '--', 'sh', '-c', 'true');
  await box.until('needs-input', 'waiting');
  expect((await box.attempt(['wait', 'waiting', '--timeout', '0.1'])).stderr).toContain(
    'waiting is waiting for an answer',
  );
  box.write(box.in('waiting', 'notes/mine.md'), 'mine');
  await box.run('send', 'waiting', 'r');
  await box.until('exited', 'waiting');
  expect(box.read(box.in('waiting', 'notes/mine.md'))).toBe('mine');
});

test('each worktree keeps ten ports that no other has, in any project', async ({ box }) => {
  const other = join(box.folder, 'other');
  box.git('clone', '--quiet', box.repo, other);
  box.projects.push(other);
  const sessions = await Promise.all(
    [box.repo, other].flatMap((project) => ['a', 'b', 'c'].map((name) => box.idle(name, '-C', project))),
  );
  const ports = sessions.map(({ port }) => port);
  expect(new Set(ports.map((port) => port / 10)).size).toBe(6);
  expect(ports.every((port) => port % 10 === 0 && port >= 20_000)).toBe(true);

  box.write(box.in('a', 'work.txt'), 'work');
  await box.run('discard', 'a', '--yes');
  await box.run('server', 'stop');
  await box.run('undo');
  expect((await box.json('resume', 'a')).port).toBe(ports[0]);
  expect((await box.idle('guest', '--in', 'a')).port).toBe(ports[0]);
});

test('a hooks folder that the worktree lacks is warned of', async ({ box }) => {
  box.write('notes/hooks/pre-commit', '#!/bin/sh\n', 0o755);
  box.git('config', 'core.hooksPath', 'notes/hooks');
  expect((await box.attempt(['new', '--', 'cat'])).stderr).toContain(
    'lacks notes/hooks, so its commits skip your git hooks',
  );
  rmSync(box.in('amber'), { recursive: true });

  const { code, stdout } = await box.attempt(['doctor']);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /warning +No agent is on your PATH[\s\S]*problem +The worktree of amber is broken.*\n +With its folder/,
  );
});

test('init writes starter files that change nothing by themselves', async ({ box }) => {
  expect(await box.run('init')).toMatch(/created +\.spinney\/project\.json/);
  expect(await box.attempt(['new', '--json', '--', 'cat'])).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining('warning'),
  });
  expect((await box.attempt(['doctor'])).code).toBe(0);
});

test("a setup command that writes a linked .env gets a copy of its own, and never the main checkout's", async ({
  box,
}) => {
  for (const file of ['.env', 'src/.env']) box.write(file, 'SECRET=real\n');
  box.settings({ envFiles: 'link', setupCommand: 'echo PORT=1 >> .env' });
  await ready(box, 'ported');
  expect(filesIn(box.in('ported'))).toMatchObject({
    '.env': 'SECRET=real\nPORT=1\n',
    'src/.env': `-> ${join(box.repo, 'src/.env')}`,
  });
  expect(box.read('.env')).toBe('SECRET=real\n');
  await exitCleanly(box, 'ported');
  expectNoWorktrees(box);
});

test('what the user writes while a step runs is never lost', async ({ box }) => {
  box.script('pnpm', `echo > "$HOME/$SPINNEY_SESSION"; ${UNTIL_GO}`);
  box.write('package.json', '{}');
  box.write('pnpm-lock.yaml', '');
  box.commit('pnpm');
  for (const [name, file] of [
    ['source', 'feature/new.ts'],
    ['noted', 'notes/plan.md'],
  ]) {
    await box.run('new', name, '--', 'sh', '-c', 'true');
    await eventually(() => box.read(join(box.home, name)));
    box.write(box.in(name, file), 'mine');
  }
  go(box);
  await box.until('exited', 'source', 'noted');
  expect(box.gitIn('source', 'status', '--porcelain')).toBe('?? feature/');

  const [entry] = (await box.json('history')).entries;
  expect(filesIn(join(box.repo, '.git/spinney/trash', entry.id, 'files'))).toEqual({ 'notes/plan.md': 'mine' });
  await box.run('undo', entry.id);
  expect(box.read(box.in('noted', 'notes/plan.md'))).toBe('mine');
});

test('a pattern reaches an ignored folder through a wildcard, but not through **', async ({ box }) => {
  box.write('config/base', '');
  ignoring(box, 'config/prod/', 'node_modules/');
  for (const file of ['config/prod/key.pem', 'config/node_modules/p/cert.pem']) box.write(file, 'x');
  box.write('.worktreeinclude', 'config/p*/key.pem\nconfig/**/cert.pem\n');
  await ready(box, 'wild');
  expect(Object.keys(filesIn(box.in('wild', 'config'))).sort()).toEqual(['base', 'prod/key.pem']);
});

test('undo remembers --no-setup', async ({ box }) => {
  box.settings({ setupCommand: 'echo > ran' });
  await box.idle('bare', '--no-setup');
  await box.run('discard', 'bare');
  await box.run('undo');
  expect(await box.json('resume', 'bare')).toMatchObject({ state: 'running', dirty: false });
});
