import { union } from 'es-toolkit';
import { withinAny } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import type { Git } from '../../git/git.ts';
import { setEntries, withScratchIndex, writeTree } from '../../git/index-file.ts';
import { type Difference, diffTrees, isAbsent, type PathEntry, pathsOf } from '../../git/trees.ts';
import { byPath, isSame, type Manifest } from './manifest.ts';

/** How the work in two manifests differs, as a review shows it. What either could not save is left out. */
export async function differencesBetween(git: Git, from: Manifest, to: Manifest): Promise<Difference[]> {
  const committed = byPath(from.git.head === to.git.head ? [] : await diffTrees(git, from.git.head, to.git.head));
  const [was, is] = [byPath(from.changes), byPath(to.changes)];
  const isLeftOut = withinAny(pathsOf([...from.leftOut, ...to.leftOut]));
  return [...new Set([...committed.keys(), ...was.keys(), ...is.keys()])].flatMap((path): Difference[] => {
    // If the commits do not differ in it, both sides have it as either one's HEAD does.
    const inBoth = (was.get(path) ?? is.get(path))?.before;
    const before = was.get(path)?.after ?? committed.get(path)?.before ?? inBoth;
    const after = is.get(path)?.after ?? committed.get(path)?.after ?? inBoth;
    if (!before || !after || isLeftOut(path)) return [];
    const isUnchanged = (isAbsent(before) && isAbsent(after)) || isSame(before, after);
    return isUnchanged ? [] : [{ path, status: 'M', before, after }];
  });
}

/** Two trees for git to compare. They hold only the files that differ, so a large project costs no more than a small one. */
export async function treesBetween(
  project: Project,
  git: Git,
  from: Manifest,
  to: Manifest,
): Promise<[string, string]> {
  const differences = await differencesBetween(git, from, to);
  const treeOf = (side: 'before' | 'after'): Promise<string> =>
    withScratchIndex(project, git, async (index) => {
      const entries = differences.map((each): PathEntry => [each.path, each[side]]);
      await setEntries(
        index,
        entries.filter(([, entry]) => !isAbsent(entry)),
      );
      return writeTree(index);
    });
  return Promise.all([treeOf('before'), treeOf('after')]);
}

/** What either could not save. */
export function leftOutOfEither(from: Manifest, to: Manifest): { path: string; reason: string }[] {
  return [...byPath(union(from.leftOut, to.leftOut)).values()].map(({ path, reason }) => ({ path, reason }));
}
