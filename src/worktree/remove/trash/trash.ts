import { mkdir, rename, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf, saysOutOfSpace } from '../../../base/errors.ts';
import { exists } from '../../../base/files.ts';
import type { Project } from '../../../base/project.ts';
import { NO_SIDE_EFFECTS } from '../../../git/index-file.ts';
import { ObjectStore } from '../../../git/object-store.ts';
import { branchRef } from '../../../git/refs.ts';
import { gitFailure } from '../../../git/result.ts';
import { deleteTree } from '../../../os/bulk-files.ts';
import { retargetChildren } from '../../children/retarget.ts';
import { tidyWorktreeDir } from '../../create/worktree-dir.ts';
import { type Repository, unlockedIfStuck } from '../../repository.ts';
import { releasePort } from '../../setup/ports.ts';
import { FolderWatch } from '../../status/folder-watch.ts';
import { adminDir, adminNamedBy, hasOurAdmin } from '../../store/admin-folder.ts';
import type { Removal } from '../../store/records.ts';
import { nearbyTrashFolder, trashedFiles, trashFolder } from './paths.ts';

async function moveInto(folder: string, name: string, source: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await rename(source, join(folder, name));
}

/** Only where we saw it. If it has moved since, it holds something new, and stays. */
async function deleteBranch({ git, locks, signal }: Repository, { worktree, branchTip }: Removal): Promise<void> {
  if (!branchTip) return;
  const deletion = ['update-ref', '-d', branchRef(worktree.branch), branchTip];
  const result = await unlockedIfStuck(locks, git.attempt(deletion, { signal }));
  // The removal then stays in the journal, and is finished once there is room.
  if (result.exitCode !== 0 && saysOutOfSpace(result.stderr)) throw gitFailure(deletion, result);
  // What the user has cancelled may be this very hook.
  if (signal?.aborted) await git.attempt([...NO_SIDE_EFFECTS, ...deletion]);
}

/**
 * Carries out a journalled removal. Each step is atomic and is skipped when already done, so the same code finishes
 * a removal that was cut off. The checkout goes first: from then on no one can write into it by its path.
 */
export async function moveToTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project } = repository;
  const { worktree } = removal;
  const [folder, admin] = [trashFolder(project, removal), adminDir(project, worktree)];
  if (await hasOurAdmin(project, worktree)) {
    await FolderWatch.pausedOn([worktree.path, admin], async () => {
      if ((await adminNamedBy(worktree.path)) === admin) {
        await moveInto(folder, 'files', worktree.path).catch((error: unknown) => {
          if (errnoOf(error) !== 'EXDEV') throw error;
          return moveInto(nearbyTrashFolder(removal), 'files', worktree.path);
        });
      }
      await moveInto(folder, 'admin', admin);
    });
  }
  await deleteBranch(repository, removal);
  await settleInTrash(repository, removal);
  await tidyWorktreeDir(project, dirname(worktree.path));
}

export async function moveToTrashOrNotAtAll(repository: Repository, removal: Removal): Promise<void> {
  const { project, store } = repository;
  const { id, path } = removal.worktree;
  try {
    await moveToTrash(repository, removal);
  } catch (error) {
    // If nothing has moved, the user keeps working there, and no later server may finish this removal.
    if (store.find(id) && !(await trashedFiles(project, removal)) && (await exists(path)))
      await emptyFromTrash(repository, removal);
    throw error;
  }
}

/** The last step of a removal. `compact` then frees its space. */
export async function settleInTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project, store } = repository;
  await retargetChildren(repository, removal);
  await store.apply({ disown: removal.worktree, record: { ...removal, phase: 'trashed' } });
  await releasePort(project, removal.worktree);
  // A hook may not be able to make the same worktree twice.
  const canBeRecreated = removal.cause !== 'rollback' && removal.branchTip !== null && !removal.worktree.hooked;
  if (!removal.keepsFiles && !canBeRecreated) await emptyFromTrash(repository, removal);
}

/** Sessions' checkouts are only ever deleted inside the trash. */
export async function deleteFiles(project: Project, removal: Removal): Promise<void> {
  for (const folder of [trashFolder(project, removal), nearbyTrashFolder(removal)]) await deleteTree(folder);
  await rmdir(dirname(nearbyTrashFolder(removal))).catch(() => {});
}

/** All that is kept for a removal: its files, and its git objects. */
export async function deleteKept({ project, git }: Repository, removal: Removal): Promise<void> {
  await Promise.all([new ObjectStore(project, git).drop(removal.id), deleteFiles(project, removal)]);
}

/** What cannot be deleted now fails no operation: it is no longer offered for undo, and each later server tries again. */
export async function emptyFromTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project, store, locks } = repository;
  const { worktree } = removal;
  await store.apply({ record: { ...removal, phase: 'purging' } });
  try {
    await locks.unlocked(() => deleteKept(repository, removal));
  } catch {
    return;
  }
  await store.apply({ forget: removal });
  if (!store.find(worktree.id)) await releasePort(project, worktree);
}
