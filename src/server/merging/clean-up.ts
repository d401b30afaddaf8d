import { reportOf } from '../../base/errors.ts';
import { changedFiles } from '../../git/trees.ts';
import type { CollectResult } from '../../protocol/family.ts';
import type { MergeResult } from '../../protocol/landing.ts';
import { adoptLanded } from '../../worktree/merge/adopt.ts';
import type { BuildOrder } from '../../worktree/merge/build.ts';
import type { Landing } from '../../worktree/records.ts';
import { type Outcome, reasonToRefuse } from '../../worktree/remove.ts';
import { endProcesses, removeWithSessions, stopSession } from '../lifecycle.ts';
import type { Request } from '../request.ts';

export interface Landed {
  name: string;
  order: BuildOrder;
  /** None if the target already had it all. */
  landing?: Landing;
  /** Why the worktree is not even to be stopped, if it is not. */
  reasonToKeep?: string;
}

/** The work has landed by now, so no failure here fails the merge. */
export async function cleanUp(request: Request, landed: Landed | CollectResult): Promise<MergeResult> {
  if ('collected' in landed) return landed;
  const { workspace, repository } = request;
  const { name, order, landing, reasonToKeep } = landed;
  const { worktree, snapshot, target } = order;
  const report = (error: unknown): void => workspace.log.error(`cleaning up ${name}`, error);
  const keep = (error: unknown): Outcome => {
    report(error);
    return { removed: false, reason: `it could not be removed (${reportOf(error).message})` };
  };
  const [files, outcome] = await Promise.all([
    landing && changedFiles(repository.git, landing.before, landing.after).catch(report),
    reasonToKeep ? ({ removed: false, reason: reasonToKeep } as const) : remove(request, landed).catch(keep),
  ]);
  const result = { name, target: target.name, commit: landing?.after ?? null, files: files ?? [] };
  const undo = landing?.id ?? null;
  if (outcome.removed) return { ...result, kept: null, leftOut: outcome.leftOut, undo: outcome.undo ?? undo };
  if (landing) await workspace.queue.run(() => adoptLanded(repository, worktree, landing, snapshot)).catch(report);
  return { ...result, kept: outcome.reason, leftOut: [], undo };
}

async function remove({ workspace, repository }: Request, { order, landing }: Landed): Promise<Outcome> {
  const { ledger, queue } = workspace;
  const { worktree, snapshot } = order;
  const sessions = workspace.sessions.inWorktree(worktree.id);
  const refusal = sessions.some(({ isAlive }) => isAlive) && (await reasonToRefuse(repository, worktree));
  if (refusal) return { removed: false, reason: refusal };
  // Programs take their time to end, and the next merge should not wait for that.
  await Promise.all(sessions.map((session) => endProcesses(workspace, session)));
  return queue.run(async () => {
    if (!ledger.find(worktree.id)) return { removed: true, undo: null, note: null, leftOut: [] };
    if (!landing || ledger.landings.some(({ id }) => id === landing.id))
      return removeWithSessions(workspace, repository, worktree, { cause: 'merge', ...snapshot });
    for (const session of sessions) await stopSession(workspace, session);
    return { removed: false, reason: 'the merge has been undone' };
  });
}
