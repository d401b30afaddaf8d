import { expect, test } from 'vitest';
import { followQueue } from '../../src/tui/app/actions/submit-merge.ts';
import { viewDesk } from '../support/views.ts';

const WAITING = { state: 'waiting', reason: null, failures: 0 };
const FAILED = {
  ...{ id: 'item', session: 's2', name: 's2', state: 'failed', result: null, options: { strategy: 'squash' } },
  error: { code: 'check-failed', message: 'The check failed.', hint: '' },
};

function withFailure() {
  const desk = viewDesk(2, { askToFix: () => ({ asked: true }) });
  desk.ui.update({ queue: { items: [FAILED] } });
  return desk;
}

test('on the queue page, W after F merges it when ready, with the options that it had', async () => {
  const desk = withFailure();
  desk.press('M');
  desk.type('F', 'W');
  await desk.settle();
  expect(desk.params.mergeWhenReady).toEqual({ session: 's2', strategy: 'squash' });
});

test('the queue page offers W once the agent has been asked', () => {
  const desk = withFailure();
  desk.press('M');
  desk.ui.update({ queue: { items: [{ ...FAILED, asked: true }] } });
  expect(desk.lines.at(-2)).toContain('W merge when ready');
});

test('W after F means the session that was asked, whichever had the focus', async () => {
  const desk = withFailure();
  desk.press('F');
  await desk.settle();
  expect(desk.text).toContain('Ctrl+b W merges it when it is done.');
  desk.press('W');
  expect(desk.params.mergeWhenReady).toMatchObject({ session: 's2' });
});

test('W asks first about a session that would land at once', () => {
  const desk = viewDesk(1);
  desk.press('W');
  expect([desk.text.includes('Merge s1 into main when it is ready?'), desk.params.mergeWhenReady]).toEqual([
    true,
    undefined,
  ]);
});

test('the status bar says when one has landed by itself', () => {
  const desk = viewDesk(2);
  followQueue(desk.ui);
  desk.change('s2', { whenReady: WAITING });
  const result = { name: 's2', target: 'main', commit: 'abc1234', files: ['a'], kept: null, leftOut: [] };
  desk.ui.client.emit('queue', { isRunning: true, items: [{ ...FAILED, state: 'running', error: null }] });
  desk.lose('s2');
  desk.ui.client.emit('queue', { isRunning: false, items: [{ ...FAILED, state: 'merged', error: null, result }] });
  expect(desk.text).toContain('Merged s2 into main');
});

test('W again calls it off', () => {
  const desk = viewDesk(1);
  desk.change('s1', { state: 'working', whenReady: WAITING });
  desk.press('W');
  expect(desk.params.withdrawMerge).toEqual({ session: 's1' });
});

test.for([80, 120])('the sidebar shows that a merge waits, in %i columns', (columns) => {
  const desk = viewDesk(1, {}, { columns, rows: 24 });
  desk.change('s1', { state: 'working', dirty: true, locked: true, conflictsWithTarget: true, whenReady: WAITING });
  expect(desk.text).toContain('⇥');
});

test.for([
  ['running', '◌ check'],
  ['passed', '✓ check'],
  ['failed', '✗ check'],
  ['stale', '~ stale'],
])('the sidebar shows a check that is %s', ([state, mark]) => {
  const desk = viewDesk(1);
  desk.change('s1', { check: { state, reason: null } });
  expect(desk.text).toContain(mark);
});

test.for([true, false])('B turns checking ahead the other way from %s', async (isOn) => {
  const desk = viewDesk(1, { checksAhead: () => ({ isOn }) });
  desk.press('B');
  await desk.settle();
  expect(desk.params.setCheckAhead).toEqual({ isOn: !isOn });
});
