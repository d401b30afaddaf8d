import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { describeSpared } from '../../os/processes/users-programs.ts';
import { hasWork, summariseWork } from '../../protocol/sessions/work.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import { isNonGit } from '../../worktree/store/records.ts';
import { ACTION } from '../process/lock.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';
import { noteIrreversible } from '../undo/history-items.ts';

export const discard: Handler<'discard'> = ({ sessions, lifecycle, log }, request, { session: nameOrId, confirmed }) =>
  withLock(request, async ({ repository }) => {
    const session = await sessions.claim(repository, nameOrId, ACTION + newId());
    const { name } = session.record;
    const { worktree } = session;
    if (!worktree || !sessions.isLastInWorktree(session)) {
      const spared = await repository.locks.unlocked(() => lifecycle.endProcesses(session));
      session.record.discarded = { time: new Date().toISOString(), by: repository.asker };
      await lifecycle.closePane(session);
      return { name, undo: session.record.id, note: describeSpared(spared) ?? null };
    }

    // The removal routine checks this too, but only after stopping the agent. A refusal should leave it running.
    const work = confirmed ? undefined : await repository.locks.unlocked(() => workAtStake(repository, worktree));
    if (work && hasWork(work)) {
      const next = isNonGit(worktree) ? 'To discard it anyway' : 'Merge it, or discard it anyway';
      const hint = `${next}: spinney discard ${name} --yes`;
      throw new SpinneyError('has-work', `${name} holds ${summariseWork(work)}.`, hint);
    }
    const outcome = await lifecycle.remove(repository, worktree, { cause: 'discard', confirmed });
    if (!outcome.removed) {
      throw new SpinneyError('kept', `${name} was kept: ${outcome.reason}.`, 'See to that, then discard it again.');
    }
    if (!outcome.undo) await noteIrreversible(repository, `discard ${name}`);
    log.info(`discarded ${name}`);
    return { name, undo: outcome.undo, note: outcome.note };
  });
