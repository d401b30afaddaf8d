import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { range } from 'es-toolkit';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_QUEUED } from '../../src/base/limits.ts';
import { keepsPlaceMs, type Occupant } from '../../src/server/backlog/places.ts';
import { QueuedTasks } from '../../src/server/backlog/queued-tasks.ts';
import { queuedTask } from '../../src/server/backlog/records.ts';
import { type Candidate, type Load, schedule } from '../../src/server/backlog/schedule.ts';

const AT_REST: Occupant = {
  state: 'idle',
  exitCode: null,
  kind: 'program',
  isInTurn: false,
  owesTurn: false,
  isAtLimit: false,
  restedMs: 5000,
};

test.for<[string, Partial<Occupant>]>([
  ['an agent at work', { state: 'working' }],
  ['an agent that waits for the user', { state: 'needs-input' }],
  ['a session that is being set up', { state: 'setup' }],
  ['a plain command', { state: 'running' }],
  ['an agent that has yet to take up its prompt', { owesTurn: true }],
  ['an agent whose hooks say that its turn goes on', { isInTurn: true }],
  ['an agent at its usage limit', { isAtLimit: true }],
  ['an agent that has only just come to rest', { restedMs: 100 }],
  ['a program that has only just been killed', { state: 'exited', exitCode: 143, restedMs: 100 }],
  ['a shell in which an agent works', { kind: 'shell', state: 'working' }],
])('%s keeps its place', ([, signs]) => {
  expect(keepsPlaceMs({ ...AT_REST, ...signs })).toBeGreaterThan(0);
});

test.for<[string, Partial<Occupant>]>([
  ['an idle agent', {}],
  ['an agent that never took up its prompt', { owesTurn: true, restedMs: 60_000 }],
  ['a program that has just succeeded', { state: 'exited', exitCode: 0, restedMs: 0 }],
  ['a stopped agent, even at its limit', { state: 'stopped', isAtLimit: true }],
  ['a shell', { kind: 'shell', state: 'running' }],
  ['a split', { kind: 'beside', state: 'running' }],
])('%s takes no place', ([, signs]) => {
  expect(keepsPlaceMs({ ...AT_REST, ...signs })).toBe(0);
});

const candidate = (name: string, facts: Partial<Candidate> = {}): Candidate => ({
  name,
  limits: { maxWorking: 2, maxSessions: 10 },
  isChild: false,
  ...facts,
});

const load = (names: string[], hasQueuedChildren = false): Load => ({
  working: names.map((name) => ({ name, hasQueuedChildren })),
  running: names.length,
});

function starting(candidates: Candidate[], given: Load): string[] {
  return schedule(candidates, given).flatMap(({ reason }, index) => (reason ? [] : candidates[index].name));
}

test('only as many start as there are free places', () => {
  expect(starting([candidate('a'), candidate('b')], load(['x']))).toEqual(['a']);
});

test('a task that is stuck or follows another lets those behind it pass', () => {
  const stuck = candidate('a', { obstacle: { code: 'untrusted', message: 'No.', hint: '' } });
  const follower = candidate('b', { after: { name: 'a', progress: { kind: 'waiting' } } });
  expect(starting([stuck, follower, candidate('c')], load(['x']))).toEqual(['c']);
});

test('a task whose predecessor has finished still needs a place', () => {
  const follower = candidate('a', { after: { name: 'z', progress: { kind: 'finished' } } });
  expect(starting([follower], load(['x', 'y']))).toEqual([]);
});

test('parents that have every place do not keep their children waiting', () => {
  const children = ['a', 'b', 'c'].map((name) => candidate(name, { isChild: true }));
  expect(starting([candidate('own'), ...children], load(['x', 'y'], true))).toEqual(['a', 'b']);
});

test.for([
  ['paused', undefined],
  ['too-many-sessions', { maxWorking: 5, maxSessions: 1 }],
] as const)('a task that is held up as %s needs the user', ([code, limits]) => {
  expect(schedule([candidate('a', { limits })], load(['x']))).toMatchObject([{ obstacle: { code } }]);
});

function stateFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'spy-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const task = (number: number, prompt = 'Go') =>
  queuedTask.parse({ id: `${number}`, name: `task-${number}`, since: '', params: { prompt } });

test('a task whose session is on record is not queued again', async () => {
  const folder = stateFolder();
  await (await QueuedTasks.load(folder, [])).add([task(1), task(2)]);
  expect((await QueuedTasks.load(folder, ['1'])).all).toMatchObject([{ id: '2' }]);
});

test.for([
  ['tasks', range(MAX_QUEUED).map((number) => task(number))],
  ['text', range(100).map((number) => task(number, 'x'.repeat(100_000)))],
] as const)('a backlog that is full of %s refuses one more, and keeps the rest', async ([, tasks]) => {
  const queued = await QueuedTasks.load(stateFolder(), []);
  await queued.add([...tasks]);
  await expect(queued.add([task(5000)])).rejects.toMatchObject({ code: 'backlog-full' });
  expect(queued.all).toHaveLength(tasks.length);
});

test('a task that could not be saved is not queued', async () => {
  const queued = await QueuedTasks.load(join(stateFolder(), 'missing'), []);
  await expect(queued.add([task(1)])).rejects.toThrow();
  expect(queued.all).toEqual([]);
});

test('a backlog in a newer format is refused', async () => {
  const folder = stateFolder();
  writeFileSync(join(folder, 'backlog.json'), '{ "version": 2 }');
  await expect(QueuedTasks.load(folder, [])).rejects.toMatchObject({ code: 'newer-state' });
});
