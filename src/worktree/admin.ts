import { realpath, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { SpinneyError } from '../base/errors.ts';
import { exists, isWithin, listIfPresent, orAbsent, readIfPresent, statIfPresent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { asOnDisk } from '../base/spelling.ts';
import type { Git } from '../git/git.ts';
import { withCopyOfIndex } from '../git/index-file.ts';
import { isOpaque, type Worktree, worktreeRecord } from './records.ts';
import type { Repository } from './repository.ts';

/** Git's own folder for a linked worktree holds its HEAD, index and lock, and this file, which says that it is ours. */
const MARKER = 'spinney.json';

const UNFINISHED: Record<string, string> = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  BISECT_LOG: 'a bisect',
};

/** These are refs, which need not be files. */
const UNFINISHED_PICKS = { CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

export function adminsFolder(project: Project): string {
  return join(project.commonDir, 'worktrees');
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

/** The admin folder of a checkout that serves another repository. A copy of a repository lists the original's as its own. */
export async function foreignAdminOf(project: Project, checkout: string): Promise<string | undefined> {
  const named = await adminNamedBy(checkout);
  const admin = named && (await orAbsent(realpath(named)));
  return admin && !isWithin(admin, await realpath(project.commonDir)) ? admin : undefined;
}

export async function mark(project: Project, worktree: Worktree): Promise<void> {
  // Atomic, since a reader who saw half of it would take the worktree for broken. The ledger is the durable copy.
  await writeFileAtomic(join(adminDir(project, worktree), MARKER), JSON.stringify({ version: 1, worktree }), {
    fsync: false,
  });
}

/** Changes our record of a worktree, and the marker from which a lost record is rebuilt. */
export async function amend(
  { project, ledger }: Repository,
  worktree: Worktree,
  changes: Partial<Worktree>,
): Promise<void> {
  await ledger.amend(worktree, changes);
  if (await hasOurAdmin(project, worktree)) await mark(project, worktree);
}

export async function markOn(admin: string): Promise<Worktree | undefined> {
  const text = await readIfPresent(join(admin, MARKER));
  try {
    return worktreeRecord.parse(JSON.parse(text ?? '').worktree);
  } catch {
    return undefined;
  }
}

/** Every worktree that carries our marker, from which a lost ledger is rebuilt. */
export async function markedWorktrees(project: Project): Promise<Worktree[]> {
  const marked: Worktree[] = [];
  for (const adminId of await listIfPresent(adminsFolder(project))) {
    const worktree = await markOn(join(adminsFolder(project), adminId));
    if (worktree) marked.push({ ...worktree, adminId });
  }
  return marked;
}

export async function hasOurAdmin(project: Project, worktree: Worktree): Promise<boolean> {
  return (await markOn(adminDir(project, worktree)))?.id === worktree.id;
}

/** Takes our marker and our lock off a worktree that is to stay without us. */
export async function release(project: Project, worktree: Worktree): Promise<void> {
  if (!(await hasOurAdmin(project, worktree))) return;
  await setLocked(project, worktree, false);
  await rm(join(adminDir(project, worktree), MARKER));
}

/** Where git has our worktree, which after `git worktree move` is not where we made it. */
async function placeOnRecord(project: Project, worktree: Worktree): Promise<string | undefined> {
  const admin = adminDir(project, worktree);
  const link = (await hasOurAdmin(project, worktree)) ? await readIfPresent(join(admin, 'gitdir')) : undefined;
  return link && asOnDisk(dirname(resolve(admin, link.trimEnd())));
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
  if (isOpaque(worktree)) return undefined;
  if (!named) return 'its .git file is gone';
  if (named !== adminDir(project, worktree)) return 'its .git file points elsewhere';
  return place === worktree.path ? undefined : 'git no longer lists it as the worktree that Spinney made';
}

export async function adviceOnBroken(project: Project, { name, path }: Worktree): Promise<string> {
  const letGo = `Or let go of it: spinney discard ${name}`;
  if (!project.hasGit) return `Put its folder back at ${path}. ${letGo}`;
  const foreign = await foreignAdminOf(project, path);
  // In a copy of a repository, git's repair would take the original's worktrees from it.
  if (foreign) return `It belongs to ${foreign}, so use it from that repository. ${letGo}`;
  return `With its folder in place, run "git worktree repair ${path}". ${letGo}`;
}

export async function requireHealthy(project: Project, worktree: Worktree): Promise<void> {
  const problem = await problemWith(project, worktree);
  if (!problem) return;
  throw new SpinneyError(
    'broken',
    `The worktree of ${worktree.name} is broken: ${problem}.`,
    await adviceOnBroken(project, worktree),
  );
}

/** `verb` is what cannot be done without git. */
export async function requireGitWorktree(project: Project, worktree: Worktree, verb: string): Promise<void> {
  await requireHealthy(project, worktree);
  if (!isOpaque(worktree)) return;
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

export async function unfinishedIn(git: Git, admin: string): Promise<string | undefined> {
  const files = await listIfPresent(admin);
  const [, operation] = Object.entries(UNFINISHED).find(([file]) => files.includes(file)) ?? [];
  // A pick that stops leaves its message.
  if (operation || !files.includes('MERGE_MSG')) return operation;
  for (const [ref, pick] of Object.entries(UNFINISHED_PICKS))
    if (await git.with({ GIT_DIR: admin }).commitOf(ref)) return pick;
  return undefined;
}

/** Runs git in a worktree against a copy of its index, so that the agent's own is never locked or changed. */
export function withIndexCopy<T>(
  { project, git }: Repository,
  worktree: Worktree,
  use: (git: Git, indexFile: string) => Promise<T>,
): Promise<T> {
  return withCopyOfIndex(project, git.at(worktree.path), join(adminDir(project, worktree), 'index'), use);
}

export function lockReason({ id }: Worktree): string {
  return `A Spinney session is running here (${id})`;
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
