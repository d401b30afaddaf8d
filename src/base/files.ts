import { accessSync, constants, type Stats } from 'node:fs';
import { lstat, readdir, readFile } from 'node:fs/promises';
import { sep } from 'node:path';
import { asBytes, fromBytes } from './bytes.ts';
import { errnoOf, unlessFailing } from './errors.ts';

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

export interface Span {
  fromMs: number;
  toMs: number;
}

/** The times that files written since `fromMs` can bear. `Date.now()` rounds down, and their stamps do not. */
export function writtenSince(fromMs: number): Span {
  return { fromMs, toMs: Date.now() + 1 };
}

export async function listIfPresent(folder: string): Promise<string[]> {
  return (await orAbsent(readdir(asBytes(folder), 'buffer')))?.map(fromBytes) ?? [];
}

export async function exists(path: string): Promise<boolean> {
  return (await statIfPresent(path)) !== undefined;
}

export function isReadable(path: string): boolean {
  return unlessFailing(() => accessSync(asBytes(path), constants.R_OK) ?? true) ?? false;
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

/** Git lists a folder with a slash at its end, which given to the file system would reach through a link. */
export function withoutSlash(entry: string): string {
  return entry.replace(/\/$/, '');
}
