import { BOOKKEEPING } from './commits.ts';
import type { Git } from './git.ts';
import { changedFiles, mergeTrees, treeOf } from './trees.ts';

/** A merge driver of the user's, such as one that always keeps "ours", can make any change look merged. */
async function mayHideChanges(git: Git, base: string, tip: string, target: string): Promise<boolean> {
  if ((await git.ask(['config', '--get-regexp', '^merge\\..*\\.driver$'])) === undefined) return false;
  const stillDifferent = new Set(await changedFiles(git, tip, target));
  return (await changedFiles(git, base, tip)).some((path) => stillDifferent.has(path));
}

/**
 * Whether commits that a target lacks have reached it all the same, by a squash. Only `certainly` may let them go: a
 * patch that matches could have been reverted since.
 */
export async function wasSquashed(git: Git, tip: string, targets: string[]): Promise<'certainly' | 'probably' | 'no'> {
  let verdict: 'probably' | 'no' = 'no';
  for (const target of new Set(targets)) {
    const base = await git.ask(['merge-base', target, tip]);
    if (!base || base === target) continue;
    const [tree, baseTree, targetTree] = await Promise.all([treeOf(git, tip), treeOf(git, base), treeOf(git, target)]);
    // Commits that change nothing in sum would pass any test of content.
    if (tree === baseTree) continue;
    // A merge that cannot even be tried, as with a broken driver, must not stand in the way of a discard.
    const merged = await mergeTrees(git, target, tip).catch(() => undefined);
    if (merged && !merged.conflicts && merged.tree === targetTree && !(await mayHideChanges(git, base, tip, target)))
      return 'certainly';
    const whole = await git
      .with(BOOKKEEPING)
      .run(['commit-tree', '--no-gpg-sign', '-p', base, tree], { input: 'As one\n' });
    if ((await git.run(['cherry', target, whole])).startsWith('-')) verdict = 'probably';
  }
  return verdict;
}
