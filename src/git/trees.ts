import { chunk, difference, uniq } from 'es-toolkit';
import { type Git, type GitOptions, gitFailure, lineInput, splitFields } from './git.ts';

const STAGES = ['base', 'ours', 'theirs'] as const;

/** The versions of a file in conflict. A side that has no such file has none. */
export type Stages = Partial<Record<(typeof STAGES)[number], Entry>>;

export interface MergedTree {
  tree: string;
  conflicts?: string[];
  /** By the conflicts' paths. */
  stages?: Map<string, Stages>;
  /** The two commits, and the files that both have changed, which git has merged line by line. */
  byLines?: { ours: string; theirs: string; paths: string[] };
}

/** How a conflict's path ends when git has moved a file out of the way of a folder or a link. */
export const MOVED_ASIDE = /~[0-9a-f]{40,}$/;

/** The conflicts' paths as the user knows them. */
export function plainPaths(conflicts: string[]): string[] {
  return uniq(conflicts.map((path) => path.replace(MOVED_ASIDE, '')));
}

const MERGE_TREE = ['merge-tree', '--write-tree', '-z'];

function conflicted(tree: string, rows: string[]): MergedTree {
  const stages = new Map<string, Stages>();
  for (const row of rows) {
    const path = row.slice(row.indexOf('\t') + 1);
    const [mode = '', id = '', stage] = row.split(/[ \t]/, 3);
    stages.set(path, { ...stages.get(path), [STAGES[Number(stage) - 1] ?? 'base']: { mode, id } });
  }
  return { tree, conflicts: [...stages.keys()], stages };
}

/** A real merge of two commits that touches no index, file or ref. */
export async function mergeTrees(git: Git, ours: string, theirs: string): Promise<MergedTree> {
  const args = [...MERGE_TREE, '--messages', ours, theirs];
  const result = await git.attempt(args);
  const [[tree, ...rows] = [], messages = []] = result.stdout.split('\0\0').map(splitFields);
  // A bad commit exits 1 as a conflict does, but prints no tree.
  if (!tree || (result.exitCode !== 0 && result.exitCode !== 1)) throw gitFailure(args, result);
  // A message is a count of paths, those paths, its type and its text.
  const paths = messages.filter((_, at) => messages[at - 1] === '1' && messages[at + 1] === 'Auto-merging');
  return { ...(result.exitCode === 0 ? { tree } : conflicted(tree, rows)), byLines: { ours, theirs, paths } };
}

/** The same for several pairs of commit ids, in one process. Gives nothing if any fails, or before git 2.39. */
export async function mergeTreesAtOnce(git: Git, pairs: [string, string][]): Promise<MergedTree[] | undefined> {
  const input = lineInput(pairs.map((pair) => pair.join(' ')));
  const { exitCode, stdout } = await git.attempt([...MERGE_TREE, '--no-messages', '--stdin'], input);
  const records = stdout.split('\0\0').slice(0, -1);
  if (exitCode !== 0 || records.length !== pairs.length) return undefined;
  return records
    .map(splitFields)
    .map(([isClean, tree = '', ...rows]) => (isClean === '1' ? { tree } : conflicted(tree, rows)));
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return git.idOf(`${commit}^{tree}`);
}

export function changedFiles(git: Git, from: string, to: string, ...options: string[]): Promise<string[]> {
  return git.fields(['diff-tree', '-r', '-z', '--name-only', '--ignore-submodules=none', ...options, from, to, '--']);
}

export function filesIn(git: Git, commit: string): Promise<string[]> {
  return git.fields(['ls-tree', '-r', '-z', '--name-only', commit]);
}

/** Those of these paths that a commit does not have. */
export async function lackedBy(git: Git, commit: string | undefined, paths: string[]): Promise<string[]> {
  return commit && paths.length > 0 ? difference(paths, await filesIn(git, commit)) : paths;
}

export const GITLINK_MODE = '160000';

/** A file in a tree or an index. Where there is none, the mode is all zeros. */
export interface Entry {
  mode: string;
  id: string;
}

export type PathEntry = [path: string, entry: Entry];

export interface Difference {
  path: string;
  /** Git's letter, such as A or U. */
  status: string;
  before: Entry;
  after: Entry;
}

export function pathsOf(files: readonly { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

/** Git wants an id of the repository's length even for no file, so give any. */
export function absentLike(id: string): Entry {
  return { mode: '0', id: '0'.repeat(id.length) };
}

export function absentEntries(paths: string[], like: string): PathEntry[] {
  return paths.map((path) => [path, absentLike(like)]);
}

export function isAbsent({ mode }: Entry): boolean {
  return Number(mode) === 0;
}

/** `command` is diff-tree or diff-index, with what it compares. */
export async function readDifferences(git: Git, command: string[], options?: GitOptions): Promise<Difference[]> {
  const raw = ['-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none'];
  const fields = await git.fields([...command.toSpliced(1, 0, ...raw), '--'], options);
  return chunk(fields, 2).map(([change = '', path = '']) => {
    const [oldMode = '', mode = '', oldId = '', id = '', status = ''] = change.slice(1).split(' ');
    return { path, status, before: { mode: oldMode, id: oldId }, after: { mode, id } };
  });
}

export function diffTrees(git: Git, from: string, to: string): Promise<Difference[]> {
  return readDifferences(git, ['diff-tree', from, to]);
}

/** How the index differs from a commit or a tree. */
export function diffIndex(git: Git, from: string): Promise<Difference[]> {
  return readDifferences(git, ['diff-index', '--cached', from]);
}

/** How each commit differs from each of its parents. */
export function diffCommits(git: Git, commits: string[], ...options: string[]): Promise<Difference[]> {
  return readDifferences(git, ['diff-tree', '--stdin', '--no-commit-id', '-m', ...options], lineInput(commits));
}
