import { qualify } from '../../protocol/host-names.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';

export const history: CommandSpec<OnHost> = {
  usage: 'history',
  summary: 'list the merges, removals, rewinds and reverts that can be undone',
  example: 'spinney history',
  options: [hostOption()],
  async run(invocation, { options: { host } }) {
    const result = await invocation.call('history', {}, { host });
    const rows = result.entries.map(({ id, name, cause, time, summary, merge }) => [
      id,
      qualify(host, name),
      merge ? `merge into ${merge.target}` : cause,
      new Date(time).toLocaleString(),
      summary,
    ]);
    invocation.reportTable(result, ['ID', 'NAME', 'WHAT', 'WHEN', 'CONTENT'], rows, 'There is nothing to undo.');
  },
};
