import { rename } from 'node:fs/promises';
import { exists, statIfPresent } from '../../base/files.ts';
import { readKnownProjects } from '../../protocol/connection/known-projects.ts';
import { installsFolder } from '../../worktree/installs/store.ts';
import { sparesFolder } from '../../worktree/spare/store.ts';

/**
 * Deletes the spares and kept installs of the user's projects that may never have a server again. Every use of either
 * makes or renames an entry in its folder, so no server is at work in a folder that has long been unchanged.
 */
export async function deleteAbandoned(maxUnusedMs: number, remove: (path: string) => Promise<void>): Promise<void> {
  const expire = async (folder: string): Promise<void> => {
    const expired = `${folder}.expired`;
    // As a kill leaves it.
    if (await exists(expired)) await remove(expired);
    const stats = await statIfPresent(folder);
    if (!stats?.isDirectory() || Date.now() - stats.mtimeMs <= maxUnusedMs) return;
    await rename(folder, expired);
    await remove(expired);
  };
  // One that is out of reach, as on a read-only disk, is left to its own server.
  for (const { project } of await readKnownProjects(process.env))
    for (const folder of [sparesFolder(project), installsFolder(project)]) await expire(folder).catch(() => {});
}
