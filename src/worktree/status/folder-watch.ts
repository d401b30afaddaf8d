import { join, relative } from 'node:path';
import type watcher from '@parcel/watcher';
import { isWithin, statIfPresent, withoutSlash } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import type { Git } from '../../git/git.ts';
import { ignoredAmong } from '../../git/snapshot/changes.ts';

/** Used only where a watcher cannot start, as when the system's limit on watches is reached. */
const FALLBACK_POLL_MS = 1500;
const RETRY_WATCH_MS = 60_000;
/** Folders come in bursts, as in an install; one rescan covers a burst. */
const RESCAN_DELAY_MS = 1000;
/** Named, or the watcher would first run a shell to look for Watchman. */
const BACKEND = process.platform === 'darwin' ? 'fs-events' : 'inotify';

/** Parts of the git folder that are busy, large, or both, and say nothing about status. */
const GIT_NOISE = ['objects', 'logs', 'lfs', 'modules', 'hooks', 'spinney'];

async function ignoredFolders(git: Git): Promise<string[]> {
  const listed = await git.fields(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  const folders = listed.filter((path) => path.endsWith('/')).map(withoutSlash);
  // That also lists a folder which merely holds nothing else yet, and a file made there would be missed.
  return ignoredAmong(git, folders);
}

/** Reports changes under a folder, as paths relative to it; no paths means that anything may have changed. */
export class FolderWatch {
  private static readonly all = new Set<FolderWatch>();
  private readonly queue = new Queue();
  private subscription?: watcher.AsyncSubscription;
  private poll?: NodeJS.Timeout;
  private rescan?: NodeJS.Timeout;
  private closed = false;
  private ignored: string[] = [];

  private constructor(
    private readonly folder: string,
    private readonly skipped: () => Promise<string[]>,
    private readonly onChange: (paths: string[]) => void,
  ) {
    FolderWatch.all.add(this);
    this.subscribe();
  }

  /**
   * For a job that moves these folders away. The watcher cannot follow one: it would hold its inotify watches, and
   * its listing of every file, for good.
   */
  static async pausedOn(folders: string[], job: () => Promise<void>): Promise<void> {
    const concerned = [...FolderWatch.all].filter((watch) => folders.some((folder) => watch.mayWatch(folder)));
    const resumptions = await Promise.all(concerned.map((watch) => watch.pause()));
    try {
      await job();
    } finally {
      for (const resume of resumptions) resume();
    }
  }

  /** A checkout's files, less its ignored folders. */
  static ofCheckout(git: Git, onChange: (paths: string[]) => void): FolderWatch {
    return new FolderWatch(git.cwd, async () => ['.git', ...(await ignoredFolders(git))], onChange);
  }

  /** Refs, and each checkout's HEAD, index and lock. */
  static ofGitFolder(project: Project, onChange: (paths: string[]) => void): FolderWatch {
    return new FolderWatch(project.commonDir, async () => GIT_NOISE, onChange);
  }

  /** Call this when a checkout's index may have changed: a file added by force makes an ignored folder matter. */
  async heedTrackedFiles(git: Git): Promise<void> {
    const folders = this.ignored.filter((path) => path !== '.git');
    if (folders.length === 0) return;
    const listing = git.about(folders).run(['ls-files']);
    if (await listing.catch(() => '')) this.subscribeAgain(RESCAN_DELAY_MS);
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.rescan);
    void this.queue.run(() => this.unsubscribe()).then(() => FolderWatch.all.delete(this));
  }

  private mayWatch(path: string): boolean {
    return isWithin(path, this.folder) && !this.ignored.some((each) => isWithin(path, join(this.folder, each)));
  }

  /** Resolves once nothing is watched, with the function that starts again. */
  private pause(): Promise<() => void> {
    return new Promise((paused) => {
      void this.queue.run(() => this.unsubscribe().then(() => new Promise<void>((resume) => paused(resume))));
      this.subscribe();
    });
  }

  private async unsubscribe(): Promise<void> {
    clearInterval(this.poll);
    await this.subscription?.unsubscribe().catch(() => {});
    this.subscription = undefined;
  }

  private subscribe(): void {
    void this.queue.run(async () => {
      await this.unsubscribe();
      if (this.closed) return;
      try {
        // The watcher reads a name with brackets or stars as a pattern, so those folders are watched after all.
        const ignore = (await this.skipped()).filter((path) => !/[*?[\]{}()!\\]/.test(path));
        this.ignored = ignore;
        const onEvents: watcher.SubscribeCallback = (error, events) => void this.handle(error, events);
        // Loaded late, since a server that no UI attaches to seldom watches anything.
        const { subscribe } = await import('@parcel/watcher');
        this.subscription = await subscribe(this.folder, onEvents, { ignore, backend: BACKEND });
      } catch {
        this.poll = setInterval(() => this.onChange([]), FALLBACK_POLL_MS);
        this.subscribeAgain(RETRY_WATCH_MS);
      }
      // Whatever changed while no one was watching.
      if (!this.closed) this.onChange([]);
    });
  }

  private async handle(error: Error | null, events: watcher.Event[]): Promise<void> {
    if (this.closed) return;
    this.onChange(error ? [] : events.map(({ path }) => relative(this.folder, path)));
    if (!this.rescan && (error || (await this.changesWhatToWatch(events)))) this.subscribeAgain(RESCAN_DELAY_MS);
  }

  private subscribeAgain(afterMs: number): void {
    if (this.closed) return;
    this.rescan ??= setTimeout(() => {
      this.rescan = undefined;
      this.subscribe();
    }, afterMs);
  }

  /** A new folder may be ignored, and inotify misses subfolders made before its watch began, as by `mkdir -p`. */
  private async changesWhatToWatch(events: watcher.Event[]): Promise<boolean> {
    for (const { type, path } of events) {
      if (path.endsWith(join('/', '.gitignore'))) return true;
      if (type === 'create' && (await statIfPresent(path).catch(() => undefined))?.isDirectory()) return true;
    }
    return false;
  }
}
