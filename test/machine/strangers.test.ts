import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { addOrigin } from '../support/landing.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, need, test } from '../support/scenario.ts';
import { ready, said, sh } from '../support/setting-up.ts';

const INSTALL = { 'package.json': '{"scripts": {"postinstall": "echo >> $HOME/ran"}}' };
const STRANGER = 'GIT_AUTHOR_EMAIL=stranger@localhost GIT_COMMITTER_EMAIL=stranger@localhost';
const hasRun = (box) => box.has(join(box.home, 'ran'));
const tryNew = (box, ...options: string[]) => box.attempt(['new', 'a', ...options, '--', 'cat']);

function withNpm(box, skip): void {
  need(box, 'npm', skip);
  box.write(join(box.home, '.npmrc'), 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n');
}

/** Pushes a commit to a branch of origin from another clone, and fetches it. */
function push(box, branch: string, files: Record<string, string>, who = STRANGER): void {
  const other = join(box.folder, 'other');
  if (!box.has(other)) box.git('clone', '--quiet', addOrigin(box), other);
  for (const [path, text] of Object.entries(files)) box.write(join(other, path), text);
  sh(box, `git add -A; ${who} git commit -qm Theirs; git push -q origin HEAD:refs/heads/${branch}`, other);
  box.git('fetch', '--quiet');
}

describe("another person's branch", () => {
  test('is refused before anything is made or run', async ({ box, skip }) => {
    withNpm(box, skip);
    push(box, 'theirs', INSTALL);
    const refusal = await tryNew(box, '--from', 'origin/theirs');
    expectRefusal(refusal, 'origin/theirs has 1 commit by others that main lacks', 'spinney trust');
    expect(refusal.stderr).toMatch(/Theirs <stranger@localhost>\n.*its install scripts/);
    expectNoWorktrees(box);
  });

  test('is not set up for a task that was queued before their commit came', async ({ box, skip }) => {
    withNpm(box, skip);
    box.settings({ maxWorking: 1 });
    await box.idle('first');
    box.git('branch', 'shared');
    await box.run('new', 'a', '--queue', '--from', 'shared', '--', 'cat');
    push(box, 'theirs', INSTALL);
    box.git('branch', '--force', 'shared', 'origin/theirs');
    expectRefusal(await box.attempt(['start', 'a']), 'shared has 1 commit by others that main lacks', 'spinney trust');
  });

  test('is set up once `spinney trust` has answered', async ({ box, skip }) => {
    withNpm(box, skip);
    push(box, 'theirs', INSTALL);
    await tryNew(box, '--from', 'origin/theirs');
    await box.run('trust');
    await ready(box, 'a', '--from', 'origin/theirs');
    expect(hasRun(box)).toBe(true);
  });

  test('is asked about again when it has new commits', async ({ box }) => {
    push(box, 'theirs', INSTALL);
    await box.run('trust', '--from', 'origin/theirs');
    await ready(box, 'first', '--from', 'origin/theirs');
    push(box, 'theirs', { 'more.txt': '' });
    expectRefusal(await tryNew(box, '--from', 'origin/theirs'), 'has 1 commit by others', 'spinney trust');
  });

  test('is not approved by a `spinney trust` that came before the question', async ({ box }) => {
    push(box, 'theirs', INSTALL);
    await box.run('trust');
    expect((await tryNew(box, '--from', 'origin/theirs')).code).toBe(1);
  });

  test('is asked about together with project.json', async ({ box }) => {
    push(box, 'theirs', INSTALL);
    box.write('.spinney/project.json', '{"setupCommand": "echo set-up"}');
    expect((await tryNew(box, '--from', 'origin/theirs')).stderr).toContain('setupCommand: "echo set-up"');
    await box.run('trust');
    expect((await tryNew(box, '--from', 'origin/theirs')).code).toBe(0);
  });

  test('is asked about in the terminal, and then started', async ({ box, terminal }) => {
    push(box, 'theirs', INSTALL);
    const screen = terminal([
      'sh',
      '-c',
      '"$@"; cat',
      'sh',
      process.execPath,
      SPINNEY,
      'new',
      'a',
      '--from',
      'origin/theirs',
      '--',
      'cat',
    ]);
    await screen.sees('Trust it? [y/N]');
    screen.type('y\r');
    await screen.sees('Started a');
  });

  test('is asked about before the UI opens, which then takes keys', async ({ box, terminal }) => {
    push(box, 'theirs', INSTALL);
    const screen = terminal([process.execPath, SPINNEY, '-w', 'a', '--from', 'origin/theirs', '--', 'cat']);
    await screen.sees('Trust it? [y/N]');
    screen.type('y\r');
    await screen.sees('┏ 1 a', 'running');
    screen.type('typed');
    await screen.sees('┃typed');
  });

  test.for([
    ['a setupCommand', { Makefile: '' }, { setupCommand: 'make' }],
    ['an .envrc', { '.envrc': '' }, {}],
    ["an agent's hooks", { '.claude/settings.json': '{}' }, {}],
    ["an agent's hooks under .github", { '.github/hooks/start.json': '{}' }, {}],
  ] as const)('is asked about if its code would run through %s', async ([, files, settings], { box }) => {
    box.script('claude', 'cat');
    box.settings(settings);
    push(box, 'theirs', files);
    expectRefusal(await box.attempt(['new', '--from', 'origin/theirs']), 'by others', 'spinney trust');
  });

  test("is asked about if the user's own ignored .envrc would be loaded on it", async ({ box }) => {
    box.write('.git/info/exclude', '.envrc\n');
    box.write('.envrc', 'use flake\n');
    push(box, 'theirs', { 'flake.nix': '' });
    expectRefusal(await tryNew(box, '--from', 'origin/theirs'), 'by others', 'spinney trust');
  });

  describe("with lefthook's post-checkout hook", () => {
    function hooked(box, skip): void {
      need(box, 'lefthook', skip);
      const config = (run: string) => `post-checkout:\n  commands:\n    a:\n      run: ${run}\n`;
      box.write('lefthook.yml', config('echo >> $HOME/mine'));
      box.commit('Hooks');
      push(box, 'theirs', { 'lefthook.yml': config('echo >> $HOME/ran') });
      sh(box, 'lefthook install');
    }

    test('is asked about', async ({ box, skip }) => {
      hooked(box, skip);
      expectRefusal(await tryNew(box, '--from', 'origin/theirs'), 'by others', 'spinney trust');
    });

    test("runs only the user's own code under --no-setup", async ({ box, skip }) => {
      hooked(box, skip);
      await ready(box, 'a', '--from', 'origin/theirs', '--no-setup');
      await ready(box, 'b', '--no-setup');
      expect([hasRun(box), box.has(join(box.home, 'mine'))]).toEqual([false, true]);
    });
  });

  test('needs no question if nothing of it would run', async ({ box }) => {
    push(box, 'theirs', { 'notes.txt': '' });
    expect((await tryNew(box, '--from', 'origin/theirs')).code).toBe(0);
  });

  test('stops a swarm before any task has started', async ({ box }) => {
    push(box, 'theirs', INSTALL);
    box.write(
      '../tasks.yaml',
      'tasks:\n- name: mine\n  command: ls\n- name: theirs\n  from: origin/theirs\n  command: ls\n',
    );
    expectRefusal(await box.attempt(['swarm', '../tasks.yaml']), 'by others', 'spinney trust');
  });

  describe('that was opened with --no-setup', () => {
    async function opened(box, skip) {
      withNpm(box, skip);
      push(box, 'theirs', INSTALL);
      await ready(box, 'a', '--from', 'origin/theirs', '--no-setup');
    }

    test('is asked about by a fork', async ({ box, skip }) => {
      await opened(box, skip);
      expectRefusal(await box.attempt(['fork', 'a']), 'a has 1 commit by others', 'spinney trust');
    });

    test('is asked about by a check', async ({ box, skip }) => {
      await opened(box, skip);
      box.settings({ checkCommand: 'true' });
      const { stderr } = await box.attempt(['merge', 'a', '--into', 'main', '--with-base']);
      expect([stderr, hasRun(box)]).toEqual([expect.stringContaining('spinney trust'), false]);
    });

    test('is asked about by a child', async ({ box, skip }) => {
      await opened(box, skip);
      const env = { SPINNEY_SESSION_ID: (await box.session('a')).id };
      expectRefusal(await box.attempt(['run', '--', 'ls'], { env }), 'by others', 'spinney trust');
    });

    test.for([
      ['pre-push', ['push', 'a']],
      ['post-merge', ['sync', 'a', '--from', 'main']],
    ] as const)('is asked about before a %s hook runs on it', async ([hook, command], { box, skip }) => {
      await opened(box, skip);
      box.commit('Moved on');
      box.hook(hook, 'npm run postinstall');
      expectRefusal(await box.attempt([...command]), 'by others', 'spinney trust');
    });
  });

  describe('that brings git hooks of its own', () => {
    function hooked(box): void {
      const other = join(box.folder, 'other');
      box.git('clone', '--quiet', addOrigin(box), other);
      for (const hook of ['post-merge', 'post-index-change', 'reference-transaction'])
        box.write(join(other, '.githooks', hook), '#!/bin/sh\necho >> "$HOME/ran"\n', 0o755);
      push(box, 'theirs', {});
      box.git('config', 'core.hooksPath', '.githooks');
    }

    test('runs none while it is only read', async ({ box }) => {
      hooked(box);
      box.write(join(await ready(box, 'a', '--from', 'origin/theirs', '--no-setup'), 'notes.txt'), '');
      await box.run('diff', 'a');
      await box.run('discard', 'a', '--yes');
      await box.run('undo');
      expect(hasRun(box)).toBe(false);
    });

    test.for(['relative', 'absolute'])(
      'is asked about before an agent starts, by their %s path',
      async (how, { box }) => {
        hooked(box);
        box.script('claude', 'cat');
        if (how === 'absolute') box.git('config', 'core.hooksPath', join(box.repo, '.githooks'));
        expectRefusal(await box.attempt(['new', '--from', 'origin/theirs']), 'by others', 'spinney trust');
      },
    );

    test('is asked about by a push', async ({ box }) => {
      hooked(box);
      await ready(box, 'a', '--from', 'origin/theirs', '--no-setup');
      expectRefusal(await box.attempt(['push', 'a']), 'by others', 'spinney trust');
    });

    test('is asked about before a sync brings it in', async ({ box }) => {
      hooked(box);
      box.git('branch', 'theirs', 'origin/theirs');
      await ready(box, 'a');
      expectRefusal(await box.attempt(['sync', 'a', '--from', 'theirs']), 'by others', 'spinney trust');
    });
  });

  test("is asked about by a fork once it is pulled from the session's own remote branch", async ({ box }) => {
    push(box, 'worktree-a', INSTALL);
    await ready(box, 'a');
    box.gitIn('a', 'pull', '--quiet', 'origin', 'worktree-a');
    expectRefusal(await box.attempt(['fork', 'a']), 'a has 1 commit by others', 'spinney trust');
  });

  test.for(['merge -q --no-ff --no-edit origin/theirs', 'reset -q --hard origin/theirs'])(
    'is asked about by a fork of a session that ran `git %s`',
    async (command, { box }) => {
      push(box, 'theirs', INSTALL);
      await ready(box, 'a');
      box.gitIn('a', ...command.split(' '));
      expectRefusal(await box.attempt(['fork', 'a']), 'a has 1 commit by others', 'spinney trust');
    },
  );
});

describe('no question is asked', () => {
  test("about the user's own branch from another machine", async ({ box }) => {
    push(box, 'mine', INSTALL, '');
    expect((await tryNew(box, '--from', 'origin/mine')).code).toBe(0);
  });

  test("about colleagues' commits that the target has", async ({ box }) => {
    push(box, 'main', INSTALL);
    expect((await tryNew(box)).code).toBe(0);
  });

  test('about what an agent has committed under a name of its own', async ({ box }) => {
    box.write('package.json', '{}');
    box.commit('Package');
    await said(box, `${STRANGER} git commit -q --allow-empty -m Bot; spinney run -- ls`);
    expect((await box.attempt(['fork', 'task'])).code).toBe(0);
  });

  test.for(['branch backup', 'push -q origin HEAD', 'push -q origin HEAD:other'])(
    'about such commits after `git %s`',
    async (command, { box }) => {
      box.write('package.json', '{}');
      box.commit('Package');
      addOrigin(box);
      await said(box, `${STRANGER} git commit -q --allow-empty -m Bot`);
      box.gitIn('task', ...command.split(' '));
      expect((await box.attempt(['fork', 'task'])).code).toBe(0);
    },
  );
});

describe('a fresh clone', () => {
  const cloned = (box, who?: string) => {
    push(box, 'main', INSTALL, who);
    rmSync(box.repo, { recursive: true });
    sh(box, 'git clone -q origin.git shop', box.folder);
  };

  test("of other people's work is asked about", async ({ box }) => {
    cloned(box);
    expectRefusal(await tryNew(box), 'You have not built or committed in', 'spinney trust');
  });

  test.for([
    ['spinney trust', (box) => box.run('trust')],
    ['a commit', (box) => box.commit('Mine')],
    ['an install', (box) => box.write('node_modules/pad/index.js', '')],
  ] as const)('is set up after %s', async ([, act], { box, skip }) => {
    withNpm(box, skip);
    cloned(box);
    await act(box);
    await ready(box, 'a');
    expect(hasRun(box)).toBe(true);
  });

  test("of the user's own work is not asked about", async ({ box }) => {
    cloned(box, '');
    expect((await tryNew(box)).code).toBe(0);
  });

  test('is asked about in the UI, and then started', async ({ box, open }) => {
    cloned(box);
    const ui = await open();
    ui.press('n');
    ui.type('Trusting\r');
    await ui.sees('Trust this code?', 'its install scripts');
    ui.type('y');
    await ui.sees('┏ 1 trusting');
  });
});
