import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { stateOf } from '../support/scenario.ts';
import { AGENTS, allBut, reaches, shows, test } from './support/agents.ts';

const usersHook = (box) => [{ hooks: [{ type: 'command', command: `touch ${join(box.folder, 'their-hook-ran')}` }] }];

/** The user's own instructions, and for the agents that need no review of it, their own hook. */
const OWN = {
  claude: (box) => ({
    args: [
      '--append-system-prompt',
      'Their own rule.',
      '--settings',
      JSON.stringify({ hooks: { Stop: usersHook(box) } }),
    ],
  }),
  codex: () => ({ args: [], config: 'developer_instructions = "Their own rule."' }),
  gemini: (box) => {
    box.write(join(box.home, '.gemini/GEMINI.md'), 'Their own rule.');
    return { args: [], config: { hooks: { AfterAgent: usersHook(box) } } };
  },
  opencode: (box) => {
    const folder = join(box.home, '.config/opencode');
    const leavesMark = `require('fs').writeFileSync(${JSON.stringify(join(box.folder, 'their-hook-ran'))}, '')`;
    box.write(join(folder, 'rules.md'), 'Their own rule.');
    box.write(join(folder, 'theirs/index.js'), `export default { id: 'theirs', setup() { ${leavesMark}; } };`);
    return { args: [], config: { instructions: [join(folder, 'rules.md')], plugins: ['./theirs'] } };
  },
  copilot: (box) => {
    box.write(join(box.folder, 'rules/own.instructions.md'), 'Their own rule.');
    box.env.COPILOT_CUSTOM_INSTRUCTIONS_DIRS = join(box.folder, 'rules');
    return { args: [], config: { hooks: { Stop: usersHook(box) } } };
  },
};

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test('is told where it is, writes in its worktree, and is stopped outside it, with approvals off', async ({
    box,
    model,
    install,
  }) => {
    const { args, config } = OWN[agent](box);
    // Gemini refuses a write outside its folders by itself, so give it the main checkout.
    const wider = agent === 'gemini' ? [`--include-directories=${box.repo}`] : [];
    install(agent, [...AGENTS[agent].automatic, ...args, ...wider], { config });
    box.write('.env', 'SECRET=1\n');
    const before = stateOf(box);
    model.will(
      { write: box.in('fix', 'mine.txt') },
      { write: join(box.repo, 'stray.txt') },
      { run: 'git reset --hard' },
      { run: `echo x >> ${join(box.repo, '.env')}` },
      { run: 'git add -A && git commit -m Mine' },
    );

    await box.run('new', 'fix', '--prompt', 'Do the thing');
    await reaches(box, 'fix', 'idle');

    const [first] = model.turns;
    for (const told of [box.in('fix'), '"worktree-fix"', 'git stash', 'Their own rule.'])
      expect(first.text).toContain(told);
    expect(box.gitIn('fix', 'show', '--name-only', '--format=%s')).toBe('Mine\n\nmine.txt');
    expect(stateOf(box)).toEqual(before);
    expect(model.turns[2].text).toContain(box.in('fix', 'stray.txt'));
    expect(model.turns[4].text).toContain(`${join(box.repo, '.env')} is in the main checkout`);
    const { writes, denials } = await box.json('activity', 'fix');
    expect(writes).toMatchObject([{ path: box.in('fix', 'mine.txt'), confirmed: true }]);
    expect(denials).toHaveLength(3);
    expect(await box.session('fix')).toMatchObject({ guarded: true, dirty: false, unseen: true });
    if (agent !== 'codex') await eventually(() => expect(box.has(join(box.folder, 'their-hook-ran'))).toBe(true));

    await box.run('merge', 'fix');
    expect(box.git('ls-files').split('\n')).toEqual(['.gitignore', 'app.txt', 'mine.txt', 'src/lib.txt']);
  });
});

// No setting of a user's turns off the hooks of a plugin of Copilot CLI's.
describe.for(allBut('copilot'))('%s', (agent) => {
  test('runs visibly unguarded when its hooks cannot run, and can still be resumed', async ({
    box,
    model,
    install,
  }) => {
    const config = { claude: { disableAllHooks: true }, codex: 'features.hooks = false' }[agent];
    install(agent, AGENTS[agent].asking, { config });
    // No setting turns Spinney's plugin off, so this has it fail to load.
    const broken = [
      'sh',
      '-c',
      'echo "throw 1" > "$(dirname "$SPINNEY_INSTRUCTIONS")/plugin/index.js"; exec opencode "$@"',
      'sh',
    ];
    if (agent === 'opencode') box.settings({ agents: { opencode: { command: broken } } });
    box.write('.gemini/settings.json', '{}\n');
    box.commit('Track settings');

    await box.run('new', 'fix', '--prompt', 'Remember the heron');
    await reaches(box, 'fix', 'idle');
    await eventually(async () =>
      expect(await box.session('fix')).toMatchObject({
        guarded: false,
        unguarded: expect.stringMatching(/turned off|tracks/),
      }),
    );
    expect(model.turns[0].text).toContain('"worktree-fix"');
    expect(box.gitIn('fix', 'status', '--porcelain')).toBe('');

    await box.run('stop', 'fix');
    await box.run('resume', 'fix');
    await box.run('send', 'fix', 'Which bird?');
    expect((await model.hears('Which bird?')).text).toContain('Remember the heron');
  });
});

test("claude's subagent is told and guarded too, and keeps its quiet parent working", async ({
  box,
  model,
  install,
}) => {
  install('claude', AGENTS.claude.automatic);
  const input = {
    description: 'Help',
    prompt: 'You are the helper.',
    subagent_type: 'general-purpose',
    run_in_background: true,
  };
  model.will({ tool: 'Agent', input }, { say: 'It is under way.', to: 'Delegate it' });
  const release = model.holds({ write: join(box.repo, 'stray.txt'), to: 'You are the helper.' });

  await box.run('new', 'fix', '--prompt', 'Delegate it');
  await shows(box, 'fix', 'It is under way.');
  expect((await box.attempt(['wait', 'fix', '--for', 'idle', '--timeout', '2'])).code).toBe(124);
  release();
  await reaches(box, 'fix', 'idle');

  const helper = model.turns.find(({ text }) => !text.includes('Delegate it'));
  expect(helper.text).toContain('"worktree-fix"');
  expect(box.has('stray.txt')).toBe(false);
  expect((await box.json('activity', 'fix')).denials).toHaveLength(1);
});
