import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { hasWork, summariseWork } from '../../protocol/work.ts';
import { describeSpared } from '../../sessions/users-programs.ts';
import { isOpaque } from '../../worktree/records.ts';
import { workAtStake } from '../../worktree/remove.ts';
import { DEED } from '../claims.ts';
import { noteIrreversible } from '../deeds.ts';
import { closePane, endProcesses, removeWithSessions } from '../lifecycle.ts';
import { type Handler, withLock } from '../request.ts';

export const discard: Handler<'discard'> = (asked, { session: nameOrId, confirmed }) => {
  return withLock(asked, async (request) => {
    const { workspace, repository } = request;
    const session = await request.workspace.sessions.claim(request.repository, nameOrId, DEED + newId());
    const { name } = session.record;
    const { worktree } = session;
    if (!worktree || !workspace.sessions.isLastInWorktree(session)) {
      const spared = await repository.hold.unlocked(() => endProcesses(workspace, session));
      session.record.discarded = { time: new Date().toISOString(), by: repository.asker };
      await closePane(workspace, session);
      return { name, undo: session.record.id, note: describeSpared(spared) ?? null };
    }

    // The removal routine checks this too, but only after stopping the agent. A refusal should leave it running.
    const work = confirmed ? undefined : await repository.hold.unlocked(() => workAtStake(repository, worktree));
    if (work && hasWork(work)) {
      const next = isOpaque(worktree) ? 'To discard it anyway' : 'Merge it, or discard it anyway';
      const hint = `${next}: spinney discard ${name} --yes`;
      throw new SpinneyError('has-work', `${name} holds ${summariseWork(work)}.`, hint);
    }
    const outcome = await removeWithSessions(workspace, repository, worktree, { cause: 'discard', confirmed });
    if (!outcome.removed) {
      throw new SpinneyError('kept', `${name} was kept: ${outcome.reason}.`, 'See to that, then discard it again.');
    }
    if (!outcome.undo) await noteIrreversible(request, `discard ${name}`);
    workspace.log.info(`discarded ${name}`);
    return { name, undo: outcome.undo, note: outcome.note };
  });
};
