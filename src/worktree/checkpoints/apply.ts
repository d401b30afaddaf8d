import { join } from 'node:path';
import { uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { foldersOf, withinAny, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { branchRef } from '../../git/refs.ts';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import { deleteEmptyFolders, statAll } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import type { TemporaryStore } from '../review/temporary-store.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { leftOutOfEither } from './compare.ts';
import { stampOf } from './file-reader.ts';
import { byPath, type GitState, hasSameContent, type Manifest, type SavedFile, sortedByPath } from './manifest.ts';
import { replaceOperation } from './operation.ts';
import { deleteInside, writeFiles } from './write-files.ts';
import {
  forgetStats,
  isCheckedOutElsewhere,
  moveHead,
  moveRef,
  openSubmodule,
  resetTo,
  writeIndex,
} from './write-git-state.ts';

export const SUBMODULE_GONE = 'a submodule that git no longer has as it was';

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

/**
 * Makes a worktree as `to` has it. `from` is how it is now, and must have been saved, with all that is in the way.
 * Returns what it had to leave as it is. Cut off at any point, it can be run again from a new `from`.
 */
export async function applyManifest(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  { from, to }: { from: Manifest; to: Manifest },
): Promise<LeftOut[]> {
  const top = worktree.path;
  const wanted = wantedFiles(from, to);
  const leftOut = leftOutOfEither(from, to);
  const isSame = (file: SavedFile): boolean => hasSameContent(file, wanted.get(file.path));
  const same = pathsOf(from.files.filter(isSame));
  const stamps = (await statAll(top, same)).map((stats) => stats && stampOf(stats));
  await clearAway(
    top,
    from.files.filter((file) => !isSame(file)),
    wanted,
  );
  await deleteInside(top, spareSubmodules(from, to));

  const earlier = byPath([from.git, ...from.submodules]);
  const checkouts: [Git, GitState][] = [];
  const lost: string[] = [];
  for (const state of [to.git, ...to.submodules]) {
    const git = state.path === '' ? repository.git.at(top) : await openSubmodule(repository, worktree, state);
    if (git) await resetTo(git, state.head, earlier.get(state.path));
    if (git) checkouts.push([git, state]);
    else lost.push(`${state.path}/`);
  }

  const stats = await statAll(top, same);
  const intact = new Set(same.filter((_, at) => (stats[at] && stampOf(stats[at])) === stamps[at]));
  const isLost = withinAny(lost);
  // What is in a submodule that cannot be put back stays as it was.
  const files = [
    ...[...wanted.values()].filter(({ path }) => !isLost(path)),
    ...from.files.filter(({ path }) => isLost(path)),
  ];
  await writeFiles(store, top, sortedByPath(files.filter(({ path }) => !intact.has(path) || !wanted.has(path))));
  const deleted = pathsOf(to.files.filter(({ kind }) => kind === 'none'));
  await deleteEmptyFolders(
    top,
    [...new Set(deleted.flatMap(foldersOf))].filter((path) => !wanted.has(path)),
  );

  for (const [git, state] of checkouts) {
    const was = earlier.get(state.path);
    await moveHead(git, worktree, state, was);
    await forgetStats(git, (path) => wanted.has(join(state.path, path)));
    await writeIndex(git, state);
    await replaceOperation(
      git,
      join(adminDir(repository.project, worktree), state.gitDir),
      was?.operation,
      state.operation,
    );
  }
  const git = repository.git.at(top);
  if (to.tip && to.git.branch !== true && !(await isCheckedOutElsewhere(git, worktree.branch)))
    await moveRef(git, branchRef(worktree.branch), to.tip);
  return [...leftOut, ...lost.map((path) => ({ path, reason: SUBMODULE_GONE }))];
}

/** Those that were not checked out then, and hold nothing that is not saved. Their repositories stay in the git folder. */
function spareSubmodules(from: Manifest, to: Manifest): string[] {
  const needed = new Set([...pathsOf(to.submodules), ...pathsOf([...from.leftOut, ...to.leftOut]).flatMap(foldersOf)]);
  return pathsOf(from.submodules).filter((path) => !needed.has(path));
}
