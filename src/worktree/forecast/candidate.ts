// Which paths a worktree's work changes, and which version of its files it has there.

import { join } from 'node:path';
import { difference, sumBy } from 'es-toolkit';
import { foldersOf, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Git } from '../../git/git.ts';
import { uncommittedPaths } from '../../git/snapshot/snapshot.ts';
import { filesIn, pathsOf } from '../../git/trees.ts';
import { filesWithNewMarkers } from '../merge/preconditions.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';
import { Memo } from './memo.ts';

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
async function emptiedFolders(git: Git, commit: string, deleted: string[]): Promise<string[]> {
  const emptied = new Set(deleted.flatMap(foldersOf));
  if (emptied.size === 0) return [];
  const gone = new Set(deleted);
  for (const path of await filesIn(git, commit)) {
    if (!gone.has(path)) for (const folder of foldersOf(path)) emptied.delete(folder);
  }
  return [...emptied];
}

/** A worktree that has work to land, and the paths that decide what it could conflict with. */
export interface Candidate {
  worktree: Worktree;
  snapshot: WorktreeSnapshot;
  /** The target's commit. */
  tip: string;
  /** Its own work. */
  own: ChangedPaths;
  /** That, and the commits of the target's remote branch that would land with it. */
  landing: ChangedPaths;
  /** What the target has changed meanwhile. */
  missed: ChangedPaths;
  /** The files that it committed with conflict markers, and has not edited since. */
  marked: string[];
}

/** What changes only with a commit. */
type Past = Pick<Candidate, 'missed' | 'marked'> & { committed: string[]; carried: string[] };

/** Works out one worktree's changed paths. An edit costs no git command here: only a commit or a deletion does. */
export class CandidateReader {
  private readonly past = new Memo<Past>();
  private readonly emptied = new Memo<string[]>();
  private last?: Candidate;

  async read(git: Git, worktree: Worktree, snapshot: WorktreeSnapshot, tip: string): Promise<Candidate> {
    if (this.last?.snapshot === snapshot) return this.last;
    const { head, history, included: changes } = snapshot;
    const deleted = pathsOf(changes.edited.filter((edit) => edit.deleted));
    const [{ committed, carried, missed, marked }, emptied] = await Promise.all([
      this.past.get('', [head, history.base, tip], () => readPast(git.at(worktree.path), snapshot, tip)),
      this.emptied.get('', [head, deleted], () => emptiedFolders(git, head, deleted)),
    ]);
    const uncommitted = uncommittedPaths(changes);
    const own = new ChangedPaths([...committed, ...uncommitted, ...emptied]);
    this.last = {
      worktree,
      snapshot,
      tip,
      own,
      landing: own.with(carried),
      missed,
      marked: difference(marked, uncommitted),
    };
    return this.last;
  }
}

async function readPast(git: Git, { head, history }: WorktreeSnapshot, tip: string): Promise<Past> {
  const { base: forkPoint = head, strays } = history;
  const base =
    forkPoint === tip || strays.length > 0 ? forkPoint : ((await git.ask(['merge-base', head, tip])) ?? forkPoint);
  const [committed, carried, missed, marked] = await Promise.all([
    pathsBetween(git, forkPoint, head),
    pathsBetween(git, base, forkPoint),
    pathsBetween(git, base, tip),
    forkPoint === head ? [] : filesWithNewMarkers(git, forkPoint, head),
  ]);
  return { committed, carried, missed: new ChangedPaths(missed), marked };
}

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

/** The size of its uncommitted files. */
export function bytesOf({ stamps }: FileVersions): number {
  return sumBy(stamps, ([, stamp]) => Number(stamp.split(',')[1] ?? 0));
}

async function versionFor(candidate: Candidate, paths: string[]): Promise<FileVersions> {
  const { head, included: changes } = candidate.snapshot;
  const uncommitted = new Set(uncommittedPaths(changes));
  const submodules = pathsOf(changes.edited.filter((edit) => edit.submodule));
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
