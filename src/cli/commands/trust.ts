import { shortId } from '../../base/text.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';

export const trust: CommandSpec<OnHost & { from?: string }> = {
  usage: 'trust',
  summary: "allow other people's code to run: project.json, a fresh clone, or the branch last asked about",
  example: 'spinney trust',
  options: [option('--from <ref>', 'approve this branch in advance'), hostOption()],
  async run(invocation, { options: { host, from } }) {
    const result = await invocation.call('trust', { from }, { host });
    invocation.report(
      result,
      "Approved this clone's install scripts.",
      ...result.commits.map((commit) => `Approved other people's commits up to ${shortId(commit)}.`),
      ...Object.entries(result.approved).map(([key, value]) => `Approved ${key}: ${JSON.stringify(value)}`),
    );
  },
};
