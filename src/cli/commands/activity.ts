import { describeActivity } from '../../protocol/activity.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { CommandSpec } from '../command.ts';

export const activity: CommandSpec = {
  usage: 'activity <name>',
  summary: "list an agent's writes, denied calls and credential reads",
  example: 'spinney activity fix-login',
  async run(invocation, { operands: [session = ''] }) {
    const result = await invocation.call('activity', { session });
    const lines = describeActivity(result, result.path).map(({ text }) => text);
    invocation.report(result, ...(lines.length > 0 ? lines : [`The guard has seen nothing of ${fullName(result)}.`]));
  },
};
