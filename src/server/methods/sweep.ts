import { basename } from 'node:path';
import { reportOf } from '../../base/errors.ts';
import { bytesUnder } from '../../base/walk.ts';
import type { SweepItem } from '../../protocol/model.ts';
import { hasWork, summariseWork } from '../../protocol/work.ts';
import { lockOn, problemWith } from '../../worktree/admin.ts';
import { Scratch } from '../../worktree/merge/scratch.ts';
import type { Worktree } from '../../worktree/records.ts';
import { workAtStake } from '../../worktree/remove.ts';
import { emptyFromTrash, expiredTrash, trashedFiles } from '../../worktree/trash.ts';
import { occupantsOf, removeWithSessions } from '../lifecycle.ts';
import type { Handler, Request } from '../request.ts';

/** Only worktrees in our own ledger are looked at, so one made by hand is never touched. */
export const sweep: Handler<'sweep'> = (request, { dryRun = false }) => {
  const { workspace, repository } = request;
  return request.enqueue(async () => {
    const items: SweepItem[] = [];
    const { trashDays } = await request.settings();
    for (const removal of expiredTrash(workspace.ledger, trashDays)) {
      const files = await trashedFiles(workspace.project, removal);
      const reason = `in the trash for over ${trashDays} days`;
      if (files)
        items.push({
          name: removal.worktree.name,
          kind: 'trash',
          removed: true,
          bytes: await bytesUnder(files),
          reason,
        });
      if (!dryRun) await emptyFromTrash(repository, removal);
    }
    for (const worktree of workspace.ledger.worktrees) {
      const bytes = await bytesUnder(worktree.path);
      const verdict = await sweepOne(request, worktree, dryRun).catch((error: unknown) => ({
        removed: false,
        reason: reportOf(error).message,
      }));
      items.push({ name: worktree.name, kind: 'worktree', bytes, ...verdict });
    }
    const isLast = items.every(({ kind, removed }) => kind !== 'worktree' || removed);
    return { items: [...items, ...(isLast ? await sweepScratch(request, dryRun) : [])] };
  });
};

/** Its installs save the next check time, so it goes only when there is nothing left to merge. */
async function sweepScratch({ workspace }: Request, dryRun: boolean): Promise<SweepItem[]> {
  const scratch = await Scratch.open(workspace.project);
  const path = scratch.lastPath;
  if (!path || !workspace.merges.isIdle) return [];
  const bytes = await bytesUnder(path);
  if (!dryRun) await scratch.remove();
  const reason = 'checks ran there, and there is nothing left to merge';
  return [{ name: basename(path), kind: 'worktree', removed: true, bytes, reason }];
}

async function sweepOne(
  { workspace, repository }: Request,
  worktree: Worktree,
  dryRun: boolean,
): Promise<Pick<SweepItem, 'removed' | 'reason'>> {
  const kept = (reason: string): { removed: false; reason: string } => ({ removed: false, reason });
  const sessions = workspace.sessions.inWorktree(worktree.id);
  if (sessions.some((session) => session.isRunning)) return kept('a session is running there');
  // Nothing runs there, so a lock of ours is stale.
  if (!dryRun) for (const session of sessions) await workspace.updateLock(session);
  const problem = await problemWith(workspace.project, worktree);
  if (problem) return kept(problem);
  if ((await lockOn(workspace.project, worktree)) === 'foreign') return kept('someone else has locked it');
  const work = await workAtStake(repository, worktree);
  if (hasWork(work)) return kept(`it holds ${summariseWork(work)}`);
  const { reasonToKeep } = await occupantsOf(workspace, worktree);
  if (reasonToKeep) return kept(reasonToKeep);
  const outcome = dryRun ? undefined : await removeWithSessions(workspace, repository, worktree, { cause: 'sweep' });
  if (outcome && !outcome.removed) return outcome;
  return {
    removed: true,
    reason: work.squashed ? 'its commits were squashed into its target' : 'it holds nothing that its target lacks',
  };
}
