// Copying one checkout's index and uncommitted files to a new one. The original is only read.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { difference, uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists, foldersOf, withinAny, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { NO_SIDE_EFFECTS, withCopyOfIndex } from '../../git/index-file.ts';
import { unfinishedIn } from '../../git/refs.ts';
import { type Changes, untrackedTops } from '../../git/snapshot/changes.ts';
import { diffIndex, pathsOf } from '../../git/trees.ts';
import { copyAll, deleteAll, deleteEmptyFolders } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

const MAX_READINGS = 10;
const PAUSE_MS = 50;

export interface Original {
  name: string;
  path: string;
  /** Git's own folder for it. */
  admin: string;
}

/** What `read` finds at one moment, and the index file then. `copy` is what the user calls the result, as in "fork". */
export async function readAtRest<T extends { changes: Changes }>(
  repository: Repository,
  original: Original,
  copy: string,
  read: () => Promise<T>,
): Promise<T & { indexFile: Buffer }> {
  const { name, admin } = original;
  for (let reading = 0; reading < MAX_READINGS; reading++) {
    const unfinished = await unfinishedIn(repository.git, admin);
    if (unfinished) {
      const message = `${name} is in the middle of ${unfinished}, which a ${copy} could not carry on.`;
      throw new SpinneyError('unfinished', message, 'Finish or abort it there, then try again.');
    }
    const found = await readUnlessCommitting(repository, original, read);
    if (found) return found;
    await delay(PAUSE_MS);
  }
  throw new SpinneyError(
    'busy',
    `Another git command is at work in ${name}, so no ${copy} was made.`,
    `Try again in a moment. If no git runs there, delete ${join(admin, 'index.lock')} first.`,
  );
}

/** With an older index under a newer HEAD, the copy's next commit would take back the commits in between. */
async function readUnlessCommitting<T extends { changes: Changes }>(
  { project, git }: Repository,
  { path, admin }: Original,
  read: () => Promise<T>,
): Promise<(T & { indexFile: Buffer }) | undefined> {
  const [there, index] = [git.at(path), join(admin, 'index')];
  const head = await there.commitOf('HEAD');
  if (head && (await isIndexBehind(there, index, head))) return undefined;
  const indexFile = await withCopyOfIndex(project, there, index, async (scratch, file) => {
    // A split index depends on a file in the original's admin folder.
    await scratch.run([...NO_SIDE_EFFECTS, 'update-index', '--no-split-index', '--force-write-index']);
    return readFile(file);
  });
  const found = await read();
  return found.changes.head === head ? { ...found, indexFile } : undefined;
}

/** `git commit -a` keeps the new index in its lock until after HEAD has moved. */
async function isIndexBehind(git: Git, index: string, head: string): Promise<boolean> {
  const stagedIn = (file: string): Promise<string[]> =>
    diffIndex(git.with({ GIT_INDEX_FILE: file }), head).then(pathsOf);
  // A lock that git has yet to fill is no index.
  const next = (await exists(`${index}.lock`)) && (await stagedIn(`${index}.lock`).catch(() => undefined));
  return !!next && difference(await stagedIn(index), next).length > 0;
}

/** Names each new folder that holds nothing else in place of its files, which is much quicker to copy. */
async function byFolder(git: Git, untracked: string[], others: string[]): Promise<string[]> {
  const mixed = new Set(others.flatMap(foldersOf));
  const parents = untracked.map((path) => path.slice(0, path.lastIndexOf('/')));
  const needed = new Set(parents.flatMap((folder) => foldersOf(`${folder}/`)));
  const folders = (await untrackedTops(git)).map(withoutSlash).filter((top) => needed.has(top) && !mixed.has(top));
  const isCovered = withinAny(folders);
  return [...folders, ...untracked.map(withoutSlash).filter((path) => !isCovered(path))];
}

/** Copies the edited and untracked files, and `more`. Nothing that is `leftOut` comes along with its folder. */
export async function copyChanges(
  { git, signal }: Repository,
  { from, to }: Record<'from' | 'to', string>,
  { edited, untracked, ignored }: Changes,
  { leftOut, more = [] }: { leftOut: string[]; more?: string[] },
): Promise<void> {
  const edits = edited.filter(({ submodule }) => !submodule);
  const wanted = [
    ...pathsOf(edits.filter(({ deleted }) => !deleted)),
    ...(await byFolder(git.at(from), untracked, [...ignored, ...leftOut])),
    ...more,
  ];
  // All removals first, parents before children: a folder may have become a link, or a link a folder.
  await deleteAll(to, pathsOf(edits).sort());
  await deleteEmptyFolders(to, uniq(pathsOf(edits).flatMap(foldersOf)));
  await copyAll(from, to, uniq(wanted), signal);
}

/** Call it once the files are there. */
export async function putIndex({ project, git }: Repository, copy: Worktree, indexFile: Buffer): Promise<void> {
  await writeFile(join(adminDir(project, copy), 'index'), indexFile);
  // It describes the original's files. Unrefreshed, every status would read all of the copy's.
  await git.at(copy.path).attempt(['update-index', '-q', '--refresh']);
}
