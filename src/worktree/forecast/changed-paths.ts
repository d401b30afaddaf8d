import { foldersOf } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { filesIn } from '../../git/trees.ts';

/**
 * The paths that some work changes. A renamed file counts under both names, and a folder that is gone counts as a
 * path, since git may take it for renamed. Work whose paths do not meet cannot conflict.
 */
export class ChangedPaths {
  readonly paths: Set<string>;
  private readonly folders: Set<string>;

  constructor(paths: string[]) {
    this.paths = new Set(paths);
    this.folders = new Set(paths.flatMap(foldersOf));
  }

  /** Whether it changes this path, something under it, or a folder above it as a whole. */
  touches(path: string): boolean {
    return this.paths.has(path) || this.folders.has(path) || foldersOf(path).some((folder) => this.paths.has(folder));
  }

  meets(other: ChangedPaths): boolean {
    return this.paths.size > other.paths.size ? other.meets(this) : this.sharedWith(other).length > 0;
  }

  sharedWith(other: ChangedPaths): string[] {
    return [...this.paths].filter((path) => other.touches(path));
  }

  with(paths: string[]): ChangedPaths {
    return paths.length === 0 ? this : new ChangedPaths([...this.paths, ...paths]);
  }
}

/** The paths that changed between two commits or trees. */
export async function pathsBetween(git: Git, from: string, to: string): Promise<string[]> {
  if (from === to) return [];
  const raw = await git.fields(['diff-tree', '-r', '-t', '-z', '--ignore-submodules=none', from, to, '--']);
  return raw.filter((_, index) => index % 2 === 1 && !/^:\d+ 040000 /.test(raw[index - 1] ?? ''));
}

/** The folders of a commit that have no file left once these are deleted. */
export async function emptiedFolders(git: Git, commit: string, deleted: string[]): Promise<string[]> {
  const emptied = new Set(deleted.flatMap(foldersOf));
  if (emptied.size === 0) return [];
  const gone = new Set(deleted);
  for (const path of await filesIn(git, commit)) {
    if (!gone.has(path)) for (const folder of foldersOf(path)) emptied.delete(folder);
  }
  return [...emptied];
}
