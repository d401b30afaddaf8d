import { reportOf, SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { type Committer, INTERNAL_IDENTITY, syntheticCommit, writeCommit } from '../../git/commits.ts';
import { survivingCommits } from '../../git/refs.ts';
import { MOVED_ASIDE, plainPaths } from '../../git/trees.ts';
import { type CommitOptions, type CommittedWork, commitAside } from '../merge/commit-work.ts';
import { requireFitToLand } from '../merge/preconditions.ts';
import type { Repository } from '../repository.ts';
import { requireGitWorktree, updateWorktree } from '../store/admin-folder.ts';
import type { Collection, Worktree } from '../store/records.ts';
import { type MergedFiles, mergeIntoFiles, unchanged } from './merge-into-files.ts';
import type { Parent } from './parent.ts';

interface CollectOptions {
  /** For what the child has not committed. */
  message: CommitOptions['message'];
  /** Writes conflicts into the parent's files, where they would otherwise be refused. */
  markers?: boolean;
  withLarge?: boolean;
}

/** Merges a child's own work, committed or not, into its parent's files. The child is only read. */
export async function collectWork(
  repository: Repository,
  child: Worktree,
  parent: Parent,
  { message, markers, withLarge }: CollectOptions,
): Promise<MergedFiles & { work: CommittedWork }> {
  const { project, git } = repository;
  const { name } = child;
  await requireGitWorktree(project, child, 'collect');
  // The parent gets files and no commit, so this must not fail for want of a name.
  const commit: Committer = (draft) =>
    writeCommit(git, draft).catch((error: unknown) => {
      if (reportOf(error).code !== 'no-identity') throw error;
      return writeCommit(git.with(INTERNAL_IDENTITY), draft);
    });
  const work = await commitAside(repository, child, { message, commit, withLarge });
  const { tip, history } = work;
  // What was collected before may never have been committed in the child.
  const given = await survivingCommits(git, child.collected ? [child.collected.tip] : []);
  const into = { name: parent.name, worktree: parent.worktree?.id ?? null };
  // Git does not know that the parent has these, and would have a child that built on a sibling conflict with it.
  const siblings = collectionsInto(repository, into.worktree).map(({ tip }) => tip);
  const merged = await mergeIntoFiles(repository, parent, {
    theirs: given.length > 0 ? await syntheticCommit(git, tip, [tip, ...given]) : tip,
    bases: [...history.bounds, ...given, ...(await survivingCommits(git, siblings))],
    origins: parent.worktree ? [child, parent.worktree] : [child],
    isPartial: markers,
    async approve({ before, tree, conflicts, failures }) {
      if (conflicts.length === 0) return void (await requireFitToLand(git, child, before, tree));
      // Markers cannot show such a conflict.
      const clashes = conflicts.filter((path) => MOVED_ASIDE.test(path));
      if (clashes.length > 0) {
        const cause = `Where one of ${name} and ${parent.name} has a file, the other has a folder or a link`;
        const hint = 'Rename or delete one of each pair, then collect again.';
        throw unchanged('conflict', cause, hint, plainPaths(clashes));
      }
      if (markers) return;
      const cause = `${name} conflicts with the files of ${parent.name} in ${plural(conflicts.length, 'file')}`;
      const hint = `To resolve them in ${parent.name}, collect it with conflict markers: spinney collect ${name} --markers`;
      throw unchanged('conflict', cause, [...failures, hint].join(' '), conflicts);
    },
  });
  const { before, after, files, conflicts } = merged;
  if (files.length + conflicts.length > 0)
    await updateWorktree(repository, child, { collected: { into, tip, before, after, earlier: given[0] } });
  return { ...merged, work };
}

/** The last collection of each child, in the trash too, that went to this worktree or, with null, the main checkout. */
function collectionsInto({ store }: Repository, id: string | null): { name: string; tip: string }[] {
  const all = [...store.worktrees, ...store.trashed.map(({ worktree }) => worktree)];
  return all.flatMap(({ name, collected }) => (collected?.into.worktree === id ? [{ name, tip: collected.tip }] : []));
}

/** Takes a child's last collection out of its parent's files again. Whatever else has changed there stays. */
export async function takeCollectionBack(repository: Repository, collection: Collection, id: string): Promise<void> {
  const { git, store } = repository;
  const { into, before, after } = collection;
  const hint = `To bring back just its worktree: spinney undo ${id} --worktree-only`;
  const worktree = store.find(into.worktree);
  if (into.worktree !== null && !worktree)
    throw new SpinneyError('target-moved', `${into.name}, which took that work, has gone since.`, hint);
  // The parent would still count as having this work, so no later collection could bring it back.
  for (const { name, tip } of collectionsInto(repository, into.worktree)) {
    if (tip === collection.tip || !(await git.isAncestor(collection.tip, tip))) continue;
    const cause = `${name} builds on that work and is in the files of ${into.name} too`;
    throw unchanged('conflict', cause, `Undo the collection of ${name} first. ${hint}`);
  }
  const parent = { name: into.name, worktree };
  await mergeIntoFiles(repository, parent, {
    theirs: await syntheticCommit(git, before, [after]),
    bases: [after],
    origins: worktree ? [worktree] : [],
    isRevert: true,
    async approve({ conflicts }) {
      if (conflicts.length === 0) return;
      const cause = `${into.name} has built on that work in ${plural(conflicts.length, 'file')}`;
      throw unchanged('conflict', cause, hint, plainPaths(conflicts));
    },
  });
}

/** Makes what was taken back the child's own work again. What it gave before that stays given. */
export async function forgetCollection(repository: Repository, child: Worktree, collection: Collection): Promise<void> {
  const { into, earlier } = collection;
  const collected = earlier ? { into, tip: earlier, before: earlier, after: earlier } : undefined;
  await updateWorktree(repository, child, { collected });
}

/** How far each child's work has been collected into a worktree, by the child's id. */
export function collectedByChild({ store }: Repository, parent: Worktree): Record<string, Collection> {
  return Object.fromEntries(
    store.worktrees.flatMap(({ id, collected }) => (collected?.into.worktree === parent.id ? [[id, collected]] : [])),
  );
}

/** For a parent whose files have gone back. Otherwise its children would count as given what it no longer has. */
export async function restoreCollections(
  repository: Repository,
  parent: Worktree,
  then: Record<string, Collection>,
): Promise<void> {
  for (const id of Object.keys({ ...collectedByChild(repository, parent), ...then })) {
    const child = repository.store.find(id);
    if (child) await updateWorktree(repository, child, { collected: then[id] });
  }
}
