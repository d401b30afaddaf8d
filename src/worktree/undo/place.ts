// Where a removed worktree comes back to. Others may have taken its folder or its branch since.

import { basename, dirname, join } from 'node:path';
import { exists } from '../../base/files.ts';
import { branchRef, listBranches, listCheckouts } from '../../git/refs.ts';
import { numbered, sameName } from '../create/names.ts';
import type { Repository } from '../repository.ts';
import { isNonGit, type Removal, type Worktree } from '../store/records.ts';

/** Whether some session already has this name. */
export type NameTest = (name: string) => boolean;

interface Place {
  worktree: Worktree;
  /** How it differs from the old one, where the user would not expect that. */
  note?: string;
}

function isAmong(branches: string[], branch: string): boolean {
  return branches.some((other) => sameName(other, branch) || other.startsWith(`${branch}/`));
}

/** A free name such as "fix-2", for work that cannot go on the branch that it wanted. */
export async function branchBeside({ git, store }: Repository, branch: string): Promise<string> {
  const taken = [...(await listBranches(git)), ...store.worktrees.map((other) => other.branch)];
  let number = 2;
  while (isAmong(taken, `${branch}-${number}`)) number++;
  return `${branch}-${number}`;
}

/** Why a worktree's files no longer fit the branch that it left at `tip`. */
async function whyBranchIsLost({ git, store }: Repository, branch: string, tip?: string): Promise<string | undefined> {
  const holder = [...store.worktrees, ...(await listCheckouts(git))].find((other) => other.branch === branch);
  if (holder) return `is checked out in ${holder.path}`;
  const now = await git.commitOf(branchRef(branch));
  if (now) return tip && now !== tip ? 'has moved on' : undefined;
  const branches = await listBranches(git);
  const isBlocked = isAmong(branches, branch) || branches.some((other) => branch.startsWith(`${other}/`));
  return isBlocked ? 'is gone' : undefined;
}

/** The user named its folder and its branch separately, so only the one that is taken gets a new name. */
async function placeOnUsersBranch(repository: Repository, was: Worktree, tip?: string): Promise<Place> {
  const { name } = was;
  let { path } = was;
  for (let number = 2; await exists(path); number++) path = `${was.path}-${number}`;
  const moved = path === was.path ? undefined : `${was.path} is taken, so ${name} is now in ${path}.`;
  const why = await whyBranchIsLost(repository, was.branch, tip);
  if (!why) return { worktree: { ...was, path }, note: moved };
  const branch = await branchBeside(repository, was.branch.replaceAll('/', why === 'is gone' ? '-' : '/'));
  const note = [moved, `${was.branch} ${why}, so ${name} is back as it was on a new branch, ${branch}.`];
  const worktree = { ...was, path, branch, keepsBranch: undefined, pushed: undefined };
  return { worktree, note: note.filter(Boolean).join(' ') };
}

/** Its old folder and branch, or if others have taken either since, those of the first free name. */
async function placeOnOwnBranch({ git, store }: Repository, entry: Removal, isTaken: NameTest): Promise<Worktree> {
  const { worktree, branchTip, keepsFiles } = entry;
  const branches = isNonGit(worktree) ? [] : await listBranches(git);
  const isBranchFree = async (branch: string): Promise<boolean> => {
    if (store.worktrees.some((other) => other.branch === branch && branch !== '')) return false;
    if (!isAmong(branches, branch)) return true;
    // It stayed, or could not be deleted.
    const isOwn = keepsFiles && branch === worktree.branch;
    return isOwn && (!branchTip || (await git.commitOf(branchRef(branch))) === branchTip);
  };
  const [folder, isOwnBranchFree] = [basename(worktree.path), await isBranchFree(worktree.branch)];
  if (isOwnBranchFree && !(await exists(worktree.path))) return worktree;
  for (const name of numbered(folder)) {
    const path = join(dirname(worktree.path), name);
    const stem = worktree.branch.endsWith(folder) ? worktree.branch.slice(0, -folder.length) : `${worktree.branch}-`;
    const branch = isOwnBranchFree && (!branchTip || isNonGit(worktree)) ? worktree.branch : stem + name;
    if (name === folder || isTaken(name) || (await exists(path)) || !(await isBranchFree(branch))) continue;
    // A session that was renamed keeps the name that the user gave it.
    return { ...worktree, name: worktree.name === folder ? name : worktree.name, path, branch, pushed: undefined };
  }
  throw new Error('There is no end to the names.');
}

/** `tip` is where its branch stood when it went. */
export async function freePlace(
  repository: Repository,
  entry: Removal,
  isTaken: NameTest,
  tip?: string,
): Promise<Place> {
  const { worktree } = entry;
  if (worktree.keepsBranch || worktree.adopted) return placeOnUsersBranch(repository, worktree, tip);
  return { worktree: await placeOnOwnBranch(repository, entry, isTaken) };
}
