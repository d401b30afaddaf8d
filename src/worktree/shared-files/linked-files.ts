import { realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { uniq } from 'es-toolkit';
import { isWithin } from '../../base/files.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { walk } from '../../base/walk.ts';
import { DAY_MS } from '../remove/trash/expire.ts';
import type { Repository } from '../repository.ts';
import { backUp, expireBackups } from './backups.ts';

/** A linked folder may hold an agent's whole history. */
const MAX_FILES_PER_LINK = 2000;
/** Locks, logs and editors' files come and go, which is no news. */
const WRITTEN_BY_PEOPLE = /\.(md|jsonc?|toml|ya?ml)$|^\.env/;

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

  expire(days: number): Promise<void> {
    return expireBackups(this.repository.project, days * DAY_MS, (path) => this.stamps.has(path));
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
