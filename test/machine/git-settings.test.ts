import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, type TestContext } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';

/** Each makes a bare copy of the sandbox's repository, and gives the folder to run in and the git folder. */
const LAYOUTS: Record<string, (box: Sandbox) => [folder: string, gitDir: string]> = {
  alone: (box) => {
    const bare = join(box.folder, 'shop.git');
    box.git('clone', '--quiet', '--bare', box.repo, bare);
    return [bare, bare];
  },
  'from one of its worktrees': (box) => {
    const [bare] = LAYOUTS.alone(box);
    box.git('--git-dir', bare, 'worktree', 'add', '--quiet', join(box.folder, 'trunk'), 'main');
    return [join(box.folder, 'trunk'), bare];
  },
  'behind a .git file': (box) => {
    const top = join(box.folder, 'top');
    box.git('clone', '--quiet', '--bare', box.repo, join(top, '.bare'));
    box.write(join(top, '.git'), 'gitdir: ./.bare\n');
    return [top, join(top, '.bare')];
  },
};

async function goThroughLifeCycle(box: Sandbox, folder: string, gitDir: string): Promise<void> {
  box.projects.push(folder);
  box.settings({ checkCommand: 'git status && test -f listing.txt' });
  const run = (...args: string[]) => box.run('-C', folder, ...args);
  const files = () => box.git('--git-dir', gitDir, 'ls-tree', '--name-only', 'main');
  await run('new', 'a', '--', 'sh', '-c', 'spinney ls > listing.txt');
  await run('wait', 'a');
  await run('fork', 'a', 'b');
  await run('wait', 'b');
  expect(await run('diff', 'a')).toContain('worktree-a');
  await run('merge', 'a');
  expect(files()).toContain('listing.txt');
  await run('undo');
  expect(files()).not.toContain('listing.txt');
  await run('discard', 'b', '--yes');
  await run('undo');
  await run('sync', 'b');
  await run('sweep');
  await run('doctor');
  await run('run', '--', 'git', 'status');
  expect(await run('ls')).toContain('worktree-b');
}

test.for(Object.entries(LAYOUTS))(
  'safe.bareRepository=explicit allows a bare repository %s',
  async ([, make], { box }) => {
    box.git('config', '--global', 'safe.bareRepository', 'explicit');
    await goThroughLifeCycle(box, ...make(box));
  },
);

test('safe.bareRepository=explicit keeps a bare repository closed that came inside a clone', async ({ box }) => {
  box.git('clone', '--quiet', '--bare', box.repo, 'inner.git');
  box.commit('Embed a repository');
  box.git('config', '--global', 'safe.bareRepository', 'explicit');
  const result = await box.attempt(['-C', 'inner.git', 'new', 'a', '--', 'cat']);
  expectRefusal(result, 'git cannot open a repository', 'Run spinney inside one');
});

function speakGerman(box: Sandbox, skip: TestContext['skip']): void {
  const locales = join(box.folder, 'locales');
  mkdirSync(locales);
  // macOS has the locale already.
  spawnSync('localedef', ['-i', 'de_DE', '-f', 'UTF-8', join(locales, 'de_DE.UTF-8')]);
  Object.assign(box.env, { LOCPATH: locales, LANG: 'de_DE.UTF-8', LANGUAGE: 'de' });
  if (execFileSync('git', ['status'], { cwd: box.repo, env: box.env }).includes('Auf Branch')) return;
  if (process.env.SPINNEY_TEST_REQUIRE_ALL) throw new Error('A German git is required. Install the locales package.');
  skip('git has no German here');
}

test('with git in German, a folder without a repository is known for one', async ({ box, skip }) => {
  speakGerman(box, skip);
  expectRefusal(await box.attempt(['ls'], { cwd: box.home }), 'is not in a git repository', 'git init');
});

test('with git in German, the life cycle works in a bare repository', async ({ box, skip }) => {
  speakGerman(box, skip);
  box.git('config', '--global', 'safe.bareRepository', 'explicit');
  await goThroughLifeCycle(box, ...LAYOUTS.alone(box));
});

test("with git in German, a hook's refusal of a sync is known for one", async ({ box, skip }) => {
  speakGerman(box, skip);
  await box.ran('a', 'echo new > new.txt; git add -A; git commit -qm Work');
  box.commit('Move on');
  box.hook('pre-merge-commit', 'exit 1');
  expect((await box.attempt(['sync', 'a'])).stderr).toContain('hook refused the merge');
});

test('with git in German, a push behind the remote is known for one', async ({ box, skip }) => {
  speakGerman(box, skip);
  const [origin] = LAYOUTS.alone(box);
  box.git('remote', 'add', 'origin', origin);
  box.git('push', '--quiet', 'origin', 'main');
  await box.ran('a', 'echo new > new.txt; git add -A; git commit -qm Work');
  box.git(
    'push',
    '--quiet',
    'origin',
    `${box.git('commit-tree', '-m', 'Theirs', 'HEAD^{tree}')}:refs/heads/worktree-a`,
  );
  expect((await box.attempt(['push', 'a'])).stderr).toContain('has commits that a lacks');
});
