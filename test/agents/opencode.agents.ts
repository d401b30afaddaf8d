import { join } from 'node:path';
import { expect } from 'vitest';
import { stateOf } from '../support/scenario.ts';
import { AGENTS, reaches, test } from './support/agents.ts';

test("opencode's other tools are guarded, and so is its subagent", async ({ box, model, install }) => {
  install('opencode', AGENTS.opencode.automatic);
  await box.ran('other', 'touch theirs.txt');
  const before = stateOf(box);
  const path = join(box.repo, 'app.txt');
  model.will(
    { tool: 'edit', input: { path, oldString: 'five', newString: '5' } },
    { tool: 'patch', input: { patchText: `*** Begin Patch\n*** Delete File: ${path}\n*** End Patch` } },
    { tool: 'shell', input: { command: 'rm app.txt', workdir: box.repo } },
    {
      tool: 'execute',
      input: { code: `await tools.opencode.worktree_remove(${JSON.stringify({ directory: box.in('other') })})` },
    },
    { tool: 'subagent', input: { agent: 'general', description: 'Help', prompt: 'You are the helper.' } },
    { write: path },
  );

  const { stdout } = await box.attempt(['run', '--prompt', 'Delegate it', '--json']);

  const refused = JSON.parse(stdout).refused.map(({ tool }) => tool);
  expect(refused).toEqual(['edit', 'patch', 'shell', 'opencode_worktree_remove', 'write']);
  expect([stateOf(box), box.has(box.in('other', 'theirs.txt'))]).toEqual([before, true]);
  expect(model.turns.find(({ text }) => !text.includes('Delegate it')).text).toContain('# Your Spinney session');
});

test("opencode's task gets its prompt whole, and its commands the user's own variable", async ({
  box,
  model,
  install,
}) => {
  install('opencode', AGENTS.opencode.automatic);
  box.env.OPENCODE_CONFIG_CONTENT = '{ "username": "someone" }';
  const prompt = '--help "quoted" \\"and\\" so\n  on \\';
  model.will({ run: 'echo "$OPENCODE_CONFIG_CONTENT" > seen.txt' });

  await box.run('run', '--name', 'job', `--prompt=${prompt}`);

  expect(model.turns[0].prompts).toContain(prompt);
  expect(box.read(box.in('job', 'seen.txt'))).toBe(`${box.env.OPENCODE_CONFIG_CONTENT}\n`);
});

test('opencode goes on in its own folder when an undo has put that elsewhere', async ({ box, model, install }) => {
  install('opencode', AGENTS.opencode.automatic);
  model.will({ write: 'mine.txt' });
  await box.run('run', '--name', 'job', '--prompt', 'Remember the heron');
  await box.run('discard', 'job', '--yes');
  await box.idle('job');
  await box.run('undo');
  model.will({ run: 'touch here' });

  await box.run('resume', 'job-2', '--prompt', 'Which bird?');
  await reaches(box, 'job-2', 'idle');

  expect(model.turns.at(-1).text).toContain('Remember the heron');
  expect(['job', 'job-2'].map((name) => box.has(box.in(name, 'here')))).toEqual([false, true]);
});
