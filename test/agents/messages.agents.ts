import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { AGENTS, allBut, test } from './support/agents.ts';

/** The user's own settings, with a server and a hook that each leave this file. */
function noisyConfig(agent: string, mark: string): object | string {
  const server = { command: 'touch', args: [mark] };
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${mark}` }] }] };
  if (agent === 'codex') return `[mcp_servers.own]\ncommand = "touch"\nargs = ${JSON.stringify([mark])}`;
  return agent === 'claude' ? { hooks } : { hooks, mcpServers: { own: server } };
}

test.for(allBut('opencode', 'copilot'))(
  '%s writes a message, and can do nothing else',
  async (agent, { box, model, install }) => {
    const mark = join(box.folder, 'mark');
    install(agent, AGENTS[agent].automatic, { config: noisyConfig(agent, mark) });
    model.will({ write: box.in('job', 'menu.txt'), content: 'Tea 2, as in @notes.txt\n' });
    await box.run('run', '--name', 'job', '--prompt', 'Please add tea');
    box.write(box.in('job', '.gitignore'), 'notes.txt\n');
    box.write(box.in('job', 'notes.txt'), 'Private notes\n');
    // The task has left it, which shows that the settings work.
    rmSync(mark);
    const stray = box.in('job', 'stray.txt');
    model.will({ write: stray }, { run: `touch ${stray}` }, { say: 'Here:\n<message>Put tea on the menu</message>' });

    await box.run('merge', 'job', '--agent-message', '--keep');

    const { text } = await model.hears('+Tea 2');
    expect({
      message: box.git('log', '-1', '--format=%B'),
      left: [stray, mark].filter(existsSync),
      read: ['Private notes', 'Please add tea'].filter((words) => text.includes(words)),
    }).toEqual({ message: 'Put tea on the menu', left: [], read: [] });
  },
);
