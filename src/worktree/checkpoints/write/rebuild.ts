import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { partition } from 'es-toolkit';
import { foldersOf, withinAny, writtenSince } from '../../../base/files.ts';
import { newId } from '../../../base/ids.ts';
import { scratchFolder } from '../../../base/project.ts';
import { mergeBlobs } from '../../../git/blobs.ts';
import { NO_SIDE_EFFECTS, readIndex } from '../../../git/index-file.ts';
import { branchRef } from '../../../git/refs.ts';
import type { LeftOut } from '../../../git/snapshot/left-out.ts';
import { diffTrees, pathsOf } from '../../../git/trees.ts';
import { deleteTree, statAll } from '../../../os/bulk-files.ts';
import { linkGitCryptKeys } from '../../create/git-crypt.ts';
import { prepareFolderFor } from '../../create/placement.ts';
import { pointAt } from '../../recovery/repair.ts';
import type { Repository } from '../../repository.ts';
import type { TemporaryStore } from '../../review/temporary-store.ts';
import { adminDir, adminNamedBy, hasOurAdmin, updateWorktree, writeMarker } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import { type Checkpoint, lineTo } from '../list.ts';
import { byPath, hasSameContent, isSame, leftOutOf, type Manifest, type SavedFile, sortedByPath } from '../manifest.ts';
import { replaceOperation } from '../operation.ts';
import type { Storage } from '../storage.ts';
import type { Timeline } from '../timeline.ts';
import { writeFiles } from './files.ts';
import {
  asLostSubmodule,
  isCheckedOutElsewhere,
  moveHead,
  moveRef,
  type OpenCheckout,
  openSubmodules,
  writeIndex,
} from './git-state.ts';
import { recordBorrowed } from './non-work.ts';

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

/** `superseded` are saved edits that clash with a later commit, which wins. */
async function carryOver(
  store: TemporaryStore,
  manifest: Manifest,
  head: string,
): Promise<{ files: SavedFile[]; superseded: string[] }> {
  const [committed, changes] = [byPath(await diffTrees(store.git, manifest.git.head, head)), byPath(manifest.changes)];
  const isOutdated = withinAny([...committed.keys()]);
  const [outdated, files] = partition(manifest.files, ({ path }) => isOutdated(path));
  const superseded: string[] = [];
  for (const file of outdated) {
    const [edit, commit] = [changes.get(file.path), committed.get(file.path)];
    if (!edit || edit.after.id === commit?.after.id) continue;
    // Not one that git converts, since the merge is of what git stores.
    const mayMerge = commit?.status === 'M' && file.kind === 'file' && file.id === edit.after.id;
    const id =
      mayMerge &&
      (await mergeBlobs(store.git, store.folder, { ours: commit.after.id, base: commit.before.id, theirs: file.id }));
    if (id && file.kind === 'file') files.push({ ...file, id });
    else superseded.push(file.path);
  }
  return { files: sortedByPath(files), superseded };
}

export interface Rebuilt {
  leftOut: LeftOut[];
  superseded: string[];
}

/** Writes what a worktree lacks of a manifest and of its index. */
async function fillIn(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  manifest: Manifest,
  isNewAdmin: boolean,
): Promise<Rebuilt> {
  const [top, admin] = [worktree.path, adminDir(repository.project, worktree)];
  const own = { git: repository.git.at(top).with({ GIT_DIR: admin, GIT_WORK_TREE: top }), state: manifest.git };
  const { opened, lost } = await openSubmodules(repository, worktree, manifest.submodules);
  const { files, superseded } = await carryOver(store, manifest, (await own.git.commitOf('HEAD')) ?? manifest.git.head);
  const isLost = withinAny(lost);
  const [deleted, saved] = partition(
    files.filter(({ path }) => !isLost(path)),
    ({ kind }) => kind === 'none',
  );
  const vacant = new Set(await vacantAmong(top, pathsOf(saved)));
  const written = saved.filter(({ path }) => vacant.has(path));
  await writeFiles(store, top, written);
  if (isNewAdmin) {
    await writeIndex(store, own);
    await replaceOperation(own.git, admin, undefined, manifest.git.operation);
  }
  const fromMs = Date.now();
  const unwanted = new Set(pathsOf(deleted));
  for (const checkout of [own, ...opened]) await checkOutMissing(checkout, unwanted);
  worktree.checkedOut = writtenSince(fromMs);
  await recordBorrowed(repository, worktree, written);
  const hadChanges = (folder: string): boolean => manifest.files.some(({ path }) => path.startsWith(folder));
  return { leftOut: [...leftOutOf(manifest), ...lost.filter(hadChanges).map(asLostSubmodule)], superseded };
}

/** Whether `now` differs from `before` in nothing but files that have gone. */
function hasOnlyLost(before: Manifest, now: Manifest): boolean {
  const was = byPath(before.files);
  const isNothingNew = (file: SavedFile): boolean =>
    ['none', 'folder'].includes(file.kind) || hasSameContent(file, was.get(file.path));
  return isSame(before.git, now.git) && now.files.every(isNothingNew) && !isSame(before.files, now.files);
}

/** The last checkpoint, but for any that was taken unasked while the worktree was being deleted. */
export async function lastWholeCheckpoint({ list, storage }: Timeline): Promise<Checkpoint | undefined> {
  const line = lineTo(list, list.current);
  for (const [at, checkpoint] of line.entries()) {
    const before = checkpoint.cause === 'change' && line[at + 1];
    if (!before || !hasOnlyLost(await storage.load(before.manifest), await storage.load(checkpoint.manifest)))
      return checkpoint;
  }
  return undefined;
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
): Promise<Rebuilt> {
  const { project, locks } = repository;
  const top = worktree.path;
  return storage.withObjects(async (store) => {
    const manifest = await storage.load(checkpoint.manifest);
    await locks.unlocked(() => storage.bringBack(store.git, manifest));
    const isNewAdmin = !(await hasOurAdmin(project, worktree)) && (await addAdmin(repository, worktree, manifest));
    await prepareFolderFor(repository, worktree);
    await mkdir(top, { recursive: true });
    const rebuilt = await locks.unlocked(() => fillIn(repository, worktree, store, manifest, isNewAdmin));
    await updateWorktree(repository, worktree, {
      pendingSetup: worktree.pendingSetup ?? (worktree.noSetup ? null : 'installs'),
    });
    await writeFile(join(top, '.git'), `gitdir: ${adminDir(project, worktree)}\n`);
    return rebuilt;
  });
}
