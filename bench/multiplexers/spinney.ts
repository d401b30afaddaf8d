import { appendFileSync } from 'node:fs';
import { MAX_SCROLLBACK_ROWS } from '../../src/base/limits.ts';
import type { Client } from '../../src/client/client.ts';
import { connect } from '../../src/client/connect.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { type Sandbox, SPINNEY } from '../../test/support/sandbox.ts';
import type { Multiplexer, Pane } from './multiplexer.ts';

const VISIBLE_PANES = 10;

export async function withClient<T>(box: Sandbox, job: (client: Client) => Promise<T>): Promise<T> {
  const client = await connect((await locateProject(box.repo, box.env)).project, box.env);
  return job(client).finally(() => client.close());
}

/** Gives each pane a session with a worktree. All but the project's first ten are hidden. */
export function addSessions(box: Sandbox, panes: Pane[]): Promise<void> {
  return withClient(box, async (client) => {
    for (const pane of panes) await client.call('new', pane);
    const ids = (await client.call('attach', {})).sessions.map(({ id }) => id);
    await client.call('saveLayout', { layout: { focus: ids[0], hidden: ids.slice(VISIBLE_PANES) } });
  });
}

export const spinney: Multiplexer = {
  name: 'Spinney',
  async start(box, panes) {
    await addSessions(box, panes);
    const { pid, terminalServer } = await box.json('server', 'status');
    return {
      box,
      attach: [process.execPath, SPINNEY],
      serverPids: [pid, terminalServer.pid],
      edit: ({ name }) => appendFileSync(box.in(name, 'app.txt'), 'one more line\n'),
    };
  },
};

export const spinneyWithLongHistory: Multiplexer = {
  ...spinney,
  start(box, panes) {
    box.settings({ scrollback: MAX_SCROLLBACK_ROWS });
    return spinney.start(box, panes);
  },
};
