import { chmodSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect } from 'vitest';
import type { Client } from '../../src/client/client.ts';
import { connectIfRunning } from '../../src/client/project-server.ts';
import type { Range } from '../../src/protocol/methods/review.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { filesIn, test as scenario, stateOf } from '../support/scenario.ts';

const LINES = 'one two three four five six seven eight nine ten'.split(' ');
const text = (changes: Record<string, string> = {}, end = '\n'): string =>
  LINES.map((line) => `${changes[line] ?? line}${end}`).join('');
const latin1 = (content: string): Buffer => Buffer.from(content, 'latin1');

/** The session `a`, as its review sees it. */
class Reviewer {
  client: Client;

  constructor(private readonly box: Sandbox) {}

  async open(): Promise<void> {
    await this.box.idle('a');
    this.client = await connectIfRunning(`${this.box.repo}/.git/spinney`, this.box.env);
  }

  write(path: string, content: string | Buffer): void {
    this.box.write(this.box.in('a', path), content);
  }

  read(path: string): string {
    return filesIn(this.box.in('a'))[path];
  }

  get state() {
    return stateOf(this.box, this.box.in('a'));
  }

  async files(range: Range & { context?: number } = {}) {
    return (await this.client.call('diff', { session: 'a', ...range })).files;
  }

  /** Looks at a file now, and gives a function that reverts it, or that one of its hunks. */
  async look(path: string, hunk?: number, range: Range & { context?: number } = {}): Promise<() => Promise<string>> {
    const { version, patch } = (await this.files(range)).find((file) => file.path === path);
    const what = hunk === undefined ? { version } : { hunks: patch.split(/^(?=@@)/m)[hunk] };
    return async () => (await this.client.call('revert', { session: 'a', path, ...range, ...what })).undo;
  }

  async revert(...args: Parameters<Reviewer['look']>): Promise<string> {
    return (await this.look(...args))();
  }

  undo(id: string) {
    return this.client.call('undo', { id, merge: 'leave' });
  }

  /** Ends a turn, since its program reports none. */
  async endTurn(): Promise<number> {
    return (await this.client.call('checkpoint', { session: 'a' })).turn;
  }
}

const test = scenario.extend<{ a: Reviewer }>({
  a: async ({ box }, use) => {
    const reviewer = new Reviewer(box);
    await use(reviewer);
    reviewer.client?.close();
  },
});

describe.for(['unstaged', 'staged', 'committed'])('every kind of %s change', (how) => {
  async function changeAll(box: Sandbox, a: Reviewer) {
    box.write('.gitattributes', '*.dos text eol=crlf\n*.rot filter=rot\n');
    for (const way of ['clean', 'smudge']) box.git('config', `filter.rot.${way}`, 'tr a-z n-za-m');
    const before = {
      'win.dos': 'a\r\nb\r\n',
      'x.rot': 'plain\n',
      'logo.bin': '\0\x01\xff',
      'old.txt': text({ one: '1' }),
    };
    for (const [path, content] of Object.entries({ ...before, 'run.sh': 'exit\n', 'to-link': 'file\n' }))
      box.write(path, latin1(content));
    symlinkSync('app.txt', `${box.repo}/link`);
    box.commit('Files of all kinds');
    await a.open();
    const start = a.state;
    const after = { 'win.dos': 'a\r\nc\r\n', 'x.rot': 'other\n', 'logo.bin': '\0\x02', 'app.txt': 'caf\xe9' };
    for (const [path, content] of Object.entries({ ...after, 'new/deep/-x *.txt': 'new\n' }))
      a.write(path, latin1(content));
    for (const path of ['src/lib.txt', 'link', 'to-link']) rmSync(box.in('a', path));
    for (const path of ['link', 'to-link']) symlinkSync('nowhere', box.in('a', path));
    renameSync(box.in('a', 'old.txt'), box.in('a', 'moved.txt'));
    chmodSync(box.in('a', 'run.sh'), 0o755);
    if (how === 'staged') box.gitIn('a', 'add', '--all');
    if (how === 'committed') box.commit('Work', box.in('a'));
    const changed = a.state;
    const undos: string[] = [];
    for (const { path, version } of await a.files())
      undos.push((await a.client.call('revert', { session: 'a', path, version })).undo);
    expect(undos).toHaveLength(10);
    return { start, changed, undos };
  }

  test('leaves the files and the index by a revert, and comes back by its undo', async ({ box, a }) => {
    const { start, changed, undos } = await changeAll(box, a);
    expect(a.state).toMatchObject({ files: start.files, index: start.index, head: changed.head });
    expect([await a.files(), box.has(box.in('a', 'new'))]).toEqual([[], false]);
    box.git('gc', '--quiet', '--prune=now');
    for (const id of undos) await a.undo(id);
    expect(a.state).toEqual(changed);
    box.gitIn('a', 'fsck', '--no-dangling');
  });
});

test.for([0, 3])('one hunk goes and the other stays, with %i lines of context', async (context, { a }) => {
  await a.open();
  a.write('app.txt', text({ one: 'ONE\nmore', ten: 'TEN' }).trimEnd());
  await a.revert('app.txt', 1, { context });
  expect(a.read('app.txt')).toBe(text({ one: 'ONE\nmore' }));
});

test('a hunk of a file that is not UTF-8 gets its very bytes back', async ({ box, a }) => {
  box.write('app.txt', latin1(text({ one: 'caf\xe9' })));
  box.commit('Latin-1');
  await a.open();
  a.write('app.txt', latin1(text({ one: 'th\xe9', ten: 'd\xeex' })));
  await a.revert('app.txt', 0);
  expect(a.read('app.txt')).toBe(text({ one: 'caf\xe9', ten: 'd\xeex' }));
});

test('a file keeps the line endings and permissions that git does not see', async ({ box, a }) => {
  box.git('config', 'core.autocrlf', 'input');
  await a.open();
  a.write('app.txt', text({ one: 'ONE', ten: 'TEN' }, '\r\n'));
  chmodSync(box.in('a', 'app.txt'), 0o600);
  await a.revert('app.txt', 0);
  expect([a.read('app.txt'), statSync(box.in('a', 'app.txt')).mode & 0o777]).toEqual([
    text({ ten: 'TEN' }, '\r\n'),
    0o600,
  ]);
});

test('a hunk is still found after the agent has added lines above it', async ({ a }) => {
  await a.open();
  a.write('app.txt', text({ ten: 'TEN' }));
  const revert = await a.look('app.txt', 0);
  a.write('app.txt', text({ one: 'zero\none', ten: 'TEN' }));
  await revert();
  expect(a.read('app.txt')).toBe(text({ one: 'zero\none' }));
});

test.for([
  ['a file', undefined],
  ['a hunk', 0],
] as const)('%s that has changed since it was shown is refused', async ([, hunk], { box, a }) => {
  await a.open();
  a.write('app.txt', text({ ten: 'TEN' }));
  const revert = await a.look('app.txt', hunk);
  a.write('app.txt', text({ ten: 'TEN!' }));
  await expect(revert()).rejects.toThrow('app.txt has changed since it was shown, so nothing was changed.');
  expect([a.read('app.txt'), await box.json('history')]).toEqual([text({ ten: 'TEN!' }), { entries: [] }]);
});

test("an earlier turn's change goes, and a later turn's stays", async ({ a }) => {
  await a.open();
  a.write('app.txt', text({ one: 'ONE' }));
  const turn = await a.endTurn();
  a.write('app.txt', text({ one: 'ONE', ten: 'TEN' }));
  await a.revert('app.txt', undefined, { turn });
  expect(a.read('app.txt')).toBe(text({ ten: 'TEN' }));
});

test('a change that a later turn has built on is refused', async ({ a }) => {
  await a.open();
  a.write('app.txt', text({ one: 'ONE' }));
  const turn = await a.endTurn();
  a.write('app.txt', text({ one: 'ONE!' }));
  await expect(a.revert('app.txt', undefined, { turn })).rejects.toThrow('changed again in the same place');
  expect(a.read('app.txt')).toBe(text({ one: 'ONE!' }));
});

test('a deleted file does not come back over the folder that took its place', async ({ box, a }) => {
  await a.open();
  rmSync(box.in('a', 'app.txt'));
  a.write('app.txt/inner', 'work\n');
  await expect(a.revert('app.txt')).rejects.toThrow('in the way of app.txt');
  expect(a.read('app.txt/inner')).toBe('work\n');
});

test('a deleted file does not come back over a staged file that stands for its folder', async ({ box, a }) => {
  await a.open();
  rmSync(box.in('a', 'src'), { recursive: true });
  a.write('src', 'only staged\n');
  box.gitIn('a', 'add', '--all');
  rmSync(box.in('a', 'src'));
  await expect(a.revert('src/lib.txt')).rejects.toThrow('A staged file is in the way of src/lib.txt');
  expect(box.gitIn('a', 'show', ':src')).toBe('only staged');
});

test("a committed hunk is in neither the agent's next commit nor the merge", async ({ box, a }) => {
  await a.open();
  a.write('app.txt', text({ one: 'ONE', ten: 'TEN' }));
  box.commit('Work', box.in('a'));
  a.write('app.txt', text({ one: 'ONE', six: 'SIX', ten: 'TEN' }));
  await a.revert('app.txt', 0, { context: 1 });
  box.gitIn('a', 'commit', '--quiet', '-m', 'Next');
  expect(`${box.gitIn('a', 'show', 'HEAD:app.txt')}\n`).toBe(text({ ten: 'TEN' }));
  await box.run('merge', 'a');
  expect(box.read('app.txt')).toBe(text({ six: 'SIX', ten: 'TEN' }));
});

test('an undo leaves what the agent has done since, even to a file that was renamed back', async ({ box, a }) => {
  await a.open();
  rmSync(box.in('a', 'app.txt'));
  a.write('moved.txt', text({ one: 'ONE' }));
  await a.revert('moved.txt');
  a.write('app.txt', text({ ten: 'TEN' }));
  a.write('other.txt', 'meanwhile\n');
  expect(await box.run('undo')).toBe('Undid the revert in a (moved.txt).\n');
  const files = ['app.txt', 'moved.txt', 'other.txt'].map((path) => a.read(path));
  expect(files).toEqual([undefined, text({ one: 'ONE', ten: 'TEN' }), 'meanwhile\n']);
});

test('an undo that clashes with newer work is refused, and says where the change still is', async ({ box, a }) => {
  await a.open();
  a.write('app.txt', text({ one: 'ONE' }));
  const id = await a.revert('app.txt');
  a.write('app.txt', text({ one: 'Uno' }));
  const { hint } = await a.undo(id).catch((error) => error);
  expect(a.read('app.txt')).toBe(text({ one: 'Uno' }));
  const { path } = await box.json(...(/spinney (.*)/.exec(hint)[1].split(' ') as [string]));
  expect(box.read(`${path}/app.txt`)).toBe(text({ one: 'ONE' }));
});
