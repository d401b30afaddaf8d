// Which of a worktree's files a checkpoint saves. docs/reference/limits.md states these limits.

import { basename, join } from 'node:path';
import { filterAsync, groupBy, partition, sumBy, uniq } from 'es-toolkit';
import { exists, foldersOf, listIfPresent, withinAny, withoutSlash } from '../../base/files.ts';
import { walk } from '../../base/walk.ts';
import type { Git } from '../../git/git.ts';
import { type Changes, topmostAmong, untrackedTops } from '../../git/snapshot/changes.ts';
import { placeholdersAmong } from '../../git/snapshot/sandbox-placeholders.ts';
import { pathsOf } from '../../git/trees.ts';
import { statAll } from '../../os/bulk-files.ts';
import { holdsTrackedTest, isCache } from '../remove/caches.ts';
import { isDependency } from '../setup/package-managers.ts';
import type { Worktree } from '../store/records.ts';
import type { Found } from './file-reader.ts';
import type { Checkout } from './git-state.ts';
import type { Unsaved } from './manifest.ts';

const MB = 1024 * 1024;
const MAX_FILE_BYTES = 50 * MB;
/** An ignored folder that is larger is seldom anyone's work, and would be read again after every build. */
const MAX_IN_IGNORED_FOLDER = { files: 2000, bytes: 50 * MB };
/** Of all that git does not track. */
const MAX_UNTRACKED = { files: 20_000, bytes: 500 * MB };

export interface Selection {
  found: Found[];
  leftOut: Unsaved[];
  caches: string[];
}

/** Whether a path is to be saved whatever its size. */
type IsNeeded = (path: string) => boolean;

const bytesOf = ({ stats }: Found): number => (stats?.isFile() ? stats.size : 0);

async function withStats(top: string, paths: string[]): Promise<Found[]> {
  const stats = await statAll(top, paths);
  return paths.map((path, at) => ({ path, stats: stats[at] }));
}

/** All in a folder, or why that cannot be saved. A repository inside the worktree is saved as any other files. */
async function readFolder(top: string, folder: string, isNeeded: boolean): Promise<Found[] | string> {
  const { files, bytes } = MAX_IN_IGNORED_FOLDER;
  const found: Found[] = [];
  let total = 0;
  for await (const entry of walk(top, withoutSlash(folder))) {
    if (basename(entry.path) === '.git' && entry.stats.isFile()) return 'a folder with another worktree in it';
    total += bytesOf(entry);
    if (found.push(entry) > files && !isNeeded) return `a folder of over ${files} files`;
    if (total > bytes && !isNeeded) return `a folder of over ${bytes / MB} MB`;
  }
  return found;
}

/** Those that deletions have left with nothing in them. Git does not report any other empty folder. */
async function emptiedFolders(top: string, deleted: string[]): Promise<Found[]> {
  const above = await withStats(top, uniq(deleted.flatMap(foldersOf)));
  const isBeyondLink = withinAny(pathsOf(above.filter(({ stats }) => !stats?.isDirectory())));
  return filterAsync(
    above,
    async ({ path }) => !isBeyondLink(path) && (await listIfPresent(join(top, path))).length === 0,
  );
}

/** Leaves out the heaviest new folders and files, until the rest is within `max`. */
async function shed(
  git: Git,
  found: Found[],
  { max, weightOf, reason }: { max: number; weightOf(each: Found): number; reason: string },
  isNeeded: IsNeeded,
): Promise<{ rest: Found[]; leftOut: Unsaved[] }> {
  let excess = sumBy(found, weightOf) - max;
  if (excess <= 0) return { rest: found, leftOut: [] };
  const folders = new Set(await untrackedTops(git));
  const groups = Object.entries(groupBy(found, ({ path }) => `/${topmostAmong(folders, path) ?? path}`))
    .map(([key, members]) => ({ path: key.slice(1), weight: sumBy(members, weightOf) }))
    .sort((one, other) => other.weight - one.weight);
  const leftOut: Unsaved[] = [];
  for (const { path, weight } of groups) {
    if (excess <= 0) break;
    excess -= weight;
    if (!isNeeded(path)) leftOut.push({ path, reason });
  }
  const isLeftOut = withinAny(pathsOf(leftOut));
  return { rest: found.filter(({ path }) => !isLeftOut(path)), leftOut };
}

async function isRemade(
  worktree: Worktree,
  entry: string,
  holdsTracked: (folder: string) => boolean,
): Promise<boolean> {
  if (await isCache(worktree.path, entry, holdsTracked)) return true;
  const isInstalled = isDependency(entry) && Object.hasOwn(worktree.made, entry);
  return isInstalled || (entry.endsWith('/') && exists(join(worktree.path, entry, 'pyvenv.cfg')));
}

/** The changes of a worktree and of its submodules, with paths from the worktree's top. */
function combined(checkouts: Checkout[]): Pick<Changes, 'edited' | 'untracked' | 'ignored'> & { tracked: string[] } {
  const each = <T>(read: (checkout: Checkout, prefix: string) => T[]): T[] =>
    checkouts.flatMap((checkout) => read(checkout, checkout.state.path && `${checkout.state.path}/`));
  const listed = (read: (checkout: Checkout) => string[]): string[] =>
    each((checkout, prefix) => read(checkout).map((path) => prefix + path));
  return {
    edited: each(({ changes }, prefix) => changes.edited.map((edit) => ({ ...edit, path: prefix + edit.path }))),
    untracked: listed(({ changes, embedded }) => [...changes.untracked, ...embedded]),
    ignored: listed(({ changes }) => changes.ignored),
    tracked: listed(({ index }) => index.paths),
  };
}

/** `git` runs in the worktree. A later entry of `found` overrides an earlier one for the same path. */
export async function selectFiles(
  git: Git,
  worktree: Worktree,
  checkouts: Checkout[],
  isNeeded: IsNeeded,
): Promise<Selection> {
  const top = worktree.path;
  const { edited, untracked, ignored, tracked } = combined(checkouts);
  const selection: Selection = { found: [], leftOut: [], caches: [] };
  const holdsTracked = holdsTrackedTest(tracked);
  const entries = [...untracked];
  for (const entry of ignored)
    ((await isRemade(worktree, entry, holdsTracked)) ? selection.caches : entries).push(entry);
  const isPlaceholder = withinAny(await placeholdersAmong(top, entries));
  const [folders, files] = partition(entries, (entry) => entry.endsWith('/'));

  const { files: maxFiles, bytes: maxBytes } = MAX_UNTRACKED;
  const byCount = { max: maxFiles, weightOf: () => 1, reason: `among over ${maxFiles} untracked files` };
  const few = await shed(
    git,
    files.map((path): Found => ({ path })),
    byCount,
    isNeeded,
  );
  let others = await withStats(top, pathsOf(few.rest));
  for (const path of folders) {
    const inside = await readFolder(top, path, isNeeded(path));
    if (typeof inside === 'string') selection.leftOut.push({ path, reason: inside });
    else others = others.concat(inside);
  }

  const fits = (found: Found, isTracked?: boolean): boolean => {
    if (bytesOf(found) <= MAX_FILE_BYTES || isNeeded(found.path)) return true;
    selection.leftOut.push({ path: found.path, reason: `over ${MAX_FILE_BYTES / MB} MB`, isTracked });
    return false;
  };
  const byBytes = { max: maxBytes, weightOf: bytesOf, reason: `among over ${maxBytes / MB} MB of untracked files` };
  const wanted = others.filter((each) => each.stats && !isPlaceholder(each.path) && fits(each));
  const light = await shed(git, wanted, byBytes, isNeeded);

  // A deleted file is not looked at, since its folder may have become a link.
  const edits = edited.filter(({ submodule }) => !submodule);
  const [gone, present] = partition(edits, ({ deleted, unmerged }) => deleted && !unmerged);
  const changed = (await withStats(top, pathsOf(present))).filter((each) => fits(each, true));
  selection.leftOut = [...selection.leftOut, ...few.leftOut, ...light.leftOut];
  selection.found = [
    ...gone.map(({ path }) => ({ path })),
    ...(await emptiedFolders(top, pathsOf(gone))),
    ...changed,
    ...light.rest,
  ];
  return selection;
}
