import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const CTRL_C = '\x03';

/** Claude Code, after one turn that made a file. */
async function afterTurn(box: Sandbox, ...start: string[]): Promise<Puppet> {
  Puppet.install(box, 'claude');
  const claude = new Puppet(box, 'fix');
  await claude.start('new', 'fix', ...start);
  const own = { session_id: 'first', transcript_path: join(box.home, 'first.jsonl'), prompt_id: 'a' };
  box.write(own.transcript_path, '');
  await claude.hook('UserPromptSubmit', { ...own, prompt: 'Make a file' });
  await claude.does('echo made > made.txt');
  await claude.hook('Stop', own);
  return claude;
}

/** It is rewound to its start, and shows the dropped prompt. */
async function offered(box: Sandbox): Promise<Puppet> {
  const claude = await afterTurn(box);
  await claude.start('rewind', 'fix');
  await claude.reports('idle');
  await eventually(() => expect(claude.input).toBe('Make a file'));
  await claude.prints('> Make a file');
  return claude;
}

test('a dropped prompt is offered once and cleared for other text, even by the next server', async ({ box }) => {
  const claude = await offered(box);
  await box.kill('project');
  await claude.reports('idle');
  await box.run('send', 'fix', '--no-enter', 'other');
  await eventually(() => expect(claude.input).toBe(`Make a file${CTRL_C}other`));
});

test('a dropped prompt that the user has edited is not cleared', async ({ box, open }) => {
  const claude = await offered(box);
  const screen = await open();
  await screen.sees('> Make a file');
  screen.type('\x7f');
  await eventually(() => expect(claude.input).toBe('Make a file\x7f'));
  await box.run('send', 'fix', '--no-enter', 'other');
  await eventually(() => expect(claude.input).toBe('Make a file\x7fother'));
});

test('the news of a rewind goes with one prompt, and waits for a hook that gets its answer', async ({ box }) => {
  const claude = await afterTurn(box);
  await box.run('rewind', 'fix', '--files-only');
  const { project } = await box.servers();
  process.kill(project, 'SIGSTOP');
  const unheard = await claude.hook('UserPromptSubmit').finally(() => process.kill(project, 'SIGCONT'));
  const answers = [unheard, await claude.hook('UserPromptSubmit'), await claude.hook('UserPromptSubmit')];
  expect(answers.map((answer) => answer.includes('has rewound the files'))).toEqual([false, true, false]);
});

test('an agent without hooks gets the news before the next prompt', async ({ box }) => {
  Puppet.install(box, 'aider');
  const agent = new Puppet(box, 'fix');
  await agent.start('new', 'fix', '--agent', 'aider');
  await agent.does('echo made > made.txt');
  await box.run('rewind', 'fix', '--turn', '0');
  await box.run('send', 'fix', 'one');
  await box.run('send', 'fix', 'two');
  await eventually(() => expect(agent.input).toMatch(/^The user has rewound[^\r]*\r\rone\rtwo\r$/));
});

test("a conversation that the user's own arguments choose is kept, and the agent runs on", async ({ box }) => {
  await afterTurn(box, '--', 'claude', '--resume', 'first');
  const { pid } = await box.session('fix');
  const { stderr } = await box.attempt(['rewind', 'fix']);
  expect(stderr).toContain('its own arguments decide');
  expect([(await box.session('fix')).pid, box.has(box.in('fix', 'made.txt'))]).toEqual([pid, false]);
});

test('a transcript that lacks a kept turn does not pass for an empty conversation', async ({ box }) => {
  await afterTurn(box);
  expect((await box.attempt(['rewind', 'fix', '--turn', '1'])).stderr).toContain('lacks that turn');
});

test('an agent that has to be stopped, since it will not pause, is started again', async ({ box }) => {
  const claude = await afterTurn(box);
  const { pid } = await box.session('fix');
  await claude.reports('working');
  await claude.hook('UserPromptSubmit', { session_id: 'first', prompt_id: 'b', prompt: 'Go on' });
  const after = await box.json('rewind', 'fix', '--files-only');
  expect([typeof after.pid, after.pid === pid]).toEqual(['number', false]);
});
