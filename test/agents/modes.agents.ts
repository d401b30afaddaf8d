import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectRefusal } from '../support/scenario.ts';
import { AGENTS, reaches, shows, test } from './support/agents.ts';
import type { Turn } from './support/model.ts';

const SHIFT_TAB = '\x1b[Z';

/** None is the agent's default. `told` matches what its model hears of each mode, with a group for plan mode. */
const MODES = {
  claude: { name: 'claude-sonnet-4-5', told: /(Plan mode is active)|Exited Plan Mode/g },
  codex: { name: 'gpt-6-luna', told: /<collaboration_mode># (Plan Mode)?/g },
  gemini: { name: 'gemini-2.5-flash', told: /(Active Approval Mode: Plan)/g },
  opencode: { name: 'claude-opus-4-5', provider: 'anthropic/', told: /(You are in Plan mode)/gi },
  copilot: {
    name: 'claude-haiku-4.5',
    told: /<\/current_datetime>\s*(\[\[PLAN|<mode_changed_notice>\s*<plan_mode>)?/g,
  },
};

test.for(Object.keys(AGENTS))(
  '%s keeps its model and its plan mode until the user leaves that',
  async (agent, { box, model, install }) => {
    const { name, provider = '', told } = MODES[agent];
    const modeOf = (turn: Turn) => ({ model: turn.model, plan: !![...turn.text.matchAll(told)].at(-1)?.[1] });
    // These would let it write without asking, and for Gemini name another model.
    install(agent, AGENTS[agent].automatic);

    await box.run('new', 'fix', '--queue', '--model', provider + name, '--plan', '--prompt', 'Plan for the heron');
    await shows(box, 'fix', 'Plan for the heron');
    // For Codex and Gemini, that is most often between the typing of the prompt and its Enter.
    await box.kill('project');
    await box.run('ls');
    expect(modeOf(await model.hears('Plan for the heron'))).toEqual({ model: name, plan: true });
    await reaches(box, 'fix', 'idle');
    expect(model.turns.at(-1).text.match(/Plan for the heron/g)).toHaveLength(1);

    await box.run('stop', 'fix');
    await Promise.all([box.run('fork', 'fix', 'other'), box.run('resume', 'fix', '--prompt', 'Plan for the otter')]);
    await box.run('send', 'other', 'Plan for the stoat');
    for (const prompt of ['Plan for the otter', 'Plan for the stoat'])
      expect(modeOf(await model.hears(prompt)), prompt).toEqual({ model: name, plan: true });

    await reaches(box, 'fix', 'idle');
    await box.run('send', 'fix', '--no-enter', SHIFT_TAB);
    await eventually(async () =>
      expect(await box.session('fix')).toMatchObject({ model: provider + name, plan: false }),
    );
  },
);

test('gemini gets its first prompt only once its plan mode comes on', async ({ box, model, install }) => {
  install('gemini', [], { config: { general: { plan: { enabled: false }, enableAutoUpdate: false } } });
  await box.run('new', 'fix', '--plan', '--prompt', 'Plan for the heron');
  await shows(box, 'fix', '> Plan for the heron');
  const need = { kind: 'failed', summary: expect.stringContaining('Plan mode did not') };
  await eventually(async () => expect(await box.session('fix')).toMatchObject({ need }));
  expectRefusal(await box.attempt(['send', 'fix', 'Plan for the otter']), 'has not come on', 'Turn it on');
  expect(model.turns).toEqual([]);

  await box.run('stop', 'fix');
  install('gemini', []);
  await box.run('resume', 'fix');
  expect((await model.hears('Plan for the heron')).text).toMatch(MODES.gemini.told);
});

test('codex waits for a yes to its plan, which ends plan mode', async ({ box, model, install }) => {
  install('codex', []);
  model.will({ say: '<proposed_plan>\nFeed the heron.\n</proposed_plan>' });
  await box.run('new', 'fix', '--plan', '--prompt', 'Plan for the heron');
  await reaches(box, 'fix', 'needs-input');
  await box.run('send', 'fix', '1');
  await model.hears('Implement the plan');
  await eventually(async () => expect(await box.session('fix')).toMatchObject({ state: 'idle', plan: false }));
});
