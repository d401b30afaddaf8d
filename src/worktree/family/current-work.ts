import { join } from 'node:path';
import { BOOKKEEPING } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { treeOf } from '../../git/trees.ts';
import { adminDir } from '../admin.ts';
import { readChanges, withCopyOfIndex } from '../changes.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { nestedRepositories, stageAside } from '../review/snapshot.ts';
import { pathsThatNeverLand } from '../setup/links.ts';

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
  const inCheckout = repository.git.at(worktree?.path ?? project.root);
  // Before the index: under a newer HEAD, an ignored file that was committed in between would count as deleted.
  const head = await inCheckout.run(['rev-parse', '--verify', 'HEAD']);
  return withCopyOfIndex(project, inCheckout, join(adminOf(repository, parent), 'index'), async (git) => {
    const changes = await readChanges(git);
    const borrowed = worktree ? await pathsThatNeverLand(git, worktree) : [];
    const tree = await stageAside(git, undefined, nestedRepositories(changes), borrowed);
    return use({ git, head, tree });
  });
}

/** A parent's HEAD, or a commit on top of it that holds what is uncommitted. The same files give the same commit. */
export function commitCurrentWork(repository: Repository, parent: Parent): Promise<string> {
  return withCurrentWork(repository, parent, async ({ git, head, tree }) => {
    if (tree === (await treeOf(git, head))) return head;
    const date = `@${await git.run(['rev-list', '--no-commit-header', '--max-count=1', '--format=%ct', head, '--'])} +0000`;
    const input = `Uncommitted work of ${parent.name}\n`;
    return git
      .with({ ...BOOKKEEPING, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date })
      .run(['commit-tree', '--no-gpg-sign', '-p', head, tree], { input });
  });
}
