import { describeRelease } from '../../protocol/describe/results.ts';
import { type CommandSpec, option } from '../command.ts';

export const release: CommandSpec<{ yes?: boolean }> = {
  usage: 'release <name>',
  summary: 'close an adopted session, and leave its folder as it is',
  example: 'spinney release shop-login',
  options: [option('-y, --yes', 'even if that loses work which a rewind or a revert took back')],
  async run(invocation, { operands: [session = ''], options: { yes } }) {
    const result = await invocation.call('release', { session, confirmed: yes });
    invocation.report(result, describeRelease(result));
  },
};
