import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { AGENTS, reaches, shows, test } from './support/agents.ts';
import type { Model } from './support/model.ts';

/** Each prompt, tool call and answer of a test has one of these in it. */
const marksIn = (text: string) => [...new Set(text.match(/\b(ask|ran|said)-[a-z]+/g))];

/** Gives a prompt, and returns all that the model is sent with it. */
async function ask(box: Sandbox, model: Model, name: string, prompt: string): Promise<string> {
  const before = model.turns.length;
  await box.run('send', name, prompt);
  await reaches(box, name, 'idle');
  return model.turns[before].text;
}

/** Turns that each make a file by a shell command, which the agents' own rewinds would miss. */
async function work(box: Sandbox, model: Model, first: string, ...more: string[]): Promise<void> {
  for (const word of [first, ...more])
    model.will({ run: `touch made-${word}; echo ran-${word}` }, { say: `said-${word}` });
  await box.run('new', 'fix', '--prompt', `ask-${first}`);
  await reaches(box, 'fix', 'idle');
  for (const word of more) await ask(box, model, 'fix', `ask-${word}\nand its second line`);
}

const turnsOf = (...words: string[]) => words.flatMap((word) => [`ask-${word}`, `ran-${word}`, `said-${word}`]);
const filesIn = (box: Sandbox, name: string) => box.gitIn(name, 'status', '--porcelain').match(/made-\w+/g) ?? [];

async function prompts(box: Sandbox) {
  const { checkpoints } = await box.json('checkpoints', 'fix');
  return checkpoints.filter(({ turn }) => turn).map(({ prompt }) => prompt);
}

// An agent takes seconds to start, so each test here follows one session through several steps.
describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test('is sent the kept turns and no others, wherever rewinds and undos take it', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    const sent = async (prompt: string) => marksIn(await ask(box, model, 'fix', prompt));
    await work(box, model, 'heron', 'otter');
    expect(await prompts(box)).toEqual(['ask-heron', 'ask-otter\nand its second line']);

    const { rewind } = await box.json('rewind', 'fix');
    expect([rewind.conversation, filesIn(box, 'fix')]).toEqual(['cut', ['made-heron']]);
    await shows(box, 'fix', /ask-otter[\s┃]+and its second line/);
    const rewound = await ask(box, model, 'fix', 'ask-stoat');
    expect(marksIn(rewound)).toEqual([...turnsOf('heron'), 'ask-stoat']);
    expect(rewound).not.toContain('copied from another session');

    await box.run('undo', rewind.undo);
    expect(await sent('ask-vole')).toEqual([...turnsOf('heron', 'otter'), 'ask-vole']);

    // That turn is in the copy which the undo has left.
    await box.run('rewind', 'fix', '--turn', '3');
    expect(await sent('ask-wren')).toEqual([...turnsOf('heron'), 'ask-stoat', 'ask-wren']);

    const { stderr } = await box.attempt(['rewind', 'fix', '--turn', '0']);
    expect([stderr, filesIn(box, 'fix'), await sent('ask-newt')]).toEqual(['', [], ['ask-newt']]);
  });

  test('is forked at a turn while it works, and hears of a rewind of its files', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    await work(box, model, 'heron');
    model.will({ run: 'touch made-otter; echo ran-otter', to: 'ask-otter' });
    model.holds({ say: 'said-otter', to: 'ask-otter' });
    await box.run('send', 'fix', 'ask-otter');
    await model.hears('ran-otter');

    await box.run('fork', 'fix', 'other', '--turn', '1');
    const forked = await ask(box, model, 'other', 'ask-stoat');
    expect([marksIn(forked), filesIn(box, 'other')]).toEqual([[...turnsOf('heron'), 'ask-stoat'], ['made-heron']]);
    expect(forked).toContain('copied from another session');
    const { state, pid } = await box.session('fix');
    expect(state).toBe('working');

    await box.run('rewind', 'fix', '--files-only');
    expect([await box.session('fix'), filesIn(box, 'fix')]).toMatchObject([{ state: 'idle', pid }, ['made-heron']]);
    const told = await ask(box, model, 'fix', 'ask-vole');
    expect(told).toContain('said-heron');
    expect(told).toMatch(/has rewound the files.*ask-otter/);
  });
});

test('the dropped prompt waits through a stop, and Enter sends it whole', async ({ box, model, install }) => {
  install('claude', AGENTS.claude.automatic);
  const long = `ask-otter\n${'A line.\n'.repeat(200)}The end.`;
  await work(box, model, 'heron');
  await ask(box, model, 'fix', long);
  await box.run('rewind', 'fix');
  await box.run('stop', 'fix');
  await box.run('resume', 'fix');
  await shows(box, 'fix', 'Pasted text');

  model.turns.length = 0;
  await box.run('send', 'fix', '');
  expect(marksIn((await model.hears(long)).text)).toEqual([...turnsOf('heron'), 'ask-otter']);
  await reaches(box, 'fix', 'idle');
  expect(await prompts(box)).toEqual(['ask-heron', long, long]);
});

test('Claude Code is rewound past a compaction, to before a prompt that was queued', async ({
  box,
  model,
  install,
}) => {
  install('claude', AGENTS.claude.automatic);
  const answer = model.holds({ say: 'said-heron' });
  await box.run('new', 'fix', '--prompt', 'ask-heron');
  await model.hears('ask-heron');
  await box.run('send', 'fix', 'ask-otter');
  await shows(box, 'fix', /queued/i);
  answer();
  await model.hears('ask-otter');
  await reaches(box, 'fix', 'idle');
  await box.run('send', 'fix', '/compact');
  await shows(box, 'fix', 'Compacted');
  expect(await prompts(box)).toEqual(['ask-heron', 'ask-otter']);

  await box.run('rewind', 'fix', '--turn', '1');
  expect(marksIn(await ask(box, model, 'fix', 'ask-stoat'))).toEqual(['ask-heron', 'said-heron', 'ask-stoat']);
});

test('Codex without hooks is rewound to a turn in which it was stopped', async ({ box, model, install }) => {
  install('codex', [...AGENTS.codex.automatic, '--disable', 'hooks']);
  model.will({ run: 'touch made-heron; echo ran-heron' });
  model.holds();
  await box.run('new', 'fix', '--prompt', 'ask-heron');
  await model.hears('ran-heron');
  await box.run('stop', 'fix');
  await box.run('resume', 'fix');
  await ask(box, model, 'fix', 'ask-otter');

  await box.run('rewind', 'fix', '--turn', '1');
  expect(marksIn(await ask(box, model, 'fix', 'ask-stoat'))).toEqual(['ask-heron', 'ran-heron', 'ask-stoat']);
});

test('Codex is rewound in its sandbox, which is then neither wider nor narrower', async ({ box, model, install }) => {
  install('codex', ['-c', 'approval_policy="never"']);
  await work(box, model, 'heron', 'otter');
  const { rewind } = await box.json('rewind', 'fix');

  // By a script, which the guard cannot see through, so that it is the sandbox that decides.
  const outside = join(box.repo, 'outside.txt');
  model.will({ run: `git add -A && git commit -m Mine; node -e 'fs.writeFileSync(process.argv[1], "")' ${outside}` });
  await ask(box, model, 'fix', 'ask-stoat');
  const last = box.gitIn('fix', 'log', '-1', '--format=%s');
  expect([rewind.conversation, last, box.has(outside)]).toEqual(['cut', 'Mine', false]);
});

test('a conversation that is gone is said to be, and the files are rewound', async ({ box, model, install }) => {
  install('claude', AGENTS.claude.automatic);
  await work(box, model, 'heron', 'otter');
  await box.run('stop', 'fix');
  rmSync(join(box.home, '.claude/projects'), { recursive: true });

  const { stderr } = await box.attempt(['rewind', 'fix']);
  expect(stderr).toContain("not cut, because claude's record of it was not found");
  expect(filesIn(box, 'fix')).toEqual(['made-heron']);
});
