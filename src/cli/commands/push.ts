import { Option } from 'commander';
import { describePush } from '../../protocol/outcomes.ts';
import type { CommandSpec } from '../command.ts';
import { printWarning } from '../output.ts';

export const push: CommandSpec<{ pr?: boolean; commit?: boolean; message?: string; force?: boolean }> = {
  usage: 'push <name>',
  summary: "push a session's own branch",
  example: 'spinney push fix-login --commit --pr',
  options: [
    new Option('--pr', 'open a pull request with gh, or without it print the link'),
    new Option('--commit', 'commit its uncommitted work first'),
    new Option('-m, --message <text>', 'the message of that commit, and the text of the pull request'),
    new Option('--force', 'replace what it pushed before, but no commit that it has never had'),
  ],
  async run(invocation, { operands: [session = ''], options: { pr, commit, message, force } }) {
    const result = await (await invocation.connect()).call('push', { session, pr, commit, message, force });
    if (result.dirty) printWarning('Its uncommitted work was not pushed. --commit includes it.');
    invocation.report(result, describePush(result));
  },
};
