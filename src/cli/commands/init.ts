import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import { noteMainCheckout } from '../users-worktree.ts';

export const init: CommandSpec<OnHost> = {
  usage: 'init',
  summary: 'create a starter project.json and .worktreeinclude, and update .gitignore',
  example: 'spinney init',
  options: [hostOption()],
  async run(invocation, { options: { host } }) {
    if (!host) await noteMainCheckout(invocation, (root) => `These files go in ${root}, where Spinney reads them:`);
    const result = await invocation.call('init', {}, { host });
    invocation.report(result, ...result.files.map(({ path, outcome }) => `${outcome.padEnd(8)} ${path}`));
  },
};
