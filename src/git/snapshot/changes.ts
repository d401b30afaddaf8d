import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { chunk, difference, intersection } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { exists, foldersOf, orAbsent } from '../../base/files.ts';
import { statAll } from '../../os/bulk-files.ts';
import { blobId, rawIdsOf, readBlobs, readSmallFile } from '../blobs.ts';
import { type Git, nulInput, splitFields } from '../git.ts';
import { type Index, NO_SIDE_EFFECTS } from '../index-file.ts';
import { type Entry, GITLINK_MODE, isAbsent, pathsOf } from '../trees.ts';

export interface Edit {
  path: string;
  /** There is no tracked file at this path any more. */
  deleted: boolean;
  unmerged: boolean;
  /** The file differs from the index. */
  unstaged: boolean;
  /** As HEAD has it, and as the index does. For a conflict, both are our side's. */
  committed: Entry;
  staged: Entry;
  /** Marked assume-unchanged or skip-worktree, so that `git add` passes over it. */
  hidden?: boolean;
  /** For a submodule: whether the files inside it differ from its own HEAD, and whether that is not the recorded commit. */
  submodule?: { dirty: boolean; moved: boolean };
}

type Staged = Pick<Edit, 'path' | 'committed' | 'staged'>;

export interface Changes {
  /** Undefined on a branch with no commits. */
  head?: string;
  branch: string | null;
  edited: Edit[];
  /** A nested repository is one entry that ends in a slash. */
  untracked: string[];
  ignored: string[];
}

/** Every choice is spelled out, so that none of the user's settings can hide a change. */
const STATUS = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];
const SHOW_ALL = ['--untracked-files=all', '--ignore-submodules=none'];
/** Git matches every path against each of them. */
const MAX_PATHSPECS = 30;

export function isDirty({ edited, untracked }: Changes): boolean {
  return edited.length + untracked.length > 0;
}

export function isStaged({ committed, staged }: Edit): boolean {
  return committed.id !== staged.id || committed.mode !== staged.mode;
}

export function unmergedPaths({ edited }: Changes): string[] {
  return pathsOf(edited.filter(({ unmerged }) => unmerged));
}

function parseEdit(fields: string[]): Edit {
  const [kind, letters = '', submodule = ''] = fields;
  const entryAt = (mode: number, id: number): Entry => ({ mode: fields[mode] ?? '', id: fields[id] ?? '' });
  const unmerged = kind === 'u';
  return {
    path: fields.slice(unmerged ? 10 : 8).join(' '),
    // "DA" is a file that was taken out of git, and is meant to be added again.
    deleted: letters.includes('D') && letters !== 'DA',
    unmerged,
    unstaged: !letters.endsWith('.'),
    committed: unmerged ? entryAt(4, 8) : entryAt(3, 6),
    staged: unmerged ? entryAt(4, 8) : entryAt(4, 7),
    submodule: submodule[0] === 'S' ? { dirty: /[MU]/.test(submodule), moved: submodule.includes('C') } : undefined,
  };
}

export async function readChanges(git: Git, withIgnored = false, config: string[] = []): Promise<Changes> {
  const changes: Changes = { branch: null, edited: [], untracked: [], ignored: [] };
  const rewritten: Edit[] = [];
  const ignored = `--ignored=${withIgnored ? 'matching' : 'no'}`;
  for (const entry of await git.fields([...config, ...STATUS, ...SHOW_ALL, ignored])) {
    if (entry.startsWith('?') || entry.startsWith('!')) {
      changes[entry.startsWith('?') ? 'untracked' : 'ignored'].push(entry.slice(2));
      continue;
    }
    const fields = entry.split(' ');
    const [kind, second = '', third = '', , indexMode, fileMode] = fields;
    if (second === 'branch.oid' && third !== '(initial)') changes.head = third;
    if (second === 'branch.head' && third !== '(detached)') changes.branch = third;
    if (kind === '#') continue;
    const edit = parseEdit(fields);
    changes.edited.push(edit);
    if (kind === '1' && second.endsWith('M') && indexMode === fileMode && indexMode?.startsWith('100'))
      rewritten.push(edit);
  }
  if (withIgnored) changes.ignored.push(...(await ignoredInPlaceOfFiles(git.about([]), changes)));
  for (const edit of await withSameBytes(git.about([]), rewritten)) edit.unstaged = false;
  return { ...changes, edited: changes.edited.filter((edit) => edit.unstaged || isStaged(edit)) };
}

/** A whole status would also look at every tracked file, which in a large checkout is most of its time. */
export async function readUntracked(git: Git): Promise<Pick<Changes, 'untracked' | 'ignored'>> {
  const tops = await git.fields(['ls-files', '-z', '--others', '--directory']);
  if (tops.length === 0) return { untracked: [], ignored: [] };
  const { untracked, ignored } = await readChanges(tops.length > MAX_PATHSPECS ? git : git.about(tops), true);
  return { untracked, ignored };
}

/** Git's status says nothing of an ignored folder that has the name of a file in the index. */
async function ignoredInPlaceOfFiles(git: Git, { edited, untracked, ignored }: Changes): Promise<string[]> {
  const gone = pathsOf(edited.filter(({ deleted, staged }) => deleted && !isAbsent(staged)));
  const stats = await statAll(git.cwd, gone);
  const folders = gone.filter((_, at) => stats[at]?.isDirectory());
  if (folders.length === 0) return [];
  const unlisted = difference(folders, [...untracked, ...ignored].flatMap(foldersOf));
  if (unlisted.length === 0) return [];
  const files = await git.about(unlisted).fields(['ls-files', '-z', '--others', '--ignored', '--exclude-standard']);
  return intersection(unlisted, files.flatMap(foldersOf)).map((folder) => `${folder}/`);
}

/** Settings that have git see modes and letter case wherever the disk keeps them. Our `.git` file is the probe. */
async function asTheDiskIs(checkout: string): Promise<string[]> {
  const keepsModes = ((await stat(join(checkout, '.git'))).mode & 0o100) === 0;
  const keepsCase = !(await exists(join(checkout, '.GIT')));
  return [...(keepsModes ? ['-c', 'core.fileMode=true'] : []), ...(keepsCase ? ['-c', 'core.ignoreCase=false'] : [])];
}

/** The files whose edits git would not show. A skip-worktree file that is absent is just outside a sparse checkout. */
export async function markedAndPresent(checkout: string, { marked }: Pick<Index, 'marked'>): Promise<string[]> {
  const stats = await statAll(checkout, pathsOf(marked));
  return pathsOf(marked.filter(({ tag }, at) => tag === 'h' || (/s/i.test(tag) && stats[at])));
}

/**
 * Like `readChanges`, but also finds ignored files, and edits to those that are marked assume-unchanged or
 * skip-worktree. It changes the index, so give it a copy.
 */
export async function readAllChanges(git: Git, index: Pick<Index, 'marked'>): Promise<Changes> {
  const hidden = await markedAndPresent(git.cwd, index);
  for (const flag of ['--no-assume-unchanged', '--no-skip-worktree'])
    await git.runOn([...NO_SIDE_EFFECTS, 'update-index', flag], hidden);
  const changes = await readChanges(git, true, await asTheDiskIs(git.cwd));
  const isHidden = new Set(hidden);
  for (const edit of changes.edited) edit.hidden = edit.unstaged && isHidden.has(edit.path);
  return changes;
}

/** The files with a filter that were written after this time. It may hide their edits, as one does that strips a notebook's outputs. */
export async function filteredSince(git: Git, timeMs = 0): Promise<string[]> {
  const paths = await git.fields(['ls-files', '-z', '--', '.', ':(exclude,attr:!filter)']);
  const stats = await statAll(git.cwd, paths);
  return paths.filter((_, at) => stats[at]?.isFile() && stats[at].mtimeMs > timeMs);
}

/** The untracked folders that hold no tracked file, and the untracked files outside them. */
export function untrackedTops(git: Git): Promise<string[]> {
  return git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--directory']);
}

/** The topmost of these folders, which end in a slash, that holds a path. */
export function topmostAmong(folders: Set<string>, path: string): string | undefined {
  const found = foldersOf(path).find((folder) => folders.has(`${folder}/`));
  return found && `${found}/`;
}

/** Those of these entries that a checkout's rules would have git ignore. A folder ends in a slash. */
export async function ignoredAmong(git: Git, entries: string[]): Promise<string[]> {
  if (entries.length === 0) return [];
  // With its dot, no path is taken for a pathspec's magic.
  const input = nulInput(entries.map((entry) => `./${entry}`));
  const { stdout } = await git.attempt(['check-ignore', '-z', '--stdin'], input);
  return splitFields(stdout).map((path) => path.slice('./'.length));
}

const CONVERTING = ['text', 'eol', 'crlf', 'filter', 'ident', 'working-tree-encoding'];
const MAX_QUICK_CHECK_FILES = 8;
const MAX_QUICK_CHECK_BYTES = 64 * 1024;
const MAX_CONVERTED_BYTES = 8 * 1024 * 1024;
const MAX_STAGED_BYTES = 1024 * 1024;

/** The attributes that have git convert each of these files, where there are any. */
export async function conversionsOf(git: Git, paths: string[], ...options: string[]): Promise<Map<string, string[]>> {
  const output = await git.run(['check-attr', ...options, '-z', '--stdin', ...CONVERTING], nulInput(paths));
  const found = new Map<string, string[]>();
  for (const [path = '', name, value = ''] of chunk(output.split('\0').slice(0, -1), 3))
    if (!['unspecified', 'unset', 'auto'].includes(value))
      found.set(path, [...(found.get(path) ?? []), `${name}=${value}`]);
  return found;
}

/** Spares the usual status, with a few small edits, a git command. */
async function areSurelyChanged(checkout: string, edits: Edit[]): Promise<boolean> {
  if (edits.length > MAX_QUICK_CHECK_FILES) return false;
  for (const { path, staged } of edits) {
    const bytes = await readSmallFile(checkout, path, MAX_QUICK_CHECK_BYTES).catch(() => undefined);
    if (!bytes || bytes.includes('\r\n') || blobId(bytes, staged.id) === staged.id) return false;
  }
  return true;
}

/**
 * Of the files that git calls modified, those that are just as it checked them out. A file that was committed before
 * its attribute was, such as `text` or LFS's filter, would now be stored differently, though no one has changed it.
 */
async function withSameBytes(git: Git, edits: Edit[]): Promise<Edit[]> {
  if (await areSurelyChanged(git.cwd, edits)) return [];
  const conversions = await conversionsOf(git, pathsOf(edits));
  const converted = edits.filter(({ path }) => conversions.has(path));
  if (converted.length === 0) return [];
  const ids = await rawIdsOf(git, pathsOf(converted));
  const same = converted.filter(({ staged }, at) => staged.id === ids[at]);

  // A checkout evens out mixed line endings.
  const evened = difference(converted, same).filter(({ path }) => conversions.get(path)?.includes('eol=crlf'));
  const stagedIds = evened.map(({ staged }) => staged.id);
  const blobs = await readBlobs(git, stagedIds, MAX_CONVERTED_BYTES);
  for (const edit of evened) {
    const text = blobs.get(edit.staged.id)?.toString('latin1');
    if (!text?.includes('\r\n')) continue;
    const file = await orAbsent(readFile(asBytes(join(git.cwd, edit.path)), 'latin1'));
    if (file === text.replace(/\r?\n/g, '\r\n')) same.push(edit);
  }
  return same;
}

const linesOf = (bytes?: Buffer): string[] => bytes?.toString('latin1').split('\n') ?? [];

/**
 * Of the entries that differ from their files, those whose content is in neither HEAD nor the file, so that `git add`
 * would destroy it. A file that still has every line that was staged has only grown since.
 */
export async function onlyStaged(git: Git, entries: Staged[]): Promise<Staged[]> {
  const suspects = entries.filter(
    ({ staged, committed }) => !isAbsent(staged) && staged.mode !== GITLINK_MODE && staged.id !== committed.id,
  );
  const ids = suspects.flatMap(({ staged, committed }) => [staged.id, committed.id]);
  const blobs = await readBlobs(git, ids, MAX_STAGED_BYTES);
  const found: Staged[] = [];
  for (const edit of suspects) {
    const file = await readSmallFile(git.cwd, edit.path, MAX_STAGED_BYTES);
    const elsewhere = new Set(['', ...linesOf(file), ...linesOf(blobs.get(edit.committed.id))]);
    const staged = blobs.get(edit.staged.id);
    if (!staged || linesOf(staged).some((line) => !elsewhere.has(line) && !elsewhere.has(`${line}\r`)))
      found.push(edit);
  }
  return found;
}
