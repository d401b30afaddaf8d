import { chmod, copyFile, mkdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes } from '../../../base/bytes.ts';
import { errnoOf } from '../../../base/errors.ts';
import { foldersOf, statIfPresent } from '../../../base/files.ts';
import { newId } from '../../../base/ids.ts';
import { NO_SIDE_EFFECTS, setEntries } from '../../../git/index-file.ts';
import type { PathEntry } from '../../../git/trees.ts';
import { deleteAll, deleteTree, statAll } from '../../../os/bulk-files.ts';
import type { TemporaryStore } from '../../review/temporary-store.ts';
import type { SavedFile } from '../manifest.ts';

const OWNER_WRITES = 0o200;

/** Has git write blobs, named by their positions, in a repository that converts nothing. Returns that folder. */
async function unpack({ folder, git }: TemporaryStore, files: SavedFile[]): Promise<string> {
  const place = join(folder, `files-${newId()}`);
  const entries = files.flatMap((file, at): PathEntry[] =>
    file.kind === 'file' ? [[`${at}`, { mode: '100644', id: file.id }]] : [],
  );
  await mkdir(place, { mode: 0o700 });
  if (entries.length === 0) return place;
  const there = git.at(place);
  const format = await git.run(['rev-parse', '--show-object-format']);
  await there.run(['init', '--quiet', `--object-format=${format}`]);
  // The user's template may have put a link there.
  await deleteTree(join(place, '.git', 'info'));
  await mkdir(join(place, '.git', 'info'));
  await writeFile(join(place, '.git', 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n');
  await setEntries(there, entries);
  await there.run([...NO_SIDE_EFFECTS, 'checkout-index', '--all']);
  return place;
}

/** Those of these paths whose folders are there, and are not links that could lead out of the checkout. */
export async function insideAmong(checkout: string, paths: string[]): Promise<string[]> {
  const folders = [...new Set(paths.flatMap(foldersOf))];
  const stats = await statAll(checkout, folders);
  const real = new Set(folders.filter((_, at) => stats[at]?.isDirectory()));
  return paths.filter((path) => foldersOf(path).every((folder) => real.has(folder)));
}

export async function deleteInside(checkout: string, paths: string[]): Promise<void> {
  await deleteAll(checkout, await insideAmong(checkout, paths));
}

/** Makes the folders above these paths writable. Some tools, Go for one, make theirs read-only. */
export async function unlockFolders(checkout: string, paths: string[]): Promise<void> {
  const folders = await insideAmong(checkout, [...new Set(paths.flatMap(foldersOf))]);
  for (const [at, stats] of (await statAll(checkout, folders)).entries()) {
    if (stats?.isDirectory() && (stats.mode & OWNER_WRITES) === 0)
      await chmod(asBytes(join(checkout, folders[at] ?? '')), stats.mode | OWNER_WRITES);
  }
}

/** Whatever else is there gives way, so that nothing is written through a link. */
async function makeFolder(path: string): Promise<void> {
  if ((await statIfPresent(path))?.isDirectory()) return;
  await rm(asBytes(path), { force: true });
  await mkdir(asBytes(path));
}

/** Puts saved files in a checkout, in place of whatever is at their paths. Each appears whole. `lastCheck` may still refuse. */
export async function writeFiles(
  store: TemporaryStore,
  checkout: string,
  files: SavedFile[],
  lastCheck?: () => Promise<void>,
): Promise<void> {
  const unpacked = await unpack(store, files);
  await lastCheck?.();
  const pathsOfKind = (...kinds: SavedFile['kind'][]): string[] =>
    files.filter(({ kind }) => kinds.includes(kind)).map(({ path }) => path);
  await deleteInside(checkout, pathsOfKind('none', 'file', 'link'));
  const folders = new Set([...pathsOfKind('file', 'link', 'folder').flatMap(foldersOf), ...pathsOfKind('folder')]);
  for (const folder of [...folders].sort()) await makeFolder(join(checkout, folder));

  for (const [at, file] of files.entries()) {
    const [draft, path] = [join(unpacked, `${at}`), asBytes(join(checkout, file.path))];
    if (file.kind === 'link') await symlink(asBytes(file.target), path);
    if (file.kind !== 'file') continue;
    await chmod(draft, file.mode);
    await rename(draft, path).catch((error: unknown) => {
      if (errnoOf(error) !== 'EXDEV') throw error;
      return copyFile(draft, path);
    });
  }
  // Last, since a folder may be read-only.
  for (const file of files.toReversed())
    if (file.kind === 'folder') await chmod(asBytes(join(checkout, file.path)), file.mode);
  await deleteTree(unpacked);
}
