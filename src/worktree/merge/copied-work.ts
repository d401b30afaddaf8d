// A session that began with a copy of a checkout's uncommitted work lands on files that still hold the original.
// Git would refuse that. So what is still just as it was copied makes way, and comes back if the move fails or is undone.

import { difference, uniq } from 'es-toolkit';
import type { Project } from '../../base/project.ts';
import type { Git } from '../../git/git.ts';
import { NO_SIDE_EFFECTS, setEntries, unstage, withIndexOf, writeTree } from '../../git/index-file.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { type Changes, readChanges } from '../../git/snapshot/changes.ts';
import { leaveOut } from '../../git/snapshot/left-out.ts';
import { uncommittedDifferences, uncommittedPaths } from '../../git/snapshot/snapshot.ts';
import { changedFiles, type Difference, diffTrees, type PathEntry } from '../../git/trees.ts';
import type { Uncommitted } from '../store/records.ts';

function after(differences: Difference[]): PathEntry[] {
  return differences.map(({ path, after: entry }) => [path, entry]);
}

function treeWith(project: Project, git: Git, head: string, entries: PathEntry[]): Promise<string> {
  return withIndexOf(project, git, head, async (scratch) => {
    await setEntries(scratch, entries);
    return writeTree(scratch);
  });
}

function only(changes: Changes, paths: string[]): Changes {
  const wanted = new Set(paths);
  const edited = changes.edited.filter(({ path }) => wanted.has(path));
  return { ...changes, edited, untracked: changes.untracked.filter((path) => wanted.has(path)) };
}

/** Writes uncommitted work as trees. It leaves out submodules, conflicts and what is too large to review. */
export async function writeUncommitted(project: Project, git: Git, all: Changes): Promise<Uncommitted> {
  const head = all.head ?? (await git.idOf('HEAD'));
  const edited = all.edited.filter(({ submodule, unmerged }) => !submodule && !unmerged);
  const { rest: changes } = await leaveOut(git, { ...all, edited });
  const staged = changes.edited.map(({ path, staged: entry }): PathEntry => [path, entry]);
  const [index, files] = await Promise.all([
    treeWith(project, git, head, staged),
    treeWith(project, git, head, after(await uncommittedDifferences(project, git, changes))),
  ]);
  return { head, index, files };
}

export async function pathsIn(git: Git, { head, index, files }: Uncommitted): Promise<string[]> {
  return uniq([...(await changedFiles(git, head, index)), ...(await changedFiles(git, head, files))]);
}

async function survives(git: Git, { index, files }: Uncommitted): Promise<boolean> {
  return git.succeeds(['rev-list', '--quiet', '--objects', index, files, '--']);
}

/** Once it has made way, no file and no ref holds it, and `git gc` would delete it before an undo. */
export async function keepForUndo(project: Project, git: Git, key: string, work: Uncommitted): Promise<void> {
  await new ObjectStore(project, git).keep(key, [work.index, work.files], [`${work.head}^{tree}`]);
}

export async function fetchForUndo(project: Project, git: Git, key: string, work: Uncommitted): Promise<void> {
  if (!(await survives(git, work))) await new ObjectStore(project, git).bringBack(key);
}

/** The uncommitted work in a checkout that a move to `commit` would overwrite, and that one of the `copies` holds. */
export async function findCopied(
  project: Project,
  git: Git,
  copies: Uncommitted[],
  commit: string,
): Promise<Uncommitted | undefined> {
  const changes = only(await readChanges(git), await changedFiles(git, 'HEAD', commit));
  const now = await writeUncommitted(project, git, changes);
  const inTheWay = await pathsIn(git, now);
  // Content that the index alone has.
  const onlyStaged = new Set(await changedFiles(git, now.index, now.files));
  const staged = (await changedFiles(git, now.head, now.index)).filter((path) => onlyStaged.has(path));
  const copied: string[] = [];
  for (const copy of copies) {
    if (!(await survives(git, copy))) continue;
    const restaged = new Set(await changedFiles(git, now.index, copy.index));
    const changedSince = [
      ...(await changedFiles(git, now.files, copy.files)),
      ...staged.filter((path) => restaged.has(path)),
    ];
    copied.push(...difference(inTheWay, changedSince));
  }
  return copied.length > 0 ? writeUncommitted(project, git, only(changes, copied)) : undefined;
}

/** Like a switch of branch, it writes nothing if any file that differs has changed. The index must hold `from`. */
async function rewriteFiles(git: Git, from: string, to: string): Promise<boolean> {
  await git.attempt([...NO_SIDE_EFFECTS, 'update-index', '-q', '--refresh']);
  return git.succeeds([...NO_SIDE_EFFECTS, 'read-tree', '-m', '-u', '--no-recurse-submodules', from, to]);
}

/** Takes that work out of its checkout, unless any of it has just changed. */
export async function makeWay(git: Git, { head, index, files }: Uncommitted): Promise<void> {
  const unstaged = await diffTrees(git, index, files);
  await setEntries(git, after(unstaged));
  if (!(await rewriteFiles(git, files, head))) await unstage(git, unstaged);
}

/** Brings back those of its files that the checkout has just as they were before that work. */
export async function putBack(project: Project, git: Git, work: Uncommitted): Promise<void> {
  const changes = await readChanges(git);
  if (!changes.head || !(await survives(git, work))) return;
  const moved = new Set([...uncommittedPaths(changes), ...(await changedFiles(git, work.head, changes.head))]);
  const free = async (from: string, to: string): Promise<PathEntry[]> =>
    after((await diffTrees(git, from, to)).filter(({ path }) => !moved.has(path)));
  const files = await treeWith(project, git, changes.head, await free(work.head, work.files));
  if (await rewriteFiles(git, changes.head, files)) await setEntries(git, await free(work.files, work.index));
}
