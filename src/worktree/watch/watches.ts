import { type FSWatcher, readFileSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { maxBy, once, pull, sumBy } from 'es-toolkit';
import { asBytes, fromBytes } from '../../base/bytes.ts';
import { unlessFailing } from '../../base/errors.ts';
import type { Scope } from './source.ts';

/** Linux allows each user only so many, and their editor and dev servers need most of them. */
const USUAL_LIMIT = 8192;
const SHARE_OF_LIMIT = 1 / 4;
/** A tree with more folders is large. To watch many of those whole would take too much memory, whatever the limit. */
const LARGE = { folders: 750, watchesInAll: 3000 };
/** Linux queues 16,384 events, and Node does not say when more were dropped. So this many at once count as a loss. */
const FLOOD_EVENTS = 8000;

function allowedWatches(): number {
  const limit = Number(unlessFailing(() => readFileSync('/proc/sys/fs/inotify/max_user_watches', 'utf8')));
  return Math.floor((limit || USUAL_LIMIT) * SHARE_OF_LIMIT);
}

/** The watches that all the trees of one process may have between them. */
export class Allowance {
  static readonly ofProcess = once(() => new Allowance(allowedWatches()));
  readonly holders = new Set<Watches>();
  private eventsAtOnce = 0;

  constructor(
    private readonly limit: number,
    readonly large = LARGE,
  ) {}

  /** When all are in use, the tree with the most gives one up. So small trees stay whole, and large ones get equal parts. */
  makeRoomFor(asker: Watches, isBusy: boolean): boolean {
    if (asker.scope.isEssential) return true;
    const sharing = [...this.holders].filter(({ scope }) => !scope.isEssential);
    const limit = Math.min(this.limit, sharing.some(({ isLarge }) => isLarge) ? this.large.watchesInAll : Infinity);
    for (let used = sumBy(sharing, ({ size }) => size); used >= limit; used--) {
      const richest = maxBy(sharing, ({ size }) => size);
      const mayKeep = isBusy || used > limit ? 1 : asker.size + 1;
      if (!richest || richest.size <= mayKeep) return false;
      richest.giveOneUp();
    }
    return true;
  }

  /** All trees share one queue, so a flood in one can cost another its events. */
  countEvent(): void {
    if (this.eventsAtOnce++ > 0) return;
    setImmediate(() => {
      if (this.eventsAtOnce >= FLOOD_EVENTS) for (const { listener } of this.holders) listener.onFlood();
      this.eventsAtOnce = 0;
    });
  }
}

interface Listener {
  /** `mayBeFolder` is false for a mere write. */
  onEvent(path: string, mayBeFolder: boolean): void;
  /** That folder is no longer watched. */
  onLoss(folder: string): void;
  /** Events may have been dropped. */
  onFlood(): void;
}

/** One tree's inotify watches, each of one folder. The root is the empty path. */
export class Watches {
  private readonly watchers = new Map<string, FSWatcher>();
  /** The last is given up first. The root is not among them, and so is never given up. */
  private order: string[] = [];
  isLarge = false;

  constructor(
    readonly scope: Scope,
    private readonly allowance: Allowance,
    readonly listener: Listener,
  ) {
    allowance.holders.add(this);
  }

  get size(): number {
    return this.watchers.size;
  }

  has(folder: string): boolean {
    return this.watchers.has(folder);
  }

  /** Returns whether the folder is watched now. A busy one, where something has just changed, goes before all others. */
  add(folder: string, isBusy = false): boolean {
    if (!this.has(folder)) {
      // The system may have none left.
      const watcher = this.allowance.makeRoomFor(this, isBusy) && unlessFailing(() => this.open(folder));
      if (!watcher) return false;
      this.watchers.set(folder, watcher);
      if (folder) this.order.push(folder);
      this.isLarge ||= this.size > this.allowance.large.folders;
    }
    if (folder && isBusy) pull(this.order, [folder]).unshift(folder);
    return true;
  }

  giveOneUp(): void {
    const folder = this.order.pop();
    if (folder === undefined) return;
    this.end(folder);
    this.listener.onLoss(folder);
  }

  remove(isGone: (folder: string) => boolean): void {
    for (const folder of this.watchers.keys()) if (isGone(folder)) this.end(folder);
    this.order = this.order.filter((folder) => this.has(folder));
  }

  close(): void {
    this.remove(() => true);
    this.allowance.holders.delete(this);
  }

  private end(folder: string): void {
    this.watchers.get(folder)?.close();
    this.watchers.delete(folder);
  }

  private open(folder: string): FSWatcher {
    const path = join(this.scope.root, folder);
    return watch(asBytes(path), { encoding: 'buffer', persistent: false }, (type, bytes) => {
      const name = bytes ? fromBytes(bytes) : '';
      this.allowance.countEvent();
      // When the folder itself is moved or deleted, Node gives its name as if it were that of something inside.
      const mayBeItself = type === 'rename' && name === basename(path);
      this.listener.onEvent(mayBeItself || !name ? folder : join(folder, name), type === 'rename');
    }).on('error', () => this.listener.onEvent(folder, true));
  }
}
