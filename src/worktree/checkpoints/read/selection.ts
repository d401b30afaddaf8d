// Which of a worktree's files a checkpoint saves. docs/reference/limits.md states these limits.

import { basename, join } from 'node:path';
import { filterAsync, groupBy, partition, sumBy, uniq } from 'es-toolkit';
import { exists, foldersOf, isReadable, listIfPresent, withinAny, withoutSlash } from '../../../base/files.ts';
import type { Git } from '../../../git/git.ts';
import { type Edit, topmostAmong, untrackedTops } from '../../../git/snapshot/changes.ts';
import { placeholdersAmong } from '../../../git/snapshot/sandbox-placeholders.ts';
import { pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import { walk } from '../../../os/walk.ts';
import { isCache } from '../../remove/caches.ts';
import { isDependency } from '../../setup/package-managers.ts';
import type { Worktree } from '../../store/records.ts';
import type { Unsaved } from '../manifest.ts';
import type { Found } from './file-reader.ts';
import type { Checkout } from './git-state.ts';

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

const bytesOf = ({ stats }: Found): number => (stats?.isFile() ? stats.size : 0);

async function withStats(top: string, paths: string[]): Promise<Found[]> {
  const stats = await statAll(top, paths);
  return paths.map((path, at) => ({ path, stats: stats[at] }));
}

type Sorted = Pick<Selection, 'found' | 'leftOut'>;

/** All in a folder, unless that is over the limit. A repository inside the worktree is saved as any other files. */
async function readFolder(top: string, folder: string, { files, bytes } = MAX_IN_IGNORED_FOLDER): Promise<Sorted> {
  const refusal = (reason: string): Sorted => ({ found: [], leftOut: [{ path: folder, reason }] });
  const read: Sorted = { found: [], leftOut: [] };
  let total = 0;
  for await (const entry of walk(top, withoutSlash(folder))) {
    const { path, stats } = entry;
    if (basename(path) === '.git' && stats.isFile()) return refusal('a folder with another worktree in it');
    if (stats.isDirectory() && !isReadable(join(top, path)))
      read.leftOut.push({ path: `${path}/`, reason: 'unreadable' });
    else read.found.push(entry);
    total += bytesOf(entry);
    if (read.found.length > files) return refusal(`a folder of over ${files} files`);
    if (total > bytes) return refusal(`a folder of over ${bytes / MB} MB`);
  }
  return read;
}

/** Whatever its size, what would have to give way to a file at this path, or with a final slash to a folder. */
async function readInTheWay(top: string, entry: string): Promise<Sorted> {
  const line = await withStats(top, entry.endsWith('/') ? foldersOf(entry) : [...foldersOf(entry), entry]);
  const end = line.find(({ stats }) => !stats?.isDirectory());
  if (end) return { found: [end], leftOut: [] };
  return entry.endsWith('/')
    ? { found: [], leftOut: [] }
    : readFolder(top, `${entry}/`, { files: Infinity, bytes: Infinity });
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
async function withinLimit(
  git: Git,
  found: Found[],
  max: number,
  weightOf: (each: Found) => number,
  reason: string,
): Promise<Sorted> {
  let excess = sumBy(found, weightOf) - max;
  if (excess <= 0) return { found, leftOut: [] };
  const folders = new Set(await untrackedTops(git));
  const groups = Object.entries(groupBy(found, ({ path }) => `/${topmostAmong(folders, path) ?? path}`))
    .map(([key, members]) => ({ path: key.slice(1), weight: sumBy(members, weightOf) }))
    .sort((one, other) => other.weight - one.weight);
  const leftOut: Unsaved[] = [];
  for (const { path, weight } of groups) {
    if (excess <= 0) break;
    excess -= weight;
    leftOut.push({ path, reason });
  }
  const isLeftOut = withinAny(pathsOf(leftOut));
  return { found: found.filter(({ path }) => !isLeftOut(path)), leftOut };
}

function withoutHuge(all: Found[], isTracked?: boolean): Sorted {
  const [found, huge] = partition(all, (each) => bytesOf(each) <= MAX_FILE_BYTES);
  return { found, leftOut: huge.map(({ path }) => ({ path, reason: `over ${MAX_FILE_BYTES / MB} MB`, isTracked })) };
}

async function isRemade({ path: top, made }: Worktree, { state, index }: Checkout, entry: string): Promise<boolean> {
  const checkout = join(top, state.path);
  if (await isCache(checkout, entry, index.holdsTracked)) return true;
  const isInstalled = isDependency(entry) && Object.hasOwn(made, entry);
  return isInstalled || (entry.endsWith('/') && exists(join(checkout, entry, 'pyvenv.cfg')));
}

/** Of the files and folders that git does not track. */
async function selectUntracked(git: Git, entries: string[]): Promise<Sorted> {
  const top = git.cwd;
  const { files: maxFiles, bytes: maxBytes } = MAX_UNTRACKED;
  const [folders, files] = partition(entries, (entry) => entry.endsWith('/'));
  const unread = files.map((path): Found => ({ path }));
  const few = await withinLimit(git, unread, maxFiles, () => 1, `among over ${maxFiles} untracked files`);
  const inFolders: Sorted[] = [];
  for (const folder of folders) inFolders.push(await readFolder(top, folder));
  const isPlaceholder = withinAny(await placeholdersAmong(top, entries));
  const all = [...(await withStats(top, pathsOf(few.found))), ...inFolders.flatMap(({ found }) => found)];
  const small = withoutHuge(all.filter(({ path, stats }) => stats && !isPlaceholder(path)));
  const light = await withinLimit(
    git,
    small.found,
    maxBytes,
    bytesOf,
    `among over ${maxBytes / MB} MB of untracked files`,
  );
  return { found: light.found, leftOut: [few, ...inFolders, small, light].flatMap(({ leftOut }) => leftOut) };
}

async function selectEdited(top: string, edits: Edit[]): Promise<Sorted> {
  // A deleted file is not looked at, since its folder may have become a link.
  const [gone, present] = partition(edits, ({ deleted, unmerged }) => deleted && !unmerged);
  const { found, leftOut } = withoutHuge(await withStats(top, pathsOf(present)), true);
  const deleted = pathsOf(gone);
  return { found: [...deleted.map((path) => ({ path })), ...(await emptiedFolders(top, deleted)), ...found], leftOut };
}

/**
 * `git` runs in the worktree. What is in the way of the `needed` paths is saved whatever its size. A later entry of `found`
 * overrides an earlier one for the same path.
 */
export async function selectFiles(
  git: Git,
  worktree: Worktree,
  checkouts: Checkout[],
  needed: string[],
): Promise<Selection> {
  const [edits, others, caches]: [Edit[], string[], string[]] = [[], [], []];
  for (const checkout of checkouts) {
    const { state, changes, embedded } = checkout;
    const prefix = state.path && `${state.path}/`;
    for (const edit of changes.edited) if (!edit.submodule) edits.push({ ...edit, path: prefix + edit.path });
    for (const entry of [...changes.untracked, ...embedded]) others.push(prefix + entry);
    for (const entry of changes.ignored)
      ((await isRemade(worktree, checkout, entry)) ? caches : others).push(prefix + entry);
  }
  const usual = [await selectEdited(worktree.path, edits), await selectUntracked(git, others)];
  const extra: Sorted[] = [];
  for (const entry of needed) extra.push(await readInTheWay(worktree.path, entry));
  const whole = new Set(extra.flatMap(({ found }) => pathsOf(found)));
  const leftOut = usual.flatMap((each) => each.leftOut).filter(({ path }) => !whole.has(withoutSlash(path)));
  return {
    found: [...usual, ...extra].flatMap(({ found }) => found),
    leftOut: [...leftOut, ...extra.flatMap((each) => each.leftOut)],
    caches,
  };
}
