import type { CommandSpec } from '../command.ts';

export const undo: CommandSpec = {
  usage: 'undo [id]',
  summary: 'bring back the last discarded worktree, or one from the history',
  example: 'spinney undo',
  async run(invocation, { operands: [id] }) {
    const session = await (await invocation.connect()).call('undo', { id });
    const { name, path } = session;
    invocation.report(session, `${name} is back in ${path}`, `Start it again with: spinney resume ${name}`);
  },
};
