import type { Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { compact, sumBy } from 'es-toolkit';
import { withinAny } from '../../../base/files.ts';
import { rawIdsOf } from '../../../git/blobs.ts';
import { readConfig } from '../../../git/config.ts';
import type { Git } from '../../../git/git.ts';
import type { Index } from '../../../git/index-file.ts';
import { conversionsOf } from '../../../git/snapshot/changes.ts';
import { type Difference, type Entry, pathsOf } from '../../../git/trees.ts';
import { findChangedOutside, statAll } from '../../../os/bulk-files.ts';
import type { Worktree } from '../../store/records.ts';

const ATTRIBUTES = '.gitattributes';
/** Less than this is simply kept, which costs less than to compare it. */
const MIN_COMPARED_BYTES = 16 * 1024;
const BLOCK_BYTES = 512;
/** Files are stamped by a coarse clock. */
const CLOCK_LAG_MS = 20;

/** What is known of a checkout in the trash. */
interface TrashedCheckout {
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
export async function unconverted(git: Git, paths: string[]): Promise<Set<string>> {
  const settings = await readConfig(git, '^core\\.(autocrlf|eol)$');
  if (settings.some(([, value]) => !['false', 'input', 'lf', 'native'].includes(value))) return new Set();
  const rules = await Promise.all([conversionsOf(git, paths), conversionsOf(git, paths, '--cached')]);
  const isHarmless = (rule: string): boolean => rule === 'text=set' || rule === 'eol=lf';
  return new Set(paths.filter((path) => rules.every((each) => each.get(path)?.every(isHarmless) ?? true)));
}

/**
 * The files that a checkout would write again with the same bytes and mode. It is not enough that git finds no change:
 * a filter can hide one, and git knows few modes. So a file must be untouched since it was checked out, or be compared.
 */
export async function findUnchanged(git: Git, checkout: TrashedCheckout): Promise<string[]> {
  const { index, differences, own, checkedOut } = checkout;
  // Not the time between the two: a file that is moved here with its folder keeps its change time.
  const spans = compact([checkedOut, checkedOut?.spare]).map(({ fromMs, toMs }) => ({
    fromMs: fromMs - CLOCK_LAG_MS,
    toMs,
  }));
  const outside = checkedOut && (await findChangedOutside(git.cwd, spans, dirname(git.cwd)));
  const gone = differences.filter(({ status }) => status !== 'M');
  const excluded = new Set([...pathsOf(gone), ...pathsOf(index.marked), ...index.submodules]);
  const touched = new Set([...own, ...pathsOf(differences), ...(outside ?? [])]);
  const ruled = [...touched].filter((path) => basename(path) === ATTRIBUTES).map(dirname);
  const hasNewRules = ruled.includes('.') || index.paths.some(withinAny(ruled));
  // Git passes in silence over the files of a folder that has become a link to itself.
  const isTouched = withinAny([...touched]);
  const untouched: string[] = [];
  const others: { path: string; entry: Entry }[] = [];
  for (const [at, path] of index.paths.entries()) {
    if (excluded.has(path)) continue;
    if (outside && !hasNewRules && !isTouched(path)) untouched.push(path);
    else others.push({ path, entry: index.entryAt(at) });
  }

  const found = await statAll(git.cwd, pathsOf(others));
  const doubtful = others.flatMap((file, at) => {
    const stats = found[at];
    return stats?.isFile() && hasUsualMode(stats, file.entry.mode.endsWith('755')) ? { ...file, stats } : [];
  });
  if (sumBy(doubtful, ({ stats }) => stats.blocks * BLOCK_BYTES) < MIN_COMPARED_BYTES) return untouched;

  const plain = await unconverted(git, pathsOf(doubtful));
  const compared = doubtful.filter(({ path }) => plain.has(path));
  const ids = await rawIdsOf(git, pathsOf(compared));
  return [...untouched, ...pathsOf(compared.filter(({ entry }, at) => entry.id === ids[at]))];
}
