import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { chunk, sumBy } from 'es-toolkit';
import * as z from 'zod';
import { exists, isWithin, listIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { folderBeside, type Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { StateFile, writePrivately } from '../../base/state-file.ts';
import {
  type JournalEntry,
  type Landing,
  operation,
  type Removal,
  type StoredWorktrees,
  type Worktree,
  worktreesFormat,
} from './records.ts';

const PAGE_NAME = /^(\d+)-(\d+)-\w+\.json$/;
const MAX_PAGE_ENTRIES = 500;

const pageFormat = {
  version: 2,
  schema: z.looseObject({ root: z.string().optional(), entries: z.array(operation).default([]) }),
};

/** Its name says all that expiry needs, so a page is read only when its entries are wanted. */
interface Page {
  name: string;
  oldestMs: number;
  /** What its entries keep in the trash. */
  bytes: number;
}

/** The file's other facts. */
type Notes = Pick<StoredWorktrees, 'irreversible' | 'isComplete'>;

interface Change {
  own?: Worktree;
  disown?: Worktree;
  /** Added to the journal, or replacing the entry with its id. */
  record?: JournalEntry;
  forget?: JournalEntry;
  note?: Partial<Notes>;
}

/** The worktrees that we made, and the journal of what we are doing and have done to them. */
export class WorktreeStore {
  private readonly changes = new Queue();

  private constructor(
    private readonly project: Project,
    private readonly file: StateFile<StoredWorktrees>,
  ) {}

  static async load(project: Project): Promise<WorktreeStore> {
    const { root, stateDir } = project;
    const file = await StateFile.open(join(stateDir, 'worktrees.json'), worktreesFormat);
    const { root: oldRoot = root, worktrees, journal, voidPages } = file.data;
    await followMove([...worktrees, ...worktreesIn(journal)], oldRoot, root);
    const store = new WorktreeStore(project, file);
    await store.removePages(voidPages);
    Object.assign(file.data, { root, voidPages: [] });
    return store;
  }

  get notes(): Notes {
    return this.file.data;
  }

  get worktrees(): readonly Worktree[] {
    return this.file.data.worktrees;
  }

  /** What is under way, the latest entries, and those that a worktree still depends on. */
  get journal(): readonly JournalEntry[] {
    return this.file.data.journal;
  }

  /** The journal's entries that can be brought back, oldest first. */
  get trashed(): Removal[] {
    return this.journal.filter(isTrashed);
  }

  /** The journal's merges, oldest first. */
  get landings(): Landing[] {
    return this.journal.filter((entry) => entry.kind === 'merge').sort(byTime);
  }

  find(id: string | null): Worktree | undefined {
    return this.worktrees.find((worktree) => worktree.id === id);
  }

  onBranch(branch: string | null): Worktree | undefined {
    return this.worktrees.find((worktree) => worktree.branch === branch);
  }

  /** In place, since others hold the same record. */
  async update(worktree: Worktree, changes: Partial<Worktree>): Promise<void> {
    Object.assign(worktree, changes);
    await this.file.save();
  }

  /** All of the change reaches the disk, or none of it holds in memory either. */
  apply({ own, disown, record, forget, note }: Change): Promise<void> {
    return this.changes.run(() =>
      this.replace({
        worktrees: replaced(this.file.data.worktrees, own, disown),
        journal: replaced(this.file.data.journal, record, forget),
        ...note,
      }),
    );
  }

  /** Makes a worktree an unfinished creation again. That holds in memory even if the disk is too full to save it. */
  abandon(worktree: Worktree): Promise<void> {
    return this.changes.run(() => {
      const { data } = this.file;
      data.worktrees = replaced(data.worktrees, undefined, worktree);
      data.journal = replaced(data.journal, { ...entryFor(worktree), kind: 'create' });
      return this.file.save();
    });
  }

  /** Takes many entries out of the journal, and puts others in, with one save. */
  rewrite(forgotten: JournalEntry[], recorded: JournalEntry[]): Promise<void> {
    const ids = new Set([...forgotten, ...recorded].map(({ id }) => id));
    return this.changes.run(() =>
      this.replace({ journal: [...this.journal.filter(({ id }) => !ids.has(id)), ...recorded] }),
    );
  }

  async pages(): Promise<Page[]> {
    return (await listIfPresent(this.archive)).flatMap((name) => {
      const [, oldestMs, bytes] = PAGE_NAME.exec(name) ?? [];
      const counts = oldestMs && !this.file.data.voidPages.includes(name);
      return counts ? { name, oldestMs: Number(oldestMs), bytes: Number(bytes) } : [];
    });
  }

  /** The journal and the archive. An archived entry must be recalled before it is changed. */
  everything(): Promise<JournalEntry[]> {
    return this.changes.run(async () => [...[...(await this.readPages()).values()].flat(), ...this.journal]);
  }

  /** Brings back into the journal each page that has a wanted entry. Only pages that pass `mayHold` are read. */
  recall(isWanted: (entry: JournalEntry) => boolean, mayHold?: (page: Page) => boolean): Promise<void> {
    return this.changes.run(async () => {
      const pages = [...(await this.readPages(mayHold))].filter(([, entries]) => entries.some(isWanted));
      if (pages.length === 0) return;
      const names = pages.map(([name]) => name);
      const journal = [...pages.flatMap(([, entries]) => entries), ...this.journal].sort(byTime);
      await this.replace({ journal, voidPages: [...this.file.data.voidPages, ...names] });
      await this.removePages(names);
    });
  }

  /** Moves these entries from the journal to the archive. */
  moveToArchive(entries: JournalEntry[]): Promise<void> {
    return this.changes.run(async () => {
      const current = new Set(this.journal);
      const leaving = new Set(entries.filter((entry) => current.has(entry)));
      const pages = new Map(chunk([...leaving], MAX_PAGE_ENTRIES).map((page) => [nameOfPage(page), page]));
      await this.removePages(this.file.data.voidPages);
      await this.replace({ voidPages: [...pages.keys()] });
      for (const [name, page] of pages) {
        await mkdir(this.archive, { recursive: true, mode: 0o700 });
        const text = JSON.stringify({ version: pageFormat.version, root: this.project.root, entries: page });
        await writePrivately(join(this.archive, name), text);
      }
      await this.replace({ journal: this.journal.filter((entry) => !leaving.has(entry)), voidPages: [] });
    });
  }

  /** The journal's older entries, in pages that are written once. So no save costs more as the history grows. */
  private get archive(): string {
    return join(this.project.stateDir, 'history');
  }

  private async removePages(names: string[]): Promise<void> {
    for (const name of names) await rm(join(this.archive, name), { force: true });
  }

  private async readPages(mayHold: (page: Page) => boolean = () => true): Promise<Map<string, JournalEntry[]>> {
    const pages = new Map<string, JournalEntry[]>();
    for (const { name } of (await this.pages()).filter(mayHold)) {
      const { root, entries } = (await StateFile.open(join(this.archive, name), pageFormat)).data;
      // A page with no root was damaged.
      if (root !== undefined) {
        await followMove(worktreesIn(entries), root, this.project.root);
        pages.set(name, entries);
      } else await this.replace({ isComplete: false });
    }
    return pages;
  }

  private async replace(changes: Partial<StoredWorktrees>): Promise<void> {
    const { data } = this.file;
    const before = { irreversible: undefined, ...data };
    Object.assign(data, changes);
    try {
      await this.file.save();
    } catch (error) {
      Object.assign(data, before);
      throw error;
    }
  }
}

export function isTrashed(entry: JournalEntry): entry is Removal {
  return entry.kind === 'remove' && entry.phase === 'trashed';
}

export function entryFor(worktree: Worktree, by?: string): Pick<JournalEntry, 'id' | 'time' | 'worktree' | 'by'> {
  return { id: newId(), time: new Date().toISOString(), worktree, by };
}

export function bytesOf(entries: readonly JournalEntry[]): number {
  return sumBy(entries, (entry) => (entry.kind === 'remove' ? (entry.bytes ?? 0) : 0));
}

export function byTime(one: { time: string }, other: { time: string }): number {
  return Number(one.time > other.time) - Number(one.time < other.time);
}

function worktreesIn(entries: JournalEntry[]): Worktree[] {
  return entries.map(({ worktree }) => worktree);
}

async function followMove(worktrees: Worktree[], oldRoot: string, root: string): Promise<void> {
  if (oldRoot === root) return;
  const oldBeside = folderBeside({ root: oldRoot });
  const beside = await findBeside(oldBeside, root);
  for (const worktree of worktrees) {
    if (isWithin(worktree.path, oldRoot)) worktree.path = join(root, relative(oldRoot, worktree.path));
    else if (isWithin(worktree.path, oldBeside)) worktree.path = join(beside, relative(oldBeside, worktree.path));
  }
}

/** The worktrees beside a repository that was moved may have stayed, or come along under either name. */
async function findBeside(old: string, root: string): Promise<string> {
  for (const folder of [old, join(dirname(root), basename(old))]) if (await exists(folder)) return folder;
  return folderBeside({ root });
}

function replaced<T extends { id: string }>(items: T[], added?: T, removed?: T): T[] {
  const rest = items.filter(({ id }) => id !== added?.id && id !== removed?.id);
  return added ? [...rest, added] : rest;
}

function nameOfPage(entries: JournalEntry[]): string {
  const oldestMs = Math.min(...entries.map(({ time }) => Date.parse(time) || 0));
  return `${oldestMs}-${bytesOf(entries)}-${newId()}.json`;
}
