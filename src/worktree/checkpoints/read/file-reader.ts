import type { Stats } from 'node:fs';
import { readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes, fromBytes } from '../../../base/bytes.ts';
import { orAbsent } from '../../../base/files.ts';
import { writeRawBlobs } from '../../../git/blobs.ts';
import type { Git } from '../../../git/git.ts';
import { pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import type { Content } from '../manifest.ts';

/** Some disks keep times to two seconds, so a file this new can change again and keep its stamp. */
const SETTLED_MS = 2000;
const PERMISSIONS = 0o7777;

/** A path in a worktree, and what was there. */
export interface Found {
  path: string;
  stats?: Stats;
}

export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return [ino, size, mtimeMs, ctimeMs].join();
}

/** Undefined for a path that is not there. */
export async function stampsOf(folder: string, paths: string[]): Promise<(string | undefined)[]> {
  return (await statAll(folder, paths)).map((stats) => stats && stampOf(stats));
}

/** Blobs, by the stamps of the files that they were read from. */
export type KnownBlobs = Map<string, string>;

interface FilesRead {
  /** It lacks those that could not be read. */
  contents: Map<string, Content>;
  known: KnownBlobs;
}

/** Writes files as blobs, but for those that are `known` already. */
export async function readFiles(git: Git, found: Found[], known: KnownBlobs): Promise<FilesRead> {
  const settledBeforeMs = Date.now() - SETTLED_MS;
  const unknown = found.filter(({ stats }) => stats?.isFile() && !known.has(stampOf(stats)));
  // The small ones first, so that each is read as soon as may be after it was listed.
  unknown.sort((one, other) => (one.stats?.size ?? 0) - (other.stats?.size ?? 0));
  const written = await writeRawBlobs(git, pathsOf(unknown));
  const read: FilesRead = { contents: new Map(), known: new Map() };
  const contentOf = async ({ path, stats }: Found): Promise<Content | undefined> => {
    if (stats?.isSymbolicLink()) {
      const target = await orAbsent(readlink(asBytes(join(git.cwd, path)), 'buffer'));
      return target && { kind: 'link', target: fromBytes(target) };
    }
    if (stats?.isDirectory()) return { kind: 'folder', mode: stats.mode & PERMISSIONS };
    if (!stats?.isFile()) return { kind: 'none' };
    const id = known.get(stampOf(stats)) ?? written.get(path);
    if (id && stats.ctimeMs < settledBeforeMs) read.known.set(stampOf(stats), id);
    return id ? { kind: 'file', id, mode: stats.mode & PERMISSIONS } : undefined;
  };
  for (const each of found) {
    const content = await contentOf(each);
    if (content) read.contents.set(each.path, content);
  }
  return read;
}
