import { createHash } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { walk } from '../../base/walk.ts';
import { amend } from '../admin.ts';
import { isCache } from '../caches.ts';
import { readChanges } from '../changes.ts';
import type { Git } from '../git.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

async function fingerprint(checkout: string, entry: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const { path, stats } of walk(checkout, entry.replace(/\/$/, ''))) {
    if (!stats.isDirectory()) hash.update(`${path}\0${stats.size}\0${stats.mtimeMs}\0${stats.mode}\0`);
  }
  return hash.digest('base64');
}

/** Whether an ignored entry is just as setup left it, so that setup could make it again. */
export async function isAsMade({ path, made }: Worktree, entry: string): Promise<boolean> {
  return Object.hasOwn(made, entry) && made[entry] === (await fingerprint(path, entry));
}

/**
 * Call this before a step of setup. The function returned records the ignored files that the step made, which then do
 * not count as work until they change. Whatever was there before and was not setup's own stays work.
 */
export async function watchWhatIsMade(repository: Repository, worktree: Worktree): Promise<() => Promise<void>> {
  const ignored = async (): Promise<string[]> => (await readChanges(repository.git.at(worktree.path), true)).ignored;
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

/** Call this before an install. The function returned has each new folder that git would track ignore itself. */
export async function watchForNewFolders(git: Git): Promise<() => Promise<void>> {
  const untracked = (): Promise<string[]> =>
    git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--directory', '--no-empty-directory']);
  const before = new Set(await untracked());
  return async () => {
    for (const folder of (await untracked()).filter((path) => path.endsWith('/') && !before.has(path))) {
      await appendFile(join(git.cwd, folder, '.gitignore'), '\n*\n');
    }
  };
}

/** For a copy of ours, which is no more work than the link that it replaces until it is edited. */
export async function recordAsMade(repository: Repository, worktree: Worktree, path: string): Promise<void> {
  const print = await fingerprint(worktree.path, path);
  await amend(repository, worktree, { made: { ...worktree.made, [path]: print, [`${path}/`]: print } });
}
