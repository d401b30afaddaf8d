// Takes one file's change back, or some of its hunks. That is a three-way merge, so other edits to the file stay.

import { isEqual, uniq } from 'es-toolkit';
import type { SpinneyError } from '../../base/errors.ts';
import { mergeBlobs, readText, writeBlob } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import { entriesAt, indexHas, indexHasRoom } from '../../git/index-file.ts';
import { absentLike, type Entry, GITLINK_MODE, isAbsent, type PathEntry, readDifferences } from '../../git/trees.ts';
import type { FileChange } from '../../protocol/methods/review.ts';
import type { SavedFile } from '../checkpoints/manifest.ts';
import { unchanged } from '../children/merge-into-files.ts';
import { hasFileForFolder, isOccupied } from '../merge/files-in-the-way.ts';
import type { Comparison } from './comparison.ts';
import { asCheckedOut, asStored, readFileAt, type Workplace, withEndingsOf } from './conversions.ts';
import { listFiles } from './diff.ts';
import { hunksIn, isSameHunk, withoutHunks } from './hunks.ts';

const EXECUTABLE = 0o111;
const READABLE = 0o444;

/** What the user was shown, and wants taken back. */
export interface RevertOrder {
  path: string;
  version?: string;
  hunks?: string;
  context?: number;
}

/** All that a revert or its undo changes. The file's two paths differ if it is renamed. */
export interface FileEdit {
  from: SavedFile;
  to: SavedFile;
  /** Absent if the index stays as it is. */
  index?: { from: PathEntry[]; to: PathEntry[] };
}

/** A file as the user saw it, and as they want it, which may be at its `oldPath`. */
interface Reversal {
  path: string;
  oldPath: string;
  shown: Entry;
  wanted: Entry;
}

const isRegular = ({ mode }: Entry): boolean => mode.startsWith('100');
const isSameEntry = (one: Entry, other: Entry): boolean => (isAbsent(one) ? isAbsent(other) : isEqual(one, other));

export function staleError(path: string): SpinneyError {
  return unchanged('stale', `${path} has changed since it was shown`, 'Look at it again, then revert it.');
}

async function reversalOf(comparison: Comparison, { path, version, hunks, context }: RevertOrder): Promise<Reversal> {
  const { git } = comparison;
  const listed = await listFiles(comparison, { context, stat: hunks === undefined });
  const { file, blobs } = listed.find((each) => each.file.path === path) ?? {};
  if (!file || !blobs) throw staleError(path);
  if ([file.oldMode, file.newMode].includes(GITLINK_MODE))
    throw unchanged('not-revertible', `${path} is a submodule`, 'Put it back with git, in a shell in the worktree.');
  const [old, shown] = [entryOf(file.oldMode, blobs[0]), entryOf(file.newMode, blobs[1])];
  const whole = { path, oldPath: file.oldPath ?? path, shown, wanted: old };
  if (hunks === undefined && (version ?? file.version) !== file.version) throw staleError(path);
  if (hunks === undefined) return whole;

  const [all, asked] = [hunksIn(file.patch ?? ''), hunksIn(hunks)];
  const chosen = all.filter((hunk) => asked.some((each) => isSameHunk(each, hunk)));
  if (!file.patch || chosen.length < asked.length) throw staleError(path);
  // The hunk of a new file, a deleted one or a link is all of it.
  if (!isRegular(old) || !isRegular(shown)) return whole;
  const [was, is] = await Promise.all([readText(git, old.id), readText(git, shown.id)]);
  if (!was || !is) throw unchanged('not-revertible', `${path} is not text`, 'Revert the whole file instead.');
  return { ...whole, oldPath: path, wanted: { ...shown, id: await writeBlob(git, withoutHunks(was, is, chosen)) } };
}

function entryOf(mode: FileChange['oldMode'], id: string): Entry {
  return mode ? { mode, id } : absentLike(id);
}

/** What `now` becomes when `shown` is changed to `wanted`. Undefined if they clash, unless that is to win. */
async function mergeEntries(place: Workplace, now: Entry, change: Reversal, wins = false): Promise<Entry | undefined> {
  const { shown, wanted } = change;
  if (isSameEntry(now, shown) || isSameEntry(now, wanted)) return wanted;
  const ids = { ours: now.id, base: shown.id, theirs: wanted.id };
  const id = [now, shown, wanted].every(isRegular) && (await mergeBlobs(place.git, place.folder, ids, wins));
  if (id) return { id, mode: shown.mode === wanted.mode ? now.mode : wanted.mode };
  return wins ? wanted : undefined;
}

/** A folder counts as no file, and so does one that lies beyond a link. */
export async function readPath(git: Git, path: string): Promise<SavedFile> {
  const content = (await hasFileForFolder(git.cwd, path)) ? undefined : await readFileAt(git, path);
  return !content || content.kind === 'folder' ? { path, kind: 'none' } : { ...content, path };
}

async function requireRoom(git: Git, { from, to, index }: FileEdit): Promise<void> {
  if (index && !(await indexHasRoom(git, index.to)))
    throw unchanged('in-the-way', `A staged file is in the way of ${to.path}`, 'Unstage that first.');
  if (to.kind === 'none') return;
  const isTaken = to.path !== from.path && (await readPath(git, to.path)).kind !== 'none';
  if (isTaken || (await isOccupied(git.cwd, to.path)))
    throw unchanged('in-the-way', `Another file or folder is in the way of ${to.path}`, 'Revert or move that first.');
}

/** The file that git would store as `entry`. It keeps what git does not see of `file`: permissions and line endings. */
async function onDisk(
  place: Workplace,
  file: SavedFile,
  stored: Entry,
  path: string,
  entry: Entry,
): Promise<SavedFile> {
  const fresh = await asCheckedOut(place, path, entry);
  if (file.kind !== 'file' || fresh.kind !== 'file') return fresh;
  const executable = entry.mode === '100755' ? (file.mode & READABLE) >> 2 : 0;
  const mode = entry.mode === stored.mode ? file.mode : (file.mode & ~EXECUTABLE) | executable;
  if (entry.id === stored.id) return { ...file, path, mode };
  const usual = await asCheckedOut(place, file.path, stored);
  const isUsual = usual.kind === 'file' && usual.id === file.id;
  return { ...fresh, mode, id: isUsual ? fresh.id : await withEndingsOf(place.git, file.id, fresh.id) };
}

/** If the change may have been staged or committed, its reversal is staged, or the next commit would have the change. */
async function indexEditFor(place: Workplace, base: string, change: Reversal): Promise<FileEdit['index']> {
  const { path, oldPath } = change;
  const paths = uniq([path, oldPath]);
  const differences = await readDifferences(place.git, ['diff-index', '--cached', '--ita-invisible-in-index', base]);
  const own = differences.filter((each) => paths.includes(each.path));
  if (own.some(({ status }) => status === 'U'))
    throw unchanged(
      'unfinished',
      `${path} has a conflict that is not resolved`,
      'Resolve it or abort, then try again.',
    );
  if (own.length === 0) return undefined;
  const from = await entriesAt(place.git, paths, base);
  const staged = from.map(([, entry]) => entry).find((entry) => !isAbsent(entry)) ?? absentLike(base);
  const merged = (await mergeEntries(place, staged, change, true)) ?? change.wanted;
  const to = paths.map((each): PathEntry => [each, each === oldPath ? merged : absentLike(base)]);
  return isEqual(from, to) ? undefined : { from, to };
}

/** It changes nothing. `place` must have the comparison's objects. */
export async function planRevert(place: Workplace, comparison: Comparison, order: RevertOrder): Promise<FileEdit> {
  const change = await reversalOf(comparison, order);
  const { path, oldPath, shown } = change;
  const index = await indexEditFor(place, comparison.base, change);
  const from = await readPath(place.git, path);
  const now = await asStored(place, from, shown);
  const merged = await mergeEntries(place, now, change);
  if (!merged) {
    const hint = 'Revert the later change first, or revert the file in the review of all its work.';
    throw unchanged('stale', `${path} has been changed again in the same place`, hint);
  }
  if (path === oldPath && isSameEntry(merged, now) && !index)
    throw unchanged('stale', `${path} no longer has that change`, 'There is nothing more to do.');
  const edit = { from, to: await onDisk(place, from, now, oldPath, merged), index };
  await requireRoom(place.git, edit);
  return edit;
}

/** What `now` becomes when `from` is changed to `to`, byte for byte. Undefined if they clash. */
async function mergeFiles(
  { git, folder }: Workplace,
  now: SavedFile,
  { from, to }: FileEdit,
): Promise<SavedFile | undefined> {
  if (isEqual(now, from) || isEqual(now, to)) return to;
  if (now.kind !== 'file' || from.kind !== 'file' || to.kind !== 'file') return undefined;
  const id = await mergeBlobs(git, folder, { ours: now.id, base: from.id, theirs: to.id });
  return id ? { ...to, id, mode: from.mode === to.mode ? now.mode : to.mode } : undefined;
}

/** It changes nothing. Undefined if the file has since been changed in the same place. */
export async function planUndo(place: Workplace, revert: FileEdit): Promise<FileEdit | undefined> {
  const from = await readPath(place.git, revert.to.path);
  const to = await mergeFiles(place, from, { from: revert.to, to: revert.from });
  if (!to) return undefined;
  // Once something else has been staged, the change comes back as a plain edit.
  const { index: staged } = revert;
  const index = staged && (await indexHas(place.git, staged.to)) ? { from: staged.to, to: staged.from } : undefined;
  await requireRoom(place.git, { from, to, index });
  return { from, to, index };
}
