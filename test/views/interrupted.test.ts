import { expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { inDialog, opened, viewDesk } from '../support/views.ts';

const CTRL_R = '\x12';

/** s1 to s3 were interrupted, and the user had stopped s4. */
function afterACrash(resume = (_params) => ({})) {
  const desk = viewDesk(4, { resume, resumeBacklog: () => ({ resumed: 0 }) });
  for (const [at, interrupted] of ['working', 'needs-input', 'idle', null].entries())
    desk.change(`s${at + 1}`, { state: 'stopped', pid: null, interrupted });
  return desk;
}

test('the sidebar says what each session was doing', () => {
  expect(afterACrash().text).toMatch(/s1 +was working.*s2 +was asking.*s3 +was idle.*s4 +stopped/s);
});

test('the pane and the status bar offer the key, and say what it does', () => {
  const { text, lines } = afterACrash();
  expect(text).toMatch(/interrupted: it was working.*Resuming all tells agents to go on.*Ctrl\+r resume all/s);
  expect(lines.at(-1)).toContain('Ctrl+r resume 3 interrupted');
});

test('one key resumes those that were interrupted, and not the one that was stopped', async () => {
  const resumed = [];
  const desk = afterACrash((params) => resumed.push(params));
  desk.type(CTRL_R);
  await desk.settle();
  expect(resumed).toEqual(['s1', 's2', 's3'].map((session) => ({ session, continues: true })));
});

test('one that does not start is named', async () => {
  const desk = afterACrash(({ session }) => {
    if (session === 's2') throw new SpinneyError('no-program', 'claude is not installed.', 'Install it.');
  });
  expect(inDialog(await opened(desk, CTRL_R)).join('\n')).toMatch(/not resume 1 of 3 sessions.*s2: claude is not/s);
});

test('the key continues a swarm that has only merges left, and so no queued task', async () => {
  const desk = await opened(viewDesk(2, { resumeBacklog: () => ({ resumed: 2 }) }), CTRL_R);
  expect([desk.calls, desk.state.message]).toEqual([['resumeBacklog'], 'The backlog goes on, with 2 tasks.']);
});

test('with nothing to resume, the key says so', async () => {
  const desk = await opened(viewDesk(2, { resumeBacklog: () => ({ resumed: 0 }) }), CTRL_R);
  expect(desk.state.message).toContain('No session was interrupted.');
});
