import type { CommandSpec } from '../command.ts';

export const history: CommandSpec = {
  usage: 'history',
  summary: 'list the removed worktrees that can be brought back',
  example: 'spinney history',
  async run(invocation) {
    const result = await (await invocation.connect()).call('history', {});
    if (result.entries.length === 0) return invocation.report(result, 'The trash is empty.');
    const { formatTable } = await import('../table.ts');
    const rows = result.entries.map(({ id, name, cause, time, summary }) => [
      id,
      name,
      cause,
      new Date(time).toLocaleString(),
      summary,
    ]);
    invocation.report(result, ...formatTable([['ID', 'NAME', 'REMOVED BY', 'WHEN', 'HOLDS'], ...rows]));
  },
};
