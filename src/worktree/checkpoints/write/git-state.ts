import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { partition } from 'es-toolkit';
import { asBytes } from '../../../base/bytes.ts';
import { SpinneyError } from '../../../base/errors.ts';
import { exists } from '../../../base/files.ts';
import { newId } from '../../../base/ids.ts';
import { type Git, type GitOptions, nulInput, pathspecFor } from '../../../git/git.ts';
import { NO_SIDE_EFFECTS, readIndex, setEntries } from '../../../git/index-file.ts';
import { branchRef, listCheckouts } from '../../../git/refs.ts';
import type { LeftOut } from '../../../git/snapshot/left-out.ts';
import { type PathEntry, pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import type { TemporaryStore } from '../../review/temporary-store.ts';
import { adminDir } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import type { GitState } from '../manifest.ts';
import { insideAmong } from './files.ts';

const LOCK_PATIENCE_MS = 2000;
const LOCK_POLL_MS = 50;
const UPDATE_INDEX = [...NO_SIDE_EFFECTS, 'update-index'];

export async function requireIndexFree({ project }: Repository, worktree: Worktree): Promise<void> {
  const lock = join(adminDir(project, worktree), 'index.lock');
  for (let waitedMs = 0; await exists(lock); waitedMs += LOCK_POLL_MS) {
    if (waitedMs >= LOCK_PATIENCE_MS) {
      const message = `Another git command is at work in ${worktree.name}, so nothing was changed.`;
      throw new SpinneyError('busy', message, `Try again in a moment. If no git runs there, delete ${lock} first.`);
    }
    await delay(LOCK_POLL_MS);
  }
}

export function moveRef(git: Git, ref: string, commit: string): Promise<string> {
  return git.run([
    ...NO_SIDE_EFFECTS,
    'update-ref',
    '--no-deref',
    '-m',
    'spinney: return to a checkpoint',
    ref,
    commit,
  ]);
}

/** A branch that we did not make for the worktree is moved only if it is checked out there now, and is not its target. */
async function canCheckOutBranch(git: Git, worktree: Worktree, to: GitState, from?: GitState): Promise<boolean> {
  const branch = to.branch === true ? worktree.branch : (to.branch ?? '');
  const isHere = to.branch === from?.branch;
  if (!isHere && to.path === '' && (await isCheckedOutElsewhere(git, branch))) return false;
  if ((to.branch === true && !worktree.keepsBranch) || (isHere && branch !== worktree.target)) return true;
  return ((await git.commitOf(branchRef(branch))) ?? to.head) === to.head;
}

export async function isCheckedOutElsewhere(git: Git, branch: string): Promise<boolean> {
  // The first is the main checkout, whatever its path is given as.
  return (await listCheckouts(git)).some((each, at) => each.branch === branch && (at === 0 || each.path !== git.cwd));
}

/** Where its branch cannot be stood on, HEAD is detached. */
export async function moveHead(git: Git, worktree: Worktree, to: GitState, from?: GitState): Promise<void> {
  if (to.branch === null || !(await canCheckOutBranch(git, worktree, to, from)))
    return void (await moveRef(git, 'HEAD', to.head));
  const ref = branchRef(to.branch === true ? worktree.branch : to.branch);
  await moveRef(git, ref, to.head);
  if (to.branch !== from?.branch) await git.run([...NO_SIDE_EFFECTS, 'symbolic-ref', 'HEAD', ref]);
}

/** Has the index and the tracked files be as a commit has them. */
export async function resetTo(git: Git, commit: string, from?: GitState): Promise<void> {
  await git.runOn([...UPDATE_INDEX, '--no-assume-unchanged'], from?.assumedUnchanged ?? []);
  await git.runOn([...UPDATE_INDEX, '--no-skip-worktree'], from?.skippedInWorktree ?? []);
  await git.run([...NO_SIDE_EFFECTS, 'read-tree', '--reset', '-u', '--no-recurse-submodules', commit]);
}

/** Git takes a file of another size for changed, even if its filters would make it the same. So it has to forget the size. */
export async function forgetStats(git: Git, isRewritten: (path: string) => boolean): Promise<void> {
  const { paths, entryAt } = await readIndex(git);
  await setEntries(
    git,
    paths.flatMap((path, at): PathEntry[] => (isRewritten(path) ? [[path, entryAt(at)]] : [])),
  );
}

/** Git insists on a file for each, and some may have been deleted since. Those get empty stand-ins. */
async function intendToAdd({ folder }: TemporaryStore, git: Git, paths: string[]): Promise<void> {
  const standIns = join(folder, `empty-${newId()}`);
  const real = new Set(await insideAmong(git.cwd, paths));
  const stats = await statAll(git.cwd, paths);
  const [present, gone] = partition(
    paths.map((path, at) => ({ path, stats: stats[at] })),
    (each) => real.has(each.path) && each.stats?.isDirectory() === false,
  );
  for (const { path } of gone) {
    await mkdir(asBytes(dirname(join(standIns, path))), { recursive: true });
    await writeFile(asBytes(join(standIns, path)), '');
  }
  const add = [
    ...NO_SIDE_EFFECTS,
    'add',
    '--intent-to-add',
    '--force',
    '--sparse',
    '--pathspec-from-file=-',
    '--pathspec-file-nul',
  ];
  const input = (files: { path: string }[]): GitOptions => nulInput(pathsOf(files).map(pathspecFor));
  if (present.length > 0) await git.attempt(add, input(present));
  if (gone.length === 0) return;
  const GIT_DIR = await git.run(['rev-parse', '--absolute-git-dir']);
  await git.at(standIns).with({ GIT_DIR, GIT_WORK_TREE: standIns }).attempt(add, input(gone));
}

/** For an index that is as HEAD. The files must be in place. */
export async function writeIndex(store: TemporaryStore, { git, state }: OpenCheckout): Promise<void> {
  if (state.index.length > 0) await git.run([...UPDATE_INDEX, '-z', '--index-info'], nulInput(state.index));
  await intendToAdd(store, git, state.intendedToAdd);
  // Or every status would read these files again.
  await git.attempt([...UPDATE_INDEX, '-q', '--unmerged', '--refresh']);
  await git.runOn([...UPDATE_INDEX, '--assume-unchanged'], state.assumedUnchanged);
  await git.runOn([...UPDATE_INDEX, '--skip-worktree'], state.skippedInWorktree);
}

export interface OpenCheckout {
  git: Git;
  state: GitState;
}

/** Gives a submodule its folder, and joins that to its git folder. Undefined if that is gone, or lacks its commit. */
async function openSubmodule(repository: Repository, worktree: Worktree, state: GitState): Promise<Git | undefined> {
  const folder = join(worktree.path, state.path);
  const admin = join(adminDir(repository.project, worktree), state.gitDir);
  const there = repository.git.with({ GIT_DIR: admin, GIT_WORK_TREE: worktree.path });
  if (!(await exists(admin)) || !(await there.commitOf(state.head))) return undefined;
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, '.git'), `gitdir: ${relative(folder, admin)}\n`);
  await there.run(['config', '--file', join(admin, 'config'), 'core.worktree', relative(admin, folder)]);
  return repository.git.at(folder);
}

/** `lost` are the folders of those that could not be opened. */
export async function openSubmodules(
  repository: Repository,
  worktree: Worktree,
  states: GitState[],
  onOpen?: (checkout: OpenCheckout) => Promise<void>,
): Promise<{ opened: OpenCheckout[]; lost: string[] }> {
  const [opened, lost]: [OpenCheckout[], string[]] = [[], []];
  for (const state of states) {
    const git = await openSubmodule(repository, worktree, state);
    if (git) {
      await onOpen?.({ git, state });
      opened.push({ git, state });
    } else lost.push(`${state.path}/`);
  }
  return { opened, lost };
}

export function asLostSubmodule(path: string): LeftOut {
  return { path, reason: 'a submodule that git no longer has as it was' };
}
