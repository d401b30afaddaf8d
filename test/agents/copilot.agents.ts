import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { answer, itemOf } from '../support/inbox.ts';
import { AGENTS, reaches, shows, test } from './support/agents.ts';

const WITHOUT_PLUGIN = 'for arg; do shift; case $arg in --plugin-dir=*) ;; *) set -- "$@" "$arg";; esac; done';

test('copilot shows as unguarded if it does not load the guard', async ({ box, model, install }) => {
  install('copilot', []);
  box.script('wrapper', `${WITHOUT_PLUGIN}\nexec copilot "$@"`);
  box.settings({ agent: 'copilot', agents: { copilot: { base: 'copilot', command: ['wrapper'] } } });
  model.holds();

  await box.run('new', 'fix', '--prompt', 'Go');

  expect((await model.hears('Go')).text).toContain('"worktree-fix"');
  const unguarded = expect.stringContaining('hooks');
  await eventually(async () => expect(await box.session('fix')).toMatchObject({ guarded: false, unguarded }));
});

test("copilot's subagent is told and guarded too, and keeps its quiet parent working", async ({
  box,
  model,
  install,
}) => {
  install('copilot', AGENTS.copilot.automatic);
  const input = {
    agent_type: 'task',
    name: 'helper',
    description: 'Help',
    prompt: 'Be the helper.',
    mode: 'background',
  };
  model.will({ tool: 'task', input }, { say: 'It is under way.', to: 'Delegate it' });
  const release = model.holds({ write: join(box.repo, 'stray.txt'), to: 'Be the helper.' });

  await box.run('new', 'fix', '--prompt', 'Delegate it');
  await shows(box, 'fix', 'Waiting for background agents');
  expect((await box.session('fix')).state).toBe('working');
  release();
  await model.hears('Spinney denied this');
  await reaches(box, 'fix', 'idle');

  expect(model.turns.find(({ text }) => !text.includes('Delegate it')).text).toContain('"worktree-fix"');
  expect(box.has('stray.txt')).toBe(false);
});

test('copilot is idle, and takes a prompt, while a server of its runs on', async ({ box, model, install }) => {
  install('copilot', AGENTS.copilot.automatic);
  model.will({ tool: 'bash', input: { command: 'sleep 600', description: 'Serve', mode: 'async' } });
  await box.run('new', 'fix', '--prompt', 'Start the server');
  await shows(box, 'fix', 'Waiting for background shells');
  await reaches(box, 'fix', 'idle');

  model.will({ fail: 'Nope' });
  await box.run('send', 'fix', 'Go on');

  await itemOf(box, 'fix', { kind: 'failed', summary: 'Nope' });
});

test('copilot is told by a hook if it may not read instructions', async ({ box, model, install }) => {
  install('copilot', ['--no-custom-instructions']);

  await box.run('run', '--name', 'job', '--prompt', 'Go');

  expect(model.turns[0].text).toContain('"worktree-job"');
});

test("a copilot task gets no leave to edit the user's other folders", async ({ box, model, install }) => {
  const other = join(box.folder, 'other');
  box.write(join(other, 'old.txt'), '');
  install('copilot', [`--add-dir=${other}`]);
  model.will(
    { write: join(other, 'new.txt') },
    { write: box.in('job', '.hidden') },
    { write: box.in('job', 'src/new.txt') },
  );

  expect(await box.json('run', '--name', 'job', '--prompt', 'Go')).toMatchObject({
    files: ['.hidden', 'src/new.txt'],
    refused: [{ tool: 'create', subject: join(other, 'new.txt') }],
  });
});

test('copilot has its question answered from the inbox', async ({ box, model, install }) => {
  install('copilot', []);
  const properties = { bird: { type: 'string', enum: ['Heron', 'Stork'] } };
  model.will({ tool: 'ask_user', input: { message: 'Which bird?', requestedSchema: { properties } } });
  await box.run('new', 'fix', '--prompt', 'Go');

  await answer(box, await itemOf(box, 'fix', { kind: 'question', summary: 'Which bird?' }), { choice: '2' });

  await model.hears('User responded: Stork');
});
