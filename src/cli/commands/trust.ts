import type { CommandSpec } from '../command.ts';

export const trust: CommandSpec = {
  usage: 'trust',
  summary: 'approve the programs that .spinney/project.json runs',
  example: 'spinney trust',
  async run(invocation) {
    const result = await (await invocation.connect()).call('trust', {});
    const lines = Object.entries(result.approved).map(([key, value]) => `Approved ${key}: ${JSON.stringify(value)}`);
    invocation.report(result, ...(lines.length > 0 ? lines : ['Nothing in project.json needs approval.']));
  },
};
