import { Option } from 'commander';
import { reportOf } from '../../base/errors.ts';
import { describeUndo } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { UndoResult } from '../../protocol/methods/landing.ts';
import { hasEnded } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printWarning } from '../output.ts';

/** A worktree that is asked for by its id comes back even if its merge has to stay. */
async function takeBack(invocation: Invocation, id: string | undefined, aim: OnHost): Promise<UndoResult> {
  try {
    return await invocation.callUntilInterrupted('undo', { id, merge: 'take-back' }, aim);
  } catch (error) {
    const { code, message, hint } = reportOf(error);
    if (code !== 'target-moved' || !id) throw error;
    const result = await invocation
      .callUntilInterrupted('undo', { id, merge: 'leave' }, aim)
      .catch(() => Promise.reject(error));
    printWarning(message, hint);
    return result;
  }
}

export const undo: CommandSpec<{ revert?: boolean; worktreeOnly?: boolean } & OnHost> = {
  usage: 'undo [id]',
  summary: 'undo the last merge or discard, or an entry from "spinney history"',
  example: 'spinney undo',
  options: [
    new Option('--revert', 'add a commit that reverts the merge, instead of moving the branch back'),
    new Option('--worktree-only', 'restore the worktree and leave the merge in place').conflicts('revert'),
    hostOption(),
  ],
  async run(invocation, { operands: [id], options: { revert, worktreeOnly, host } }) {
    const result =
      revert || worktreeOnly
        ? await invocation.callUntilInterrupted('undo', { id, merge: revert ? 'revert' : 'leave' }, { host })
        : await takeBack(invocation, id, { host });
    const { path, state } = result;
    const name = fullName(result);
    const lines = hasEnded(state)
      ? [`${name} is back in ${path}`, `Start it again with: spinney resume ${name}`]
      : [`${name} still has its work, in ${path}`];
    invocation.report(result, ...[describeUndo(result) ?? [], lines].flat());
  },
};
