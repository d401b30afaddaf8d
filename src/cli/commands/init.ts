import type { CommandSpec } from '../command.ts';

export const init: CommandSpec = {
  usage: 'init',
  summary: 'write a commented project.json, a starter .worktreeinclude and the .gitignore line',
  example: 'spinney init',
  async run(invocation) {
    const result = await (await invocation.connect()).call('init', {});
    invocation.report(result, ...result.files.map(({ path, outcome }) => `${outcome.padEnd(8)} ${path}`));
  },
};
