import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { sumBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import type { Commit, Diff, LeftOut } from '../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT, UNCOMMITTED } from '../../protocol/review.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { snapshotOf } from '../status/worktree-snapshot.ts';
import { requireGitWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { addPatches, addSizes, parseListing } from './files.ts';
import { TemporaryStore } from './temporary-store.ts';

const MB = 1024 * 1024;
/** Larger files are not compared by lines. */
const MAX_FILE_BYTES = 8 * MB;
/** These two keep an answer within one message, though JSON writes a control character as six and base64 adds a third. */
const MAX_SHOWN_BYTES = 10 * MB;
const MAX_PATCH_BYTES = 45 * MB;
const MAX_READ_BYTES = 64 * MB;
const MAX_COMMITS = 500;

/** Plumbing ignores most of the user's diff settings. These are the rest. */
const SETTINGS = ['-c', 'diff.suppressBlankEmpty=false', '-c', 'core.quotePath=true'];
const OPTIONS = ['-r', '--find-renames', '-l1000', '--indent-heuristic', '--ignore-submodules=none'];
const SKIP_LARGE = ['-c', `core.bigFileThreshold=${MAX_FILE_BYTES}`];

interface DiffOptions {
  /** One commit, or UNCOMMITTED. */
  only?: string;
  context?: number;
  /** Leaves out the hunks. */
  stat?: boolean;
}

/** All that a worktree changed since it left its target, uncommitted and untracked files included. */
export function readDiff(
  repository: Repository,
  worktree: Worktree,
  { only, context = DEFAULT_CONTEXT, stat }: DiffOptions,
): Promise<Omit<Diff, 'name'>> {
  return withComparison(repository, worktree, { only }, async (comparison) => {
    const { git, base, dirty, leftOut } = comparison;
    const [listed, commits, patchFile] = await Promise.all([
      git.fields([...SKIP_LARGE, ...comparison.diffTree('-z', '--raw', '--numstat')]).then(parseListing),
      readCommits(comparison),
      stat ? undefined : comparison.writePatch([`--unified=${context}`], SKIP_LARGE),
    ]);
    await addSizes(git, listed, MAX_FILE_BYTES);
    if (patchFile) {
      const chunks = await createReadStream(patchFile, { end: MAX_READ_BYTES, highWaterMark: MB }).toArray();
      const start = Buffer.concat(chunks);
      addPatches(listed, start, start.length > MAX_READ_BYTES, MAX_SHOWN_BYTES);
    }
    const files = listed.map(({ file }) => file);
    const counts = { added: sumBy(files, ({ added }) => added), removed: sumBy(files, ({ removed }) => removed) };
    return { target: worktree.target, base, dirty, ...counts, files, commits, leftOut };
  });
}

/** The same changes as a patch for `git apply`: all of it or a refusal, since it may be someone's only copy. */
export function readPatch(
  repository: Repository,
  worktree: Worktree,
  { only, context = DEFAULT_CONTEXT }: DiffOptions,
): Promise<{ bytes: Buffer; leftOut: LeftOut[] }> {
  return withComparison(repository, worktree, { only, withLarge: true }, async ({ base, leftOut, writePatch }) => {
    const file = await writePatch(['--binary', '--full-index', `--unified=${context}`]);
    if ((await stat(file)).size <= MAX_PATCH_BYTES) return { bytes: await readFile(file), leftOut };
    throw new SpinneyError(
      'too-large',
      `The patch of ${worktree.name} is over ${MAX_PATCH_BYTES / MB} MB.`,
      `Find the large files with --stat, or commit in its worktree and run: git diff --binary ${base}`,
    );
  });
}

async function readCommits({ git, ownCommits }: Comparison): Promise<Commit[]> {
  const format = ['--no-commit-header', '--encoding=UTF-8', '--format=%x00%H%n%an%n%aI%n%s%n%b'];
  const shown = ownCommits.slice(0, MAX_COMMITS);
  if (shown.length === 0) return [];
  return (await git.fields(['rev-list', '--no-walk=unsorted', ...format, ...shown, '--'])).map((entry) => {
    const [id = '', author = '', time = '', subject = '', ...body] = entry.split('\n');
    return { id, author, time, subject, body: body.join('\n').trimEnd() };
  });
}

/** Two states of a worktree's files, for as long as the objects behind them last. */
interface Comparison {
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
async function withComparison<T>(
  repository: Repository,
  worktree: Worktree,
  { only, withLarge }: { only?: string; withLarge?: boolean },
  use: (comparison: Comparison) => Promise<T>,
): Promise<T> {
  await requireGitWorktree(repository.project, worktree, 'review');
  const work = await snapshotOf(repository, worktree, { withLarge });
  const { head, history, changes } = work;
  const isOneCommit = only !== undefined && only !== UNCOMMITTED;
  // The tree of all its work has none of these, but one of its commits may.
  const borrowed = only ? (await broughtTo(worktree)).borrowed.filter((path) => path.isWellFormed()) : [];

  // The name is looked up in the worktree, where HEAD is the session's.
  const commit = isOneCommit && (await repository.git.at(worktree.path).commitOf(only));
  const hint = `List them: spinney diff ${worktree.name} --stat`;
  if (isOneCommit && !commit) throw new SpinneyError('unknown-ref', `There is no commit "${only}".`, hint);

  const store = await TemporaryStore.create(repository);
  try {
    // That variable would override the number of context lines.
    const git = store.git.with({ GIT_DIFF_OPTS: '' });
    const [base, tip] = commit
      ? [(await git.commitOf(`${commit}^`)) ?? (await git.run(['hash-object', '-t', 'tree', '/dev/null'])), commit]
      : [only ? head : (history.base ?? worktree.base), await work.write(git)];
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
    return await use({
      git,
      base,
      ownCommits: history.commits,
      dirty: isDirty(changes),
      leftOut,
      diffTree,
      writePatch,
    });
  } finally {
    await store.remove();
  }
}
