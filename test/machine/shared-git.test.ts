import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { CONDA_BIN } from '../support/sandbox.ts';
import { expectRefusal, filesIn, need, test } from '../support/scenario.ts';
import { ignoring, ready, said, sh } from '../support/setting-up.ts';

const hooksOf = (box) => filesIn(join(box.repo, '.git/hooks'));
const WRITE_HOOK = 'echo "#!/bin/sh" > "$(git rev-parse --git-path hooks)/pre-commit"';

function usesPreCommit(box, skip): void {
  need(box, 'pre-commit', skip);
  box.write('.pre-commit-config.yaml', 'repos: []\n');
  box.commit('Hooks');
  box.hook('pre-commit', 'true "the user\'s own"');
}

describe('the shared hooks', () => {
  test('are as they were after `pre-commit install` in setup', async ({ box, skip }) => {
    usesPreCommit(box, skip);
    const before = hooksOf(box);
    box.settings({ setupCommand: 'pre-commit install --hook-type pre-commit --hook-type pre-push' });
    await ready(box, 'a');
    expect(hooksOf(box)).toEqual(before);
  });

  test('are put back after `pre-commit install` in a pane', async ({ box, skip }) => {
    usesPreCommit(box, skip);
    const before = hooksOf(box);
    expect(await said(box, 'pre-commit install')).toContain('pre-commit installed');
    await eventually(() => expect(hooksOf(box)).toEqual(before));
  });

  test("are as they were after lefthook's install in a check", async ({ box, skip }) => {
    need(box, 'lefthook', skip);
    box.write('lefthook.yml', 'pre-push:\n  commands:\n    lint:\n      run: "true"\n');
    box.commit('Hooks');
    const before = hooksOf(box);
    box.settings({ checkCommand: 'lefthook install' });
    box.write(join(await ready(box, 'a'), 'work.txt'), '');
    await box.run('merge', 'a');
    expect(hooksOf(box)).toEqual(before);
  });

  test('never go on naming a worktree, however they came to', async ({ box }) => {
    const before = hooksOf(box);
    await said(box, 'echo "exec $PWD/lint" > "$SPINNEY_PROJECT/.git/hooks/pre-commit"');
    await eventually(() => expect(hooksOf(box)).toEqual(before));
  });

  test('are put back by the next server, if setup changed them after this one was killed', async ({ box }) => {
    const before = hooksOf(box);
    box.settings({ setupCommand: `trap '' HUP; ${WAIT}; ${WRITE_HOOK}; echo > "$HOME/done"` });
    await box.idle('a');
    await waiting(box);
    await box.cutPower();
    letGo(box);
    await eventually(() => box.read(join(box.home, 'done')));
    await box.run('ls');
    expect(hooksOf(box)).toEqual(before);
  });

  test('are put back after a setup that outlives its project server', async ({ box }) => {
    const before = hooksOf(box);
    box.settings({ setupCommand: `${WAIT}; ${WRITE_HOOK}` });
    await box.idle('a');
    await waiting(box);
    await box.kill('project');
    letGo(box);
    await box.until('running', 'a');
    expect(hooksOf(box)).toEqual(before);
  });

  test("keep a hook of the user's that only mentions a worktree", async ({ box }) => {
    await ready(box, 'a');
    box.hook('pre-push', `[ "$PWD" != "${box.in('a')}" ]`);
    await ready(box, 'b');
    expect(hooksOf(box)).toHaveProperty('pre-push');
  });

  test("leave the main checkout's script alone where a hook is a link to it", async ({ box }) => {
    box.write('lint', '#!/bin/sh\ntrue\n', 0o755);
    box.commit('Lint');
    symlinkSync('../../lint', join(box.repo, '.git/hooks/pre-commit'));
    box.settings({ setupCommand: WRITE_HOOK });
    await ready(box, 'a');
    expect(box.read('lint')).toBe('#!/bin/sh\ntrue\n');
  });

  test('keep a hook that the user adds while setup runs', async ({ box }) => {
    box.settings({ setupCommand: WAIT });
    await box.idle('a');
    await waiting(box);
    box.hook('pre-push', 'true');
    letGo(box);
    await box.until('running', 'a');
    expect(hooksOf(box)).toHaveProperty('pre-push');
  });

  test.for([
    ['setup has asked where they are', 'git rev-parse --git-path hooks', 'true'],
    ["a pane's change was undone", 'true', WRITE_HOOK],
  ])('keep a hook that the user adds just after %s', async ([, setupCommand, script], { box }) => {
    const before = hooksOf(box);
    box.settings({ setupCommand });
    await said(box, script);
    await eventually(() => expect(hooksOf(box)).toEqual(before));
    box.hook('pre-push', 'true');
    await ready(box, 'next');
    expect(hooksOf(box)).toHaveProperty('pre-push');
  });

  test('the pane says that its change was undone', async ({ box }) => {
    box.settings({ setupCommand: WRITE_HOOK });
    await ready(box, 'a');
    expect(await box.pane('a')).toContain('change to the git hooks was undone (pre-commit)');
  });
});

describe('the shared config', () => {
  const WRITES = [
    'git config core.hooksPath .husky/_',
    'git config --local --add shop.list one',
    'git -C src config --bool shop.flag yes',
    'git config shop.option --global',
  ].join('; ');
  const READS = 'git config core.hooksPath; git config --local shop.list; git config shop.flag; git config shop.option';

  test('is as it was after setup, whose settings hold in its worktree', async ({ box }) => {
    const before = box.read('.git/config');
    box.settings({ setupCommand: `set -e; ${WRITES}` });
    expect(await said(box, READS)).toBe('.husky/_\none\ntrue\n--global');
    expect(box.read('.git/config')).toBe(before);
  });

  test.for(['the oldest', 'the newest'])(
    'is as it was after a pane has set something, with %s git',
    async (age, { box, skip }) => {
      if (age === 'the newest') {
        // They are installed together.
        need(box, 'lefthook', skip);
        rmSync(join(box.bin, 'git'));
        box.allow('git', join(CONDA_BIN, 'git'));
      }
      const before = box.read('.git/config');
      const set = age === 'the newest' ? 'git config set shop.size 3' : 'git config shop.size 3';
      expect(await said(box, `${set}; git config shop.size`)).toBe('3');
      expect(box.read('.git/config')).toBe(before);
    },
  );

  describe.for([
    ['with another PATH', (box) => `PATH=${box.bin} git config shop.size 3`],
    ['through an alias', () => `git -c 'alias.x=config shop.size 3' x`],
    ['by its file', () => 'git config --file "$(git rev-parse --git-common-dir)/config" shop.size 3'],
  ] as const)('when it is written to %s', ([, command]) => {
    test('is as it was after setup', async ({ box }) => {
      const before = box.read('.git/config');
      box.settings({ setupCommand: command(box) });
      expect([await said(box, 'git config shop.size'), box.read('.git/config')]).toEqual(['3', before]);
    });

    test('is as it was after a task', async ({ box }) => {
      const before = box.read('.git/config');
      await said(box, command(box));
      expect(box.read('.git/config')).toBe(before);
    });

    test('is put back while the pane runs, which keeps the setting', async ({ box }) => {
      const before = box.read('.git/config');
      await box.run('new', 'a', '--', 'sh', '-c', `${command(box)}; ${WAIT}; git config shop.size; cat`);
      await waiting(box);
      await eventually(() => expect(box.read('.git/config')).toBe(before));
      letGo(box);
      await eventually(async () => expect(await box.pane('a')).toBe('3'));
    });
  });

  test('gets back a setting that a pane has removed', async ({ box }) => {
    box.git('config', 'shop.size', "it's\nlarge");
    await said(box, `PATH=${box.bin} git config --unset shop.size`);
    expect(box.git('config', 'shop.size')).toBe("it's\nlarge");
  });

  test('keeps what the user sets right after a pane has set the same', async ({ box }) => {
    await box.run('new', 'a', '--', 'sh', '-c', `git config shop.size 3; ${WAIT}`);
    await waiting(box);
    box.git('config', 'shop.size', '3');
    letGo(box);
    await box.until('exited', 'a');
    expect(box.git('config', 'shop.size')).toBe('3');
  });

  test.for([
    ['set its global value', 'git config --global shop.size 3'],
    ['set it in another file', 'git config --file sizes shop.size 3'],
    ['read it', 'git config --get shop.size 3'],
    ['named a folder like its section', 'mkdir shop; echo > shop/a; git add shop'],
    ['set it to another value', 'PATH=$REAL git config shop.size 4'],
  ])('keeps what the user sets just after a pane has %s', async ([, script], { box }) => {
    box.env.REAL = box.bin;
    await box.ran('a', `${script}; git -C "$SPINNEY_PROJECT" config shop.size 3; echo > work.txt`);
    expect(box.git('config', '--local', 'shop.size')).toBe('3');
  });

  test('a pane that sets a value back, with another PATH, has that value', async ({ box }) => {
    box.git('config', 'shop.size', '3');
    const before = box.read('.git/config');
    const hasOwn = () => box.read('.git/worktrees/a/spinney-own-config').includes('size');
    await box.run(
      'new',
      'a',
      '--',
      'sh',
      '-c',
      `PATH=${box.bin}; git config shop.size 4; ${WAIT}; git config shop.size 3; cat`,
    );
    await eventually(() => expect([hasOwn(), box.read('.git/config')]).toEqual([true, before]));
    letGo(box);
    await eventually(() => expect(hasOwn()).toBe(false));
  });

  test('keeps a remote that is added in a pane, with the branches that track it', async ({ box }) => {
    await said(box, 'git init -q --bare "$HOME/far"; git remote add far "$HOME/far"; git push -qu far main');
    expect(box.git('pull')).toContain('up to date');
  });

  test("a remote of setup's gives way to the user's of that name", async ({ box }) => {
    box.settings({ setupCommand: 'git remote add backup /public' });
    await ready(box, 'a');
    box.git('remote', 'add', 'backup', '/private');
    await eventually(() => expect(box.read('.git/worktrees/a/spinney-own-config')).not.toContain('/public'));
  });

  test("keeps a branch's upstream when setup renames its remote", async ({ box }) => {
    sh(box, 'git remote add origin "$PWD"; git fetch -q; git branch -qu origin/main');
    box.settings({ setupCommand: 'git remote rename origin upstream' });
    await ready(box, 'a');
    expect([box.git('remote'), box.git('config', 'branch.main.remote')]).toEqual(['origin', 'origin']);
  });

  test("git's log of a pane's commands goes with the server", async ({ box }) => {
    await said(box, 'git status');
    const logged = () => box.has('.git/spinney/spinney-git/commands');
    const whileRunning = logged();
    await box.run('server', 'stop');
    expect([whileRunning, logged()]).toEqual([true, false]);
  });

  test('a pane cannot give a shared remote a second address', async ({ box }) => {
    sh(box, 'git remote add origin /first');
    expect(await said(box, 'git config remote.origin.url /second || git remote get-url --all origin')).toBe('/first');
  });

  test("a pane still sets another repository's config, and the user's own", async ({ box }) => {
    await said(box, 'git init -q "$HOME/x"; git -C "$HOME/x" config shop.a 1; git config --global shop.b 2');
    expect(sh(box, 'git config --local shop.a; git config shop.b', join(box.home, 'x'))).toBe('1\n2');
  });

  test('is as it was after setup has added a remote, which its worktree keeps', async ({ box }) => {
    const before = box.read('.git/config');
    box.settings({ setupCommand: 'git remote add twin "$SPINNEY_PROJECT" && git fetch -q twin' });
    expect(await said(box, 'git config remote.twin.url')).toBe(box.repo);
    expect(box.read('.git/config')).toBe(before);
  });

  test.for(['setup', 'a pane'])('is as it was after %s has initialised a submodule', async (who, { box }) => {
    sh(
      box,
      'git config --global protocol.file.allow always; git clone -q . ../lib; git submodule -q add "$PWD/../lib" lib',
    );
    box.commit('Submodule');
    sh(box, 'git submodule -q deinit lib');
    const before = box.read('.git/config');
    const init = 'git submodule -q update --init';
    if (who === 'setup') box.settings({ setupCommand: init });
    expect(await said(box, `${who === 'setup' ? 'true' : init}; cat lib/src/lib.txt`)).toBe('lib');
    expect(box.read('.git/config')).toBe(before);
  });

  test('keeps what the user sets while setup runs', async ({ box }) => {
    box.settings({ setupCommand: `git config shop.theirs 1; git remote -v; ${WAIT}` });
    await box.idle('a');
    await waiting(box);
    sh(box, 'git config shop.mine 1; git remote add mine /nowhere');
    const wanted = box.read('.git/config');
    letGo(box);
    await box.until('running', 'a');
    expect(box.read('.git/config')).toBe(wanted);
  });
});

test('git works in a pane through a wrapper that runs the first other git on its PATH', async ({ box }) => {
  const wrapper = `[ -z "$WRAPPED" ] || exit 9; IFS=:
for each in $PATH; do [ -x "$each/git" ] && [ "$each/git" != "$0" ] && WRAPPED=$TELL exec "$each/git" "$@"; done`;
  box.write('../wrapper/git', `#!/bin/sh\n${wrapper}\n`, 0o755);
  box.env.PATH = `${box.folder}/wrapper:${box.env.PATH}`;
  expect(await said(box, 'TELL=1 git branch --show-current')).toBe('worktree-task');
});

describe('in an unlocked git-crypt repository', () => {
  function project(box, skip): void {
    need(box, 'git-crypt', skip);
    sh(box, 'git-crypt init; git-crypt init -k second');
    box.write('.gitattributes', 'secret filter=git-crypt\nother filter=git-crypt-second\n');
    for (const file of ['secret', 'other']) box.write(file, 'word\n');
    ignoring(box, '.env');
  }

  test('a worktree is decrypted', async ({ box, skip }) => {
    project(box, skip);
    expect(await said(box, 'cat secret other; git status --short')).toBe('word\nword');
  });

  test('an edit is checked in the clear, and lands encrypted', async ({ box, skip }) => {
    project(box, skip);
    box.settings({ checkCommand: 'grep -q changed secret' });
    await said(box, 'echo changed > secret');
    await box.run('merge', 'task');
    expect([box.read('secret'), box.git('cat-file', 'blob', 'main:secret').slice(1, 9)]).toEqual([
      'changed\n',
      'GITCRYPT',
    ]);
  });

  test('a lock in the main checkout lets nothing land in the clear', async ({ box, skip }) => {
    project(box, skip);
    await said(box, 'echo changed > secret');
    sh(box, 'git-crypt lock');
    expectRefusal(await box.attempt(['merge', 'task']), 'has decrypted files', 'git-crypt unlock');
  });

  test('a worktree that was made before the unlock is decrypted by it', async ({ box, skip }) => {
    project(box, skip);
    sh(box, 'git-crypt export-key ../key; git-crypt export-key -k second ../second; git-crypt lock --all');
    await ready(box, 'a');
    sh(box, 'git-crypt unlock ../key ../second');
    await eventually(() => expect(sh(box, 'cat secret other; git status --short', box.in('a'))).toBe('word\nword'));
  });

  test('the unlock keeps another version that such a worktree had restored', async ({ box, skip }) => {
    project(box, skip);
    box.write('secret', 'newer\n');
    box.commit('Newer');
    sh(box, 'git-crypt export-key ../key; git-crypt lock');
    await ready(box, 'a');
    box.gitIn('a', 'restore', '--source=HEAD~', 'secret');
    sh(box, 'git-crypt unlock ../key');
    await eventually(() => expect(sh(box, 'cat secret; git status --short', box.in('a'))).toBe('word\n M secret'));
  });

  test("a lock in a worktree leaves the main checkout's key", async ({ box, skip }) => {
    project(box, skip);
    await said(box, 'git-crypt lock || true');
    expect(box.has('.git/git-crypt/keys/default')).toBe(true);
  });
});
