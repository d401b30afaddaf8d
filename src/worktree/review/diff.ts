import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { sumBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import type { Commit, Diff, LeftOut } from '../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT } from '../../protocol/review.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { type Comparison, type ComparisonOptions, withComparison } from './comparison.ts';
import { addPatches, addSizes, type Listed, parseListing } from './files.ts';

const MB = 1024 * 1024;
/** Larger files are not compared by lines. */
const MAX_FILE_BYTES = 8 * MB;
/** These two keep an answer within one message, though JSON writes a control character as six and base64 adds a third. */
const MAX_SHOWN_BYTES = 10 * MB;
const MAX_PATCH_BYTES = 45 * MB;
const MAX_READ_BYTES = 64 * MB;
const MAX_COMMITS = 500;

const SKIP_LARGE = ['-c', `core.bigFileThreshold=${MAX_FILE_BYTES}`];

interface DiffOptions extends Pick<ComparisonOptions, 'only' | 'span'> {
  context?: number;
  /** Leaves out the hunks. */
  stat?: boolean;
}

export async function listFiles(
  comparison: Comparison,
  { context = DEFAULT_CONTEXT, stat }: DiffOptions,
): Promise<Listed[]> {
  const { git } = comparison;
  const [listed, patchFile] = await Promise.all([
    git.fields([...SKIP_LARGE, ...comparison.diffTree('-z', '--raw', '--numstat')]).then(parseListing),
    stat ? undefined : comparison.writePatch([`--unified=${context}`], SKIP_LARGE),
  ]);
  await addSizes(git, listed, MAX_FILE_BYTES);
  if (patchFile) {
    const chunks = await createReadStream(patchFile, { end: MAX_READ_BYTES, highWaterMark: MB }).toArray();
    const start = Buffer.concat(chunks);
    addPatches(listed, start, start.length > MAX_READ_BYTES, MAX_SHOWN_BYTES);
  }
  return listed;
}

/** By default, all that a worktree changed since it left its target, uncommitted and untracked files included. */
export function readDiff(
  repository: Repository,
  worktree: Worktree,
  { only, span, context, stat }: DiffOptions,
): Promise<Omit<Diff, 'name'>> {
  return withComparison(repository, worktree, { only, span }, async (comparison) => {
    const { base, dirty, leftOut } = comparison;
    const [listed, commits] = await Promise.all([listFiles(comparison, { context, stat }), readCommits(comparison)]);
    const files = listed.map(({ file }) => file);
    const counts = { added: sumBy(files, ({ added }) => added), removed: sumBy(files, ({ removed }) => removed) };
    return { target: worktree.target, base, ...span?.about, dirty, ...counts, files, commits, leftOut };
  });
}

/** The same changes as a patch for `git apply`: all of it or a refusal, since it may be someone's only copy. */
export function readPatch(
  repository: Repository,
  worktree: Worktree,
  { only, span, context = DEFAULT_CONTEXT }: DiffOptions,
): Promise<{ bytes: Buffer; leftOut: LeftOut[] }> {
  return withComparison(
    repository,
    worktree,
    { only, span, withLarge: true },
    async ({ base, leftOut, writePatch }) => {
      const file = await writePatch(['--binary', '--full-index', `--unified=${context}`]);
      if ((await stat(file)).size <= MAX_PATCH_BYTES) return { bytes: await readFile(file), leftOut };
      throw new SpinneyError(
        'too-large',
        `The patch of ${worktree.name} is over ${MAX_PATCH_BYTES / MB} MB.`,
        `Find the large files with --stat, or commit in its worktree and run: git diff --binary ${base}`,
      );
    },
  );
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
