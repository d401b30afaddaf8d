import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { difference, union, uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists, foldersOf, isWithin, withinAny, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { listCheckouts } from '../../git/refs.ts';
import { filteredSince, untrackedTops } from '../../git/snapshot/changes.ts';
import { reconnectSubmodules } from '../../git/submodules.ts';
import { diffIndex, pathsOf } from '../../git/trees.ts';
import { copyAll, deleteAll, deleteEmptyFolders, statAll } from '../../os/bulk-files.ts';
import { sortIgnored } from '../remove/caches.ts';
import type { Repository } from '../repository.ts';
import { inheritCopies } from '../setup/copies.ts';
import { broughtTo } from '../setup/links.ts';
import { ageCopies } from '../spare/age-copies.ts';
import { type ThoroughSnapshot, thoroughSnapshotOf } from '../status/worktree-snapshot.ts';
import {
  adminDir,
  requireGitWorktree,
  unfinishedOperation,
  updateWorktree,
  withIndexCopy,
} from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import type { CreateFork } from './create.ts';
import type { StartPoint } from './start-point.ts';

const MAX_READINGS = 10;
const PAUSE_MS = 50;

/** The original at one moment, and its index file then. */
type Reading = { snapshot: ThoroughSnapshot; indexFile: Buffer };

/**
 * Makes a worktree with all of the original's work: its commits, index, edits, untracked and ignored files, and
 * submodules. The original is only read.
 */
export async function forkWorktree<T>(repository: Repository, original: Worktree, create: CreateFork<T>): Promise<T> {
  const { project, git, locks, signal } = repository;
  await requireGitWorktree(project, original, 'fork');
  const { snapshot, indexFile } = await locks.unlocked(() => readOriginal(repository, original));
  const start = startOfFork(original, snapshot.head, snapshot.history.bounds);
  return create(start, async (fork) => {
    await inheritRecord(repository, original, fork);
    await inheritCopies(repository, original, fork);
    await copyFiles(repository, snapshot, original, fork);
    // An ignored folder may have held some of our copies.
    await updateWorktree(repository, fork, { brought: union(fork.brought, Object.keys(original.copies)) });
    await writeFile(join(adminDir(project, fork), 'index'), indexFile);
    const { submodules } = snapshot.index;
    if (submodules.length > 0) {
      // With their repositories, which may hold commits that no other has.
      await copyAll(adminDir(project, original), adminDir(project, fork), ['modules'], signal);
      await copyAll(original.path, fork.path, submodules, signal);
      await reconnectSubmodules(git.at(fork.path));
    }
    // The copied index describes the original's files. Unrefreshed, every status would read all of the fork's.
    await git.at(fork.path).attempt(['update-index', '-q', '--refresh']);
  });
}

/** `bounds` are where the original's own commits begin. */
export function startOfFork(original: Worktree, commit: string, bounds: string[]): Omit<StartPoint, 'source'> {
  const { target, inherited, localWas, targetRemote, bases = [] } = original;
  return { commit, target, inherited, bases: uniq([...bases, ...bounds]), localWas, targetRemote, isExact: true };
}

/** Any links that were committed are in the fork's checkout too. */
export function inheritRecord(repository: Repository, original: Worktree, fork: Worktree): Promise<void> {
  const { links, brought, filledAt, landedAs } = original;
  const collected = original.collected && { ...original.collected, before: original.collected.after };
  return updateWorktree(repository, fork, { links, brought, filledAt, landedAs, collected });
}

async function readOriginal(repository: Repository, original: Worktree): Promise<Reading> {
  for (let reading = 0; reading < MAX_READINGS; reading++) {
    const unfinished = await unfinishedOperation(repository, original);
    if (unfinished) {
      const message = `${original.name} is in the middle of ${unfinished}, which a fork could not carry on.`;
      throw new SpinneyError('unfinished', message, 'Finish or abort it there, then fork.');
    }
    const found = await readUnlessCommitting(repository, original);
    if (found) return found;
    await delay(PAUSE_MS);
  }
  throw new SpinneyError(
    'busy',
    `Another git command is at work in ${original.name}, so it could not be forked.`,
    `Try again in a moment. If no git runs there, delete ${join(adminDir(repository.project, original), 'index.lock')} first.`,
  );
}

/** With an older index under a newer HEAD, the fork's next commit would take back the commits in between. */
async function readUnlessCommitting(repository: Repository, original: Worktree): Promise<Reading | undefined> {
  const head = await repository.git.at(original.path).commitOf('HEAD');
  if (head && (await isIndexBehind(repository, original, head))) return undefined;
  const indexFile = await withIndexCopy(repository, original, async (git, file) => {
    // A split index depends on a file in the original's admin folder.
    await git.run(['update-index', '--no-split-index', '--force-write-index']);
    return readFile(file);
  });
  const snapshot = await thoroughSnapshotOf(repository, original);
  return snapshot.changes.head === head ? { snapshot, indexFile } : undefined;
}

/** `git commit -a` keeps the new index in its lock until after HEAD has moved. */
async function isIndexBehind({ project, git }: Repository, worktree: Worktree, head: string): Promise<boolean> {
  const [there, index] = [git.at(worktree.path), join(adminDir(project, worktree), 'index')];
  const stagedIn = (file: string): Promise<string[]> =>
    diffIndex(there.with({ GIT_INDEX_FILE: file }), head).then(pathsOf);
  // A lock that git has yet to fill is no index.
  const next = (await exists(`${index}.lock`)) && (await stagedIn(`${index}.lock`).catch(() => undefined));
  return !!next && difference(await stagedIn(index), next).length > 0;
}

/** The ignored entries that are work. A venv or another checkout would go on serving the original. */
async function ignoredWork(git: Git, { changes, index }: ThoroughSnapshot, original: Worktree): Promise<string[]> {
  const entries = changes.ignored.filter((entry) => !Object.hasOwn(original.copies, entry));
  const { work } = await sortIgnored(original, entries, index);
  const checkouts = work.length > 0 ? await listCheckouts(git) : [];
  const venvMarks = work.map((entry) => `${entry}/pyvenv.cfg`);
  const marks = await statAll(original.path, venvMarks);
  return work.filter(
    (entry, at) => !marks[at] && !checkouts.some(({ path }) => isWithin(`${path}/`, join(original.path, entry))),
  );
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

async function copyFiles(
  repository: Repository,
  work: ThoroughSnapshot,
  original: Worktree,
  fork: Worktree,
): Promise<void> {
  const { git, signal } = repository;
  const to = fork.path;
  const { edited, untracked, ignored } = work.changes;
  const { borrowed } = await broughtTo(original);
  const edits = edited.filter(({ submodule }) => !submodule);
  const ignoredCopies = (await ignoredWork(git, work, original)).map(withoutSlash);
  const wanted = [
    ...pathsOf(edits.filter(({ deleted }) => !deleted)),
    ...(await byFolder(git.at(original.path), untracked, [...ignored, ...borrowed])),
    ...(await filteredSince(git.at(original.path), original.checkedOut?.toMs)),
    ...ignoredCopies,
  ];
  // All removals first, parents before children: a folder may have become a link, or a link a folder.
  await deleteAll(to, pathsOf(edits).sort());
  await deleteEmptyFolders(to, uniq(pathsOf(edits).flatMap(foldersOf)));
  await copyAll(original.path, to, uniq(wanted), signal);
  await ageCopies(fork, ignoredCopies);
}
