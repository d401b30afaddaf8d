import { join } from 'node:path';
import { union, uniq } from 'es-toolkit';
import { isWithin, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { listCheckouts } from '../../git/refs.ts';
import { filteredSince } from '../../git/snapshot/changes.ts';
import { reconnectSubmodules } from '../../git/submodules.ts';
import { copyAll, statAll } from '../../os/bulk-files.ts';
import { sortIgnored } from '../remove/caches.ts';
import type { Repository } from '../repository.ts';
import { inheritCopies } from '../setup/copies.ts';
import { broughtTo } from '../setup/links.ts';
import { ageCopies } from '../spare/age-copies.ts';
import { type ThoroughSnapshot, thoroughSnapshotOf } from '../status/worktree-snapshot.ts';
import { adminDir, requireGitWorktree, updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { copyChanges, putIndex, readAtRest } from './copy-checkout.ts';
import type { CreateFork } from './create.ts';
import type { StartPoint } from './start-point.ts';

/**
 * Makes a worktree with all of the original's work: its commits, index, edits, untracked and ignored files, and
 * submodules. The original is only read.
 */
export async function forkWorktree<T>(repository: Repository, original: Worktree, create: CreateFork<T>): Promise<T> {
  const { project, git, locks, signal } = repository;
  await requireGitWorktree(project, original, 'fork');
  const place = { name: original.name, path: original.path, admin: adminDir(project, original) };
  const read = (): Promise<ThoroughSnapshot> => thoroughSnapshotOf(repository, original);
  const snapshot = await locks.unlocked(() => readAtRest(repository, place, 'fork', read));
  const start = startOfFork(original, snapshot.head, snapshot.history.bounds);
  return create(start, async (fork) => {
    await inheritRecord(repository, original, fork);
    await inheritCopies(repository, original, fork);
    await copyFiles(repository, snapshot, original, fork);
    // An ignored folder may have held some of our copies.
    await updateWorktree(repository, fork, { brought: union(fork.brought, Object.keys(original.copies)) });
    await putIndex(repository, fork, snapshot.indexFile);
    const { submodules } = snapshot.index;
    if (submodules.length > 0) {
      // With their repositories, which may hold commits that no other has.
      await copyAll(adminDir(project, original), adminDir(project, fork), ['modules'], signal);
      await copyAll(original.path, fork.path, submodules, signal);
      await reconnectSubmodules(git.at(fork.path));
    }
  });
}

/** `bounds` are where the original's own commits begin. */
export function startOfFork(original: Worktree, commit: string, bounds: string[]): Omit<StartPoint, 'source'> {
  const { target, inherited, localWas, targetRemote, bases = [] } = original;
  const origin = original.fromFork && { fromFork: 'inherited' as const };
  return {
    commit,
    target,
    inherited,
    bases: uniq([...bases, ...bounds]),
    localWas,
    targetRemote,
    isExact: true,
    origin,
  };
}

/** Any links that were committed are in the fork's checkout too. */
export function inheritRecord(repository: Repository, original: Worktree, fork: Worktree): Promise<void> {
  const { links, brought, filledAt, landedAs, mergedThere, issue, copiedWork } = original;
  const collected = original.collected && { ...original.collected, before: original.collected.after };
  return updateWorktree(repository, fork, {
    links,
    brought,
    filledAt,
    landedAs,
    mergedThere,
    collected,
    issue,
    copiedWork,
  });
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

async function copyFiles(
  repository: Repository,
  work: ThoroughSnapshot,
  original: Worktree,
  fork: Worktree,
): Promise<void> {
  const { git } = repository;
  const { borrowed } = await broughtTo(original);
  const ignoredCopies = (await ignoredWork(git, work, original)).map(withoutSlash);
  const more = [...(await filteredSince(git.at(original.path), original.checkedOut?.toMs)), ...ignoredCopies];
  await copyChanges(repository, { from: original.path, to: fork.path }, work.changes, { leftOut: borrowed, more });
  await ageCopies(fork, ignoredCopies);
}
