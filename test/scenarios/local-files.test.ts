import { lstatSync, readlinkSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectNoWorktrees, expectRefusal, filesIn, need, test } from '../support/scenario.ts';
import { ignoring, ready, said, sh } from '../support/setting-up.ts';

describe('.env files', () => {
  test("a task that overwrites one leaves the main checkout's alone", async ({ box }) => {
    box.write('.env', 'KEY=real\n');
    expect(await said(box, 'cat .env; echo KEY=example > .env')).toBe('KEY=real');
    expect(box.read('.env')).toBe('KEY=real\n');
  });

  test("one that is the user's own link is copied, so a write does not reach where it leads", async ({ box }) => {
    const secrets = join(box.home, 'shop.env');
    box.write(secrets, 'KEY=real\n', 0o600);
    symlinkSync('../home/shop.env', join(box.repo, '.env'));
    expect(await said(box, 'cat .env; echo KEY=example > .env')).toBe('KEY=real');
    expect(box.read(secrets)).toBe('KEY=real\n');
  });

  test('one that a password manager serves through a pipe is linked', async ({ box, skip }) => {
    need(box, 'mkfifo', skip);
    sh(box, 'mkfifo pipe; git config core.excludesFile /dev/null');
    symlinkSync('pipe', join(box.repo, '.env'));
    expect(readlinkSync(join(await ready(box, 'a'), '.env'))).toBe(join(box.repo, '.env'));
  });

  test('a copy keeps its mode, and names the worktree where the original names the main checkout', async ({ box }) => {
    const lines = (top: string) =>
      `DB=sqlite:///${top}/dev.db\nTOP="${top}"\nOTHER=${box.repo}-old/x\nGIT=${box.repo}/.git\n`;
    box.write('.env', lines(box.repo), 0o600);
    const copy = join(await ready(box, 'a'), '.env');
    expect([box.read(copy), statSync(copy).mode & 0o777]).toEqual([lines(box.in('a')), 0o600]);
  });

  test('an untouched copy follows its original, however that is saved', async ({ box }) => {
    box.write('src/.env', 'KEY=1\n');
    const copy = join(await ready(box, 'a'), 'src/.env');
    box.write('src/.env', 'KEY=2\n');
    await eventually(() => expect(box.read(copy)).toBe('KEY=2\n'));
    box.write('draft', 'KEY=3\n');
    renameSync(join(box.repo, 'draft'), join(box.repo, 'src/.env'));
    await eventually(() => expect(box.read(copy)).toBe('KEY=3\n'));
  });

  test('a copy that has followed its original is still no work', async ({ box }) => {
    box.write('.env', 'KEY=1\n');
    await ready(box, 'a');
    box.write('.env', 'KEY=2\n');
    await eventually(() => expect(box.read(box.in('a', '.env'))).toBe('KEY=2\n'));
    await box.run('discard', 'a');
    expectNoWorktrees(box);
  });

  test('a copy catches up with what changed while no server ran', async ({ box }) => {
    box.write('.env', 'KEY=1\n');
    await ready(box, 'a');
    await box.run('server', 'stop');
    box.write('.env', 'KEY=2\n');
    await box.run('resume', 'a');
    expect(box.read(box.in('a', '.env'))).toBe('KEY=2\n');
  });

  test.for(['edited', 'unlinked'])('a copy that was %s no longer follows', async (how, { box }) => {
    box.write('.env', 'KEY=1\n');
    const [own, follower] = [await ready(box, 'own'), await ready(box, 'follower')];
    if (how === 'edited') box.write(join(own, '.env'), 'KEY=mine\n');
    else await box.run('-C', own, 'unlink', '.env');
    box.write('.env', 'KEY=2\n');
    await eventually(() => expect(box.read(join(follower, '.env'))).toBe('KEY=2\n'));
    expect(box.read(join(own, '.env'))).toBe(how === 'edited' ? 'KEY=mine\n' : 'KEY=1\n');
  });

  describe('on a branch that does not ignore them', () => {
    async function session(box) {
      box.write('.env', 'KEY=real\n');
      await ready(box, 'a');
      box.write(box.in('a', '.gitignore'), '');
      box.write(box.in('a', '.env'), 'KEY=real\nMORE=1\n');
    }

    test('an edited copy is not shown in review', async ({ box }) => {
      await session(box);
      expect((await box.json('diff', 'a')).files.map(({ path }) => path)).toEqual(['.gitignore']);
    });

    test('an edited copy does not land, but is named as left out', async ({ box }) => {
      await session(box);
      expect((await box.json('merge', 'a')).merged).toMatchObject([{ files: ['.gitignore'], leftOut: ['.env'] }]);
    });

    test('`git add -A` in the pane passes over a copy', async ({ box }) => {
      box.write('.env', 'KEY=real\n');
      expect(await said(box, 'echo > .gitignore; git add -A; git diff --cached --name-only')).toBe('.gitignore');
    });
  });

  test('a fork gets an edited copy', async ({ box }) => {
    box.write('.env', 'KEY=1\n');
    box.write(join(await ready(box, 'a'), '.env'), `DB=${box.in('a', 'dev.db')}\n`);
    await box.run('fork', 'a', 'b');
    expect(box.read(box.in('b', '.env'))).toBe(`DB=${box.in('b', 'dev.db')}\n`);
  });

  test('an edited copy lands if it was added on purpose', async ({ box }) => {
    ignoring(box, '.npmrc');
    box.write('.npmrc', 'token=real\n');
    await said(box, 'echo save-exact=true > .npmrc; git add --force .npmrc');
    rmSync(join(box.repo, '.npmrc'));
    await box.run('merge', 'task');
    expect(box.git('show', 'main:.npmrc')).toBe('save-exact=true');
  });

  test.for([
    ['is still there', 'true'],
    ['was deleted again', 'git rm -q .env; git commit -qm Oops'],
  ])('one that was committed and %s stays out of the history', async ([, then], { box }) => {
    box.write('.env', 'KEY=real\n');
    await said(box, `echo > work.txt; git add --force .env work.txt; git commit -qm Work; ${then}`);
    await box.run('merge', 'task');
    expect(box.git('log', '--format=', '--name-only', 'main', '--', '.env', 'work.txt')).toBe('work.txt');
  });

  test('a link made under another setting becomes a copy when its session starts again', async ({ box }) => {
    box.write('.env', 'KEY=real\n');
    box.settings({ envFiles: 'link' });
    await ready(box, 'a');
    await box.run('stop', 'a');
    box.settings({});
    await box.run('resume', 'a');
    expect(filesIn(box.in('a'))['.env']).toBe('KEY=real\n');
  });
});

describe("tools' local configs", () => {
  test('come along, from ignored folders too', async ({ box }) => {
    const configs = ['.npmrc', 'src/.npmrc', '.bundle/config', '.cargo/config.toml', 'pip.conf'];
    ignoring(box, '.npmrc', '.bundle/', '.cargo/', 'pip.conf');
    for (const file of [...configs, '.bundle/cache/gem']) box.write(file, file);
    const files = filesIn(await ready(box, 'a'));
    expect(
      Object.keys(files)
        .filter((path) => files[path] === path)
        .sort(),
    ).toEqual(configs.sort());
  });

  test('are in place when the real npm runs', async ({ box, skip }) => {
    need(box, 'npm', skip);
    ignoring(box, '.npmrc');
    box.write('.npmrc', 'registry=http://127.0.0.1:9/private/\noffline=true\naudit=false\nupdate-notifier=false\n');
    box.write('package.json', '{"scripts": {"postinstall": "npm config get registry > $HOME/registry"}}');
    box.commit('Package');
    await ready(box, 'a');
    expect(box.read(join(box.home, 'registry'))).toBe('http://127.0.0.1:9/private/\n');
  });

  test('stay behind if .worktreeinclude says so', async ({ box }) => {
    ignoring(box, '.npmrc');
    box.write('.npmrc', 'token=real\n');
    box.write('.worktreeinclude', '!.npmrc\n');
    expect(box.has(join(await ready(box, 'a'), '.npmrc'))).toBe(false);
  });

  test('a go.work still names the module beside the project', async ({ box }) => {
    ignoring(box, 'go.work');
    box.write('go.work', 'go 1.22\nuse (\n\t.\n\t../lib\n)\n');
    const copy = join(await ready(box, 'a'), 'go.work');
    expect(box.read(copy)).toBe(`go 1.22\nuse (\n\t.\n\t"${join(box.folder, 'lib')}"\n)\n`);
  });
});

test('an included link leads to the same place in the worktree, or outside both checkouts', async ({ box }) => {
  box.write('notes/plan.md', 'plan');
  symlinkSync(join(box.repo, 'src'), join(box.repo, 'notes/code'));
  symlinkSync('../../home', join(box.repo, 'notes/home'));
  box.write('.worktreeinclude', 'notes/\n');
  expect(filesIn(join(await ready(box, 'a'), 'notes'))).toEqual({
    'plan.md': 'plan',
    code: `-> ${box.in('a', 'src')}`,
    home: `-> ${box.home}`,
  });
});

describe('agent files', () => {
  test("each agent's local instructions and settings are linked", async ({ box }) => {
    const files = [
      'GEMINI.md',
      'AGENTS.override.md',
      'CLAUDE.local.md',
      'src/AGENTS.md',
      '.codex/config.toml',
      '.gemini/styleguide.md',
    ];
    ignoring(box, '*.md', '.codex/');
    for (const file of files) box.write(file, file);
    const top = await ready(box, 'a');
    expect(files.map((file) => box.read(join(top, file)))).toEqual(files);
  });

  test('one that a task has overwritten is got back', async ({ box }) => {
    box.write('CLAUDE.md', 'Precious rules\n');
    await said(box, 'echo Oops > CLAUDE.md');
    expect(await box.run('restore', 'CLAUDE.md')).toBe('Restored CLAUDE.md\n');
    expect(box.read('CLAUDE.md')).toBe('Precious rules\n');
  });

  test('a path with earlier versions is restored, even if a session has that name', async ({ box }) => {
    box.write('CLAUDE.md', 'Precious rules\n');
    await box.idle('CLAUDE.md');
    await said(box, 'echo Oops > CLAUDE.md');
    expect(await box.json('restore', 'CLAUDE.md')).toEqual({ restored: ['CLAUDE.md'] });
  });

  test('a restore can itself be taken back', async ({ box }) => {
    box.write('CLAUDE.md', 'Old\n');
    await said(box, 'echo New > CLAUDE.md');
    await box.run('restore', 'CLAUDE.md');
    await box.run('restore', 'CLAUDE.md');
    expect(box.read('CLAUDE.md')).toBe('New\n');
  });

  test('a folder that a task has emptied is got back', async ({ box }) => {
    box.write('.claude/commands/ship.md', 'Ship\n');
    box.write('.claude/hooks/lint', '#!/bin/sh\n', 0o755);
    const before = filesIn(join(box.repo, '.claude'));
    await said(box, 'rm -rf .claude/*');
    await box.run('restore', '.claude');
    expect([filesIn(join(box.repo, '.claude')), lstatSync(join(box.repo, '.claude/hooks/lint')).mode & 0o100]).toEqual([
      before,
      0o100,
    ]);
  });

  test('an edit that the user made while the session ran is among the versions', async ({ box }) => {
    box.write('CLAUDE.md', 'First\n');
    await ready(box, 'a');
    box.write('CLAUDE.md', 'First\nSecond\n');
    await eventually(() =>
      expect(Object.values(filesIn(join(box.repo, '.git/spinney/backups')))).toContain('First\nSecond\n'),
    );
    box.write(box.in('a', 'CLAUDE.md'), 'Oops\n');
    await box.run('restore', 'CLAUDE.md');
    expect(box.read('CLAUDE.md')).toBe('First\nSecond\n');
  });

  test('the user is told when one is overwritten', async ({ box }) => {
    box.write('CLAUDE.md', 'Precious rules\n');
    await ready(box, 'a');
    box.write(box.in('a', 'CLAUDE.md'), 'Oops\n');
    await eventually(async () => expect((await box.attempt(['ls'])).stderr).toContain('spinney restore CLAUDE.md'));
  });

  test('versions expire with the trash', async ({ box }) => {
    box.write('CLAUDE.md', 'Old\n');
    await said(box, 'echo New > CLAUDE.md');
    await box.run('server', 'stop');
    box.settings({ trashDays: 1e-9 });
    await eventually(async () => expect(await box.json('restore')).toEqual({ files: [] }));
  });

  test('restore refuses a file of which it has nothing', async ({ box }) => {
    expectRefusal(await box.attempt(['restore', '../app.txt']), 'no earlier version of ../app.txt', 'spinney restore');
  });
});
