// The guard is a process of its own that answers one question, so it reads without the cost of the thread pool.

import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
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

/** Linux gives up here, and macOS sooner. */
const MAX_LINKS = 40;

/** Its message ends the sentence "PATH cannot be resolved: …". */
export class Unresolvable extends Error {}

export interface Route {
  /** Where a write lands. It need not exist yet. */
  end: string;
  /** The links that the path itself names, in order; not those that their targets lead through. */
  links: string[];
}

export interface FollowOptions {
  /** A link at the end is itself what is meant, as for `rm`. */
  keepsLastLink?: boolean;
  /** Entries that will have been removed by then. */
  gone?: ReadonlySet<string>;
}

/** Joins without folding `..`, which after a link leads somewhere else. */
export function under(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** Walks an absolute path as the file system does. Folders that are missing are taken to be made on the way. */
export function follow(path: string, { keepsLastLink, gone }: FollowOptions = {}): Route {
  const links: string[] = [];
  let hops = 0;
  let isAtFile = false;

  const walk = (from: string, text: string, viaLink?: string): string => {
    const names = text.split('/');
    let here = isAbsolute(text) ? '/' : from;
    for (const [index, name] of names.entries()) {
      if (isAtFile) throw new Unresolvable('a part of it is a file');
      const next = join(here, name);
      const isGone = gone?.size && ancestorsOf(next).some((each) => gone.has(each));
      const stats = isGone ? undefined : lstatSync(next, { throwIfNoEntry: false });
      if (!stats && viaLink) throw new Unresolvable(`${viaLink} is a broken link`);
      if (!stats?.isSymbolicLink()) {
        // Where case is ignored, only this gives the spelling that other paths can be compared with.
        here = stats ? realpathSync.native(next) : next;
        isAtFile = stats !== undefined && !stats.isDirectory();
      } else if (keepsLastLink && !viaLink && index === names.length - 1) {
        here = next;
      } else {
        if (++hops > MAX_LINKS) throw new Unresolvable(`${next} is a link that loops`);
        if (!viaLink) links.push(next);
        here = walk(dirname(next), readlinkSync(next), next);
      }
    }
    return here;
  };

  if (path.includes('\0')) throw new Unresolvable('it holds a NUL character');
  try {
    return { end: walk('/', path), links };
  } catch (error) {
    const code = errnoOf(error);
    if (!code) throw error;
    throw new Unresolvable(`the file system answers ${code}`);
  }
}
