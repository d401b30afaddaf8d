import { describe, expect } from 'vitest';
import {
  addOrigin,
  collectAllGarbage,
  commitFile,
  everIn,
  justBefore,
  onTheForge,
  subjects,
} from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, filesIn, test } from '../support/scenario.ts';
import { ready, sh } from '../support/setting-up.ts';

describe('just before the target moves', () => {
  const MOVE = "*' --ff-only '*";

  test.for([
    ['a new branch', 'git switch -qc mine'],
    ['a detached HEAD', 'git switch -q --detach'],
  ])('the user switches to %s, and the work lands on the target alone', async ([, script], { box }) => {
    const start = box.git('rev-parse', 'main');
    await box.ran('p', 'echo x > x.txt; echo more >> app.txt');
    justBefore(box, MOVE, script);
    await box.run('merge', 'p');
    expect([box.git('rev-parse', 'HEAD'), box.git('status', '--porcelain')]).toEqual([start, '']);
    expect(box.git('diff', '--name-only', start, 'main')).toBe('app.txt\nx.txt');
  });

  test('the user takes a commit off it, and that commit stays off', async ({ box }) => {
    commitFile(box, 'key');
    await box.ran('p', 'echo x > x.txt');
    justBefore(box, MOVE, 'git reset -q --hard HEAD~');
    await box.run('merge', 'p');
    expect([everIn(box).includes('key'), box.has('key'), box.has('x.txt')]).toEqual([false, false, true]);
  });

  test('the user moves it where it is not checked out, and that move stands', async ({ box }) => {
    commitFile(box, 'key');
    await box.ran('p', 'echo x > x.txt');
    box.git('switch', '--quiet', '--detach');
    justBefore(box, "*' fetch '*", 'git branch -f main main~');
    await box.run('merge', 'p');
    expect(box.git('diff', '--name-only', 'HEAD', 'main')).toBe('key\nx.txt');
  });

  test('the user commits on it, and an undo leaves that commit', async ({ box }) => {
    await box.ran('p', 'echo x > x.txt');
    await box.run('merge', 'p');
    justBefore(box, "*' switch '*", 'echo late > late.txt; git add .; git commit -qm Late');
    expectRefusal(await box.attempt(['undo']), 'has moved on', '--revert');
    expect([subjects(box, '-1'), box.git('status', '--porcelain'), box.has('late.txt')]).toEqual([['Late'], '', true]);
  });

  test('the user switches to another branch, and an undo leaves them on it', async ({ box }) => {
    await box.ran('p', 'echo x > x.txt');
    await box.run('merge', 'p');
    justBefore(box, "*' switch '*", 'git switch -qc mine');
    await box.attempt(['undo']);
    expect([box.git('status', '--porcelain', '--branch'), box.has('x.txt')]).toEqual(['## mine', true]);
  });
});

test("the user's reference-transaction hook still sees the target move", async ({ box }) => {
  await box.ran('p', 'echo x > x.txt');
  box.hook('reference-transaction', '[ "$1" != prepared ] || ! grep -q " refs/heads/main$"');
  expectRefusal(await box.attempt(['merge', 'p']), 'git would not move main', 'merge again');
  expect(box.git('status', '--porcelain')).toBe('');
});

describe('a session that is stacked on one that was squashed on the forge', () => {
  async function stack(box: Sandbox): Promise<void> {
    addOrigin(box);
    await box.idle('a');
    commitFile(box, 'a.txt', 'a');
    await box.run('push', 'a');
    await box.idle('b', '--from', 'worktree-a');
    commitFile(box, 'a.txt', 'b', 'changed by b\n');
    onTheForge(box, 'git merge -q --squash origin/worktree-a; git commit -qm Squashed; git push -q origin :worktree-a');
    await box.run('stop', 'a');
  }

  test.for([['sweep'], ['discard', 'a'], ['merge', 'a']])('takes its target at %s', async (command, { box }) => {
    await stack(box);
    await box.run(...command);
    await box.run('merge', 'b');
    expect([subjects(box), box.read('a.txt')]).toEqual([['Add a.txt', 'Squashed', 'First'], 'changed by b\n']);
    expectNoWorktrees(box);
  });

  test('follows it again when it comes back', async ({ box }) => {
    await stack(box);
    await box.run('discard', 'a');
    await box.run('undo');
    expect((await box.session('b')).target).toBe('worktree-a');
  });
});

describe('a session that is stacked on one that was discarded', () => {
  async function stacked(box: Sandbox): Promise<void> {
    await box.ran('a', 'echo a > a.txt; git add .; git commit -qm A');
    await box.idle('b', '--from', 'worktree-a');
    box.write(box.in('b', 'b.txt'), 'b\n');
  }

  test('goes to the target if that had a squash of it, though changed since', async ({ box }) => {
    await stacked(box);
    sh(box, 'git merge -q --squash worktree-a; git commit -qm Squashed; echo more >> a.txt; git commit -qam More');
    await box.run('discard', 'a', '--yes');
    expect((await box.json('merge', 'b')).merged[0]).toMatchObject({ target: 'main', files: ['b.txt'] });
  });

  test('does not land on the dead branch unasked', async ({ box }) => {
    await stacked(box);
    await box.run('discard', 'a', '--yes');
    expectRefusal(await box.attempt(['merge', 'b']), 'which was discarded', 'spinney merge b --into main');
  });

  test('lands only its own work as advised', async ({ box }) => {
    await stacked(box);
    await box.run('discard', 'a', '--yes');
    expect((await box.json('merge', 'b', '--into', 'main')).merged[0].files).toEqual(['b.txt']);
  });
});

test.for(['spinney', 'git'])('after a sync by %s, the target keeps its own first parents', async (how, { box }) => {
  await box.idle('p');
  commitFile(box, 'p.txt', 'p');
  const before = commitFile(box, 'main.txt');
  if (how === 'git') box.gitIn('p', 'merge', '--quiet', '--no-edit', 'main');
  else await box.run('sync', 'p');
  await box.run('merge', 'p');
  expect(box.git('log', '-1', '--format=%s %P')).toContain(`Merge branch 'worktree-p' into main ${before} `);
});

describe('an ignored file', () => {
  test.for([
    ['beside tracked fixtures', 'test/node_modules/pkg/more.js'],
    ['in a new folder beside tracked fixtures', 'test/node_modules/other/index.js'],
    ['in a node_modules that no install made', 'test/fixtures/node_modules/pkg/index.js'],
  ])('%s is work, and no cache', async ([, path], { box }) => {
    box.write('test/node_modules/pkg/index.js', 'x\n');
    sh(box, 'git add -f test; git commit -qm Fixture');
    await box.ran('p', `mkdir -p $(dirname ${path}); echo mine > ${path}`);
    await box.run('discard', 'p', '--yes');
    await box.run('undo');
    expect(box.read(box.in('p', path))).toBe('mine\n');
  });

  test("in a workspace member's installed node_modules is a cache", async ({ box }) => {
    const list = `echo '{"packages": {"src/node_modules/dep": {}}}' > node_modules/.package-lock.json`;
    await box.ran('p', `mkdir -p node_modules src/node_modules/dep; echo x > src/node_modules/dep/index.js; ${list}`);
    expectNoWorktrees(box);
  });

  test('goes to a fork, unless it is a cache', async ({ box }) => {
    sh(
      box,
      'mkdir -p notes new/node_modules/.bin; echo plan > notes/plan; echo x > new/x; echo y > new/node_modules/.bin/y',
      await ready(box, 'p'),
    );
    await box.run('fork', 'p', 'q');
    expect(Object.keys(filesIn(box.in('q'))).sort()).toEqual([
      '.gitignore',
      'app.txt',
      'new/x',
      'notes/plan',
      'src/lib.txt',
    ]);
  });
});

describe('content that is only staged', () => {
  const STAGE = 'echo staged > app.txt; git add app.txt; echo final > app.txt';

  test('is named by a merge that keeps the worktree, and stays staged', async ({ box }) => {
    await box.ran('p', STAGE);
    expect(await box.run('merge', 'p', '--keep')).toContain('What was only staged of app.txt is still staged');
    expect([box.read('app.txt'), box.gitIn('p', 'show', ':app.txt')]).toEqual(['final\n', 'staged']);
  });

  test('of a file that was deleted stays staged', async ({ box }) => {
    await box.ran('p', 'echo staged > gone.txt; git add .; rm gone.txt; echo x > x.txt');
    await box.run('merge', 'p', '--keep');
    expect(box.gitIn('p', 'status', '--porcelain')).toBe('AD gone.txt');
  });

  test('comes back from the trash after a merge', async ({ box }) => {
    await box.ran('p', STAGE);
    const [{ undo, leftOut }] = (await box.json('merge', 'p')).merged;
    collectAllGarbage(box);
    await box.run('undo', undo, '--worktree-only');
    expect([leftOut, box.gitIn('p', 'show', ':app.txt')]).toEqual([['app.txt'], 'staged']);
  });

  test('refuses a sync', async ({ box }) => {
    await box.ran('p', STAGE);
    commitFile(box, 'main.txt');
    expectRefusal(await box.attempt(['sync', 'p']), 'with content that is nowhere else', 'git reset');
  });

  test('is not that of a file which has only grown since', async ({ box }) => {
    await box.ran('p', 'echo 1 >> app.txt; git add app.txt; echo 2 >> app.txt');
    await box.run('merge', 'p', '--keep');
    expect(box.gitIn('p', 'status', '--porcelain')).toBe('');
  });
});

describe('commits that a session left on another branch', () => {
  const LEAVE = 'git switch -qc aside; git commit -q --allow-empty -m Aside; git switch -q -';

  test('are named by its merge', async ({ box }) => {
    await box.ran('p', `${LEAVE}; echo x > x.txt`);
    expect(await box.run('merge', 'p')).toContain('The commits that it made on aside stay there');
  });

  test('keep it from being cleaned up as having no changes', async ({ box }) => {
    await box.ran('p', LEAVE);
    expectRefusal(await box.attempt(['discard', 'p']), 'commits on the branch aside', '--yes');
  });
});

test('a commit that was left on a detached HEAD keeps the worktree', async ({ box }) => {
  await box.ran('p', 'git switch -q --detach; git commit -q --allow-empty -m Left; git switch -q -');
  expectRefusal(await box.attempt(['discard', 'p']), '1 commit on no branch', '--yes');
});

test('a cherry-pick that has stopped refuses a merge', async ({ box }) => {
  await box.idle('p');
  commitFile(box, 'app.txt', 'p', 'ours\n');
  const theirs = commitFile(box, 'app.txt', undefined, 'theirs\n');
  sh(box, `git cherry-pick ${theirs} || git add .`, box.in('p'));
  expectRefusal(await box.attempt(['merge', 'p']), 'in the middle of a cherry-pick', 'Finish or abort');
});

test('a merge into another name for the checked-out branch updates its files', async ({ box }) => {
  box.git('symbolic-ref', 'refs/heads/master', 'refs/heads/main');
  await box.ran('p', 'echo x > x.txt');
  await box.run('merge', 'p', '--into', 'master');
  expect([box.has('x.txt'), box.git('status', '--porcelain')]).toEqual([true, '']);
});

test('a fork has the edits that a filter hides from git', async ({ box }) => {
  box.git('config', 'filter.strip.clean', 'sed /output/d');
  box.write('.git/info/attributes', 'app.txt filter=strip\n');
  await box.idle('p');
  sh(box, 'echo output >> app.txt; git add app.txt', box.in('p'));
  await box.run('fork', 'p', 'q');
  expect(box.read(box.in('q', 'app.txt'))).toContain('output');
});
