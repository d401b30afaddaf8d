import { partition, sumBy } from 'es-toolkit';
import type { Git } from '../../../git/git.ts';
import { ObjectStore } from '../../../git/object-store.ts';
import { branchRef } from '../../../git/refs.ts';
import { projectTarget, tipCommits } from '../../../git/target.ts';
import type { Repository } from '../../repository.ts';
import type { JournalEntry, Landing, Removal } from '../../store/records.ts';
import { byTime, bytesOf, isTrashed, type WorktreeStore } from '../../store/worktree-store.ts';
import { deleteKept } from './trash.ts';

export const DAY_MS = 24 * 60 * 60 * 1000;
const MB = 1024 * 1024;
/** Each save writes the whole journal. Beyond the first number of spare entries, all but the second go to the archive. */
const MAX_SPARE_ENTRIES = 48;
const RECENT_ENTRIES = 16;

export interface TrashLimits {
  trashDays: number;
  trashMegabytes: number;
}

interface Expiry {
  entry: Removal | Landing;
  /** It goes early, to make room. */
  isEvicted: boolean;
}

function isSettled(entry: JournalEntry): entry is Removal | Landing {
  return isTrashed(entry) || (entry.kind === 'merge' && !entry.underWay);
}

/**
 * Work that has landed goes first, the oldest of it first. Of work that has not, the largest goes first, so that
 * little of it is lost. The latest entry always stays, and none goes for the sake of one that can never fit.
 */
function evictable(entries: JournalEntry[], limitBytes: number): Removal[] {
  const sized = entries.filter(isTrashed).filter(({ bytes, isUnbounded }) => bytes && !isUnbounded);
  const removals = sized.sort(byTime);
  const latestBytes = removals.pop()?.bytes ?? 0;
  let excess = bytesOf(removals) + (latestBytes > limitBytes ? 0 : latestBytes) - limitBytes;
  const [discards, landed] = partition(removals, ({ cause }) => cause === 'discard');
  discards.sort((one, other) => (other.bytes ?? 0) - (one.bytes ?? 0));
  return [...landed, ...discards].filter(({ bytes = 0 }) => {
    excess -= bytes;
    return excess + bytes > 0;
  });
}

/** What is past the trash's limits. Those entries are then in the journal. */
export async function findExpired(store: WorktreeStore, { trashDays, trashMegabytes }: TrashLimits): Promise<Expiry[]> {
  const sinceMs = Date.now() - trashDays * DAY_MS;
  const isOld = (entry: JournalEntry): boolean => isSettled(entry) && Date.parse(entry.time) < sinceMs;
  await store.recall(isOld, ({ oldestMs }) => oldestMs < sinceMs);
  const archived = sumBy(await store.pages(), ({ bytes }) => bytes);
  const limitBytes = trashMegabytes * MB;
  const isOver = archived + bytesOf(store.journal) > limitBytes;
  const current = isOver ? (await store.everything()).filter((entry) => !isOld(entry)) : [];
  const evicted = new Set(evictable(current, limitBytes).map(({ id }) => id));
  if (evicted.size > 0) await store.recall(({ id }) => evicted.has(id));
  return store.journal
    .filter(isSettled)
    .filter((entry) => isOld(entry) || evicted.has(entry.id))
    .map((entry) => ({ entry, isEvicted: !isOld(entry) }));
}

/** Deletes these for good. An entry that an undo has taken or changed meanwhile is passed over. */
export async function expire(repository: Repository, entries: (Removal | Landing)[]): Promise<void> {
  const { project, store, git, locks } = repository;
  const worktreeIds = entries.filter(isTrashed).map(({ worktree }) => worktree.id);
  await locks.claim(...worktreeIds.filter((id) => !store.find(id)));
  const current = new Set(store.journal);
  const going = entries.filter((entry) => current.has(entry));
  if (going.length === 0) return;
  const purging = going.filter(isTrashed).map((entry): Removal => ({ ...entry, phase: 'purging' }));
  await store.rewrite(going, purging);
  const gone: JournalEntry[] = [];
  await locks.unlocked(async () => {
    for (const entry of going) {
      const deleting = isTrashed(entry) ? deleteKept(repository, entry) : new ObjectStore(project, git).drop(entry.id);
      // What cannot be deleted now, each later server tries again.
      await deleting.then(() => gone.push(entry)).catch(() => {});
    }
  });
  await store.rewrite(gone, []);
}

/** The commits on sessions' branches that the project's target lacks. */
async function sessionsCommits(git: Git, { worktrees }: WorktreeStore): Promise<string[]> {
  if (worktrees.length === 0) return [];
  const branches = worktrees.map(({ branch }) => branchRef(branch));
  const lasting = await tipCommits(git, await projectTarget(git));
  return git.lines(['rev-list', '--ignore-missing', ...branches, '--not', ...lasting, '--']);
}

/** Moves to the archive the older entries that no worktree depends on. */
export async function archiveOld({ project, git, store }: Repository, isBusy: (id: string) => boolean): Promise<void> {
  if (store.journal.length <= MAX_SPARE_ENTRIES) return;
  const isLive = (id?: string | null): boolean => !!id && (store.find(id) !== undefined || isBusy(id));
  const hasChildren = store.worktrees.some(({ inherited }) => inherited);
  const spare = store.journal.filter(isSettled).filter((entry) => {
    const { id, collected } = entry.worktree;
    if (isLive(id) || isLive(collected?.into.worktree) || (collected?.into.worktree === null && hasChildren))
      return false;
    return entry.kind === 'merge' || entry.bytes !== undefined;
  });
  if (spare.length <= MAX_SPARE_ENTRIES) return;
  // A session that has the originals of a squash needs its entry, to know that they have landed.
  const held = new Set(project.hasGit ? await sessionsCommits(git, store) : []);
  const old = spare.sort(byTime).slice(0, -RECENT_ENTRIES);
  await store.moveToArchive(old.filter((entry) => entry.kind !== 'merge' || !held.has(entry.copied?.first ?? '')));
}
