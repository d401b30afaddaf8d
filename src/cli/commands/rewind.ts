import { describePoint, describeRewind } from '../../protocol/describe/checkpoints.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import { type CommandSpec, option, pointOptions } from '../command.ts';
import { howToResume } from './resume.ts';

export const rewind: CommandSpec<Point & { filesOnly?: boolean }> = {
  usage: 'rewind <name>',
  summary: 'put files and conversation back to before the last turn, or to any other',
  example: 'spinney rewind fix-login --turn 2',
  options: [
    ...pointOptions('go to'),
    option('--files-only', 'keep the conversation, and tell the agent what happened'),
  ],
  async run(invocation, { operands: [session = ''], options: { turn, checkpoint, filesOnly } }) {
    const result = await invocation.call('rewind', { session, turn, checkpoint, filesOnly });
    const done = describeRewind(result, describePoint({ turn, checkpoint }));
    invocation.report(result, done, `To take that back: spinney undo ${result.rewind.undo}`, ...howToResume(result));
  },
};
