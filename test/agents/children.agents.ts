import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { stateOf } from '../support/scenario.ts';
import { AGENTS, reaches, test } from './support/agents.ts';

const isolated = (prompt: string) => ({
  tool: 'Agent',
  input: {
    description: 'Help',
    prompt,
    subagent_type: 'general-purpose',
    isolation: 'worktree',
  },
});

test("claude's isolated subagents get our worktrees, which are set up, guarded, and kept only with work", async ({
  box,
  model,
  install,
}) => {
  install('claude', AGENTS.claude.automatic);
  box.write('.env', 'SECRET=1\n');
  const before = stateOf(box);
  const [lead, asWriter, asReader] = ['Delegate it', 'You are the writer.', 'You are the reader.'];
  model.will(
    ...[{ write: box.in('lead', 'draft.txt') }, isolated(asWriter), isolated(asReader)].map((step) => ({
      ...step,
      to: lead,
    })),
  );
  model.will({ run: 'ls', to: asReader }, { say: 'Read.', to: asReader });
  const carryOn = model.holds({ run: 'cat draft.txt .env', to: asWriter });

  await box.run('new', 'lead', '--prompt', lead);
  const first = await eventually(() => model.turns.find(({ prompts }) => prompts.includes(asWriter)).text);
  const writer = (await box.sessions()).find(({ parent, path }) => parent === 'lead' && first.includes(path));
  expect(writer).toMatchObject({ agent: 'subagent', state: 'working', locked: true });
  expect(first).toContain('that one and its branch are yours instead');

  const strays = [box.in('lead', 'stray.txt'), join(box.repo, 'stray.txt')];
  const steps = [{ write: join(writer.path, 'mine.txt') }, { run: `node -v > ${strays[0]}` }, { write: strays[1] }];
  model.will(...steps.map((step) => ({ ...step, to: asWriter })));
  carryOn();
  await model.hears('written\\nSECRET=1');
  await eventually(async () =>
    expect((await box.sessions()).map(({ name, state, agent }) => [name, state, agent])).toEqual([
      ['lead', 'idle', 'claude'],
      [writer.name, 'exited', 'claude'],
    ]),
  );
  expect(strays.filter((path) => box.has(path))).toEqual([]);
  expect(stateOf(box)).toEqual(before);
  expect(box.branches().sort()).toEqual(['main', writer.branch, 'worktree-lead']);
  expect((await box.json('diff', writer.name)).files.map(({ path }) => path)).toEqual(['mine.txt']);
});

test.for(Object.keys(AGENTS))(
  '%s is offered the MCP server, and with it starts a child and collects its work',
  async (agent, { box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    const tool = (name: string, input: object) => ({
      tool: `${{ gemini: 'mcp_spinney_', opencode: 'spinney_', copilot: 'spinney-' }[agent] ?? 'mcp__spinney__'}${name}`,
      input,
    });
    model.will(
      { write: box.in('lead', 'draft.txt') },
      tool('spawn', { name: 'child', command: 'cat draft.txt > copy.txt; echo "$MARK" >> copy.txt' }),
      tool('wait', { sessions: ['child'] }),
      tool('collect', { session: 'child' }),
    );

    const { code } = await box.attempt(['new', 'lead', '--prompt', 'Delegate it'], { env: { MARK: 'from the pane' } });
    expect(code).toBe(0);
    await reaches(box, 'lead', 'idle');

    expect(box.has(box.in('lead', 'copy.txt')), model.turns.at(-1).text.slice(-3000)).toBe(true);
    expect(box.read(box.in('lead', 'copy.txt'))).toBe('written\nfrom the pane\n');
    expect((await box.sessions()).map(({ name }) => name)).toEqual(['lead']);
  },
);

test.for(Object.keys(AGENTS))(
  '%s runs a task headless, told and guarded, and then resumes it in a pane',
  async (agent, { box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    model.will(
      { write: box.in('job', 'mine.txt') },
      { run: `node -v > ${join(box.repo, 'stray.txt')}` },
      { say: 'The answer is 42.' },
    );

    const result = await box.json('run', '--name', 'job', '--prompt=-Remember the heron');

    expect(result).toMatchObject({
      exitCode: 0,
      kept: true,
      files: ['mine.txt'],
      stdout: expect.stringContaining('The answer is 42.'),
    });
    expect(model.turns[0].text).toContain('"worktree-job"');
    expect(box.has('stray.txt')).toBe(false);
    await box.run('resume', 'job', '--prompt', 'Which bird?');
    expect((await model.hears('Which bird?')).text).toContain('Remember the heron');
    await reaches(box, 'job', 'idle');
  },
);

test('claude starts another claude by a command, which may not merge into the target', async ({
  box,
  model,
  install,
}) => {
  install('claude', AGENTS.claude.automatic);
  model.will(
    { run: 'spinney run --name child --prompt "You are the child."', to: 'Delegate it' },
    { run: 'MINE=yes spinney run -- env > ~/env.txt; spinney collect child && spinney merge lead', to: 'Delegate it' },
  );
  model.will({ write: box.in('child', 'mine.txt'), to: 'You are the child.' });

  await box.run('new', 'lead', '--prompt', 'Delegate it');
  await reaches(box, 'lead', 'idle');

  expect(model.turns.at(-1).text).toContain('may not merge into main');
  expect([box.has(box.in('lead', 'mine.txt')), box.has('mine.txt')]).toEqual([true, false]);
  const inherited = box.read(join(box.home, 'env.txt'));
  expect(inherited).toContain('MINE=yes');
  expect(inherited).not.toMatch(/CLAUDE_CODE_(CHILD_SESSION|MESSAGING)|GIT_EDITOR/);
});
