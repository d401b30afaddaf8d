import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import type { Diff, LeftOut } from '../../protocol/methods/review.ts';
import { UNCOMMITTED } from '../../protocol/review.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { snapshotOf } from '../status/worktree-snapshot.ts';
import { requireGitWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { TemporaryStore } from './temporary-store.ts';

/** Plumbing ignores most of the user's diff settings. These are the rest. */
const SETTINGS = ['-c', 'diff.suppressBlankEmpty=false', '-c', 'core.quotePath=true'];
const OPTIONS = ['-r', '--find-renames', '-l1000', '--indent-heuristic', '--ignore-submodules=none'];

/** Two states of a worktree's files. */
interface Sides {
  /** Commits or trees. Those of a span hold only the files that differ. */
  from: string;
  to: string;
  base: string;
  /** The session's own commits among these changes, newest first. */
  ownCommits: string[];
  dirty: boolean;
  leftOut: LeftOut[];
}

/** What happened in a worktree between two moments. */
export interface Span {
  /** The object folder that has their files. */
  objects: string;
  about: Pick<Diff, 'turn' | 'reviewedAt'>;
  read(git: Git): Promise<Sides>;
}

/** With neither of the first two, all that the worktree has changed since it left its target. */
export interface ComparisonOptions {
  /** One commit, or UNCOMMITTED. */
  only?: string;
  span?: Span;
  withLarge?: boolean;
}

/** Its objects last for as long as it is lent. */
export interface Comparison extends Sides {
  store: TemporaryStore;
  git: Git;
  /** The arguments that have git compare the two. */
  diffTree(...options: string[]): string[];
  /** Writes the patch to a file, which keeps its bytes exact and out of our memory, and returns the path. */
  writePatch(options: string[], settings?: string[]): Promise<string>;
}

async function readSides(
  repository: Repository,
  worktree: Worktree,
  git: Git,
  options: ComparisonOptions,
): Promise<Sides> {
  const { only, withLarge } = options;
  await requireGitWorktree(repository.project, worktree, 'review');
  const work = await snapshotOf(repository, worktree, { withLarge });
  const { head, history, changes, leftOut } = work;
  const common = { ownCommits: history.commits, dirty: isDirty(changes) };
  if (only === undefined || only === UNCOMMITTED) {
    const base = only ? head : (history.base ?? worktree.base);
    return { ...common, base, from: base, to: await work.write(git), leftOut };
  }
  // The name is looked up in the worktree, where HEAD is the session's.
  const commit = await repository.git.at(worktree.path).commitOf(only);
  const hint = `List them: spinney diff ${worktree.name} --stat`;
  if (!commit) throw new SpinneyError('unknown-ref', `There is no commit "${only}".`, hint);
  const base = (await git.commitOf(`${commit}^`)) ?? (await git.run(['hash-object', '-t', 'tree', '/dev/null']));
  return { ...common, base, from: base, to: commit, leftOut: [] };
}

/** It changes nothing and takes no lock. */
export async function withComparison<T>(
  repository: Repository,
  worktree: Worktree,
  options: ComparisonOptions,
  use: (comparison: Comparison) => Promise<T>,
): Promise<T> {
  const { only, span } = options;
  // The tree of all its work has none of these, but one of its commits may.
  const borrowed = only || span ? (await broughtTo(worktree)).borrowed.filter((path) => path.isWellFormed()) : [];
  const store = await TemporaryStore.create(repository, ...(span ? [span.objects] : []));
  try {
    // That variable would override the number of context lines.
    const git = store.git.with({ GIT_DIFF_OPTS: '' });
    const sides = await (span ? span.read(git) : readSides(repository, worktree, git, options));
    const excluded = borrowed.map((path) => `:(exclude,literal)${path}`);
    const diffTree = (...extra: string[]): string[] => [
      ...SETTINGS,
      ...['diff-tree', ...OPTIONS, ...extra, sides.from, sides.to, '--', ...excluded],
    ];
    const writePatch = async (extra: string[], settings: string[] = []): Promise<string> => {
      const file = join(store.folder, 'patch');
      await git.run([...settings, ...diffTree('--patch', ...extra, `--output=${file}`)]);
      return file;
    };
    return await use({ ...sides, store, git, diffTree, writePatch });
  } finally {
    await store.remove();
  }
}
