import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import type { UndoResult } from '../../protocol/landing.ts';
import { forgetCollection, takeCollectionBack } from '../../worktree/family/collect.ts';
import { type Undoable, undoables } from '../../worktree/history.ts';
import { finishUndo, requirePlaceFor, revertMerge, takeMergeBack } from '../../worktree/merge/unmerge.ts';
import type { Collection, Landing, Removal, Worktree } from '../../worktree/records.ts';
import type { Repository } from '../../worktree/repository.ts';
import { requireRestorable, restoreWorktree } from '../../worktree/restore.ts';
import { describeNow } from '../describe.ts';
import { giveStoppedSession } from '../lifecycle.ts';
import type { Handler } from '../request.ts';
import { renameWorktree } from './rename.ts';

type Undone = { worktree: Worktree; merge: UndoResult['merge']; warning?: string };

export const history: Handler<'history'> = ({ workspace }) => ({
  entries: undoables(workspace.ledger).map(({ id, worktree, cause, time, removal, landing, collection }) => ({
    id,
    name: worktree.name,
    cause,
    time,
    summary: removal?.summary ?? 'only the merge',
    merge: landing
      ? { target: landing.target, commit: landing.after }
      : collection
        ? { target: collection.into.name, commit: collection.after }
        : null,
  })),
});

export const undo: Handler<'undo'> = async (request, params) => {
  const { workspace, repository } = request;
  const { session, merge } = await request.enqueue(async () => {
    const entry = choose(undoables(workspace.ledger), params);
    const { worktree, merge, warning } = await undoEntry(repository, entry, params.merge);
    if (warning) request.notify({ level: 'warning', text: warning });
    const [open] = workspace.sessions.inWorktree(worktree.id);
    const session = open ?? (await giveStoppedSession(workspace, worktree));
    // Another session may have taken its name meanwhile, and advice must not point at that one.
    const { name } = session.record;
    if (!open && name !== worktree.name) await renameWorktree(request, worktree, name);
    return { session, merge };
  });
  return { ...(await describeNow(request, session)), merge };
};

function choose(entries: Undoable[], { id, merge }: Params<'undo'>): Undoable {
  // Unasked, only what the user did is undone, never an automatic cleanup.
  const entry = entries.find((each) => (id ? each.id === id : each.cause === 'discard' || each.cause === 'merge'));
  if (!entry) {
    const message = id
      ? `There is nothing in the history with the id "${id}".`
      : 'There is no discard to undo, and no merge.';
    throw new SpinneyError('nothing-to-undo', message, 'See what can be brought back: spinney history');
  }
  if (!id && !merge && entry.cause === 'merge') {
    throw new SpinneyError(
      'nothing-to-undo',
      `The last thing you did was to merge ${entry.worktree.name}, and this version of undo does not move a branch back.`,
      `To bring back just its worktree, run "spinney undo ${entry.id}". For the others, see: spinney history`,
    );
  }
  if (merge === 'revert' && !entry.landing && !entry.collection) {
    const message = `That entry of ${entry.worktree.name} is not a merge, so there is nothing to revert.`;
    throw new SpinneyError('nothing-to-undo', message, 'Name a merge by its id in: spinney history');
  }
  return entry;
}

function undoEntry(repository: Repository, entry: Undoable, how: Params<'undo'>['merge'] = 'leave'): Promise<Undone> {
  const { id, removal, landing, collection } = entry;
  if (how !== 'leave' && landing) return undoMerge(repository, entry, landing, how);
  if (how !== 'leave' && collection && removal) return undoCollection(repository, removal, collection, id);
  return restoreOnly(repository, entry);
}

async function undoCollection(
  repository: Repository,
  removal: Removal,
  collection: Collection,
  id: string,
): Promise<Undone> {
  await requireRestorable(repository, removal);
  await takeCollectionBack(repository, collection, id);
  const worktree = await restoreWorktree(repository, removal);
  await forgetCollection(repository, worktree, collection);
  return { worktree, merge: { target: collection.into.name, outcome: 'taken-back', commit: null } };
}

async function restoreOnly(
  repository: Repository,
  { id, worktree, removal, landing, collection }: Undoable,
): Promise<Undone> {
  if (!removal) {
    const message = `The worktree of ${worktree.name} did not go to the trash with that merge.`;
    throw new SpinneyError('nothing-to-undo', message, `To take the merge back: spinney undo ${id}`);
  }
  const restored = await restoreWorktree(repository, removal);
  if (landing) await repository.ledger.commit({ record: { ...landing, knownAs: id } });
  const target = landing?.target ?? collection?.into.name;
  return { worktree: restored, merge: target ? { target, outcome: 'left', commit: null } : null };
}

/** Whatever could refuse does so before the target moves. */
async function undoMerge(
  repository: Repository,
  entry: Undoable,
  landing: Landing,
  how: 'take-back' | 'revert',
): Promise<Undone> {
  await requirePlaceFor(repository, landing);
  const commit = how === 'revert' ? await revertMerge(repository, landing, entry.id) : null;
  const warning = how === 'take-back' ? await takeMergeBack(repository, landing, entry.id) : undefined;
  const { worktree, reopened } = await finishUndo(repository, landing, how);
  const renewed = reopened.filter(({ id }) => id !== worktree.id).map(({ name }) => name);
  const outcome = how === 'revert' ? 'reverted' : 'taken-back';
  return {
    worktree,
    warning,
    merge: { target: landing.target, outcome, commit, ...(renewed.length > 0 && { renewed }) },
  };
}
