import { InvalidArgumentError, type Option } from 'commander';
import type { Range } from '../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT, UNCOMMITTED } from '../../protocol/review.ts';
import { type CommandSpec, option, parseWholeNumber } from '../command.ts';
import { printProgress, printScreen, printWarning } from '../output.ts';

interface Options extends Omit<Range, 'only'> {
  stat?: boolean;
  commit?: string;
  uncommitted?: boolean;
  unified?: number;
  color?: boolean;
}

/** Each says which changes to show. */
const RANGES = ['commit', 'uncommitted', 'turn', 'checkpoint', 'sinceReview'];

function rangeOption<T>(...args: Parameters<typeof option<T>>): Option {
  const made = option(...args);
  return made.conflicts(RANGES.filter((name) => name !== made.attributeName()));
}

function parseTurn(text: string): Range['turn'] {
  if (text === 'last') return text;
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be the number of a turn, or "last".');
}

export const diff: CommandSpec<Options> = {
  usage: 'diff <name>',
  summary: "show a session's changes, committed or not (as a patch when piped)",
  example: 'spinney diff fix-login --stat',
  options: [
    option('--stat', 'list only the changed files and the commits'),
    rangeOption('--commit <commit>', 'only this commit'),
    rangeOption('--uncommitted', 'only what it has not committed'),
    rangeOption('--turn <n|last>', 'only this turn, even if it is still under way', parseTurn),
    rangeOption('--checkpoint <id>', 'only the changes that "spinney checkpoints" counts for this one'),
    rangeOption('--since-review', 'only what has changed since you last sent review comments'),
    option('-U, --unified <lines>', `lines of context (default: ${DEFAULT_CONTEXT})`, parseWholeNumber),
    option('--color', 'use colour even in a pipe'),
  ],
  async run(invocation, { operands: [session = ''], options }) {
    const { stat, commit, uncommitted, turn, checkpoint, sinceReview, unified, color } = options;
    const range = {
      session,
      only: uncommitted ? UNCOMMITTED : commit,
      turn,
      checkpoint,
      sinceReview,
      context: unified,
    };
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
    const text = await (stat ? formatStat : formatDiff)(changes, withColour);
    if (text === '') printProgress((range.only ?? checkpoint) ? 'No changes.' : describeNoChanges(changes));
    printScreen(text);
  },
};
