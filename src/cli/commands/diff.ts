import { DEFAULT_CONTEXT, UNCOMMITTED } from '../../protocol/review.ts';
import { type CommandSpec, option, parseWholeNumber } from '../command.ts';
import { printProgress, printScreen, printWarning } from '../output.ts';

interface Options {
  stat?: boolean;
  commit?: string;
  uncommitted?: boolean;
  unified?: number;
  color?: boolean;
}

export const diff: CommandSpec<Options> = {
  usage: 'diff <name>',
  summary: "show a session's changes, committed or not (as a patch when piped)",
  example: 'spinney diff fix-login --stat',
  options: [
    option('--stat', 'list only the changed files and the commits'),
    option('--commit <commit>', 'only this commit').conflicts('uncommitted'),
    option('--uncommitted', 'only what it has not committed'),
    option('-U, --unified <lines>', `lines of context (default: ${DEFAULT_CONTEXT})`, parseWholeNumber),
    option('--color', 'use colour even in a pipe'),
  ],
  async run(invocation, { operands: [session = ''], options: { stat, commit, uncommitted, unified, color } }) {
    const range = { session, only: uncommitted ? UNCOMMITTED : commit, context: unified };
    if (invocation.json) return invocation.report(await invocation.call('diff', { ...range, stat }));
    const { describeLeftOut, describeNoChanges } = await import('../../tui/pages/review/diff/rows.ts');
    if (!stat && !color && !process.stdout.isTTY) {
      const { base64, leftOut } = await invocation.call('patch', range);
      for (const line of describeLeftOut(leftOut)) printWarning(line);
      process.stdout.write(Buffer.from(base64, 'base64'));
      return;
    }
    const [changes, { formatDiff, formatStat }] = await Promise.all([
      invocation.call('diff', { ...range, stat }),
      import('../diff-text.ts'),
    ]);
    const withColour = color ?? (process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb');
    const text = (stat ? formatStat : formatDiff)(changes, withColour);
    if (text === '') printProgress(range.only ? 'No changes.' : describeNoChanges(changes));
    printScreen(text);
  },
};
