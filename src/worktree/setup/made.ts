import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../../git/git.ts';
import { amend } from '../admin.ts';
import { isCache } from '../caches.ts';
import { readChanges, withoutBorrowed } from '../changes.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { fingerprint, isAsMade } from './fingerprint.ts';

/** Where package managers put what they fetch and build. */
const DEPENDENCY_FOLDER =
  /(^|\/)(node_modules|\.venv|\.yarn|\.bundle|vendor|deps|_build|\.build|Pods|target|[^/]+\.egg-info)\//;

export function isDependency(entry: string): boolean {
  return DEPENDENCY_FOLDER.test(entry);
}

/**
 * Call this before a step of setup. The function returned records the ignored files that the step made, which then do
 * not count as work until they change. Whatever was there before and was not setup's own stays work.
 */
export async function watchWhatIsMade(repository: Repository, worktree: Worktree): Promise<() => Promise<void>> {
  const ignored = async (): Promise<string[]> =>
    (await withoutBorrowed(await readChanges(repository.git.at(worktree.path), true), worktree)).ignored;
  const notOurs = new Set<string>();
  for (const entry of await ignored()) if (!(await isAsMade(worktree, entry))) notOurs.add(entry);
  return async () => {
    const made: [string, string][] = [];
    for (const entry of await ignored()) {
      if (!notOurs.has(entry) && !(await isCache(worktree.path, entry)))
        made.push([entry, await fingerprint(worktree.path, entry)]);
    }
    await amend(repository, worktree, { made: Object.fromEntries(made) });
  };
}

/** Call this before an install. The function returned has each new dependency folder that git would track ignore itself. */
export async function watchForNewFolders(git: Git): Promise<() => Promise<void>> {
  const untracked = (): Promise<string[]> =>
    git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--directory', '--no-empty-directory']);
  const before = new Set(await untracked());
  return async () => {
    for (const folder of (await untracked()).filter(
      (path) => path.endsWith('/') && isDependency(path) && !before.has(path),
    )) {
      await appendFile(join(git.cwd, folder, '.gitignore'), '\n*\n');
    }
  };
}
