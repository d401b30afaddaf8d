import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { addOrigin, commitFile, subjects, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { TurnTaker } from '../support/turn-taker.ts';

const PROMPT = 'Can you please look into why the login fails?\nThe password is hunter2.';

async function working(box: Sandbox, name: string, ...options: string[]): Promise<void> {
  await box.idle(name, ...options);
  box.write(box.in(name, `src/auth/${name}.ts`), `${name}\n`);
}

/** A session whose agent runs this script when it is asked for a message. */
async function withWriter(box: Sandbox, name: string, script: string): Promise<void> {
  box.script('writer', `[ "$1" = --message ] || exec cat\n${script}`);
  box.settings({ agents: { writer: { messageArgs: ['--message'] } } });
  await box.run('new', name, '--agent', 'writer');
  box.write(box.in(name, `${name}.txt`), 'Tea 2\n');
}

test("a merge shows and lands a plain subject in the repository's style, and none of the prompt", async ({ box }) => {
  for (const subject of ['feat(auth): add tokens', 'docs: explain them'])
    box.git('commit', '--allow-empty', '-m', subject);
  await working(box, 'login', '--prompt', PROMPT);

  const { stderr } = await box.attempt(['merge', 'login']);

  const message = 'fix(auth): fix the failing login';
  expect([stderr, box.git('log', '-1', '--format=%B')]).toEqual([`login: committing "${message}"…\n`, message]);
});

test('a sync and a push commit under that subject too', async ({ box }) => {
  const origin = addOrigin(box);
  for (const name of ['synced', 'pushed']) await working(box, name, '--prompt', PROMPT);
  await box.run('push', 'pushed', '--commit');
  commitFile(box, 'later.txt');
  await box.run('sync', 'synced');

  const pushed = box.git('-C', origin, 'log', '-1', '--format=%B', 'worktree-pushed');
  expect([pushed, box.git('log', '-1', '--format=%B', 'worktree-synced^')]).toEqual(
    Array(2).fill('Fix the failing login'),
  );
});

test('work that follows a merge is not named after the task that has landed', async ({ box }) => {
  await working(box, 'login', '--prompt', PROMPT);
  await box.run('merge', 'login', '--keep');
  box.write(box.in('login', 'notes.txt'), 'notes\n');
  await box.run('merge', 'login', '--keep');

  expect(subjects(box)).toEqual(['Add notes.txt', 'Fix the failing login', 'First']);
});

test('without a first prompt, the task is the prompt of the turn that began the work', async ({ box }) => {
  const work = await TurnTaker.start(box);
  for (const prompt of ['Remove no file; true', 'Add a tea menu; echo 2 > menu', 'Raise the price; echo 3 > menu'])
    await work.turn(prompt);
  await box.run('merge', 'work');

  expect(subjects(box)[0]).toBe('Add a tea menu');
});

test("an agent's message lands as text, and a session without an agent gets the plain one", async ({ box }) => {
  await withWriter(
    box,
    'tea',
    String.raw`grep -q '^+Tea 2' && printf '<message>--amend $(tea)\033[2J\nBody\a</message>'`,
  );
  await working(box, 'bare');

  const { stderr } = await box.attempt(['merge', 'tea', 'bare', '--agent-message', '--strategy', 'squash']);

  expect(stderr).toContain('warning: bare has no agent that can write a message. The plain message is used.');
  expect(box.git('log', '-2', '--format=%B')).toBe('Add bare.ts\n\n--amend $(tea)\n\nBody␇');
});

test('a hook that judges messages sees the written one on the merge commit too', async ({ box }) => {
  await withWriter(box, 'tea', 'echo "<message>T-1 Add tea</message>"');
  commitFile(box, 'later.txt');
  box.hook('commit-msg', 'grep -q ^T-1 "$1"');
  await box.run('merge', 'tea', '--agent-message');

  expect(subjects(box, 'main^..main')).toEqual(['T-1 Add tea', 'T-1 Add tea']);
});

test('when the agent fails, its words are shown and the plain message lands', async ({ box }) => {
  await withWriter(box, 'tea', 'echo "Not logged in" >&2; exit 1');

  const { stderr } = await box.attempt(['merge', 'tea', '--agent-message']);

  expect([stderr, subjects(box)[0]]).toEqual([expect.stringContaining('\n    Not logged in\n'), 'Add tea.txt']);
});

test('closing the dialog ends the agent that was writing', async ({ box, open }) => {
  await withWriter(box, 'tea', WAIT);
  const ui = await open();
  ui.press('m');
  await ui.sees(/edit message +Add tea.txt/);
  ui.type('a');
  const pid = await waiting(box);
  ui.type('n');

  await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
});
