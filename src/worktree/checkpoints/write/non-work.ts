// Some files in a worktree are not its work, and must not come to pass for work, and be merged, after a rewind.

import { difference, union } from 'es-toolkit';
import { withinAny } from '../../../base/files.ts';
import { ignoredAmong } from '../../../git/snapshot/changes.ts';
import { pathsOf } from '../../../git/trees.ts';
import { relink } from '../../recovery/repair.ts';
import type { Repository } from '../../repository.ts';
import { fingerprintsOf, refreshCopies } from '../../setup/copies.ts';
import { updateWorktree } from '../../store/admin-folder.ts';
import { type Worktree, withBrought } from '../../store/records.ts';
import type { Manifest, SavedFile } from '../manifest.ts';

/** Matches no file's stamp, so the copy is refreshed. */
const OUT_OF_DATE = 'out of date';

/** Records the links and copies among these files, which have just been written, as the main checkout's again. */
export async function recordBorrowed(repository: Repository, worktree: Worktree, written: SavedFile[]): Promise<void> {
  const borrowed = written.filter(({ isBorrowed, kind }) => isBorrowed && kind !== 'none' && kind !== 'folder');
  if (borrowed.length === 0) return;
  const [copies, unlinked] = [{ ...worktree.copies }, { ...worktree.unlinked }];
  for (const { path } of borrowed.filter(({ kind }) => kind === 'file')) {
    const copy = Object.hasOwn(copies, path) && copies[path];
    const marks = await fingerprintsOf(worktree, path);
    const isLatest = copy && marks.blob !== undefined && marks.blob === copy.blob;
    if (copy) copies[path] = { ...marks, original: isLatest ? copy.original : copy.original && OUT_OF_DATE };
    else unlinked[path] = marks.print;
  }
  const links = union(worktree.links, pathsOf(borrowed.filter(({ kind }) => kind === 'link')));
  await updateWorktree(repository, worktree, { links, copies, unlinked });
  // The repository may have been moved since, and its secrets changed.
  await relink(repository.project, worktree, worktree.path);
  await refreshCopies(repository, worktree);
}

/**
 * What a rewind leaves alone may lose the rule that had git ignore it. Call this before the files are written, and what
 * it returns afterwards. Such entries then count as ignored still, but for the files that the rewind has put in them.
 */
export async function keepIgnored(
  repository: Repository,
  worktree: Worktree,
  from: Manifest,
  to: Manifest,
): Promise<() => Promise<void>> {
  const git = repository.git.at(worktree.path);
  const isInSubmodule = withinAny(pathsOf([...from.submodules, ...to.submodules]));
  const aloneIn = ({ caches, leftOut }: Manifest): string[] => [...caches, ...pathsOf(leftOut)];
  const staying = difference(aloneIn(from), aloneIn(to)).filter((entry) => !isInSubmodule(entry));
  const [ignored, startMs] = [await ignoredAmong(git, staying), Date.now()];
  return async () => {
    const uncovered = difference(ignored, await ignoredAmong(git, ignored));
    if (uncovered.length > 0) await updateWorktree(repository, worktree, withBrought(worktree, uncovered, startMs));
  };
}
