import { dirname, join } from 'node:path';
import { statIfPresent } from '../../base/files.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { byPath, hasSameContent, isSame, type Manifest, sortedByPath } from './manifest.ts';

/** Linux stamps files with a clock that lags by up to this much. */
const CLOCK_TICK_MS = 10;

/** For a path that is gone, the folder above it tells. */
async function hasChangedSince(path: string, sinceMs: number): Promise<boolean> {
  const stats = await statIfPresent(path);
  return stats ? stats.ctimeMs >= sinceMs - CLOCK_TICK_MS : hasChangedSince(dirname(path), sinceMs);
}

/**
 * How a worktree was when a turn began. Nothing waits for a checkpoint, so the turn may have changed files by the time
 * that `now` was read. Those are taken from the `last` checkpoint.
 */
export async function asTurnBegan(
  { project }: Repository,
  worktree: Worktree,
  { last, now }: { last: Manifest; now: Manifest },
  sinceMs: number,
): Promise<Manifest> {
  const admin = adminDir(project, worktree);
  const hasGitMoved = !isSame([last.git, last.submodules, last.tip], [now.git, now.submodules, now.tip]);
  // Git replaces the index by a rename, which marks the folder.
  if (hasGitMoved && (await hasChangedSince(admin, sinceMs))) return last;

  const [was, is] = [byPath(last.files), byPath(now.files)];
  const late = new Set<string>();
  for (const path of new Set([...was.keys(), ...is.keys(), ...pathsOf([...last.leftOut, ...now.leftOut])])) {
    const isUnchanged = was.has(path) && hasSameContent(was.get(path), is.get(path));
    if (!isUnchanged && (await hasChangedSince(join(worktree.path, path), sinceMs))) late.add(path);
  }
  const mix = <T extends { path: string }>(earlier: T[], later: T[]): T[] =>
    sortedByPath([...earlier.filter(({ path }) => late.has(path)), ...later.filter(({ path }) => !late.has(path))]);
  const [files, changes] = [mix(last.files, now.files), mix(last.changes, now.changes)];
  return { ...now, files, changes, leftOut: mix(last.leftOut, now.leftOut) };
}
