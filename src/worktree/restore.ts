import { mkdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { errnoOf, SpinneyError } from '../base/errors.ts';
import { copyTree, exists } from '../base/files.ts';
import { branchRef } from '../git/refs.ts';
import { adminDir, adminsFolder, amend, hasOurAdmin, setLocked } from './admin.ts';
import { createWorktree } from './create.ts';
import { reclaimChildren } from './family/hand-over.ts';
import { prepareHome } from './home.ts';
import { numbered } from './names.ts';
import { isOpaque, type Removal, type Worktree } from './records.ts';
import type { Repository } from './repository.ts';
import { emptyFromTrash, moveEntries, trashedAdmin, trashedFiles } from './trash.ts';

export async function requireRestorable({ git }: Repository, removal: Removal): Promise<void> {
  const { name, path, branch } = removal.worktree;
  const tip = removal.branchTip && (await git.commitOf(branchRef(branch)));
  const obstacle = (await exists(path))
    ? `the folder ${path}`
    : tip && (tip !== removal.branchTip || !removal.keepsFiles) && `the branch ${branch}`;
  if (obstacle) {
    throw new SpinneyError(
      'name-taken',
      `${name} cannot come back while ${obstacle} exists.`,
      'Merge, discard or rename that one first. The removed one stays in the trash.',
    );
  }
}

/** Brings a removed worktree back exactly as it was. Its caches are installed again when it is resumed. */
export async function restoreWorktree(repository: Repository, removal: Removal): Promise<Worktree> {
  const { project, ledger } = repository;
  await requireRestorable(repository, removal);
  if (!removal.keepsFiles) return makeAnew(repository, removal);

  // Git may have given the old admin folder's name to another worktree since.
  let worktree: Worktree = {
    ...removal.worktree,
    pendingSetup: removal.worktree.pendingSetup ?? (removal.hadCaches && !removal.worktree.noSetup ? 'installs' : null),
  };
  for (const adminId of isOpaque(worktree) ? [] : numbered(worktree.adminId ?? worktree.id)) {
    worktree = { ...worktree, adminId };
    if (!(await exists(adminDir(project, worktree)))) break;
  }
  const restoring: Removal = { ...removal, worktree, phase: 'restoring' };
  await ledger.commit({ record: restoring });
  await moveOutOfTrash(repository, restoring);
  return worktree;
}

async function makeAnew(repository: Repository, removal: Removal): Promise<Worktree> {
  const { id, name, path, hooked, branch, target, base, noSetup, inherited } = removal.worktree;
  // The folder and the branch come from the name that it was made under, which a rename leaves alone.
  const firstName = hooked ? name : basename(path);
  const placement = { name: firstName, worktreeDir: dirname(path), branchPrefix: branch.slice(0, -firstName.length) };
  const start = { commit: removal.branchTip ?? base, target, inherited };
  const worktree = await createWorktree(repository, { ...placement, id, start, noSetup });
  await finishMakingAnew(repository, removal, worktree);
  return worktree;
}

/** Gives a new checkout what its entry in the trash still holds. It can be run again after being cut off. */
export async function finishMakingAnew(repository: Repository, removal: Removal, worktree: Worktree): Promise<void> {
  const { name, made, collected } = removal.worktree;
  const spared = await trashedFiles(repository.project, removal);
  if (spared) await moveEntries(removal.spared, spared, worktree.path);
  await amend(repository, worktree, { name, made, collected });
  await reclaimChildren(repository, removal);
  await setLocked(repository.project, worktree, false);
  await emptyFromTrash(repository, removal);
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
  if (worktree.hooked) await mkdir(dirname(worktree.path), { recursive: true });
  else await prepareHome(repository, dirname(worktree.path));
  const link = (checkout: string): Promise<void> => writeFile(join(checkout, '.git'), `gitdir: ${admin}\n`);
  if (files) {
    if (!isOpaque(worktree)) await link(files);
    await rename(files, worktree.path).catch((error: unknown) => {
      if (errnoOf(error) !== 'EXDEV') throw error;
      return copyTree(files, worktree.path);
    });
  } else if (!(await exists(worktree.path)) && (await hasOurAdmin(project, worktree))) {
    // Its folder had been deleted by hand. The index is the last that was known of its files.
    await mkdir(worktree.path);
    await link(worktree.path);
    await git.at(worktree.path).run(['checkout-index', '--all', '--index']);
  }
  await setLocked(project, worktree, false);
  await ledger.commit({ own: worktree });
  await reclaimChildren(repository, removal);
  await emptyFromTrash(repository, removal);
}
