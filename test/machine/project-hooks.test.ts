import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { addOrigin } from '../support/landing.ts';
import { test } from '../support/scenario.ts';
import { ready, said, sh } from '../support/setting-up.ts';
import { HUSKY, missing } from '../support/tools.ts';

// Hooks that lie among a project's files, and find the project by their own path.

const TELL_WHERE = '#!/bin/sh\n[ "$(dirname "$0")/.." -ef . ] && echo own > "$HOME/ran" || echo "$0" > "$HOME/ran"\n';
const ran = (box) => box.read(join(box.home, 'ran'));

function needHusky(box, skip): string {
  return box.has(HUSKY) ? `node '${HUSKY}'` : missing('husky', skip);
}

/** Each puts a hook in place. */
const LAYOUTS = {
  'a tracked folder': (box, hook) => {
    box.write(`.githooks/${hook}`, TELL_WHERE, 0o755);
    box.commit('Hook');
    box.git('config', 'core.hooksPath', '.githooks');
  },
  'a folder named by its full path': (box, hook) => {
    LAYOUTS['a tracked folder'](box, hook);
    box.git('config', 'core.hooksPath', join(box.repo, '.githooks'));
  },
  'an ignored folder': (box, hook) => {
    box.write(`notes/${hook}`, TELL_WHERE, 0o755);
    box.git('config', 'core.hooksPath', 'notes');
  },
  husky: (box, hook, skip) => {
    box.write(`.husky/${hook}`, TELL_WHERE);
    box.commit('Hook');
    sh(box, needHusky(box, skip));
  },
};

describe.for(Object.entries(LAYOUTS))('from %s', ([, install]) => {
  test.for([
    ['post-checkout', (box) => ready(box, 'b')],
    ['pre-commit', (box) => box.run('merge', 'a')],
    ['pre-merge-commit', (box) => box.run('sync', 'a')],
    ['pre-push', (box) => box.run('push', 'a', '--commit')],
  ] as const)("%s finds the worktree's files, not the main checkout's", async ([hook, act], { box, skip }) => {
    addOrigin(box);
    install(box, hook, skip);
    box.write(join(await ready(box, 'a'), 'work.txt'), '');
    box.commit('Moved on');
    box.write(join(box.home, 'ran'), 'never\n');
    await act(box);
    expect(ran(box)).toBe('own\n');
  });
});

test("a pane's commit runs the worktree's hook, though the folder is named by its full path", async ({ box }) => {
  LAYOUTS['a folder named by its full path'](box, 'pre-commit');
  await said(box, 'git commit -q --allow-empty -m Work');
  expect(ran(box)).toBe('own\n');
});

test("a merge runs the session's version of a hook, as a commit by hand would", async ({ box }) => {
  LAYOUTS['a tracked folder'](box, 'pre-commit');
  await said(box, `echo 'echo changed > "$HOME/ran"' >> .githooks/pre-commit`);
  await box.run('merge', 'task');
  expect(ran(box)).toBe('changed\n');
});

test.for(['a tracked folder', 'husky'])(
  'a hook in %s that is newer than the session still judges its work',
  async (layout, { box, skip }) => {
    LAYOUTS[layout](box, 'pre-push', skip);
    await said(box, 'echo > work.txt');
    LAYOUTS[layout](box, 'pre-commit', skip);
    box.write(join(box.home, 'ran'), 'never\n');
    await box.run('merge', 'task');
    expect(ran(box)).toBe('own\n');
  },
);

test("a pane's commit still runs a hook that only the main checkout has, by its full path", async ({ box }) => {
  LAYOUTS['a folder named by its full path'](box, 'pre-push');
  box.write('.githooks/pre-commit', TELL_WHERE, 0o755);
  await said(box, 'git commit -q --allow-empty -m Work');
  expect(ran(box)).toContain('pre-commit');
});

test("a hook that is a link leads to the worktree's script", async ({ box }) => {
  box.write('scripts/lint', '#!/bin/sh\nnode -p "fs.realpathSync(process.argv[1])" "$0" > "$HOME/ran"\n', 0o755);
  box.commit('Script');
  sh(box, 'mkdir notes; git config core.hooksPath notes');
  symlinkSync('../scripts/lint', join(box.repo, 'notes/post-checkout'));
  await ready(box, 'a');
  expect(ran(box)).toBe(`${box.in('a', 'scripts/lint')}\n`);
});

test('a hook finds an ignored file that lies beside it in the main checkout', async ({ box }) => {
  box.write('.githooks/pre-commit', '#!/bin/sh\n. "$(dirname "$0")/.env"\n', 0o755);
  box.commit('Hook');
  box.write('.githooks/.env', 'echo read > "$HOME/ran"\n');
  box.git('config', 'core.hooksPath', '.githooks');
  box.settings({ envFiles: 'none' });
  await said(box, 'echo > work.txt');
  await box.run('merge', 'task');
  expect(ran(box)).toBe('read\n');
});

test("a session's own core.hooksPath does not turn off the user's hooks for its merge", async ({ box }) => {
  box.hook('pre-commit', 'exit 1');
  await said(box, 'git config core.hooksPath no-hooks; echo > work.txt');
  expect((await box.attempt(['merge', 'task'])).stderr).toContain('Your pre-commit hook refused');
});

test('a hook that only the main checkout has leaves nothing in the worktree', async ({ box }) => {
  LAYOUTS['an ignored folder'](box, 'post-checkout');
  expect(readdirSync(await ready(box, 'a')).sort()).toEqual(['.git', '.gitignore', 'app.txt', 'src']);
});

test('a post-checkout hook that only the branch has does not run', async ({ box }) => {
  box.git('switch', '--quiet', '--create', 'other');
  LAYOUTS['a tracked folder'](box, 'post-checkout');
  box.git('-c', 'core.hooksPath=/dev/null', 'switch', '--quiet', 'main');
  await ready(box, 'a', '--from', 'other');
  expect(box.has(join(box.home, 'ran'))).toBe(false);
});

test('husky that only setup has installed judges a merge', async ({ box, skip }) => {
  box.write('.husky/pre-commit', 'exit 1\n');
  box.commit('Hook');
  box.settings({ setupCommand: needHusky(box, skip) });
  await said(box, 'echo > work.txt');
  expect((await box.attempt(['merge', 'task'])).stderr).toContain('Your pre-commit hook refused');
});
