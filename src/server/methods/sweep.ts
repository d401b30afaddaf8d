import { basename } from 'node:path';
import { bytesUnder } from '../../base/bulk.ts';
import { reportOf } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import type { SweepItem } from '../../protocol/model.ts';
import { hasWork, summariseWork } from '../../protocol/work.ts';
import { lockOn, problemWith } from '../../worktree/admin.ts';
import { Scratch } from '../../worktree/merge/scratch.ts';
import type { Worktree } from '../../worktree/records.ts';
import { workAtStake } from '../../worktree/remove.ts';
import { expire, findExpired } from '../../worktree/trash/expire.ts';
import { trashedFiles } from '../../worktree/trash/places.ts';
import { occupantsOf, removeWithSessions } from '../lifecycle.ts';
import { type Handler, type Request, withLock } from '../request.ts';
import type { Workspace } from '../workspace.ts';

/** Few, so that the agents keep their cores. */
const WORKTREES_AT_ONCE = 2;

type Verdict = Pick<SweepItem, 'removed' | 'reason'>;

/** Only worktrees in our own ledger are looked at, so one made by hand is never touched. It takes the lock only to remove. */
export const sweep: Handler<'sweep'> = async (request, { dryRun = false }) => {
  const { workspace, repository } = request;
  const { signal = request.signal } = repository;
  // It comes after all that was asked for before it.
  await withLock(request, async () => {});
  const trash = await sweepTrash(request, dryRun);
  const slots = new Queue(WORKTREES_AT_ONCE);
  const sweepWorktree = async (worktree: Worktree): Promise<SweepItem> => {
    const failed = (error: unknown): Verdict => ({ removed: false, reason: reportOf(error).message });
    const [bytes, verdict] = await Promise.all([
      bytesUnder([worktree.path], signal),
      judge(request, worktree, dryRun).catch(failed),
    ]);
    const outcome = verdict.removed && !dryRun ? await remove(request, worktree).catch(failed) : undefined;
    return { name: worktree.name, kind: 'worktree', bytes, ...(outcome && !outcome.removed ? outcome : verdict) };
  };
  const worktrees = await Promise.all(
    workspace.ledger.worktrees.map((each) => slots.run(() => sweepWorktree(each), signal)),
  );
  const scratches = worktrees.every(({ removed }) => removed) ? await sweepScratches(request, dryRun) : [];
  return { items: [...trash, ...worktrees, ...scratches] };
};

async function sweepTrash(request: Request, dryRun: boolean): Promise<SweepItem[]> {
  const { project, ledger } = request.workspace;
  const settings = await request.settings();
  const expired = await findExpired(ledger, settings);
  const items: SweepItem[] = [];
  for (const { entry, isEvicted } of expired) {
    const files = entry.kind === 'remove' && (await trashedFiles(project, entry));
    const reason = isEvicted
      ? `the trash is over ${settings.trashMegabytes} MB`
      : `in the trash for over ${settings.trashDays} days`;
    if (files)
      items.push({
        name: entry.worktree.name,
        kind: 'trash',
        removed: true,
        bytes: entry.bytes ?? (await bytesUnder([files])),
        reason,
      });
  }
  if (!dryRun)
    await withLock(request, ({ repository }) =>
      expire(
        repository,
        expired.map(({ entry }) => entry),
      ),
    );
  return items;
}

/** Their installs save the next check time, so they go only when there is nothing left to merge. */
async function sweepScratches(request: Request, dryRun: boolean): Promise<SweepItem[]> {
  const { project, merges, scratches } = request.workspace;
  const items: SweepItem[] = [];
  for (const { lastPath: path = '', slot } of await Scratch.all(project)) {
    const bytes = await bytesUnder([path]);
    if (!merges.isIdle || !scratches.isIdle) break;
    if (!dryRun) await scratches.hold(slot, async () => (await Scratch.open(project, slot)).remove());
    const reason = 'checks ran there, and there is nothing left to merge';
    items.push({ name: basename(path), kind: 'worktree', removed: true, bytes, reason });
  }
  return items;
}

function remove(asked: Request, worktree: Worktree): Promise<Verdict | { removed: true }> {
  return withLock(asked, async ({ workspace, repository }) => {
    if (workspace.lock.isClaimed(worktree.id)) return kept('another command is at work there');
    await repository.hold.claim(worktree.id);
    if (workspace.ledger.find(worktree.id) !== worktree) return { removed: true };
    if (isInUse(workspace, worktree)) return kept('a session is running there');
    return removeWithSessions(workspace, repository, worktree, { cause: 'sweep' });
  });
}

function kept(reason: string): Verdict {
  return { removed: false, reason };
}

function isInUse({ sessions }: Workspace, { id }: Worktree): boolean {
  return sessions.inWorktree(id).some(({ isRunning }) => isRunning);
}

async function judge({ workspace, repository }: Request, worktree: Worktree, dryRun: boolean): Promise<Verdict> {
  if (isInUse(workspace, worktree)) return kept('a session is running there');
  // Nothing runs there, so a lock of ours is stale.
  if (!dryRun) for (const session of workspace.sessions.inWorktree(worktree.id)) await workspace.updateLock(session);
  const problem = await problemWith(workspace.project, worktree);
  if (problem) return kept(problem);
  if ((await lockOn(workspace.project, worktree)) === 'foreign') return kept('someone else has locked it');
  const work = await workAtStake(repository, worktree);
  if (hasWork(work)) return kept(`it holds ${summariseWork(work)}`);
  const { reasonToKeep } = await occupantsOf(workspace, worktree);
  if (reasonToKeep) return kept(reasonToKeep);
  return {
    removed: true,
    reason: work.squashed ? 'its commits were squashed into its target' : 'it holds nothing that its target lacks',
  };
}
