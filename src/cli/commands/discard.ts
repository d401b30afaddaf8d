import { SpinneyError } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import { describeDiscard } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import { type DiscardResult, describeEditors, listWork } from '../../protocol/sessions.ts';
import { type CommandSpec, option } from '../command.ts';
import { printProgress } from '../output.ts';

const MAX_LISTED_LINES = 30;

/** Returns whether the user has agreed to lose work. With nothing to lose, nothing is asked. */
async function askIfNeeded(client: Client, session: string): Promise<boolean> {
  const inspection = await client.call('inspect', { session });
  const { work, isLast, editors, keptBranch } = inspection;
  const name = fullName(inspection);
  const lines = work && isLast ? listWork(work, MAX_LISTED_LINES).map((line) => `  ${line}`) : [];
  if (lines.length === 0 && editors.length === 0) return false;
  if (lines.length > 0) printProgress(`${name} holds work that is not merged:`, ...lines);
  if (lines.length > 0 && keptBranch) printProgress(`Its branch ${keptBranch} stays, with its commits.`);
  if (editors.length > 0) printProgress(describeEditors(editors));
  const { confirm } = await import('../ask.ts');
  if (await confirm('Discard it? [y/n]')) return true;
  throw new SpinneyError('declined', `${name} was not discarded.`, `To land its work instead: spinney merge ${name}`);
}

export const discard: CommandSpec<{ yes?: boolean }> = {
  usage: 'discard <name...>',
  summary: 'stop sessions and move their worktrees to the trash',
  example: 'spinney discard fix-login --yes',
  options: [option('-y, --yes', 'do not ask, even if there is unmerged work')],
  async run(invocation, { operands, options: { yes = false } }) {
    const client = await invocation.connect();
    const canAsk = process.stdin.isTTY && process.stderr.isTTY;
    const discardOne = async (session: string): Promise<DiscardResult> => {
      const confirmed = yes || (!!canAsk && (await askIfNeeded(client, session)));
      return invocation.callUntilInterrupted('discard', { session, confirmed });
    };
    await invocation.forEach(operands, 'discarded', discardOne, (result) => describeDiscard(result));
  },
};
