import { describeMerge } from '../../protocol/describe/results.ts';
import type { CollectResult } from '../../protocol/methods/landing.ts';
import { type CommandSpec, option } from '../command.ts';
import { noteFailure } from '../output.ts';

export const collect: CommandSpec<{ keep?: boolean; markers?: boolean; withLarge?: boolean }> = {
  usage: 'collect <name...>',
  summary: "merge child sessions' work into their parent's files, then clean up",
  example: 'spinney collect write-tests',
  options: [
    option('--keep', 'keep the session and its worktree'),
    option('--markers', "on a conflict, go ahead and leave conflict markers in the parent's files"),
    option('--with-large', 'include files and folders that are too large for review'),
  ],
  async run(invocation, { operands, options: { keep, markers, withLarge } }) {
    await invocation.connect();
    const collectOne = async (session: string): Promise<CollectResult> => {
      const result = await invocation.callUntilInterrupted('collect', { session, keep, markers, withLarge });
      if (result.conflicts.length > 0) noteFailure({ code: 'conflict' });
      return result;
    };
    await invocation.forEach(operands, 'collected', collectOne, describeMerge);
  },
};
