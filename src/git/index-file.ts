import { copyFile, open, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { difference, isEqual } from 'es-toolkit';
import { foldersOf, isWithin, orAbsent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { makeStateFolder, type Project, scratchFolder } from '../base/project.ts';
import { type Git, nulInput } from './git.ts';
import { absentLike, type Difference, type Entry, GITLINK_MODE, isAbsent, type PathEntry } from './trees.ts';

/** A split index would put its shared half in the worktree's admin folder, and a hook might act on our copy. */
const HARMLESS_SETTINGS = ['core.splitIndex=false', 'core.hooksPath=/dev/null', 'core.safecrlf=false'];
export const NO_SIDE_EFFECTS = HARMLESS_SETTINGS.flatMap((setting) => ['-c', setting]);

type IndexUse<T> = (git: Git, indexFile: string) => Promise<T>;

/** Runs git against an index of our own, which starts empty. */
export async function withScratchIndex<T>(project: Project, git: Git, use: IndexUse<T>): Promise<T> {
  const file = join(scratchFolder(project), newId());
  await makeStateFolder(project, scratchFolder(project));
  try {
    return await use(git.with({ GIT_INDEX_FILE: file }), file);
  } finally {
    await rm(file, { force: true });
  }
}

/** Runs git against an index of our own that holds all of a tree, whatever a sparse checkout leaves out. */
export function withIndexOf<T>(project: Project, git: Git, tree: string, use: IndexUse<T>): Promise<T> {
  return withScratchIndex(project, git, async (scratch, file) => {
    await scratch.run([...NO_SIDE_EFFECTS, 'read-tree', '--no-sparse-checkout', tree]);
    return use(scratch, file);
  });
}

/** Runs git against a copy of an index, so that its owner's is never locked or changed. */
export function withCopyOfIndex<T>(project: Project, git: Git, original: string, use: IndexUse<T>): Promise<T> {
  return withScratchIndex(project, git, async (scratch, copy) => {
    const times = await orAbsent(stat(original));
    if (times) {
      await copyFile(original, copy);
      // Git rereads a file that is as new as the index. A copy with a fresh time would hide a quick edit.
      await utimes(copy, times.atime, Math.floor(times.mtimeMs / 1000));
    }
    return use(scratch, copy);
  });
}

export interface Index {
  paths: string[];
  /** The entry of the path at that position. */
  entryAt(at: number): Entry;
  submodules: string[];
  /** Marked assume-unchanged or skip-worktree, or in conflict. `tag` is as in `git ls-files -v`. */
  marked: { path: string; tag: string }[];
}

export const LIST_INDEX = ['ls-files', '-z', '-v', '--stage'];

export async function readIndex(git: Git): Promise<Index> {
  return parseIndex(await git.fields(LIST_INDEX));
}

export function parseIndex(rows: string[]): Index {
  const entryAt = (at: number): Entry => {
    const [, mode = '', id = ''] = rows[at]?.split(' ') ?? [];
    return { mode, id };
  };
  const index: Index = { paths: [], entryAt, submodules: [], marked: [] };
  for (const row of rows) {
    const path = row.slice(row.indexOf('\t') + 1);
    index.paths.push(path);
    if (row.startsWith(GITLINK_MODE, 2)) index.submodules.push(path);
    if (!row.startsWith('H')) index.marked.push({ path, tag: row.charAt(0) });
  }
  return index;
}

/** What the index has for each of a few paths. */
export async function entriesAt(git: Git, paths: string[], idLike: string): Promise<PathEntry[]> {
  const index = await readIndex(git.about(paths));
  return paths.map((path) => {
    const at = index.paths.indexOf(path);
    return [path, at === -1 ? absentLike(idLike) : index.entryAt(at)];
  });
}

/** Whether these entries can be set without pushing out a file that stands for one of their folders, or the reverse. */
export async function indexHasRoom(git: Git, entries: PathEntry[]): Promise<boolean> {
  const own = entries.map(([path]) => path);
  const present = entries.flatMap(([path, entry]) => (isAbsent(entry) ? [] : path));
  const { paths } = await readIndex(git.about(own.map((path) => foldersOf(path)[0] ?? path)));
  const clashes = (other: string): boolean => present.some((path) => isWithin(path, other) || isWithin(other, path));
  return !difference(paths, own).some(clashes);
}

export async function indexHas(git: Git, entries: PathEntry[]): Promise<boolean> {
  const paths = entries.map(([path]) => path);
  return isEqual(await entriesAt(git, paths, entries[0]?.[1].id ?? ''), entries);
}

/** Puts these entries in the index, and takes out those that are absent. No file is read or written. */
export async function setEntries(git: Git, entries: PathEntry[]): Promise<void> {
  const lines = entries.map(([path, { mode, id }]) => `${mode} ${id}\t${path}`);
  if (lines.length > 0) await git.run([...NO_SIDE_EFFECTS, 'update-index', '-z', '--index-info'], nulInput(lines));
}

/** Takes these differences back out of the index. */
export function unstage(git: Git, differences: Difference[]): Promise<void> {
  const entries = differences.map(({ path, before }): PathEntry => [path, before]);
  return setEntries(git, entries);
}

export function writeTree(git: Git): Promise<string> {
  return git.run([...NO_SIDE_EFFECTS, 'write-tree']);
}

/** How many entries an index file has, by its header. One that is missing has none. */
export async function countEntries(indexFile: string): Promise<number> {
  const file = await orAbsent(open(indexFile));
  const header = await file?.read(Buffer.alloc(12)).finally(() => file.close());
  return header?.buffer.readUInt32BE(8) ?? 0;
}

/** Whether a file in a git folder is the shared half of a split index. */
export function isSharedIndex(name: string): boolean {
  return name.startsWith('sharedindex.');
}
