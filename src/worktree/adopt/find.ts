import { join } from 'node:path';
import { flatMapAsync } from 'es-toolkit';
import { isWithin, readIfPresent } from '../../base/files.ts';
import { listCheckouts } from '../../git/refs.ts';
import { projectTarget } from '../../git/target.ts';
import type { FoundWorktree } from '../../protocol/methods/adopt.ts';
import type { Repository } from '../repository.ts';
import { adminNamedBy, checkoutNamedBy, hasMarker, isOurLock, listAdmins } from '../store/admin-folder.ts';

/** Claude Code makes and removes these by itself. */
const OF_SUBAGENT = /\/\.claude\/worktrees\/agent-[0-9a-f]{7,}$/;

/** The folders of the sound worktrees that are not ours. It reads files only. */
async function othersFolders({ project }: Repository): Promise<string[]> {
  return flatMapAsync(await listAdmins(project), async (admin) => {
    // This goes by the marker and not the record, because it is a change to the marker that makes us look again.
    if (await hasMarker(admin)) return [];
    const [path, lock] = await Promise.all([checkoutNamedBy(admin), readIfPresent(join(admin, 'locked'))]);
    if (!path || isWithin(path, project.stateDir) || isOurLock(lock ?? '')) return [];
    return (await adminNamedBy(path)) === admin ? [path] : [];
  });
}

/** The user's own worktrees, but for the one that has the target checked out. `setting` gives their "target". */
export async function findAdoptable(
  repository: Repository,
  setting: () => Promise<string | undefined>,
): Promise<FoundWorktree[]> {
  const { project, git } = repository;
  const all = project.hasGit ? await othersFolders(repository) : [];
  const folders = all.filter((path) => !OF_SUBAGENT.test(path));
  if (folders.length === 0) return [];
  const [checkouts, target] = await Promise.all([listCheckouts(git), projectTarget(git, await setting())]);
  return checkouts.filter(({ path, branch }) => folders.includes(path) && (branch === null || branch !== target));
}
