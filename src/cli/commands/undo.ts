import { reportOf } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { describeUndo } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { UndoResult } from '../../protocol/methods/landing.ts';
import { hasEnded } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { printWarning } from '../output.ts';
import { describeStart } from './new.ts';
import { howToResume } from './resume.ts';

type Undo = (merge: Params<'undo'>['merge']) => Promise<UndoResult>;

/** A worktree that is asked for by its id comes back even if its merge has to stay. */
async function takeBack(undoWith: Undo, id?: string): Promise<UndoResult> {
  try {
    return await undoWith('take-back');
  } catch (error) {
    const { code, message, hint } = reportOf(error);
    if (code !== 'target-moved' || !id) throw error;
    const result = await undoWith('leave').catch(() => Promise.reject(error));
    printWarning(message, hint);
    return result;
  }
}

function describePlace(result: UndoResult): string[] {
  const { path, state, undone } = result;
  const name = fullName(result);
  if (result.queued) return [describeStart(result)];
  if (undone) return undone.saved ? [`To return to that: spinney rewind ${name} --checkpoint ${undone.saved}`] : [];
  return [hasEnded(state) ? `${name} is back in ${path}` : `${name} still has its work, in ${path}`];
}

export const undo: CommandSpec<{ revert?: boolean; worktreeOnly?: boolean } & OnHost> = {
  usage: 'undo [id]',
  summary: 'undo the last merge, discard, rewind or revert, or an entry from "spinney history"',
  example: 'spinney undo',
  options: [
    option('--revert', 'add a commit that reverts the merge, instead of moving the branch back'),
    option('--worktree-only', 'restore the worktree and leave the merge in place').conflicts('revert'),
    hostOption(),
  ],
  async run(invocation, { operands: [id], options: { revert, worktreeOnly, host } }) {
    const undoWith: Undo = (merge) => invocation.callUntilInterrupted('undo', { id, merge }, { host });
    const chosen = revert ? 'revert' : 'leave';
    const result = await (revert || worktreeOnly ? undoWith(chosen) : takeBack(undoWith, id));
    invocation.report(result, ...[describeUndo(result) ?? [], describePlace(result), howToResume(result)].flat());
  },
};
