import { expect } from 'vitest';
import { run } from '../../src/os/run.ts';
import { eventually } from '../support/eventually.ts';
import { isRunning, test } from '../support/scenario.ts';

test('a program gets its input, and gives its code and both outputs', async ({ box }) => {
  const result = await run(['sh', '-c', 'cat; echo bad >&2; exit 3'], { env: box.env, input: 'good' });
  expect(result).toEqual({ code: 3, stdout: 'good', stderr: 'bad\n' });
});

test.for([['no-such-program'], ['sh', 'a\0b']])('%j cannot start, and has no code', async (command, { box }) => {
  expect((await run(command, { env: box.env })).code).toBeUndefined();
});

test('a program that outlasts its time is killed', async ({ box }) => {
  expect((await run(['sleep', '600'], { env: box.env, timeoutMs: 1 })).code).toBeUndefined();
});

test('cancelling a detached program ends what it started', async ({ box }) => {
  const cancel = new AbortController();
  const options = { cwd: box.repo, env: box.env, detached: true, signal: cancel.signal };
  const running = run(['sh', '-c', 'sleep 600 & echo $! >pid; wait'], options);
  await eventually(() => expect(box.read('pid')).toMatch(/\d\n/));
  cancel.abort(new Error('Cancelled'));
  await expect(running).rejects.toThrow('Cancelled');
  await eventually(() => expect(isRunning(Number(box.read('pid')))).toBe(false));
});
