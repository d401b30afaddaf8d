import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { partition } from 'es-toolkit';
import { foldersOf, withinAny } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { scratchFolder } from '../../base/project.ts';
import { NO_SIDE_EFFECTS, readIndex } from '../../git/index-file.ts';
import { branchRef } from '../../git/refs.ts';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import { deleteTree, statAll } from '../../os/bulk-files.ts';
import { linkGitCryptKeys } from '../create/git-crypt.ts';
import { prepareWorktreeDir } from '../create/placement.ts';
import { pointAt, relink } from '../recovery/repair.ts';
import type { Repository } from '../repository.ts';
import type { TemporaryStore } from '../review/temporary-store.ts';
import { adminDir, adminNamedBy, hasOurAdmin, updateWorktree, writeMarker } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import type { Checkpoint } from './list.ts';
import { leftOutOf, type Manifest } from './manifest.ts';
import { replaceOperation } from './operation.ts';
import type { Storage } from './storage.ts';
import { writeFiles } from './write-files.ts';
import {
  asLostSubmodule,
  isCheckedOutElsewhere,
  moveHead,
  moveRef,
  type OpenCheckout,
  openSubmodules,
  writeIndex,
} from './write-git-state.ts';

/** For a worktree that git has pruned. Returns whether HEAD is where the manifest has it. */
async function addAdmin(repository: Repository, worktree: Worktree, { git: state, tip }: Manifest): Promise<boolean> {
  const { project, git } = repository;
  const tipNow = await git.commitOf(branchRef(worktree.branch));
  const place = join(scratchFolder(project), newId(), basename(worktree.path));
  await git.run([
    ...NO_SIDE_EFFECTS,
    'worktree',
    'add',
    '--quiet',
    '--no-checkout',
    '--detach',
    '--',
    place,
    state.head,
  ]);
  const made = { ...worktree, adminId: basename((await adminNamedBy(place)) ?? '') };
  const there = git.at(place);
  // Commits that were made after the checkpoint stay.
  const hasMoved = tipNow !== undefined && tipNow !== tip;
  const head = hasMoved ? { ...state, head: tipNow, branch: true as const } : state;
  if (!tipNow && tip && !(await isCheckedOutElsewhere(there, worktree.branch)))
    await moveRef(there, branchRef(worktree.branch), tip);
  await moveHead(there, worktree, head);
  await there.run([...NO_SIDE_EFFECTS, 'read-tree', head.head]);
  await linkGitCryptKeys(project, made);
  await writeMarker(project, made);
  await updateWorktree(repository, worktree, { adminId: made.adminId });
  await pointAt(adminDir(project, worktree), worktree, true);
  await deleteTree(dirname(place));
  return !hasMoved;
}

/** Those of these paths at which a checkout has nothing, not even a file or a link in place of a folder above. */
async function vacantAmong(checkout: string, paths: string[]): Promise<string[]> {
  const all = [...new Set([...paths.flatMap(foldersOf), ...paths])];
  const stats = await statAll(checkout, all);
  const isBlocked = withinAny(all.filter((_, at) => stats[at] && !stats[at].isDirectory()));
  const present = new Set(all.filter((_, at) => stats[at]));
  return paths.filter((path) => !present.has(path) && !isBlocked(path));
}

async function checkOutMissing({ git, state }: OpenCheckout, deleted: Set<string>): Promise<void> {
  const { paths, marked } = await readIndex(git);
  const unwanted = new Set(pathsOf(marked.filter(({ tag }) => tag !== 'h')));
  const wanted = paths.filter((path) => !unwanted.has(path) && !deleted.has(join(state.path, path)));
  await git.runOn([...NO_SIDE_EFFECTS, 'checkout-index', '--index'], await vacantAmong(git.cwd, wanted));
}

/** Writes what a worktree lacks of a manifest and of its index. Returns the submodules that it could not bring back. */
async function fillIn(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  manifest: Manifest,
  isNewAdmin: boolean,
): Promise<string[]> {
  const [top, admin] = [worktree.path, adminDir(repository.project, worktree)];
  const git = repository.git.at(top).with({ GIT_DIR: admin, GIT_WORK_TREE: top });
  const { opened, lost } = await openSubmodules(repository, worktree, manifest.submodules);
  const head = (await git.commitOf('HEAD')) ?? manifest.git.head;
  const isOutdated = withinAny([...(await changedFiles(git, manifest.git.head, head)), ...lost]);
  const [deleted, saved] = partition(
    manifest.files.filter(({ path }) => !isOutdated(path)),
    ({ kind }) => kind === 'none',
  );
  const vacant = new Set(await vacantAmong(top, pathsOf(saved)));
  await writeFiles(
    store,
    top,
    saved.filter(({ path }) => vacant.has(path)),
  );
  if (isNewAdmin) {
    await writeIndex(git, manifest.git);
    await replaceOperation(git, admin, undefined, manifest.git.operation);
  }
  const fromMs = Date.now();
  const unwanted = new Set(pathsOf(deleted));
  for (const checkout of [{ git, state: manifest.git }, ...opened]) await checkOutMissing(checkout, unwanted);
  worktree.checkedOut = { fromMs, toMs: Date.now() };
  return lost;
}

/**
 * Brings back a deleted worktree from a checkpoint. It only fills in what is missing: any file that is still there, and
 * any later commit, is newer. The `.git` file comes last, so one that is cut off stays broken and can be run again.
 */
export function rebuildWorktree(
  repository: Repository,
  worktree: Worktree,
  storage: Storage,
  checkpoint: Checkpoint,
): Promise<LeftOut[]> {
  const { project, locks } = repository;
  const top = worktree.path;
  return storage.withObjects(async (store) => {
    const manifest = await storage.load(checkpoint.manifest);
    await locks.unlocked(() => storage.bringBack(store.git, manifest));
    const isNewAdmin = !(await hasOurAdmin(project, worktree)) && (await addAdmin(repository, worktree, manifest));
    if (!worktree.hooked) await prepareWorktreeDir(repository, dirname(top));
    await mkdir(top, { recursive: true });
    const lost = await locks.unlocked(() => fillIn(repository, worktree, store, manifest, isNewAdmin));
    await relink(project, worktree, top);
    await updateWorktree(repository, worktree, {
      pendingSetup: worktree.pendingSetup ?? (worktree.noSetup ? null : 'installs'),
    });
    await writeFile(join(top, '.git'), `gitdir: ${adminDir(project, worktree)}\n`);
    const hadChanges = (folder: string): boolean => manifest.files.some(({ path }) => path.startsWith(folder));
    return [...leftOutOf(manifest), ...lost.filter(hadChanges).map(asLostSubmodule)];
  });
}
