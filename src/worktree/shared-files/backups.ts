import { chmod, mkdir, readFile, realpath, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { filterAsync, uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin, listIfPresent, orAbsent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { walk } from '../../os/walk.ts';
import { DAY_MS } from '../remove/trash/expire.ts';
import type { Repository } from '../repository.ts';

// Earlier versions of the main checkout's files that a session can reach. Each is backups/PATH/TIME in the state folder.

/** A linked folder may hold an agent's whole history. */
const MAX_FILES_PER_LINK = 2000;
/** Locks, logs and editors' files come and go, which is no news. */
const WRITTEN_BY_PEOPLE = /\.(md|jsonc?|toml|ya?ml)$|^\.env/;
const MAX_VERSIONS = 20;
const MAX_FILE_BYTES = 4 * 1024 * 1024;

interface Backup {
  path: string;
  /** When each version that differs from the file as it is now was saved, the latest first. */
  versions: string[];
  isMissing: boolean;
}

function folderFor({ stateDir }: Project, path: string): string {
  return join(stateDir, 'backups', path);
}

/** `.git/` stands for git's folder, wherever that is. */
function placeOf({ root, commonDir }: Project, path: string): string {
  return path.startsWith('.git/') ? join(commonDir, path.slice('.git/'.length)) : join(root, path);
}

/** The latest first. */
async function versionFiles(project: Project, path: string): Promise<string[]> {
  const names = (await listIfPresent(folderFor(project, path))).filter((name) => /^\d{13}$/.test(name));
  names.sort().reverse();
  return names.map((name) => join(folderFor(project, path), name));
}

async function readNow(project: Project, path: string): Promise<{ bytes: Buffer; mode: number } | undefined> {
  const stats = await stat(placeOf(project, path)).catch(() => undefined);
  const bytes = stats?.isFile() && stats.size <= MAX_FILE_BYTES && (await orAbsent(readFile(placeOf(project, path))));
  return stats && bytes ? { bytes, mode: stats.mode } : undefined;
}

/** Saves a file as it is now. If that is a change, gives the text before and after it. */
export async function backUp(project: Project, path: string): Promise<{ before: string; after: string } | undefined> {
  const [now, files] = await Promise.all([readNow(project, path), versionFiles(project, path)]);
  // The folder's time says when the file was last seen, from which its versions expire.
  if (files.length > 0) await utimes(folderFor(project, path), new Date(), new Date());
  const last = files[0] === undefined ? undefined : await readFile(files[0]);
  if (!now || last?.equals(now.bytes)) return undefined;
  const time = Math.max(Date.now(), Number(basename(files[0] ?? '0')) + 1);
  await mkdir(folderFor(project, path), { recursive: true, mode: 0o700 });
  await replaceFile(join(folderFor(project, path), `${time}`), now.bytes, { mode: now.mode, fsync: false });
  for (const file of files.slice(MAX_VERSIONS - 1)) await rm(file, { force: true });
  return last && { before: last.toString(), after: now.bytes.toString() };
}

async function earlierVersions(project: Project, path: string): Promise<string[]> {
  const now = await readNow(project, path);
  return filterAsync(await versionFiles(project, path), async (file) => !now?.bytes.equals(await readFile(file)));
}

export async function listBackups(project: Project): Promise<Backup[]> {
  const backups: Backup[] = [];
  for await (const { path, stats } of walk(folderFor(project, ''), '')) {
    const files = stats.isDirectory() ? await earlierVersions(project, path) : [];
    if (files.length === 0) continue;
    const versions = files.map((file) => new Date(Number(basename(file))).toISOString());
    backups.push({ path, versions, isMissing: !(await orAbsent(stat(placeOf(project, path)))) });
  }
  return backups;
}

/** Puts back an earlier version of a file, or the files that are missing from a folder. What it replaces is saved too. */
export async function restoreBackup(project: Project, path: string, back = 1): Promise<string[]> {
  const known = await listBackups(project);
  const wanted = known.filter((each) => each.path === path || (each.isMissing && isWithin(each.path, path)));
  if (wanted.length === 0 || wanted.some(({ versions }) => versions.length < back)) {
    const what = wanted.length === 0 ? 'no earlier version' : `fewer than ${back} earlier versions`;
    throw new SpinneyError('no-backup', `Spinney has ${what} of ${path}.`, 'List what it has: spinney restore');
  }
  for (const each of wanted) {
    const [version = ''] = (await earlierVersions(project, each.path)).slice(back - 1);
    const [bytes, { mode }] = await Promise.all([readFile(version), stat(version)]);
    const place = placeOf(project, each.path);
    if (!each.isMissing && !(await readNow(project, each.path))) {
      const message = `${each.path} is now too large, or not a file, so it cannot be saved first.`;
      throw new SpinneyError('no-backup', message, 'Move it aside, then try again.');
    }
    await backUp(project, each.path);
    await mkdir(dirname(place), { recursive: true });
    // Not by a rename: it may be a link of the user's own.
    await writeFile(place, bytes);
    await chmod(place, mode);
  }
  return wanted.map((each) => each.path);
}

interface Scan {
  /** The folders that were entered, with links resolved. */
  folders: string[];
  /** The files that have been deleted since the last look, or replaced by something else altogether. */
  lost: string[];
}

/** Saves each version of the main checkout's files that worktrees link to, since a write there goes straight through. */
export class LinkedFiles {
  private stamps = new Map<string, string>();

  constructor(private readonly repository: Repository) {}

  get paths(): string[] {
    return uniq(this.repository.store.worktrees.flatMap(({ links }) => links));
  }

  /** Forgets the files that have been gone, or linked by no worktree, for this long. */
  async expire(days: number): Promise<void> {
    const { project } = this.repository;
    for await (const { path, stats } of walk(folderFor(project, ''), '')) {
      if (!stats.isDirectory() || this.stamps.has(path) || Date.now() - stats.mtimeMs <= days * DAY_MS) continue;
      for (const file of await versionFiles(project, path)) await rm(file, { force: true });
      // It may hold the folders of other files.
      await rmdir(folderFor(project, path)).catch(() => {});
    }
  }

  async look(): Promise<Scan> {
    const { project } = this.repository;
    const { paths } = this;
    const look: Scan = { folders: [], lost: [] };
    const stamps = new Map<string, string>();
    for (const link of paths) {
      const real = await realpath(join(project.root, link)).catch(() => undefined);
      let count = 0;
      for await (const { path, stats } of real ? walk(real, '', (folder) => basename(folder) !== 'node_modules') : []) {
        if (++count > MAX_FILES_PER_LINK) break;
        if (stats.isDirectory()) look.folders.push(join(real ?? '', path));
        else stamps.set(join(link, path), [stats.ino, stats.size, stats.mtimeMs].join());
      }
    }
    for (const [path, stamp] of stamps) {
      const change = this.stamps.get(path) !== stamp && (await backUp(project, path));
      if (change && this.stamps.has(path) && isReplaced(change.before, change.after)) look.lost.push(path);
    }
    const isLinked = (path: string): boolean => paths.some((link) => isWithin(path, link));
    for (const path of [...this.stamps.keys()].filter((each) => !stamps.has(each))) {
      await backUp(project, path);
      if (isLinked(path)) look.lost.push(path);
    }
    this.stamps = stamps;
    return { ...look, lost: look.lost.filter((path) => WRITTEN_BY_PEOPLE.test(basename(path))) };
  }
}

function isReplaced(before: string, after: string): boolean {
  const [old, kept] = [nonEmptyLines(before), new Set(nonEmptyLines(after))];
  return old.length > 0 && !old.some((line) => kept.has(line));
}
