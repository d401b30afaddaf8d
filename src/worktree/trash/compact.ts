import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { bytesUnder, deleteAll, deleteEmptyFolders, deleteTree, statAll } from '../../base/bulk.ts';
import { asBytes } from '../../base/bytes.ts';
import { exists, listIfPresent, withoutSlash } from '../../base/files.ts';
import { asTheDiskIs } from '../../git/changes.ts';
import type { Git } from '../../git/git.ts';
import { listed } from '../../git/git.ts';
import { isSharedIndex, readIndex, setEntries, UNOBTRUSIVE, withScratchIndex } from '../../git/index-file.ts';
import { Store } from '../../git/store.ts';
import type { Removal, Worktree } from '../records.ts';
import { isOpaque } from '../records.ts';
import type { Repository } from '../repository.ts';
import { releasePort } from '../setup/ports.ts';
import { openContents } from './contents.ts';
import { nearbyTrashFolder, trashedAdmin, trashedFiles, trashFolder } from './places.ts';
import { deleteFiles } from './trash.ts';

// A worktree goes to the trash whole, in one rename. Only then is all that can be made again deleted from it.

/** Git for the files of a worktree in the trash, whose own git folder is out of service. */
function inTrash({ project, git }: Repository, files: string): Git {
  return git.at(files).with({ GIT_DIR: project.commonDir, GIT_WORK_TREE: files });
}

/** Those that a filter converts and that were written after the checkout: git cannot tell what a filter hides. */
async function filteredSince(git: Git, checkedOutAt = 0): Promise<string[]> {
  const paths = await git.fields(['ls-files', '-z', '--', '.', ':(exclude,attr:!filter)']);
  const stats = await statAll(git.cwd, paths);
  return paths.filter((_, at) => (stats[at]?.ctimeMs ?? Number.POSITIVE_INFINITY) > checkedOutAt);
}

/** Deletes each file that is provably as the index has it, and the index too if that follows from HEAD. */
async function dropUnchanged(repository: Repository, entry: Removal, files: string): Promise<void> {
  const { project } = repository;
  const admin = trashedAdmin(project, entry);
  const contents = await openContents(project, entry);
  const names = await listIfPresent(admin);
  if (!contents.data.head || !names.includes('index') || names.some(isSharedIndex)) return;
  const git = inTrash(repository, files).with({ GIT_INDEX_FILE: join(admin, 'index') });
  const careful = [
    ...UNOBTRUSIVE,
    '-c',
    'core.fsmonitor=false',
    '-c',
    'diff.autoRefreshIndex=true',
    ...(await asTheDiskIs(files)),
  ];
  const [index, differing, filtered] = await Promise.all([
    readIndex(git),
    git.fields([...careful, 'diff', '--name-only', '-z', '--no-renames', '--no-relative', '--ignore-submodules=all']),
    filteredSince(git, entry.worktree.checkedOutAt),
  ]);
  const spare = entry.hasSpareSubmodules ? index.submodules : [];
  // After a kill, what was deleted last time looks like a change.
  const apart = contents.data.apart ?? [
    ...differing,
    ...filtered,
    ...index.marked.map(({ path }) => path),
    ...(entry.hasSpareSubmodules ? [] : index.submodules),
  ];
  Object.assign(contents.data, {
    apart: [...new Set(apart)],
    keepsIndex: contents.data.keepsIndex || index.marked.length > 0,
  });
  await contents.save();

  const isApart = new Set(apart);
  const unchanged = index.paths.filter((path) => !isApart.has(path));
  await deleteAll(files, unchanged);
  await deleteEmptyFolders(files, unchanged);
  await deleteAll(admin, [...(spare.length > 0 ? ['modules'] : []), ...(contents.data.keepsIndex ? [] : ['index'])]);
}

async function moveEntries(entries: string[], from: string, to: string): Promise<void> {
  for (const path of entries.map(withoutSlash)) {
    if (!(await exists(join(from, path)))) continue;
    await mkdir(asBytes(dirname(join(to, path))), { recursive: true });
    await rename(asBytes(join(from, path)), asBytes(join(to, path)));
  }
}

/** Of a checkout with no work, only what setup seemed to make is kept. */
async function dropCheckout({ project }: Repository, entry: Removal, files: string): Promise<void> {
  const rest = `${files}-rest`;
  await rename(files, rest);
  await moveEntries(entry.spared, rest, files);
  await deleteTree(rest);
  await deleteTree(trashedAdmin(project, entry));
}

/** Leaves only what differs of an entry in the trash, and notes its size. It can be run again after being cut off. */
export async function compact(repository: Repository, entry: Removal): Promise<void> {
  const { project, ledger, git } = repository;
  const files = await trashedFiles(project, entry);
  const isKept = entry.keepsFiles || entry.spared.length > 0;
  if (!isKept) await deleteFiles(project, entry);
  else if (files && !entry.keepsFiles) await dropCheckout(repository, entry, files);
  else if (files) await deleteAll(files, (entry.caches ?? []).map(withoutSlash));
  if (files && entry.keepsFiles && !isOpaque(entry.worktree)) await dropUnchanged(repository, entry, files);

  const folders = [trashFolder(project, entry), nearbyTrashFolder(entry), new Store(project, git).folderOf(entry.id)];
  // The next save takes this along. Until then, to do it all again does no harm.
  Object.assign(entry, { caches: undefined, bytes: isKept ? await bytesUnder(folders) : 0 });
  if (!ledger.find(entry.worktree.id)) await releasePort(project, entry.worktree);
}

/** The reverse: writes the index and the files that were dropped, while the worktree is still in the trash. */
export async function expand(repository: Repository, entry: Removal, files: string): Promise<void> {
  const { project, signal } = repository;
  const contents = await openContents(project, entry);
  const { head, staged, apart } = contents.data;
  if (!head || !apart) return;
  const indexFile = join(trashedAdmin(project, entry), 'index');
  // If this is cut off, the next look at the trash compacts it again.
  await repository.ledger.commit({ record: Object.assign(entry, { bytes: undefined }) });
  if (!(await exists(indexFile))) {
    await withScratchIndex(project, inTrash(repository, files), async (git, draft) => {
      await git.run([...UNOBTRUSIVE, 'read-tree', '--no-sparse-checkout', head]);
      await setEntries(git, staged);
      await rename(draft, indexFile);
    });
  }
  const git = inTrash(repository, files).with({ GIT_INDEX_FILE: indexFile });
  const isApart = new Set(apart);
  const dropped = (await readIndex(git)).paths.filter((path) => !isApart.has(path));
  await git.run([...UNOBTRUSIVE, 'checkout-index', '--force', '--index', '-z', '--stdin'], {
    ...listed(dropped),
    signal,
  });
}

/** Puts what a checkout with no work kept into the one that was made in its place. */
export async function giveSpared({ project }: Repository, entry: Removal, worktree: Worktree): Promise<void> {
  const files = await trashedFiles(project, entry);
  if (files) await moveEntries(entry.spared, files, worktree.path);
}
