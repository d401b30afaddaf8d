import { SpinneyError } from '../../base/errors.ts';
import { ObjectStore } from '../../git/object-store.ts';
import type { Params } from '../../protocol/api.ts';
import type { UndoResult } from '../../protocol/landing/methods.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import { forgetCollection, takeCollectionBack } from '../../worktree/children/collect.ts';
import { type Moved, TARGETS } from '../../worktree/merge/move-target.ts';
import { isInTarget } from '../../worktree/merge/past-merges.ts';
import { migrateRecord, migrateRef } from '../../worktree/recovery/migrate.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Collection, JournalEntry, Landing, Removal, Worktree } from '../../worktree/store/records.ts';
import { prepareRestore, type Restored, restoreWorktree } from '../../worktree/undo/restore.ts';
import type { UndoEntry } from '../../worktree/undo/undo-entries.ts';
import { finishUndo, requirePlaceFor, revertMerge, takeMergeBack } from '../../worktree/undo/undo-merge.ts';
import type { Merger } from '../merge/merger.ts';
import { ACTION, type Lock, UNDO } from '../process/lock.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { giveStoppedSession } from '../sessions/lifecycle.ts';
import { freeName, isNameTaken, renameWorktree } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { type HistoryItem, historyItemsAmong } from './history.ts';

interface Undone extends Restored, Moved {
  merge: UndoResult['merge'];
  warning?: string;
}

export const undo: Handler<'undo'> = async ({ sessions, lock, housekeeping, merger, status }, request, params) => {
  const { session, merge, runHook } = await withLock(request, async (held) => {
    const { repository } = held;
    const item = await claimItem(sessions, lock, repository, params);
    if ('pane' in item)
      return { session: await reopenPane(sessions, repository, item.pane), merge: null, runHook: undefined };
    const undone = await undoEntry(sessions, merger, repository, item, params.merge).catch(async (error: unknown) => {
      // It may have been made whole in the trash.
      await housekeeping.afterRemoval({ ...repository, signal: undefined }, item.removal?.id ?? null);
      throw error;
    });
    return { ...undone, session: await giveSession(sessions, held, item.worktree, undone) };
  });
  await runHook?.(request.repository.signal);
  return { ...(await status.describeNow(request.repository, session)), merge };
};

/** What must be claimed to take work back out of its target. */
function placesOf({ store }: Repository, { landing, collection }: Partial<UndoEntry>): (string | null | undefined)[] {
  const holder = store.worktrees.find(({ branch }) => branch === landing?.target)?.id;
  return landing || collection ? [holder ?? collection?.into.worktree, TARGETS] : [];
}

/** Chooses what to undo, and claims its worktree. */
async function claimItem(
  sessions: Sessions,
  lock: Lock,
  repository: Repository,
  params: Params<'undo'>,
): Promise<HistoryItem> {
  const { store, locks } = repository;
  await locks.claim(UNDO, ...lock.claimsOf(ACTION));
  for (let claimed: string | undefined; ; ) {
    const item = choose(repository, historyItemsAmong(sessions, await store.everything()), params);
    const id = 'pane' in item ? item.pane.worktreeId : item.worktree.id;
    if (claimed === (id ?? item.id)) {
      // A squash's entry tells a session that comes back that its work has landed.
      const isRelated = (entry: JournalEntry): boolean =>
        entry.worktree.id === id || (entry.kind === 'merge' && !!entry.copied && !!id && !!entry.sharers?.includes(id));
      await store.recall(isRelated);
      return historyItemsAmong(sessions, store.journal).find((each) => each.id === item.id) ?? item;
    }
    const { removal, ...rest } = 'pane' in item ? ({} as Partial<UndoEntry>) : item;
    // While this waits, the entry may be replaced, as when its merge is cleaned up.
    await locks.claim(id, ...(removal ? [] : placesOf(repository, rest)));
    claimed = id ?? item.id;
  }
}

function choose(repository: Repository, items: HistoryItem[], { id, merge }: Params<'undo'>): HistoryItem {
  const item = id ? items.find((each) => each.id === id) : lastItemOf(repository, items);
  if (!item) {
    const message = `There is nothing in the history with the id "${id}".`;
    throw new SpinneyError('nothing-to-undo', message, 'See what can be brought back: spinney history');
  }
  const { name } = 'pane' in item ? item.pane : item.worktree;
  if (merge === 'revert' && ('pane' in item || (!item.landing && !item.collection))) {
    const message = `That entry of ${name} is not a merge, so there is nothing to revert.`;
    throw new SpinneyError('nothing-to-undo', message, 'Name a merge by its id in: spinney history');
  }
  return item;
}

async function giveSession(
  sessions: Sessions,
  { repository, notify }: Caller,
  was: Worktree,
  { worktree, warning, loss }: Omit<Undone, 'merge'>,
): Promise<Session> {
  if (!was.bases) await migrateRecord(repository, worktree);
  const [open] = sessions.inWorktree(worktree.id);
  const session = open ?? (await giveStoppedSession(sessions, worktree));
  // Another session may have taken its name meanwhile, and advice must not point at that one.
  const { name } = session.record;
  const renamed = !open && name !== was.name && `The name ${was.name} is taken, so it is now ${name}.`;
  if (!open && name !== worktree.name) await renameWorktree(repository, worktree, name);
  const text = [renamed, loss, warning].filter(Boolean).join(' ');
  if (text) notify({ level: 'warning', text });
  return session;
}

/** Its worktree may have been cleaned up since, and then comes back too. */
async function reopenPane(sessions: Sessions, repository: Repository, pane: SessionRecord): Promise<Session> {
  const { store } = repository;
  if (pane.worktreeId !== null && !store.find(pane.worktreeId)) {
    const removal = store.trashed.findLast(({ worktree }) => worktree.id === pane.worktreeId);
    if (!removal) {
      const hint = 'To undo something else, name it by its id in: spinney history';
      throw new SpinneyError('nothing-to-undo', `The worktree in which ${pane.name} ran is gone for good.`, hint);
    }
    await restore(sessions, repository, removal);
  }
  return sessions.reopen(pane, freeName(sessions, pane.name));
}

async function restore(sessions: Sessions, repository: Repository, removal: Removal): Promise<Restored> {
  await upgradeEntry(repository, removal);
  return restoreWorktree(repository, removal, (name) => isNameTaken(sessions, name));
}

/** One from format 1 may not have been taken over yet. */
async function upgradeEntry(repository: Repository, removal: Removal): Promise<void> {
  if (!repository.store.notes.isComplete) await migrateRef(repository, removal);
}

async function undoEntry(
  sessions: Sessions,
  merger: Merger,
  repository: Repository,
  entry: UndoEntry,
  how: Params<'undo'>['merge'] = 'leave',
): Promise<Undone> {
  const { id, removal, landing, collection } = entry;
  // First, since once the target has moved there is no cancelling, and merges wait.
  if (removal) await upgradeEntry(repository, removal);
  if (removal) await prepareRestore(repository, removal);
  if (how === 'leave') return restoreOnly(sessions, repository, entry);
  await repository.locks.claim(...placesOf(repository, entry));
  if (landing) return undoMerge(sessions, merger, repository, entry, landing, how);
  if (collection && removal)
    return undoCollection(sessions, { ...repository, signal: undefined }, removal, collection, id);
  return restoreOnly(sessions, repository, entry);
}

async function undoCollection(
  sessions: Sessions,
  repository: Repository,
  removal: Removal,
  collection: Collection,
  id: string,
): Promise<Undone> {
  await repository.locks.unlocked(async () => {
    await new ObjectStore(repository.project, repository.git).bringBack(removal.id);
    await takeCollectionBack(repository, collection, id);
  });
  const restored = await restore(sessions, repository, removal);
  await forgetCollection(repository, restored.worktree, collection);
  return { ...restored, merge: { target: collection.into.name, outcome: 'taken-back', commit: null } };
}

async function restoreOnly(
  sessions: Sessions,
  repository: Repository,
  { id, worktree, removal, landing, collection }: UndoEntry,
): Promise<Undone> {
  if (!removal) {
    const message = `The worktree of ${worktree.name} did not go to the trash with that merge.`;
    throw new SpinneyError('nothing-to-undo', message, `To take the merge back: spinney undo ${id}`);
  }
  const restored = await restore(sessions, repository, removal);
  if (landing) await repository.store.apply({ record: { ...landing, knownAs: id } });
  const target = landing && (await isInTarget(repository.git, landing)) ? landing.target : collection?.into.name;
  return { ...restored, merge: target ? { target, outcome: 'left', commit: null } : null };
}

/** Whatever could refuse does so before the target moves. */
async function undoMerge(
  sessions: Sessions,
  merger: Merger,
  repository: Repository,
  entry: UndoEntry,
  landing: Landing,
  how: 'take-back' | 'revert',
): Promise<Undone> {
  const place = requirePlaceFor(repository, landing);
  if ('removal' in place) await upgradeEntry(repository, place.removal);
  const moved =
    how === 'revert'
      ? await revertMerge(repository, landing, entry.id)
      : { commit: null, ...(await takeMergeBack(repository, landing, entry.id)) };
  const { reopened, ...restored } = await finishUndo(repository, landing, how, (name) =>
    isNameTaken(sessions, name),
  ).finally(() => merger.noteUndo());
  const renewed = reopened.filter(({ id }) => id !== restored.worktree.id).map(({ name }) => name);
  const outcome = how === 'revert' ? 'reverted' : 'taken-back';
  const merge = {
    target: landing.target,
    outcome,
    commit: moved.commit,
    ...(renewed.length > 0 && { renewed }),
  } as const;
  return { ...moved, ...restored, merge };
}

/** Unasked, only what the asker did is undone: no automatic clean-up, and no agent's doing while the user has any. */
export function lastItemOf({ store, asker }: Repository, items: HistoryItem[]): HistoryItem {
  const asked = items.filter(({ cause }) => cause === 'discard' || cause === 'merge');
  const last = asked.find(({ by }) => by === asker) ?? asked[0];
  const { irreversible } = store.notes;
  if (!asker && irreversible && (!last || irreversible.time > last.time)) {
    throw new SpinneyError(
      'nothing-to-undo',
      `The last thing you did was to ${irreversible.deed}, which cannot be undone.`,
      'To undo something earlier, name it by its id in: spinney history',
    );
  }
  if (last) return last;
  throw new SpinneyError(
    'nothing-to-undo',
    'There is no discard to undo, and no merge.',
    'See what can be brought back: spinney history',
  );
}
