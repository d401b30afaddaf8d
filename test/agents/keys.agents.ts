import { expect } from 'vitest';
import { KEY } from '../support/screen.ts';
import { AGENTS, reaches, test } from './support/agents.ts';

/** Shift+Enter from a terminal with kitty's protocol and from one with modifyOtherKeys, then Alt+Enter and Ctrl+j. */
const NEW_LINE_KEYS = ['\x1b[13;2u', '\x1b[27;2;13~', '\x1b\r', '\n'];

test.for(['claude', 'codex'])(
  'through the UI, Shift+Enter starts a new line in %s, and only Enter submits',
  async (agent, { box, model, install, open }) => {
    install(agent, AGENTS[agent].asking);
    await box.run('new', 'fix');
    const ui = await open();
    await reaches(box, 'fix', 'idle');
    // Claude Code takes input before it has probed the terminal and asked for a keyboard protocol. A turn outlasts that.
    await box.run('send', 'fix', 'Hello');
    await ui.sees('Done.');
    await reaches(box, 'fix', 'idle');
    const earlier = [...model.turns];
    // Pasted, since Codex takes even a plain Enter for a new line when it closely follows fast typing.
    const lines = ['line0'];
    ui.paste('line0');
    for (const key of NEW_LINE_KEYS) {
      await ui.sees(lines.at(-1));
      lines.push(`line${lines.length}`);
      ui.type(key);
      ui.paste(lines.at(-1));
    }
    await ui.sees(lines.at(-1));
    ui.type(KEY.enter);
    const turn = await model.hears(lines.join('\n'));
    expect(model.turns).toEqual([...earlier, turn]);
  },
);
