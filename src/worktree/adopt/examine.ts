// Every check of a worktree that is to be adopted. Nothing is changed here.

import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, readIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { currentBranch, unfinishedIn } from '../../git/refs.ts';
import { projectTarget } from '../../git/target.ts';
import { birthOf } from '../../os/processes/process.ts';
import type { Repository } from '../repository.ts';
import { adminNamedBy, adminsFolder, checkoutNamedBy, isOurLock } from '../store/admin-folder.ts';

/** Claude Code's lock names its process, and is often left behind. */
const CLAUDE_LOCK = /^claude (?:session|agent) .*\(pid (\d+)/;

export interface Candidate {
  path: string;
  /** Where in it the given folder lies. */
  subfolder: string;
  adminId: string;
  head: string;
  branch: string | null;
  target: string | null;
  /** A `stale` lock is that of a program which has ended. */
  lock?: 'stale' | 'users';
}

function refusal(message: string, hint: string): SpinneyError {
  return new SpinneyError('not-adoptable', message, hint);
}

const SEE_WORKTREES = 'See the worktrees of this project with: git worktree list';

async function requireFolder({ root }: Project, given: string): Promise<string> {
  const folder = await realpath(resolve(root, given)).catch(() => undefined);
  if (folder && (await stat(folder)).isDirectory()) return folder;
  throw new SpinneyError('no-folder', `There is no folder ${given}.`, SEE_WORKTREES);
}

/** The linked worktree of this project in which a folder lies. */
async function worktreeAround(project: Project, folder: string): Promise<{ path: string; admin: string }> {
  let path = folder;
  while (!(await exists(join(path, '.git'))) && path !== dirname(path)) path = dirname(path);
  if (path === project.root) {
    const message = `${folder} is ${folder === path ? '' : 'in '}the main checkout, which cannot be adopted.`;
    throw refusal(message, 'To have a session go on with its uncommitted work, run: spinney new --with-changes');
  }
  if (path === dirname(path)) throw refusal(`${folder} is not in a git worktree.`, SEE_WORKTREES);
  const admin = await adminNamedBy(path);
  const repair = 'If it or its repository was moved, run "git worktree repair" with its path, and try again.';
  if (admin && !(await exists(admin))) throw refusal(`Git has no record of the worktree ${path}.`, repair);
  if (!admin || dirname(admin) !== adminsFolder(project) || isWithin(path, project.stateDir)) {
    const hint = 'If it is a worktree of another repository, go there and run: spinney adopt .';
    throw refusal(`${path} is not a worktree of ${project.root}.`, hint);
  }
  const place = await checkoutNamedBy(admin);
  if (place !== path) throw refusal(`Git has that worktree at ${place}, and not at ${path}.`, repair);
  return { path, admin };
}

async function lockIn(admin: string, path: string): Promise<Candidate['lock']> {
  const reason = await readIfPresent(join(admin, 'locked'));
  if (reason === undefined) return undefined;
  if (isOurLock(reason)) throw refusal(`Spinney itself is using ${path}.`, SEE_WORKTREES);
  const [, pid] = CLAUDE_LOCK.exec(reason) ?? [];
  if (!pid) return 'users';
  if (birthOf(Number(pid)) === undefined) return 'stale';
  throw refusal(
    `Claude Code (process ${pid}) is still using ${path}, and may delete it when it exits.`,
    'Exit it, choose to keep the worktree, and try again. If it has exited, run "git worktree unlock" with that path.',
  );
}

/** `setting` is the user's "target". */
export async function examine(repository: Repository, given: string, setting?: string): Promise<Candidate> {
  const { project, store, git } = repository;
  if (!project.hasGit)
    throw new SpinneyError('not-a-repository', `${project.root} is not a git repository.`, 'Run this in one.');
  const folder = await requireFolder(project, given);
  const { path, admin } = await worktreeAround(project, folder);
  const adminId = basename(admin);
  const owner = store.worktrees.find((each) => each.path === path || each.adminId === adminId);
  if (owner) throw refusal(`${path} is already the session ${owner.name}.`, `Open it: spinney -w ${owner.name}`);

  const there = git.at(path);
  const [head, branch, target, unfinished, lock] = await Promise.all([
    there.commitOf('HEAD'),
    currentBranch(there),
    projectTarget(git, setting),
    unfinishedIn(git, admin),
    lockIn(admin, path),
  ]);
  if (!head) throw refusal(`The branch ${branch} in ${path} has no commits yet.`, 'Commit something there first.');
  if (branch === null && unfinished) {
    const hint = 'Finish or abort that there, then try again. "git status" says how.';
    throw refusal(`${path} is in the middle of ${unfinished}, and so on no branch.`, hint);
  }
  if (branch !== null && branch === target) {
    const hint = 'Run "git switch -c NAME" there first, or start from a copy of its work: spinney new --with-changes';
    throw refusal(`${path} has ${target} checked out, which is the branch that sessions merge into.`, hint);
  }
  const rival = store.onBranch(branch);
  if (rival)
    throw refusal(`${path} is on ${branch}, the branch of ${rival.name}.`, 'Run "git switch -c NAME" there first.');
  return { path, subfolder: relative(path, folder), adminId, head, branch, target, lock };
}
