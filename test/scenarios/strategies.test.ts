import { join } from 'node:path';
import { expect } from 'vitest';
import { addOrigin, advanceOrigin, change, subjects } from '../support/landing.ts';
import { expectNoWorktrees, expectRefusal, need, stateOf, test } from '../support/scenario.ts';

const BY_AGENT = 'git commit -q --author="Agent <agent@localhost>"';
const TWO_COMMITS_AND_MORE = `echo a > a.txt; git add .; ${BY_AGENT} -m A; echo b > b.txt; git add .; ${BY_AGENT} -m B; echo c > c.txt`;

test('a squash is one commit, and a rebase keeps each with its author', async ({ box }) => {
  await box.ran('one', TWO_COMMITS_AND_MORE);
  await box.ran('two', TWO_COMMITS_AND_MORE.replace(/(\w)\.txt/g, '$1$1.txt'));
  box.settings({ mergeStrategy: 'squash' });

  await box.run('merge', 'one');
  expect(box.git('log', '-1', '--format=%B')).toBe('A\n\n* B\n\n* Add c.txt');
  await box.run('merge', 'two', '--strategy', 'rebase', '-m', 'The rest');

  expect(box.git('log', '--format=%s by %an').split('\n')).toEqual([
    'The rest by Test',
    'B by Agent',
    'A by Agent',
    'A by Test',
    'First by Test',
  ]);
  expect(box.git('diff', '--name-only', 'main~4').split('\n')).toEqual(
    ['a', 'aa', 'b', 'bb', 'c', 'cc'].map((n) => `${n}.txt`),
  );
  expectNoWorktrees(box);
});

test.for(['squash', 'rebase'])("the remote's commits arrive as they are, beside a %s", async (strategy, { box }) => {
  addOrigin(box);
  const theirs = advanceOrigin(box);
  await box.ran('mine', 'echo mine > mine.txt');
  if (strategy === 'rebase') box.commit('Local');
  const moves = () => box.git('reflog', 'main').split('\n').length;
  const before = moves();

  await box.run('merge', 'mine', '--strategy', strategy);

  expect(box.git('merge-base', 'main~', theirs)).toBe(theirs);
  expect(box.git('diff', '--name-only', 'main~', 'main')).toBe('mine.txt');
  expect([moves() - before, box.read('theirs.txt')]).toEqual([1, 'theirs\n']);
});

test('work that has landed by a squash does not conflict with what was built on it', async ({ box }) => {
  await box.idle('steady');
  change(box, 'steady', 'one', 'ONE');
  await box.run('merge', 'steady', '--keep', '--strategy', 'squash', '-m', 'Shout');
  change(box, 'steady', 'ONE', 'UNO');
  await box.run('merge', 'steady', '--strategy', 'rebase', '-m', 'Translate');
  expect(subjects(box)).toEqual(['Translate', 'Shout', 'First']);
  expect(box.read('app.txt')).toMatch(/^UNO\n/);
});

test('a rebase does not ask again for a conflict that a sync resolved', async ({ box }) => {
  await box.ran('late', 'echo a > a.txt; git add .; git commit -qm A; echo theirs > app.txt; git commit -qam B');
  box.write('app.txt', 'ours\n');
  box.commit('Ours');
  expect((await box.attempt(['merge', 'late', '--strategy', 'rebase'])).code).toBe(3);
  await box.attempt(['sync', 'late']);
  box.write(box.in('late', 'app.txt'), 'both\n');
  box.commit('Resolve', box.in('late'));

  await box.run('merge', 'late', '--strategy', 'rebase');
  expect([subjects(box), box.read('app.txt')]).toEqual([['B', 'A', 'Ours', 'First'], 'both\n']);
});

test('a hook that refuses leaves everything as it was, whatever it wrote', async ({ box }) => {
  await box.idle('sloppy');
  change(box, 'sloppy', 'one', 'ONE');
  box.hook('pre-commit', 'git diff --cached --name-only; echo mangled > app.txt; git add app.txt; exit 1');
  const snapshot = () => [stateOf(box), stateOf(box, box.in('sloppy'))];
  const before = snapshot();

  const { code, stdout } = await box.attempt(['merge', 'sloppy', '--json']);
  expect([code, JSON.parse(stdout).error]).toMatchObject([1, { code: 'hook-refused', details: ['app.txt'] }]);
  expect(snapshot()).toEqual(before);
});

test("hooks in an ignored folder rewrite files and messages, in the asker's environment", async ({ box }) => {
  const hook = (name: string, body: string) => box.write(`.husky/_/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
  box.write('.husky/_/.gitignore', '*\n');
  box.git('config', 'core.hooksPath', '.husky/_');
  hook('pre-commit', 'for f in $(git diff --cached --name-only); do echo "$STAMP" >> $f; git add $f; done');
  hook('pre-merge-commit', 'git rev-parse MERGE_HEAD > "$HOME/merging"');
  hook('prepare-commit-msg', 'echo "Source: $2" >> "$1"');
  hook('commit-msg', 'grep -q ^feat: "$1"');
  await box.idle('tidy');
  box.git('commit', '--quiet', '--allow-empty', '-m', 'feat: meanwhile');
  box.write(box.in('tidy', 'new.txt'), 'new\n');

  expect((await box.attempt(['merge', 'tidy'])).stderr).toContain('Your commit-msg hook refused');
  await box.attempt(['merge', 'tidy', '--keep', '-m', 'feat: new'], { env: { STAMP: 'formatted' } });

  expect(box.read('new.txt')).toBe('new\nformatted\n');
  expect(box.git('log', '-1', '--format=%B', 'main')).toBe('feat: new\nSource: merge');
  expect(box.git('log', '-1', '--format=%B', 'main^2')).toBe('feat: new\nSource: message');
  expect(box.read(join(box.home, 'merging')).trim()).toBe(box.git('rev-parse', 'main^2'));
  expect(stateOf(box, box.in('tidy'))).toMatchObject({ status: '', files: { 'new.txt': 'new\nformatted\n' } });
});

test('what an agent writes while a hook rewrites the same file is kept', async ({ box }) => {
  await box.idle('quick');
  box.write(box.in('quick', 'new.txt'), 'first\n');
  box.hook('pre-commit', `echo formatted > new.txt; git add new.txt; echo second > "${box.in('quick', 'new.txt')}"`);
  expect(await box.run('merge', 'quick')).toContain('it changed during the merge');
  expect([box.read('new.txt'), box.read(box.in('quick', 'new.txt'))]).toEqual(['formatted\n', 'second\n']);
});

test('every commit of a rebase is signed', async ({ box, skip }) => {
  need(box, 'ssh-keygen', skip);
  await box.ran('signed', `ssh-keygen -q -t ed25519 -N "" -f "$HOME/key"; ${TWO_COMMITS_AND_MORE}`);
  box.commit('Meanwhile');
  box.write(
    '.git/config',
    `${box.read('.git/config')}[gpg]\nformat = ssh\n[commit]\ngpgSign\n[user]\nsigningKey = ~/key\n`,
  );
  await box.run('merge', 'signed', '--strategy', 'rebase');
  expect(box.git('log', '--format=raw').match(/BEGIN SSH SIGNATURE/g)).toHaveLength(3);
});

test('conflict markers never land, unless the file is said to hold some', async ({ box }) => {
  await box.ran('hasty', 'echo theirs > app.txt; printf "Heading\\n=======\\n" > notes.rst');
  box.write('app.txt', 'ours\n');
  const main = box.commit('Ours');
  await box.attempt(['sync', 'hasty']);
  box.commit('Resolved, honestly', box.in('hasty'));

  for (const strategy of ['merge', 'squash']) {
    const result = await box.attempt(['merge', 'hasty', '--strategy', strategy]);
    expectRefusal(result, 'conflict markers left in 1 file', 'conflict-marker-size');
  }
  expect(box.git('rev-parse', 'main')).toBe(main);

  box.write(box.in('hasty', '.gitattributes'), 'app.txt conflict-marker-size=32\n');
  await box.run('merge', 'hasty');
});
