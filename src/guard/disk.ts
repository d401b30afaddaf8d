// The guard is a process of its own that answers one question, so it reads without the cost of the thread pool.

import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errnoOf, unlessFailing } from '../base/errors.ts';

function unlessAbsent<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function entryAt(path: string): Stats | undefined {
  return unlessFailing(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function isFolder(path: string): boolean {
  return unlessFailing(() => statSync(path).isDirectory()) ?? false;
}

/** Throws if the file is there and cannot be read, since a project that is half known must not be relied on. */
export function textAt(path: string): string | undefined {
  return unlessAbsent(() => readFileSync(path, 'utf8'));
}

export function namesIn(folder: string): string[] {
  return unlessAbsent(() => readdirSync(folder).sort()) ?? [];
}

/** Resolves the links in as much of a path as exists. */
export function realOrGiven(path: string): string {
  const real = unlessFailing(() => realpathSync.native(path));
  return real ?? (path === dirname(path) ? path : join(realOrGiven(dirname(path)), basename(path)));
}

/** Nearest first, from the path itself. */
export function ancestorsOf(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...ancestorsOf(dirname(path))];
}

/** The git folder that a checkout's `.git` is, or names. */
export function gitFolderOf(checkout: string): string | undefined {
  const entry = join(checkout, '.git');
  if (!entryAt(entry)) return undefined;
  if (isFolder(entry)) return realOrGiven(entry);
  const [, named] = /^gitdir: (.*\S)/s.exec(unlessFailing(() => textAt(entry)) ?? '') ?? [];
  return named && realOrGiven(resolve(checkout, named));
}

/** The top of the checkout that git would find from a resolved folder. */
export function checkoutAround(folder: string): string | undefined {
  return ancestorsOf(folder).find((each) => entryAt(join(each, '.git')));
}
