import { mkdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pick } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { errnoOf, SpinneyError } from '../../base/errors.ts';
import { exists, readIfPresent, withoutSlash } from '../../base/files.ts';
import { isWhole, ObjectStore } from '../../git/object-store.ts';
import { branchRef, currentBranch } from '../../git/refs.ts';
import { reconnectSubmodules } from '../../git/submodules.ts';
import { copyTree } from '../../os/bulk-files.ts';
import { restoreTargets } from '../children/retarget.ts';
import { createWorktree } from '../create/create.ts';
import { numbered } from '../create/names.ts';
import { prepareFolderFor } from '../create/placement.ts';
import { basesOfFormat1 } from '../recovery/migrate.ts';
import { pointAt, relink } from '../recovery/repair.ts';
import { expand } from '../remove/trash/compact.ts';
import { emptyFromTrash, openContents, trashedAdmin, trashedFiles, trashFolder } from '../remove/trash/trash.ts';
import { type Repository, unlockedIfStuck } from '../repository.ts';
import { adminDir, adminsFolder, hasOurAdmin, setLocked, updateWorktree, writeMarker } from '../store/admin-folder.ts';
import { isNonGit, type Removal, type Worktree } from '../store/records.ts';
import { freePlace, type NameTest } from './place.ts';
import { newStartFor, salvage } from './salvage.ts';

export interface Restored {
  worktree: Worktree;
  /** What could not be brought back as it was. */
  loss?: string;
}

/** The files in which git notes the branch that an unfinished rebase is to move. */
const REBASED_BRANCH = ['rebase-merge/head-name', 'rebase-apply/head-name'];

/** The slow part of a restore, which changes nothing outside the trash. False if history that it needs is gone. */
export function prepareRestore(repository: Repository, entry: Removal): Promise<boolean> {
  const { project, git, locks } = repository;
  return locks.unlocked(async () => {
    const { tip, head, expanded } = (await openContents(project, entry)).data;
    const commits = [entry.branchTip, tip, head].filter((commit) => typeof commit === 'string');
    if (commits.length === 0) return true;
    if (expanded && (await isWhole(git, commits))) return true;
    await new ObjectStore(project, git).bringBack(entry.id);
    const files = entry.keepsFiles && (await trashedFiles(project, entry));
    if (!(await isWhole(git, commits))) return false;
    if (files) await expand(repository, entry, files);
    return true;
  });
}

/** Brings a removed worktree back as it was. Its caches are installed again when it is resumed. */
export async function restoreWorktree(
  repository: Repository,
  entry: Removal,
  isTaken: NameTest = () => false,
): Promise<Restored> {
  const { project, store, git } = repository;
  const { id, name } = entry.worktree;
  // As when a remove hook failed halfway.
  if (store.find(id)) {
    const hint = `Merge or discard it first, or copy what you need from ${trashFolder(project, entry)}`;
    throw new SpinneyError('name-taken', `${name} cannot come back while it is still here.`, hint);
  }
  const isIntact = await prepareRestore(repository, entry);
  const { tip, expanded } = (await openContents(project, entry)).data;
  const bases = entry.worktree.bases ?? (isNonGit(entry.worktree) ? [] : await basesOfFormat1(git, entry.worktree));
  const free = await freePlace(repository, entry, isTaken, tip);
  const place = { ...free.worktree, bases };
  if (!entry.keepsFiles || !isIntact) return recreate(repository, entry, place, isIntact);

  const needsInstalls = (entry.hadCaches || entry.hasSpareSubmodules) && !place.noSetup;
  const pendingSetup = place.pendingSetup ?? (needsInstalls ? 'installs' : null);
  let worktree: Worktree = { ...place, pendingSetup, checkedOut: expanded };
  // Git may have given the old admin folder's name to another worktree since.
  for (const adminId of isNonGit(worktree) ? [] : numbered(worktree.adminId ?? worktree.id)) {
    worktree = { ...worktree, adminId };
    if (!(await exists(adminDir(project, worktree)))) break;
  }
  const formerBranch = worktree.branch === entry.worktree.branch ? undefined : entry.worktree.branch;
  const branchTip = entry.branchTip ?? tip ?? null;
  const restoring: Removal = { ...entry, worktree, formerBranch, branchTip, phase: 'restoring' };
  await store.apply({ record: restoring });
  await restoreBranch(repository, restoring).catch(async (error: unknown) => {
    await store.apply({ record: entry });
    throw error;
  });
  await moveOutOfTrash(repository, restoring);
  return { worktree, loss: free.note };
}

/** For a checkout that held no work, and for one whose commits rest on history that has been rewritten and collected. */
async function recreate(repository: Repository, entry: Removal, place: Worktree, isIntact: boolean): Promise<Restored> {
  const { id, name, path, hooked, branch, target, base, noSetup, inherited, bases, localWas, targetRemote } = place;
  // The folder and the branch come from the name that it was made under, which a rename leaves alone.
  const firstName = hooked ? name : basename(path);
  const placement = { name: firstName, worktreeDir: dirname(path), branchPrefix: branch.slice(0, -firstName.length) };
  const start = isIntact
    ? { commit: entry.branchTip ?? base, target, inherited, bases, localWas, targetRemote }
    : await newStartFor(repository, entry);
  const fill = entry.keepsFiles ? (made: Worktree) => salvage(repository, entry, made) : undefined;
  const exactly = entry.worktree.keepsBranch || place.adopted ? { path, branch } : undefined;
  const worktree = await createWorktree(repository, { ...placement, id, start, noSetup, exactly }, fill);
  await finishRecreating(repository, { ...entry, worktree: place }, worktree);
  const loss = `Git has deleted the commits that ${name} started from, so it now starts from ${start.target}`;
  return { worktree, loss: isIntact ? undefined : `${loss}${fill ? ', with its work uncommitted' : ''}.` };
}

/** What a new checkout does not change in a worktree's record. */
const OUTLASTING = [
  ...(['name', 'made', 'brought', 'filledAt', 'collected', 'takes', 'landedAs', 'pushed'] as const),
  ...(['keepsBranch', 'adopted', 'pushesTo', 'shared', 'fromFork', 'copiedWork', 'issue', 'pullRequest'] as const),
  ...(['mergedThere', 'unfetchedMerge'] as const),
];

/** Gives a new checkout what its entry in the trash still holds. It can be run again after being cut off. */
export async function finishRecreating(repository: Repository, entry: Removal, worktree: Worktree): Promise<void> {
  // A checkout with no work still keeps what setup seemed to make.
  const files = !entry.keepsFiles && (await trashedFiles(repository.project, entry));
  for (const path of entry.spared.map(withoutSlash)) {
    if (!files || !(await exists(join(files, path)))) continue;
    await mkdir(asBytes(dirname(join(worktree.path, path))), { recursive: true });
    await rename(asBytes(join(files, path)), asBytes(join(worktree.path, path)));
  }
  await updateWorktree(repository, worktree, pick(entry.worktree, OUTLASTING));
  await restoreTargets(repository, worktree, entry.children);
  await setLocked(repository.project, worktree, false);
  await emptyFromTrash(repository, entry);
}

/** Has a worktree that comes back under another name stand on its new branch. */
async function renameBranchIn({ git }: Repository, admin: string, from: string, to: string): Promise<void> {
  const there = git.with({ GIT_DIR: admin });
  if ((await currentBranch(there)) === from) await there.run(['symbolic-ref', 'HEAD', branchRef(to)]);
  for (const file of REBASED_BRANCH.map((name) => join(admin, name)))
    if ((await readIfPresent(file))?.trim() === branchRef(from)) await writeFile(file, `${branchRef(to)}\n`);
}

async function restoreBranch({ project, git, locks, signal }: Repository, entry: Removal): Promise<void> {
  const { id, worktree, branchTip } = entry;
  const ref = branchRef(worktree.branch);
  if (!branchTip || worktree.branch === '' || (await git.commitOf(ref))) return;
  // After a kill, `git gc` may have run.
  if (!(await git.commitOf(branchTip))) await new ObjectStore(project, git).bringBack(id);
  await unlockedIfStuck(locks, git.run(['update-ref', ref, branchTip, ''], { signal }));
}

/** Carries out a journalled restore. Like `moveToTrash`, it can be run again after being cut off at any step. */
export async function moveOutOfTrash(repository: Repository, entry: Removal): Promise<void> {
  const { project, store, git } = repository;
  const { worktree, formerBranch } = entry;
  await restoreBranch(repository, entry);

  const admin = adminDir(project, worktree);
  if (await exists(trashedAdmin(project, entry))) {
    await pointAt(trashedAdmin(project, entry), worktree, true);
    await mkdir(adminsFolder(project), { recursive: true });
    await rename(trashedAdmin(project, entry), admin);
  }
  const hasAdmin = await hasOurAdmin(project, worktree);
  if (hasAdmin) await writeMarker(project, worktree);
  if (hasAdmin && formerBranch) await renameBranchIn(repository, admin, formerBranch, worktree.branch);
  const files = await trashedFiles(project, entry);
  await prepareFolderFor(repository, worktree);
  const link = (checkout: string): Promise<void> => writeFile(join(checkout, '.git'), `gitdir: ${admin}\n`);
  if (files) {
    if (!isNonGit(worktree)) await link(files);
    // The repository may have been moved meanwhile.
    await relink(project, worktree, files);
    await rename(files, worktree.path).catch((error: unknown) => {
      if (errnoOf(error) !== 'EXDEV') throw error;
      return copyTree(files, worktree.path);
    });
  } else if (!(await exists(worktree.path)) && hasAdmin) {
    // Its folder had been deleted by hand. The index is the last that was known of its files.
    await mkdir(worktree.path);
    await link(worktree.path);
    await git.at(worktree.path).run(['checkout-index', '--all', '--index']);
  }
  if (hasAdmin) await reconnectSubmodules(git.at(worktree.path));
  await setLocked(project, worktree, false);
  await store.apply({ own: worktree });
  await restoreTargets(repository, worktree, entry.children);
  await emptyFromTrash(repository, entry);
}
