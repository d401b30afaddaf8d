import { expect, test } from 'vitest';
import type { PlannedTask } from '../../src/protocol/methods/tasks.ts';
import { chooseSteps, describeSteps, findEarlier, type Standing } from '../../src/server/tasks/swarm/continuation.ts';

const task = (name: string, more: Partial<PlannedTask> = {}): PlannedTask => ({
  name,
  prompt: `Do ${name}.`,
  needs: [],
  ...more,
});

function stepOf(standing: Standing, changes: Partial<PlannedTask> = {}, isUnderWay = false): string | undefined {
  return chooseSteps([task('a', changes)], [{ plan: task('a'), standing }], isUnderWay).get('a')?.kind;
}

test.for<[Standing, same: string, changed: string, joined: string]>([
  ['waiting', 'leave', 'queue', 'leave'],
  ['running', 'leave', 'refuse', 'leave'],
  ['landed', 'leave', 'queue', 'leave'],
  ['kept', 'leave', 'refuse', 'leave'],
  ['unchanged', 'leave', 'queue', 'leave'],
  ['undone', 'queue', 'queue', 'leave'],
  ['unfinished', 'rerun', 'rerun', 'leave'],
  ['interrupted', 'rerun', 'rerun', 'rerun'],
  ['resumed', 'refuse', 'refuse', 'leave'],
])('a task that is %s: %s, or if changed %s, or in a running swarm %s', ([standing, ...steps]) => {
  expect([stepOf(standing), stepOf(standing, { prompt: 'Other.' }), stepOf(standing, {}, true)]).toEqual(steps);
});

test('a longer time-out does not have finished work done again', () => {
  expect(stepOf('landed', { timeoutSeconds: 60 })).toBe('leave');
});

test('unfinished work is not run on when the task would now start elsewhere', () => {
  expect([stepOf('unfinished', { from: 'v2' }), stepOf('unfinished', { plain: true })]).toEqual(['refuse', 'refuse']);
});

test.for<[Standing, string]>([
  ['unchanged', 'queue'],
  ['landed', 'leave'],
  ['kept', 'leave'],
  ['unfinished', 'refuse'],
])('when its need runs again, a task that is %s gets the step %s', ([standing, kind]) => {
  const [need, top] = [task('a'), task('b', { needs: ['a'] })];
  const earlier = [
    { plan: need, standing: 'undone' as const },
    { plan: top, standing },
  ];
  expect(chooseSteps([need, top], earlier, false).get('b')?.kind).toBe(kind);
});

test('taking a finished need out of the file does nothing again', () => {
  const earlier = [task('a'), task('b', { needs: ['a'] })].map((plan) => ({ plan, standing: 'unchanged' as const }));
  expect([...chooseSteps([task('b')], earlier, false)]).toEqual([['b', { kind: 'leave' }]]);
});

test('the user is told what becomes of each task', () => {
  const standings = { done: 'landed', half: 'unfinished', bad: 'undone', edit: 'landed', row: 'waiting', old: 'kept' };
  const earlier = Object.entries(standings).map(([name, each]) => ({ plan: task(name), standing: each as Standing }));
  const plan = [task('done'), task('half'), task('bad'), task('edit', { model: 'opus' }), task('new')];
  expect(describeSteps(chooseSteps(plan, earlier, false), earlier)).toEqual([
    'Done already: done.',
    'Run again, on top of the work left last time: half.',
    'Queued again: bad.',
    'Changed, so queued again: edit.',
    'New: new.',
    'No longer in the file, so dropped: row.',
    'No longer in the file, so left for you to merge or discard: old.',
  ]);
});

const BOTH = [task('a'), task('b')];
const ONE_CHANGED = [task('a'), task('b', { prompt: 'Other.' })];
const BOTH_CHANGED = BOTH.map(({ name }) => task(name, { prompt: 'Other.' }));

test.for<[string, before: string | null, now: string | null, PlannedTask[], boolean]>([
  ['an edited file', '/x', '/x', BOTH_CHANGED, true],
  ['a file with all new names', '/x', '/x', [task('c')], false],
  ['a moved file', '/x', '/y', BOTH, true],
  ['another file with the same names', '/x', '/y', ONE_CHANGED, false],
  ['a file that is now piped in', '/x', null, BOTH, true],
  ['stdin with one task changed', null, null, ONE_CHANGED, true],
  ['stdin with only the names in common', null, null, BOTH_CHANGED, false],
])('whether %s continues a swarm', ([, before, path, plan, continues]) => {
  expect(!!findEarlier([{ path: before, plan: BOTH, hasFinished: false }], { path, plan })).toBe(continues);
});

test('other tasks from stdin have nothing to do with a swarm that has finished', () => {
  expect(
    findEarlier([{ path: null, plan: BOTH, hasFinished: true }], { path: null, plan: ONE_CHANGED }),
  ).toBeUndefined();
});
