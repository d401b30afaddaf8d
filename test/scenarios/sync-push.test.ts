import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { addOrigin, change, letGo, WAIT, waiting, wasTold } from '../support/landing.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';

test('sync commits uncommitted work, merges the target, and leaves a conflict to the agent', async ({ box }) => {
  await box.idle('late');
  change(box, 'late', 'one', 'ONE');
  change(box, null, 'ten', 'TEN');
  box.commit('Ten');
  expect(await box.json('sync', 'late')).toMatchObject({ commits: 1, committed: true, conflicts: [] });
  expect(box.read(box.in('late', 'app.txt'))).toMatch(/^ONE\n[\s\S]*\nTEN\n$/);

  change(box, 'late', 'five', 'theirs');
  change(box, null, 'five', 'ours');
  box.commit('Five');
  const main = stateOf(box);
  expectRefusal(await box.attempt(['sync', 'late']), 'conflicts with main to resolve in 1 file', '--ask', 3);
  expect(box.read(box.in('late', 'app.txt'))).toMatch(/<<<<<<< .*\ntheirs\n=======\nours\n/);
  expectRefusal(await box.attempt(['merge', 'late']), 'in the middle of a merge', 'Finish or abort');

  expectRefusal(await box.attempt(['sync', 'late', '--ask']), 'has been asked', 'spinney merge late', 3);
  await wasTold(box, 'late', 'these files conflict', '- app.txt');
  expect(stateOf(box)).toEqual(main);

  // Git remembers a resolution and would stage it, and takes a file without diffs for binary.
  box.write('.git/info/attributes', 'app.txt -diff\n');
  box.git('config', 'rerere.enabled', 'true');
  box.git('config', 'rerere.autoUpdate', 'true');
  const marked = box.read(box.in('late', 'app.txt'));
  box.gitIn('late', 'rerere');
  box.write(box.in('late', 'app.txt'), box.read('app.txt'));
  box.gitIn('late', 'rerere');
  box.gitIn('late', 'merge', '--abort');
  expectRefusal(await box.attempt(['sync', 'late']), 'conflicts with main to resolve in 1 file', '--ask', 3);
  expect(box.read(box.in('late', 'app.txt'))).toBe(box.read('app.txt'));
  box.write(box.in('late', 'app.txt'), marked);
  box.commit('Not resolved', box.in('late'));
  expect((await box.json('conflicts')).conflicts).toMatchObject([{ with: 'main', files: ['app.txt'] }]);
  expect((await box.attempt(['merge', 'late'])).stderr).toContain('conflict markers left in 1 file');
  expect(stateOf(box)).toEqual(main);
});

test('sync overwrites no ignored file, and obeys a hook', async ({ box }) => {
  await box.ran('noted', 'mkdir notes; echo mine > notes/plan.md');
  box.write('notes/plan.md', 'theirs\n');
  box.git('add', '--force', 'notes');
  box.commit('Track the plan');
  expectRefusal(await box.attempt(['sync', 'noted']), 'would overwrite 1 ignored file', 'Move them aside');

  box.write(box.in('noted', 'new.txt'), 'new\n');
  box.hook('pre-commit', 'exit 1');
  const before = stateOf(box, box.in('noted'));
  expectRefusal(await box.attempt(['sync', 'noted']), 'pre-commit hook refused', 'Put right');
  expect(stateOf(box, box.in('noted'))).toEqual(before);
  expect(before.files['notes/plan.md']).toBe('mine\n');

  // As lint-staged does when a linter fails.
  box.hook('pre-commit', `${WAIT}; git checkout -q -- .; exit 1`);
  const syncing = box.attempt(['sync', 'noted']);
  await waiting(box);
  change(box, 'noted', 'one', 'MEANWHILE');
  letGo(box);
  expectRefusal(await syncing, 'pre-commit hook refused', 'Put right');
  expect(box.read(box.in('noted', 'app.txt'))).toMatch(/^MEANWHILE\n/);

  // As with husky, whose folder only the main checkout has.
  rmSync(box.in('noted', 'notes'), { recursive: true });
  box.git('config', 'core.hooksPath', 'hooks');
  box.write('hooks/pre-merge-commit', '#!/bin/sh\necho no merges; exit 1\n', 0o755);
  const refused = await box.attempt(['sync', 'noted']);
  expectRefusal(
    refused,
    'pre-merge-commit hook refused the merge of main into noted. Its uncommitted work was',
    'sync again',
  );
  expect(refused.stderr.split('\n').slice(1, -2)).toEqual(['    no merges']);
});

test("a remote's relative path means what it does in the main checkout", async ({ box }) => {
  box.git('init', '--quiet', '--bare', '../beside.git');
  box.git('remote', 'add', 'origin', '../beside.git');
  box.git('push', '--quiet', 'origin', 'main');
  await box.ran('fix', 'echo x > x.txt');
  await box.run('push', 'fix', '--commit');
  box.gitIn('fix', 'commit', '--quiet', '--amend', '-m', 'Reworded');
  const { commit } = await box.json('push', 'fix', '--force');
  expect(box.git('-C', '../beside.git', 'rev-parse', 'worktree-fix')).toBe(commit);
});

test("push reaches the session's own branch and no other, whatever git is set to do", async ({ box }) => {
  const origin = addOrigin(box);
  const main = box.git('rev-parse', 'main');
  await box.ran('fix', 'echo x > x.txt');
  box.git('branch', '--set-upstream-to', 'origin/main', 'worktree-fix');
  box.git('config', 'push.default', 'upstream');
  box.git('config', 'remote.origin.push', 'refs/heads/worktree-fix:refs/heads/main');
  const config = box.read('.git/config');
  const onOrigin = () => box.git('-C', origin, 'for-each-ref', '--format=%(refname:short) %(objectname)');

  expectRefusal(await box.attempt(['push', 'fix']), 'no commits of its own', '--commit');
  const { commit } = await box.json('push', 'fix', '--commit');
  expect(onOrigin()).toBe(`main ${main}\nworktree-fix ${commit}`);

  box.gitIn('fix', 'commit', '--quiet', '--amend', '-m', 'Reworded');
  expectRefusal(await box.attempt(['push', 'fix']), 'has commits that fix lacks', '--force');
  await box.run('push', 'fix', '--force');
  expect(onOrigin()).toBe(`main ${main}\nworktree-fix ${box.git('rev-parse', 'worktree-fix')}`);
  expect(box.read('.git/config')).toBe(config);

  box.gitIn('fix', 'switch', '--quiet', '--create', 'aside');
  expectRefusal(await box.attempt(['push', 'fix', '--commit']), 'fix is on aside, not on worktree-fix', 'switch back');
  box.gitIn('fix', 'switch', '--quiet', 'worktree-fix');
  box.git('config', 'core.hooksPath', 'hooks');
  box.write('hooks/pre-push', '#!/bin/sh\necho no pushing; exit 1\n', 0o755);
  expect(await box.attempt(['push', 'fix'])).toMatchObject({ code: 1, stderr: expect.stringContaining('no pushing') });

  box.git('branch', '--move', 'main', 'trunk');
  box.settings({ branchPrefix: '' });
  await box.ran('main', 'git commit -q --allow-empty -m sneaky');
  expectRefusal(await box.attempt(['push', 'main']), 'would change main on origin', 'spinney fork');
});

test('without gh, --pr prints the link', async ({ box }) => {
  const origin = addOrigin(box);
  box.git('remote', 'set-url', 'origin', 'git@forge.invalid:acme/shop.git');
  box.git('remote', 'set-url', '--push', 'origin', origin);
  await box.ran('fix', 'git commit -q --allow-empty -m Fix');
  expect(await box.run('push', 'fix', '--pr')).toContain('https://forge.invalid/acme/shop/compare/main...worktree-fix');
});

test('a remote that wants a password fails the push, and no one is asked', async ({ box, onTestFinished }) => {
  const remote = createServer((_, response) => response.writeHead(401, { 'WWW-Authenticate': 'Basic' }).end());
  await new Promise<void>((listening) => remote.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void remote.close());
  box.git('remote', 'add', 'origin', `http://127.0.0.1:${(remote.address() as { port: number }).port}/shop.git`);
  box.script('askpass', 'echo asked > "$HOME/asked"');
  box.git('config', 'core.askPass', 'askpass');
  await box.ran('fix', 'git commit -q --allow-empty -m Fix');

  expectRefusal(await box.attempt(['push', 'fix']), 'could not push fix', 'credential helper');
  expect(box.has(join(box.home, 'asked'))).toBe(false);
});

test('a conflict in a shell, which cannot be asked to resolve it, still exits as a conflict', async ({ box }) => {
  await box.run('new', 'late', '--agent', 'shell');
  change(box, 'late', 'five', 'theirs');
  change(box, null, 'five', 'ours');
  box.commit('Five');
  expectRefusal(await box.attempt(['sync', 'late', '--ask']), 'No agent was asked', 'spinney new --in late', 3);
});
