import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { exists, listIfPresent, readIfPresent } from '../../../base/files.ts';
import { nonEmptyLines } from '../../../base/text.ts';
import { isEmptyBlob } from '../../../git/blobs.ts';
import type { Git } from '../../../git/git.ts';
import { isSharedIndex, NO_SIDE_EFFECTS } from '../../../git/index-file.ts';
import { ObjectStore } from '../../../git/object-store.ts';
import { existingIds, readReflog, survivingCommits, unfinishedIn } from '../../../git/refs.ts';
import { isStaged } from '../../../git/snapshot/changes.ts';
import { projectTarget, tipCommits } from '../../../git/target.ts';
import { type Difference, diffIndex, diffTrees, isAbsent, type PathEntry } from '../../../git/trees.ts';
import { deleteAll } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import { adminDir, hasOurAdmin } from '../../store/admin-folder.ts';
import type { Removal, Worktree } from '../../store/records.ts';
import type { Inspection } from '../inspect.ts';
import { openContents, trashFolder } from './trash.ts';

/** What names the commits that an unfinished operation still needs: refs, and a rebase's own notes. */
const OPERATION_REFS = ['MERGE_HEAD', 'MERGE_AUTOSTASH', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD'];
/** Each worktree has refs of its own under these. */
const OWN_REFS = ['refs/worktree', 'refs/bisect', 'refs/rewritten'];
const REBASE_NOTES = ['rebase-merge', 'rebase-apply'].flatMap((folder) =>
  ['autostash', 'orig-head', 'onto'].map((file) => join(folder, file)),
);

interface References {
  /** Its git folder, which may be gone. */
  admin: string;
  tip: string;
  head: string;
  /** Where its own commits begin. */
  base?: string;
  /** Any other commits that it may need. */
  others: string[];
  /** Nothing is staged, and no entry is in conflict. */
  isIndexPlain?: boolean;
  keepsIndex?: boolean;
  /** Commits that the repository is likely to keep. Undefined to have them found. */
  floor?: string[];
}

/** What a worktree that is still in its place refers to. */
export async function referencesOf(
  repository: Repository,
  worktree: Worktree,
  tip: string,
  inspection?: Inspection,
): Promise<References> {
  const { project } = repository;
  const admin = adminDir(project, worktree);
  const { collected } = worktree;
  const given = await survivingCommits(repository.git, collected ? [collected.tip, collected.after] : []);
  if (!(await hasOurAdmin(project, worktree))) return { admin: '', tip, head: tip, others: given, isIndexPlain: true };
  // Through the admin folder, since the checkout may be gone.
  const git = repository.git.with({ GIT_DIR: admin });
  const { snapshot, reflog = await readReflog(git) } = inspection ?? {};
  const head = (snapshot ? snapshot.changes.head : await git.commitOf('HEAD')) ?? tip;
  const notes = await Promise.all(REBASE_NOTES.map((file) => readIfPresent(join(admin, file))));
  const operationRefs = [...OPERATION_REFS, ...nonEmptyLines(notes.join('\n'))];
  const named = (await unfinishedIn(git, admin)) ? await existingIds(git, operationRefs) : [];
  const ownRefs = await git.lines(['for-each-ref', '--format=%(objectname)', ...OWN_REFS]);
  return {
    ...{ admin, tip, head, base: snapshot?.history.base },
    others: [...reflog.map(({ commit }) => commit), ...named, ...ownRefs, ...given],
    isIndexPlain:
      snapshot?.changes.edited.every((edit) => !isStaged(edit) && !edit.unmerged && !isAbsent(edit.staged)) &&
      worktree.links.length + Object.keys(worktree.copies).length === 0,
  };
}

/**
 * The target's history stays in the repository, unless the user deletes that branch or rewrites its latest commits.
 * Another session's branch is sure to go.
 */
export async function floorFor(
  { project, git, store }: Repository,
  worktree: Worktree,
  known?: string[],
): Promise<string[]> {
  const { target, targetRemote } = worktree;
  const isStacked = store.worktrees.some(({ branch }) => branch === target);
  if (known && !isStacked) return known;
  const lasting = await tipCommits(git, await projectTarget(git));
  const floor = isStacked ? lasting : await tipCommits(git, target, targetRemote);
  return new ObjectStore(project, git).withMargin(floor, lasting);
}

/** What an index names beyond a commit's tree: staged files, the sides of conflicts, and trees that it has cached. */
function objectsIn(index: Git, head: string): Promise<string[]> {
  const options = ['--objects', '--no-object-names', '--missing=allow-any', '--single-worktree', '--indexed-objects'];
  return index.lines(['rev-list', ...options, `^${head}^{tree}`, '--']);
}

/** Keeps what a worktree refers to from `git gc`, once its branch and its admin folder have left git's sight. */
export async function keepObjects(repository: Repository, entry: Removal, references: References): Promise<void> {
  const { project, git, signal } = repository;
  const { admin, tip, head, base = head, others } = references;
  const index = git.with({ GIT_DIR: admin });
  const isPlain = references.isIndexPlain || !(await exists(join(admin, 'index')));
  const [staged, committed, floor] = await Promise.all([
    isPlain ? [] : diffIndex(index, head),
    base === head ? [] : diffTrees(git, base, head),
    floorFor(repository, entry.worktree, references.floor),
  ]);
  // Its shared half would be out of git's reach in the trash.
  const halves = (await listIfPresent(admin)).filter(isSharedIndex);
  if (halves.length > 0 && !references.keepsIndex) {
    await index.run([...NO_SIDE_EFFECTS, 'update-index', '--no-split-index']);
    await deleteAll(admin, halves);
  }
  // So that a kill leaves no pack without a folder, by which the next server finds it.
  await mkdir(trashFolder(project, entry), { recursive: true });
  const objects = [tip, head, ...others, ...(isPlain ? [] : await objectsIn(index, head))];
  const objectStore = new ObjectStore(project, git);
  if (objects.some((id) => !floor.includes(id))) await objectStore.keep(entry.id, objects, floor, signal);
  if (entry.cause === 'discard') await objectStore.keepLargeFiles(entry.id, [tip, head], base);

  const asEntries = (list: Difference[]): PathEntry[] => list.map(({ path, after }) => [path, after]);
  const contents = await openContents(project, entry);
  // A file that is only meant to be added looks like an empty one.
  const keepsIndex =
    references.keepsIndex || staged.some(({ status, after }) => status === 'U' || isEmptyBlob(after.id));
  const origins = [...new Map([...staged, ...committed].map(({ path, before }) => [path, before]))];
  const changes = { staged: asEntries(staged), committed: asEntries(committed), origins };
  Object.assign(contents.data, { removal: entry, tip, head, keepsIndex, ...changes });
  await contents.save();
}
