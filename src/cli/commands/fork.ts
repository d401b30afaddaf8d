import type { CommandSpec } from '../command.ts';
import { describeStart } from './new.ts';

export const fork: CommandSpec = {
  usage: 'fork <name> [new]',
  summary: "copy a session's commits, uncommitted work and conversation into a new one",
  example: 'spinney fork fix-login fix-login-oauth',
  async run(invocation, { operands: [session = '', name] }) {
    const forked = await invocation.callUntilInterrupted('fork', { session, name });
    invocation.report(forked, describeStart(forked));
  },
};
