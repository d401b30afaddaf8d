import { isEqual, uniq } from 'es-toolkit';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { type Difference, GITLINK_MODE, isAbsent } from '../../git/trees.ts';

/** What is at a path. `id` is a blob of a file's very bytes, with no filter applied. `none` is for a deleted file. */
export type Content =
  | { kind: 'file'; id: string; mode: number }
  | { kind: 'folder'; mode: number }
  | { kind: 'link'; target: string }
  | { kind: 'none' };

export type SavedFile = Content & {
  path: string;
  /** It is a link to the main checkout's, or a copy that no one has edited. */
  isBorrowed?: boolean;
  /** Git calls it unchanged, but would check it out with other bytes. */
  isConverted?: boolean;
};

/** What git is in the middle of, such as a rebase: its files in the git folder, in base64, and its refs. */
export interface Operation {
  files: [path: string, content: string][];
  refs: [name: string, id: string][];
  /** The commits that those name. */
  commits: string[];
}

/** Git's own state in a worktree or in one of its submodules. */
export interface GitState {
  /** Both are empty for the worktree itself. The second is a submodule's git folder, from the worktree's. */
  path: string;
  gitDir: string;
  head: string;
  /** Null for a detached HEAD, and `true` for the worktree's own branch, whose name may change. */
  branch: string | true | null;
  /** How the index differs from HEAD, as lines for `git update-index --index-info`. */
  index: string[];
  intendedToAdd: string[];
  assumedUnchanged: string[];
  skippedInWorktree: string[];
  operation?: Operation;
  /** For a sparse checkout: its patterns, and the worktree's own config, which turns them on. */
  sparse?: { patterns: string; config?: string };
}

export interface Unsaved extends LeftOut {
  isTracked?: boolean;
}

/** All that a worktree held at one moment, as its differences from HEAD. So its size does not grow with the project's. */
export interface Manifest {
  git: GitState;
  /** Each comes before those inside it. */
  submodules: GitState[];
  /** Where the worktree's own branch stood, which HEAD may have left. */
  tip?: string;
  /** Sorted, so a folder comes before what is in it. */
  files: SavedFile[];
  /** How the work differs from HEAD as a review shows it: through git's filters, and without ignored files. */
  changes: Difference[];
  leftOut: Unsaved[];
  /** Ignored entries that a tool makes again. They are neither saved nor touched. */
  caches: string[];
}

/** A worktree on its own branch, with nothing staged. */
export function cleanStateAt(head: string): GitState {
  return {
    path: '',
    gitDir: '',
    head,
    branch: true,
    index: [],
    intendedToAdd: [],
    assumedUnchanged: [],
    skippedInWorktree: [],
  };
}

export function byPath<T extends { path: string }>(items: T[]): Map<string, T> {
  return new Map(items.map((item) => [item.path, item]));
}

export function sortedByPath<T extends { path: string }>(items: Iterable<T>): T[] {
  return [...items].sort((one, other) => Number(one.path > other.path) - Number(one.path < other.path));
}

/** Compared as JSON, since one of them may have been read back from the disk. */
export function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function hasSameContent(one?: SavedFile, other?: SavedFile): boolean {
  const unmarked = { isBorrowed: false, isConverted: false };
  return isEqual({ ...one, ...unmarked }, { ...other, ...unmarked });
}

/** A cache that comes or goes is no change. */
export function holdsSameWork(one: Manifest, other: Manifest): boolean {
  return isSame({ ...one, caches: [] }, { ...other, caches: [] });
}

/** The same, but for what a rewind leaves alone: the main checkout's files, and those that are too large. */
export function holdsSameOwnFiles(one: Manifest, other: Manifest): boolean {
  const own = (manifest: Manifest): Manifest => {
    const files = manifest.files.map((file) => (file.isBorrowed && file.kind === 'file' ? { ...file, id: '' } : file));
    return { ...manifest, files, leftOut: [] };
  };
  return holdsSameWork(own(one), own(other));
}

/** What any of these could not save. */
export function leftOutOf(...manifests: Manifest[]): LeftOut[] {
  const entries = byPath(manifests.flatMap(({ leftOut }) => leftOut));
  return [...entries.values()].map(({ path, reason }) => ({ path, reason }));
}

export function commitsIn({ git, tip }: Manifest): string[] {
  return uniq([git.head, tip ?? git.head, ...(git.operation?.commits ?? [])]);
}

export function stagedBlobsIn({ git }: Manifest): string[] {
  const entries = git.index.map((line) => line.split(/[ \t]/, 2)).map(([mode = '', id = '']) => ({ mode, id }));
  return entries.filter((entry) => !isAbsent(entry) && entry.mode !== GITLINK_MODE).map(({ id }) => id);
}

export function blobsIn(manifest: Manifest): string[] {
  const raw = manifest.files.flatMap((file) => (file.kind === 'file' ? file.id : []));
  const shown = manifest.changes.flatMap(({ after }) =>
    isAbsent(after) || after.mode === GITLINK_MODE ? [] : after.id,
  );
  return uniq([...raw, ...shown, ...stagedBlobsIn(manifest)]);
}
