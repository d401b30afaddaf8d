import { describe, expect } from 'vitest';
import { answer, itemOf } from '../support/inbox.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal } from '../support/scenario.ts';
import { AGENTS, reaches, shows, test } from './support/agents.ts';

/** The smallest that a tile gets. No agent's dialog fits. */
const SMALL_TILE = { columns: 48, rows: 10 };
const LONG_COMMAND = Array.from({ length: 40 }, (_, number) => `touch file-${number}`).join(' &&\n');

const OPTIONS = ['Red', 'Green', 'Blue', 'Pink'].map((label) => ({ label, description: `All of it ${label}` }));
const question = (text: string) => ({ id: 'colour', header: 'Colour', question: text, options: OPTIONS });

/** The tool calls of each agent's model. */
const CALLS = {
  claude: {
    edit: (file_path: string) => [
      { tool: 'Read', input: { file_path } },
      { tool: 'Edit', input: { file_path, old_string: 'five', new_string: '5' } },
    ],
    ask: (...texts: string[]) => ({
      tool: 'AskUserQuestion',
      input: { questions: texts.map((text) => ({ ...question(text), id: undefined, multiSelect: false })) },
    }),
  },
  codex: {
    edit: () => [
      {
        tool: 'apply_patch',
        input: '*** Begin Patch\n*** Update File: app.txt\n@@\n four\n-five\n+5\n*** End Patch\n',
      },
    ],
    ask: (...texts: string[]) => ({
      tool: 'request_user_input',
      input: { questions: texts.map((text, at) => ({ ...question(text), id: `colour${at}` })) },
    }),
  },
  gemini: {
    edit: () => [
      { tool: 'replace', input: { file_path: 'app.txt', instruction: 'x', old_string: 'five', new_string: '5' } },
    ],
    ask: (...texts: string[]) => ({
      tool: 'ask_user',
      input: { questions: texts.map((text) => ({ ...question(text), id: undefined, type: 'choice' })) },
    }),
  },
  opencode: {
    edit: (path: string) => [{ tool: 'edit', input: { path, oldString: 'five', newString: '5' } }],
    ask: (...texts: string[]) => ({
      tool: 'question',
      input: { questions: texts.map((text) => ({ ...question(text), id: undefined })) },
    }),
  },
  copilot: { edit: (path: string) => [{ tool: 'edit', input: { path, old_str: 'five', new_str: '5' } }] },
};

function start(box: Sandbox, prompt?: string) {
  return box.ask('new', { name: 'fix', size: SMALL_TILE, prompt });
}

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  const asking = agent === 'codex' ? ['--sandbox', 'read-only'] : AGENTS[agent].asking;

  test('is led through a turn from the inbox: a command, an edit, a refusal and a reply', async ({
    box,
    model,
    install,
  }) => {
    install(agent, asking);
    model.will({ run: LONG_COMMAND, escalate: true }, ...CALLS[agent].edit(box.in('fix', 'app.txt')));
    model.will({ run: 'touch refused', escalate: true }, { say: 'All done.\n\nShall I add a test?' });
    await start(box, 'Go');
    await reaches(box, 'fix', 'needs-input');

    const [command] = (await box.json('inbox')).items;
    expect(command).toMatchObject({ project: box.repo, name: 'fix', kind: 'permission', note: null });
    expect(command.text).toContain(LONG_COMMAND);
    await box.run('answer', 'fix', '--token', command.token, '--choice', '1');

    const edit = await itemOf(box, 'fix', { summary: 'edit app.txt' });
    expect(box.has(box.in('fix', 'file-39'))).toBe(true);
    expect(edit.text).toMatch(/^--- app.txt\n\+\+\+ app.txt\n@@ -\d,\d \+\d,\d @@\n.* four\n-five\n\+5/s);
    const stale = await box.attempt(['answer', 'fix', '--token', command.token, '--choice', '1']);
    expectRefusal(stale, 'nothing was sent', 'inbox');
    expect(box.read(box.in('fix', 'app.txt'))).toContain('five');
    await answer(box, edit, { choice: '1' });

    const refused = await itemOf(box, 'fix', { summary: '$ touch refused', reply: 'refusal' });
    expect(box.read(box.in('fix', 'app.txt'))).toContain('four\n5\nsix');
    await answer(box, refused, { text: 'Leave that file alone' });
    await model.hears('Leave that file alone');

    const finished = await itemOf(box, 'fix', { kind: 'finished', text: 'All done.\n\nShall I add a test?' });
    expect(box.has(box.in('fix', 'refused'))).toBe(false);
    model.will({ fail: 'Nope' });
    await answer(box, finished, { text: 'Yes, add one' });
    await model.hears('Yes, add one');
    await itemOf(box, 'fix', { kind: 'failed', text: expect.stringContaining('Nope') });
  });

  // Copilot CLI asks by a form, which only its screen tells of.
  if (agent !== 'copilot')
    test('has its questions answered from the inbox, by a choice that its pane hides and by text', async ({
      box,
      model,
      install,
    }) => {
      install(agent, asking);
      await start(box);
      await reaches(box, 'fix', 'idle');
      if (agent === 'codex') {
        // It waits for an answer only while it plans.
        await box.run('send', 'fix', '/plan');
        await shows(box, 'fix', 'Plan mode');
      }
      model.will(
        CALLS[agent].ask('Which for the door?', 'Which for the roof?'),
        CALLS[agent].ask('Which for the wall?'),
      );
      await box.run('send', 'fix', 'Go');

      const door = await itemOf(box, 'fix', { kind: 'question', text: 'Question 1 of 2\n\nWhich for the door?' });
      expect(door.choices.at(-1)).toEqual({ key: '4', label: 'Pink – All of it Pink' });
      await answer(box, door, { choice: '4' });
      await answer(box, await itemOf(box, 'fix', { summary: 'Which for the roof?' }), { choice: '2' });
      if (agent !== 'codex')
        await answer(box, await itemOf(box, 'fix', { text: expect.stringMatching(/submit/i) }), { choice: '1' });

      const wall = await itemOf(box, 'fix', { summary: 'Which for the wall?' });
      expect(
        model.turns
          .at(-1)
          .messages.slice(-3)
          .map(({ text }) => text)
          .join(),
      ).toMatch(/(=|:|\[)\\*"Pink.*(=|:|\[)\\*"Green/s);
      await answer(box, wall, { text: 'Mauve, with 2 stripes' });
      await model.hears('Mauve, with 2 stripes');
    });

  test('has just the command allowed that the inbox shows, of two that it asks about at once', async ({
    box,
    model,
    install,
  }) => {
    install(agent, asking);
    model.will({ together: ['one', 'two'].map((name) => ({ run: `touch ${name}`, escalate: true })) });
    await start(box, 'Go');
    const first = await itemOf(box, 'fix', { kind: 'permission', note: null });
    const [allowed, other] = first.summary === '$ touch one' ? ['one', 'two'] : ['two', 'one'];
    await answer(box, first, { choice: '1' });

    await itemOf(box, 'fix', { summary: `$ touch ${other}`, note: null });
    await expect(answer(box, first, { choice: '1' })).rejects.toMatchObject({ code: 'changed' });
    // Gemini runs none until all have been answered.
    if (agent !== 'gemini') await expect.poll(() => box.has(box.in('fix', allowed)), { timeout: 30_000 }).toBe(true);
    await answer(box, await itemOf(box, 'fix'), { choice: 'n' });
    await reaches(box, 'fix', 'idle');
    expect(box.has(box.in('fix', other))).toBe(false);
  });
});

test('a question that Codex does not wait for is in the inbox while it works on', async ({ box, model, install }) => {
  install('codex', []);
  model.will({
    tool: 'request_user_input_async',
    input: { questions: [{ title: 'Which?', options: ['Red', 'Mauve'] }] },
  });
  const finish = model.holds();
  await start(box, 'Go');
  await answer(box, await itemOf(box, 'fix', { kind: 'question', text: 'Which?' }), { choice: '2' });
  finish();
  await expect.poll(() => model.turns.at(-1).prompts, { timeout: 30_000 }).toContain('Mauve');
});

test("Codex's patch for another folder is shown with where it goes", async ({ box, model, install }) => {
  install('codex', ['--sandbox', 'read-only']);
  model.will({ run: "cd src && apply_patch <<'E'\n*** Begin Patch\n*** Add File: app.txt\n+new\n*** End Patch\nE" });
  await start(box, 'Go');
  const text = expect.stringMatching(/fix\/\s*src\/\s*app\.txt\n.*Add File: app\.txt\n\+new/s);
  await answer(box, await itemOf(box, 'fix', { text }), { choice: '1' });
  await expect.poll(() => box.has(box.in('fix', 'src/app.txt')), { timeout: 30_000 }).toBe(true);
});

test("one of Claude's subagents is told why not, while another waits to ask", async ({ box, model, install }) => {
  install('claude', AGENTS.claude.asking);
  const subagent = (prompt: string) => ({
    tool: 'Agent',
    input: { description: 'Job', prompt, subagent_type: 'general-purpose' },
  });
  model.will(
    { together: [subagent('Short job'), subagent('Long job')], to: 'Go now' },
    { run: 'touch a', to: 'Short job' },
    { run: 'touch a b', to: 'Long job' },
  );
  await start(box, 'Go now');
  await itemOf(box, 'fix', { reply: 'refusal' });
  await shows(box, 'fix', '1 of 2');
  const first = await itemOf(box, 'fix', { reply: 'refusal', note: null });
  await answer(box, first, { text: 'Use 1 file of your own' });
  await model.hears('Use 1 file of your own');
  await itemOf(box, 'fix', { text: first.text === 'touch a' ? 'touch a b' : 'touch a', note: null });
  expect(box.has(box.in('fix', 'a'))).toBe(false);
});

test.for(['claude', 'codex'])(
  '%s is told from the inbox to trust a folder, in a menu that heeds no number',
  async (agent, { box, model, install }) => {
    install(agent, AGENTS[agent].asking, { untrusted: true });
    await start(box, 'Only now');
    const item = await itemOf(box, 'fix', { kind: 'permission' });
    await answer(box, item, { choice: item.choices.find(({ label }) => /^(Yes|Trust)/.test(label)).key });
    await model.hears('Only now');
  },
);

test('a prompt is kept from an agent in shell mode', async ({ box, install }) => {
  install('claude', AGENTS.claude.asking);
  await start(box);
  await reaches(box, 'fix', 'idle');
  await box.run('send', 'fix', '--no-enter', '!');
  await shows(box, 'fix', '! for shell mode');
  await expect(box.ask('prompt', { session: 'fix', text: '> $(touch ran)' })).rejects.toThrow('is in shell mode');
});
