import { createHash } from 'node:crypto';
import { asBytes } from '../base/bytes.ts';
import { nonEmptyLines } from '../base/text.ts';
import { type Git, type GitOptions, gitFailure, splitFields } from './git.ts';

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
  return git.fields(['diff-tree', '-r', '-z', '--name-only', '--ignore-submodules=none', ...options, from, to, '--']);
}

/** Those of these paths that a commit does not have. */
export async function lackedBy(git: Git, commit: string | undefined, paths: string[]): Promise<string[]> {
  if (!commit || paths.length === 0) return paths;
  const had = new Set(await git.fields(['ls-tree', '-r', '-z', '--name-only', commit]));
  return paths.filter((path) => !had.has(path));
}

export const GITLINK_MODE = '160000';

/** A file in a tree or an index. Where there is none, the mode is all zeros. */
export interface Entry {
  mode: string;
  id: string;
}

export interface Difference {
  path: string;
  /** Git's letter, such as A or U. */
  status: string;
  before: Entry;
  after: Entry;
}

/** Git wants an id of the repository's length even for no file, so give any. */
export function absentLike(id: string): Entry {
  return { mode: '0', id: '0'.repeat(id.length) };
}

export function isAbsent({ mode }: Entry): boolean {
  return Number(mode) === 0;
}

/** `command` is diff-tree or diff-index, with what it compares. */
export async function readDifferences(
  git: Git,
  [command = '', ...args]: string[],
  options?: GitOptions,
): Promise<Difference[]> {
  const fields = await git.fields(
    [command, '-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none', ...args, '--'],
    options,
  );
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode = '', mode = '', oldId = '', id = '', status = ''] = fields[2 * index]?.slice(1).split(' ') ?? [];
    return { path: fields[2 * index + 1] ?? '', status, before: { mode: oldMode, id: oldId }, after: { mode, id } };
  });
}

/** The content of each blob, by its id. Those larger than `maxBytes` are left out. */
export async function readBlobs(git: Git, ids: string[], maxBytes: number): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const ask = (how: string, about: string[]): Promise<string> =>
    about.length === 0 ? Promise.resolve('') : git.run(['cat-file', how], { input: `${about.join('\n')}\n` });
  const rows = nonEmptyLines(await ask('--batch-check', [...new Set(ids)])).map((row) => row.split(' '));
  const small = rows.filter(([, type, size]) => type === 'blob' && Number(size) <= maxBytes);
  const output = Buffer.from(
    asBytes(
      await ask(
        '--batch',
        small.map(([id = '']) => id),
      ),
    ),
  );
  let at = 0;
  for (const [id = '', , size] of small) {
    const start = output.indexOf('\n', at) + 1;
    at = start + Number(size) + 1;
    blobs.set(id, output.subarray(start, at - 1));
  }
  return blobs;
}

/** The id that these bytes have as a blob, in a repository whose ids are `like` this one. */
export function blobId(bytes: Buffer, like: string): string {
  return createHash(like.length > 40 ? 'sha256' : 'sha1')
    .update(`blob ${bytes.length}\0`)
    .update(bytes)
    .digest('hex');
}

/** By SHA-1 or SHA-256. */
export function isEmptyBlob(id: string): boolean {
  return id.startsWith('e69de29bb2d1d6434b8b') || id.startsWith('473a0f4c3be8a93681a2');
}
