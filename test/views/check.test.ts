import { expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { failedCheck, inDialog, opened, viewDesk } from '../support/views.ts';

const afterFailure = (methods = {}) => opened(viewDesk(3, { check: () => failedCheck(), ...methods }), 'V');

/** A check that is running, and that ends when it is told to. */
async function whileRunning() {
  const sessions = failedCheck().sessions.map((each) => ({ ...each, state: 'unchecked' }));
  const run = { ...failedCheck(), state: 'running', step: 'checking s1 and s2', sessions, failures: [] };
  let end: (run: object) => void;
  const desk = viewDesk(3, {
    check: () => new Promise((resolve) => (end = resolve)),
    lastCheck: ({ seen }) => (seen ? new Promise(() => {}) : { run, lines: ['12 tests so far'], revision: 'one' }),
  });
  return { desk: await opened(desk, 'V'), end };
}

test('a failure shows who, since when, and the output', async () => {
  expect((await afterFailure()).lines.slice(0, 9)).toEqual([
    ' Check  2 passed, 1 failed',
    '  ✓ s1  passed       but not with s2',
    '▌ ✗ s2  failed       with s1 · since turn 4',
    '  ✓ s3  passed',
    expect.stringMatching(/^─ s2 ─+$/),
    " s1 and s2 each pass, and fail together since s2's turn 4.",
    " s2's turn 4: Use the old name",
    '',
    ' output 1',
  ]);
});

test('a check that is running shows its step and its output', async () => {
  const { desk } = await whileRunning();
  expect(desk.text).toMatch(/Check +checking s1 and s2….*● s1 +checking.*12 tests so far/s);
});

test('c cancels that run', async () => {
  const { desk } = await whileRunning();
  desk.type('c');
  expect(desk.params.cancelCheck).toEqual({ id: 'run' });
});

test('the status bar tells how a check ended whose page was closed', async () => {
  const { desk, end } = await whileRunning();
  desk.type('q');
  end(failedCheck());
  await desk.settle();
  expect(desk.state.message).toBe('Check: 2 passed, 1 failed. Ctrl+b V shows more.');
});

test('the marked sessions are checked, if there are any', async () => {
  const desk = viewDesk(3);
  desk.ui.update({ marked: ['s3', 's1'] });
  await opened(desk, 'V');
  expect(desk.params.check).toEqual({ sessions: ['s3', 's1'], reuse: true });
});

test('sessions of two machines are not checked together', async () => {
  const desk = viewDesk(2);
  desk.change('s2', { host: 'far' });
  desk.ui.update({ marked: ['s1', 's2'] });
  await opened(desk, 'V');
  expect([desk.calls, desk.state.message]).toEqual([[], expect.stringContaining('one machine')]);
});

test('F sends the failure to the agent, and the page says so', async () => {
  const desk = await afterFailure({ askToFixCheck: () => ({ name: 's2' }) });
  desk.type('F');
  await desk.settle();
  expect([desk.params.askToFixCheck, desk.lines[2]]).toEqual([
    { id: 'failure' },
    expect.stringContaining('agent asked'),
  ]);
});

test("the prefix and F sends the focused session's failed check", async () => {
  const desk = viewDesk(3, { lastCheck: () => ({ run: failedCheck() }), askToFixCheck: () => ({ name: 's2' }) });
  desk.change('s2', { check: { state: 'failed', reason: null } });
  desk.ui.focus('s2');
  await opened(desk, 'F');
  expect(desk.params.askToFixCheck).toEqual({ id: 'failure' });
});

test("V shows the focused session's failed check, and runs none", async () => {
  const desk = viewDesk(3, { lastCheck: () => ({ run: failedCheck() }) });
  desk.change('s2', { check: { state: 'failed', reason: null } });
  desk.ui.focus('s2');
  await opened(desk, 'V');
  await desk.settle();
  expect([desk.text, desk.calls.includes('check')]).toEqual([expect.stringContaining('fail together since'), false]);
});

test('m offers to merge only what passed, each child before its parent', async () => {
  const desk = await afterFailure();
  desk.change('s3', { parent: 's1' });
  desk.type('m');
  expect(inDialog(desk).flatMap((line) => /^\W*(s\d)/.exec(line)?.[1] ?? [])).toEqual(['s3', 's1']);
});

test('r runs it afresh, and the old result goes', async () => {
  const desk = await afterFailure();
  desk.methods.check = undefined;
  desk.type('r');
  await desk.settle();
  expect([desk.params.check, desk.lines[0]]).toEqual([{ reuse: false }, ' Check  starting…']);
});

test('a command that is not approved is shown for approval', async () => {
  const refusal = new SpinneyError('untrusted', 'Not approved.', 'Run: spinney trust', ['checkCommand: make']);
  const desk = await afterFailure({ check: () => Promise.reject(refusal) });
  expect(desk.text).toMatch(/Trust \.spinney\/project\.json\?.*checkCommand: make/s);
});
