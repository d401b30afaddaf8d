import { describePoint } from '../../protocol/describe/checkpoints.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import { type CommandSpec, pointOptions } from '../command.ts';
import { describeStart } from './new.ts';

export const fork: CommandSpec<Point> = {
  usage: 'fork <name> [new]',
  summary: "copy a session's commits, uncommitted work and conversation into a new one",
  example: 'spinney fork fix-login fix-login-oauth --turn 2',
  options: pointOptions('start from'),
  async run(invocation, { operands: [session = '', name], options: { turn, checkpoint } }) {
    const forked = await invocation.callUntilInterrupted('fork', { session, name, turn, checkpoint });
    const point = describePoint({ turn, checkpoint });
    invocation.report(forked, describeStart(forked), ...(point ? [`It is a copy of ${session} at ${point}.`] : []));
  },
};
