import { readFile, readlink, symlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { union } from 'es-toolkit';
import ignore, { type Ignore } from 'ignore';
import { asBytes, fromBytes } from '../../base/bytes.ts';
import { decodeText } from '../../base/decode.ts';
import { SpinneyError, unlessFailing } from '../../base/errors.ts';
import { exists, isWithin, orAbsent, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { ignoredAmong } from '../../git/snapshot/changes.ts';
import { pathsOf } from '../../git/trees.ts';
import { type Entry, walk } from '../../os/walk.ts';
import type { Relocate } from '../environment/relocate.ts';
import type { Repository } from '../repository.ts';
import { ageCopies } from '../spare/age-copies.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import { type Worktree, withBrought } from '../store/records.ts';
import { canPlace, copyRelocated, fingerprintsOf, withUnwrittenCopies } from './copies.ts';

function matcher(patterns: string | string[]): Ignore {
  return ignore({ ignorecase: false }).add(patterns);
}

/** The patterns of a .worktreeinclude. */
export class IncludeList {
  private readonly files: Ignore;
  private readonly namedFolders: Ignore;

  private constructor(private readonly patterns: string[]) {
    this.files = matcher(patterns);
    // "certs/*.pem" names the folder "certs". A bare ".env" names none, and so stays out of node_modules.
    const segments = patterns
      .filter((pattern) => !pattern.startsWith('!'))
      .flatMap((pattern) => pattern.split('/').slice(0, -1));
    this.namedFolders = matcher(segments.filter((segment) => /[^*]/.test(segment)));
  }

  /** Undefined when there is no such file, or it has no patterns. */
  static async of(root: string): Promise<IncludeList | undefined> {
    const path = join(root, '.worktreeinclude');
    const bytes = await orAbsent(readFile(path));
    const text = bytes ? unlessFailing(() => decodeText(bytes)) : '';
    if (text === undefined)
      throw new SpinneyError('bad-settings', `${path} is not UTF-8 text.`, 'Save it as UTF-8, then try again.');
    const patterns = text.split(/\r\n?|\n/).filter((line) => line.trim() !== '' && !line.startsWith('#'));
    return patterns.length > 0 ? new IncludeList(patterns) : undefined;
  }

  /** A folder ends in a slash. */
  matches(path: string): boolean {
    return this.files.ignores(path);
  }

  /** Whether a line that starts with ! names it. */
  excludes(path: string): boolean {
    return this.files.test(path).unignored;
  }

  /** Whether an ignored entry of the main checkout matches, or is a folder worth looking into. */
  concerns(entry: string): boolean {
    if (this.matches(entry)) return true;
    return entry.endsWith('/') && (this.namedFolders.ignores(`${basename(entry)}/`) || this.leadsThrough(entry));
  }

  /** Whether a pattern's first segments spell out this folder, wildcards allowed. */
  private leadsThrough(folder: string): boolean {
    const depth = folder.split('/').length - 1;
    return this.patterns.some((pattern) => {
      const segments = pattern.replace(/^\//, '').split('/');
      const start = segments.slice(0, depth);
      return segments.length > depth && !start.includes('**') && matcher(`/${start.join('/')}/`).ignores(folder);
    });
  }
}

interface CopyPlan {
  from: string;
  to: string;
  /** Ignored files and folders of `from`. */
  entries: string[];
  wanted(path: string): boolean;
  /** Other checkouts, which are never entered. */
  offLimits: string[];
  relocate: Relocate;
}

export async function* filesToCopy({ from, wanted, offLimits }: CopyPlan, entries: string[]): AsyncGenerator<Entry> {
  const enters = (folder: string): boolean => !offLimits.includes(join(from, folder));
  for (const entry of entries) {
    for await (const { path, stats } of walk(from, withoutSlash(entry), enters)) {
      // A linked node_modules would have every install here change the main checkout's.
      const isCopyable = stats.isFile() || (stats.isSymbolicLink() && basename(path) !== 'node_modules');
      if (isCopyable && wanted(path)) yield { path, stats };
    }
  }
}

/** Copies a link of the main checkout's, so that it leads to the same place in the worktree, or outside both. */
async function copyLink(root: string, path: string, to: string, relocate: Relocate): Promise<void> {
  const target = fromBytes(await readlink(asBytes(join(root, path)), 'buffer'));
  const end = resolve(root, dirname(path), target);
  const staysInside = !isAbsolute(target) && !join(dirname(path), target).startsWith('../') && isWithin(end, root);
  await symlink(asBytes(staysInside ? target : relocate(end)), asBytes(to));
}

/** Each one with a record of its own is looked at for every status. */
const MAX_RECORDED_FILES = 200;

/** A large folder gets one record for all its files, if git ignores it. `files` are those of each entry. */
async function chooseRecords(git: Git, files: Map<string, Entry[]>): Promise<Record<'byFile' | 'byEntry', string[]>> {
  const byFile: string[][] = [];
  const large = new Map<string, string[]>();
  let count = 0;
  // The smallest first, since keys and settings are few.
  for (const [entry, each] of [...files].sort(([, one], [, other]) => one.length - other.length)) {
    const paths = pathsOf(each);
    count += paths.length;
    if (count <= MAX_RECORDED_FILES) byFile.push(paths);
    else large.set(entry, paths);
  }
  const byEntry = await ignoredAmong(git, [...large.keys()]);
  for (const entry of byEntry) large.delete(entry);
  return { byFile: [...byFile, ...large.values()].flat(), byEntry };
}

/** Copies what is wanted and not there yet. Returns how many files that was. */
export async function copyIgnored(
  repository: Repository,
  worktree: Worktree,
  plan: CopyPlan,
  signal: AbortSignal,
): Promise<number> {
  const lacking = new Map<string, Entry[]>();
  for (const entry of plan.entries) {
    const files: Entry[] = [];
    for await (const file of filesToCopy(plan, [entry])) {
      signal.throwIfAborted();
      if (!(await exists(join(plan.to, file.path)))) files.push(file);
    }
    lacking.set(entry, files);
  }
  const { byFile, byEntry } = await chooseRecords(repository.git.at(plan.to), lacking);
  const brought = union(worktree.brought, byEntry);
  await updateWorktree(repository, worktree, { copies: withUnwrittenCopies(worktree, byFile), brought });

  let copied = 0;
  try {
    for (const { path, stats } of [...lacking.values()].flat()) {
      signal.throwIfAborted();
      if (!(await canPlace(plan.to, path))) continue;
      const to = join(plan.to, path);
      if (stats.isSymbolicLink()) await copyLink(plan.from, path, to, plan.relocate);
      else await copyRelocated(join(plan.from, path), to, plan.relocate);
      await ageCopies(worktree, [path]);
      copied++;
    }
  } finally {
    const copies = { ...worktree.copies };
    for (const path of byFile) copies[path] = { ...(await fingerprintsOf(worktree, path)), original: null };
    await updateWorktree(repository, worktree, { copies, ...withBrought(worktree, byEntry) });
  }
  return copied;
}
