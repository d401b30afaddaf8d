import { SpinneyError } from '../../base/errors.ts';
import { hasWork, summariseWork } from '../../protocol/work.ts';
import { describeSpared } from '../../sessions/users-programs.ts';
import { isOpaque } from '../../worktree/records.ts';
import { workAtStake } from '../../worktree/remove.ts';
import { closePane, endProcesses, removeWithSessions } from '../lifecycle.ts';
import type { Handler } from '../request.ts';

export const discard: Handler<'discard'> = (request, { session: nameOrId, confirmed }) => {
  const { workspace, repository } = request;
  return request.enqueue(async () => {
    const session = workspace.requireSession(nameOrId);
    const { name } = session.record;
    const worktree = workspace.worktreeOf(session);
    if (!worktree || !workspace.isLastInWorktree(session)) {
      const spared = await endProcesses(workspace, session);
      await closePane(workspace, session);
      return { name, undo: null, note: describeSpared(spared) ?? null };
    }

    // The removal routine checks this too, but only after stopping the agent. A refusal should leave it running.
    const work = confirmed ? undefined : await workAtStake(repository, worktree);
    if (work && hasWork(work)) {
      const next = isOpaque(worktree) ? 'To discard it anyway' : 'Merge it, or discard it anyway';
      const hint = `${next}: spinney discard ${name} --yes`;
      throw new SpinneyError('has-work', `${name} holds ${summariseWork(work)}.`, hint);
    }
    const outcome = await removeWithSessions(workspace, repository, worktree, { cause: 'discard', confirmed });
    if (!outcome.removed) {
      throw new SpinneyError('kept', `${name} was kept: ${outcome.reason}.`, 'See to that, then discard it again.');
    }
    workspace.log.info(`discarded ${name}`);
    return { name, undo: outcome.undo, note: outcome.note };
  });
};
