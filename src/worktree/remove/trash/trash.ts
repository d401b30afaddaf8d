import { mkdir, rename, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { difference } from 'es-toolkit';
import * as z from 'zod';
import { errnoOf, saysOutOfSpace } from '../../../base/errors.ts';
import { exists, listIfPresent } from '../../../base/files.ts';
import { checkpointsFolder, type Project } from '../../../base/project.ts';
import { StateFile } from '../../../base/state-file.ts';
import { gitFailure } from '../../../git/git.ts';
import { NO_SIDE_EFFECTS } from '../../../git/index-file.ts';
import { ObjectStore } from '../../../git/object-store.ts';
import { branchRef } from '../../../git/refs.ts';
import { deleteTree } from '../../../os/bulk-files.ts';
import { retargetChildren } from '../../children/retarget.ts';
import { tidyWorktreeDir } from '../../create/placement.ts';
import { type Repository, unlockedIfStuck } from '../../repository.ts';
import { releasePort } from '../../setup/ports.ts';
import { adminDir, adminNamedBy, hasOurAdmin } from '../../store/admin-folder.ts';
import { type Removal, removal, type Worktree, worktreeRecord } from '../../store/records.ts';

export function trashFolder(project: Project, { id }: Pick<Removal, 'id'>): string {
  return join(project.stateDir, 'trash', id);
}

/** The folders in the trash for which there is no entry in the journal. */
export async function unjournalledIds({ project, store }: Repository): Promise<string[]> {
  const known = (await store.everything()).map(({ id }) => id);
  return difference(await listIfPresent(join(project.stateDir, 'trash')), known);
}

/** For a worktree on another file system than the repository: a rename cannot cross, and a copy could be cut short. */
function nearbyTrashFolder({ id, worktree }: Removal): string {
  return join(dirname(worktree.path), '.trash', id);
}

/** Both places where its files may be. */
export function trashFolders(project: Project, removal: Removal): string[] {
  return [trashFolder(project, removal), nearbyTrashFolder(removal)];
}

export function trashedAdmin(project: Project, removal: Removal): string {
  return join(trashFolder(project, removal), 'admin');
}

export async function trashedFiles(project: Project, removal: Removal): Promise<string | undefined> {
  for (const folder of trashFolders(project, removal))
    if (await exists(join(folder, 'files'))) return join(folder, 'files');
  return undefined;
}

const entries = z.array(z.tuple([z.string(), z.object({ mode: z.string(), id: z.string() })])).default([]);

const schema = z.looseObject({
  /** Its journal entry, from which a lost one is rebuilt. */
  removal: removal.optional(),
  /** Where its branch stood. */
  tip: z.string().optional(),
  /** Its index is this commit's tree, changed by `staged`. */
  head: z.string().optional(),
  staged: entries,
  /** That cannot say it all, as of a conflict or a sparse checkout, so the index stays as a file. */
  keepsIndex: z.boolean().default(false),
  /** What its own commits changed, for when the history below them has been rewritten and collected. */
  committed: entries,
  /** How each path that it changed or keeps was before that, for the same case. */
  origins: entries,
  /** Set once files have been dropped: the tracked paths that were not. */
  apart: z.array(z.string()).optional(),
  /** Those of them that it had deleted. */
  deleted: z.array(z.string()).default([]),
  /** The dropped files have been written again, at this time. */
  expanded: worktreeRecord.shape.checkedOut,
});

/** What it takes to make a worktree in the trash whole again. */
export type Contents = z.infer<typeof schema>;

export function openContents(project: Project, entry: Pick<Removal, 'id'>): Promise<StateFile<Contents>> {
  return StateFile.open(join(trashFolder(project, entry), 'contents.json'), { version: 2, schema });
}

async function moveInto(folder: string, name: string, source: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await rename(source, join(folder, name));
}

/** Only where we saw it. If it has moved since, it holds something new, and stays. */
async function deleteBranch({ git, locks, signal }: Repository, { worktree, branchTip }: Removal): Promise<void> {
  if (!branchTip) return;
  const deletion = ['update-ref', '-d', branchRef(worktree.branch), branchTip];
  const result = await unlockedIfStuck(locks, git.attempt(deletion, { signal, runsHooks: true }));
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
    if ((await adminNamedBy(worktree.path)) === admin) {
      await moveInto(folder, 'files', worktree.path).catch((error: unknown) => {
        if (errnoOf(error) !== 'EXDEV') throw error;
        return moveInto(nearbyTrashFolder(removal), 'files', worktree.path);
      });
    }
    await moveInto(folder, 'admin', admin);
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
  for (const folder of trashFolders(project, removal)) await deleteTree(folder);
  await rmdir(dirname(nearbyTrashFolder(removal))).catch(() => {});
}

/** A worktree's checkpoints go once it can no longer come back. `leaving` is an entry that no longer counts. */
export async function deleteCheckpoints(
  { project, store }: Repository,
  { id }: Worktree,
  leaving?: Removal,
): Promise<void> {
  const mayComeBack = store.trashed.some((entry) => entry.worktree.id === id && entry.id !== leaving?.id);
  if (store.find(id) || mayComeBack) return;
  await deleteTree(join(checkpointsFolder(project), id));
  // Another worktree may be about to use it.
  if (store.worktrees.length === 0) await rmdir(checkpointsFolder(project)).catch(() => {});
}

/** All that is kept for a removal: its files, its git objects and its checkpoints. */
export async function deleteKept(repository: Repository, removal: Removal): Promise<void> {
  const { project, git } = repository;
  await deleteCheckpoints(repository, removal.worktree, removal);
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
