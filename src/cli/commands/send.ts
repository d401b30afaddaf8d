import { bare, hostOf } from '../../protocol/host-names.ts';
import { type CommandSpec, option } from '../command.ts';

export const send: CommandSpec<{ enter?: boolean }> = {
  usage: 'send <name> <text>',
  summary: 'type text into a session, then Enter',
  example: 'spinney send fix-login "Now add a test"',
  options: [option('--no-enter', 'do not press Enter')],
  async run(invocation, { operands: [session = '', text = ''], options: { enter = true } }) {
    await invocation.call('send', { session, text, enter });
    invocation.report({ name: bare(session), host: hostOf(session) ?? undefined });
  },
};
