import { Option } from 'commander';
import { summariseQueue } from '../../protocol/describe-results.ts';
import type { Strategy } from '../../protocol/landing/methods.ts';
import type { CommandSpec } from '../command.ts';
import { mergeAll, printMergeProgress, splitLandings } from '../merge-all.ts';
import { printJson, printLines, printProgress } from '../output.ts';

interface Options {
  strategy?: Strategy;
  into?: string;
  message?: string;
  keep?: boolean;
  withLarge?: boolean;
  withBase?: boolean;
  check: boolean;
}

export const merge: CommandSpec<Options> = {
  usage: 'merge <name...>',
  summary: "check and merge sessions' work, committed or not, then clean up",
  example: 'spinney merge fix-login api-tests --strategy squash',
  options: [
    new Option('--strategy <how>', 'how to merge (default: the mergeStrategy setting)').choices([
      'merge',
      'squash',
      'rebase',
    ]),
    new Option('--into <branch>', "merge into this branch, not the session's target"),
    new Option('-m, --message <text>', 'the message of the merge commit, or of the squash'),
    new Option('--keep', 'keep the session and its worktree'),
    new Option('--with-large', 'include files and folders that are too large for review'),
    new Option('--with-base', 'also merge the commits that the session started from'),
    new Option('--no-check', 'do not run checkCommand'),
  ],
  async run(invocation, { operands: sessions, options }) {
    const { strategy, into, message, keep, withLarge, withBase, check } = options;
    const params = { sessions, strategy, into, message, keep, withLarge, withBase, noCheck: !check };
    const items = await mergeAll(await invocation.connect(), params, (item) => {
      if (!invocation.json) printMergeProgress(item, printLines);
    });
    const { merged, failed } = splitLandings(items);
    if (invocation.json) printJson({ merged, failed, error: failed[0]?.error });
    else if (items.length > 1) printProgress(summariseQueue(items));
  },
};
