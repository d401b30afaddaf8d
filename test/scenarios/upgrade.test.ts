import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { connectIfRunning } from '../../src/client/project-server.ts';
import { fromSaved } from '../../src/tui/app/saved-state.ts';
import { eventually } from '../support/eventually.ts';
import { collectAllGarbage, letGo, reviewed } from '../support/landing.ts';
import { Puppet } from '../support/puppet.ts';
import { test } from '../support/scenario.ts';
import { restore } from '../support/stored.ts';

// A fixture is what a release left behind, and is never edited. The record-*.ts files in scripts/ make them.

const WITH_CHECKPOINTS = '73ff142.json';
const WITH_INBOX = '8b04b86.json';
const WITH_STACKS = '1d58879.json';
const WITH_BACKLOG = '41ae569.json';
const WITH_TEAM = '06dabb6.json';

test('what format 1 stored opens whole: sessions, screens, trust, trash and journal', async ({ box }) => {
  restore(box, new URL('format-1.json', import.meta.url));
  expect(await box.sessions()).toMatchObject([
    { name: 'failed', state: 'exited', exitCode: 3, dirty: true, problem: null },
    { name: 'agent', agent: 'claude', state: 'stopped', problem: null },
  ]);
  expect(await box.run('capture', 'failed')).toBe('Running true\nLast words\n');

  Puppet.install(box, 'claude');
  const { args } = await new Puppet(box, 'agent').start('resume', 'agent');
  expect(args).not.toContain('Fix it');
  expect((await box.session('agent')).guarded).toBe(true);
  await box.idle('needs-the-old-approval');

  await box.run('undo');
  expect(box.gitIn('trashed', 'log', '-1', '--format=%s')).toBe('One');
  expect(['two.txt', 'notes/plan.md'].map((file) => box.read(box.in('trashed', file)))).toEqual(['two\n', 'plan\n']);
  await box.run('undo');
  expect([box.has('merged.txt'), box.has(box.in('merged', 'merged.txt'))]).toEqual([false, true]);
  await box.run('merge', 'failed');
  expect(box.read('app.txt')).toMatch(/edit\n$/);
});

test.for(['protocol-3.json', 'd3a19e3.json', '1aa62b4.json', '78678bf.json', 'a121b51.json', WITH_CHECKPOINTS])(
  'every kind of state file in %s opens whole',
  async (fixture, { box }) => {
    restore(box, new URL(fixture, import.meta.url));
    const stateDir = join(box.repo, '.git/spinney');
    const { port } = JSON.parse(box.read('.git/worktrees/agent/spinney.json')).worktree;
    // With no ssh here, the host's session can only have come from the files.
    const { sessions } = await box.json('ls');
    const idOf = (name: string): string => sessions.find((session) => session.name === name).id;
    expect(sessions.filter(({ name }) => name !== 'rewound')).toMatchObject([
      { name: 'agent', agent: 'claude', state: 'stopped', conversation: 'talk-1', problem: null },
      { name: 'child', parent: 'agent', problem: null },
      { name: 'answer-1', dirty: true, problem: null },
      { name: 'answer-2', dirty: true, problem: null },
      { name: 'renamed', branch: 'worktree-failed', state: 'exited', exitCode: 3, dirty: true, problem: null },
      { name: 'once', branch: 'main' },
      { name: 'far', host: 'box', offline: true },
    ]);
    expect(await box.pane('failed')).toContain('Last words');

    const client = await connectIfRunning(stateDir, box.env);
    expect(fromSaved((await client.call('attach', {})).layout)).toMatchObject({
      focus: idOf('renamed'),
      zoomed: true,
      unsent: { first: 'Half a thought' },
    });
    const { items } = await client.call('queue', {});
    expect(items).toMatchObject([{ state: 'merged' }, { state: 'failed', session: idOf('renamed') }]);
    expect((await client.call('queueOutput', { item: items[1].id })).lines).toContain('bad');
    const passed = { check: { state: 'passed' }, files: ['answer.txt'] };
    expect((await client.call('races', {})).races).toMatchObject([{ contenders: [passed, passed] }]);
    expect((await client.call('comments', { session: 'renamed' })).comments).toMatchObject([
      { line: 11, text: 'Why?' },
    ]);
    expect((await client.call('activity', { session: 'agent' })).denials).toMatchObject([{ tool: 'Write' }]);
    expect(await client.call('recall', { once: 'abcdef12', heard: 0 })).toMatchObject({ result: { id: idOf('once') } });
    client.close();

    Puppet.install(box, 'claude');
    const agent = new Puppet(box, 'agent');
    expect((await agent.start('resume', 'agent')).args.join(' ')).toContain('--resume talk-1');
    expect([agent.variable('SPINNEY_PORT'), box.read(box.in('agent', '.env'))]).toEqual([
      `${port.first}`,
      'SECRET=1\n',
    ]);
    await agent.prints('\x1b]11;?\x07');
    await eventually(() => expect(agent.input).toContain('rgb:1212/3434/5656'));

    await box.run('undo');
    expect(box.gitIn('trashed', 'log', '-1', '--format=%s')).toBe('One');
    expect(box.read(box.in('trashed', 'notes/plan.md'))).toBe('plan\n');
    await box.run('undo');
    expect([box.has('merged.txt'), box.has(box.in('merged', 'merged.txt'))]).toEqual([false, true]);

    // The check needs the old approval, and leaves no scratch worktree inside the project.
    await box.run('merge', 'answer-2');
    const scratches = readdirSync(box.in('')).filter((name) => name.startsWith('.check-'));
    expect([box.read('answer.txt'), scratches]).toEqual(['answer-2\n', []]);
    expect(readdirSync(stateDir).filter((name) => name.includes('damaged'))).toEqual([]);
    box.git('fsck', '--no-dangling');
  },
);

test('stored checkpoints, rewinds, reverts and review marks open whole', async ({ box }) => {
  restore(box, new URL(WITH_CHECKPOINTS, import.meta.url));
  const session = 'rewound';
  const { checkpoints } = await box.json('checkpoints', session);
  expect(checkpoints.filter(({ turn }) => turn)).toMatchObject([
    { turn: 1, prompt: 'First', added: 2, dropped: true },
    { turn: 2, prompt: 'Second', added: 2, dropped: true },
  ]);
  collectAllGarbage(box);
  const { entries } = await box.json('history');
  for (const { id } of entries.filter(({ name }) => name === session)) await box.run('undo', id);
  expect(['a', 'b', 'notes/c', 'd', 'e'].map((file) => box.read(box.in(session, file))).join('')).toBe(
    '1\n2\n3\n4\n5\n',
  );
  expect(box.gitIn(session, 'status', '--porcelain')).toBe('A  b\n?? d\n?? e');
  expect((await box.session(session)).conversation).toBe('talk-2');
  expect((await box.json('diff', session, '--since-review')).files).toMatchObject([{ path: 'd' }, { path: 'e' }]);
  expect((await box.ask('viewed', { session })).viewed).toMatchObject([{ path: 'a' }]);
});

test('the stored list of projects, needs, happenings, usage, splits, numbers and replies open whole', async ({
  box,
}) => {
  restore(box, new URL(WITH_INBOX, import.meta.url));
  const { items } = JSON.parse((await box.attempt(['inbox', '--json'], { cwd: box.home })).stdout);
  expect(items).toContainEqual(expect.objectContaining({ project: box.repo, name: 'counted', text: 'All done.' }));
  expect(items).toContainEqual(expect.objectContaining({ name: 'renamed', kind: 'merge-failed' }));
  expect((await box.ask('happenings', {})).entries).toContainEqual(
    expect.objectContaining({ name: 'merged', kind: 'landed' }),
  );
  expect((await box.session('counted')).usage.tokens.total).toBe(120);
  expect((await box.session('counted-shell')).beside).toBe('counted');
  const { id } = await box.session('renamed');
  expect(fromSaved((await box.ask('attach', {})).layout)).toMatchObject({
    numbers: { [id]: { number: 7 } },
    replies: { [id]: 'Half a reply' },
  });
});

test('stored checks, a merge that waited and a stack open whole', async ({ box }) => {
  restore(box, new URL(WITH_STACKS, import.meta.url));
  const { stdout } = await box.attempt(['check', 'renamed', '--last', '--json']);
  expect(JSON.parse(stdout).failures).toMatchObject([{ names: ['renamed'] }]);
  expect((await box.session('renamed')).check).not.toBeNull();
  expect((await box.session('waiter')).whenReady).not.toBeNull();
  expect((await box.json('queue')).items).toContainEqual(
    expect.objectContaining({ result: expect.objectContaining({ resolved: expect.any(Array) }) }),
  );
  const { entries } = await box.json('history');
  await box.run('undo', entries.find(({ name }) => name === 'right').id);
  expect(Object.keys(JSON.parse(box.read('package.json')).dependencies)).toEqual(['left']);
  expect(readdirSync(join(box.repo, '.git/spinney')).join()).not.toContain('damaged');
});

test('a stored backlog opens whole, with the task that was dropped', async ({ box }) => {
  restore(box, new URL(WITH_BACKLOG, import.meta.url));
  const { entries } = await box.json('history');
  await box.run('undo', entries.find(({ name }) => name === 'dropped').id);
  const tasks = await Promise.all(['next', 'last', 'dropped'].map((name) => box.json('edit', name, '--show')));
  expect(tasks).toMatchObject([
    { after: 'waiter', agent: 'claude', model: 'opus', prompt: 'Go on' },
    { after: 'next', command: ['cat'] },
    { after: 'next', command: ['cat'] },
  ]);
});

test('a stored swarm goes on from where it was cut off, and merges', async ({ box }) => {
  restore(box, new URL(WITH_BACKLOG, import.meta.url));
  letGo(box);
  const { tasks } = JSON.parse((await box.attempt(['swarm', 'notes/tasks.json', '--json'])).stdout);
  expect([tasks[0].stdout, box.read('rest.txt')]).toEqual(['Done\n', '1\ntry\ntry\n']);
});

test('a session from before there were checkpoints gets them, and can be rewound', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  await box.run('checkpoint', 'renamed');
  box.write(box.in('failed', 'bad.txt'), 'worse\n');
  await box.run('rewind', 'renamed');
  expect(box.read(box.in('failed', 'bad.txt'))).toBe('bad\n');
});

test("a worktree whose .env was a link no longer writes to the main checkout's", async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  await box.run('new', 'writer', '--in', 'renamed', '--', 'sh', '-c', 'echo SECRET=example > .env; exit 1');
  await box.until('exited', 'writer');
  expect([box.read('.env'), box.read(box.in('failed', '.env'))]).toEqual(['SECRET=1\n', 'SECRET=example\n']);
});

test('the worktrees of an earlier release stay ignored after git clean', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  await box.run('ls');
  box.git('clean', '-fdxq');
  expect(box.git('status', '--short')).toBe('');
});

test("the trash of format 1 leaves the repository's refs, and still survives a gc", async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  expect(box.git('for-each-ref', 'refs/spinney')).not.toBe('');
  await box.run('ls');
  expect(box.git('for-each-ref', 'refs/spinney')).toBe('');
  await box.run('server', 'stop');
  collectAllGarbage(box);
  await box.run('undo');
  expect([await reviewed(box, 'trashed'), box.gitIn('trashed', 'status', '--porcelain')]).toEqual([['one.txt'], '']);
});

test('the trash of format 1 is cut down to what differs', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  const { entries } = await box.json('history');
  expect(entries.filter(({ id }) => box.has(`.git/spinney/trash/${id}/files/app.txt`))).toEqual([]);
});

test('the history of format 1 says what landed', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  expect(await box.run('history')).toContain('1 commit, 1 file: merged.txt');
});

test('the work of a merge in format 1 can be taken back and landed again', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  await box.run('undo', (await box.json('history')).entries.find(({ merge }) => merge).id);
  expect((await box.json('merge', 'merged', '--no-check')).merged[0].files).toEqual(['merged.txt']);
});

test('a worktree of format 1 does not bring back a commit that was taken off its target', async ({ box }) => {
  restore(box, new URL('d3a19e3.json', import.meta.url));
  box.git('reset', '--quiet', '--hard', box.git('rev-list', '--max-parents=0', 'main'));
  expect((await box.json('merge', 'answer-1', '--no-check')).merged[0].files).toEqual(['answer.txt']);
});

test('an entry in the older history of format 2 can be undone', async ({ box }) => {
  restore(box, new URL('78678bf.json', import.meta.url));
  const { id } = (await box.json('history')).entries.at(-1);
  await box.run('undo', id);
  expect(box.read(box.in('oldest', 'old.txt'))).toBe('old\n');
});

test('stored pull requests open whole, with no forge to ask', async ({ box }) => {
  restore(box, new URL(WITH_TEAM, import.meta.url));
  expect(await box.sessions()).toMatchObject([
    { name: 'failing', pullRequest: { number: 2, checks: 'failed', threads: 1 }, need: { kind: 'checks-failed' } },
    { name: 'squashed', pullRequest: { number: 3, state: 'merged' } },
    { name: 'forked', pullRequest: { number: 4 } },
    { name: 'adopted', adopted: true },
    { name: 'copied', dirty: true },
  ]);
  expect(await reviewed(box, 'squashed')).toEqual(['later.txt']);
});

test('a stored adopted folder comes back from the trash, on its own branch', async ({ box }) => {
  restore(box, new URL(WITH_TEAM, import.meta.url));
  await box.run('undo');
  expect(await box.session('discarded')).toMatchObject({ branch: 'discarded', adopted: true, keepsBranch: true });
  expect(box.read('.claude/worktrees/discarded/discarded.txt')).toBe('mine\n');
});
