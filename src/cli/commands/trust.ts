import { shortId } from '../../base/text.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { noteMainCheckout, revisionHere } from '../users-worktree.ts';

export const trust: CommandSpec<OnHost & { from?: string }> = {
  usage: 'trust',
  summary: "allow other people's code to run: project.json, a fresh clone, or the branch last asked about",
  example: 'spinney trust',
  options: [option('--from <ref>', 'approve this branch in advance'), hostOption()],
  async run(invocation, { options: { host, from } }) {
    if (!host)
      await noteMainCheckout(invocation, (root) => `This is for the whole project, and the project.json in ${root}.`);
    const revision = from && !host ? await revisionHere(invocation, from) : from;
    const result = await invocation.call('trust', { from: revision }, { host });
    invocation.report(
      result,
      "Approved this clone's install scripts.",
      ...result.commits.map((commit) => `Approved other people's commits up to ${shortId(commit)}.`),
      ...Object.entries(result.approved).map(([key, value]) => `Approved ${key}: ${JSON.stringify(value)}`),
    );
  },
};
