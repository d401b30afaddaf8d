import { join } from 'node:path';
import { filterAsync, partition, uniq } from 'es-toolkit';
import { exists, foldersOf, withinAny, withoutSlash } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { statAll } from '../../os/bulk-files.ts';
import { walk } from '../../os/walk.ts';
import type { Git } from '../git.ts';
import type { History } from '../history/history.ts';
import { NO_SIDE_EFFECTS, readIndex, setEntries, withCopyOfIndex, withScratchIndex, writeTree } from '../index-file.ts';
import { existingIds } from '../refs.ts';
import { withoutStaleSubmodules } from '../submodules.ts';
import {
  absentEntries,
  absentLike,
  type Difference,
  isAbsent,
  lackedBy,
  type PathEntry,
  pathsOf,
  treeOf,
} from '../trees.ts';
import { type Changes, isDirty, readChanges, topmostAmong } from './changes.ts';
import { type LeftOut, leaveOut } from './left-out.ts';
import { placeholdersAmong, trackedNonWork } from './sandbox-placeholders.ts';

/**
 * The swap, lock and backup files of vim, nano and Emacs count as ignored. They hold text that was never saved, and
 * the rule that ignores `.env` does not cover `.env.swp`.
 */
const EDITORS_FILE = /(^|\/)(\.([^/]+\.)?sw[k-p]|\.#[^/]+|#[^/]+#|[^/]+~)$/;

/** A checkout whose work is to be read. */
interface Place {
  project: Project;
  /** Runs there. */
  git: Git;
  /** Git's own folder for it, which holds its index. */
  admin: string;
}

/** What setup has put in a checkout. A folder stands for all under it. */
export interface SetupFiles {
  /** Still as it came. It is no one's work, and is taken out even if it was committed. */
  borrowed: string[];
  /** It counts as ignored, whatever the rules have become. It is work only if someone has added it to git. */
  hidden: string[];
  /** When setup had filled each hidden folder. A file that was made there later is not setup's. */
  filledAt?: Record<string, number>;
}

export interface SnapshotOptions {
  brought: SetupFiles;
  /** Its own commits, given those whose changes its files hold. */
  historyOf(heads: string[]): Promise<History>;
  /** Stands for HEAD on a branch with no commits. */
  start: string;
  /** In place of `readChanges`, for a caller that has asked git in its own way. */
  changes?: Changes;
  /** Reads even what is very large. */
  withLarge?: boolean;
}

/**
 * A session's work at one moment: its changes since `history.base`, without what setup brought. Status, review,
 * forecast, merge, push, fork, collect and the trash all take it from here, so they cannot disagree.
 */
export interface Snapshot {
  head: string;
  history: History;
  /** All that is uncommitted. */
  changes: Changes;
  /** The part of that which is shown and lands, and the rest. */
  included: Changes;
  leftOut: LeftOut[];
  /**
   * Writes its files as a tree, and touches neither them nor its index. `writer` may be a git that puts its objects
   * elsewhere.
   */
  write(writer?: Git, signal?: AbortSignal): Promise<string>;
  /** Lends a git whose index, a copy, holds that tree. */
  withIndex<T>(use: TreeUse<T>): Promise<T>;
}

type TreeUse<T> = (git: Git, tree: string) => Promise<T>;

/** The hidden ones among some untracked files, each with its name: as git would, a folder is named as a whole. */
async function hiddenAmong(checkout: string, untracked: string[], brought: SetupFiles): Promise<Map<string, string>> {
  const { hidden, filledAt = {} } = brought;
  const paths = untracked.filter(withinAny(hidden));
  const [entries, stats] = [new Set(hidden), await statAll(checkout, paths)];
  const names = new Map<string, string>();
  for (const [at, path] of paths.entries()) {
    const folder = topmostAmong(entries, path);
    const { birthtimeMs = 0, mtimeMs = 0 } = stats[at] ?? {};
    const isLater = Math.min(birthtimeMs || mtimeMs, mtimeMs) > (filledAt[folder ?? ''] ?? Infinity);
    if (!isLater || entries.has(path)) names.set(path, folder ?? path);
  }
  return names;
}

export async function withoutSetupFiles(checkout: string, changes: Changes, brought: SetupFiles): Promise<Changes> {
  const placeholders = await placeholdersAmong(checkout, changes.untracked.concat(changes.ignored));
  const borrowed = [...brought.borrowed, ...placeholders];
  const isBorrowed = withinAny(borrowed);
  const holders = new Set(borrowed.flatMap(foldersOf));
  // Git names an ignored folder as a whole, though it may hold nothing but our links.
  const holdsOwn = async (entry: string): Promise<boolean> => {
    if (!holders.has(withoutSlash(entry))) return !isBorrowed(entry);
    for await (const { path, stats } of walk(checkout, entry))
      if (!stats.isDirectory() && !isBorrowed(path)) return true;
    return false;
  };
  const ignored = await filterAsync(changes.ignored, holdsOwn);
  const untracked = changes.untracked.filter((path) => !isBorrowed(path));
  const hidden = await hiddenAmong(checkout, untracked, brought);
  for (const path of untracked) if (EDITORS_FILE.test(path) && !hidden.has(path)) hidden.set(path, path);
  return {
    ...changes,
    // To take such a path out of git is a change all the same.
    edited: changes.edited.filter(
      ({ path, staged, committed }) => !isBorrowed(path) || (isAbsent(staged) && !isAbsent(committed)),
    ),
    untracked: hidden.size > 0 ? untracked.filter((path) => !hidden.has(path)) : untracked,
    ignored: uniq([...ignored, ...hidden.values()]),
  };
}

/** What is uncommitted, as git's index would have it after `git add`. Naming each file keeps this linear. */
async function stage(git: Git, { edited, untracked }: Changes, signal?: AbortSignal): Promise<void> {
  const unstaged = edited.filter((edit) => edit.unstaged && !edit.hidden);
  const [gone, present] = partition(unstaged, ({ deleted, unmerged }) => deleted && !unmerged);
  const update = [...NO_SIDE_EFFECTS, 'update-index'];
  // Apart, since git will not even look at a path whose folder has become a link.
  await git.runOn([...update, '--force-remove'], pathsOf(gone), signal);
  // The agent may have deleted a file since it was listed.
  await git.runOn([...update, '--add', '--remove', '--replace'], [...pathsOf(present), ...untracked], signal);
}

/**
 * How `git add` would have these changes differ from HEAD. It stages them in an index that holds nothing else, so that
 * the cost does not grow with the project.
 */
export async function uncommittedDifferences(project: Project, git: Git, changes: Changes): Promise<Difference[]> {
  if (!isDirty(changes)) return [];
  const index = await withScratchIndex(project, git, async (scratch) => {
    // Whether git converts line endings depends on what the index has.
    await setEntries(
      scratch,
      changes.edited.map(({ path, staged }) => [path, staged]),
    );
    await stage(scratch, changes);
    return readIndex(scratch);
  });
  const added = new Map(index.paths.map((path, at) => [path, index.entryAt(at)]));
  const committed = new Map(changes.edited.map((edit) => [edit.path, edit.committed]));
  const none = absentLike(changes.head ?? '');
  return uniq([...committed.keys(), ...added.keys()]).map((path) => {
    return { path, status: 'M', before: committed.get(path) ?? none, after: added.get(path) ?? none };
  });
}

/** Reads a checkout. It changes nothing, and takes no lock. */
export async function snapshot({ project, git, admin }: Place, options: SnapshotOptions): Promise<Snapshot> {
  const [all, isMerging] = await Promise.all([options.changes ?? readChanges(git), exists(join(admin, 'MERGE_HEAD'))]);
  const head = all.head ?? options.start;
  // In the middle of a merge, its files hold the other side's changes too.
  const heads = [head, ...(isMerging ? await existingIds(git, ['MERGE_HEAD']) : [])];
  const changes = await withoutStaleSubmodules(git, await withoutSetupFiles(git.cwd, all, options.brought));
  const sorting = leaveOut(git, changes, options.withLarge);
  const [history, { leftOut, rest: included }] = await Promise.all([options.historyOf(heads), sorting]);

  // If the target has come to track such a path, that file is the project's.
  const nonWorkIn = async (there: Git): Promise<string[]> =>
    lackedBy(there, history.base, await trackedNonWork(there, options.brought.borrowed));
  const inIndex = <T>(there: Git, nonWork: string[], signal: AbortSignal | undefined, use: TreeUse<T>): Promise<T> =>
    withCopyOfIndex(project, there, join(admin, 'index'), async (copy) => {
      await stage(copy, included, signal);
      const isLeftOut = withinAny(pathsOf(leftOut));
      const unread = changes.edited.filter(({ path }) => isLeftOut(path));
      await setEntries(copy, [
        ...unread.map(({ path, committed }): PathEntry => [path, committed]),
        // Even if they were committed: in the main checkout, a link would replace its file with a link to itself.
        ...absentEntries(nonWork, head),
      ]);
      return use(copy, await writeTree(copy));
    });
  return {
    ...{ head, history, changes, included, leftOut },
    async write(writer = git, signal = undefined) {
      const there = writer.at(git.cwd);
      const nonWork = await nonWorkIn(there);
      const mayDiffer = isDirty(included) || nonWork.length > 0;
      return mayDiffer ? inIndex(there, nonWork, signal, async (_, tree) => tree) : treeOf(there, head);
    },
    withIndex: async (use) =>
      inIndex(git, await nonWorkIn(git), undefined, async (copy, tree) => {
        await copy.attempt([...NO_SIDE_EFFECTS, 'update-index', '-q', '--refresh']);
        return use(copy, tree);
      }),
  };
}

export function uncommittedPaths({ edited, untracked }: Changes): string[] {
  return [...pathsOf(edited), ...untracked.map(withoutSlash)];
}
