import { writeInternalCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import { snapshot } from '../../git/snapshot/snapshot.ts';
import { treeOf } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

/** Where a parent works. */
export interface Parent {
  name: string;
  /** None for the main checkout. */
  worktree?: Worktree;
}

export interface CurrentWork {
  /** Runs there, against an index of our own that holds `tree`. */
  git: Git;
  head: string;
  tree: string;
}

export function adminOf({ project }: Repository, { worktree }: Parent): string {
  return worktree ? adminDir(project, worktree) : project.commonDir;
}

/** Reads a parent's files as they are now, less links and nested repositories. It changes nothing and takes no lock. */
export async function withCurrentWork<T>(
  repository: Repository,
  parent: Parent,
  use: (work: CurrentWork) => Promise<T>,
): Promise<T> {
  const { project } = repository;
  const { worktree } = parent;
  const place = { project, git: repository.git.at(worktree?.path ?? project.root), admin: adminOf(repository, parent) };
  const brought = worktree ? await broughtTo(worktree) : { borrowed: [], hidden: [] };
  const start = await place.git.idOf('HEAD');
  // All of its files count here, wherever they came from.
  const historyOf = async (heads: string[]): Promise<History> => ({
    heads,
    commits: [],
    bounds: heads,
    strays: [],
    isSquashed: false,
  });
  const work = await snapshot(place, { brought, historyOf, start, withLarge: true });
  return work.withIndex((git, tree) => use({ git, head: work.head, tree }));
}

/** A parent's HEAD, or a commit on top of it that holds what is uncommitted. The same files give the same commit. */
export function commitCurrentWork(repository: Repository, parent: Parent): Promise<string> {
  return withCurrentWork(repository, parent, async ({ git, head, tree }) => {
    if (tree === (await treeOf(git, head))) return head;
    const seconds = await git.run(['rev-list', '--no-commit-header', '--max-count=1', '--format=%ct', head, '--']);
    return writeInternalCommit(
      git,
      { tree, parents: [head], message: `Uncommitted work of ${parent.name}` },
      Number(seconds),
    );
  });
}
