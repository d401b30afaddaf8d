import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { chunk, sumBy } from 'es-toolkit';
import * as z from 'zod';
import { listIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { StateFile, writePrivately } from '../../base/state-file.ts';
import { type JournalEntry, operation } from './records.ts';

const PAGE_NAME = /^(\d+)-(\d+)-\w+\.json$/;
const MAX_PAGE_ENTRIES = 500;

const format = {
  version: 2,
  schema: z.looseObject({ root: z.string().optional(), entries: z.array(operation).default([]) }),
};

/** Its name says all that expiry needs, so a page is read only when its entries are wanted. */
export interface Page {
  name: string;
  oldestMs: number;
  /** What its entries keep in the trash. */
  bytes: number;
}

export function bytesOf(entries: readonly JournalEntry[]): number {
  return sumBy(entries, (entry) => (entry.kind === 'remove' ? (entry.bytes ?? 0) : 0));
}

/** The journal's older entries, in files that are written once. So no save costs more as the history grows. */
export class JournalArchive {
  private readonly folder: string;

  constructor(private readonly project: Project) {
    this.folder = join(project.stateDir, 'history');
  }

  /** Names the pages that would hold these entries. */
  static paginate(entries: JournalEntry[]): Map<string, JournalEntry[]> {
    const pages = new Map<string, JournalEntry[]>();
    for (const page of chunk(entries, MAX_PAGE_ENTRIES)) {
      const oldestMs = Math.min(...page.map(({ time }) => Date.parse(time) || 0));
      pages.set(`${oldestMs}-${bytesOf(page)}-${newId()}.json`, page);
    }
    return pages;
  }

  async pages(): Promise<Page[]> {
    return (await listIfPresent(this.folder)).flatMap((name) => {
      const [, oldestMs, bytes] = PAGE_NAME.exec(name) ?? [];
      return oldestMs ? [{ name, oldestMs: Number(oldestMs), bytes: Number(bytes) }] : [];
    });
  }

  /** Undefined if it was damaged. */
  async read(name: string): Promise<{ root: string; entries: JournalEntry[] } | undefined> {
    const { root, entries } = (await StateFile.open(join(this.folder, name), format)).data;
    return root === undefined ? undefined : { root, entries };
  }

  async write(name: string, entries: JournalEntry[]): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const page = { version: format.version, root: this.project.root, entries };
    await writePrivately(join(this.folder, name), JSON.stringify(page));
  }

  async remove(names: string[]): Promise<void> {
    for (const name of names) await rm(join(this.folder, name), { force: true });
  }
}
