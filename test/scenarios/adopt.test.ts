import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

/** A worktree of the user's, on the branch `topic`. */
function theirs(box: Sandbox, folder = 'login', ...how: string[]): string {
  const path = join(box.folder, folder);
  box.git('worktree', 'add', '--quiet', ...(how.length > 0 ? how : ['-b', 'topic']), path);
  return path;
}

/** With a commit, an edit, a new file and ignored files. */
function withWork(box: Sandbox, path = theirs(box)): string {
  box.write(join(path, 'done.txt'), 'done\n');
  box.commit('Done', path);
  const files = { 'app.txt': 'edited\n', 'new.txt': 'new\n', '.env': 'MINE=1\n', 'node_modules/a/patch.js': 'mine\n' };
  for (const [file, text] of Object.entries(files)) box.write(join(path, file), text);
  return path;
}

const statusOf = (box: Sandbox, path: string) => box.git('-C', path, 'status', '--porcelain', '--ignored');
const adopt = (box: Sandbox, path: string, ...command: string[]) =>
  box.ask('adopt', { path, command: command.length > 0 ? command : ['cat'] }, path, '--', 'cat');

describe('adopt', () => {
  test('makes a session in place, whose commits and files land while its branch stays', async ({ box }) => {
    const path = withWork(box, theirs(box, 'my $(log in)'));
    const [before, tip] = [statusOf(box, path), box.git('rev-parse', 'topic')];
    box.write('.env', 'MAIN=1\n');
    symlinkSync(path, join(box.folder, 'link'));
    const { stdout } = await box.attempt(['adopt', '.', '--json', '--', 'cat'], { cwd: join(box.folder, 'link/src') });
    expect(JSON.parse(stdout)).toMatchObject({ name: 'my-log-in', path, branch: 'topic', target: 'main', ahead: 1 });
    expect([statusOf(box, path), box.read(join(path, '.env'))]).toEqual([before, 'MINE=1\n']);

    expect(await box.run('merge', 'my-log-in')).toContain('its branch topic stays');
    expect(['done.txt', 'new.txt', 'app.txt'].map((file) => box.read(file))).toEqual(['done\n', 'new\n', 'edited\n']);
    expect([box.has(path), box.git('rev-parse', 'topic')]).toEqual([false, tip]);
  });

  test('undo brings a discarded folder back where it was, with all that git ignores', async ({ box }) => {
    const path = withWork(box, theirs(box, 'shop/src/inner'));
    const [before, exclude] = [statusOf(box, path), box.read('.git/info/exclude')];
    await adopt(box, path);
    expect(await box.run('discard', 'inner', '--yes')).toContain('Its branch topic stays.');
    await box.run('undo');
    expect([statusOf(box, path), box.read(join(path, 'node_modules/a/patch.js'))]).toEqual([before, 'mine\n']);
    expect(await box.session('inner')).toMatchObject({ path, branch: 'topic', adopted: true });
    await box.run('server', 'restart');
    expect([box.read('.git/info/exclude'), box.has('src/.gitignore')]).toEqual([exclude, false]);
  });

  test("the user's secrets and settings do not land, though git does not ignore them", async ({ box }) => {
    const path = theirs(box);
    box.write('.npmrc', 'main\n');
    for (const file of ['.env.local', '.npmrc', '.env.example']) box.write(join(path, file), 'mine\n');
    await adopt(box, path);
    await box.run('merge', 'login');
    expect(box.git('show', '--name-only', '--format=')).toBe('.env.example');
    await box.run('undo');
    expect(['.env.local', '.npmrc'].map((file) => box.read(join(path, file)))).toEqual(['mine\n', 'mine\n']);
  });

  test('a folder with no work outlasts its program, a sweep and any agent', async ({ box }) => {
    const path = theirs(box);
    await adopt(box, path, 'sh', '-c', 'exit 0');
    await box.until('exited', 'login');
    expect(await box.run('sweep')).toContain('it was adopted');
    const asAgent = { env: { CLAUDECODE: '1' } };
    expect((await box.attempt(['discard', 'login', '--yes'], asAgent)).stderr).toContain("only the user's own");
    box.write(join(path, 'new.txt'), 'new\n');
    expect((await box.attempt(['merge', 'login'], asAgent)).stdout).toContain('Its worktree stays: it was adopted');
    expect(box.has(join(path, 'app.txt'))).toBe(true);
  });

  test("a merge leaves the folder to the user's editor, and the editor running", async ({ box }) => {
    const path = withWork(box);
    box.script('vim', 'echo; read line');
    const editor = spawn(join(box.bin, 'vim'), { cwd: path, env: box.env });
    onTestFinished(() => void editor.kill());
    await once(editor.stdout, 'data');
    await adopt(box, path);
    expect(await box.run('merge', 'login')).toContain(`stays: it is open in vim (process ${editor.pid})`);
    await box.run('discard', 'login', '--yes');
    expect([editor.exitCode, editor.signalCode]).toEqual([null, null]);
  });

  test('release leaves the folder as it was, and unlocked', async ({ box }) => {
    const path = withWork(box);
    const before = [statusOf(box, path), box.git('worktree', 'list', '--porcelain')];
    await adopt(box, path);
    await box.run('release', 'login');
    expect([statusOf(box, path), box.git('worktree', 'list', '--porcelain')]).toEqual(before);
    expect([await box.sessions(), await box.ask('adoptable', {})]).toEqual([
      [],
      { worktrees: [{ path, branch: 'topic' }] },
    ]);
  });

  test('release refuses to delete the only copy of what was rewound', async ({ box }) => {
    const path = theirs(box);
    await adopt(box, path);
    await box.run('checkpoint', 'login');
    box.write(join(path, 'idea.txt'), 'idea\n');
    await box.run('rewind', 'login');
    expect((await box.attempt(['release', 'login'])).stderr).toContain('spinney release login --yes');
    await box.run('undo');
    await box.run('release', 'login');
    expect(box.read(join(path, 'idea.txt'))).toBe('idea\n');
  });

  test('one that the user has moved is released where it is now', async ({ box }) => {
    const [path, moved] = [theirs(box), join(box.folder, 'moved')];
    await adopt(box, path);
    box.git('worktree', 'move', '--force', '--force', path, moved);
    expect((await box.attempt(['merge', 'login'])).stderr).toContain('spinney release login');
    expect(await box.json('release', 'login')).toMatchObject({ path: moved });
  });

  test('one whose record a kill has cost comes back as adopted', async ({ box }) => {
    const path = theirs(box);
    await adopt(box, path);
    await box.cutPower();
    for (const file of ['worktrees.json', 'sessions.json']) rmSync(join(box.repo, '.git/spinney', file));
    await box.run('sweep');
    expect(await box.session('login')).toMatchObject({ path, adopted: true, keepsBranch: true });
  });

  test('a program that cannot start leaves it unadopted and as it was', async ({ box }) => {
    const path = theirs(box, 'login', '--detach');
    const stateOf = () => [statusOf(box, path), box.git('worktree', 'list', '--porcelain'), box.git('branch')];
    const before = stateOf();
    await expect(adopt(box, path, './missing')).rejects.toThrow('missing');
    expect([await box.sessions(), stateOf()]).toEqual([[], before]);
    expect(await adopt(box, path)).toMatchObject({ name: 'login' });
  });

  test('a detached HEAD gets a branch, and no file changes', async ({ box }) => {
    const path = withWork(box, theirs(box, 'login', '--detach'));
    const before = statusOf(box, path);
    expect(await adopt(box, path)).toMatchObject({ branch: 'worktree-login', ahead: 1 });
    expect(statusOf(box, path)).toBe(before);
  });

  test('says why a folder cannot be adopted', async ({ box }) => {
    const taken = theirs(box);
    await adopt(box, taken);
    const rebasing = theirs(box, 'rebasing', '-b', 'other');
    box.commit('Empty', rebasing);
    expect(() => box.git('-C', rebasing, 'rebase', '--exec', 'exit 1', 'main')).toThrow();
    const inUse = theirs(box, 'in-use', '--detach', '--lock', '--reason', `claude session x (pid ${process.pid})`);
    const second = join(box.folder, 'second');
    box.git('worktree', 'add', '--quiet', '--force', second, 'main');
    const refusals = [
      [taken, 'is already the session login'],
      [join(box.repo, 'src'), 'is in the main checkout'],
      [box.addProject('blog'), 'is not a worktree of'],
      [join(box.folder, 'missing'), 'There is no folder'],
      [rebasing, 'in the middle of a rebase'],
      [inUse, 'is still using'],
      [second, 'the branch that sessions merge into'],
    ];
    for (const [path, words] of refusals) await expect(adopt(box, path)).rejects.toThrow(words);
  });

  test("asks before an agent runs a colleague's hooks", async ({ box }) => {
    const path = theirs(box);
    box.script('claude', 'exec cat');
    box.write(join(path, '.claude/settings.json'), '{}');
    box.git('-C', path, 'add', '--all');
    box.git('-C', path, 'commit', '--quiet', '-m', 'Hooks', '--author', 'Other <other@localhost>');
    expect((await box.attempt(['adopt', path, '--agent', 'claude'])).stderr).toContain('1 commit by others');
    await box.run('trust');
    expect(await box.json('adopt', path, '--agent', 'claude')).toMatchObject({ agent: 'claude' });
  });

  test("offers only the user's own worktrees", async ({ box }) => {
    const path = theirs(box);
    theirs(box, 'shop/.claude/worktrees/agent-a1b2c3d4', '--detach');
    rmSync(theirs(box, 'deleted', '--detach'), { recursive: true });
    box.settings({ checkCommand: 'exit 0' });
    await box.ran('ours', 'echo work > work.txt');
    await box.run('check');
    expect(await box.ask('adoptable', {})).toEqual({ worktrees: [{ path, branch: 'topic' }] });
  });
});

describe("a branch of the user's", () => {
  test('that has moved on stays there, and undo brings the work back beside it', async ({ box }) => {
    const path = withWork(box);
    const before = statusOf(box, path);
    await adopt(box, path);
    await box.run('discard', 'login', '--yes');
    box.git('switch', '--quiet', 'topic');
    box.write('later.txt', 'later\n');
    const later = box.commit('Later');
    box.git('switch', '--quiet', 'main');
    expect((await box.attempt(['undo'])).stderr).toContain('topic has moved on');
    expect([box.git('rev-parse', 'topic'), statusOf(box, path)]).toEqual([later, before]);
    expect(await box.session('login')).toMatchObject({ path, branch: 'topic-2' });
  });

  test('that is checked out elsewhere is not checked out twice by an undo', async ({ box }) => {
    const path = withWork(box);
    await adopt(box, path);
    await box.run('merge', 'login');
    box.git('worktree', 'add', '--quiet', join(box.folder, 'elsewhere'), 'topic');
    await box.run('undo');
    expect([box.git('-C', path, 'branch', '--show-current'), box.has(join(path, 'new.txt'))]).toEqual([
      'topic-2',
      true,
    ]);
  });

  test('is not rewritten by a revert, and its work can land again', async ({ box }) => {
    const path = withWork(box);
    const tip = box.git('rev-parse', 'topic');
    await adopt(box, path);
    const [{ undo }] = (await box.json('merge', 'login')).merged;
    expect((await box.attempt(['undo', undo, '--revert'])).stderr).toContain('topic stays as it is');
    await box.run('merge', 'login');
    expect([box.git('rev-parse', 'topic'), box.read('done.txt')]).toEqual([tip, 'done\n']);
  });

  test('keeps through a rewind what they committed while the session stood elsewhere', async ({ box }) => {
    const path = theirs(box);
    await adopt(box, path);
    box.git('-C', path, 'switch', '--quiet', '--detach');
    box.git('switch', '--quiet', 'topic');
    const later = box.commit('Later');
    box.git('switch', '--quiet', 'main');
    await box.run('rewind', 'login', '--turn', '0');
    expect(box.git('rev-parse', 'topic')).toBe(later);
  });

  test('stays the target of a session that started from it', async ({ box }) => {
    await adopt(box, theirs(box));
    await box.idle('fix', '--from', 'topic');
    await box.run('discard', 'login');
    box.write(box.in('fix', 'fix.txt'), 'fix\n');
    expect(await box.json('merge', 'fix')).toMatchObject({ merged: [{ target: 'topic' }] });
  });
});

describe("a command in a worktree of the user's", () => {
  test('refuses to run a program in the main checkout', async ({ box }) => {
    const cwd = theirs(box);
    const write = ['--', 'sh', '-c', 'echo > ran'];
    box.write(join(cwd, 'tasks.yaml'), 'tasks:\n  - { name: a, command: "echo > ran", isolation: none }\n');
    for (const args of [
      ['new', '--no-worktree', ...write],
      ['run', '--isolation', 'none', ...write],
      ['swarm', 'tasks.yaml'],
    ])
      expect(await box.attempt(args, { cwd })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('spinney adopt .'),
      });
    expect(box.has('ran')).toBe(false);
  });

  test('runs it in that worktree where the repository is bare', async ({ box }) => {
    const root = join(box.folder, 'bare');
    box.git('clone', '--quiet', '--bare', box.repo, join(root, '.git'));
    box.git('-C', root, 'worktree', 'add', '--quiet', 'main');
    box.projects.push(root);
    await box.attempt(['run', '--isolation', 'none', '--no-stdin', '--', 'sh', '-c', 'echo > ran'], {
      cwd: join(root, 'main/src'),
    });
    expect(box.has(join(root, 'main/src/ran'))).toBe(true);
  });

  test('says that a new session lacks its work, and takes HEAD for its own', async ({ box }) => {
    const cwd = withWork(box);
    expect((await box.attempt(['new', 'a', '--', 'cat'], { cwd })).stderr).toContain('To work in it: spinney adopt .');
    await box.attempt(['new', 'b', '--from', 'HEAD', '--', 'cat'], { cwd });
    expect([box.has(box.in('a', 'done.txt')), box.has(box.in('b', 'done.txt'))]).toEqual([false, true]);
  });

  test('-w takes HEAD for its own too', async ({ box, terminal }) => {
    const cwd = withWork(box);
    const command = [
      process.execPath,
      SPINNEY,
      '-C',
      cwd,
      '-w',
      'b',
      '--from',
      'HEAD',
      '--',
      'sh',
      '-c',
      'echo Ready; cat',
    ];
    await terminal(command).sees('Ready');
    expect(box.has(box.in('b', 'done.txt'))).toBe(true);
  });
});
