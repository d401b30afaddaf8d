import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { negate } from 'es-toolkit';
import { foldersOf, withinAny } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { ignoredAmong, untrackedTops } from '../../git/snapshot/changes.ts';
import { isCache } from '../remove/caches.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import { type Worktree, withBrought } from '../store/records.ts';
import { fingerprint, isAsSetupLeftIt } from './copies.ts';
import { readOwnChanges } from './links.ts';
import { isDependency } from './package-managers.ts';

/** Those of a worktree's untracked entries that the main checkout's rules would have git ignore. */
export async function ignoredInMain({ project, git }: Repository, entries: string[]): Promise<string[]> {
  return project.bare ? [] : ignoredAmong(git, entries);
}

/** What a worktree held before a step of its setup. */
export interface FilesBefore {
  untracked: string[];
  /** Those of its ignored entries that are not setup's own. */
  ignored: string[];
}

export async function filesBeforeSetup({ git }: Repository, worktree: Worktree): Promise<FilesBefore> {
  const { untracked, ignored } = await readOwnChanges(git, worktree);
  const notOurs: string[] = [];
  for (const entry of ignored) if (!(await isAsSetupLeftIt(worktree, entry))) notOurs.push(entry);
  return { untracked, ignored: notOurs };
}

/**
 * Records the ignored files that a step of setup has made, which never land, and do not count as work until they
 * change. Whatever was there before and was not setup's own stays work. So does a file that neither checkout ignores:
 * the user may have written it just then, and review shows it.
 */
export async function recordSetupOutputs(
  repository: Repository,
  worktree: Worktree,
  before: FilesBefore,
): Promise<void> {
  const { git } = repository;
  const notOurs = new Set([...before.untracked, ...before.ignored]);
  const { ignored, untracked } = await readOwnChanges(git, worktree);
  const fresh = untracked.filter((path) => !notOurs.has(path));
  const holdsOld = new Set(before.untracked.flatMap(foldersOf).map((folder) => `${folder}/`));
  const tops = fresh.length > 0 ? await untrackedTops(git.at(worktree.path)) : [];
  const newFolders = tops.filter((top) => top.endsWith('/') && !holdsOld.has(top));
  const folders = await ignoredInMain(repository, newFolders);
  const files = await ignoredInMain(repository, fresh.filter(negate(withinAny(folders))));
  const entries = [...ignored.filter((entry) => !notOurs.has(entry)), ...folders, ...files];
  const made: [string, string][] = [];
  for (const entry of entries)
    if (!(await isCache(worktree.path, entry))) made.push([entry, await fingerprint(worktree.path, entry)]);
  await updateWorktree(repository, worktree, { made: Object.fromEntries(made), ...withBrought(worktree, entries) });
}

export function untrackedEntries(git: Git): Promise<string[]> {
  return git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--directory', '--no-empty-directory']);
}

/** After an install, has each new dependency folder that git would track ignore itself. */
export async function ignoreNewDependencies(git: Git, untrackedBefore: string[]): Promise<void> {
  const before = new Set(untrackedBefore);
  const folders = (await untrackedEntries(git)).filter(
    (path) => path.endsWith('/') && isDependency(path) && !before.has(path),
  );
  for (const folder of folders) await appendFile(join(git.cwd, folder, '.gitignore'), '\n*\n');
}
