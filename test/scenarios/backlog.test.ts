import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

/** A command that notes its start, and then runs the line that it is sent. */
const OBEYS = ['sh', '-c', 'echo "$SPINNEY_SESSION $API_TOKEN" >> "$HOME/started"; read -r line; eval "$line"'];

const queue = (box: Sandbox, name: string, ...options: string[]) =>
  box.json('new', name, '--queue', ...options, '--', ...OBEYS);

const started = (box: Sandbox): string[] => box.read(join(box.home, 'started')).trim().split(/\s*\n/);

const states = async (box: Sandbox) => (await box.sessions()).map(({ name, state }) => `${name} ${state}`);

/** The only place is taken by `first`. */
async function fillPlace(box: Sandbox, settings = {}): Promise<void> {
  box.settings({ maxWorking: 1, ...settings });
  await queue(box, 'first');
}

test('a task waits without a worktree until a place is free, and then starts with no client there', async ({ box }) => {
  await fillPlace(box);
  const row = await queue(box, 'second');
  await queue(box, 'third');
  expect(row).toMatchObject({ state: 'queued', branch: null, queued: { position: 1, isStuck: false } });
  expect(await box.run('ls')).toMatch(/\nsecond +queued +sh .*Waits for a place\. At work: first\.\n/);
  expect(box.has(box.in('second'))).toBe(false);

  await box.run('send', 'first', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'second']));
  expect(await states(box)).toEqual(['second running', 'third queued']);
  expect((await box.session('second')).id).toBe(row.id);
});

test("a task outlives its server's death with its environment, which never reaches the disk", async ({ box }) => {
  await fillPlace(box);
  await box.attempt(['new', 'second', '--queue', '--', ...OBEYS], { env: { API_TOKEN: 'very-secret' } });
  expect(() => execFileSync('grep', ['-rq', 'very-secret', join(box.repo, '.git/spinney')])).toThrow();
  await box.kill('project');

  await box.run('send', 'first', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'second very-secret']));
});

test('a task starts from the uncommitted work of the one that it follows, and both merge', async ({ box }) => {
  await queue(box, 'api');
  await box.run('new', 'docs', '--after', 'api', '--', 'sh', '-c', 'cat api.txt > docs.txt');
  await box.run('rename', 'api', 'backend');
  expect((await box.session('docs')).queued).toMatchObject({
    after: 'backend',
    reason: 'Waits for backend to finish.',
  });

  await box.run('send', 'backend', 'echo v2 > api.txt');
  await box.run('wait', 'docs');

  await box.run('merge', 'backend', 'docs');
  expect(box.read('docs.txt')).toBe('v2\n');
});
