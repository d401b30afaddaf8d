import type { Stats } from 'node:fs';
import { lstat, readdir, readFile } from 'node:fs/promises';
import { sep } from 'node:path';
import { errnoOf } from './errors.ts';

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
  return orAbsent(readFile(path, 'utf8'));
}

export function statIfPresent(path: string): Promise<Stats | undefined> {
  return orAbsent(lstat(path));
}

export async function listIfPresent(folder: string): Promise<string[]> {
  return (await orAbsent(readdir(folder))) ?? [];
}

export async function exists(path: string): Promise<boolean> {
  return (await statIfPresent(path)) !== undefined;
}

/** Whether `path` is `folder` or lies under it. Both must be absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
