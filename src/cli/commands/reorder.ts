import { SpinneyError } from '../../base/errors.ts';
import { MAX_QUEUED } from '../../base/limits.ts';
import type { CommandSpec } from '../command.ts';
import { describeStart } from './new.ts';

const POSITIONS = new Map([
  ['first', 1],
  ['last', MAX_QUEUED],
]);

export const reorder: CommandSpec = {
  usage: 'reorder <name> <first|last|N>',
  summary: 'move a queued task to another position in the backlog',
  example: 'spinney reorder fix-login first',
  async run(invocation, { operands: [session = '', typed = ''] }) {
    const position = /^[1-9]\d{0,8}$/.test(typed) ? Number(typed) : POSITIONS.get(typed);
    if (position === undefined)
      throw new SpinneyError('usage', `"${typed}" is not a position.`, 'Give "first", "last" or a number from 1.');
    const moved = await invocation.call('moveQueued', { session, position });
    invocation.report(moved, describeStart(moved));
  },
};
