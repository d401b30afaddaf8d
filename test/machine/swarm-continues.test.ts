import { join } from 'node:path';
import { expect } from 'vitest';
import { freeze } from '../stress/survival-disruptions.ts';
import { leftForNextServer } from '../stress/survival-leaks.ts';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { start, swarmFile } from '../support/tasks.ts';

/** A task that notes each of its starts, and then writes a file of its name. */
const task = (name: string, first = 'true', more = {}) => ({
  name,
  command: `echo ${name} >> ~/starts; ${first} && echo ${name} > ${name}.txt`,
  ...more,
});
const startsIn = (box: Sandbox): string[] => box.read(join(box.home, 'starts')).trim().split('\n');
const statesIn = async (box: Sandbox): Promise<string[]> =>
  (await box.sessions()).map(({ name, state }) => `${name} ${state}`);

/** Resolves when one of its tasks has got to `WAIT`, and its command has been killed. */
async function leftRunning(box: Sandbox, ...args: string[]): Promise<void> {
  const { child, read } = start(box, 'swarm', ...args);
  await waiting(box);
  child.kill('SIGKILL');
  await read();
}

test('waiting tasks are rows, which can be edited, reordered, started now, dropped and brought back', async ({
  box,
}) => {
  box.script('worker', 'echo "$1" >> ~/starts');
  box.settings({ agents: { worker: { headlessArgs: ['{prompt}'] } } });
  const edited = { name: 'edited', agent: 'worker', prompt: 'old' };
  const tasks = [
    task('first', WAIT),
    edited,
    task('moved'),
    task('now'),
    task('gone'),
    task('top', 'true', { needs: 'gone' }),
  ];
  const { read } = start(box, 'swarm', swarmFile(box, tasks), '--jobs', '1', '--json');
  await waiting(box);
  expect(await statesIn(box)).toEqual(['first running', ...tasks.slice(1).map(({ name }) => `${name} queued`)]);
  await box.run('edit', 'edited', '--prompt', 'new');
  await box.run('reorder', 'moved', '1');
  expectRefusal(await box.attempt(['start', 'top']), 'the work of gone', '"needs"');
  await box.run('discard', 'gone');
  await eventually(async () => expect(await statesIn(box)).not.toContain('top queued'));
  await box.run('undo');
  await eventually(async () => expect(await statesIn(box)).toContain('top queued'));
  await box.run('discard', 'gone');
  await box.run('start', 'now');
  await box.until('exited', 'now');
  letGo(box);
  const results = JSON.parse((await read()).stdout).tasks;
  expect(results.map(({ status }) => status)).toEqual([...Array(4).fill('succeeded'), 'skipped', 'skipped']);
  expect(startsIn(box)).toEqual(['first', 'now', 'moved', 'new']);
});

test('it merges after its command and its server were killed, and tells the inbox and the next run', async ({
  box,
}) => {
  const file = swarmFile(box, [task('a', WAIT), task('b', 'cat a.txt', { needs: 'a' })]);
  await leftRunning(box, file, '--merge');
  await box.kill('project');
  letGo(box);
  await eventually(() => expect(box.read('b.txt')).toBe('b\n'));
  await eventually(async () => expect(await box.run('inbox')).toContain('2 succeeded. 2 merged.'));
  const { tasks, merged } = await box.json('swarm', file, '--merge');
  expect([tasks[1].stdout, merged.map(({ name }) => name), startsIn(box)]).toEqual(['a\n', ['a', 'b'], ['a', 'b']]);
});

test('its environment is not kept after its end, though its server died just then', async ({ box }) => {
  await leftRunning(box, swarmFile(box, [task('a', WAIT)]));
  await freeze((await box.servers()).project);
  const stored = '.git/spinney/swarms.json';
  box.write(stored, box.read(stored).replace(/"isOver": ?false/, '"isOver":true'));
  await box.kill('project');
  await box.sessions();
  expect((await leftForNextServer(box)).notes.filter((name) => name.startsWith('swarm/'))).toEqual([]);
});

test('running the file of a running swarm follows it, with the tasks that were added', async ({ box }) => {
  await leftRunning(box, swarmFile(box, [task('a', WAIT), task('old', 'true', { needs: 'a' })]));
  const { read } = start(box, 'swarm', swarmFile(box, [task('a', WAIT), task('new', 'true', { needs: 'a' })]));
  await eventually(async () => expect(await statesIn(box)).toEqual(['a running', 'new queued']));
  letGo(box);
  const { code, stderr } = await read();
  expect(stderr).toMatch(/is running already.*\nNew: new\.\nNo longer in the file, so dropped: old\./);
  expect([code, startsIn(box)]).toEqual([0, ['a', 'new']]);
});

test.for(['its file', 'resume --interrupted'])(
  'after a power cut, %s continues a swarm on the work that was cut off',
  async (how, { box }) => {
    box.env.SECRET = 'hunter2-in-the-environment';
    const half = task('half', `echo try >> tries.txt; ${WAIT}`, { needs: 'done' });
    const file = swarmFile(box, [task('done'), half, task('last', 'cat done.txt half.txt', { needs: 'half' })]);
    await leftRunning(box, file, '--merge');
    await box.cutPower();
    expect(await box.sessions()).toMatchObject([
      { name: 'done', state: 'exited' },
      { name: 'half', state: 'stopped' },
      { name: 'last', queued: { isPaused: true } },
    ]);
    const stored = await eventually(async () => {
      const search = await box.attempt(['run', '--isolation=none', '--', 'grep', '-rl', 'hunter[2]', '.git/spinney']);
      // grep gives 2 if a file vanishes under it, as the server's temporary ones do. A match is never tried again.
      expect(search, search.stderr).not.toMatchObject({ code: 2, stdout: '' });
      return search;
    });
    expect(stored).toMatchObject({ code: 1, stdout: '' });
    letGo(box);
    await box.run(...(how === 'its file' ? ['swarm', file] : ['resume', '--interrupted']));
    await eventually(() => expect(box.read('last.txt')).toBe('last\n'));
    expect([box.read('tries.txt'), startsIn(box)]).toEqual(['try\ntry\n', ['done', 'half', 'half', 'last']]);
  },
);

test('after a power cut during its check, resume --interrupted has a swarm check and merge', async ({ box }) => {
  box.settings({ checkCommand: `echo check >> ~/starts; ${WAIT}; true` });
  await leftRunning(box, swarmFile(box, [task('a')]), '--merge');
  await box.cutPower();
  letGo(box);
  expect((await box.attempt(['resume', '--interrupted'])).stderr).toContain('The backlog goes on, with 1 task.');
  await eventually(() => expect(box.read('a.txt')).toBe('a\n'));
  expect(startsIn(box)).toEqual(['a', 'check', 'check']);
});

test('it does not merge a task that the user has set to work again', async ({ box }) => {
  const again = task('a', 'if [ -e a.txt ]; then echo > half.txt; read -r line; fi');
  const { read } = start(box, 'swarm', swarmFile(box, [again, task('b', WAIT)]), '--jobs', '1', '--merge', '--json');
  await waiting(box);
  await box.run('resume', 'a');
  letGo(box);
  expect(JSON.parse((await read()).stdout)).toMatchObject({
    merged: [{ name: 'b' }],
    unmerged: [{ name: 'a', error: { hint: expect.stringContaining('spinney merge a --when-ready') } }],
  });
  expect(await statesIn(box)).toEqual(['a running']);
});

test('a task does not start from the half-written files of one that the user has set to work again', async ({
  box,
}) => {
  const again = task('a', 'if [ -e a.txt ]; then echo > half.txt; read -r line; fi');
  await box.run('swarm', swarmFile(box, [again]));
  await box.run('resume', 'a');
  await eventually(() => expect(box.has(box.in('a', 'half.txt'))).toBe(true));
  const { stderr } = await box.attempt(['swarm', swarmFile(box, [again, task('b', 'true', { needs: 'a' })])]);
  expect(startsIn(box)).toEqual(['a', 'a']);
  expect(stderr).toContain('b needs the work of a, which is at work again.');
});

test("an agent's swarm merges nothing into the target once that agent has gone", async ({ box }) => {
  const env = { SPINNEY_SESSION_ID: (await box.idle('agent')).id };
  const command = box.attempt(['swarm', swarmFile(box, [task('a', `${WAIT}; true`)]), '--merge'], { env });
  await waiting(box);
  box.write(box.in('agent', 'own.txt'), 'own\n');
  await box.run('merge', 'agent');
  letGo(box);
  const { stderr } = await command;
  expect([box.has('a.txt'), await statesIn(box)]).toEqual([false, ['a exited']]);
  expect(stderr).toContain('To merge the work yourself: spinney merge a');
});

test('a task does not start from work that the user has discarded meanwhile', async ({ box }) => {
  const file = swarmFile(box, [task('a'), task('b', `${WAIT}; true`), task('c', 'true', { needs: ['a', 'b'] })]);
  const { read } = start(box, 'swarm', file, '--jobs', '1', '--merge');
  await waiting(box);
  await box.run('discard', 'a', '--yes');
  letGo(box);
  const { stderr } = await read();
  expect([box.has('a.txt'), startsIn(box)]).toEqual([false, ['a', 'b']]);
  expect(stderr).toContain('c needs the work of a, which was discarded.');
});

test('a file that partly failed does the rest, from where the target is now, and then starts afresh', async ({
  box,
}) => {
  const file = swarmFile(box, [task('a'), task('b', 'cat a.txt fix.txt', { needs: 'a' })]);
  expect((await box.attempt(['swarm', file, '--merge'])).code).toBe(1);
  box.write('fix.txt', 'fix\n');
  box.commit('Fix');
  expect(await box.json('swarm', file, '--merge')).toMatchObject({
    tasks: [
      { status: 'succeeded', kept: false },
      { status: 'succeeded', stdout: 'a\nfix\n' },
    ],
    merged: [{ name: 'b' }],
  });
  expect(startsIn(box)).toEqual(['a', 'b', 'b']);
  expect((await box.attempt(['swarm', file])).stderr).toContain('starts afresh');
  expect(startsIn(box).slice(3)).toEqual(['a', 'b']);
});

test("finished work is not replaced by a changed task or another file's, until it is discarded", async ({ box }) => {
  await box.run('swarm', swarmFile(box, [task('a'), task('b')]));
  const changed = [task('a'), task('b', 'echo more > more.txt')];
  box.write('../other.json', JSON.stringify(changed));
  const [edited, other] = await Promise.all(
    [swarmFile(box, changed), '../other.json'].map((file) => box.attempt(['swarm', file])),
  );
  expect(edited).toMatchObject({ code: 2, stderr: expect.stringContaining('b has changed, but its session holds') });
  expect(other).toMatchObject({ code: 2, stderr: expect.stringMatching(/"a" is taken by a task from .*tasks\.json/) });
  await box.run('discard', 'b', '--yes');
  await box.run('swarm', swarmFile(box, changed), '--merge');
  expect([box.has('a.txt'), box.has('more.txt'), startsIn(box).sort()]).toEqual([true, true, ['a', 'b', 'b']]);
});

test('FILE --stop stops a swarm that a command is following, and merges nothing', async ({ box }) => {
  const file = swarmFile(box, [task('a'), task('b', WAIT), task('c')]);
  const { read } = start(box, 'swarm', file, '--jobs', '1', '--merge', '--json');
  await waiting(box);
  expect([await box.json('swarm', '--stop'), await box.json('swarm', file, '--stop')]).toEqual([
    { stopped: 0 },
    { stopped: 1 },
  ]);
  expect(JSON.parse((await read()).stdout)).toMatchObject({
    tasks: [{ status: 'succeeded' }, { status: 'stopped' }, { status: 'skipped' }],
    merged: [],
  });
  expect(await statesIn(box)).toEqual(['a exited']);
});
