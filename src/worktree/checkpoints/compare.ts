import { withinAny } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { mergeFrom } from '../../git/commits.ts';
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

/** Two trees for git to compare. They hold only these files, so a large project costs no more than a small one. */
export function treesOf(project: Project, git: Git, differences: Difference[]): Promise<[string, string]> {
  const treeOf = (side: 'before' | 'after'): Promise<string> =>
    withScratchIndex(project, git, async (index) => {
      const present = differences.filter((each) => !isAbsent(each[side]));
      await setEntries(
        index,
        present.map((each): PathEntry => [each.path, each[side]]),
      );
      return writeTree(index);
    });
  return Promise.all([treeOf('before'), treeOf('after')]);
}

/** Takes out of some differences the `others` that they include. A file in which the two are tangled stays whole. */
export async function withoutOthers(
  project: Project,
  git: Git,
  differences: Difference[],
  others: Difference[],
): Promise<Difference[]> {
  const paths = new Set(pathsOf(differences));
  const included = others.filter(({ path }) => paths.has(path));
  if (included.length === 0) return differences;
  const [[ours], [base, theirs]] = await Promise.all([
    treesOf(project, git, differences),
    treesOf(project, git, included),
  ]);
  const { tree, conflicts = [] } = await mergeFrom(git, base, ours, theirs);
  const merged = byPath((await diffTrees(git, ours, tree)).filter(({ path }) => !conflicts.includes(path)));
  return differences.map((each) => ({ ...each, before: merged.get(each.path)?.after ?? each.before }));
}
