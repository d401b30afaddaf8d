import { execFile } from 'node:child_process';
import { chmod, mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { errnoOf } from '../base/errors.ts';
import { exists, withoutSlash } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { branchRef } from '../git/refs.ts';
import { adminDir, adminNamedBy, hasOurAdmin } from './admin.ts';
import { handOverChildren } from './family/hand-over.ts';
import { tidyHome } from './home.ts';
import type { Ledger } from './ledger.ts';
import { landingPin, unpin } from './pins.ts';
import { isOpaque, type Removal } from './records.ts';
import type { Repository } from './repository.ts';
import { releasePort } from './setup/ports.ts';
import { FolderWatch } from './watch.ts';

export const DAY_MS = 24 * 60 * 60 * 1000;
/** Entries for change-free worktrees cost little disk, but each save writes them all. */
const MAX_ENTRIES_WITHOUT_FILES = 200;

export function trashFolder(project: Project, { id }: Removal): string {
  return join(project.stateDir, 'trash', id);
}

/** For a worktree on another file system than the repository: a rename cannot cross, and a copy could be cut short. */
function nearbyTrashFolder({ id, worktree }: Removal): string {
  return join(dirname(worktree.path), '.trash', id);
}

export function trashedAdmin(project: Project, removal: Removal): string {
  return join(trashFolder(project, removal), 'admin');
}

export async function trashedFiles(project: Project, removal: Removal): Promise<string | undefined> {
  for (const folder of [trashFolder(project, removal), nearbyTrashFolder(removal)]) {
    if (await exists(join(folder, 'files'))) return join(folder, 'files');
  }
  return undefined;
}

async function moveInto(folder: string, name: string, source: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  await rename(source, join(folder, name));
}

/**
 * Carries out a journalled removal. Each step is atomic and is skipped when already done, so the same code finishes
 * a removal that was cut off. The checkout goes first: from then on no one can write into it by its path.
 */
export async function moveToTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project, git } = repository;
  const { worktree, branchTip } = removal;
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
  // Deletes the branch only where we saw it. If it has moved since, it holds something new, and stays.
  if (branchTip) await git.attempt(['update-ref', '-d', branchRef(worktree.branch), branchTip]);
  await settleInTrash(repository, removal);
  await tidyHome(project, dirname(worktree.path));
}

export async function moveToTrashOrNotAtAll(repository: Repository, removal: Removal): Promise<void> {
  const { project, ledger } = repository;
  const { id, path } = removal.worktree;
  try {
    await moveToTrash(repository, removal);
  } catch (error) {
    // If nothing has moved, the user keeps working there, and no later server may finish this removal.
    if (ledger.find(id) && !(await trashedFiles(project, removal)) && (await exists(path)))
      await emptyFromTrash(repository, removal);
    throw error;
  }
}

/** The last step of a removal. Of a checkout with no work only the entry stays, from which undo makes it anew. */
export async function settleInTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project, ledger } = repository;
  await handOverChildren(repository, removal);
  await ledger.commit({ disown: removal.worktree, record: { ...removal, phase: 'trashed' } });
  if (removal.keepsFiles) return;
  // A hook may not be able to make the same worktree twice.
  const canBeMadeAnew = removal.cause !== 'rollback' && removal.branchTip !== null && !removal.worktree.hooked;
  if (!canBeMadeAnew) return emptyFromTrash(repository, removal);
  const files = await trashedFiles(project, removal);
  // What cannot be deleted now gets another try when the entry expires.
  await (files && removal.spared.length > 0
    ? deleteAllBut(removal.spared, files)
    : deleteFiles(project, removal)
  ).catch(() => {});
  await releasePort(project, removal.worktree);
}

/** Frees the space of dependency folders and the like. Links are removed, never followed. */
export async function dropCaches(project: Project, removal: Removal, caches: string[]): Promise<void> {
  const files = await trashedFiles(project, removal);
  if (!files) return;
  for (const cache of caches) await rm(join(files, withoutSlash(cache)), { recursive: true, force: true });
}

/** Some tools, Go for one, make their folders read-only. */
async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  }
}

export async function moveEntries(entries: string[], from: string, to: string): Promise<void> {
  for (const path of entries.map(withoutSlash)) {
    if (await exists(join(from, path))) await moveInto(dirname(join(to, path)), basename(path), join(from, path));
  }
}

async function deleteAllBut(entries: string[], files: string): Promise<void> {
  const rest = `${files}-rest`;
  await rename(files, rest);
  await moveEntries(entries, rest, files);
  await rm(rest, { recursive: true, force: true });
}

export function deleteTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  return remove().catch(() => makeWritable(path).then(remove));
}

/** Sessions' checkouts are only ever deleted inside the trash. */
async function deleteFiles(project: Project, removal: Removal): Promise<void> {
  for (const folder of [trashFolder(project, removal), nearbyTrashFolder(removal)]) {
    if (!(await exists(folder))) continue;
    // Five times as quick as Node on a large checkout, and not on the thread that carries keys.
    await promisify(execFile)('/bin/rm', ['-rf', '--', folder]).catch(() => deleteTree(folder));
  }
  await rmdir(dirname(nearbyTrashFolder(removal))).catch(() => {});
}

/** What cannot be deleted now fails no operation: it is no longer offered for undo, and each later server tries again. */
export async function emptyFromTrash({ project, ledger, git }: Repository, removal: Removal): Promise<void> {
  const { worktree } = removal;
  await ledger.commit({ record: { ...removal, phase: 'purging' } });
  try {
    if (removal.keepsFiles && !isOpaque(worktree)) await unpin(git, removal);
    await deleteFiles(project, removal);
  } catch {
    return;
  }
  await ledger.commit({ forget: removal });
  if (!ledger.find(worktree.id)) await releasePort(project, worktree);
}

function isOlderThan(days: number, { time }: { time: string }): boolean {
  return Date.now() - Date.parse(time) > days * DAY_MS;
}

export function expiredTrash({ trashed }: Ledger, days: number): Removal[] {
  const surplus = trashed.filter(({ keepsFiles }) => !keepsFiles).slice(0, -MAX_ENTRIES_WITHOUT_FILES);
  return trashed.filter((entry) => isOlderThan(days, entry) || surplus.includes(entry));
}

export async function expireTrash(repository: Repository, days: number): Promise<void> {
  const { ledger, git } = repository;
  for (const entry of expiredTrash(ledger, days)) await emptyFromTrash(repository, entry);
  for (const landing of ledger.landings.filter((entry) => isOlderThan(days, entry))) {
    await git.attempt(['update-ref', '-d', landingPin(landing)]);
    await ledger.commit({ forget: landing });
  }
}
