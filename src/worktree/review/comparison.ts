import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { tipsOf } from '../../git/refs.ts';
import { UNCOMMITTED } from '../../protocol/diff-range.ts';
import type { LeftOut } from '../../protocol/review.ts';
import { requireGitWorktree } from '../admin.ts';
import { readChanges, withoutBorrowed } from '../changes.ts';
import { othersCommits } from '../family/inherited.ts';
import { asIfMerged, copiedInto, forkPointOf, unadoptedBy } from '../merge/landed.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { borrowedPaths } from '../setup/links.ts';
import { isDirty } from '../status.ts';
import { SideStore } from './side-store.ts';
import { bulkIn, excluding, nestedRepositories, snapshotCommit } from './snapshot.ts';

/** Plumbing ignores most of the user's diff settings. These are the rest. */
const SETTINGS = ['-c', 'diff.suppressBlankEmpty=false', '-c', 'core.quotePath=true'];
const OPTIONS = ['-r', '--find-renames', '-l1000', '--indent-heuristic', '--ignore-submodules=none'];

export interface Scope {
  /** One commit, or UNCOMMITTED. */
  only?: string;
  /** Reads even what is very large. */
  withBulk?: boolean;
}

/** Two states of a worktree's files, for as long as the objects behind them last. */
export interface Comparison {
  git: Git;
  base: string;
  /** For rev-list: the session's own commits. */
  ownCommits: string[];
  dirty: boolean;
  leftOut: LeftOut[];
  /** The arguments that have git compare the two. */
  diffTree(...options: string[]): string[];
  /** Writes the patch to a file, which keeps its bytes exact and out of our memory, and returns the path. */
  writePatch(options: string[], settings?: string[]): Promise<string>;
}

/** Compares a worktree as it is now with the point where it left its target. It changes nothing and takes no lock. */
export async function withComparison<T>(
  repository: Repository,
  worktree: Worktree,
  { only, withBulk }: Scope,
  use: (comparison: Comparison) => Promise<T>,
): Promise<T> {
  await requireGitWorktree(repository.project, worktree, 'review');
  const inWorktree = repository.git.at(worktree.path);
  const [changes, tips, borrowed] = await Promise.all([
    readChanges(inWorktree).then((all) => withoutBorrowed(all, worktree)),
    tipsOf(repository.git, worktree.target),
    borrowedPaths(worktree),
  ]);
  const head = changes.head ?? worktree.base;
  const others = await othersCommits(repository.git, worktree, tips);
  const dirty = isDirty(changes);
  const isOneCommit = only !== undefined && only !== UNCOMMITTED;
  const leftOut = isOneCommit
    ? []
    : [...nestedRepositories(changes), ...(withBulk ? [] : await bulkIn(inWorktree, changes))];

  const store = await SideStore.create(repository.project);
  try {
    const aside = store.behind(repository);
    // That variable would override the number of context lines.
    const git = aside.git.with({ GIT_DIFF_OPTS: '' });
    const unadopted = (await unadoptedBy(repository, worktree, head)).map((landing) => landing.unadopted.tip);
    const copied = await copiedInto(aside, others[0] ?? head, await asIfMerged(git, head, unadopted));
    const landed = [...others, ...copied];
    const ends = async (): Promise<[string, string]> => {
      if (isOneCommit) return endsOfCommit(git, inWorktree, only, worktree.name);
      const tip = dirty ? await snapshotCommit(aside, worktree, changes, leftOut) : head;
      if (only) return [head, tip];
      const forkPoint = await forkPointOf(git, await asIfMerged(git, tip, unadopted), landed, repository.git);
      return [forkPoint ?? worktree.base, tip];
    };
    const [base, tip] = await ends();
    const diffTree = (...options: string[]): string[] => [
      ...SETTINGS,
      ...['diff-tree', ...OPTIONS, ...options, base, tip, '--', ...excluding(borrowed)],
    ];
    const writePatch = async (options: string[], settings: string[] = []): Promise<string> => {
      const file = join(store.folder, 'patch');
      await git.run([...settings, ...diffTree('--patch', ...options, `--output=${file}`)]);
      return file;
    };
    return await use({ git, base, ownCommits: [head, '--not', ...landed], dirty, leftOut, diffTree, writePatch });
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
