import { basename } from 'node:path';
import { partition } from 'es-toolkit';
import { withinAny } from '../../base/files.ts';
import { statAll } from '../../os/bulk-files.ts';
import { blobSizes } from '../blobs.ts';
import type { Git } from '../git.ts';
import { pathsOf } from '../trees.ts';
import { type Changes, type Edit, topmostAmong, untrackedTops } from './changes.ts';

// A data set or a dependency folder that no one ignored would take seconds to read at every look, and could not be
// reviewed. docs/reference/limits.md states these limits.

const MAX_FILE_MB = 50;
const MAX_FILES_IN_NEW_FOLDER = 2000;
const MAX_UNTRACKED_FILES = 20_000;

/** Something uncommitted that is not read, and so neither shown nor landed. A folder ends in a slash. */
export interface LeftOut {
  path: string;
  reason: string;
}

type Sorted<Rest> = { leftOut: LeftOut[]; rest: Rest };

export const NESTED_REPOSITORY = 'a repository of its own';

/** How many of these files each new folder holds. A file outside any stands for itself. */
async function countByTop(git: Git, files: string[]): Promise<Map<string, number>> {
  const folders = new Set((await untrackedTops(git)).filter((path) => path.endsWith('/')));
  const counts = new Map<string, number>();
  let top = '';
  for (const path of files) {
    // They are sorted, so most lie in the same folder as the one before.
    if (!top.endsWith('/') || !path.startsWith(top)) top = topmostAmong(folders, path) ?? path;
    counts.set(top, (counts.get(top) ?? 0) + 1);
  }
  return counts;
}

/**
 * The largest folders go first, then all new folders, and only then the files beside tracked ones. As many as were
 * `deleted` do not count: they may have been moved, and half of a move must not land.
 */
async function tooManyAmong(git: Git, files: string[], deleted: number): Promise<Sorted<string[]>> {
  if (files.length - deleted <= MAX_FILES_IN_NEW_FOLDER) return { leftOut: [], rest: files };
  const leftOut: LeftOut[] = [];
  const counts = await countByTop(git, files);
  let remaining = files.length - deleted;
  const amongMany = `untracked, among over ${MAX_UNTRACKED_FILES} such files`;
  const leave = (path: string, count: number, reason = amongMany): void => {
    leftOut.push({ path, reason });
    counts.delete(path);
    remaining -= count;
  };
  for (const [path, count] of counts)
    if (count - deleted > MAX_FILES_IN_NEW_FOLDER) leave(path, count, `an untracked folder of ${count} files`);
  if (remaining > MAX_UNTRACKED_FILES) for (const [path, count] of counts) if (path.endsWith('/')) leave(path, count);
  if (remaining > MAX_UNTRACKED_FILES) for (const [path, count] of counts) leave(path, count);
  return { leftOut, rest: counts.size === 0 ? [] : files.filter(withinAny([...counts.keys()])) };
}

/** One with the name or the size of a deleted file is taken for that file, moved. */
async function tooLargeAmong(git: Git, paths: string[], deleted: Edit[]): Promise<string[]> {
  const stats = await statAll(git.cwd, paths);
  const huge = paths
    .map((path, at) => ({ path, size: stats[at]?.size ?? 0 }))
    .filter(({ size }) => size > MAX_FILE_MB * 1024 * 1024);
  if (huge.length === 0) return [];
  const deletedIds = deleted.map(({ committed }) => committed.id);
  const sizes = new Set((await blobSizes(git, deletedIds)).values());
  const names = new Set(deleted.map(({ path }) => basename(path)));
  return pathsOf(huge.filter(({ path, size }) => !sizes.has(size) && !names.has(basename(path))));
}

/** Sorts out what is too large to read, unless `withLarge`, and what git cannot hold. Returns the rest too. */
export async function leaveOut(git: Git, changes: Changes, withLarge = false): Promise<Sorted<Changes>> {
  const [folders, files] = partition(changes.untracked, (path) => path.endsWith('/'));
  const nested = folders.map((path) => ({ path, reason: NESTED_REPOSITORY }));
  if (withLarge) return { leftOut: nested, rest: { ...changes, untracked: files } };
  const deleted = changes.edited.filter((edit) => edit.deleted);
  const many = await tooManyAmong(git, files, deleted.length);
  const huge = new Set(await tooLargeAmong(git, [...pathsOf(changes.edited), ...many.rest], deleted));
  const reason = `uncommitted, and over ${MAX_FILE_MB} MB`;
  const leftOut = [...nested, ...many.leftOut, ...[...huge].map((path) => ({ path, reason }))];
  const edited = changes.edited.filter(({ path }) => !huge.has(path));
  return { leftOut, rest: { ...changes, edited, untracked: many.rest.filter((path) => !huge.has(path)) } };
}
