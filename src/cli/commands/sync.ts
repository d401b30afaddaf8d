import { errorFrom } from '../../base/errors.ts';
import { describeSync } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import { type CommandSpec, option } from '../command.ts';
import { noteFailure, printJson } from '../output.ts';

export const sync: CommandSpec<{ from?: string; message?: string; ask?: boolean }> = {
  usage: 'sync <name>',
  summary: "merge the target branch into a session's worktree",
  example: 'spinney sync fix-login --ask',
  options: [
    option('--ask', 'on a conflict, ask its agent to resolve it'),
    option('--from <branch>', "merge this branch, not the session's target"),
    option('-m, --message <text>', 'the message for its uncommitted work, which is committed first'),
  ],
  async run(invocation, { operands: [session = ''], options: { from, message, ask } }) {
    const result = await invocation.callUntilInterrupted('sync', { session, from, message, ask });
    const { conflicts, asked } = result;
    const name = fullName(result);
    if (conflicts.length === 0) return invocation.report(result, describeSync(result));
    const hint = asked
      ? `When it has finished: spinney merge ${name}`
      : `Resolve them in its worktree and commit, or have its agent do it: spinney sync ${name} --ask`;
    const error = { code: 'conflict', message: describeSync(result), hint, details: conflicts };
    if (!invocation.json) throw errorFrom(error);
    noteFailure(error);
    printJson({ ...result, error });
  },
};
