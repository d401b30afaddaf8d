import type { Git } from './git.ts';
import { BOOKKEEPING } from './pins.ts';
import { mergeTrees, treeOf } from './trees.ts';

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
    const merged = await mergeTrees(git, target, tip);
    if (!merged.conflicts && merged.tree === targetTree) return 'certainly';
    const whole = await git
      .with(BOOKKEEPING)
      .run(['commit-tree', '--no-gpg-sign', '-p', base, tree], { input: 'As one\n' });
    if ((await git.run(['cherry', target, whole])).startsWith('-')) verdict = 'probably';
  }
  return verdict;
}
