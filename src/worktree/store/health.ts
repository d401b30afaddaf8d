import { SpinneyError } from '../../base/errors.ts';
import { exists, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { unfinishedIn } from '../../git/unfinished-operation.ts';
import type { Repository } from '../repository.ts';
import { adminDir, adminNamedBy, checkoutNamedBy, foreignAdminOf, hasOurAdmin } from './admin-folder.ts';
import { isNonGit, type Worktree } from './records.ts';

// Whether a worktree is still what our record says. Git must not run in one that is not.

/** Where git has our worktree, which after `git worktree move` is not where we made it. */
async function placeOnRecord(project: Project, worktree: Worktree): Promise<string | undefined> {
  return (await hasOurAdmin(project, worktree)) ? checkoutNamedBy(adminDir(project, worktree)) : undefined;
}

/** The folder of a damaged worktree, if it still has one. */
export async function folderOf(project: Project, worktree: Worktree): Promise<string | undefined> {
  for (const path of [worktree.path, await placeOnRecord(project, worktree)]) {
    if (path && (await exists(path))) return path;
  }
  return undefined;
}

/** Why git must not run in this worktree, if there is a reason. It reads files only. */
export async function problemWith(project: Project, worktree: Worktree): Promise<string | undefined> {
  const [folder, named, place] = await Promise.all([
    statIfPresent(worktree.path),
    adminNamedBy(worktree.path),
    placeOnRecord(project, worktree),
  ]);
  if (!folder) return place && (await exists(place)) ? `its folder is now ${place}` : 'its folder is gone';
  if (!folder.isDirectory()) return 'its folder has been replaced';
  if (isNonGit(worktree)) return undefined;
  if (!named) return 'its .git file is gone';
  if (named !== adminDir(project, worktree)) return 'its .git file points elsewhere';
  return place === worktree.path ? undefined : 'git no longer lists it as the worktree that Spinney made';
}

async function adviceOnBroken(project: Project, { name, path }: Worktree): Promise<string> {
  const letGo = `Or let go of it: spinney discard ${name}`;
  if (!project.hasGit) return `Put its folder back at ${path}. ${letGo}`;
  const foreign = await foreignAdminOf(project, path);
  // In a copy of a repository, git's repair would take the original's worktrees from it.
  if (foreign) return `It belongs to ${foreign}, so use it from that repository. ${letGo}`;
  return `With its folder in place, run "git worktree repair ${path}". ${letGo}`;
}

/** Undefined for a healthy worktree. */
export async function brokenError(project: Project, worktree: Worktree): Promise<SpinneyError | undefined> {
  const problem = await problemWith(project, worktree);
  if (!problem) return undefined;
  const message = `The worktree of ${worktree.name} is broken: ${problem}.`;
  return new SpinneyError('broken', message, await adviceOnBroken(project, worktree));
}

export async function requireHealthy(project: Project, worktree: Worktree): Promise<void> {
  const error = await brokenError(project, worktree);
  if (error) throw error;
}

/** `verb` is what cannot be done without git. */
export async function requireGitWorktree(project: Project, worktree: Worktree, verb: string): Promise<void> {
  await requireHealthy(project, worktree);
  if (!isNonGit(worktree)) return;
  throw new SpinneyError(
    'not-git',
    `${worktree.name} is not a git worktree, so Spinney cannot ${verb} it.`,
    `Use its own version control, in ${worktree.path}`,
  );
}

/** As in "a rebase". */
export function unfinishedOperation({ project, git }: Repository, worktree: Worktree): Promise<string | undefined> {
  return unfinishedIn(git, adminDir(project, worktree));
}
