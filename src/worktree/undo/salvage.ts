import { without } from 'es-toolkit';
import { listIfPresent } from '../../base/files.ts';
import { syntheticCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { setEntries, withIndexOf, writeTree } from '../../git/index-file.ts';
import { existingIds } from '../../git/refs.ts';
import { tipCommits } from '../../git/target.ts';
import { absentEntries, absentLike, filesIn, type PathEntry, treeOf } from '../../git/trees.ts';
import { copyAll, statAll } from '../../os/bulk-files.ts';
import { chooseStartPoint, type StartPoint } from '../create/start-point.ts';
import { openContents, trashedFiles } from '../remove/trash/trash.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Removal, Worktree } from '../store/records.ts';

// For a worktree in the trash whose commits rest on history that has been rewritten and collected.

/** Of these entries, those whose content is gone count as absent. */
async function stillThere(git: Git, entries: PathEntry[]): Promise<PathEntry[]> {
  const ids = entries.map(([, { id }]) => id);
  const present = new Set(await existingIds(git, ids));
  return entries.map(([path, entry]) => [path, present.has(entry.id) ? entry : absentLike(entry.id)]);
}

function treeWith({ project, git }: Repository, commit: string, entries: PathEntry[]): Promise<string> {
  return withIndexOf(project, git, commit, async (scratch) => {
    await setEntries(scratch, entries);
    return writeTree(scratch);
  });
}

/**
 * The target, but with each file that the worktree will replace as it was before its work. So a merge brings only
 * that work, and undoes nothing that others have done to the same files since.
 */
export async function newStartFor(repository: Repository, entry: Removal): Promise<Omit<StartPoint, 'source'>> {
  const { project, git } = repository;
  const { target } = entry.worktree;
  const isThere = (await tipCommits(git, target)).length > 0;
  const start = await chooseStartPoint(git, isThere ? (target ?? undefined) : undefined);
  const files = await trashedFiles(project, entry);
  if (!entry.keepsFiles) return start;

  const paths = files ? await filesIn(git, start.commit) : [];
  const stats = await statAll(files ?? '', paths);
  const present = paths.filter((_, at) => stats[at]);
  const replaced = absentEntries(present, start.commit);
  const origins = await stillThere(git, (await openContents(project, entry)).data.origins);
  const tree = await treeWith(repository, start.commit, [...new Map([...replaced, ...origins])]);
  if (tree === (await treeOf(git, start.commit))) return start;
  const commit = await syntheticCommit(git, tree, [start.commit]);
  return { ...start, commit, bases: [commit] };
}

/** Writes the files that its commits and edits had changed over a fresh checkout of that start. */
export async function salvage(repository: Repository, entry: Removal, worktree: Worktree): Promise<void> {
  const { project, git } = repository;
  const { links, copies, unlinked, brought, filledAt } = entry.worktree;
  await updateWorktree(repository, worktree, { links, copies, unlinked, brought, filledAt });
  const { committed, staged, deleted } = (await openContents(project, entry)).data;
  const gone = absentEntries(deleted, worktree.base);
  // What was staged may be nowhere else, so it stays even if its file was deleted.
  const changed = await stillThere(git, [...new Map([...committed, ...gone, ...staged])]);
  const tree = await treeWith(repository, worktree.base, changed);
  // Unlike rm, git deletes nothing through a link.
  await git.at(worktree.path).run(['read-tree', '--reset', '-u', '--no-recurse-submodules', tree]);
  const files = await trashedFiles(project, entry);
  if (files) await copyAll(files, worktree.path, without(await listIfPresent(files), '.git'));
}
