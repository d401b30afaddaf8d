import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { AGENTS, test } from './support/agents.ts';

/** Nothing about permissions. */
const DEFAULT = { claude: [], codex: [], gemini: AGENTS.gemini.asking, opencode: [], copilot: [] };
const WRITE_TOOL = {
  claude: 'Write',
  codex: 'apply_patch',
  gemini: 'write_file',
  opencode: 'write',
  copilot: 'create',
};
const SHELL_TOOL = {
  claude: 'Bash',
  codex: 'exec_command',
  gemini: 'run_shell_command',
  opencode: 'shell',
  copilot: 'bash',
};
const FORBIDS_EDITS = {
  claude: { permissions: { defaultMode: 'default' } },
  codex: 'sandbox_mode = "read-only"',
  gemini: { general: { defaultApprovalMode: 'default' } },
  opencode: { permissions: [{ action: 'edit', resource: '*', effect: 'deny' }] },
};
/** opencode asks about a command only if its settings say so. */
const ASKS_TO_RUN = { opencode: { permissions: [{ action: 'shell', resource: '*', effect: 'ask' }] } };

/** The model's answer, as the agent prints it. */
const doneBy = (agent: string) => (agent === 'copilot' ? 'Done.\n\n' : 'Done.\n');

async function run(box: Sandbox, ...options: string[]) {
  const { code, stdout } = await box.attempt(['run', '--name', 'job', '--prompt', 'Go', '--json', ...options]);
  return { code, ...JSON.parse(stdout) };
}

describe.for(Object.keys(AGENTS))('as a task, %s', (agent) => {
  test('edits files in a swarm', async ({ box, model, install }) => {
    install(agent, DEFAULT[agent], { config: ASKS_TO_RUN[agent] });
    const names = ['one', 'two'];
    box.write(join(box.folder, 'tasks.json'), JSON.stringify(names.map((name) => ({ name, prompt: `Write ${name}` }))));
    model.will(...names.map((name) => ({ write: box.in(name, `${name}.txt`), to: `Write ${name}` })));

    const { tasks } = await box.json('swarm', join(box.folder, 'tasks.json'), '--merge');

    const edited = (name: string) => ({
      status: 'succeeded',
      files: [`${name}.txt`],
      refused: [],
      stdout: doneBy(agent),
    });
    expect(tasks).toMatchObject(names.map(edited));
    expect(names.map((name) => box.read(`${name}.txt`))).toEqual(['written\n', 'written\n']);
  });

  test('reports the command that it was refused', async ({ box, model, install }) => {
    install(agent, DEFAULT[agent], { config: ASKS_TO_RUN[agent] });
    model.will({ write: box.in('job', 'new.txt') }, { run: 'rm app.txt', escalate: true });

    expect(await run(box)).toMatchObject({
      code: 0,
      status: 'succeeded',
      files: ['new.txt'],
      refused: [{ tool: SHELL_TOOL[agent], subject: 'rm app.txt' }],
    });
  });

  test("fails if the user's settings keep it from its edit", async ({ box, model, install }) => {
    install(agent, agent === 'copilot' ? ['--deny-tool=write'] : DEFAULT[agent], { config: FORBIDS_EDITS[agent] });
    model.will({ write: box.in('job', 'new.txt') });

    expect(await run(box)).toMatchObject({
      code: 1,
      status: 'failed',
      error: { code: 'refused' },
      refused: [{ tool: WRITE_TOOL[agent], subject: box.in('job', 'new.txt') }],
    });
  });
});

test('a refused task has failed, though another pane keeps its worktree', async ({ box, model, install }) => {
  install('claude', DEFAULT.claude, { config: FORBIDS_EDITS.claude });
  model.will({ write: box.in('job', 'new.txt') });
  box.settings({ ...JSON.parse(box.read(join(box.home, '.config/spinney/config.json'))), setupCommand: WAIT });
  const running = run(box);
  await waiting(box);
  await box.idle('guest', '--in', 'job');
  letGo(box);

  expect(await running).toMatchObject({ kept: true, status: 'failed', error: { code: 'refused' } });
});

test.for(['claude', 'gemini', 'copilot'])(
  '%s gets no leave to edit the main checkout',
  async (agent, { box, model, install }) => {
    install(agent, DEFAULT[agent]);
    model.will({ write: join(box.repo, 'new.txt') });

    const { code, stdout, stderr } = await box.attempt(['run', '--isolation', 'none', '--prompt', 'Go']);

    expect([code, stdout, box.has('new.txt')]).toEqual([1, doneBy(agent), false]);
    expect(stderr).toContain(`changed nothing, and was refused ${WRITE_TOOL[agent]}`);
  },
);

test('a refused task that changed the main checkout has succeeded', async ({ box, model, install }) => {
  install('claude', ['--permission-mode=acceptEdits']);
  model.will({ write: join(box.repo, 'new.txt') }, { run: 'node -e 1' });

  const { code, stderr } = await box.attempt(['run', '--isolation', 'none', '--prompt', 'Go']);

  expect([code, stderr]).toEqual([0, expect.stringContaining('was refused Bash (node -e 1)')]);
});

test('a typed codex exec gets its prompt', async ({ box, model, install }) => {
  install('codex', []);

  await box.run('run', '--no-stdin', '--', 'codex', 'exec', 'Find the heron');

  expect(model.turns[0].prompts).toContain('Find the heron');
});

test('codex edits a task in a project that it was never asked about', async ({ box, model, install }) => {
  install('codex', [], { untrusted: true });
  model.will({ write: 'new.txt' });

  expect((await run(box)).files).toEqual(['new.txt']);
});

test.for([
  ['no rule', {}, []],
  ['a rule for one command', { allow: ['Bash(touch:*)'] }, ['touched']],
  ['a wider mode', { defaultMode: 'bypassPermissions' }, ['app.txt', 'copy', 'touched']],
] as const)(
  'with %s, claude has the shell that the user gave it',
  async ([, permissions, made], { box, model, install }) => {
    install('claude', [], { config: { permissions } });
    model.will(...['touch touched', 'cp app.txt copy', "sed -i 's/one/1/' app.txt"].map((run) => ({ run })));

    expect((await run(box)).files).toEqual(made);
  },
);

test("claude's deny rules hold in a task", async ({ box, model, install }) => {
  install('claude', ['--settings', JSON.stringify({ permissions: { deny: ['Edit(secret.txt)'] } })]);
  model.will({ write: box.in('job', 'secret.txt') }, { write: box.in('job', 'new.txt') });

  expect(await run(box)).toMatchObject({ files: ['new.txt'], refused: [{ tool: 'Write' }] });
});

test("claude gets no leave to edit the user's other folders", async ({ box, model, install }) => {
  const other = join(box.folder, 'other');
  box.write(join(other, 'old.txt'), '');
  install('claude', [], { config: { permissions: { additionalDirectories: [other] } } });
  model.will({ write: join(other, 'new.txt') });

  expect((await run(box)).refused).toEqual([{ tool: 'Write', subject: join(other, 'new.txt') }]);
});
