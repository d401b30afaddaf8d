import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { addOrigin, commitFile, everIn, onTheForge, reviewed, subjects } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { sh } from '../support/setting-up.ts';

const COMMIT = 'echo newer > newer.txt; git add .; git commit -qm Newer';

function addRemote(box: Sandbox, name: string): string {
  const path = join(box.folder, `${name}.git`);
  box.git('clone', '--quiet', '--bare', '.', path);
  box.git('remote', 'add', name, path);
  box.git('fetch', '--quiet', name);
  return path;
}

/** `main` comes from upstream, and origin is the user's own. */
function asFork(box: Sandbox, host = 'github.com') {
  const places = { origin: addRemote(box, 'origin'), upstream: addRemote(box, 'upstream') };
  box.git('branch', '--quiet', '--set-upstream-to', 'upstream/main');
  for (const [remote, owner] of [
    ['origin', 'me'],
    ['upstream', 'acme'],
  ]) {
    box.git('config', `url.${places[remote]}.insteadOf`, `https://${host}/${owner}/shop.git`);
    box.git('remote', 'set-url', remote, `https://${host}/${owner}/shop.git`);
  }
  return places;
}

const branchesOn = (box: Sandbox, remote: string) => box.git('-C', remote, 'branch', '--format=%(refname:short)');

async function withCommit(box: Sandbox, name = 'p', ...options: string[]): Promise<void> {
  await box.idle(name, ...options);
  commitFile(box, `${name}.txt`, name);
}

describe('in a fork', () => {
  test("a push goes to the user's own remote", async ({ box }) => {
    const { origin, upstream } = asFork(box);
    await withCommit(box);
    await box.run('push', 'p');
    expect([branchesOn(box, origin), branchesOn(box, upstream)]).toEqual(['main\nworktree-p', 'main']);
  });

  test('the link compares the project with the fork', async ({ box }) => {
    asFork(box);
    await withCommit(box);
    expect((await box.json('push', 'p', '--pr')).url).toBe(
      'https://github.com/acme/shop/compare/main...me:worktree-p?expand=1',
    );
  });

  test('on GitLab, the link starts from the fork', async ({ box }) => {
    asFork(box, 'gitlab.com');
    await withCommit(box);
    expect((await box.json('push', 'p', '--pr')).url).toContain('https://gitlab.com/me/shop/-/merge_requests/new');
  });

  test('--fetch fetches the remote that the target comes from', async ({ box }) => {
    const { upstream } = asFork(box);
    sh(box, `git clone -q '${upstream}' ../theirs; cd ../theirs; ${COMMIT}; git push -q`);
    await box.idle('p', '--fetch');
    expect(box.has(box.in('p', 'newer.txt'))).toBe(true);
  });
});

test('a lone remote serves whatever it is called', async ({ box }) => {
  addRemote(box, 'company');
  await box.idle('p');
  onTheForge(box, COMMIT, 'company');
  expect(await box.json('sync', 'p')).toMatchObject({ commits: 1 });
});

test("a colleague's remote is not taken for the target's", async ({ box }) => {
  addRemote(box, 'bob');
  box.git('remote', 'add', 'origin', join(box.folder, 'nowhere'));
  onTheForge(box, COMMIT, 'bob');
  await box.idle('p');
  expect(box.has(box.in('p', 'newer.txt'))).toBe(false);
});

describe('when only the remote has moved', () => {
  async function behind(box: Sandbox, script = COMMIT): Promise<void> {
    addOrigin(box);
    await withCommit(box);
    onTheForge(box, script);
  }

  test('the session is behind', async ({ box }) => {
    await behind(box);
    expect(await box.session('p')).toMatchObject({ ahead: 1, behind: 1 });
  });

  test('a sync brings its commits', async ({ box }) => {
    await behind(box);
    await box.run('sync', 'p');
    expect([box.has(box.in('p', 'newer.txt')), await reviewed(box, 'p')]).toEqual([true, ['p.txt']]);
  });

  test("a sync brings the local branch's too, once that has moved as well", async ({ box }) => {
    await behind(box);
    commitFile(box, 'local.txt');
    await box.run('sync', 'p');
    expect(['newer.txt', 'local.txt'].map((file) => box.has(box.in('p', file)))).toEqual([true, true]);
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['p.txt']);
  });

  test('the forecast and a merge agree on a conflict with it', async ({ box }) => {
    await behind(box, 'echo theirs > p.txt; git add .; git commit -qm Theirs');
    expect((await box.session('p')).conflictsWithTarget).toBe(true);
    expectRefusal(await box.attempt(['merge', 'p']), 'p conflicts with main', 'spinney sync p', 3);
  });

  test('a merge brings none of its commits that the session lacks', async ({ box }) => {
    await behind(box);
    await box.run('merge', 'p');
    expect(subjects(box)).toEqual(['Add p.txt', 'First']);
  });
});

test('a sync does not bring a commit that the user has amended since pushing it', async ({ box }) => {
  addOrigin(box);
  await withCommit(box);
  commitFile(box, 'key');
  sh(box, 'git push -q; git mv key harmless; git commit -q --amend -m Harmless');
  await box.run('sync', 'p');
  expect(everIn(box, 'worktree-p')).not.toContain('key');
});

describe('after a squash on the forge', () => {
  async function squashed(box: Sandbox): Promise<void> {
    addOrigin(box);
    await withCommit(box);
    commitFile(box, 'more.txt', 'p');
    await box.run('push', 'p');
    onTheForge(box, `${COMMIT}; git merge -q --squash origin/worktree-p; git commit -qm Squashed`);
  }

  test('no view shows work', async ({ box }) => {
    await squashed(box);
    expect(await box.session('p')).toMatchObject({ ahead: 0, added: 0 });
    expect([await reviewed(box, 'p'), (await box.json('conflicts')).order]).toEqual([[], []]);
  });

  test('a merge lands nothing twice', async ({ box }) => {
    await squashed(box);
    expect(await box.run('merge', 'p')).toContain('p has nothing that main lacks');
  });

  test('only later work is shown and lands, removals included', async ({ box }) => {
    await squashed(box);
    rmSync(box.in('p', 'more.txt'));
    box.write(box.in('p', 'p.txt'), 'second version\n');
    expect(await reviewed(box, 'p')).toEqual(['more.txt', 'p.txt']);
    await box.run('merge', 'p');
    expect([box.has('more.txt'), box.read('p.txt')]).toEqual([false, 'second version\n']);
  });
});

describe('a branch that is only on the remote', () => {
  const FEATURE = `git switch -qc feature; ${COMMIT}; git push -q origin feature`;

  test('is found by --fetch --from', async ({ box }) => {
    sh(box, `git clone -q '${addOrigin(box)}' ../theirs; cd ../theirs; ${FEATURE}`);
    expect(await box.idle('p', '--fetch', '--from', 'feature')).toMatchObject({ target: 'feature', ahead: 0 });
  });

  test('is found in a clone of one branch', async ({ box }) => {
    sh(box, `git clone -q '${addOrigin(box)}' ../theirs; cd ../theirs; ${FEATURE}`);
    box.git('remote', 'set-branches', 'origin', 'main');
    await box.idle('p', '--fetch', '--from', 'feature');
    expect(box.has(box.in('p', 'newer.txt'))).toBe(true);
  });
});

describe('in a shallow clone', () => {
  function asShallow(box: Sandbox): string {
    commitFile(box, 'second.txt');
    const origin = addOrigin(box);
    rmSync(box.repo, { recursive: true });
    sh(box, `git clone -q --depth 1 'file://${origin}' shop`, box.folder);
    return origin;
  }

  async function rewritten(box: Sandbox): Promise<string> {
    const origin = asShallow(box);
    await withCommit(box);
    await box.run('push', 'p');
    box.gitIn('p', 'commit', '--quiet', '--amend', '-m', 'Reworded');
    return origin;
  }

  test('--force replaces what the session pushed', async ({ box }) => {
    const origin = await rewritten(box);
    await box.run('push', 'p', '--force');
    expect(box.git('-C', origin, 'log', '-1', '--format=%s', 'worktree-p')).toBe('Reworded');
  });

  test("--force does not replace someone else's commit", async ({ box }) => {
    await rewritten(box);
    onTheForge(box, `git switch -q worktree-p; ${COMMIT}`);
    expectRefusal(await box.attempt(['push', 'p', '--force']), 'has commits that p lacks', 'Pull them');
  });

  test('what cannot be forecast is reported as unchecked', async ({ box }) => {
    const origin = asShallow(box);
    await withCommit(box);
    sh(
      box,
      `git clone -q '${origin}' ../theirs; cd ../theirs; ${COMMIT}; git commit -q --allow-empty -m More; git push -q`,
    );
    box.git('fetch', '--quiet', '--depth', '1');
    expect((await box.json('conflicts')).unchecked).toMatchObject([
      { name: 'p', reason: expect.stringContaining('share no history') },
    ]);
  });
});

describe('a push from a target that has unpushed commits', () => {
  async function onUnpushed(box: Sandbox): Promise<string> {
    const origin = addOrigin(box);
    commitFile(box, 'unpushed.txt');
    await withCommit(box);
    return origin;
  }
  const added = (box: Sandbox, origin: string) => box.git('-C', origin, 'diff', '--name-only', 'main...worktree-p');

  test('carries only its own work', async ({ box }) => {
    const origin = await onUnpushed(box);
    expect(await box.run('push', 'p')).toContain('without the 1 unpushed commit that it started from');
    expect(everIn(box, 'worktree-p', origin)).not.toContain('unpushed.txt');
  });

  test('adds to that the next time', async ({ box }) => {
    const origin = await onUnpushed(box);
    const { commit } = await box.json('push', 'p');
    commitFile(box, 'more.txt', 'p');
    await box.run('push', 'p');
    expect([box.git('-C', origin, 'rev-parse', 'worktree-p~'), added(box, origin)]).toEqual([
      commit,
      'more.txt\np.txt',
    ]);
  });

  test('sends the branch itself once the target has been pushed', async ({ box }) => {
    await onUnpushed(box);
    await box.run('push', 'p');
    box.git('push', '--quiet');
    expect((await box.json('push', 'p')).commit).toBe(box.git('rev-parse', 'worktree-p'));
  });

  test('offers the choice if its work needs them', async ({ box }) => {
    const origin = await onUnpushed(box);
    commitFile(box, 'unpushed.txt', 'p', 'edited\n');
    expectRefusal(await box.attempt(['push', 'p']), 'p builds on 1 commit that origin/main lacks', '--with-base');
    await box.run('push', 'p', '--with-base');
    expect(added(box, origin)).toBe('p.txt\nunpushed.txt');
  });

  test('is refused for a session that is stacked on an unpushed one', async ({ box }) => {
    addOrigin(box);
    await withCommit(box, 'a');
    await withCommit(box, 'b', '--from', 'worktree-a');
    expectRefusal(await box.attempt(['push', 'b']), 'b builds on 1 commit that no remote has', 'Push worktree-a first');
  });
});

test("a private remote's history is not pushed to origin on a guess", async ({ box }) => {
  addRemote(box, 'origin');
  commitFile(box, 'private.txt');
  addRemote(box, 'work');
  box.git('branch', '--quiet', '--set-upstream-to', 'work/main');
  await box.ran('p', COMMIT);
  expectRefusal(await box.attempt(['push', 'p']), 'from work that origin lacks', 'git config remote.pushDefault work');
});

test('a push to an empty remote goes without a commit that was taken off the target', async ({ box }) => {
  sh(box, 'git init -q --bare ../empty.git; git remote add origin "$PWD/../empty.git"');
  commitFile(box, 'key.pem');
  await box.ran('p', COMMIT);
  box.git('reset', '--quiet', '--hard', 'HEAD~');
  await box.run('push', 'p');
  expect(everIn(box, 'origin/worktree-p')).not.toContain('key.pem');
});

describe('a later push adds to the branch on the remote', () => {
  async function expectAdded(box: Sandbox): Promise<void> {
    const before = box.git('rev-parse', 'origin/worktree-p');
    commitFile(box, 'later.txt', 'p');
    await box.run('push', 'p');
    expect(box.git('diff', '--name-only', before, 'origin/worktree-p')).toBe('later.txt');
  }

  test('after a merge that kept the session', async ({ box }) => {
    addOrigin(box);
    await box.ran('p', COMMIT);
    await box.run('push', 'p');
    await box.run('merge', 'p', '--keep');
    await expectAdded(box);
  });

  test('after a squash on the forge that kept the branch', async ({ box }) => {
    addOrigin(box);
    await box.ran('p', COMMIT);
    await box.run('push', 'p');
    onTheForge(box, 'git merge -q --squash origin/worktree-p; git commit -qm Squashed');
    await expectAdded(box);
  });

  test("after a pull of a colleague's commit on top of its copies", async ({ box }) => {
    addOrigin(box);
    commitFile(box, 'unpushed.txt');
    await box.ran('p', COMMIT);
    await box.run('push', 'p');
    onTheForge(box, 'git switch -q worktree-p; echo fix > fix.txt; git add .; git commit -qm Fix');
    sh(box, 'git pull -q --no-rebase --no-edit origin worktree-p', box.in('p'));
    await expectAdded(box);
  });
});

test('a topic branch that was made from origin/main does not get its later commits', async ({ box }) => {
  addOrigin(box);
  box.git('branch', '--quiet', 'topic', 'origin/main');
  await box.idle('p', '--from', 'topic');
  onTheForge(box, COMMIT);
  expect((await box.json('sync', 'p')).commits).toBe(0);
});

test('a remote with a slash in its name gives the right target', async ({ box }) => {
  box.git('remote', 'add', 'team/core', box.repo);
  box.git('update-ref', 'refs/remotes/team/core/feature', 'main');
  await box.idle('p', '--from', 'team/core/feature');
  expect((await box.session('p')).target).toBe('feature');
});

test('--fetch finds a tag that is on no branch', async ({ box }) => {
  addOrigin(box);
  const commit = box.git('commit-tree', '-m', 'Release', '-p', 'main', 'main^{tree}');
  box.git('push', '--quiet', 'origin', `${commit}:refs/tags/v9`);
  await box.run('new', 'p', '--fetch', '--from', 'v9', '--', 'cat');
  expect(box.gitIn('p', 'rev-parse', 'HEAD')).toBe(commit);
});

test("a push says how to get past an earlier session's branch of the same name", async ({ box }) => {
  addOrigin(box);
  const commit = box.git('commit-tree', '-m', 'Earlier', '-p', 'main', 'main^{tree}');
  box.git('push', '--quiet', 'origin', `${commit}:refs/heads/worktree-p`);
  await box.ran('p', COMMIT);
  expectRefusal(await box.attempt(['push', 'p']), 'has commits that p lacks', 'git push origin --delete worktree-p');
});
