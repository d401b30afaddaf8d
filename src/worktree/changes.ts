import { copyFile, mkdir, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { exists, isWithin, orAbsent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import type { Project } from '../base/project.ts';
import { walk } from '../base/walk.ts';
import type { Git } from '../git/git.ts';
import { adminDir } from './admin.ts';
import { placeholdersAmong, stagedPlaceholders } from './placeholders.ts';
import type { Worktree } from './records.ts';
import type { Repository } from './repository.ts';
import { borrowedPaths, pathsThatNeverLand } from './setup/links.ts';

export interface Edit {
  path: string;
  /** There is no tracked file at this path any more. */
  deleted: boolean;
  unmerged: boolean;
  /** The file differs from the index. */
  unstaged: boolean;
  /** Marked assume-unchanged or skip-worktree, so that `git add` passes over it. */
  hidden?: boolean;
  /** For a submodule: whether the files inside it differ from its own HEAD. */
  submodule?: { dirty: boolean };
}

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

export async function readChanges(git: Git, withIgnored = false, config: string[] = []): Promise<Changes> {
  const changes: Changes = { branch: null, edited: [], untracked: [], ignored: [] };
  for (const entry of await git.fields([
    ...config,
    ...STATUS,
    ...SHOW_ALL,
    `--ignored=${withIgnored ? 'matching' : 'no'}`,
  ])) {
    const fields = entry.split(' ');
    const [kind, second = '', third = ''] = fields;
    if (kind === '?') changes.untracked.push(entry.slice(2));
    else if (kind === '!') changes.ignored.push(entry.slice(2));
    else if (second === 'branch.oid' && third !== '(initial)') changes.head = third;
    else if (second === 'branch.head' && third !== '(detached)') changes.branch = third;
    else if (kind !== '#') {
      changes.edited.push({
        path: fields.slice(kind === 'u' ? 10 : 8).join(' '),
        deleted: second.includes('D'),
        unmerged: kind === 'u',
        unstaged: !second.endsWith('.'),
        submodule: third.startsWith('S') ? { dirty: /[MU]/.test(third) } : undefined,
      });
    }
  }
  return changes;
}

/**
 * What we took from the main checkout is no one's change, and nor is a sandbox's placeholder. An edited copy counts as
 * ignored, whatever git says.
 */
export async function withoutBorrowed(changes: Changes, worktree: Worktree): Promise<Changes> {
  const placeholders = await placeholdersAmong(worktree.path, [...changes.untracked, ...changes.ignored]);
  const borrowed = [...(await borrowedPaths(worktree)), ...placeholders];
  const isOwn = (path: string): boolean => !borrowed.some((top) => isWithin(path, top));
  const { edited, untracked } = changes;
  // Git names an ignored folder as a whole, though it may hold nothing but our links.
  const holdsOwn = async (entry: string): Promise<boolean> => {
    if (!borrowed.some((path) => path.startsWith(entry)) || !entry.endsWith('/')) return isOwn(entry);
    for await (const { path, stats } of walk(worktree.path, entry))
      if (!stats.isDirectory() && isOwn(path)) return true;
    return false;
  };
  const ignored: string[] = [];
  for (const entry of changes.ignored) if (await holdsOwn(entry)) ignored.push(entry);
  const isCopy = (path: string): boolean => Object.hasOwn(worktree.copies, path);
  return {
    ...changes,
    edited: edited.filter(({ path }) => isOwn(path)),
    untracked: untracked.filter((path) => isOwn(path) && !isCopy(path)),
    ignored: [...ignored, ...untracked.filter((path) => isOwn(path) && isCopy(path))],
  };
}

export function scratchFolder(project: Project): string {
  return join(project.stateDir, 'scratch');
}

type IndexUse<T> = (git: Git, indexFile: string) => Promise<T>;

/** Runs git against an index of our own, which starts empty. */
export async function withScratchIndex<T>(project: Project, git: Git, use: IndexUse<T>): Promise<T> {
  const file = join(scratchFolder(project), newId());
  await mkdir(scratchFolder(project), { recursive: true });
  try {
    return await use(git.with({ GIT_INDEX_FILE: file }), file);
  } finally {
    await rm(file, { force: true });
  }
}

/** Runs git in a worktree against a copy of its index, so that the agent's own is never locked or changed. */
export function withIndexCopy<T>(
  { project, git }: Repository,
  worktree: Worktree,
  use: IndexUse<T>,
  inWorktree: Git = git.at(worktree.path),
): Promise<T> {
  return withCopyOfIndex(project, inWorktree, join(adminDir(project, worktree), 'index'), use);
}

export function withCopyOfIndex<T>(project: Project, git: Git, original: string, use: IndexUse<T>): Promise<T> {
  return withScratchIndex(project, git, async (scratch, copy) => {
    const times = await orAbsent(stat(original));
    if (times) {
      await copyFile(original, copy);
      // Git rereads a file that is as new as the index. A copy with a fresh time would hide a quick edit.
      await utimes(copy, times.atime, Math.floor(times.mtimeMs / 1000));
    }
    return use(scratch, copy);
  });
}

/** Settings that have git see modes and letter case wherever the disk keeps them. Our `.git` file is the probe. */
async function asTheDiskIs(checkout: string): Promise<string[]> {
  const keepsModes = ((await stat(join(checkout, '.git'))).mode & 0o100) === 0;
  const keepsCase = !(await exists(join(checkout, '.GIT')));
  return [...(keepsModes ? ['-c', 'core.fileMode=true'] : []), ...(keepsCase ? ['-c', 'core.ignoreCase=false'] : [])];
}

/** Like `readChanges`, but also finds edits to files that are marked assume-unchanged or skip-worktree. */
export function readAllChanges(repository: Repository, worktree: Worktree): Promise<Changes> {
  return withIndexCopy(repository, worktree, async (git) => {
    const hidden: string[] = [];
    for (const entry of await git.fields(['ls-files', '-z', '-v'])) {
      const path = entry.slice(2);
      // A skip-worktree file that is absent is just outside a sparse checkout.
      if (entry.startsWith('h') || (/^s/i.test(entry) && (await exists(join(worktree.path, path))))) hidden.push(path);
    }
    for (const flag of hidden.length > 0 ? ['--no-assume-unchanged', '--no-skip-worktree'] : []) {
      await git.run(['update-index', flag, '-z', '--stdin'], { input: hidden.join('\0') });
    }
    const changes = await readChanges(git, true, await asTheDiskIs(worktree.path));
    for (const edit of changes.edited) edit.hidden = edit.unstaged && hidden.includes(edit.path);
    return withoutBorrowed(changes, worktree);
  });
}

/** The worktree's files as a tree: what `git add -A` would stage, less our links and copies, and placeholders. */
export function snapshotTree(repository: Repository, worktree: Worktree): Promise<string> {
  return withIndexCopy(repository, worktree, async (git) => {
    const borrowed = await pathsThatNeverLand(git, worktree);
    // Without --sparse, git leaves out a new file that lies outside a sparse checkout's folders.
    await git.run(['add', '--all', '--sparse']);
    const input = [...borrowed, ...(await stagedPlaceholders(git))].join('\0');
    // Even if they were committed: in the main checkout, a link would replace its file with a link to itself.
    const unstage = ['rm', '-r', '--cached', '--force', '--quiet', '--sparse', '--ignore-unmatch'];
    if (input)
      await git.run(['--literal-pathspecs', ...unstage, '--pathspec-from-file=-', '--pathspec-file-nul'], { input });
    return git.run(['write-tree']);
  });
}
