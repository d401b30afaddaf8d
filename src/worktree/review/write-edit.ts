import { join } from 'node:path';
import { difference, isEqual, uniq } from 'es-toolkit';
import { foldersOf } from '../../base/files.ts';
import { lineInput } from '../../git/git.ts';
import { indexHas, setEntries } from '../../git/index-file.ts';
import { existingIds } from '../../git/refs.ts';
import { isAbsent, type PathEntry } from '../../git/trees.ts';
import { deleteEmptyFolders } from '../../os/bulk-files.ts';
import type { SavedFile } from '../checkpoints/manifest.ts';
import { stampsOf } from '../checkpoints/read/file-reader.ts';
import { writeFiles } from '../checkpoints/write/files.ts';
import { requireIndexFree } from '../checkpoints/write/git-state.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { type FileEdit, readPath, staleError } from './revert.ts';
import type { TemporaryStore } from './temporary-store.ts';

const idsOf = (entries: PathEntry[] = []): string[] =>
  entries.flatMap(([, entry]) => (isAbsent(entry) ? [] : entry.id));

/** All that it and its undo need. */
export function blobsOf({ from, to, index }: FileEdit): string[] {
  const files = [from, to].flatMap((file) => (file.kind === 'file' ? file.id : []));
  return uniq([...files, ...idsOf(index?.from), ...idsOf(index?.to)]);
}

function replacing(old: SavedFile, fresh: SavedFile): SavedFile[] {
  return old.path === fresh.path ? [fresh] : [{ path: old.path, kind: 'none' }, fresh];
}

/** The real index may name only what the repository has. */
async function stage(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  entries: PathEntry[],
): Promise<void> {
  const git = repository.git.at(worktree.path);
  const lacking = difference(idsOf(entries), await existingIds(git, idsOf(entries)));
  const packs = join(repository.project.commonDir, 'objects', 'pack', 'pack');
  if (lacking.length > 0) await store.git.run(['pack-objects', '--quiet', packs], lineInput(lacking));
  await setEntries(git, entries);
}

/** Makes an edit whose blobs are in `store`. If the agent has written the file since it was read, nothing is changed. */
export async function writeEdit(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  { from, to, index }: FileEdit,
): Promise<void> {
  const top = worktree.path;
  const git = store.git.at(top);
  if (index) await requireIndexFree(repository, worktree);
  const stamps = (): Promise<unknown> => stampsOf(top, [from.path, to.path]);
  const seen = await stamps();
  const isAsRead = isEqual(await readPath(git, from.path), from) && (!index || (await indexHas(git, index.from)));
  if (!isAsRead) throw staleError(from.path);
  const requireUntouched = async (): Promise<void> => {
    if (!isEqual(await stamps(), seen)) throw staleError(from.path);
  };
  if (!isEqual(from, to)) await writeFiles(store, top, replacing(from, to), requireUntouched);
  try {
    if (index) await stage(repository, worktree, store, index.to);
  } catch (error) {
    if (!isEqual(from, to)) await writeFiles(store, top, replacing(to, from));
    throw error;
  }
  await deleteEmptyFolders(top, foldersOf(from.path));
}
