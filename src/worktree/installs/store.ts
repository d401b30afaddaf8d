import { mkdir, readlink, rename, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { compact, groupBy, mapAsync, sortBy } from 'es-toolkit';
import * as z from 'zod';
import { exists, listIfPresent, orAbsent, readIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { bytesUnder, copyLargeTree, deleteTree, flushDisk } from '../../os/bulk-files.ts';

// installs/KEY holds `install.json`, the kept `files`, and perhaps a `ready` copy of them for the next worktree. Everything
// is made and deleted in a draft, and comes or goes by one rename. So a kill leaves only drafts, which nothing uses.

const FORMAT = 1;
/** For each folder that has an install: the target's, and those of two branches that have changed it. */
const MAX_KEPT = 3;
/** Until this file is there, a power cut may leave the others empty. So no later server uses them. */
const FLUSHED = 'flushed';
const DRAFT_PREFIX = '.spinney-install-';

const contents = z.object({
  /** Where the install runs, from the top of a checkout. */
  folder: z.string(),
  /** What it made, from there. */
  folders: z.array(z.string()),
  /** The commands that make it a checkout's own. */
  finish: z.array(z.array(z.string())),
});
const stored = contents.extend({ version: z.literal(FORMAT) });

export type Contents = z.infer<typeof contents>;

export interface KeptInstall extends Contents {
  key: string;
  usedAtMs: number;
}

export function installsFolder({ stateDir }: Project): string {
  return join(stateDir, 'installs');
}

/** A project's kept installs on the disk. */
export class InstallStore {
  private readonly path: string;
  /** The names of the drafts and kept installs that this server is working with, once for each use. */
  private readonly inUse: string[] = [];
  private readonly madeHere = new Set<string>();

  constructor(project: Project) {
    this.path = installsFolder(project);
  }

  async find(key: string): Promise<KeptInstall | undefined> {
    if (!this.madeHere.has(key) && !(await exists(join(this.path, key, FLUSHED)))) return undefined;
    const file = join(this.path, key, 'install.json');
    const { data } = stored.safeParse(parseOrNothing((await readIfPresent(file)) ?? ''));
    const stats = data && (await orAbsent(stat(file)));
    // People clear out every node_modules on their disk.
    if (!stats || !(await this.isWhole(join(this.path, key, 'files'), data))) return undefined;
    return { ...data, key, usedAtMs: stats.mtimeMs };
  }

  /** The one that was used last comes first. */
  async all(): Promise<KeptInstall[]> {
    const keys = (await listIfPresent(this.path)).filter((name) => !isDraft(name));
    const found = await mapAsync(keys, (key) => this.find(key));
    return sortBy(compact(found), [({ usedAtMs }) => -usedAtMs]);
  }

  bytes(): Promise<number> {
    return bytesUnder([this.path]);
  }

  /** `build` puts the files in the folder that it is given. */
  async add(key: string, build: (destination: string) => Promise<Contents>): Promise<void> {
    await this.withDraft(this.path, async (draft) => {
      const made = await build(join(draft, 'files'));
      await writeFile(join(draft, 'install.json'), JSON.stringify({ version: FORMAT, ...made }));
      await this.discard(join(this.path, key));
      this.madeHere.add(key);
      await rename(draft, join(this.path, key));
    });
    await this.remove(() => false);
  }

  /** Puts a copy aside for the next worktree. Only one install of each folder has one. */
  async makeReady(kept: KeptInstall, signal: AbortSignal): Promise<void> {
    const ready = join(this.path, kept.key, 'ready');
    if (await this.isWhole(ready, kept)) return;
    for (const { key, folder } of await this.all())
      if (folder === kept.folder) await this.discard(join(this.path, key, 'ready'));
    await this.withDraft(this.path, async (draft) => {
      await this.copy(kept, join(draft, 'files'), { signal, isBackground: true });
      await flushDisk(draft, signal);
      await writeFile(join(this.path, kept.key, FLUSHED), '');
      await rename(join(draft, 'files'), ready);
    });
  }

  /** Gives a checkout the install's folders. Returns whether it could move the ready copy, if it `mayMove` that. */
  async place(kept: KeptInstall, checkout: string, mayMove: boolean, signal: AbortSignal): Promise<boolean> {
    const now = new Date();
    await utimes(join(this.path, kept.key, 'install.json'), now, now);
    return this.withDraft(checkout, async (draft) => {
      const [files, ready] = [join(draft, 'files'), join(this.path, kept.key, 'ready')];
      const isMoved = mayMove && (await this.isWhole(ready, kept)) && (await succeeds(rename(ready, files)));
      if (!isMoved) await this.copy(kept, files, { signal });
      // Make and its like compare these with the lockfile, which git has only just written.
      for (const mark of ['node_modules', 'node_modules/.package-lock.json'])
        await orAbsent(utimes(join(files, mark), new Date(), new Date()));
      // The top one holds the manager's record of a whole install, so it comes last.
      for (const folder of kept.folders.toSorted((one, other) => other.length - one.length))
        await rename(join(files, folder), join(checkout, kept.folder, folder));
      return isMoved;
    });
  }

  /** Takes out of a checkout what `place` put there. */
  async takeBack({ folder, folders }: Contents, checkout: string): Promise<void> {
    await this.withDraft(checkout, async (draft) => {
      for (const [at, each] of folders.entries())
        await orAbsent(rename(join(checkout, folder, each), join(draft, `${at}`)));
    });
  }

  /** Also removes those that are damaged or one too many, and what a kill has left. One that is being copied stays. */
  async remove(isUnwanted: (kept: KeptInstall) => boolean): Promise<void> {
    const names = await listIfPresent(this.path);
    const wanted = (await this.all()).filter((kept) => !isUnwanted(kept));
    const staying = Object.values(groupBy(wanted, ({ folder }) => `/${folder}`)).flatMap((of) => of.slice(0, MAX_KEPT));
    for (const name of names) {
      if (this.inUse.includes(name) || staying.some(({ key }) => key === name)) continue;
      const elsewhere = await readlink(join(this.path, name)).catch(() => '');
      if (isDraft(name) && basename(elsewhere) === name) await deleteTree(elsewhere);
      await this.discard(join(this.path, name));
    }
  }

  private async isWhole(files: string, { folders }: Contents): Promise<boolean> {
    return (await mapAsync(folders, (folder) => exists(join(files, folder)))).every(Boolean);
  }

  private copy({ key }: KeptInstall, to: string, options: Parameters<typeof copyLargeTree>[2]): Promise<void> {
    return this.using(key, () => copyLargeTree(join(this.path, key, 'files'), to, options));
  }

  private async discard(path: string): Promise<void> {
    if (await exists(path)) await this.withDraft(this.path, (draft) => orAbsent(rename(path, join(draft, 'old'))));
  }

  /** Lends an empty folder from which files can be renamed into `place`. On another disk, a link here leads to it. */
  private async withDraft<T>(place: string, use: (draft: string) => Promise<T>): Promise<T> {
    const name = DRAFT_PREFIX + newId();
    const here = join(this.path, name);
    await mkdir(this.path, { mode: 0o700 }).catch(() => {});
    const isNear = (await stat(place)).dev === (await stat(this.path)).dev;
    const draft = isNear ? here : join(dirname(place), name);
    return this.using(name, async () => {
      try {
        if (!isNear) await symlink(draft, here);
        await mkdir(draft);
        return await use(draft);
      } finally {
        await deleteTree(draft);
        await deleteTree(here);
      }
    });
  }

  private async using<T>(name: string, job: () => Promise<T>): Promise<T> {
    this.inUse.push(name);
    try {
      return await job();
    } finally {
      this.inUse.splice(this.inUse.indexOf(name), 1);
    }
  }
}

function isDraft(name: string): boolean {
  return name.startsWith(DRAFT_PREFIX);
}

function succeeds(attempt: Promise<unknown>): Promise<boolean> {
  return attempt.then(
    () => true,
    () => false,
  );
}
