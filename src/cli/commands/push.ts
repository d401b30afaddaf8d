import type { Params } from '../../protocol/api.ts';
import { describePush } from '../../protocol/describe-results.ts';
import { type CommandSpec, option } from '../command.ts';
import { printWarning } from '../output.ts';

export const push: CommandSpec<Omit<Params<'push'>, 'session'>> = {
  usage: 'push <name>',
  summary: "push a session's own branch",
  example: 'spinney push fix-login --commit --pr',
  options: [
    option('--pr', 'open a pull request with gh, or print a link to open one'),
    option('--commit', 'commit its uncommitted work first'),
    option('-m, --message <text>', 'the message of that commit, and the text of the pull request'),
    option('--force', "overwrite commits that the session has rewritten, but nobody else's"),
    option('--with-base', 'also publish the unpushed commits that it started from'),
  ],
  async run(invocation, { operands: [session = ''], options: { pr, commit, message, force, withBase } }) {
    const result = await invocation.callUntilInterrupted('push', { session, pr, commit, message, force, withBase });
    if (result.dirty && !commit) printWarning('Its uncommitted work was not pushed. --commit includes it.');
    invocation.report(result, describePush(result));
  },
};
