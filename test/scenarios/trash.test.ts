import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { addOrigin, collectAllGarbage, commitFile, reviewed } from '../support/landing.ts';
import { kilobytesKept } from '../support/live-repository.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { need, stateOf, test } from '../support/scenario.ts';
import { ready, sh } from '../support/setting-up.ts';

const WORK =
  'echo c > c.txt; git add .; git commit -qm Committed; echo s > s.txt; git add .; echo u > u.txt; rm src/lib.txt';

async function discarded(box: Sandbox, script = WORK) {
  sh(box, script, await ready(box, 'p'));
  const before = stateOf(box, box.in('p'));
  await box.run('discard', 'p', '--yes');
  return before;
}

test('nothing that is kept is under a ref, so no mirror or log has it', async ({ box }) => {
  await discarded(box);
  sh(box, 'git init -q --bare ../mirror.git; git push -q --mirror ../mirror.git');
  expect(box.git('-C', '../mirror.git', 'rev-list', '--all', '--objects')).toBe(
    box.git('rev-list', 'main', '--objects'),
  );
});

test('work that failed its check and was discarded is in no log', async ({ box }) => {
  box.settings({ checkCommand: 'exit 1' });
  await box.ran('p', WORK);
  await box.attempt(['merge', 'p']);
  await box.run('discard', 'p', '--yes');
  expect(box.git('rev-list', '--all')).toBe(box.git('rev-list', 'main'));
});

test.for([
  ['commits, staged and untracked files, and a deletion', WORK],
  ['a file that is only meant to be added', 'echo x > x.txt; git add -N x.txt'],
  ['a hidden edit', 'git update-index --assume-unchanged app.txt; echo hidden >> app.txt'],
  ['a sparse checkout', 'git sparse-checkout set --no-cone /app.txt; echo x >> app.txt'],
  ['a split index', 'git update-index --split-index; echo x > x.txt; git add .'],
  ['a folder that has become a file', 'rm -r src; echo file > src'],
  ['a folder that has become a link to itself', 'rm -r src; ln -s src src'],
  ['a file that has become a folder', 'rm app.txt; mkdir app.txt; echo x > app.txt/x'],
  ['a file that was taken out of git', 'git rm -q --cached app.txt'],
])('a worktree with %s comes back the same after a gc', async ([, script], { box }) => {
  box.allow('ln');
  const before = await discarded(box, script);
  collectAllGarbage(box);
  await box.run('undo');
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

test.for([
  [
    'line endings that git evens out',
    'echo "* text=auto" > .gitattributes',
    'sed -i.old "s/$/\\r/" wide.txt; git add wide.txt',
  ],
  [
    'an edited $Id',
    'echo "* ident" > .gitattributes; echo "\\$Id\\$" >> wide.txt',
    'sed -i.old "s/Id[^$]*/Id: mine /" wide.txt',
  ],
  ['a new attribute', '', 'echo "* text eol=crlf" > .gitattributes'],
  [
    'a new attribute that is committed',
    '',
    'echo "* text eol=crlf" > .gitattributes; git add .gitattributes; git commit -qm Rule',
  ],
  ['a filter that no longer applies', 'echo "wide.txt filter=shift" > .gitattributes', 'git rm -q .gitattributes'],
])('a worktree with %s comes back with the same bytes', async ([, before, script], { box }) => {
  box.git('config', 'filter.shift.clean', 'tr 0-8 1-9');
  box.git('config', 'filter.shift.smudge', 'tr 1-9 0-8');
  box.write('wide.txt', '012345\n'.repeat(10_000));
  sh(box, before || 'true');
  box.commit('Wide');
  const { files } = await discarded(box, `${script}; echo x > x.txt`);
  await box.run('undo');
  expect(stateOf(box, box.in('p')).files).toEqual(files);
});

test('a lock that a killed git left in the trash stops no undo', async ({ box }) => {
  const before = await discarded(box);
  const [{ id }] = (await box.json('history')).entries;
  box.write(`.git/spinney/trash/${id}/admin/index.lock`, '');
  await box.run('undo');
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

test('a private file and folder come back private', async ({ box }) => {
  box.allow('chmod');
  await discarded(box, 'chmod 600 app.txt; chmod 700 src; echo x > x.txt');
  await box.run('undo');
  expect(['app.txt', 'src'].map((path) => statSync(box.in('p', path)).mode & 0o777)).toEqual([0o600, 0o700]);
});

test('a file comes back though the filter that stored its content has dropped that', async ({ box }) => {
  box.git('config', 'filter.outside.clean', 'cat > "$HOME/content"; echo pointer');
  box.git('config', 'filter.outside.smudge', 'cat "$HOME/content"');
  box.git('config', 'filter.outside.required', 'true');
  box.write('.git/info/attributes', 'model.bin filter=outside\n');
  await box.ran('p', 'echo weights > model.bin; git add .; git commit -qm Model');
  await box.run('fork', 'p', 'q');
  await box.run('discard', 'q', '--yes');
  rmSync(join(box.home, 'content'));
  await box.run('undo');
  expect(box.read(box.in('q', 'model.bin'))).toBe('weights\n');
});

test.for([
  ['a tree that its index has cached', ': > src/empty; echo x > src/x; git add .; git write-tree'],
  ['a ref of its own', 'echo x > x.txt; git update-ref refs/worktree/keep "$(git commit-tree -m Kept HEAD^{tree})"'],
])('git finds nothing missing once a worktree with %s has come back', async ([, script], { box }) => {
  await discarded(box, script);
  collectAllGarbage(box);
  await box.run('undo');
  expect(box.git('-C', box.in('p'), 'fsck', '--no-dangling')).toBe('');
});

test('a folder that has become a link does not lead the trash to delete what is behind it', async ({ box }) => {
  await box.idle('p');
  rmSync(box.in('p', 'src'), { recursive: true });
  symlinkSync(join(box.repo, 'src'), box.in('p', 'src'));
  await box.run('discard', 'p', '--yes');
  expect(box.read('src/lib.txt')).toBe('lib\n');
});

test('what a filter hides from git is kept', async ({ box }) => {
  box.git('config', 'filter.strip.clean', 'sed /output/d');
  box.write('.git/info/attributes', 'app.txt filter=strip\n');
  await discarded(box, 'echo output >> app.txt; git add app.txt; echo x > x.txt');
  await box.run('undo');
  expect(box.read(box.in('p', 'app.txt'))).toContain('output');
});

test('a worktree comes back whole though its base was amended and collected', async ({ box }) => {
  commitFile(box, 'base.txt');
  const before = await discarded(box);
  sh(box, 'echo other > base.txt; git commit -qa --amend -m Amended');
  collectAllGarbage(box);
  await box.run('undo');
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

test('a worktree comes back whole though the branch that it started from was deleted and collected', async ({
  box,
}) => {
  sh(box, 'git switch -qc feature; echo f > f.txt; git add .; git commit -qm Feature; git switch -q main');
  await box.idle('p', '--from', 'feature');
  sh(box, WORK, box.in('p'));
  const before = stateOf(box, box.in('p'));
  await box.run('discard', 'p', '--yes');
  box.git('branch', '-D', 'feature');
  collectAllGarbage(box);
  await box.run('undo');
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

test('a stacked session comes back whole though the one below it was discarded and collected', async ({ box }) => {
  await box.idle('below');
  box.write(box.in('below', 'large.bin'), randomBytes(1 << 20));
  sh(box, 'git add .; git commit -qm Large', box.in('below'));
  await box.idle('p', '--from', 'worktree-below');
  sh(box, WORK, box.in('p'));
  const before = stateOf(box, box.in('p'));
  const { discarded } = await box.json('discard', 'p', 'below', '--yes');
  collectAllGarbage(box);
  await box.run('undo', discarded[0].undo);
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

test('merged commits come back though their target was reset and collected', async ({ box }) => {
  await box.ran('p', 'echo c > c.txt; git add .; git commit -qm Committed');
  const before = stateOf(box, box.in('p'));
  await box.run('merge', 'p');
  box.git('reset', '--quiet', '--hard', 'HEAD~');
  collectAllGarbage(box);
  await box.run('undo');
  expect(stateOf(box, box.in('p'))).toEqual(before);
});

describe('after a large file was purged from the history', () => {
  const edit = (from: string, to: string) => `sed s/${from}/${to}/ lines.txt > new; cat new > lines.txt; rm new`;

  async function purged(box: Sandbox, script: string, meanwhile = 'true') {
    commitFile(box, 'lines.txt', undefined, 'one\n2\n3\n4\n5\nsix\n');
    box.write('large.bin', randomBytes(1 << 20));
    sh(box, edit('3', 'three'));
    box.commit('Large');
    await discarded(box, script);
    sh(box, `git rm -q large.bin; ${meanwhile}; git commit -qa --amend --allow-empty -m Purged`);
    collectAllGarbage(box);
    return box.attempt(['undo']);
  }

  test('the work comes back on the new history', async ({ box }) => {
    expect((await purged(box, WORK)).stderr).toContain('with its work uncommitted');
    expect(await reviewed(box, 'p')).toEqual(['c.txt', 's.txt', 'src/lib.txt', 'u.txt']);
  });

  test('what unlink had copied is still no work', async ({ box }) => {
    box.write('large.bin', randomBytes(1 << 20));
    box.commit('Large');
    box.write('CLAUDE.md', 'private\n');
    await box.run('-C', await ready(box, 'p'), 'unlink', 'CLAUDE.md');
    box.write(box.in('p', 'u.txt'), 'u\n');
    await box.run('discard', 'p', '--yes');
    sh(box, 'git rm -q large.bin; git commit -q --amend --allow-empty -m Purged');
    collectAllGarbage(box);
    expect((await box.attempt(['undo'])).stderr).toContain('with its work uncommitted');
    expect(await reviewed(box, 'p')).toEqual(['u.txt']);
  });

  test.for([
    ['a commit', `${edit('six', 'mine')}; git commit -qam Mine`],
    ['an edit', edit('six', 'mine')],
  ])("%s of a file undoes none of the target's changes to it", async ([, script], { box }) => {
    await purged(box, script, edit('one', 'theirs'));
    await box.run('merge', 'p');
    expect(box.read('lines.txt')).toBe('theirs\n2\nthree\n4\n5\nmine\n');
  });

  test('content that was only staged is kept', async ({ box }) => {
    await purged(box, 'echo staged > s.txt; git add .; rm s.txt');
    expect(box.read(box.in('p', 's.txt'))).toBe('staged\n');
  });

  test('a deletion of a file that the target has changed since is a conflict', async ({ box }) => {
    await purged(box, 'rm lines.txt', edit('one', 'theirs'));
    expect((await box.attempt(['merge', 'p'])).code).toBe(3);
  });

  test('nothing is deleted through a link', async ({ box }) => {
    box.write(join(box.home, 'shared/lib.txt'), 'precious\n');
    box.allow('ln');
    await purged(box, 'git rm -rq src; ln -s "$HOME/shared" src; git add .; git commit -qm Link');
    expect(box.read(join(box.home, 'shared/lib.txt'))).toBe('precious\n');
  });
});

test.for([
  ['merge', 'p'],
  ['discard', 'p', '--yes'],
])('a %s keeps only what differs', async (command, { box }) => {
  box.write('large.bin', randomBytes(2 << 20));
  for (let index = 0; index < 2000; index++) box.write(`many/${index}.txt`, `${index}\n`);
  box.commit('Large');
  await box.ran('p', WORK);
  await box.run(...command);
  await eventually(async () => expect(await kilobytesKept(box)).toBeLessThan(64));
});

test.for([
  ['an ignored', 'mkdir notes; echo "* text" > notes/.gitattributes'],
  ['a new', 'echo "*.png binary" > .gitattributes'],
])('%s .gitattributes does not keep the whole checkout', async ([, script], { box }) => {
  box.write('large.bin', randomBytes(2 << 20));
  box.commit('Large');
  await discarded(box, script);
  expect(await kilobytesKept(box)).toBeLessThan(64);
});

test("earlier versions of a session's LFS files outlast a prune", async ({ box, skip }) => {
  need(box, 'git-lfs', skip);
  sh(box, 'git lfs install; git lfs track "*.bin"; git add .; git commit -qm Track');
  addOrigin(box);
  await discarded(box, 'for text in one two; do echo $text > model.bin; git add .; git commit -qm $text; done');
  box.git('lfs', 'prune');
  await box.run('undo');
  expect(box.gitIn('p', 'cat-file', '--filters', 'HEAD~:model.bin')).toBe('one');
});

test('a worktree in the trash holds no ports', async ({ box }) => {
  await discarded(box);
  expect(readdirSync(join(box.home, '.local/state/spinney/ports'))).toEqual([]);
});

describe('over trashMegabytes', () => {
  async function removed(box: Sandbox, name: string, ...command: string[]): Promise<void> {
    await box.idle(name);
    box.write(box.in(name, `${name}.txt`), 'x\n');
    box.write(box.in(name, 'notes/data'), randomBytes(2 << 20));
    await box.run(...command);
  }
  const restorable = async (box: Sandbox) =>
    (await box.json('history')).entries.flatMap(({ name, isKept }) => (isKept ? [] : name));

  test('what has landed goes before what has not', async ({ box }) => {
    box.settings({ trashMegabytes: 5 });
    await removed(box, 'old', 'discard', 'old', '--yes');
    await removed(box, 'landed', 'merge', 'landed');
    await removed(box, 'new', 'discard', 'new', '--yes');
    await eventually(async () => expect(await restorable(box)).toEqual(['new', 'old']));
  });

  test('the latest entry stays, however large', async ({ box }) => {
    box.settings({ trashMegabytes: 1 });
    await removed(box, 'old', 'discard', 'old', '--yes');
    await removed(box, 'new', 'discard', 'new', '--yes');
    await eventually(async () => expect(await restorable(box)).toEqual(['new']));
  });

  test('no entry goes for one that can never fit', async ({ box }) => {
    box.settings({ trashMegabytes: 1 });
    await discarded(box);
    await removed(box, 'huge', 'discard', 'huge', '--yes');
    await box.run('sweep');
    expect(await restorable(box)).toEqual(['huge', 'p']);
  });

  test('one large discard goes before many small ones', async ({ box }) => {
    box.settings({ trashMegabytes: 3 });
    await discarded(box);
    await removed(box, 'large', 'discard', 'large', '--yes');
    await removed(box, 'new', 'discard', 'new', '--yes');
    await eventually(async () => expect(await restorable(box)).toEqual(['new', 'p']));
  });
});

describe('a long history', () => {
  const journalOf = (box: Sandbox) => JSON.parse(box.read('.git/spinney/worktrees.json')).journal;

  /** One real discard, and then 200 later merges. */
  async function lengthened(box: Sandbox) {
    const before = await discarded(box);
    await box.run('server', 'stop');
    const state = JSON.parse(box.read('.git/spinney/worktrees.json'));
    const [{ id, worktree }] = state.journal;
    const commit = box.git('rev-parse', 'main');
    for (let index = 1; index <= 200; index++) {
      const merge = { kind: 'merge', target: 'main', before: commit, after: commit, summary: 'nothing' };
      const time = new Date(Date.now() + index).toISOString();
      state.journal.push({ ...merge, id: `a${index}`, time, worktree: { ...worktree, id: `b${index}` } });
    }
    box.write('.git/spinney/worktrees.json', JSON.stringify(state));
    await box.idle('up', '--no-worktree');
    await eventually(() => expect(journalOf(box).length).toBeLessThan(20));
    return { id, before };
  }

  test('is listed whole, though only its latest entries are saved each time', async ({ box }) => {
    await lengthened(box);
    expect((await box.json('history')).entries).toHaveLength(201);
  });

  test('can be undone from its start', async ({ box }) => {
    const { id, before } = await lengthened(box);
    await box.run('undo', id);
    await box.run('server', 'stop');
    expect([stateOf(box, box.in('p')), (await box.json('history')).entries.length]).toEqual([before, 200]);
  });

  test('expires', async ({ box }) => {
    await lengthened(box);
    box.settings({ trashDays: 1e-9 });
    await box.run('sweep');
    const kept = ['history', 'trash', 'store'].flatMap((folder) => readdirSync(join(box.repo, '.git/spinney', folder)));
    expect([kept, journalOf(box)]).toEqual([[], []]);
  });

  test('keeps its trash when a page is damaged', async ({ box }) => {
    const { id, before } = await lengthened(box);
    await box.run('server', 'stop');
    const folder = join(box.repo, '.git/spinney/history');
    for (const page of readdirSync(folder)) writeFileSync(join(folder, page), '{');
    await box.run('history');
    await box.run('server', 'stop');
    await box.run('undo', id);
    expect(stateOf(box, box.in('p'))).toEqual(before);
  });
});

test("the forecast's store stays small while sessions rewrite a large file", async ({ box }) => {
  for (const name of ['a', 'b']) await box.idle(name);
  box.write(box.in('b', 'dev.db'), '\0b');
  for (let round = 0; round < 6; round++) {
    box.write(box.in('a', 'dev.db'), randomBytes(10 << 20));
    await box.run('conflicts');
  }
  expect(await kilobytesKept(box)).toBeLessThan(33 * 1024);
});
