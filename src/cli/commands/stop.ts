import { fullName } from '../../protocol/host-names.ts';
import type { CommandSpec } from '../command.ts';

export const stop: CommandSpec = {
  usage: 'stop <name>',
  summary: "stop a session's processes and keep its work",
  example: 'spinney stop fix-login',
  async run(invocation, { operands: [session = ''] }) {
    const stopped = await invocation.call('stop', { session });
    invocation.report(stopped, `Stopped ${fullName(stopped)}. Its files are in ${stopped.path}`);
  },
};
