import { qualify } from '../../protocol/host-names.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import { formatTable } from '../output.ts';

export const history: CommandSpec<OnHost> = {
  usage: 'history',
  summary: 'list the merges and removals that can be undone',
  example: 'spinney history',
  options: [hostOption()],
  async run(invocation, { options: { host } }) {
    const result = await invocation.call('history', {}, { host });
    if (result.entries.length === 0) return invocation.report(result, 'The trash is empty.');
    const rows = result.entries.map(({ id, name, cause, time, summary, merge }) => [
      id,
      qualify(host, name),
      merge ? `merge into ${merge.target}` : cause,
      new Date(time).toLocaleString(),
      summary,
    ]);
    invocation.report(result, ...formatTable([['ID', 'NAME', 'WHAT', 'WHEN', 'CONTENT'], ...rows]));
  },
};
