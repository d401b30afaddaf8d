import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import { fullName } from '../../protocol/host-names.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { printProgress, printWarning } from '../output.ts';
import { describeStart } from './new.ts';
import { describeResumed } from './start.ts';

interface Options extends OnHost {
  all?: boolean;
  interrupted?: boolean;
  continue?: boolean;
  prompt?: string;
}

/** A line, unless it is running. */
export function howToResume(session: SessionInfo): string[] {
  return hasEnded(session.state) ? [`Start it again with: spinney resume ${fullName(session)}`] : [];
}

/** Returns whether there was anything to say of it. */
async function resumeBacklog(client: Client, host?: string): Promise<boolean> {
  try {
    const { resumed } = await client.call('resumeBacklog', {}, { host });
    if (resumed > 0) printProgress(describeResumed(resumed));
    return resumed > 0;
  } catch (error) {
    const { message, hint } = reportOf(error);
    printWarning(message, hint);
    return true;
  }
}

export const resume: CommandSpec<Options> = {
  usage: 'resume [name...]',
  summary: 'restart an ended session and continue its conversation',
  example: 'spinney resume --all',
  options: [
    option('--all', 'resume every stopped session, and then the backlog'),
    option('--interrupted', 'resume the sessions that a crash or a shutdown ended, and then the backlog'),
    option('--continue', 'tell each agent that was interrupted in the middle of a turn to go on'),
    option('--prompt <text>', "the agent's next prompt"),
    hostOption(),
  ],
  async run(invocation, { operands, options: { all, interrupted, continue: continues, prompt, host } }) {
    if ([all, interrupted, operands.length > 0].filter(Boolean).length !== 1)
      throw new SpinneyError(
        'usage',
        'Say which sessions to resume.',
        'Give either their names, --all or --interrupted.',
      );
    if (continues && prompt !== undefined)
      throw new SpinneyError('usage', '--continue gives a prompt of its own.', 'Leave out --continue or --prompt.');
    const client = await invocation.connect();
    const resumeOne = (session: string): Promise<SessionInfo> =>
      client.call('resume', { session, prompt, continues }, { host });
    const [only] = operands;
    if (only !== undefined && operands.length === 1) {
      const session = await resumeOne(only);
      return invocation.report(session, describeStart(session));
    }
    const listed = only === undefined ? (await client.call('list', {}, { host: host ?? null })).sessions : [];
    const names = [
      ...operands,
      ...listed.filter((session) => (all ? session.state === 'stopped' : session.interrupted)).map(fullName),
    ];
    await invocation.forEach(names, 'sessions', resumeOne, describeStart);
    // Last, so that the sessions have their places back first.
    const hasBacklog = only === undefined && (await resumeBacklog(client, host));
    if (names.length === 0 && !hasBacklog && !invocation.json)
      printProgress(`No session ${all ? 'is stopped' : 'was interrupted'}.`);
  },
};
