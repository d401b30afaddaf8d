import { readlink, realpath, rm, symlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { exists, orAbsent, readIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { excludeWorktreeDir } from '../create/placement.ts';
import type { Repository } from '../repository.ts';
import {
  adminDir,
  adminNamedBy,
  foreignAdminOf,
  hasOurAdmin,
  renewMarker,
  writeMarker,
} from '../store/admin-folder.ts';
import { isNonGit, isPlacedByUs, type Worktree } from '../store/records.ts';

/** Points our links at the main checkout, if they lead to where it no longer is. */
export async function relink({ root }: Project, { links }: Worktree, checkout: string): Promise<void> {
  for (const path of links) {
    const [link, wanted] = [join(checkout, path), join(root, path)];
    const target = await readlink(link).catch(() => wanted);
    if (target === wanted || !isAbsolute(target) || !target.endsWith(`/${path}`)) continue;
    // A link to the new place may have been left in the old.
    const isElsewhere = (await orAbsent(realpath(target.slice(0, -path.length)))) !== root;
    if (isElsewhere && (await exists(target))) continue;
    await rm(link);
    await symlink(wanted, link);
  }
}

/** A relative path is left as it is, unless `always`. */
export async function pointAt(admin: string, { path }: Worktree, always = false): Promise<void> {
  const [file, text] = [join(admin, 'gitdir'), `${join(path, '.git')}\n`];
  const found = await readIfPresent(file);
  if (found && (always || isAbsolute(found)) && found !== text) await replaceFile(file, text, {});
}

/**
 * Joins a worktree and its admin folder again after the repository was moved. In a copy, the admin folder that it names
 * is still there and is the original's. `git worktree repair` would not tell the two apart.
 */
async function followMove(project: Project, worktree: Worktree): Promise<void> {
  const [admin, named] = [adminDir(project, worktree), await adminNamedBy(worktree.path)];
  if (!named || named === admin || basename(named) !== worktree.adminId) return;
  if ((await foreignAdminOf(project, worktree.path)) || !(await hasOurAdmin(project, worktree))) return;
  await pointAt(admin, worktree);
  await writeMarker(project, worktree);
  await relink(project, worktree, worktree.path);
  // Last, so that a repair which is cut off is done again.
  await replaceFile(join(worktree.path, '.git'), `gitdir: ${admin}\n`, {});
}

/** Puts right what a move of the repository or a damaged file has done. One failure does not stop the rest. */
export async function repairWorktrees(repository: Repository, onError: (error: unknown) => void): Promise<void> {
  const { project, store } = repository;
  const repair = (worktree: Worktree): Promise<void> =>
    renewMarker(project, worktree).then(() => followMove(project, worktree));
  await Promise.all(store.worktrees.filter((each) => !isNonGit(each)).map((each) => repair(each).catch(onError)));
  const dirs = new Set(store.worktrees.filter(isPlacedByUs).map(({ path }) => dirname(path)));
  for (const dir of dirs) await excludeWorktreeDir(project, dir).catch(onError);
}
