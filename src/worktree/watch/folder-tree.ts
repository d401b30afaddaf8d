import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { uniq } from 'es-toolkit';
import { asBytes, fromBytes } from '../../base/bytes.ts';
import { unlessFailing } from '../../base/errors.ts';
import { foldersOf, withinAny } from '../../base/files.ts';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { findChangedIn, statAll } from '../../os/bulk-files.ts';
import { type Scannable, Scanner } from './scanner.ts';
import { changesWhatIsIgnored, MANY_FOLDERS, type OnChange, type Scope, type Source } from './source.ts';
import { Allowance, Watches } from './watches.ts';

const ROOT = '';
const BATCH_MS = 20;
/** One restart covers a burst of reasons for it. */
const RESTART_DELAY_MS = 1000;
const FOLDERS_PER_TURN = 100;
/** A disk's clock is coarser than ours. */
const CLOCK_SLACK_MS = 2000;
/** What a scan takes whatever its size, and the first guess at the rest. */
const START_MS = 10;
const MS_PER_FOLDER = 0.03;
/** What it takes to try a lost tree again, along with the reading that follows. */
const RETRY_COST_MS = 50;
/** One slow scan says more about the machine's load than about the tree. */
const MAX_COST_GROWTH = 1.1;

const parentOf = (path: string): string => foldersOf(path).at(-1) ?? ROOT;

/**
 * For Linux, where each folder takes a watch of its own. It knows every folder and no file. The topmost folders get
 * watches, as far as the allowance goes, and the rest are scanned: searched now and then for anything with a new change
 * time. A folder in which something changes gets a watch, since work tends to stay in a few places.
 */
export class FolderTree implements Source, Scannable {
  readonly skipped = new Set<string>();
  stirredAt = performance.now();
  scannedAt = performance.now();
  private readonly watches: Watches;
  /** Those that the next scan must cover. One that has just got a watch stays until then. */
  private readonly unwatched = new Set<string>();
  /** By the disk's clock, since when those may have changed unseen. */
  private sinceMs = 0;
  private msPerFolder = MS_PER_FOLDER;
  /** Its folders could not be listed, so each scan tries again. */
  private isLost = false;
  private isClosed = false;
  /** The paths that are yet to be reported, and whether a folder may have come or gone at each. */
  private heard = new Map<string, boolean>();
  private readonly steps = new Queue();
  private readonly timers = new Timers();

  constructor(
    private readonly scope: Scope,
    private readonly onChange: OnChange,
    allowance = Allowance.ofProcess(),
    private readonly scanner = Scanner.ofProcess,
  ) {
    this.watches = new Watches(scope, allowance, {
      onEvent: (path, mayBeFolder) => this.hear(path, mayBeFolder),
      onLoss: (folder) => this.unwatched.add(folder),
      onFlood: () => this.restart(),
    });
    scanner.trees.add(this);
    void this.step(() => this.start());
  }

  get isPartial(): boolean {
    return this.isLost || this.unwatched.size > 0;
  }

  get costMs(): number {
    if (this.isLost) return RETRY_COST_MS;
    return this.isPartial ? START_MS + this.unwatched.size * this.msPerFolder : 0;
  }

  restart(): void {
    if (!this.isClosed) this.timers.after('restart', RESTART_DELAY_MS, () => void this.step(() => this.start()));
  }

  stir(): void {
    this.stirredAt = performance.now();
    this.scanner.plan();
  }

  close(): void {
    this.isClosed = true;
    this.timers.dispose();
    this.watches.close();
    this.scanner.trees.delete(this);
    this.scanner.plan();
  }

  async scan(): Promise<void> {
    const folders = [...this.unwatched];
    // Another tree may have freed some watches.
    for (const folder of folders) if (this.isClosed || !this.watches.add(folder)) break;
    for (const folder of folders) if (this.watches.has(folder)) this.unwatched.delete(folder);
    // If the clock was set back, a later change bears an earlier time.
    const sinceMs = Math.min(this.sinceMs, Date.now() - (performance.now() - this.scannedAt)) - CLOCK_SLACK_MS;
    [this.sinceMs, this.scannedAt] = [Date.now(), performance.now()];
    const changed = this.isLost ? undefined : await findChangedIn(this.scope.root, folders, sinceMs);
    if (!changed) await this.step(() => this.start());
    const msPerFolder = Math.max(START_MS, performance.now() - this.scannedAt - START_MS) / Math.max(1, folders.length);
    this.msPerFolder = Math.min(msPerFolder, this.msPerFolder * MAX_COST_GROWTH);
    for (const path of changed ?? []) this.hear(path, true);
  }

  /** Steps change which folders are known, so they take turns. */
  private step(job: () => Promise<void>): Promise<void> {
    return this.steps.run(async () => {
      if (this.isClosed) return;
      await job().catch(() => {
        this.isLost = true;
        if (!this.isClosed) this.onChange([]);
      });
      this.scanner.plan();
    });
  }

  private async start(): Promise<void> {
    this.forget(() => true);
    [this.isLost, this.sinceMs] = [false, Date.now()];
    await this.enter([ROOT]);
    if (!this.isClosed) this.onChange([]);
  }

  private hear(path: string, mayBeFolder: boolean): void {
    if (this.isClosed) return;
    if (this.heard.size === 0) this.timers.after('report', BATCH_MS, () => void this.step(() => this.report()));
    if (!this.heard.get(path)) this.heard.set(path, mayBeFolder);
  }

  /** A new folder is reported only once it is watched, so that whoever then reads it misses nothing. */
  private async report(): Promise<void> {
    const { heard } = this;
    this.heard = new Map();
    this.stirredAt = performance.now();
    if (heard.get(ROOT)) return this.start();
    const paths = [...heard.keys()];
    if (paths.some(changesWhatIsIgnored)) this.restart();
    await this.renew(paths.filter((path) => heard.get(path)));
    if (this.isClosed) return;
    for (const folder of uniq(paths.map(parentOf)).slice(0, MANY_FOLDERS))
      if (this.knows(folder)) this.watches.add(folder, true);
    this.onChange(paths);
  }

  /** A folder at one of these paths may be new, gone, or another of the same name, so what is known of it is dropped. */
  private async renew(paths: string[]): Promise<void> {
    const known = paths.filter((path) => this.knows(path) || this.skipped.has(path));
    if (known.length > 0) this.forget(withinAny(known));
    const stats = await statAll(this.scope.root, paths);
    // The rest lie in a folder that is entered anyway, or that is not followed any more.
    await this.enter(paths.filter((path, at) => stats[at]?.isDirectory() && this.knows(parentOf(path))));
  }

  private knows(folder: string): boolean {
    return this.watches.has(folder) || this.unwatched.has(folder);
  }

  private forget(isGone: (folder: string) => boolean): void {
    this.watches.remove(isGone);
    for (const folders of [this.unwatched, this.skipped])
      for (const folder of folders) if (isGone(folder)) folders.delete(folder);
  }

  /** Follows these folders and all under them, a level at a time. Unless it is the root, they have just changed. */
  private async enter(tops: string[]): Promise<void> {
    const isStart = tops[0] === ROOT;
    let [level, count, knowsAllSkipped] = [tops, 0, false];
    while (level.length > 0) {
      if (!knowsAllSkipped) {
        knowsAllSkipped = isStart || level.length > MANY_FOLDERS;
        for (const folder of await this.scope.skipped(knowsAllSkipped ? undefined : level)) this.skipped.add(folder);
      }
      const below: string[][] = [];
      for (const folder of level) {
        if (++count % FOLDERS_PER_TURN === 0) await setImmediate();
        if (this.isClosed) return;
        if (!this.skipped.has(folder)) below.push(this.follow(folder, !isStart && count <= MANY_FOLDERS));
      }
      level = below.flat();
    }
  }

  /** Returns the folders in it. It is watched before it is read, so that none that is made meanwhile is missed. */
  private follow(folder: string, isBusy: boolean): string[] {
    const isWatched = this.watches.add(folder, isBusy);
    const path = asBytes(join(this.scope.root, folder));
    const entries = unlessFailing(() => readdirSync(path, { withFileTypes: true, encoding: 'buffer' as 'utf8' }));
    if (!entries && folder === ROOT) this.isLost = true;
    // If one that is gone or locked comes back, its parent tells.
    if (entries && !isWatched) this.unwatched.add(folder);
    const folders = entries?.filter((entry) => entry.isDirectory()) ?? [];
    return folders.map(({ name }) => join(folder, fromBytes(Buffer.from(name))));
  }
}
