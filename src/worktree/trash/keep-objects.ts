import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { deleteAll } from '../../base/bulk.ts';
import { exists, listIfPresent, readIfPresent } from '../../base/files.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { isStaged } from '../../git/changes.ts';
import { isSharedIndex, UNOBTRUSIVE } from '../../git/index-file.ts';
import { readReflog } from '../../git/reflog.ts';
import { existing, surviving } from '../../git/refs.ts';
import { Store } from '../../git/store.ts';
import { commitsOf, projectTarget, tipsOf } from '../../git/target.ts';
import type { Difference, Entry } from '../../git/trees.ts';
import { isAbsent, isEmptyBlob, readDifferences } from '../../git/trees.ts';
import { adminDir, hasOurAdmin, unfinishedIn } from '../admin.ts';
import type { Inspection } from '../inspect.ts';
import type { Removal, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import type { Contents } from './contents.ts';
import { openContents } from './contents.ts';
import { trashFolder } from './places.ts';

/** What names the commits that an unfinished operation still needs: refs, and a rebase's own notes. */
const OPERATION_REFS = ['MERGE_HEAD', 'MERGE_AUTOSTASH', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD'];
const REBASE_NOTES = ['rebase-merge', 'rebase-apply'].flatMap((folder) =>
  ['autostash', 'orig-head', 'onto'].map((file) => join(folder, file)),
);

export interface Holdings {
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
export async function holdingsOf(
  repository: Repository,
  worktree: Worktree,
  tip: string,
  inspection?: Inspection,
): Promise<Holdings> {
  const { project } = repository;
  const admin = adminDir(project, worktree);
  const { collected } = worktree;
  const given = await surviving(repository.git, collected ? [collected.tip, collected.after] : []);
  if (!(await hasOurAdmin(project, worktree))) return { admin: '', tip, head: tip, others: given, isIndexPlain: true };
  // Through the admin folder, since the checkout may be gone.
  const git = repository.git.with({ GIT_DIR: admin });
  const { standing, reflog = await readReflog(git) } = inspection ?? {};
  const head = (standing ? standing.changes.head : await git.commitOf('HEAD')) ?? tip;
  const notes = await Promise.all(REBASE_NOTES.map((file) => readIfPresent(join(admin, file))));
  const named = (await unfinishedIn(git, admin))
    ? await existing(git, [...OPERATION_REFS, ...nonEmptyLines(notes.join('\n'))])
    : [];
  return {
    ...{ admin, tip, head, base: standing?.history.base },
    others: [...reflog.map(({ commit }) => commit), ...named, ...given],
    isIndexPlain:
      standing?.changes.edited.every((edit) => !isStaged(edit) && !edit.unmerged && !isAbsent(edit.staged)) &&
      worktree.links.length + Object.keys(worktree.copies).length === 0,
  };
}

/** The target's history stays in the repository, unless it is a passing branch or the user rewrites its latest commits. */
async function floorFor({ project, git }: Repository, { target, targetRemote }: Worktree): Promise<string[]> {
  const [own, lasting] = await Promise.all([
    tipsOf(git, target, targetRemote),
    projectTarget(git).then((name) => tipsOf(git, name)),
  ]);
  return new Store(project, git).withMargin(commitsOf(own), commitsOf(lasting));
}

/** Keeps what a worktree refers to from `git gc`, once its branch and its admin folder have left git's sight. */
export async function keepObjects(repository: Repository, entry: Removal, holdings: Holdings): Promise<void> {
  const { project, git, signal } = repository;
  const { admin, tip, head, base = head, others } = holdings;
  const index = git.with({ GIT_DIR: admin });
  const isPlain = holdings.isIndexPlain || !(await exists(join(admin, 'index')));
  const [staged, committed, floor] = await Promise.all([
    isPlain ? [] : readDifferences(index, ['diff-index', '--cached', head]),
    base === head ? [] : readDifferences(git, ['diff-tree', base, head]),
    holdings.floor ?? floorFor(repository, entry.worktree),
  ]);
  // Its shared half would be out of git's reach in the trash.
  const halves = (await listIfPresent(admin)).filter(isSharedIndex);
  if (halves.length > 0 && !holdings.keepsIndex) {
    await index.run([...UNOBTRUSIVE, 'update-index', '--no-split-index']);
    await deleteAll(admin, halves);
  }
  const hasConflicts = staged.some(({ status }) => status === 'U');
  const stages = hasConflicts ? await index.fields(['ls-files', '-z', '--unmerged']) : [];
  const isBlob = ({ mode }: Entry): boolean => mode.startsWith('10') || mode.startsWith('12');
  const entries = [
    ...staged.map(({ after }) => after),
    ...stages.map((row) => row.split(' ')).map(([mode = '', id = '']) => ({ mode, id })),
  ];
  // A file that is only meant to be added looks like an empty one, whose blob need not exist.
  const blobs = entries.filter(isBlob).map(({ id }) => id);
  const present = blobs.length > 0 ? await existing(git, blobs) : [];
  const objects = [tip, head, ...others, ...present];
  if (objects.some((id) => !floor.includes(id))) await new Store(project, git).keep(entry.id, objects, floor, signal);

  const asEntries = (list: Difference[]): Contents['staged'] => list.map(({ path, after }) => [path, after]);
  await mkdir(trashFolder(project, entry), { recursive: true });
  const contents = await openContents(project, entry);
  const keepsIndex = holdings.keepsIndex || hasConflicts || blobs.some(isEmptyBlob);
  Object.assign(contents.data, {
    removal: entry,
    tip,
    head,
    staged: asEntries(staged),
    keepsIndex,
    committed: asEntries(committed),
  });
  await contents.save();
}
