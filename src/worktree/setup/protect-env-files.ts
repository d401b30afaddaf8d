import { readFile, rm, stat, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { orAbsent, statIfPresent } from '../../base/files.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { intactLinks, replaceWithCopy } from './links.ts';
import { isEnvFile } from './local-files.ts';

/**
 * Setup commands often write `.env`, as in `cp .env.example .env`, and through a link that would overwrite the user's
 * secrets. Call this before one: the links become copies. The function returned links again those that the command
 * left alone, and gives the rest, which stay the worktree's own.
 */
export async function protectEnvFiles(repository: Repository, worktree: Worktree): Promise<() => Promise<string[]>> {
  const contents = new Map<string, Buffer>();
  for (const link of (await intactLinks(worktree)).filter(isEnvFile)) {
    const path = join(worktree.path, link);
    // A password manager may serve it through a pipe, which a read would wait on.
    const content = (await orAbsent(stat(path)))?.isFile() && (await readFile(path).catch(() => undefined));
    if (!content) continue;
    await replaceWithCopy(path);
    contents.set(link, content);
  }
  return async () => {
    const changed: string[] = [];
    for (const [link, content] of contents) {
      const path = join(worktree.path, link);
      if ((await statIfPresent(path))?.isFile() && content.equals(await readFile(path))) {
        await rm(path);
        await symlink(join(repository.project.root, link), path);
      } else {
        changed.push(link);
      }
    }
    if (changed.length > 0)
      await updateWorktree(repository, worktree, { links: worktree.links.filter((link) => !changed.includes(link)) });
    return changed;
  };
}
