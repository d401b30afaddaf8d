import { describe, expect } from 'vitest';
import { AGENTS, reaches, test } from './support/agents.ts';

const count = (text: string, part: string) => text.split(part).length - 1;

const AWKWARD = {
  claude: ['mcp', '/clear the cache'],
  codex: ['resume', '!touch ran'],
  gemini: ['/help me with this'],
  opencode: ['exit'],
  copilot: ['/help me with this', '!touch ran'],
};
const LONG = `--help $(touch ran) \`touch ran\` 'single' "double" \\n 日本語 🌲\n\n${'A long line of text.\n'.repeat(400)}The end.`;

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test('keeps its conversation through a power cut, an undo and a fork', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    const ask = async (name: string, text: string) => {
      await box.run('send', name, text);
      const turn = await model.hears(text);
      await reaches(box, name, 'idle');
      return turn.text;
    };
    model.will({ write: box.in('fix', 'mine.txt') });
    await box.run('new', 'fix', '--prompt', 'Remember the heron');
    await reaches(box, 'fix', 'idle');
    const { conversation } = await box.session('fix');

    await box.cutPower();
    await box.run('discard', 'fix', '--yes');
    await box.run('undo');
    await box.run('resume', 'fix');
    const resumed = await ask('fix', 'Remember the otter');
    expect(model.turns.at(-1).prompts.filter((prompt) => prompt.trim().startsWith('Remember the heron'))).toHaveLength(
      1,
    );
    expect(resumed).toContain('"worktree-fix"');
    expect(await box.session('fix')).toMatchObject({ conversation, guarded: true });

    await box.run('fork', 'fix', 'other');
    // A fork that is restarted before its first prompt must not lose its past.
    await reaches(box, 'other', 'idle');
    await box.run('stop', 'other');
    await box.run('resume', 'other');
    model.will(
      { write: box.in('other', 'theirs.txt') },
      { run: `touch ${box.in('fix', 'a')} > ${box.in('fix', 'b')}` },
    );
    const forked = await ask('other', 'Remember the stoat');
    expect([count(forked, 'Remember the heron'), count(forked, 'Remember the otter')]).toEqual([1, 1]);
    expect(forked.slice(forked.lastIndexOf('# Your Spinney session'))).toContain('"worktree-other"');
    expect(box.gitIn('other', 'status', '--porcelain', '--', '*.txt')).toBe('?? mine.txt\n?? theirs.txt');
    expect(box.has(box.in('fix', 'a'))).toBe(false);
    expect((await box.session('other')).conversation).not.toBe(conversation);

    expect(await ask('fix', 'And what else?')).not.toContain('stoat');
  });

  test('gets its first prompt once and whole, however it starts', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].asking);
    for (const [index, prompt] of [LONG, ...AWKWARD[agent]].entries()) {
      model.turns.length = 0;
      await box.run('new', `try-${index}`, `--prompt=${prompt}`);
      await reaches(box, `try-${index}`, 'idle');
      expect(model.turns).toHaveLength(1);
      // What keeps it from being run as a command is a braille blank.
      const prompts = model.turns[0].prompts.map((text) => text.replace(/^\u2800/, '').trim());
      expect(prompts.filter((text) => text === prompt)).toHaveLength(1);
      expect(box.has(box.in(`try-${index}`, 'ran'))).toBe(false);
      await box.run('stop', `try-${index}`);
    }
  });
});

test.for(Object.keys(AGENTS))(
  '%s, resumed before any prompt or after /clear, goes on from there',
  async (agent, { box, model, install }) => {
    install(agent, AGENTS[agent].asking);
    await box.run('new', 'fix');
    await reaches(box, 'fix', 'idle');
    await box.run('stop', 'fix');
    await box.run('resume', 'fix');
    await box.run('send', 'fix', 'Remember the heron');
    await reaches(box, 'fix', 'idle');
    await box.run('send', 'fix', '/clear');
    await box.run('send', 'fix', 'Remember the otter');
    await reaches(box, 'fix', 'idle');
    await box.run('stop', 'fix');
    await box.run('resume', 'fix', '--prompt', 'Which animal?');

    const { text } = await model.hears('Which animal?');
    expect([count(text, 'heron'), count(text, 'otter')]).toEqual([0, 1]);
  },
);
