import { type Git, gitFailure, splitFields } from './git.ts';

export interface MergedTree {
  tree: string;
  conflicts?: string[];
}

/** How a conflict's path ends when git has moved a file out of the way of a folder or a link. */
export const MOVED_ASIDE = /~[0-9a-f]{40,}$/;

/** The conflicts' paths as the user knows them. */
export function plainPaths(conflicts: string[]): string[] {
  return [...new Set(conflicts.map((path) => path.replace(MOVED_ASIDE, '')))];
}

const MERGE_TREE = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z'];

/** A real merge of two commits that touches no index, file or ref. */
export async function mergeTrees(git: Git, ours: string, theirs: string): Promise<MergedTree> {
  const args = [...MERGE_TREE, ours, theirs];
  const result = await git.attempt(args);
  const [tree, ...conflicts] = splitFields(result.stdout);
  // A bad commit exits 1 as a conflict does, but prints no tree.
  if (!tree || (result.exitCode !== 0 && result.exitCode !== 1)) throw gitFailure(args, result);
  return result.exitCode === 0 ? { tree } : { tree, conflicts };
}

/** The same for several pairs of commit ids, in one process. Gives nothing if any fails, or before git 2.39. */
export async function mergeTreesAtOnce(git: Git, pairs: [string, string][]): Promise<MergedTree[] | undefined> {
  const input = pairs.map((pair) => `${pair.join(' ')}\n`).join('');
  const { exitCode, stdout } = await git.attempt([...MERGE_TREE, '--stdin'], { input });
  const records = stdout.split('\0\0').slice(0, -1);
  if (exitCode !== 0 || records.length !== pairs.length) return undefined;
  return records
    .map(splitFields)
    .map(([isClean, tree = '', ...conflicts]) => (isClean === '1' ? { tree } : { tree, conflicts }));
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return git.run(['rev-parse', '--verify', `${commit}^{tree}`]);
}

export function changedFiles(git: Git, from: string, to: string, ...options: string[]): Promise<string[]> {
  return git.fields(['diff-tree', '-r', '-z', '--name-only', ...options, from, to, '--']);
}
