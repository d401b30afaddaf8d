import { describeSize } from '../../protocol/describe/checkpoints.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { CommandSpec } from '../command.ts';
import { printWarning } from '../output.ts';

export const checkpoint: CommandSpec = {
  usage: 'checkpoint <name>',
  summary: "save a session's worktree now, to return to later",
  example: 'spinney checkpoint fix-login',
  async run(invocation, { operands: [session = ''] }) {
    const saved = await invocation.call('checkpoint', { session });
    const { id, isNew, leftOut } = saved;
    const name = fullName(saved);
    invocation.report(
      saved,
      isNew
        ? `Saved checkpoint ${id} of ${name} (${describeSize(saved)}).`
        : `${name} is still as in checkpoint ${id}.`,
      `To return to it: spinney rewind ${name} --checkpoint ${id}`,
    );
    for (const { path, reason } of invocation.json ? [] : leftOut) printWarning(`Not saved: ${path} is ${reason}.`);
  },
};
