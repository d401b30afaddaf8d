import { mkdir, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deleteTree } from '../../base/bulk.ts';
import { exists, isWithin, listIfPresent } from '../../base/files.ts';
import { preparePrivateFolder, privateFolderIn } from '../../base/socket-path.ts';
import { sharedStateDir } from '../../base/user-folders.ts';
import { adminNamedBy } from '../admin.ts';
import type { Repository } from '../repository.ts';

/** A session's name cannot start with a dot, so such a folder is never one's worktree. */
export const SCRATCH_PREFIX = '.check-';

/** Outside the project: tools that search the folders above would find the main checkout's packages and configs. */
export async function prepareScratchHome({ project, env }: Repository, worktreeDir: string): Promise<string> {
  for (const folder of [worktreeDir, join(sharedStateDir(env), 'checks')]) {
    if (isWithin(folder, project.root)) continue;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const real = await realpath(folder);
    if (!isWithin(real, project.root)) return real;
  }
  preparePrivateFolder(privateFolderIn(tmpdir()));
  return realpath(privateFolderIn(tmpdir()));
}

/** Those of repositories that were deleted hold no work, but they do hold installs and copies of secrets. */
export async function deleteOrphans(home: string): Promise<void> {
  for (const name of (await listIfPresent(home)).filter((each) => each.startsWith(SCRATCH_PREFIX))) {
    const admin = await adminNamedBy(join(home, name));
    if (admin && !(await exists(admin))) await deleteTree(join(home, name));
  }
}
