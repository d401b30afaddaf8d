import { renameSync, rmSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { addOrigin, commitFile, everIn, onTheForge, reviewed } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { ready, sh } from '../support/setting-up.ts';

describe('what setup brought', () => {
  /** The branch `release` does not ignore the key. */
  function withKey(box: Sandbox): void {
    box.git('branch', 'release');
    box.write('.gitignore', '*.pem\ncerts/\n');
    box.write('.worktreeinclude', '*.pem\ncerts/\n');
    box.commit('Ignore');
    box.write('dev.pem', 'PRIVATE\n');
  }

  test.for([
    ['as it came', 'true'],
    ['edited', 'echo more >> dev.pem'],
    ['staged', 'git add dev.pem'],
    ['committed', 'git add -A; git commit -qm All'],
    ['stashed and staged', 'git stash -qu; git stash pop -q; git add -A'],
    ['committed and then taken out of the index', 'git add -A; git commit -qm All; git rm -q --cached dev.pem'],
  ])('does not land from a branch that does not ignore it: %s', async ([, script], { box }) => {
    withKey(box);
    sh(box, `echo work > work.txt; ${script}`, await ready(box, 'p', '--from', 'release'));
    expect(await reviewed(box, 'p')).toEqual(['work.txt']);
    await box.run('merge', 'p');
    expect(everIn(box, 'release')).not.toContain('dev.pem');
  });

  test('does not land once the session has emptied .gitignore', async ({ box }) => {
    withKey(box);
    for (let index = 0; index < 250; index++) box.write(`certs/${index}.crt`, 'PRIVATE\n');
    sh(box, ': > .gitignore', await ready(box, 'p'));
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['.gitignore']);
  });

  test('does not land in the history of a file that then lost its secret', async ({ box }) => {
    withKey(box);
    const script = 'git add -A; git commit -qm All; echo sample > dev.pem; git commit -qam Scrub';
    sh(box, script, await ready(box, 'p', '--from', 'release'));
    await box.run('merge', 'p');
    expect(box.git('log', '-p', 'release')).not.toContain('PRIVATE');
  });

  test('does not land from a large folder that was staged', async ({ box }) => {
    withKey(box);
    for (let index = 0; index < 250; index++) box.write(`certs/${index}.crt`, 'PRIVATE\n');
    sh(box, 'echo work > work.txt; git add -A', await ready(box, 'p', '--from', 'release'));
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
  });

  test('stays on a target that has come to track it', async ({ box }) => {
    withKey(box);
    const path = await ready(box, 'p');
    sh(box, 'git add -f dev.pem; git commit -qm Track');
    sh(box, 'git rebase -q main; echo work > work.txt', path);
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
  });

  test("does not include the session's own file in a folder that setup made", async ({ box }) => {
    commitFile(box, '.gitignore', undefined, 'gen/\n');
    box.settings({ setupCommand: 'mkdir gen; echo x > gen/out' });
    sh(box, ': > .gitignore; echo mine > gen/mine.sh', await ready(box, 'p'));
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['.gitignore', 'gen/mine.sh']);
  });

  test('includes what setupCommand copied, if the main checkout ignores it', async ({ box }) => {
    withKey(box);
    rmSync(join(box.repo, '.worktreeinclude'));
    box.settings({ setupCommand: 'cat "$SPINNEY_PROJECT/dev.pem" > dev.pem' });
    sh(box, 'echo work > work.txt', await ready(box, 'p', '--from', 'release'));
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
  });

  test('does not land from a fork', async ({ box }) => {
    withKey(box);
    sh(box, 'echo work > work.txt; echo more >> dev.pem', await ready(box, 'p', '--from', 'release'));
    await box.run('fork', 'p', 'q');
    await box.until('running', 'q');
    expect((await box.json('merge', 'q')).merged[0].files).toEqual(['work.txt']);
  });

  test('is not committed by a sync', async ({ box }) => {
    withKey(box);
    sh(box, 'echo work > work.txt', await ready(box, 'p', '--from', 'release'));
    await box.run('sync', 'p', '--from', 'main');
    expect(everIn(box, 'worktree-p')).not.toContain('dev.pem');
  });

  test('is not added by a hook that stages all files', async ({ box }) => {
    withKey(box);
    box.hook('pre-commit', 'git add -A');
    sh(box, 'echo work > work.txt', await ready(box, 'p', '--from', 'release'));
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
  });

  test('is not pushed, even if the agent has committed it', async ({ box }) => {
    withKey(box);
    const origin = addOrigin(box);
    sh(box, 'echo work > work.txt; git add -f .; git commit -qm All', await ready(box, 'p'));
    expectRefusal(await box.attempt(['push', 'p']), 'a file that setup brought', '--commit');
    await box.run('push', 'p', '--commit');
    expect(everIn(box, 'worktree-p', origin)).not.toContain('dev.pem');
  });
});

describe('a commit that was taken off the target', () => {
  const drop = (box: Sandbox) => box.git('reset', '--quiet', '--hard', 'HEAD~');

  async function startOnKey(box: Sandbox): Promise<void> {
    commitFile(box, 'key');
    await box.idle('p');
    commitFile(box, 'one.txt', 'p');
    box.write(box.in('p', 'two.txt'), 'two\n');
  }

  async function expectOnlyOwnWork(box: Sandbox, name = 'p', ...options: string[]): Promise<void> {
    expect(await reviewed(box, name)).toEqual(['one.txt', 'two.txt']);
    expect((await box.json('merge', name, ...options)).merged[0].files).toEqual(['one.txt', 'two.txt']);
    expect(everIn(box)).not.toContain('key');
  }

  test.for(['merge', 'squash', 'rebase'])('does not come back with a %s', async (strategy, { box }) => {
    await startOnKey(box);
    drop(box);
    await expectOnlyOwnWork(box, 'p', '--strategy', strategy);
  });

  test('is not counted in the sidebar', async ({ box }) => {
    await startOnKey(box);
    drop(box);
    expect(await box.session('p')).toMatchObject({ ahead: 1, added: 2, removed: 0 });
  });

  test('is forecast to conflict if the work has edited its file', async ({ box }) => {
    await startOnKey(box);
    box.write(box.in('p', 'key'), 'edited\n');
    drop(box);
    expect((await box.json('conflicts')).conflicts).toMatchObject([{ name: 'p', isTarget: true, files: ['key'] }]);
  });

  test('does not come back after an amend', async ({ box }) => {
    await startOnKey(box);
    sh(box, 'git mv key harmless; git commit -q --amend -m Harmless');
    await expectOnlyOwnWork(box);
  });

  test('does not come back through a fork', async ({ box }) => {
    await startOnKey(box);
    await box.run('fork', 'p', 'q');
    drop(box);
    await expectOnlyOwnWork(box, 'q');
  });

  test('does not come back after the session was discarded and restored', async ({ box }) => {
    await startOnKey(box);
    await box.run('discard', 'p', '--yes');
    drop(box);
    await box.run('undo');
    await expectOnlyOwnWork(box);
  });

  test('does not come back from a remote that still has it', async ({ box }) => {
    addOrigin(box);
    await startOnKey(box);
    box.git('push', '--quiet');
    drop(box);
    await expectOnlyOwnWork(box);
  });

  test('does not come back after the remote was rewritten', async ({ box }) => {
    addOrigin(box);
    onTheForge(box, 'echo key > key; git add .; git commit -qm Key');
    await box.idle('p');
    commitFile(box, 'one.txt', 'p');
    box.write(box.in('p', 'two.txt'), 'two\n');
    onTheForge(box, 'git reset -q --hard HEAD~');
    await expectOnlyOwnWork(box);
  });

  test.for(['spinney', 'git merge -q --no-edit main', 'git rebase -q main'])(
    'does not come back when it came in later, by %s',
    async (how, { box }) => {
      await box.idle('p');
      commitFile(box, 'one.txt', 'p');
      commitFile(box, 'key');
      if (how === 'spinney') await box.run('sync', 'p');
      else sh(box, how, box.in('p'));
      box.write(box.in('p', 'two.txt'), 'two\n');
      drop(box);
      await expectOnlyOwnWork(box);
    },
  );

  test("leaves the session's files with a sync", async ({ box }) => {
    await startOnKey(box);
    drop(box);
    expect(await box.run('sync', 'p')).toContain('What was taken off main is now gone from p');
    expect(box.has(box.in('p', 'key'))).toBe(false);
    await expectOnlyOwnWork(box);
  });

  test.for(['merge', 'squash'])("is the session's work again if it was its own %s", async (strategy, { box }) => {
    await box.idle('p');
    commitFile(box, 'one.txt', 'p');
    await box.run('merge', 'p', '--keep', '--strategy', strategy, '-m', 'Land');
    await box.run('sync', 'p');
    drop(box);
    expect(await reviewed(box, 'p')).toEqual(['one.txt']);
  });
});

test.for([
  ['a squash', 'git merge -q --squash worktree-p; git commit -qm Squashed'],
  ['a cherry-pick', 'git cherry-pick -x worktree-p'],
])("a session's work stays its own when the target loses %s of it", async ([, copy], { box }) => {
  await box.ran('p', 'echo work > work.txt; git add .; git commit -qm Work');
  sh(box, copy);
  await box.run('sync', 'p');
  box.git('reset', '--quiet', '--hard', 'HEAD~');
  await box.run('sync', 'p');
  expect(await reviewed(box, 'p')).toEqual(['work.txt']);
});

test("a session's work stays its own when the merge of its fork is undone", async ({ box }) => {
  await box.ran('p', 'echo work > work.txt');
  await box.run('fork', 'p', 'q');
  await box.until('exited', 'q');
  box.write(box.in('q', 'q.txt'), 'q\n');
  await box.run('merge', 'q');
  await box.run('sync', 'p');
  await box.run('undo');
  await box.run('sync', 'p');
  expect(await reviewed(box, 'p')).toContain('work.txt');
});

test('a change that a session made and took back stays on the target once another has landed it', async ({ box }) => {
  const fix = 'echo fix > fix.txt; git add .; git commit -qm';
  await box.ran('a', `${fix} Fix`);
  await box.ran('b', `${fix} Same; git revert --no-edit HEAD; echo b > b.txt; git add .; git commit -qm B`);
  await box.run('merge', 'a', 'b');
  expect(box.has('fix.txt')).toBe(true);
});

test('a file that was taken out of git and is meant to be added again lands with its edit', async ({ box }) => {
  await box.ran('p', 'git rm -q --cached app.txt; echo edited > app.txt; git add -N app.txt');
  await box.run('merge', 'p');
  expect(box.read('app.txt')).toBe('edited\n');
});

test('a large folder that was moved lands as a move', async ({ box }) => {
  for (let index = 0; index < 2100; index++) box.write(`old/${index}.txt`, `${index}\n`);
  box.commit('Many');
  await box.idle('p');
  renameSync(box.in('p', 'old'), box.in('p', 'new'));
  await box.run('merge', 'p');
  expect([box.has('old'), box.has('new/2099.txt')]).toEqual([false, true]);
});

test('a large file that was renamed lands under its new name', async ({ box }) => {
  box.write('old.bin', '');
  truncateSync(join(box.repo, 'old.bin'), 51 << 20);
  box.commit('Large');
  await box.idle('p');
  renameSync(box.in('p', 'old.bin'), box.in('p', 'new.dat'));
  await box.run('merge', 'p');
  expect([box.has('old.bin'), box.has('new.dat')]).toEqual([false, true]);
});

test('commits that the user chose to start from land with the work', async ({ box }) => {
  const lost = commitFile(box, 'found.txt');
  box.git('reset', '--quiet', '--hard', 'HEAD~');
  await box.idle('p', '--from', lost);
  expect((await box.json('merge', 'p')).merged[0].files).toEqual(['found.txt']);
});

test("--with-base takes the target's commits into another branch", async ({ box }) => {
  box.git('branch', 'release');
  commitFile(box, 'base.txt');
  await box.ran('p', 'echo x > x.txt');
  await box.run('merge', 'p', '--into', 'release', '--with-base');
  expect(box.git('diff', '--name-only', 'main~', 'release')).toBe('base.txt\nx.txt');
});

describe('what review leaves out', () => {
  async function withBulk(box: Sandbox): Promise<void> {
    await box.idle('p');
    box.write(box.in('p', 'work.txt'), 'work\n');
    box.write(box.in('p', 'dump.bin'), '');
    truncateSync(box.in('p', 'dump.bin'), 51 * 1024 * 1024);
    for (let index = 0; index <= 2000; index++) box.write(box.in('p', `venv/${index}.py`), '');
  }

  test('is named, and does not land', async ({ box }) => {
    await withBulk(box);
    const [merged] = (await box.json('merge', 'p')).merged;
    expect(merged).toMatchObject({ files: ['work.txt'], leftOut: ['venv/', 'dump.bin'] });
  });

  test('stays in its worktree, and lands on request', async ({ box }) => {
    await withBulk(box);
    expect(await box.run('merge', 'p')).toContain(
      'Left out: venv/, dump.bin. To land that too: spinney merge p --with-large',
    );
    expect((await box.json('merge', 'p', '--with-large')).merged[0].files).toHaveLength(2002);
  });

  test('does not land for having been staged', async ({ box }) => {
    await withBulk(box);
    box.gitIn('p', 'add', 'dump.bin');
    expect((await box.json('merge', 'p')).merged[0].files).toEqual(['work.txt']);
  });

  test('is not pushed by --commit', async ({ box }) => {
    const origin = addOrigin(box);
    await withBulk(box);
    expect((await box.attempt(['push', 'p', '--commit'])).stderr).toContain('Review leaves out venv/, dump.bin');
    expect(box.git('-C', origin, 'diff', '--name-only', 'main', 'worktree-p')).toBe('work.txt');
  });

  test("is not collected into a parent's files", async ({ box }) => {
    const { id } = await box.idle('lead');
    await box.attempt(['new', 'kid', '--', 'cat'], { env: { SPINNEY_SESSION_ID: id } });
    box.write(box.in('kid', 'dump.bin'), '');
    truncateSync(box.in('kid', 'dump.bin'), 51 * 1024 * 1024);
    expect(await box.run('collect', 'kid')).toContain('spinney collect kid --with-large');
    expect([box.has(box.in('lead', 'dump.bin')), box.has(box.in('kid', 'dump.bin'))]).toEqual([false, true]);
  });

  test('is a choice in the merge dialog', async ({ box, open }) => {
    await withBulk(box);
    const ui = await open();
    ui.press('m');
    await ui.sees('left out: venv/, dump.bin', /keep worktree +yes, for the large files/);
    ui.type('l');
    await ui.sees('lands: venv/, dump.bin', /keep worktree +no/);
    ui.type('y');
    await ui.sees('Merged p into main');
    expect(box.has('dump.bin')).toBe(true);
  });
});

describe('bytes that no one changed', () => {
  test.for([
    ['CRLF under text', 'a\r\nb\r\n', 'text eol=crlf'],
    ['mixed endings under text', 'a\r\nb\n', 'text eol=crlf'],
    ['a plain file under a filter', 'plain\n', 'filter=shout'],
  ])('are no work: %s', async ([, text, attribute], { box }) => {
    commitFile(box, 'run.bat', undefined, text);
    box.git('config', 'filter.shout.clean', 'tr a-z A-Z');
    box.write('.gitattributes', `*.bat ${attribute}\n`);
    sh(box, 'git add .gitattributes; git commit -qm Attributes');
    await box.idle('p');
    utimesSync(box.in('p', 'run.bat'), new Date(), new Date(Date.now() + 5000));
    box.write(box.in('p', 'work.txt'), 'work\n');
    expect(await reviewed(box, 'p')).toEqual(['work.txt']);
    expect((await box.json('merge', 'p')).merged).toMatchObject([{ files: ['work.txt'], kept: null }]);
  });

  test('are told from an edit of the same size', async ({ box }) => {
    commitFile(box, 'run.bat', undefined, 'a\r\n');
    box.write('.gitattributes', '*.bat text eol=crlf\n');
    sh(box, 'git add .gitattributes; git commit -qm Attributes');
    await box.idle('p');
    box.write(box.in('p', 'run.bat'), 'b\r\n');
    expect(await reviewed(box, 'p')).toEqual(['run.bat']);
  });
});

describe.skipIf(process.platform === 'darwin')('a name that is not UTF-8', () => {
  const [OLD, NEW] = ['"$(printf "caf\\351.txt")"', '"$(printf "na\\357ve/\\377.txt")"'];
  const texts = (box: Sandbox, folder: string) => sh(box, `cat ${OLD} ${NEW}`, folder);

  async function withNames(box: Sandbox): Promise<void> {
    sh(box, `echo old > ${OLD}; git add .; git commit -qm Latin`);
    await box.idle('p');
    sh(box, `echo edited > ${OLD}; mkdir "$(dirname ${NEW})"; echo new > ${NEW}`, box.in('p'));
  }

  test('is counted', async ({ box }) => {
    await withNames(box);
    expect(await box.session('p')).toMatchObject({ added: 2, removed: 1 });
  });

  test('is forked', async ({ box }) => {
    await withNames(box);
    await box.run('fork', 'p', 'q');
    expect(texts(box, box.in('q'))).toBe('edited\nnew');
  });

  test('lands', async ({ box }) => {
    await withNames(box);
    await box.run('merge', 'p');
    expect(texts(box, box.repo)).toBe('edited\nnew');
  });

  test('comes back from the trash', async ({ box }) => {
    await withNames(box);
    await box.run('discard', 'p', '--yes');
    await box.run('undo');
    expect(texts(box, box.in('p'))).toBe('edited\nnew');
  });

  test('is refused if it has conflict markers', async ({ box }) => {
    await withNames(box);
    sh(box, `printf '<<<<<<< a\\nx\\n=======\\ny\\n>>>>>>> b\\n' > ${OLD}`, box.in('p'));
    expectRefusal(await box.attempt(['merge', 'p']), 'conflict markers', 'Resolve them');
  });

  test('is not overwritten by a sync if it is ignored', async ({ box }) => {
    await box.idle('p');
    sh(box, `mkdir notes; echo mine > notes/${OLD}`, box.in('p'));
    sh(box, `mkdir notes; echo theirs > notes/${OLD}; git add -f notes; git commit -qm Notes`);
    expectRefusal(await box.attempt(['sync', 'p']), 'would overwrite 1 ignored file', 'Move them aside');
  });
});
