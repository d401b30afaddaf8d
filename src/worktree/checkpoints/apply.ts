import { join } from 'node:path';
import { difference, partition, uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { foldersOf, withinAny, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { branchRef } from '../../git/refs.ts';
import { ignoredAmong } from '../../git/snapshot/changes.ts';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import { deleteEmptyFolders, statAll } from '../../os/bulk-files.ts';
import { relink } from '../recovery/repair.ts';
import type { Repository } from '../repository.ts';
import type { TemporaryStore } from '../review/temporary-store.ts';
import { adminDir, updateWorktree } from '../store/admin-folder.ts';
import { type Worktree, withBrought } from '../store/records.ts';
import { stampOf } from './file-reader.ts';
import { byPath, hasSameContent, leftOutOf, type Manifest, type SavedFile, sortedByPath } from './manifest.ts';
import { replaceOperation } from './operation.ts';
import { deleteInside, writeFiles } from './write-files.ts';
import {
  asLostSubmodule,
  forgetStats,
  isCheckedOutElsewhere,
  moveHead,
  moveRef,
  type OpenCheckout,
  openSubmodules,
  resetTo,
  writeIndex,
} from './write-git-state.ts';

interface Move {
  from: Manifest;
  to: Manifest;
}

/** What `from` has not saved, and a return to `to` would overwrite. */
export async function unsavedInTheWay(git: Git, from: Manifest, to: Manifest): Promise<LeftOut[]> {
  if (from.leftOut.length === 0) return [];
  const deleted = from.files.filter(({ kind }) => kind === 'none');
  const written = [...pathsOf([...to.files, ...deleted]), ...(await changedFiles(git, from.git.head, to.git.head))];
  const [holders, isWritten] = [new Set(written.flatMap(foldersOf)), withinAny(pathsOf(to.files.filter(isLeaf)))];
  const paths = new Set(written);
  return from.leftOut.filter(({ path: entry, isTracked }) => {
    const path = withoutSlash(entry);
    return isTracked || holders.has(path) || isWritten(path) || paths.has(path);
  });
}

function isLeaf({ kind }: SavedFile): boolean {
  return kind !== 'folder';
}

export function inTheWayError({ name }: Worktree, [first]: LeftOut[]): SpinneyError {
  const message = `${first?.path} in ${name} would be overwritten, and cannot be saved first: it is ${first?.reason}.`;
  return new SpinneyError('kept', message, 'Nothing was changed. Move it out of the worktree, then try again.');
}

/** The files of `to`, and those of `from` that `to` knows nothing of, or that follow the main checkout's. */
function wantedFiles(from: Manifest, to: Manifest): Map<string, SavedFile> {
  const wanted = byPath(to.files);
  const isUnknown = withinAny([...pathsOf(to.leftOut), ...to.caches]);
  for (const file of from.files) {
    const saved = wanted.get(file.path);
    const follows = file.isBorrowed && file.kind !== 'none' && (!saved || (saved.isBorrowed && saved.kind !== 'none'));
    if (follows || (!saved && isUnknown(file.path))) wanted.set(file.path, file);
  }
  return wanted;
}

/** The folders that there must be for it. */
function foldersAt({ path, kind }: SavedFile): string[] {
  return kind === 'none' ? [] : foldersOf(kind === 'folder' ? `${path}/` : path);
}

/** A folder may hold what is not saved, so it goes only if it is empty. */
async function clearAway(checkout: string, files: SavedFile[], wanted: Map<string, SavedFile>): Promise<void> {
  await deleteInside(checkout, pathsOf(files.filter(({ kind }) => kind === 'file' || kind === 'link')));
  // A program may be running in one that is to stay.
  const staying = new Set([...wanted.values()].flatMap(foldersAt));
  await deleteEmptyFolders(
    checkout,
    uniq(files.flatMap(foldersAt)).filter((path) => !staying.has(path)),
  );
}

/** Returns a function that tells which of these paths have not been touched since. */
async function watchStamps(checkout: string, paths: string[]): Promise<() => Promise<Set<string>>> {
  const read = async (): Promise<unknown[]> => (await statAll(checkout, paths)).map((stats) => stats && stampOf(stats));
  const before = await read();
  return async () => {
    const after = await read();
    return new Set(paths.filter((_, at) => after[at] === before[at]));
  };
}

/** A cache that the ignore rules no longer cover would pass for work, and be merged. */
async function hideUncoveredCaches(repository: Repository, worktree: Worktree, { from, to }: Move): Promise<void> {
  const wasWork = new Set(to.files.flatMap(({ path }) => [path, ...foldersOf(path)]));
  const isInSubmodule = withinAny(pathsOf([...from.submodules, ...to.submodules]));
  const added = difference(from.caches, to.caches).filter(
    (entry) => !wasWork.has(withoutSlash(entry)) && !isInSubmodule(entry),
  );
  const uncovered = difference(added, await ignoredAmong(repository.git.at(worktree.path), added));
  if (uncovered.length > 0) await updateWorktree(repository, worktree, withBrought(worktree, uncovered));
}

/**
 * Makes a worktree as `to` has it. `from` is how it is now, and must have been saved, with all that is in the way.
 * Returns what it had to leave as it is. Cut off at any point, it can be run again from a new `from`.
 */
export async function applyManifest(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  move: Move,
): Promise<LeftOut[]> {
  const { from, to } = move;
  const top = worktree.path;
  const wanted = wantedFiles(from, to);
  const [same, outdated] = partition(from.files, (file) => hasSameContent(file, wanted.get(file.path)));
  const findIntact = await watchStamps(top, pathsOf(same));
  await clearAway(top, outdated, wanted);
  await deleteInside(top, spareSubmodules(from, to));

  const earlier = byPath([from.git, ...from.submodules]);
  const reset = ({ git, state }: OpenCheckout): Promise<void> => resetTo(git, state.head, earlier.get(state.path));
  const own = { git: repository.git.at(top), state: to.git };
  await reset(own);
  const { opened, lost } = await openSubmodules(repository, worktree, to.submodules, reset);

  // What is in a submodule that cannot be put back stays as it was.
  const isLost = withinAny(lost);
  const files = [
    ...[...wanted.values()].filter(({ path }) => !isLost(path)),
    ...outdated.filter(({ path }) => isLost(path)),
  ];
  const intact = await findIntact();
  await writeFiles(store, top, sortedByPath(files.filter(({ path }) => !intact.has(path))));
  const emptied = uniq(to.files.flatMap(({ path, kind }) => (kind === 'none' ? foldersOf(path) : [])));
  await deleteEmptyFolders(
    top,
    emptied.filter((path) => !wanted.has(path)),
  );

  const admin = adminDir(repository.project, worktree);
  for (const { git, state } of [own, ...opened]) {
    const was = earlier.get(state.path);
    await moveHead(git, worktree, state, was);
    await forgetStats(git, (path) => wanted.has(join(state.path, path)));
    await writeIndex(git, state);
    await replaceOperation(git, join(admin, state.gitDir), was?.operation, state.operation);
  }
  if (to.tip && to.git.branch !== true && !(await isCheckedOutElsewhere(own.git, worktree.branch)))
    await moveRef(own.git, branchRef(worktree.branch), to.tip);
  // The repository may have been moved since.
  await relink(repository.project, worktree, top);
  await hideUncoveredCaches(repository, worktree, move);
  return [...leftOutOf(from, to), ...lost.map(asLostSubmodule)];
}

/** Those that were not checked out then, and hold nothing that is not saved. Their repositories stay in the git folder. */
function spareSubmodules(from: Manifest, to: Manifest): string[] {
  const needed = new Set([...pathsOf(to.submodules), ...pathsOf([...from.leftOut, ...to.leftOut]).flatMap(foldersOf)]);
  return pathsOf(from.submodules).filter((path) => !needed.has(path));
}
