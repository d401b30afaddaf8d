import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { describeStart } from './new.ts';

export function describeResumed(count: number): string {
  return count > 0
    ? `The backlog goes on, with ${plural(count, 'task')}.`
    : 'No queued task is paused or has failed to start.';
}

export const start: CommandSpec<OnHost & { resume?: boolean }> = {
  usage: 'start [name...]',
  summary: 'start queued tasks now, however many sessions are at work',
  example: 'spinney start fix-login',
  options: [
    option('--resume', 'instead, continue a paused backlog, and retry tasks that failed to start'),
    hostOption(),
  ],
  async run(invocation, { operands, options: { resume = false, host } }) {
    if (resume === operands.length > 0)
      throw new SpinneyError('usage', 'Say which queued tasks to start.', 'Give either their names or --resume.');
    if (resume) {
      const result = await invocation.call('resumeBacklog', {}, { host });
      return invocation.report(result, describeResumed(result.resumed));
    }
    const startOne = (session: string): Promise<SessionInfo> =>
      invocation.callUntilInterrupted('startQueued', { session }, { host });
    await invocation.forEach(operands, 'sessions', startOne, describeStart);
  },
};
