import { basename } from 'node:path';
import { reportOf } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { bytesUnder } from '../../os/bulk-files.ts';
import type { SweepItem } from '../../protocol/sessions.ts';
import { hasWork, summariseWork } from '../../protocol/sessions.ts';
import { ScratchWorktree } from '../../worktree/merge/scratch-worktree.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import { expire, findExpired } from '../../worktree/remove/trash/expire.ts';
import { trashedFiles } from '../../worktree/remove/trash/trash.ts';
import type { Repository } from '../../worktree/repository.ts';
import { lockOn, problemWith } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Few, so that the agents keep their cores. */
const WORKTREES_AT_ONCE = 2;

type Verdict = Pick<SweepItem, 'removed' | 'reason'>;

export const sweep: Handler<'sweep'> = async (services, request, { dryRun = false }) => {
  const { sessions, lock, lifecycle } = services;
  const { store, signal = request.signal } = request.repository;
  // It comes after all that was asked for before it.
  await withLock(request, async () => {});
  const trash = await sweepTrash(request, dryRun);
  const queue = new Queue(WORKTREES_AT_ONCE);
  const failed = (error: unknown): Verdict => kept(reportOf(error).message);
  const sweepWorktree = async (worktree: Worktree): Promise<SweepItem> => {
    const [bytes, verdict] = await Promise.all([
      bytesUnder([worktree.path], signal),
      judge(services, request.repository, worktree, dryRun).catch(failed),
    ]);
    const outcome = verdict.removed && !dryRun ? await remove(worktree).catch(failed) : undefined;
    return { name: worktree.name, kind: 'worktree', bytes, ...(outcome && !outcome.removed ? outcome : verdict) };
  };
  const remove = (worktree: Worktree): Promise<Verdict | { removed: true }> =>
    withLock(request, async ({ repository }) => {
      if (lock.isClaimed(worktree.id)) return kept('another command is at work there');
      await repository.locks.claim(worktree.id);
      if (store.find(worktree.id) !== worktree) return { removed: true };
      return keptIfRunning(sessions, worktree) ?? lifecycle.remove(repository, worktree, { cause: 'sweep' });
    });
  // Only worktrees in our own store are looked at, so one made by hand is never touched.
  const worktrees = await Promise.all(store.worktrees.map((each) => queue.run(() => sweepWorktree(each), signal)));
  const isAllGone = worktrees.every(({ removed }) => removed);
  const scratch = isAllGone ? await sweepScratches(services, dryRun) : [];
  return { items: [...trash, ...worktrees, ...scratch, ...(await services.spares.sweep(dryRun))] };
};

async function sweepTrash(caller: Caller, dryRun: boolean): Promise<SweepItem[]> {
  const { project, store } = caller.repository;
  const settings = await caller.settings();
  const expired = await findExpired(store, settings);
  const items: SweepItem[] = [];
  for (const { entry, isEvicted } of expired) {
    const files = entry.kind === 'remove' && (await trashedFiles(project, entry));
    if (!files) continue;
    const reason = isEvicted
      ? `the trash is over ${settings.trashMegabytes} MB`
      : `in the trash for over ${settings.trashDays} days`;
    const bytes = entry.bytes ?? (await bytesUnder([files]));
    items.push({ name: entry.worktree.name, kind: 'trash', removed: true, bytes, reason });
  }
  const entries = expired.map(({ entry }) => entry);
  if (!dryRun) await withLock(caller, ({ repository }) => expire(repository, entries));
  return items;
}

/** Their installs save the next check time, so they go only when there is nothing left to merge. */
async function sweepScratches(
  services: Uses<'project' | 'merges' | 'scratches'>,
  dryRun: boolean,
): Promise<SweepItem[]> {
  const { project, merges, scratches } = services;
  const items: SweepItem[] = [];
  for (const { lastPath: path = '', slot } of await ScratchWorktree.all(project)) {
    const bytes = await bytesUnder([path]);
    if (!merges.isIdle || !scratches.isIdle) break;
    if (!dryRun) await scratches.hold(slot, async () => (await ScratchWorktree.open(project, slot)).remove());
    const reason = 'checks ran there, and there is nothing left to merge';
    items.push({ name: basename(path), kind: 'worktree', removed: true, bytes, reason });
  }
  return items;
}

function kept(reason: string): Verdict {
  return { removed: false, reason };
}

function keptIfRunning(sessions: Sessions, { id }: Worktree): Verdict | undefined {
  return sessions.inWorktree(id).some(({ isRunning }) => isRunning) ? kept('a session is running there') : undefined;
}

async function judge(
  { sessions, lifecycle }: Uses<'sessions' | 'lifecycle'>,
  repository: Repository,
  worktree: Worktree,
  dryRun: boolean,
): Promise<Verdict> {
  const running = keptIfRunning(sessions, worktree);
  if (running) return running;
  // Nothing runs there, so a lock of ours is stale.
  if (!dryRun) for (const session of sessions.inWorktree(worktree.id)) await lifecycle.updateGitLock(session);
  if (worktree.adopted) return kept('it was adopted');
  const problem = await problemWith(repository.project, worktree);
  if (problem) return kept(problem);
  if ((await lockOn(repository.project, worktree)) === 'foreign') return kept('someone else has locked it');
  const work = await workAtStake(repository, worktree);
  if (hasWork(work)) return kept(`it holds ${summariseWork(work)}`);
  const { reasonToKeep } = await lifecycle.occupantsOf(worktree);
  if (reasonToKeep) return kept(reasonToKeep);
  const reason = work.squashed ? 'its commits were squashed into its target' : 'it holds nothing that its target lacks';
  return { removed: true, reason };
}
