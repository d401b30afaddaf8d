import { realpath, rm, rmdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, listIfPresent, orAbsent, readIfPresent, statIfPresent } from '../../base/files.ts';
import { type Project, WORKTREE_MARKER } from '../../base/project.ts';
import { parseOrNothing, setAside } from '../../base/state-file.ts';
import type { Git } from '../../git/git.ts';
import { withCopyOfIndex } from '../../git/index-file.ts';
import { SCRATCH_LOCK, unfinishedIn } from '../../git/refs.ts';
import { asOnDisk } from '../../os/path-spelling.ts';
import type { Repository } from '../repository.ts';
import { isNonGit, type Worktree, worktreeRecord } from './records.ts';

// Git keeps an administrative folder for each linked worktree, with its HEAD, its index and its lock.

export function adminsFolder(project: Project): string {
  return join(project.commonDir, 'worktrees');
}

/** Those of all linked worktrees, ours or not. */
export async function listAdmins(project: Project): Promise<string[]> {
  return (await listIfPresent(adminsFolder(project))).map((adminId) => join(adminsFolder(project), adminId));
}

export function adminDir(project: Project, { adminId, id }: Worktree): string {
  return join(adminsFolder(project), adminId ?? id);
}

/** The admin folder that a checkout's `.git` file names. */
export async function adminNamedBy(path: string): Promise<string | undefined> {
  const link = join(path, '.git');
  const text = (await statIfPresent(link))?.isFile() ? await readIfPresent(link) : undefined;
  return text?.startsWith('gitdir: ') ? asOnDisk(resolve(path, text.slice('gitdir: '.length).trimEnd())) : undefined;
}

/** The checkout that an admin folder names. */
export async function checkoutNamedBy(admin: string): Promise<string | undefined> {
  const link = (await readIfPresent(join(admin, 'gitdir')))?.trimEnd();
  return link ? asOnDisk(dirname(resolve(admin, link))) : undefined;
}

/** The admin folder of a checkout that serves another repository. A copy of a repository lists the original's as its own. */
export async function foreignAdminOf(project: Project, checkout: string): Promise<string | undefined> {
  const named = await adminNamedBy(checkout);
  const admin = named && (await orAbsent(realpath(named)));
  return admin && !isWithin(admin, await realpath(project.commonDir)) ? admin : undefined;
}

export async function writeMarker(project: Project, worktree: Worktree): Promise<void> {
  // Atomic, since a reader who saw half of it would take the worktree for broken. Our record is the durable copy.
  const text = JSON.stringify({ version: 1, worktree });
  await writeFileAtomic(join(adminDir(project, worktree), WORKTREE_MARKER), text, { fsync: false });
}

/** Changes our record of a worktree, and the marker from which a lost record is rebuilt. */
export async function updateWorktree(
  { project, store }: Repository,
  worktree: Worktree,
  changes: Partial<Worktree>,
): Promise<void> {
  await store.update(worktree, changes);
  if (await hasOurAdmin(project, worktree)) await writeMarker(project, worktree);
}

export function hasMarker(admin: string): Promise<boolean> {
  return exists(join(admin, WORKTREE_MARKER));
}

export async function readMarker(admin: string): Promise<Worktree | undefined> {
  const text = await readIfPresent(join(admin, WORKTREE_MARKER));
  return worktreeRecord.safeParse(parseOrNothing<{ worktree?: unknown }>(text ?? '')?.worktree).data;
}

/** Our record says what a damaged marker did. One that is missing or another's means that the worktree is not ours. */
export async function renewMarker(project: Project, worktree: Worktree): Promise<void> {
  const admin = adminDir(project, worktree);
  if ((await readMarker(admin)) || !(await exists(join(admin, WORKTREE_MARKER)))) return;
  await setAside(join(admin, WORKTREE_MARKER), true);
  await writeMarker(project, worktree);
}

/** Every worktree that carries our marker, from which a lost record is rebuilt. */
export async function markedWorktrees(project: Project): Promise<Worktree[]> {
  const marked: Worktree[] = [];
  for (const admin of await listAdmins(project)) {
    const worktree = await readMarker(admin);
    if (worktree) marked.push({ ...worktree, adminId: basename(admin) });
  }
  return marked;
}

export async function hasOurAdmin(project: Project, worktree: Worktree): Promise<boolean> {
  return (await readMarker(adminDir(project, worktree)))?.id === worktree.id;
}

/** Finds the admin folder of a creation that was cut off, and marks it as ours so that it can be removed. */
export async function markHalfMade(project: Project, planned: Worktree): Promise<Worktree> {
  const { path, hooked } = planned;
  let worktree = planned;
  for (const admin of await listAdmins(project)) {
    const found = { ...planned, adminId: basename(admin) };
    // Git writes the lock first, so its reason identifies our admin folder from the very start.
    if ((await lockOn(project, found)) !== 'ours') continue;
    if (hooked || (await listIfPresent(path)).some((entry) => entry !== '.git')) {
      worktree = found;
      await writeMarker(project, worktree);
    } else {
      // Until it has begun the checkout, git's own files may be half written, and one of them can fail every git command.
      await rm(join(path, '.git'), { force: true });
      await orAbsent(rmdir(path));
      await rm(admin, { recursive: true, force: true });
    }
  }
  return worktree;
}

/** Takes our marker and our lock off a worktree that is to stay without us. */
export async function releaseAdmin(project: Project, worktree: Worktree): Promise<void> {
  if (!(await hasOurAdmin(project, worktree))) return;
  await setLocked(project, worktree, false);
  await rm(join(adminDir(project, worktree), WORKTREE_MARKER));
}

/** Runs git in a worktree against a copy of its index, so that the agent's own is never locked or changed. */
export function withIndexCopy<T>(
  { project, git }: Repository,
  worktree: Worktree,
  use: (git: Git, indexFile: string) => Promise<T>,
): Promise<T> {
  return withCopyOfIndex(project, git.at(worktree.path), join(adminDir(project, worktree), 'index'), use);
}

const SESSION_LOCK = 'A Spinney session is running here';

export function lockReason({ id }: Worktree): string {
  return `${SESSION_LOCK} (${id})`;
}

export function isOurLock(reason: string): boolean {
  return reason.startsWith(SESSION_LOCK) || reason.startsWith(SCRATCH_LOCK);
}

export async function lockOn(project: Project, worktree: Worktree): Promise<'ours' | 'foreign' | undefined> {
  const reason = await readIfPresent(join(adminDir(project, worktree), 'locked'));
  if (reason === undefined) return undefined;
  return reason.trim() === lockReason(worktree) ? 'ours' : 'foreign';
}

/** Writes git's documented lock file. Someone else's lock is neither replaced nor lifted. */
export async function setLocked(project: Project, worktree: Worktree, locked: boolean): Promise<void> {
  const file = join(adminDir(project, worktree), 'locked');
  const lock = await lockOn(project, worktree);
  // Atomic, since an empty one would pass for someone else's, and keep the worktree for good.
  if (locked && !lock) await writeFileAtomic(file, `${lockReason(worktree)}\n`, { fsync: false });
  if (!locked && lock === 'ours') await rm(file, { force: true });
}

/** A git that has the settings which apply in a worktree. It must not be used for any files. */
export async function configuredFor({ project, git }: Repository, worktree: Worktree): Promise<Git> {
  return (await hasOurAdmin(project, worktree)) ? git.with({ GIT_DIR: adminDir(project, worktree) }) : git;
}

// Whether a worktree is still what our record says. Git must not run in one that is not.

/** Where git has our worktree, which after `git worktree move` is not where we made it. */
async function placeOnRecord(project: Project, worktree: Worktree): Promise<string | undefined> {
  return (await hasOurAdmin(project, worktree)) ? checkoutNamedBy(adminDir(project, worktree)) : undefined;
}

/** The folder of a damaged worktree, if it still has one. */
export async function folderOf(project: Project, worktree: Worktree): Promise<string | undefined> {
  for (const path of [worktree.path, await placeOnRecord(project, worktree)])
    if (path && (await exists(path))) return path;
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

/** Whether a broken worktree was deleted, in whole or in part, and has not just moved or been taken over. */
export async function wasDeleted(project: Project, worktree: Worktree): Promise<boolean> {
  const [folder, named] = [await folderOf(project, worktree), await adminNamedBy(worktree.path)];
  if (isNonGit(worktree) || !folder) return !isNonGit(worktree);
  if (folder !== worktree.path || !(await statIfPresent(folder))?.isDirectory()) return false;
  return named ? !(await exists(named)) : !(await exists(join(folder, '.git')));
}

async function adviceOnBroken(project: Project, worktree: Worktree): Promise<string> {
  const { name, path } = worktree;
  const letGo = `Or let go of it: spinney discard ${name}`;
  if (!project.hasGit) return `Put its folder back at ${path}. ${letGo}`;
  const foreign = await foreignAdminOf(project, path);
  // In a copy of a repository, git's repair would take the original's worktrees from it.
  if (foreign) return `It belongs to ${foreign}, so use it from that repository. ${letGo}`;
  if ((await statIfPresent(join(path, '.git')))?.isDirectory())
    return `Move the repository ${join(path, '.git')} out of the way, then run "spinney restore ${name}". ${letGo}`;
  const folder = await folderOf(project, worktree);
  if (worktree.adopted && folder && folder !== path)
    return `Move it back, or run "spinney release ${name}" and then "spinney adopt ." in its new place.`;
  const restore = (await wasDeleted(project, worktree)) ? ` If it was deleted, run "spinney restore ${name}".` : '';
  return `With its folder in place, run "git worktree repair ${path}".${restore} ${letGo}`;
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
export function notGitError({ name, path }: Worktree, verb: string): SpinneyError {
  const message = `${name} is not a git worktree, so Spinney cannot ${verb} it.`;
  return new SpinneyError('not-git', message, `Use its own version control, in ${path}`);
}

export async function requireGitWorktree(project: Project, worktree: Worktree, verb: string): Promise<void> {
  await requireHealthy(project, worktree);
  if (isNonGit(worktree)) throw notGitError(worktree, verb);
}

/** As in "a rebase". */
export function unfinishedOperation({ project, git }: Repository, worktree: Worktree): Promise<string | undefined> {
  return unfinishedIn(git, adminDir(project, worktree));
}
