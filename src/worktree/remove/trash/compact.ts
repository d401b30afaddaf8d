import { rename, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { difference, uniq } from 'es-toolkit';
import { SpinneyError } from '../../../base/errors.ts';
import { exists, foldersOf, listIfPresent, withinAny, withoutSlash, writtenSince } from '../../../base/files.ts';
import type { Project } from '../../../base/project.ts';
import { nonEmptyLines } from '../../../base/text.ts';
import { blobSizes } from '../../../git/blobs.ts';
import { settingVariables } from '../../../git/config.ts';
import { type Git, nulInput } from '../../../git/git.ts';
import {
  type Index,
  isSharedIndex,
  NO_SIDE_EFFECTS,
  readIndex,
  setEntries,
  withCopyOfIndex,
  withIndexOf,
} from '../../../git/index-file.ts';
import { ObjectStore } from '../../../git/object-store.ts';
import { type Difference, type PathEntry, pathsOf, readDifferences } from '../../../git/trees.ts';
import { bytesUnder, deleteAll, deleteEmptyFolders, deleteTree, statAll } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import { releasePort } from '../../setup/ports.ts';
import { isNonGit, type Removal } from '../../store/records.ts';
import { type Contents, deleteFiles, openContents, trashedAdmin, trashedFiles, trashFolders } from './trash.ts';
import { findUnchanged, hasUsualMode } from './unchanged-files.ts';

// A worktree goes to the trash whole, in one rename. Only then is all that can be made again deleted from it.

const MAX_ORIGIN_BYTES = 2 * 1024 * 1024;

/** Git for the files of a worktree in the trash, whose own git folder is out of service. */
function inTrash({ project, git, env }: Repository, files: string): Git {
  const settings = settingVariables(env, [['core.fsmonitor', 'false']]);
  return git.at(files).with({ ...settings, GIT_DIR: project.commonDir, GIT_WORK_TREE: files });
}

/** Keeps the earlier versions of the files that it has changed, so that its work can be merged onto a new history. */
async function keepOrigins({ project, git }: Repository, entry: Removal, changed: PathEntry[]): Promise<void> {
  const ids = changed.map(([, { id }]) => id);
  const kept: string[] = [];
  let bytes = 0;
  for (const [id, size] of [...(await blobSizes(git, ids))].sort(([, one], [, other]) => one - other)) {
    bytes += size;
    if (bytes <= MAX_ORIGIN_BYTES) kept.push(id);
  }
  if (kept.length > 0) await new ObjectStore(project, git).keep(entry.id, kept, []);
}

/** Git reads and filters each file that is as new as its index, so it gets a copy that seems newer than all. */
function differencesByStat(project: Project, git: Git, indexFile: string): Promise<Difference[]> {
  return withCopyOfIndex(project, git, indexFile, async (there, copy) => {
    const later = new Date(Date.now() + 2000);
    await utimes(copy, later, later);
    return readDifferences(there, ['diff-files', '--ignore-submodules=all']);
  });
}

/** Decides which tracked files stay, and notes all that it takes to do without the rest. */
async function noteWhatStays(
  repository: Repository,
  entry: Removal,
  git: Git,
  index: Index,
  contents: Contents,
): Promise<void> {
  const { project } = repository;
  const differences = await differencesByStat(project, git, join(trashedAdmin(project, entry), 'index'));
  const own = contents.origins.map(([path]) => path);
  const unchanged = await findUnchanged(git, { index, differences, own, checkedOut: entry.worktree.checkedOut });
  const dropped = new Set([...unchanged, ...(entry.hasSpareSubmodules ? index.submodules : [])]);
  // Most of those lie outside a sparse checkout, and there may be very many.
  const skipped = new Set(pathsOf(index.marked.filter(({ tag }) => /s/i.test(tag))));
  const apart = index.paths.flatMap((path, at): PathEntry[] => (dropped.has(path) ? [] : [[path, index.entryAt(at)]]));
  const origins = [...new Map([...apart.filter(([path]) => !skipped.has(path)), ...contents.origins])];
  const changed = new Set([...own, ...pathsOf(differences)]);
  const ofChanged = origins.filter(([path]) => changed.has(path));
  if (entry.cause === 'discard') await keepOrigins(repository, entry, ofChanged);
  Object.assign(contents, {
    origins,
    apart: uniq(apart.map(([path]) => path)),
    deleted: pathsOf(differences.filter(({ status }) => status === 'D')),
    keepsIndex: contents.keepsIndex || index.marked.length > 0,
  });
}

/** Deletes each file that a checkout would write again, and the index too if that follows from HEAD. */
async function dropUnchanged(repository: Repository, entry: Removal, files: string): Promise<void> {
  const { project } = repository;
  const admin = trashedAdmin(project, entry);
  const contents = await openContents(project, entry);
  const names = await listIfPresent(admin);
  if (!contents.data.head || !names.includes('index') || names.some(isSharedIndex)) return;
  const git = inTrash(repository, files).with({ GIT_INDEX_FILE: join(admin, 'index') });
  const index = await readIndex(git);
  // After a kill, what was deleted last time would look like a change.
  if (!contents.data.apart) await noteWhatStays(repository, entry, git, index, contents.data);
  contents.data.expanded = undefined;
  await contents.save();

  const unchanged = difference(index.paths, contents.data.apart ?? []);
  await deleteAll(files, unchanged);
  const folders = uniq(unchanged.flatMap(foldersOf));
  const stats = await statAll(files, folders);
  const usual = folders.filter((_, at) => stats[at] && hasUsualMode(stats[at], true));
  await deleteEmptyFolders(files, usual);
  if (entry.hasSpareSubmodules) await deleteTree(join(admin, 'modules'));
  if (!contents.data.keepsIndex) await rm(join(admin, 'index'));
}

/** Of a checkout with no work, only what setup seemed to make is kept. */
async function dropCheckout({ project }: Repository, entry: Removal, files: string): Promise<void> {
  const spared = entry.spared.map(withoutSlash);
  const holders = new Set(spared.flatMap(foldersOf));
  const isSpared = withinAny(spared);
  for (const folder of ['', ...holders]) {
    const paths = (await listIfPresent(join(files, folder))).map((name) => join(folder, name));
    const unwanted = paths.filter((path) => !holders.has(path) && !isSpared(path));
    await deleteAll(files, unwanted);
  }
  await deleteTree(trashedAdmin(project, entry));
}

/** Leaves only what differs of an entry in the trash, and notes its size. It can be run again after being cut off. */
export async function compact(repository: Repository, entry: Removal): Promise<void> {
  const { project, store, git } = repository;
  const files = await trashedFiles(project, entry);
  const isKept = entry.keepsFiles || entry.spared.length > 0;
  if (!isKept) await deleteFiles(project, entry);
  else if (files && !entry.keepsFiles) await dropCheckout(repository, entry, files);
  else if (files) await deleteAll(files, (entry.caches ?? []).map(withoutSlash));
  if (files && entry.keepsFiles && !isNonGit(entry.worktree)) await dropUnchanged(repository, entry, files);

  const folders = [...trashFolders(project, entry), new ObjectStore(project, git).folderOf(entry.id)];
  // The next save takes this along. Until then, to do it all again does no harm.
  Object.assign(entry, { caches: undefined, bytes: isKept ? await bytesUnder(folders) : 0 });
  if (!store.find(entry.worktree.id)) await releasePort(project, entry.worktree);
}

/** Writes the index and the files that `compact` dropped, while the worktree is still in the trash. */
export async function expand(repository: Repository, entry: Removal, files: string): Promise<void> {
  const { project, signal } = repository;
  const contents = await openContents(project, entry);
  const { head, staged, apart, expanded } = contents.data;
  if (!head || !apart || expanded) return;
  const indexFile = join(trashedAdmin(project, entry), 'index');
  // If this is cut off, the next look at the trash compacts it again.
  await repository.store.apply({ record: Object.assign(entry, { bytes: undefined }) });
  // No one else runs git in the trash, so a lock there is from a try that was cut off.
  await rm(`${indexFile}.lock`, { force: true });
  if (!(await exists(indexFile))) {
    await withIndexOf(project, inTrash(repository, files), head, async (git, draft) => {
      await setEntries(git, staged);
      await rename(draft, indexFile);
    });
  }
  const git = inTrash(repository, files).with({ GIT_INDEX_FILE: indexFile });
  const dropped = nulInput(difference((await readIndex(git)).paths, apart));
  const fromMs = Date.now();
  const write = [...NO_SIDE_EFFECTS, 'checkout-index', '--force', '--index', '-z', '--stdin'];
  const { exitCode, stderr } = await git.attempt(write, { ...dropped, signal });
  signal?.throwIfAborted();
  if (exitCode !== 0) {
    throw new SpinneyError(
      'git-failed',
      `git could not write the files of ${entry.worktree.name}, so it stays in the trash.`,
      `Put right what git reports, then undo again. The files that it had changed are in ${files}`,
      nonEmptyLines(stderr),
    );
  }
  contents.data.expanded = writtenSince(fromMs);
  await contents.save();
}
