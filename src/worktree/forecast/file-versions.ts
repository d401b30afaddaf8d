import { join } from 'node:path';
import { statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { uncommittedPaths } from '../../git/snapshot/snapshot.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import type { Candidate } from './candidate.ts';
import { Memo } from './memo.ts';

const AS_COMMITTED = 'as committed';
const NO_FILE = 'no file';

/** Plain data that changes whenever a candidate's files at some paths do. */
export interface FileVersions {
  head: string;
  stamps: [path: string, stamp: string][];
}

/** A file that changes brings a new reading of its worktree. Until then, one look serves every pair of sessions. */
const stampCache = new WeakMap<WorktreeSnapshot, Memo<string>>();

function stampOnDisk({ worktree, snapshot }: Candidate, path: string): Promise<string> {
  const known = stampCache.get(snapshot) ?? new Memo();
  stampCache.set(snapshot, known);
  return known.get(path, [], async () => {
    const stats = await statIfPresent(join(worktree.path, path));
    return stats && !stats.isDirectory() ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : NO_FILE;
  });
}

async function versionFor(candidate: Candidate, paths: string[]): Promise<FileVersions> {
  const { head, included: changes } = candidate.snapshot;
  const uncommitted = new Set(uncommittedPaths(changes));
  const submodules = changes.edited.filter((edit) => edit.submodule).map(({ path }) => path);
  const stampOf = async (path: string): Promise<string> => {
    if (!uncommitted.has(path)) return AS_COMMITTED;
    // A submodule's folder does not show its commit.
    if (submodules.includes(path)) return newId();
    return stampOnDisk(candidate, path);
  };
  const stamps = paths.toSorted().map(async (path): Promise<[string, string]> => [path, await stampOf(path)]);
  return { head, stamps: await Promise.all(stamps) };
}

/** Of all its work. */
export function versionOf(candidate: Candidate): Promise<FileVersions> {
  return versionFor(candidate, uncommittedPaths(candidate.snapshot.included));
}

/** Of what decides how it merges at these paths. If one of them is gone, any other file may be its new name. */
export async function versionAt(candidate: Candidate, paths: string[]): Promise<FileVersions> {
  const stamps = await Promise.all(paths.map((path) => stampOnDisk(candidate, path)));
  return stamps.includes(NO_FILE) ? versionOf(candidate) : versionFor(candidate, paths);
}

/** Whether a snapshot of the `whole` version will do for a merge that depends on the `wanted` one. */
export function serves(whole: FileVersions, wanted: FileVersions, { snapshot }: Candidate): boolean {
  const stamps = new Map(whole.stamps);
  const uncommitted = new Set(uncommittedPaths(snapshot.included));
  return (
    whole.head === wanted.head &&
    wanted.stamps.every(([path, stamp]) => stamp === (stamps.get(path) ?? AS_COMMITTED)) &&
    // An edit that has since been taken back must not count.
    whole.stamps.every(([path]) => uncommitted.has(path))
  );
}
