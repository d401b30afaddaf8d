import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { exists } from '../base/files.ts';
import { adminDir, adminsFolder, setLocked } from './admin.ts';
import { prepareHome } from './home.ts';
import { numbered } from './names.ts';
import type { Removal, Worktree } from './records.ts';
import { branchRef } from './refs.ts';
import type { Repository } from './repository.ts';
import { emptyFromTrash, trashedAdmin, trashedFiles } from './trash.ts';

/** Brings a removed worktree back exactly as it was, less its caches. */
export async function restoreWorktree(repository: Repository, removal: Removal): Promise<Worktree> {
  const { project, ledger, git } = repository;
  const { name, path, branch } = removal.worktree;
  const tip = removal.branchTip && (await git.commitOf(branchRef(branch)));
  const obstacle = (await exists(path))
    ? `the folder ${path}`
    : tip && tip !== removal.branchTip && `the branch ${branch}`;
  if (obstacle) {
    throw new SpinneyError(
      'name-taken',
      `${name} cannot come back while ${obstacle} exists.`,
      'Merge, discard or rename that one first. The removed one stays in the trash.',
    );
  }
  // Git may have given the old admin folder's name to another worktree since.
  let worktree = removal.worktree;
  for (const adminId of numbered(worktree.adminId ?? worktree.id)) {
    worktree = { ...worktree, adminId };
    if (!(await exists(adminDir(project, worktree)))) break;
  }
  const restoring: Removal = { ...removal, worktree, phase: 'restoring' };
  await ledger.commit({ record: restoring });
  await moveOutOfTrash(repository, restoring);
  return worktree;
}

/** Carries out a journalled restore. Like `moveToTrash`, it can be run again after being cut off at any step. */
export async function moveOutOfTrash(repository: Repository, removal: Removal): Promise<void> {
  const { project, ledger, git } = repository;
  const { worktree, branchTip } = removal;
  const ref = branchRef(worktree.branch);
  if (branchTip && !(await git.commitOf(ref))) await git.run(['update-ref', ref, branchTip, '']);

  const admin = adminDir(project, worktree);
  if (await exists(trashedAdmin(project, removal))) {
    await mkdir(adminsFolder(project), { recursive: true });
    await rename(trashedAdmin(project, removal), admin);
  }
  const files = await trashedFiles(project, removal);
  if (files) {
    await prepareHome(repository, dirname(worktree.path));
    await writeFile(join(files, '.git'), `gitdir: ${admin}\n`);
    await rename(files, worktree.path);
  }
  await setLocked(project, worktree, false);
  await ledger.commit({ own: worktree });
  await emptyFromTrash(repository, removal);
}
