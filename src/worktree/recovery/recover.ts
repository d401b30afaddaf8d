import { rm } from 'node:fs/promises';
import { listIfPresent } from '../../base/files.ts';
import { scratchFolder } from '../../base/project.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { branchRef, isInHistory } from '../../git/refs.ts';
import { deleteTree } from '../../os/bulk-files.ts';
import { restoreHalfWritten } from '../children/merge-into-files.ts';
import { rollBackCreation } from '../create/create.ts';
import { finishAdvancingHead } from '../merge/advance-head.ts';
import { settleInterruptedMove } from '../merge/move-target.ts';
import { ScratchWorktree } from '../merge/scratch-worktree.ts';
import { emptyFromTrash, moveToTrash, trashFolder, unjournalledIds } from '../remove/trash/trash.ts';
import type { Repository } from '../repository.ts';
import { markedWorktrees, problemWith } from '../store/admin-folder.ts';
import type { JournalEntry, Landing, Removal } from '../store/records.ts';
import { isTrashed } from '../store/worktree-store.ts';
import { finishRecreating, moveOutOfTrash } from '../undo/restore.ts';
import { finishUndo } from '../undo/undo-merge.ts';
import { settleHookRemoval } from '../worktree-hooks.ts';

/** Finishes a removal or a restore that was cut off, or takes it back. */
export async function settleRemoval(repository: Repository, removal: Removal): Promise<void> {
  const { project, store } = repository;
  const { phase, worktree, keepsFiles } = removal;
  if (phase === 'restoring') return moveOutOfTrash(repository, removal);
  if (phase === 'purging') return emptyFromTrash(repository, removal);
  if (phase === 'trashed') {
    const remade = keepsFiles ? undefined : store.find(worktree.id);
    return remade && finishRecreating(repository, removal, remade);
  }
  if (worktree.hooked) return settleHookRemoval(repository, removal);
  // One that is still in its place may have been worked in since it was inspected, so it stays.
  const hasMoved = (await problemWith(project, worktree)) !== undefined;
  return hasMoved ? moveToTrash(repository, removal) : emptyFromTrash(repository, removal);
}

async function hasTargetMoved({ git }: Repository, { target, after, underWay }: Landing): Promise<boolean> {
  const tip = await git.commitOf(branchRef(target));
  if (!tip) return false;
  if (underWay?.step === 'take-back') return !(await isInHistory(git, after, tip));
  return isInHistory(git, underWay?.revert ?? after, tip);
}

/** Settles a merge, or the undo of one, that was cut off. It has happened if the target has moved, and else not at all. */
async function settleLanding(repository: Repository, landing: Landing): Promise<void> {
  const { project, git, store } = repository;
  const step = landing.underWay?.step;
  if (!step) return;
  const moved = await hasTargetMoved(repository, landing);
  if (step === 'merge' && !moved) {
    await new ObjectStore(project, git).drop(landing.id);
    return store.apply({ forget: landing });
  }
  try {
    if (step !== 'merge' && moved) await finishUndo(repository, landing, step);
  } finally {
    // After a failure the user can undo again, and no later server does so out of the blue.
    if (store.landings.includes(landing)) await store.apply({ record: { ...landing, underWay: undefined } });
  }
}

/** A removal keeps its objects before it is journalled. */
async function dropUnjournalled(repository: Repository): Promise<void> {
  const { project, git } = repository;
  for (const id of await unjournalledIds(repository)) {
    const folder = trashFolder(project, { id });
    if ((await listIfPresent(folder)).some((name) => name === 'files' || name === 'admin')) continue;
    await new ObjectStore(project, git).drop(id);
    await deleteTree(folder);
  }
}

/** Finishes or rolls back whatever the last server was doing when it ended. One failure does not stop the rest. */
export async function recoverWorktrees(
  repository: Repository,
  wasKilled: boolean,
  onError: (error: unknown) => void,
): Promise<void> {
  const { project, store } = repository;
  await restoreHalfWritten(repository)
    .then(() => rm(scratchFolder(project), { recursive: true, force: true }))
    .catch(onError);
  for (const scratch of await ScratchWorktree.all(project).catch(() => []))
    await scratch.recover(repository.git).catch(onError);
  // Removals first, since a rollback that was cut off has one of each.
  for (const entry of store.journal) if (entry.kind === 'remove') await settleRemoval(repository, entry).catch(onError);
  for (const entry of store.journal)
    if (entry.kind === 'create') await rollBackCreation(repository, entry).catch(onError);

  const isUnderWay = (entry: JournalEntry): boolean => entry.kind !== 'merge' && !isTrashed(entry);
  const unsettled = new Set(store.journal.filter(isUnderWay).map(({ worktree }) => worktree.id));
  for (const worktree of await markedWorktrees(project))
    if (!store.find(worktree.id) && !unsettled.has(worktree.id)) await store.apply({ own: worktree });

  if (wasKilled && store.notes.isComplete) await dropUnjournalled(repository).catch(onError);
  await settleInterruptedMove(repository).catch(onError);
  for (const landing of store.landings) await settleLanding(repository, landing).catch(onError);
  for (const worktree of wasKilled ? store.worktrees : [])
    await finishAdvancingHead(repository, worktree).catch(onError);
}
