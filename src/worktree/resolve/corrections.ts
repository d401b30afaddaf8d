// Git merges by lines. Without any conflict, it may keep an entry or a dependency twice, or put an entry into a release
// that was cut meanwhile. Whether it does depends only on how far apart the two sides' lines happen to be.

import { difference, isEqual } from 'es-toolkit';
import { fromBytes } from '../../base/bytes.ts';
import { readBlobs } from '../../git/blobs.ts';
import { diffTrees, type Entry, type MergedTree } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { contentsOfChangelog } from './changelog.ts';
import { contentsOfManifest } from './dependencies.ts';
import { kindOf, MAX_TEXT_BYTES, type Plan, planResolution } from './plan.ts';

/** The files that git has merged without a conflict, but wrongly. Mere order and layout are left as git has them. */
export async function planCorrections(repository: Repository, merged: MergedTree): Promise<Plan['texts']> {
  const { tree, byLines, conflicts = [] } = merged;
  const paths = difference(byLines?.paths ?? [], conflicts).filter(
    (path) => (kindOf(path) ?? 'lockfile') !== 'lockfile',
  );
  if (!byLines || paths.length === 0) return [];
  const { git } = repository;
  const [base, ...otherBases] = await git.lines(['merge-base', '--all', byLines.ours, byLines.theirs]);
  if (!base || otherBases.length > 0) return [];

  const changesIn = async (side: string): Promise<Map<string, Record<'before' | 'after', Entry>>> =>
    new Map((await diffTrees(git, base, side)).map((change) => [change.path, change]));
  const [ours, theirs, gits] = await Promise.all([changesIn(byLines.ours), changesIn(byLines.theirs), changesIn(tree)]);
  const stages = new Map(
    paths.map((path) => [
      path,
      { base: ours.get(path)?.before, ours: ours.get(path)?.after, theirs: theirs.get(path)?.after },
    ]),
  );
  const { texts } = await planResolution(repository, { tree, conflicts: paths, stages });
  const idAt = (path: string): string => gits.get(path)?.after.id ?? '';
  const blobs = await readBlobs(
    git,
    texts.map(({ path }) => idAt(path)),
    2 * MAX_TEXT_BYTES,
  );
  return texts.filter(({ path, kind, text }) => {
    const contentsOf = (each: string): string[] =>
      kind === 'changelog' ? contentsOfChangelog(path, each) : contentsOfManifest(each);
    const blob = blobs.get(idAt(path));
    return blob && !isEqual(contentsOf(text).sort(), contentsOf(fromBytes(blob)).sort());
  });
}
