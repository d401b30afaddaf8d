import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { commitFile } from '../support/landing.ts';
import { CONDA_BIN, type Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { missing, relink } from '../support/tools.ts';

const STRATEGIES = ['merge', 'squash', 'rebase'];
const FIXER = `grep -q ' $' x.txt || exit 0; echo x > x.txt; exit 1`;

describe('a pre-commit hook that fixes a file and fails', () => {
  test.for(STRATEGIES)('has its fix land in a %s', async (strategy, { box }) => {
    await box.ran('p', 'echo "x  " > x.txt');
    box.hook('pre-commit', FIXER);
    const { stderr } = await box.attempt(['merge', 'p', '--strategy', strategy]);
    expect([box.read('x.txt'), stderr]).toEqual(['x\n', expect.stringContaining('Your pre-commit hook fixed x.txt')]);
  });

  test('has its fix reach the worktree in a sync', async ({ box }) => {
    await box.ran('p', 'echo "x  " > x.txt');
    commitFile(box, 'main.txt');
    box.hook('pre-commit', FIXER);
    await box.run('sync', 'p');
    expect([box.read(box.in('p', 'x.txt')), box.gitIn('p', 'status', '--porcelain')]).toEqual(['x\n', '']);
  });

  test('still refuses if it fails again', async ({ box }) => {
    await box.ran('p', 'echo x > x.txt');
    box.hook('pre-commit', 'echo more >> x.txt; exit 1');
    expect(JSON.parse((await box.attempt(['merge', 'p', '--json'])).stdout).error.code).toBe('hook-refused');
  });
});

describe('a hook that asks', () => {
  const NOTE = 'echo $(git symbolic-ref --short HEAD) $(git diff --cached --name-only) >> "$HOME/seen"';

  async function seenBy(box: Sandbox, hook: string, strategy: string): Promise<string> {
    await box.ran('p', 'echo 1 > one.txt; git add .; git commit -qm One; echo 2 > two.txt');
    commitFile(box, 'main.txt');
    box.hook(hook, NOTE);
    await box.run('merge', 'p', '--strategy', strategy);
    return box.read(join(box.home, 'seen'));
  }

  test("finds the session's branch and its uncommitted files", async ({ box }) => {
    expect(await seenBy(box, 'pre-commit', 'merge')).toBe('worktree-p two.txt\n');
  });

  test("finds the session's branch and all of its work, in a squash", async ({ box }) => {
    expect(await seenBy(box, 'pre-commit', 'squash')).toBe('worktree-p one.txt two.txt\n');
  });

  test('finds the target, in a merge commit', async ({ box }) => {
    expect(await seenBy(box, 'pre-merge-commit', 'merge')).toBe('main one.txt two.txt\n');
  });

  test('leaves that branch checked out nowhere else', async ({ box }) => {
    await seenBy(box, 'pre-merge-commit', 'merge');
    expect(box.git('worktree', 'list', '--porcelain').match(/^branch .*/gm)).toEqual([
      'branch refs/heads/main',
      expect.stringMatching(/^branch refs\/heads\/spinney-idle-\w+$/),
    ]);
  });
});

describe("a hook that is set in git's config", () => {
  function setHook(box: Sandbox, skip, event: string, command: string): void {
    relink(box, 'git', existsSync(join(CONDA_BIN, 'git')) ? join(CONDA_BIN, 'git') : missing('the newest git', skip));
    box.git('config', 'hook.mine.event', event);
    box.git('config', 'hook.mine.command', command);
  }

  test('can refuse a merge', async ({ box, skip }) => {
    setHook(box, skip, 'pre-commit', '! git diff --cached | grep SECRET');
    await box.ran('p', 'echo SECRET > key');
    expect(JSON.parse((await box.attempt(['merge', 'p', '--json'])).stdout).error.code).toBe('hook-refused');
  });

  test('runs once after the target has moved', async ({ box, skip }) => {
    setHook(box, skip, 'post-merge', 'git diff --name-only ORIG_HEAD HEAD >> "$HOME/seen"; :');
    await box.ran('p', 'echo x > x.txt');
    await box.run('merge', 'p');
    expect(box.read(join(box.home, 'seen'))).toBe('x.txt\n');
  });
});

test("the next of a command's merges waits for the post-merge hook of the one before", async ({ box }) => {
  for (const name of ['a', 'b']) await box.ran(name, `echo x > ${name}.txt`);
  box.hook('post-merge', 'git diff --name-only ORIG_HEAD HEAD >> "$HOME/seen"; ls *.txt >> "$HOME/seen"');
  await box.run('merge', 'a', 'b', '--each');
  expect(box.read(join(box.home, 'seen')).split('\n').join(' ')).toBe('a.txt a.txt app.txt b.txt a.txt app.txt b.txt ');
});

test.for([
  ['makes a file', '[ -e made.txt ] || { echo x > made.txt; exit 1; }', ['junk.txt', 'made.txt']],
  ['needs two passes', '[ "$(wc -l < junk.txt)" -ge 3 ] || { echo x >> junk.txt; exit 1; }', ['junk.txt']],
] as const)('a hook that %s and fails passes in the end', async ([, script, files], { box }) => {
  await box.ran('p', 'echo x > junk.txt');
  box.hook('pre-commit', script);
  expect((await box.json('merge', 'p')).merged[0].files).toEqual(files);
});

test('a hook that deletes a file and fails refuses, whatever else it fixed', async ({ box }) => {
  await box.ran('p', 'echo x > bad.txt; echo x > other.txt');
  box.hook('pre-commit', '[ ! -e bad.txt ] || { rm bad.txt; echo fixed > other.txt; exit 1; }');
  expect((await box.attempt(['merge', 'p'])).stderr).toContain('pre-commit hook refused');
});

describe('a pre-merge-commit hook', () => {
  async function diverged(box: Sandbox): Promise<void> {
    await box.ran('p', 'echo x > x.txt; git add .; git commit -qm Work');
    commitFile(box, 'main.txt');
  }

  test('may stash', async ({ box }) => {
    await diverged(box);
    box.hook('pre-merge-commit', 'git stash -q --keep-index; git stash pop -q; exit 0');
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['x.txt']);
  });

  test("finds the other hooks as git's sample does", async ({ box }) => {
    await diverged(box);
    box.hook('pre-commit', 'exit 1');
    box.hook('pre-merge-commit', 'hook=$(git rev-parse --git-dir)/hooks/pre-commit; [ ! -x "$hook" ] || exec "$hook"');
    expect((await box.attempt(['merge', 'p'])).stderr).toContain('pre-merge-commit hook refused');
  });
});

describe("a setting that applies only on sessions' branches", () => {
  async function withSetting(box: Sandbox, text: string): Promise<void> {
    box.write(join(box.home, 'sessions.config'), text);
    box.git('config', 'includeIf.onbranch:worktree-*.path', join(box.home, 'sessions.config'));
    await box.ran('p', 'echo x > x.txt');
  }

  test('chooses the hooks', async ({ box }) => {
    box.script('pre-commit', 'exit 1');
    await withSetting(box, `[core]\nhooksPath = ${box.bin}\n`);
    expect((await box.attempt(['merge', 'p'])).stderr).toContain('pre-commit hook refused');
  });

  test('chooses the author', async ({ box }) => {
    await withSetting(box, '[user]\nemail = agents@localhost\n');
    await box.run('merge', 'p');
    expect(box.git('log', '-1', '--format=%ae')).toBe('agents@localhost');
  });
});

test('a message keeps its accents under another i18n.commitEncoding', async ({ box }) => {
  box.git('config', 'i18n.commitEncoding', 'ISO-8859-1');
  await box.ran('p', 'echo x > x.txt');
  await box.run('merge', 'p', '-m', 'café');
  expect(box.git('log', '-1', '--encoding=UTF-8', '--format=%s')).toBe('café');
});

describe('a hook that makes a commit of its own', () => {
  const COMMITS = 'echo x > hook.txt; git add hook.txt; git commit -qn -m Hook';

  test.for([
    ['pre-commit', 'merge'],
    ['pre-commit', 'squash'],
    ['pre-merge-commit', 'merge'],
  ])('as %s in a %s moves no branch', async ([hook, strategy], { box }) => {
    await box.ran('p', 'echo x > x.txt');
    commitFile(box, 'main.txt');
    const before = box.git('rev-parse', 'main', 'worktree-p');
    box.hook(hook, `${COMMITS}; exit 1`);
    await box.attempt(['merge', 'p', '--strategy', strategy]);
    expect(box.git('rev-parse', 'main', 'worktree-p')).toBe(before);
  });

  test('has its changes land in the one commit', async ({ box }) => {
    await box.ran('p', 'echo x > x.txt');
    box.hook('pre-commit', COMMITS);
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['hook.txt', 'x.txt']);
  });

  test("leaves the user's commit of that moment on the target", async ({ box }) => {
    await box.ran('p', 'echo x > x.txt');
    commitFile(box, 'main.txt');
    const meanwhile = `(unset GIT_DIR GIT_INDEX_FILE; git -C '${box.repo}' commit -qn --allow-empty -m Mine)`;
    box.hook('pre-merge-commit', `${meanwhile}; ${COMMITS}; exit 1`);
    await box.attempt(['merge', 'p']);
    expect(box.git('log', '-1', '--format=%s')).toBe('Mine');
  });
});
