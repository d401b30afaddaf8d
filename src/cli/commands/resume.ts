import { SpinneyError } from '../../base/errors.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { printProgress } from '../output.ts';
import { describeStart } from './new.ts';

export const resume: CommandSpec<{ all?: boolean; prompt?: string } & OnHost> = {
  usage: 'resume [name...]',
  summary: 'restart an ended session and continue its conversation',
  example: 'spinney resume --all',
  options: [
    option('--all', 'resume every stopped session'),
    option('--prompt <text>', "the agent's next prompt"),
    hostOption(),
  ],
  async run(invocation, { operands, options: { all = false, prompt, host } }) {
    if (all === operands.length > 0) {
      throw new SpinneyError('usage', 'Say which sessions to resume.', 'Give either their names or --all.');
    }
    const client = await invocation.connect();
    const resumeOne = (session: string): Promise<SessionInfo> => client.call('resume', { session, prompt }, { host });
    const [only] = operands;
    if (only !== undefined && operands.length === 1) {
      const session = await resumeOne(only);
      return invocation.report(session, describeStart(session));
    }
    const listed = all ? (await client.call('list', {}, { host: host ?? null })).sessions : [];
    const stopped = listed.filter(({ state }) => state === 'stopped');
    if (all && stopped.length === 0 && !invocation.json) printProgress('No session is stopped.');
    await invocation.forEach([...operands, ...stopped.map(fullName)], 'sessions', resumeOne, describeStart);
  },
};
