import { type Commit, commitsUpTo, type Graph, mergeFrom, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { treeOf } from '../../git/trees.ts';

interface Replayed {
  tip: string;
  tree: string;
  /** The first commit that conflicted, and those after it. */
  rest: Commit[];
}

/** Copies commits onto another as `git rebase` does, with their authors and without hooks, but in no checkout. */
export async function replay(git: Git, commits: Commit[], onto: string, keepsDates = false): Promise<Replayed> {
  let [tip, tree] = [onto, await treeOf(git, onto)];
  const ordinary = commits.filter(({ parents }) => parents.length < 2);
  for (const [index, commit] of ordinary.entries()) {
    const [parent] = commit.parents;
    if (parent === tip) {
      [tip, tree] = [commit.id, commit.tree];
      continue;
    }
    const picked = parent && (await mergeFrom(git, parent, tip, commit.id));
    if (!picked || picked.conflicts) return { tip, tree, rest: ordinary.slice(index) };
    const isThereAlready = picked.tree === tree && commit.tree !== (await treeOf(git, parent));
    if (isThereAlready) continue;
    tree = picked.tree;
    const dated = keepsDates ? git.with({ GIT_COMMITTER_DATE: `@${commit.committedAtSeconds} +0000` }) : git;
    tip = await writeCommit(dated.with(commit.author), { tree, parents: [tip], message: commit.message });
  }
  return { tip, tree, rest: [] };
}

/**
 * Gives new ids to the `stale` commits and to all that lead from them to `tips`, and returns each new id by its old
 * one. After a revert the old ones still count as merged, so merging them again would bring nothing.
 */
export async function recreateCommits(
  git: Git,
  stale: Graph,
  tips: string[],
  others: string[],
): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  for (const tip of tips) {
    for (const commit of await commitsUpTo(git, tip, others)) {
      const isAffected = stale.has(commit.id) || commit.parents.some((parent) => copies.has(parent));
      if (!isAffected || copies.has(commit.id)) continue;
      // Within the same second, the copy would be the very same commit.
      const seconds = Math.max(Math.floor(Date.now() / 1000), commit.committedAtSeconds + 1);
      const parents = commit.parents.map((parent) => copies.get(parent) ?? parent);
      const copier = git.with({ ...commit.author, GIT_COMMITTER_DATE: `@${seconds}` });
      copies.set(commit.id, await writeCommit(copier, { ...commit, parents }));
    }
  }
  return copies;
}
