import { reportOf } from '../../base/errors.ts';
import type { CollectResult } from '../../protocol/family.ts';
import type { MergeResult } from '../../protocol/landing.ts';
import { adoptLanded } from '../../worktree/merge/adopt.ts';
import type { BuildOrder } from '../../worktree/merge/build.ts';
import type { Landed } from '../../worktree/merge/land.ts';
import { othersOf } from '../../worktree/merge/landed.ts';
import { type Outcome, reasonToRefuse } from '../../worktree/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { endProcesses, removeWithSessions, stopSession } from '../lifecycle.ts';
import type { Request } from '../request.ts';
import { remainsOf, withRemains } from './remains.ts';

/** A merge whose target has moved. It has no `landing` if the target already had it all. */
export interface Merged extends Partial<Landed> {
  name: string;
  order: BuildOrder;
  /** The submodules whose commits came along. */
  submodules: string[];
  /** Why the worktree is not even to be stopped, if it is not. */
  reasonToKeep?: string;
}

/** The work has landed by now, so no failure here fails the merge, and no cancel stops it. */
export async function cleanUp(asked: Request, merged: Merged | CollectResult): Promise<MergeResult> {
  if ('collected' in merged) return merged;
  const request = { ...asked, repository: { ...asked.repository, signal: undefined } };
  const { workspace, repository } = request;
  const { name, order, landing, files = [], submodules, reasonToKeep } = merged;
  const { worktree, work, target } = order;
  const report = (error: unknown): void => workspace.log.error(`cleaning up ${name}`, error);
  const keep = (error: unknown): Outcome => {
    report(error);
    return { removed: false, reason: `it could not be removed (${reportOf(error).message})` };
  };
  const remains = await remainsOf(repository, worktree, work);
  const outcome: Outcome = reasonToKeep
    ? { removed: false, reason: reasonToKeep }
    : await remove(request, merged).catch(keep);
  const result = {
    name,
    target: target.name,
    commit: landing?.after ?? null,
    files,
    ...(submodules.length > 0 && { submodules }),
  };
  const undo = landing?.id ?? null;
  if (outcome.removed)
    return { ...result, ...withRemains(remains, outcome.leftOut), kept: null, undo: outcome.undo ?? undo };
  const adopt = async (held: Repository): Promise<unknown> => {
    await held.hold.claim(worktree.id);
    return landing && adoptLanded(held, worktree, landing, work);
  };
  await workspace.lock.mutate(repository, adopt).catch(report);
  return { ...result, ...withRemains(remains), kept: outcome.reason, undo };
}

async function remove({ workspace, repository }: Request, { order, landing }: Merged): Promise<Outcome> {
  const { ledger, lock } = workspace;
  const { worktree, work } = order;
  const sessions = workspace.sessions.inWorktree(worktree.id);
  const refusal = sessions.some(({ isAlive }) => isAlive) && (await reasonToRefuse(repository, worktree));
  if (refusal) return { removed: false, reason: refusal };
  await Promise.all(sessions.map((session) => endProcesses(workspace, session)));
  return lock.mutate(repository, async (held) => {
    await held.hold.claim(worktree.id);
    if (!ledger.find(worktree.id)) return { removed: true, undo: null, note: null, leftOut: [] };
    if (!landing || ledger.landings.some(({ id }) => id === landing.id))
      return removeWithSessions(workspace, held, worktree, {
        cause: 'merge',
        work,
        floor: landing && othersOf(landing),
      });
    for (const session of sessions) await stopSession(workspace, session);
    return { removed: false, reason: 'the merge has been undone' };
  });
}
