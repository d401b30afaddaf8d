import { relative } from 'node:path';
import type watcher from '@parcel/watcher';
import { intersection } from 'es-toolkit';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { statAll } from '../../os/bulk-files.ts';
import { changesWhatIsIgnored, MANY_FOLDERS, type OnChange, type Scope, type Source } from './source.ts';

/** Used only where the watcher cannot start. */
const FALLBACK_POLL_MS = 1500;
const RETRY_MS = 60_000;
/** Folders come in bursts, as in an install; one restart covers a burst. */
const RESTART_DELAY_MS = 1000;
/** Named, or the watcher would first run a shell to look for Watchman. Tests on Linux use the other. */
const BACKEND = process.platform === 'darwin' ? 'fs-events' : 'inotify';

/** For macOS, where one subscription covers a tree of any size. */
export class FsEvents implements Source {
  readonly isPartial = false;
  skipped: string[] = [];
  private readonly queue = new Queue();
  private readonly timers = new Timers();
  private subscription?: watcher.AsyncSubscription;
  private poll?: NodeJS.Timeout;
  private isClosed = false;

  constructor(
    private readonly scope: Scope,
    private readonly onChange: OnChange,
  ) {
    this.subscribe();
  }

  restart(afterMs = RESTART_DELAY_MS): void {
    if (!this.isClosed) this.timers.after('restart', afterMs, () => this.subscribe());
  }

  /** Nothing comes late here. */
  stir(): void {}

  close(): void {
    this.isClosed = true;
    this.timers.dispose();
    void this.queue.run(() => this.unsubscribe());
  }

  private async unsubscribe(): Promise<void> {
    clearInterval(this.poll);
    await this.subscription?.unsubscribe().catch(() => {});
    this.subscription = undefined;
  }

  private subscribe(): void {
    void this.queue.run(async () => {
      await this.unsubscribe();
      if (this.isClosed) return;
      try {
        // The watcher reads a name with brackets or stars as a pattern, so those folders are watched after all.
        this.skipped = (await this.scope.skipped()).filter((path) => !/[*?[\]{}()!\\]/.test(path));
        const onEvents: watcher.SubscribeCallback = (error, events) => void this.handle(error, events);
        // Loaded late, since a server that no UI attaches to seldom watches anything.
        const { subscribe } = await import('@parcel/watcher');
        this.subscription = await subscribe(this.scope.root, onEvents, { ignore: this.skipped, backend: BACKEND });
      } catch {
        this.poll = setInterval(() => this.onChange([]), FALLBACK_POLL_MS);
        this.restart(RETRY_MS);
      }
      // Whatever changed while no one was watching.
      if (!this.isClosed) this.onChange([]);
    });
  }

  private async handle(error: Error | null, events: watcher.Event[]): Promise<void> {
    if (this.isClosed) return;
    const pathOf = ({ path }: watcher.Event): string => relative(this.scope.root, path);
    const paths = error ? [] : events.map(pathOf);
    this.onChange(paths);
    if (error || paths.some(changesWhatIsIgnored)) return this.restart();
    const made = events.filter(({ type }) => type === 'create').map(pathOf);
    if (await this.holdsSkippedFolder(made).catch(() => true)) this.restart();
  }

  private async holdsSkippedFolder(paths: string[]): Promise<boolean> {
    const stats = await statAll(this.scope.root, paths);
    const folders = paths.filter((_, at) => stats[at]?.isDirectory());
    if (folders.length > MANY_FOLDERS) return true;
    return folders.length > 0 && intersection(folders, await this.scope.skipped(folders)).length > 0;
  }
}
