import { join } from 'node:path';
import { expect } from 'vitest';
import { change, commitFile, subjects } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';
import { swarmFile } from '../support/tasks.ts';

const LOG = 'CHANGELOG.md';
const RESOLVED = [{ path: LOG, kind: 'changelog' }];

function changelog(...entries: string[]): string {
  return `# Changelog\n\n## Unreleased\n\n${entries.map((entry) => `- ${entry}\n`).join('')}\n## 1.0.0\n\n- First\n`;
}

/** Sessions that each have added their name to the changelog, as `main` has since. */
async function addEntries(box: Sandbox, ...names: string[]): Promise<void> {
  commitFile(box, LOG, undefined, changelog('old'));
  for (const name of names) {
    await box.idle(name);
    box.write(box.in(name, LOG), changelog('old', name));
  }
  commitFile(box, LOG, undefined, changelog('old', 'main'));
}

async function forecast(box: Sandbox): Promise<string[]> {
  return (await box.json('conflicts')).conflicts.flatMap(({ files }) => files);
}

test.for(['merge', 'squash'])(
  'a queue lands every changelog entry by %s, and checks the result',
  async (strategy, { box }) => {
    await addEntries(box, 'a', 'b');
    box.settings({ checkCommand: `cat ${LOG} > "$HOME/checked"` });
    const said = await box.run('merge', 'a', 'b', '--strategy', strategy);
    expect([box.read(LOG), box.read(join(box.home, 'checked'))]).toEqual(
      Array(2).fill(changelog('old', 'main', 'a', 'b')),
    );
    expect(said.match(/Resolved CHANGELOG.md \(entries merged\)/g)).toHaveLength(2);
  },
);

test('a check names what it resolved, and its pass counts for the merge', async ({ box }) => {
  await addEntries(box, 'a', 'b');
  box.settings({ checkCommand: 'echo >> "$HOME/runs"' });
  expect(await box.run('check')).toContain('a and b passed. Resolved CHANGELOG.md (entries merged).');
  await box.run('merge', 'a', 'b');
  expect(box.read(join(box.home, 'runs'))).toBe('\n');
});

test('a rebase keeps the commits whose entries it has merged', async ({ box }) => {
  await addEntries(box, 'a');
  box.commit('One', box.in('a'));
  box.write(box.in('a', LOG), changelog('old', 'a', 'more'));
  box.commit('Two', box.in('a'));
  expect(await box.json('merge', 'a', '--strategy', 'rebase')).toMatchObject({ merged: [{ resolved: RESOLVED }] });
  expect([box.read(LOG), subjects(box, '-2')]).toEqual([changelog('old', 'main', 'a', 'more'), ['Two', 'One']]);
});

test('the forecast counts them as clean until the setting is turned off', async ({ box }) => {
  await addEntries(box, 'a', 'b');
  expect(await forecast(box)).toEqual([]);
  box.settings({ resolveConflicts: false });
  expect(await forecast(box)).toEqual([LOG, LOG, LOG]);
  expectRefusal(await box.attempt(['merge', 'a']), 'a conflicts with main in 1 file', 'spinney sync a', 3);
});

test("the user's own merge driver has the last word", async ({ box }) => {
  await addEntries(box, 'a');
  box.git('config', 'merge.own.driver', 'exit 1');
  commitFile(box, '.gitattributes', undefined, `${LOG} merge=own\n`);
  expectRefusal(await box.attempt(['merge', 'a']), 'a conflicts with main in 1 file', 'spinney sync a', 3);
});

test('where git sees no conflict, nothing lands twice', async ({ box }) => {
  const manifest = (first: object, last: object): string =>
    JSON.stringify({ name: 'shop', ...first, version: '1.0.0', private: true, ...last }, null, 2);
  const write = (name: string | undefined, entries: string[], ...fields: [object, object]): void => {
    commitFile(box, LOG, name, changelog(...entries));
    commitFile(box, 'package.json', name, manifest(...fields));
  };
  box.settings({ install: false });
  write(undefined, ['old', 'older'], {}, {});
  await box.idle('a');
  write('a', ['old', 'older', 'same', 'a'], {}, { dependencies: { a: '1' } });
  write(undefined, ['same', 'old', 'older'], { dependencies: { b: '1' } }, {});
  await box.run('merge', 'a');
  expect([box.read(LOG), box.read('package.json')]).toEqual([
    changelog('same', 'a', 'old', 'older'),
    manifest({ dependencies: { a: '1', b: '1' } }, {}),
  ]);
});

test.for(['merge', 'sync'])('a %s keeps an entry out of a release that was cut meanwhile', async (command, { box }) => {
  await addEntries(box, 'a');
  commitFile(box, LOG, undefined, changelog('old').replace('- old', '## 1.1.0\n\n- old'));
  expect(await box.run(command, 'a')).toContain('Resolved CHANGELOG.md');
  expect(box.git('show', `${command === 'merge' ? 'main' : 'worktree-a'}:${LOG}`)).toBe(
    changelog('a', 'old').replace('- old', '\n## 1.1.0\n\n- old').trimEnd(),
  );
});

test('a sync finishes its merge', async ({ box }) => {
  await addEntries(box, 'a');
  box.hook('post-merge', 'echo >> "$HOME/merged"');
  expect(await box.json('sync', 'a')).toMatchObject({ conflicts: [], resolved: RESOLVED });
  expect(box.read(box.in('a', LOG))).toBe(changelog('old', 'main', 'a'));
  expect([box.gitIn('a', 'status', '--porcelain'), box.gitIn('a', 'rev-parse', 'HEAD^2')]).toEqual([
    '',
    box.git('rev-parse', 'main'),
  ]);
  expect(box.read(join(box.home, 'merged'))).toBe('\n');
});

test('a sync that a hook refuses leaves no merge behind', async ({ box }) => {
  await addEntries(box, 'a');
  box.commit('Mine', box.in('a'));
  const { head, files } = stateOf(box, box.in('a'));
  box.hook('commit-msg', 'exit 1');
  expectRefusal(await box.attempt(['sync', 'a']), 'commit-msg hook refused', 'sync again');
  expect(stateOf(box, box.in('a'))).toMatchObject({ head, files });
});

test('a sync leaves only the conflicts that need someone', async ({ box }) => {
  await addEntries(box, 'a');
  change(box, 'a', 'one', 'ONE');
  change(box, null, 'one', '1');
  box.commit('Count');
  const { stdout } = await box.attempt(['sync', 'a', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ conflicts: ['app.txt'], resolved: RESOLVED });
  expect(box.gitIn('a', 'status', '--porcelain')).toBe(`M  ${LOG}\nUU app.txt`);
});

test("a collection merges the child's entries into its parent's files", async ({ box }) => {
  await addEntries(box, 'lead');
  const { id } = await box.session('lead');
  const asLead = { cwd: box.in('lead'), env: { SPINNEY_SESSION: 'lead', SPINNEY_SESSION_ID: id } };
  await box.attempt(['new', 'child', '--', 'cat'], asLead);
  box.write(box.in('child', LOG), changelog('old', 'lead', 'child'));
  box.write(box.in('lead', LOG), changelog('old', 'lead', 'later'));
  expect(await box.json('collect', 'child')).toMatchObject({ collected: [{ resolved: RESOLVED }] });
  expect(box.read(box.in('lead', LOG))).toBe(changelog('old', 'lead', 'later', 'child'));
});

test('a task starts with the entries of both tasks that it needs', async ({ box }) => {
  commitFile(box, LOG, undefined, '- old\n');
  const adding = ['a', 'b'].map((name) => ({ name, command: `echo '- ${name}' >> ${LOG}` }));
  const file = swarmFile(box, [...adding, { name: 'both', needs: ['a', 'b'], command: `cat ${LOG}` }]);
  expect((await box.json('swarm', file)).tasks.at(-1).stdout).toBe('- old\n- a\n- b\n');
});

test('a revert takes out only its own entry', async ({ box }) => {
  await addEntries(box, 'a', 'b');
  const [{ undo }] = (await box.json('merge', 'a')).merged;
  await box.run('merge', 'b');
  await box.run('undo', undo, '--revert');
  expect(box.read(LOG)).toBe(changelog('old', 'main', 'b'));
});

/** `main` and the session `a` have each locked a package. */
async function lockOneEach(box: Sandbox): Promise<void> {
  const lockfile = (name: string): string => JSON.stringify({ packages: { [name]: {} } });
  commitFile(box, 'package-lock.json', undefined, lockfile(''));
  await box.idle('a');
  box.write(box.in('a', 'package-lock.json'), lockfile('node_modules/a'));
  commitFile(box, 'package-lock.json', undefined, lockfile('node_modules/b'));
}

test('a lockfile whose tool is missing stays a conflict, which the forecast could not know', async ({ box }) => {
  await lockOneEach(box);
  expect(await forecast(box)).toEqual([]);
  expectRefusal(
    await box.attempt(['merge', 'a']),
    'could not be made again: npm is not installed.',
    'spinney sync a',
    3,
  );
});

test("no tool runs on another person's commits until they are trusted", async ({ box }) => {
  await lockOneEach(box);
  box.script('npm', 'echo >> "$HOME/ran"');
  box.git('switch', '--quiet', '--create', 'theirs', 'main~');
  box.git('commit', '--quiet', '--allow-empty', '--author=Stranger <stranger@localhost>', '-m', 'Theirs');
  box.git('switch', '--quiet', 'main');
  box.gitIn('a', 'merge', '--quiet', 'theirs');
  expectRefusal(await box.attempt(['merge', 'a']), 'run "spinney trust" first', 'spinney sync a', 3);
  expect(box.has(join(box.home, 'ran'))).toBe(false);
  await box.run('trust');
  await box.attempt(['merge', 'a']);
  expect(box.has(join(box.home, 'ran'))).toBe(true);
});
