import { type CommandSpec, option } from '../command.ts';
import { printScreen } from '../output.ts';

export const capture: CommandSpec<{ history?: boolean }> = {
  usage: 'capture <name>',
  summary: "print a session's screen as text",
  example: 'spinney capture fix-login --history',
  options: [option('--history', 'include the scrollback')],
  async run(invocation, { operands: [session = ''], options: { history } }) {
    const result = await invocation.call('capture', { session, history });
    if (invocation.json) invocation.report(result);
    else printScreen(result.text);
  },
};
