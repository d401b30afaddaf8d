import { SpinneyError } from '../../base/errors.ts';
import { Store } from '../../git/store.ts';
import type { Params } from '../../protocol/api.ts';
import type { UndoResult } from '../../protocol/landing.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import { forgetCollection, takeCollectionBack } from '../../worktree/family/collect.ts';
import { isInTarget } from '../../worktree/merge/landed.ts';
import { type Moved, TARGETS } from '../../worktree/merge/move-target.ts';
import { finishUndo, requirePlaceFor, revertMerge, takeMergeBack } from '../../worktree/merge/unmerge.ts';
import type { Collection, Landing, Operation, Removal, Worktree } from '../../worktree/records.ts';
import { type NameTest, prepareRestore, type Restored, restoreWorktree } from '../../worktree/trash/restore.ts';
import type { Undoable } from '../../worktree/undoables.ts';
import { takeOverPin, upgradeRecord } from '../../worktree/upgrade.ts';
import { DEED, UNDO } from '../claims.ts';
import { type Deed, deedsAmong, lastDeedOf } from '../deeds.ts';
import { describeNow } from '../describe.ts';
import { giveStoppedSession } from '../lifecycle.ts';
import { freeName, isSession } from '../naming.ts';
import { type Handler, type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import { renameWorktree } from './rename.ts';

interface Undone extends Restored, Moved {
  merge: UndoResult['merge'];
  warning?: string;
}

export const undo: Handler<'undo'> = async (asked, params) => {
  const { session, merge, runHook } = await withLock(asked, async (request) => {
    const deed = await claimDeed(request, params);
    if ('pane' in deed) return { session: await reopenPane(request, deed.pane), merge: null, runHook: undefined };
    const undone = await undoEntry(request, deed, params.merge);
    return { ...undone, session: await giveSession(request, deed.worktree, undone) };
  });
  await runHook?.(asked.repository.signal);
  return { ...(await describeNow(asked, session)), merge };
};

/** What must be claimed to take work back out of its target. */
function placesOf({ workspace }: Request, { landing, collection }: Partial<Undoable>): (string | null | undefined)[] {
  const holder = workspace.ledger.worktrees.find(({ branch }) => branch === landing?.target)?.id;
  return landing || collection ? [holder ?? collection?.into.worktree, TARGETS] : [];
}

/** Chooses what to undo, and claims its worktree. */
async function claimDeed(request: Request, params: Params<'undo'>): Promise<Deed> {
  const { ledger, lock } = request.workspace;
  const { hold } = request.repository;
  await hold.claim(UNDO, ...lock.claimsOf(DEED));
  for (let claimed: string | undefined; ; ) {
    const deed = choose(request, deedsAmong(request.workspace, await ledger.everything()), params);
    const id = 'pane' in deed ? deed.pane.worktreeId : deed.worktree.id;
    if (claimed === (id ?? deed.id)) {
      // A squash's entry tells a session that comes back that its work has landed.
      const isRelated = (entry: Operation): boolean =>
        entry.worktree.id === id || (entry.kind === 'merge' && !!entry.copied && !!id && !!entry.sharers?.includes(id));
      await ledger.recall(isRelated);
      return deedsAmong(request.workspace, ledger.journal).find((each) => each.id === deed.id) ?? deed;
    }
    const { removal, ...rest } = 'pane' in deed ? ({} as Partial<Undoable>) : deed;
    // While this waits, the entry may be replaced, as when its merge is cleaned up.
    await hold.claim(id, ...(removal ? [] : placesOf(request, rest)));
    claimed = id ?? deed.id;
  }
}

function choose(request: Request, deeds: Deed[], { id, merge }: Params<'undo'>): Deed {
  const deed = id ? deeds.find((each) => each.id === id) : lastDeedOf(request, deeds);
  if (!deed) {
    const message = `There is nothing in the history with the id "${id}".`;
    throw new SpinneyError('nothing-to-undo', message, 'See what can be brought back: spinney history');
  }
  const { name } = 'pane' in deed ? deed.pane : deed.worktree;
  if (!id && !merge && deed.cause === 'merge') {
    throw new SpinneyError(
      'nothing-to-undo',
      `The last thing you did was to merge ${name}, and this version of undo does not move a branch back.`,
      `To bring back just its worktree, run "spinney undo ${deed.id}". For the others, see: spinney history`,
    );
  }
  if (merge === 'revert' && ('pane' in deed || (!deed.landing && !deed.collection))) {
    const message = `That entry of ${name} is not a merge, so there is nothing to revert.`;
    throw new SpinneyError('nothing-to-undo', message, 'Name a merge by its id in: spinney history');
  }
  return deed;
}

function takenNames({ workspace }: Request): NameTest {
  return (name) => isSession(workspace, name);
}

async function giveSession(
  request: Request,
  was: Worktree,
  { worktree, warning, loss }: Omit<Undone, 'merge'>,
): Promise<Session> {
  const { workspace, repository } = request;
  if (!was.bases) await upgradeRecord(repository, worktree);
  const [open] = workspace.sessions.inWorktree(worktree.id);
  const session = open ?? (await giveStoppedSession(workspace, worktree));
  // Another session may have taken its name meanwhile, and advice must not point at that one.
  const { name } = session.record;
  const renamed = !open && name !== was.name && `The name ${was.name} is taken, so it is now ${name}.`;
  if (!open && name !== worktree.name) await renameWorktree(request, worktree, name);
  const text = [renamed, loss, warning].filter(Boolean).join(' ');
  if (text) request.notify({ level: 'warning', text });
  return session;
}

/** Its worktree may have been cleaned up since, and then comes back too. */
async function reopenPane(request: Request, pane: SessionRecord): Promise<Session> {
  const { workspace } = request;
  const { ledger, sessions } = workspace;
  if (pane.worktreeId !== null && !ledger.find(pane.worktreeId)) {
    const removal = ledger.trashed.findLast(({ worktree }) => worktree.id === pane.worktreeId);
    if (!removal) {
      const message = `The worktree in which ${pane.name} ran is gone for good.`;
      throw new SpinneyError(
        'nothing-to-undo',
        message,
        'To undo something else, name it by its id in: spinney history',
      );
    }
    await restore(request, removal);
  }
  return sessions.reopen(pane, freeName(workspace, pane.name));
}

async function restore(request: Request, removal: Removal): Promise<Restored> {
  const { repository } = request;
  if (!repository.ledger.notes.isComplete) await takeOverPin(repository, removal);
  return restoreWorktree(repository, removal, takenNames(request));
}

async function undoEntry(request: Request, entry: Undoable, how: Params<'undo'>['merge'] = 'leave'): Promise<Undone> {
  const { workspace, repository } = request;
  const { id, removal, landing, collection } = entry;
  try {
    // First, since once the target has moved there is no cancelling, and merges wait.
    if (removal && !workspace.ledger.notes.isComplete) await takeOverPin(repository, removal);
    if (removal) await prepareRestore(repository, removal);
    if (how !== 'leave') await repository.hold.claim(...placesOf(request, entry));
    if (how !== 'leave' && landing) return await undoMerge(request, entry, landing, how);
    if (how !== 'leave' && collection && removal) return await undoCollection(request, removal, collection, id);
    return await restoreOnly(request, entry);
  } catch (error) {
    await workspace.housekeeping.afterRemoval({ ...repository, signal: undefined }, removal?.id ?? null);
    throw error;
  }
}

async function undoCollection(request: Request, removal: Removal, collection: Collection, id: string): Promise<Undone> {
  const { project, git, hold } = request.repository;
  const repository = { ...request.repository, signal: undefined };
  await hold.unlocked(async () => {
    await new Store(project, git).bringBack(removal.id);
    await takeCollectionBack(repository, collection, id);
  });
  const restored = await restore({ ...request, repository }, removal);
  await forgetCollection(repository, restored.worktree, collection);
  return { ...restored, merge: { target: collection.into.name, outcome: 'taken-back', commit: null } };
}

async function restoreOnly(
  request: Request,
  { id, worktree, removal, landing, collection }: Undoable,
): Promise<Undone> {
  if (!removal) {
    const message = `The worktree of ${worktree.name} did not go to the trash with that merge.`;
    throw new SpinneyError('nothing-to-undo', message, `To take the merge back: spinney undo ${id}`);
  }
  const restored = await restore(request, removal);
  if (landing) await request.repository.ledger.commit({ record: { ...landing, knownAs: id } });
  const target =
    landing && (await isInTarget(request.repository.git, landing)) ? landing.target : collection?.into.name;
  return { ...restored, merge: target ? { target, outcome: 'left', commit: null } : null };
}

/** Whatever could refuse does so before the target moves. */
async function undoMerge(
  request: Request,
  entry: Undoable,
  landing: Landing,
  how: 'take-back' | 'revert',
): Promise<Undone> {
  const { workspace, repository } = request;
  const place = requirePlaceFor(repository, landing);
  if ('removal' in place && !workspace.ledger.notes.isComplete) await takeOverPin(repository, place.removal);
  const moved =
    how === 'revert'
      ? await revertMerge(repository, landing, entry.id)
      : { commit: null, ...(await takeMergeBack(repository, landing, entry.id)) };
  const { reopened, ...restored } = await finishUndo(repository, landing, how, takenNames(request)).finally(
    () => workspace.undone++,
  );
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
