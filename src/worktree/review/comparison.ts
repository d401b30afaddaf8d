import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { UNCOMMITTED } from '../../protocol/review/diff-range.ts';
import type { LeftOut } from '../../protocol/review/methods.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { snapshotOf } from '../status/worktree-snapshot.ts';
import { requireGitWorktree } from '../store/health.ts';
import type { Worktree } from '../store/records.ts';
import { TemporaryStore } from './temporary-store.ts';

/** Plumbing ignores most of the user's diff settings. These are the rest. */
const SETTINGS = ['-c', 'diff.suppressBlankEmpty=false', '-c', 'core.quotePath=true'];
const OPTIONS = ['-r', '--find-renames', '-l1000', '--indent-heuristic', '--ignore-submodules=none'];

interface Scope {
  /** One commit, or UNCOMMITTED. */
  only?: string;
  /** Reads even what is very large. */
  withLarge?: boolean;
}

/** Two states of a worktree's files, for as long as the objects behind them last. */
export interface Comparison {
  git: Git;
  base: string;
  /** The session's own commits, newest first. */
  ownCommits: string[];
  dirty: boolean;
  leftOut: LeftOut[];
  /** The arguments that have git compare the two. */
  diffTree(...options: string[]): string[];
  /** Writes the patch to a file, which keeps its bytes exact and out of our memory, and returns the path. */
  writePatch(options: string[], settings?: string[]): Promise<string>;
}

/** Compares a worktree as it is now with the point where its own work begins. It changes nothing and takes no lock. */
export async function withComparison<T>(
  repository: Repository,
  worktree: Worktree,
  { only, withLarge }: Scope,
  use: (comparison: Comparison) => Promise<T>,
): Promise<T> {
  await requireGitWorktree(repository.project, worktree, 'review');
  const work = await snapshotOf(repository, worktree, { withLarge });
  const { head, history, changes } = work;
  const isOneCommit = only !== undefined && only !== UNCOMMITTED;
  // The tree of all its work has none of these, but one of its commits may.
  const borrowed = only ? (await broughtTo(worktree)).borrowed.filter((path) => path.isWellFormed()) : [];

  const store = await TemporaryStore.create(repository);
  try {
    // That variable would override the number of context lines.
    const git = store.git.with({ GIT_DIFF_OPTS: '' });
    const [base, tip] = isOneCommit
      ? await endsOfCommit(git, repository.git.at(worktree.path), only, worktree.name)
      : [only ? head : (history.base ?? worktree.base), (await work.write(git)).tree];
    const diffTree = (...options: string[]): string[] => [
      ...SETTINGS,
      ...['diff-tree', ...OPTIONS, ...options, base, tip, '--', ...borrowed.map((path) => `:(exclude,literal)${path}`)],
    ];
    const writePatch = async (options: string[], settings: string[] = []): Promise<string> => {
      const file = join(store.folder, 'patch');
      await git.run([...settings, ...diffTree('--patch', ...options, `--output=${file}`)]);
      return file;
    };
    const leftOut = isOneCommit ? [] : work.leftOut;
    const dirty = isDirty(changes);
    return await use({ git, base, ownCommits: history.commits, dirty, leftOut, diffTree, writePatch });
  } finally {
    await store.remove();
  }
}

/** The name is looked up in the worktree, where HEAD is the session's. */
async function endsOfCommit(git: Git, inWorktree: Git, revision: string, name: string): Promise<[string, string]> {
  const commit = await inWorktree.commitOf(revision);
  if (!commit) {
    throw new SpinneyError(
      'unknown-ref',
      `There is no commit "${revision}".`,
      `List them: spinney diff ${name} --stat`,
    );
  }
  const parent = await git.commitOf(`${commit}^`);
  return [parent ?? (await git.run(['hash-object', '-t', 'tree', '/dev/null'])), commit];
}
