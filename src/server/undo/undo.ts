import { SpinneyError } from '../../base/errors.ts';
import { ObjectStore } from '../../git/object-store.ts';
import type { Params } from '../../protocol/api.ts';
import type { UndoResult } from '../../protocol/methods/landing.ts';
import { forgetCollection, takeCollectionBack } from '../../worktree/children/collect.ts';
import { type Moved, TARGETS } from '../../worktree/merge/move-target.ts';
import { isInTarget } from '../../worktree/merge/past-merges.ts';
import { migrateRecord, migrateRef } from '../../worktree/recovery/migrate.ts';
import type { Repository } from '../../worktree/repository.ts';
import { namingResolved } from '../../worktree/resolve/resolve.ts';
import type { Collection, JournalEntry, Landing, Removal, Worktree } from '../../worktree/store/records.ts';
import { prepareRestore, type Restored, restoreWorktree } from '../../worktree/undo/restore.ts';
import type { UndoEntry } from '../../worktree/undo/undo-entries.ts';
import { finishUndo, requirePlaceFor, revertMerge, takeMergeBack } from '../../worktree/undo/undo-merge.ts';
import { bringBack, describeTask } from '../backlog/changes.ts';
import type { DroppedTask } from '../backlog/records.ts';
import type { RewindServices } from '../checkpoints/carry-out.ts';
import { undoRevert } from '../checkpoints/revert.ts';
import { undoRewind } from '../checkpoints/rewind.ts';
import { ACTION, UNDO } from '../process/lock.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import { giveStoppedSession } from '../sessions/lifecycle.ts';
import { freeName, isNameTaken, renameWorktree } from '../sessions/names.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import { type ActionItem, type HistoryItem, historyItemsAmong } from './history.ts';

const SEE_HISTORY = 'See what can be brought back: spinney history';

interface Undone extends Restored, Moved {
  merge: UndoResult['merge'];
  warning?: string;
}

export const undo: Handler<'undo'> = async (services, request, params) => {
  const outcome = await withLock(request, (held) => new Undo(services, held).run(params));
  if ('task' in outcome) return { ...(await describeTask(services, request, outcome.task, false)), merge: null };
  const { session, merge, undone, runHook } = outcome;
  await runHook?.(request.repository.signal);
  return { ...(await services.status.describeNow(request.repository, session)), merge, undone };
};

type Outcome = Pick<Undone, 'merge' | 'runHook'> & Pick<UndoResult, 'undone'> & { session: Session };

/** One undo. Its `caller` holds the lock. */
class Undo {
  private readonly repository: Repository;

  constructor(
    private readonly services: Uses<'lock' | 'housekeeping' | 'merges'> & RewindServices,
    private readonly caller: Caller,
  ) {
    this.repository = caller.repository;
  }

  async run(params: Params<'undo'>): Promise<Outcome | DroppedTask> {
    const item = await this.claimItem(params);
    if ('dropped' in item) return bringBack(this.services, this.caller, item.dropped).then(() => item.dropped);
    if ('pane' in item) return { session: await this.reopenPane(item.pane), merge: null };
    if ('action' in item) return this.undoAction(item);
    const undone = await this.undoEntry(item, params.merge).catch(async (error: unknown) => {
      // It may have been made whole in the trash.
      const uncancellable = { ...this.repository, signal: undefined };
      await this.services.housekeeping.afterRemoval(uncancellable, item.removal?.id ?? null);
      throw error;
    });
    return { ...undone, session: await this.giveSession(item.worktree, undone) };
  }

  /** Chooses what to undo, and claims its worktree. */
  private async claimItem(params: Params<'undo'>): Promise<HistoryItem> {
    const { repository, services } = this;
    const { lock } = services;
    const { store, locks } = repository;
    await locks.claim(UNDO, ...lock.claimsOf(ACTION));
    for (let claimed: string | undefined; ; ) {
      const item = choose(repository, historyItemsAmong(services, await store.everything()), params);
      if ('dropped' in item) return item;
      const id = 'pane' in item ? item.pane.worktreeId : item.worktree.id;
      if (claimed === (id ?? item.id)) {
        // A squash's entry tells a session that comes back that its work has landed.
        const isRelated = (entry: JournalEntry): boolean =>
          entry.worktree.id === id ||
          (entry.kind === 'merge' && !!entry.copied && !!id && !!entry.sharers?.includes(id));
        await store.recall(isRelated);
        return historyItemsAmong(services, store.journal).find((each) => each.id === item.id) ?? item;
      }
      // While this waits, the entry may be replaced, as when its merge is cleaned up.
      await locks.claim(id, ...('pane' in item || 'action' in item || item.removal ? [] : placesOf(repository, item)));
      claimed = id ?? item.id;
    }
  }

  /** Its worktree may have been cleaned up since, and then comes back too. */
  private async reopenPane(pane: SessionRecord): Promise<Session> {
    const { sessions } = this.services;
    const { store } = this.repository;
    if (pane.worktreeId !== null && !store.find(pane.worktreeId)) {
      const removal = store.trashed.findLast(({ worktree }) => worktree.id === pane.worktreeId);
      if (!removal) {
        const hint = 'To undo something else, name it by its id in: spinney history';
        throw new SpinneyError('nothing-to-undo', `The worktree in which ${pane.name} ran is gone for good.`, hint);
      }
      await this.restore(removal);
    }
    return sessions.reopen(pane, freeName(sessions, pane.name));
  }

  private async undoAction({ action, worktree: was }: ActionItem): Promise<Outcome> {
    const { services, caller } = this;
    const removal = this.repository.store.trashed.findLast(({ worktree }) => worktree.id === was.id);
    const restored = removal ? await this.restore(removal) : { worktree: was };
    const first = await this.giveSession(was, { ...restored, merge: null });
    const session = services.sessions.find(action.session) ?? first;
    const { cause, summary, edit } = action;
    if (edit) await this.repository.locks.unlocked(() => undoRevert(services, this.repository, session, action, edit));
    const saved = edit ? null : await undoRewind(services, caller, session, action);
    return { session, merge: null, undone: { cause, summary, saved } };
  }

  private async undoEntry(entry: UndoEntry, how: Params<'undo'>['merge']): Promise<Undone> {
    const { repository } = this;
    const { id, removal, landing, collection } = entry;
    // First, since once the target has moved there is no cancelling, and merges wait.
    if (removal) await upgradeEntry(repository, removal);
    if (removal) await prepareRestore(repository, removal);
    if (how === 'leave') return this.restoreOnly(entry);
    await repository.locks.claim(...placesOf(repository, entry));
    if (landing) return this.undoMerge(entry, landing, how);
    if (collection && removal) return this.undoCollection(removal, collection, id);
    return this.restoreOnly(entry);
  }

  private async restoreOnly({ id, worktree, removal, landing, collection }: UndoEntry): Promise<Undone> {
    const { repository } = this;
    if (!removal) {
      const message = `The worktree of ${worktree.name} did not go to the trash with that merge.`;
      throw new SpinneyError('nothing-to-undo', message, `To take the merge back: spinney undo ${id}`);
    }
    const restored = await this.restore(removal);
    if (landing) await repository.store.apply({ record: { ...landing, knownAs: id } });
    const target = landing && (await isInTarget(repository.git, landing)) ? landing.target : collection?.into.name;
    return { ...restored, merge: target ? { target, outcome: 'left', commit: null } : null };
  }

  /** Whatever could refuse does so before the target moves. */
  private async undoMerge(entry: UndoEntry, landing: Landing, how: 'take-back' | 'revert'): Promise<Undone> {
    const { repository } = this;
    const place = requirePlaceFor(repository, landing);
    if ('removal' in place) await upgradeEntry(repository, place.removal);
    const moved =
      how === 'revert'
        ? await revertMerge(repository, landing, entry.id)
        : { commit: null, resolved: [], ...(await takeMergeBack(repository, landing, entry.id)) };
    const finishing = finishUndo(repository, landing, how, this.isNameTaken);
    const { reopened, ...restored } = await finishing.finally(() => this.services.merges.undone++);
    const renewed = reopened.filter(({ id }) => id !== restored.worktree.id).map(({ name }) => name);
    const outcome = how === 'revert' ? 'reverted' : 'taken-back';
    const merge: Undone['merge'] = {
      target: landing.target,
      outcome,
      commit: moved.commit,
      ...namingResolved(moved.resolved),
    };
    if (renewed.length > 0) merge.renewed = renewed;
    return { ...moved, ...restored, merge };
  }

  private async undoCollection(removal: Removal, collection: Collection, id: string): Promise<Undone> {
    const repository = { ...this.repository, signal: undefined };
    await repository.locks.unlocked(async () => {
      await new ObjectStore(repository.project, repository.git).bringBack(removal.id);
      await takeCollectionBack(repository, collection, id);
    });
    const restored = await this.restore(removal, repository);
    await forgetCollection(repository, restored.worktree, collection);
    return { ...restored, merge: { target: collection.into.name, outcome: 'taken-back', commit: null } };
  }

  private async giveSession(was: Worktree, { worktree, warning, loss }: Undone): Promise<Session> {
    const { repository } = this;
    const { sessions } = this.services;
    if (!was.bases) await migrateRecord(repository, worktree);
    const [open] = sessions.inWorktree(worktree.id);
    const session = open ?? (await giveStoppedSession(sessions, worktree));
    // Another session may have taken its name meanwhile, and advice must not point at that one.
    const { name } = session.record;
    const renamed = !open && name !== was.name && `The name ${was.name} is taken, so it is now ${name}.`;
    if (!open && name !== worktree.name) await renameWorktree(repository, worktree, name);
    const text = [renamed, loss, warning].filter(Boolean).join(' ');
    if (text) this.caller.notify({ level: 'warning', text });
    return session;
  }

  private async restore(removal: Removal, repository = this.repository): Promise<Restored> {
    await upgradeEntry(repository, removal);
    return restoreWorktree(repository, removal, this.isNameTaken);
  }

  private readonly isNameTaken = (name: string): boolean => isNameTaken(this.services.sessions, name);
}

/** One from format 1 may not have been taken over yet. */
async function upgradeEntry(repository: Repository, removal: Removal): Promise<void> {
  if (!repository.store.notes.isComplete) await migrateRef(repository, removal);
}

/** What must be claimed to take work back out of its target. */
function placesOf({ store }: Repository, { landing, collection }: UndoEntry): (string | null | undefined)[] {
  const holder = store.worktrees.find(({ branch }) => branch === landing?.target)?.id;
  return landing || collection ? [holder ?? collection?.into.worktree, TARGETS] : [];
}

function choose(repository: Repository, items: HistoryItem[], { id, merge }: Params<'undo'>): HistoryItem {
  const item = id ? items.find((each) => each.id === id) : lastItemOf(repository, items);
  if (!item) {
    const message = `There is nothing in the history with the id "${id}".`;
    throw new SpinneyError('nothing-to-undo', message, SEE_HISTORY);
  }
  const { name } = 'pane' in item ? item.pane : 'dropped' in item ? item.dropped.task : item.worktree;
  const isMerge = !('pane' in item || 'dropped' in item || 'action' in item) && (item.landing ?? item.collection);
  if (merge === 'revert' && !isMerge) {
    const message = `That entry of ${name} is not a merge, so there is nothing to revert.`;
    throw new SpinneyError('nothing-to-undo', message, 'Name a merge by its id in: spinney history');
  }
  return item;
}

/** Unasked, only what the asker did is undone: no automatic clean-up, and no agent's doing while the user has any. */
function lastItemOf({ store, asker }: Repository, items: HistoryItem[]): HistoryItem {
  const asked = items.filter(({ cause }) => ['discard', 'merge', 'rewind', 'revert'].includes(cause));
  const last = asked.find(({ by }) => by === asker) ?? asked[0];
  const { irreversible } = store.notes;
  if (!asker && irreversible && (!last || irreversible.time > last.time)) {
    const message = `The last thing you did was to ${irreversible.deed}, which cannot be undone.`;
    const hint = 'To undo something earlier, name it by its id in: spinney history';
    throw new SpinneyError('nothing-to-undo', message, hint);
  }
  if (last) return last;
  throw new SpinneyError('nothing-to-undo', 'There is no discard to undo, and no merge.', SEE_HISTORY);
}
