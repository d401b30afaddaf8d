import { describeRelease } from '../../protocol/describe-results.ts';
import type { CommandSpec } from '../command.ts';

export const release: CommandSpec = {
  usage: 'release <name>',
  summary: 'close an adopted session, and leave its folder as it is',
  example: 'spinney release shop-login',
  async run(invocation, { operands: [session = ''] }) {
    const result = await invocation.call('release', { session });
    invocation.report(result, describeRelease(result));
  },
};
