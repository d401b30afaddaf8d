import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { exists, listIfPresent, statIfPresent } from '../../base/files.ts';
import { walk } from '../../base/walk.ts';
import { copyAll, copyTree } from '../../os/bulk-files.ts';
import { runRemoveHook } from '../create/worktree-hooks.ts';
import type { Repository, WorktreeHooks } from '../repository.ts';
import { FolderWatch } from '../status/folder-watch.ts';
import { adminDir, hasOurAdmin, setLocked } from '../store/admin-folder.ts';
import type { Removal } from '../store/records.ts';
import { trashedAdmin, trashedFiles, trashFolder } from './trash/paths.ts';
import { emptyFromTrash, settleInTrash } from './trash/trash.ts';

/** Carries out a journalled removal by the user's hook. The hook deletes, so the trash gets a copy first. */
export async function removeByHook(repository: Repository, removal: Removal, hooks: WorktreeHooks): Promise<void> {
  const { project } = repository;
  const { worktree } = removal;
  try {
    const keepCopy = async (): Promise<void> => {
      const folder = trashFolder(project, removal);
      await mkdir(join(folder, 'partial'), { recursive: true });
      if (await hasOurAdmin(project, worktree))
        await copyTree(adminDir(project, worktree), trashedAdmin(project, removal));
      await copyAll(worktree.path, join(folder, 'partial'), await listIfPresent(worktree.path), repository.signal);
      await rename(join(folder, 'partial'), join(folder, 'files'));
    };
    if (removal.keepsFiles) await repository.locks.unlocked(keepCopy);
    await setLocked(project, worktree, false);
    await runRemoveHook(repository, hooks, worktree);
  } finally {
    await settleHookRemoval(repository, removal);
  }
}

async function holdsAllOf(copy: string, folder: string): Promise<boolean> {
  for await (const { path, stats } of walk(copy, '')) {
    const original = await statIfPresent(join(folder, path));
    if (!original || (stats.isFile() && stats.size !== original.size)) return false;
  }
  return true;
}

/** Records how far a hook got, also after a crash. If it failed after deleting a part, the copy stays. */
export async function settleHookRemoval(repository: Repository, removal: Removal): Promise<void> {
  const { project, store } = repository;
  const { worktree } = removal;
  if (await exists(worktree.path)) {
    const copy = await trashedFiles(project, removal);
    if (copy && !(await holdsAllOf(copy, worktree.path)))
      await store.apply({ record: { ...removal, phase: 'trashed' } });
    else await emptyFromTrash(repository, removal);
    return;
  }
  // A hook that only deletes the folder leaves git's entry behind.
  if (await hasOurAdmin(project, worktree)) {
    await rm(trashedAdmin(project, removal), { recursive: true, force: true });
    await mkdir(trashFolder(project, removal), { recursive: true });
    const admin = adminDir(project, worktree);
    await FolderWatch.pausedOn([admin], () => rename(admin, trashedAdmin(project, removal)));
  }
  await settleInTrash(repository, removal);
}
