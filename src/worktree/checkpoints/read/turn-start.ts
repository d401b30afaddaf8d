import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { foldersOf } from '../../../base/files.ts';
import { isAbsent, pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import { adminDir } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import { byPath, hasSameContent, isSame, type Manifest, sortedByPath } from '../manifest.ts';

/** Linux stamps files with a clock that lags by up to this much. */
const CLOCK_TICK_MS = 10;
/** In a git folder, one of these changes whenever HEAD moves. */
export const SIGNS_OF_HEAD = ['HEAD', 'logs/HEAD', 'reftable', 'MERGE_HEAD'];

/** What shows when a path last changed: the file, or if that is gone, the last real folder above it. */
async function statsThatDate(checkout: string, path: string, isNew: boolean): Promise<(Stats | undefined)[]> {
  const line = await statAll(checkout, ['.', ...foldersOf(path), path]);
  const end = line.findIndex((stats) => !stats?.isDirectory());
  if (end !== -1 && (end < line.length - 1 || !line[end])) return [line[end - 1]];
  // A file keeps its times when a folder above it is moved.
  return line.slice(isNew ? 1 : -1);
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
  const isLate = (signs: (Stats | undefined)[]): boolean =>
    signs.some((stats) => stats && stats.ctimeMs >= sinceMs - CLOCK_TICK_MS);
  const inGitFolders = (names: string[]): Promise<(Stats | undefined)[]> =>
    statAll(
      adminDir(project, worktree),
      [now.git, ...now.submodules].flatMap(({ gitDir }) => names.map((name) => join(gitDir, name))),
    );
  const headsOf = ({ git, submodules, tip }: Manifest): unknown => [
    tip,
    [git, ...submodules].map(({ path, head, branch, operation }) => [path, head, branch, operation]),
  ];
  const hasHeadMoved = !isSame(headsOf(last), headsOf(now));
  // Its files are then measured from another commit, and cannot be mixed with the earlier ones.
  if (isLate(await inGitFolders(SIGNS_OF_HEAD))) return last;
  const { git, submodules } = !hasHeadMoved && isLate(await inGitFolders(['index'])) ? last : now;

  const [was, is] = [byPath(last.files), byPath(now.files)];
  const added = new Set(pathsOf(now.changes.filter(({ before }) => isAbsent(before))));
  const late = new Set<string>();
  for (const path of new Set([...was.keys(), ...is.keys(), ...pathsOf([...last.leftOut, ...now.leftOut])])) {
    if (was.has(path) && hasSameContent(was.get(path), is.get(path))) continue;
    if (isLate(await statsThatDate(worktree.path, path, !was.has(path) && added.has(path)))) late.add(path);
  }
  const mix = <T extends { path: string }>(earlier: T[], later: T[]): T[] =>
    sortedByPath([...earlier.filter(({ path }) => late.has(path)), ...later.filter(({ path }) => !late.has(path))]);
  const [files, changes] = [mix(last.files, now.files), mix(last.changes, now.changes)];
  return { ...now, git, submodules, files, changes, leftOut: mix(last.leftOut, now.leftOut) };
}
