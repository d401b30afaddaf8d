import { constants, type Stats } from 'node:fs';
import { cp, lstat, mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { dirname, sep } from 'node:path';
import { run } from '../os/run.ts';
import { asBytes, fromBytes } from './bytes.ts';
import { errnoOf } from './errors.ts';

/** A smaller file is copied sooner than a program is started. */
const MIN_CLONED_BYTES = 1024 * 1024;

/** Only "it is not there" counts as absent; a path that we may not read is an error. */
export async function orAbsent<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function readIfPresent(path: string): Promise<string | undefined> {
  return orAbsent(readFile(asBytes(path), 'utf8'));
}

export function statIfPresent(path: string): Promise<Stats | undefined> {
  return orAbsent(lstat(asBytes(path)));
}

export async function listIfPresent(folder: string): Promise<string[]> {
  return (await orAbsent(readdir(asBytes(folder), 'buffer')))?.map(fromBytes) ?? [];
}

export async function exists(path: string): Promise<boolean> {
  return (await statIfPresent(path)) !== undefined;
}

/** Whether `path` is `folder` or lies under it. Both must be normalised, and relative to the same place if at all. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The folders above a relative path, the topmost first. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let at = path.indexOf('/'); at !== -1; at = path.indexOf('/', at + 1)) folders.push(path.slice(0, at));
  return folders;
}

/** A test for whether a relative path is one of these or lies under one. Its cost does not grow with their number. */
export function withinAny(entries: string[]): (path: string) => boolean {
  const tops = new Set(entries.map(withoutSlash));
  return (path) => tops.size > 0 && (tops.has(path) || foldersOf(path).some((folder) => tops.has(folder)));
}

/** A file that a person saved: UTF-8, or UTF-16 by its byte-order mark, which is dropped. Throws on anything else. */
export function decodeText(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** Node's copy does not clone on APFS. Leaves nothing behind if it fails, as it may on another file system. */
async function cloneOnMac(from: string, to: string): Promise<boolean> {
  // Into a folder that exists, cp would copy one level too deep.
  if (await exists(to)) return false;
  const stats = await lstat(from);
  if (!stats.isDirectory() && stats.size < MIN_CLONED_BYTES) return false;
  await mkdir(dirname(to), { recursive: true });
  const { code } = await run(['/bin/cp', '-cRPp', '--', from, to]);
  if (code !== 0) await rm(to, { recursive: true, force: true });
  return code === 0;
}

/** Keeps modes, times and links, and shares the blocks where the file system can. */
export async function copyTree(from: string, to: string): Promise<void> {
  if (process.platform === 'darwin' && (await cloneOnMac(from, to))) return;
  const filter = async (path: string): Promise<boolean> => {
    const stats = await lstat(path);
    return !stats.isSocket() && !stats.isFIFO();
  };
  return cp(from, to, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter,
  });
}

/** Git lists a folder with a slash at its end, which given to the file system would reach through a link. */
export function withoutSlash(entry: string): string {
  return entry.replace(/\/$/, '');
}
