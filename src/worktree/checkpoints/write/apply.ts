import { join } from 'node:path';
import { partition, uniq } from 'es-toolkit';
import { foldersOf, withinAny } from '../../../base/files.ts';
import type { Git } from '../../../git/git.ts';
import { branchRef } from '../../../git/refs.ts';
import type { LeftOut } from '../../../git/snapshot/left-out.ts';
import { changedFiles, lackedBy, pathsOf } from '../../../git/trees.ts';
import { deleteEmptyFolders } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import type { TemporaryStore } from '../../review/temporary-store.ts';
import { adminDir } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import { byPath, hasSameContent, leftOutOf, type Manifest, type SavedFile, sortedByPath } from '../manifest.ts';
import { replaceOperation } from '../operation.ts';
import { stampsOf } from '../read/file-reader.ts';
import { writeSparseness } from '../sparse.ts';
import { deleteInside, unlockFolders, writeFiles } from './files.ts';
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
} from './git-state.ts';
import { keepIgnored, recordBorrowed } from './non-work.ts';

interface Move {
  from: Manifest;
  to: Manifest;
}

/** The files of `to`, and those of `from` that are to stay: the main checkout's, and any where `to` did not look. */
async function wantedFiles(git: Git, { from, to }: Move): Promise<Map<string, SavedFile>> {
  const wanted = byPath(to.files);
  const borrowed = from.files.filter(({ isBorrowed, kind }) => isBorrowed && kind !== 'none');
  const madeLater = new Set(
    await lackedBy(
      git,
      to.git.head,
      pathsOf(borrowed).filter((path) => !wanted.has(path)),
    ),
  );
  for (const file of borrowed) {
    const saved = wanted.get(file.path);
    const mode = saved?.kind === 'file' && { mode: saved.mode };
    if (madeLater.has(file.path) || (saved?.isBorrowed && saved.kind === file.kind))
      wanted.set(file.path, { ...file, ...mode });
  }
  const isUnread = withinAny([...pathsOf(to.leftOut), ...to.caches]);
  for (const file of from.files) if (!wanted.has(file.path) && isUnread(file.path)) wanted.set(file.path, file);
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
  const before = await stampsOf(checkout, paths);
  return async () => {
    const after = await stampsOf(checkout, paths);
    return new Set(paths.filter((_, at) => after[at] === before[at]));
  };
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
  const admin = adminDir(repository.project, worktree);
  const own = { git: repository.git.at(top), state: to.git };
  const wanted = await wantedFiles(own.git, move);
  const hideUncovered = await keepIgnored(repository, worktree, from, to);
  await unlockFolders(top, [
    ...pathsOf(from.files),
    ...wanted.keys(),
    ...(await changedFiles(own.git, from.git.head, to.git.head)),
  ]);
  const [same, outdated] = partition(from.files, (file) => hasSameContent(file, wanted.get(file.path)));
  const findIntact = await watchStamps(top, pathsOf(same));
  await clearAway(top, outdated, wanted);
  await deleteInside(top, spareSubmodules(from, to));

  const earlier = byPath([from.git, ...from.submodules]);
  const reset = async ({ git, state }: OpenCheckout): Promise<void> => {
    await writeSparseness(git, join(admin, state.gitDir), state.sparse);
    await resetTo(git, state.head, earlier.get(state.path));
  };
  await reset(own);
  const { opened, lost } = await openSubmodules(repository, worktree, to.submodules, reset);

  // What is in a submodule that cannot be put back stays as it was.
  const isLost = withinAny(lost);
  const files = [
    ...[...wanted.values()].filter(({ path }) => !isLost(path)),
    ...outdated.filter(({ path }) => isLost(path)),
  ];
  const intact = await findIntact();
  const written = sortedByPath(files.filter(({ path, kind }) => kind === 'folder' || !intact.has(path)));
  await writeFiles(store, top, written);
  const emptied = uniq(to.files.flatMap(({ path, kind }) => (kind === 'none' ? foldersOf(path) : [])));
  await deleteEmptyFolders(
    top,
    emptied.filter((path) => !wanted.has(path)),
  );

  for (const checkout of [own, ...opened]) {
    const { git, state } = checkout;
    const was = earlier.get(state.path);
    await moveHead(git, worktree, state, was);
    await forgetStats(git, (path) => wanted.has(join(state.path, path)));
    await writeIndex(store, checkout);
    await replaceOperation(git, join(admin, state.gitDir), was?.operation, state.operation);
  }
  // The user may have worked on a branch of theirs while the session stood elsewhere.
  const tip = to.git.branch !== true && !worktree.keepsBranch ? to.tip : undefined;
  if (tip && !(await isCheckedOutElsewhere(own.git, worktree.branch)))
    await moveRef(own.git, branchRef(worktree.branch), tip);
  await recordBorrowed(repository, worktree, written);
  await hideUncovered();
  return [...leftOutOf(from, to), ...lost.map(asLostSubmodule)];
}

/** Those that were not checked out then, and hold nothing that is not saved. Their repositories stay in the git folder. */
function spareSubmodules(from: Manifest, to: Manifest): string[] {
  const needed = new Set([...pathsOf(to.submodules), ...pathsOf([...from.leftOut, ...to.leftOut]).flatMap(foldersOf)]);
  return pathsOf(from.submodules).filter((path) => !needed.has(path));
}
