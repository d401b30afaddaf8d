import type { Stats } from 'node:fs';
import { basename } from 'node:path';
import { statAll } from '../../base/bulk.ts';
import { nonEmptyLines } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import type { Index } from '../../git/index-file.ts';
import { conversionsOf, rawIdsOf } from '../../git/same-bytes.ts';
import type { Difference } from '../../git/trees.ts';
import type { Worktree } from '../records.ts';

const ATTRIBUTES = '.gitattributes';
/** Less than this is simply kept, which costs less than to compare it. */
const MIN_COMPARED_BYTES = 16 * 1024;
const BLOCK_BYTES = 512;
/** Files are stamped by a coarse clock. */
const CLOCK_LAG_MS = 20;

/** What is known of a checkout in the trash. */
export interface Clues {
  index: Index;
  /** The files that git finds changed by their size or time. */
  differences: Difference[];
  /** What the session has committed or staged. Nothing else may hold its content, if a filter stores that elsewhere. */
  own: string[];
  checkedOut: Worktree['checkedOut'];
}

export function hasUsualMode({ mode }: Stats, isExecutable: boolean): boolean {
  return (mode & 0o777) === ((isExecutable ? 0o777 : 0o666) & ~process.umask());
}

/** Those of these files that a checkout writes just as they are stored, by the rules on disk and by those in the index. */
async function unconverted(git: Git, paths: string[]): Promise<Set<string>> {
  const settings = await git.ask(['config', '--get-regexp', '^core\\.(autocrlf|eol)$']);
  if (nonEmptyLines(settings ?? '').some((line) => !/ (false|input|lf|native)$/.test(line))) return new Set();
  const rules = await Promise.all([conversionsOf(git, paths), conversionsOf(git, paths, '--cached')]);
  const isHarmless = (rule: string): boolean => rule === 'text=set' || rule === 'eol=lf';
  return new Set(paths.filter((path) => rules.every((each) => each.get(path)?.every(isHarmless) ?? true)));
}

/**
 * The files that a checkout would write again with the same bytes and mode. It is not enough that git finds no change:
 * a filter can hide one, and git knows few modes. So a file must be untouched since it was checked out, or be compared.
 */
export async function findUnchanged(git: Git, { index, differences, own, checkedOut }: Clues): Promise<string[]> {
  const [stats, newRules] = await Promise.all([
    statAll(git.cwd, index.paths),
    git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--', `:(glob)**/${ATTRIBUTES}`]),
  ]);
  const gone = differences.filter(({ status }) => status !== 'M');
  const excluded = new Set([...gone, ...index.marked].map(({ path }) => path).concat(index.submodules));
  const files = index.paths.flatMap((path, at) => {
    const [entry, found] = [index.entries[at], stats[at]];
    return entry && found && !excluded.has(path) ? { path, entry, stats: found } : [];
  });

  const touched = new Set([...own, ...differences.map(({ path }) => path)]);
  const { fromMs = 0, toMs = 0 } = checkedOut ?? {};
  for (const { path, stats } of files)
    if (stats.ctimeMs < fromMs - CLOCK_LAG_MS || stats.ctimeMs > toMs) touched.add(path);
  const hasNewRules = [...touched, ...newRules].some((path) => basename(path) === ATTRIBUTES);
  const untouched = hasNewRules ? [] : files.filter(({ path }) => !touched.has(path)).map(({ path }) => path);
  const doubtful = files.filter(
    ({ path, entry, stats }) =>
      (hasNewRules || touched.has(path)) && stats.isFile() && hasUsualMode(stats, entry.mode.endsWith('755')),
  );
  if (doubtful.reduce((sum, { stats }) => sum + stats.blocks * BLOCK_BYTES, 0) < MIN_COMPARED_BYTES) return untouched;

  const plain = await unconverted(
    git,
    doubtful.map(({ path }) => path),
  );
  const compared = doubtful.filter(({ path }) => plain.has(path));
  const ids = await rawIdsOf(
    git,
    compared.map(({ path }) => path),
  );
  return [...untouched, ...compared.filter(({ entry }, at) => entry.id === ids[at]).map(({ path }) => path)];
}
