import { constants, readFileSync } from 'node:fs';
import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessFailing } from '../base/errors.ts';
import { MAX_SCROLLBACK_ROWS } from '../base/limits.ts';
import { Queue } from '../base/queue.ts';
import { Emulator } from '../terminal/emulator/emulator.ts';
import { inSlices } from '../terminal/emulator/slices.ts';
import type { Contents, HeldContents, Picture } from '../terminal/emulator/snapshot.ts';
import type { PackedLine } from '../terminal/emulator/xterm/scrollback.ts';

const VERSION = 2;
/** A file is written afresh once it has doubled and grown by this much more, which sheds its old screens and rows. */
const SLACK_BYTES = 256 * 1024;
/** Keys wait while this much is encoded for a write. */
const WRITE_CHARS = 16 * 1024;

/**
 * A line of ID.jsonl. The first gives the version. Each save then adds the links and the rows of history that are
 * new, and ends with a picture, without which it does not count.
 */
type Entry =
  | { version: number }
  | { links: Contents['links'] }
  | { history: Contents['history'] }
  | { picture: Picture; historyRows: number };

/** How far a file has got. */
interface Written {
  era: symbol;
  lastRow?: PackedLine;
  lastLink: number;
  bytes: number;
  maxBytes: number;
}

/** Adds a save to a file, and returns its new size once it is on the disk. */
async function addSave(
  file: FileHandle,
  held: HeldContents,
  rows: Iterable<PackedLine>,
  lastLink: number,
): Promise<number> {
  const links = held.links.filter(([number]) => number > lastLink);
  let unwritten = '';
  const add = async (entry: string): Promise<void> => {
    unwritten += `${entry}\n`;
    if (unwritten.length < WRITE_CHARS) return;
    await file.writeFile(unwritten);
    unwritten = '';
  };
  for await (const some of inSlices(links, (link) => JSON.stringify(link))) await add(`{"links":[${some}]}`);
  for await (const some of inSlices(rows, (row) => JSON.stringify(row.save()))) await add(`{"history":[${some}]}`);
  await file.writeFile(`${unwritten}${JSON.stringify({ picture: held.picture, historyRows: held.history.length })}\n`);
  await file.datasync();
  return (await file.stat()).size;
}

/** The last save that is whole. */
function lastSaveIn(text: string): Contents | undefined {
  const history: Contents['history'] = [];
  const links: Contents['links'] = [];
  let last: { picture: Picture; start: number; end: number } | undefined;
  for (const line of text.split('\n')) {
    const entry = unlessFailing((): Entry => JSON.parse(line));
    if (!entry || ('version' in entry && entry.version !== VERSION)) break;
    if ('links' in entry) links.push(...entry.links);
    if ('history' in entry) history.push(...entry.history);
    if ('picture' in entry)
      last = { picture: entry.picture, start: history.length - entry.historyRows, end: history.length };
  }
  return last && { picture: last.picture, history: history.slice(last.start, last.end), links };
}

/** It holds output that draws the pane again, and does not say how long a history may be. */
function fromFormat1(text: string): Emulator {
  const { size, output } = JSON.parse(text);
  const emulator = new Emulator({ columns: size.columns, rows: size.rows }, MAX_SCROLLBACK_ROWS);
  emulator.write(output.toString());
  return emulator;
}

/** One pane's file, and the order of what is done to it. */
class ScreenFile {
  private readonly path: string;
  private readonly draftPath: string;
  private readonly format1Path: string;
  private written?: Written;
  private waiting?: { held: HeldContents; done: Promise<void> };
  readonly jobs = new Queue();

  constructor(
    private readonly folder: string,
    id: string,
  ) {
    this.path = join(folder, `${id}.jsonl`);
    this.draftPath = `${this.path}.new`;
    this.format1Path = join(folder, `${id}.json`);
  }

  /** At most one save waits. A later one takes its place, and both callers hear how that went. */
  save(held: HeldContents): Promise<void> {
    if (this.waiting) {
      this.waiting.held = held;
      return this.waiting.done;
    }
    const waiting = {
      held,
      done: this.jobs.run((): Promise<void> => {
        if (this.waiting === waiting) this.waiting = undefined;
        return this.write(waiting.held);
      }),
    };
    this.waiting = waiting;
    return waiting.done;
  }

  load(): Emulator | undefined {
    const current = (): Emulator | undefined => {
      const contents = lastSaveIn(readFileSync(this.path, 'utf8'));
      return contents && Emulator.showing(contents);
    };
    return unlessFailing(current) ?? unlessFailing(() => fromFormat1(readFileSync(this.format1Path, 'utf8')));
  }

  delete(): Promise<void> {
    this.waiting = undefined;
    return this.jobs.run(async () => {
      this.written = undefined;
      for (const path of [this.format1Path, this.draftPath, this.path]) await rm(path, { force: true });
    });
  }

  private async write(held: HeldContents): Promise<void> {
    const before = this.written;
    // A save that fails may leave half a line, after which nothing could be read.
    this.written = undefined;
    const sizes = (before && (await this.append(held, before))) ?? (await this.rewrite(held));
    const lastLink = held.links.reduce((last, [number]) => Math.max(last, number), 0);
    this.written = { era: held.era, lastRow: held.history.last, lastLink, ...sizes };
  }

  /** Undefined if the file has to be written afresh. */
  private async append(held: HeldContents, before: Written): Promise<Pick<Written, 'bytes' | 'maxBytes'> | undefined> {
    const { era, lastRow, lastLink, bytes, maxBytes } = before;
    const rows = held.history.after(lastRow);
    if (era !== held.era || bytes > maxBytes || !rows) return undefined;
    const file = await open(this.path, constants.O_WRONLY | constants.O_APPEND).catch(() => undefined);
    try {
      if (!file || (await file.stat()).size !== bytes) return undefined;
      return { bytes: await addSave(file, held, rows, lastLink), maxBytes };
    } finally {
      await file?.close();
    }
  }

  private async rewrite(held: HeldContents): Promise<Pick<Written, 'bytes' | 'maxBytes'>> {
    // Not recursive: if the repository has been moved, its old path must not come back.
    await mkdir(this.folder, { mode: 0o700 }).catch(() => {});
    const file = await open(this.draftPath, 'w', 0o600);
    try {
      await file.writeFile(`${JSON.stringify({ version: VERSION })}\n`);
      const bytes = await addSave(file, held, held.history, 0);
      await rename(this.draftPath, this.path);
      await syncFolder(this.folder);
      await rm(this.format1Path, { force: true });
      return { bytes, maxBytes: 2 * bytes + SLACK_BYTES };
    } catch (error) {
      await rm(this.draftPath, { force: true });
      throw error;
    } finally {
      await file.close();
    }
  }
}

/** Until then, a power cut could undo a rename, and with it all that was appended since. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  // Some file systems refuse.
  await folder.sync().catch(() => {});
  await folder.close();
}

export function screensFolder({ stateDir }: { stateDir: string }): string {
  return join(stateDir, 'screens');
}

/** Panes' screens and histories on disk, so that they can be read after their programs or the server have gone. */
export class SavedScreens {
  private readonly files = new Map<string, ScreenFile>();

  constructor(private readonly folder: string) {}

  /** Saves the pane as it is at the call, in slices of time, and writes only what is new where it can. */
  async save(id: string, emulator: Emulator): Promise<void> {
    await this.fileOf(id).save(emulator.hold());
  }

  /** Undefined if nothing was saved, or the file is damaged. */
  load(id: string): Emulator | undefined {
    return new ScreenFile(this.folder, id).load();
  }

  /** Frees what is kept in memory about a file, once the saves under way are done. */
  forget(id: string): void {
    const file = this.files.get(id);
    void file?.jobs.run(async () => {
      if (this.files.get(id) === file && !file.jobs.hasWaiting) this.files.delete(id);
    });
  }

  delete(id: string): Promise<void> {
    const done = this.fileOf(id).delete();
    this.forget(id);
    return done;
  }

  private fileOf(id: string): ScreenFile {
    const file = this.files.get(id) ?? new ScreenFile(this.folder, id);
    this.files.set(id, file);
    return file;
  }
}
