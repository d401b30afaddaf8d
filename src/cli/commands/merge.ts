import { Option } from 'commander';
import { describeMerge } from '../../protocol/outcomes.ts';
import type { CommandSpec } from '../command.ts';

export const merge: CommandSpec<{ into?: string; message?: string; keep?: boolean }> = {
  usage: 'merge <name...>',
  summary: "land sessions' work, committed or not, then clean up",
  example: 'spinney merge fix-login api-tests',
  options: [
    new Option('--into <branch>', "merge into this branch, not the session's target"),
    new Option('-m, --message <text>', 'make a merge commit with this message'),
    new Option('--keep', 'leave the session and its worktree'),
  ],
  async run(invocation, { operands, options: { into, message, keep } }) {
    const client = await invocation.connect();
    await invocation.forEach(
      operands,
      'merged',
      (session) => client.call('merge', { session, into, message, keep }),
      describeMerge,
    );
  },
};
