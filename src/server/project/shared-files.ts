import { EventEmitter } from 'node:events';
import { type FSWatcher, watch } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { unlessFailing } from '../../base/errors.ts';
import { exists, isWithin } from '../../base/files.ts';
import { hooksFolder } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { abridged } from '../../base/text.ts';
import { Timers } from '../../base/timers.ts';
import { followGitCryptUnlock, stillLocked } from '../../worktree/create/git-crypt.ts';
import { sharedConfigFile } from '../../worktree/environment/git-config.ts';
import type { Repository } from '../../worktree/repository.ts';
import { refreshCopies, staleCopies } from '../../worktree/setup/copies.ts';
import { LinkedFiles } from '../../worktree/shared-files/backups.ts';
import { type KeptConfig, type Setup, SharedConfig } from '../../worktree/shared-files/config.ts';
import { protectHooks } from '../../worktree/shared-files/hooks.ts';
import { endTrace, forgetHooksRequest } from '../../worktree/shared-files/who-wrote.ts';
import { problemWith } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Notes } from '../panes/notes.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';

/** An editor saves a file in several steps. */
const SETTLE_MS = 100;
/** A script writes the config several times in a row, and would fail on our lock. */
const CONFIG_QUIET_MS = 500;
const TRIM_EVERY_MS = 60_000;
const MAX_NAMED = 3;

interface SetupStep extends Setup {
  /** The hooks that were put back while it ran. */
  hooks: Set<string>;
  isReclaimed?: boolean;
}

/**
 * Watches what worktrees share with the main checkout. It has copies follow their originals, saves each version of a
 * linked file, and takes back what a worktree does to git's hooks and config.
 */
export class SharedFiles extends EventEmitter<{ news: [text: string] }> {
  private readonly looks = new Queue();
  private readonly linked: LinkedFiles;
  private readonly steps = new Set<SetupStep>();
  private readonly config: SharedConfig;
  private watchers: FSWatcher[] = [];
  private readonly timers = new Timers();

  constructor(
    private readonly repository: Repository,
    private readonly lock: Lock,
    private readonly log: Log,
    /** False while the repository is not where the server knows it. */
    private readonly isInPlace: () => boolean,
    notes: Notes<{ config: KeptConfig }>,
  ) {
    super();
    this.linked = new LinkedFiles(repository);
    this.config = new SharedConfig(repository, {
      recall: () => notes.get('config'),
      keep: (config) => void notes.set('config', config),
    });
    setInterval(() => void this.enqueue(() => this.trim()), TRIM_EVERY_MS).unref();
  }

  /** Call it once a worktree has new links or copies, and before its program starts. It never fails. */
  look(): Promise<void> {
    return this.enqueue(() => this.lookNow());
  }

  /** Call it when a program has ended, so that its last change to the config does not outlast it. It never fails. */
  settle(): Promise<void> {
    return this.enqueue(() => this.keepConfig(0));
  }

  async close(): Promise<void> {
    await this.settle();
    await endTrace(this.repository.project);
  }

  expireBackups(days: number): Promise<void> {
    return this.looks.run(() => this.linked.expire(days));
  }

  /** For a change that the user asked for, which is no news to them. */
  change<T>(job: () => Promise<T>): Promise<T> {
    return this.looks.run(async () => {
      const result = await job();
      await this.linked.look();
      return result;
    });
  }

  /** Runs a step of setup or a check. `say` is told of the hooks that it tried to change. */
  async during<T>(worktree: Worktree, run: () => Promise<T>, say: (text: string) => void): Promise<T> {
    if (worktree.adminId === null) return run();
    await this.look();
    const reclaimed = [...this.steps].find((each) => each.isReclaimed && each.worktree === worktree);
    const step = reclaimed ?? { worktree, sinceMs: Date.now(), hooks: new Set<string>() };
    await this.looks.run(async () => this.steps.add(step));
    try {
      return await run();
    } finally {
      await this.finish(step);
      if (step.hooks.size > 0) say(describeKeptHooks([...step.hooks]));
    }
  }

  /** For a step that an earlier server began, which `during` then takes up. Returns what ends it in any case. */
  reclaimStep(worktree: Worktree, sinceMs: number): () => Promise<void> {
    const step = { worktree, sinceMs, hooks: new Set<string>(), isReclaimed: true };
    if (worktree.adminId !== null) this.steps.add(step);
    return () => this.finish(step);
  }

  private async finish(step: SetupStep): Promise<void> {
    if (!this.steps.has(step)) return;
    await this.look();
    await this.looks.run(() => this.end(step)).catch((error) => this.log.error('shared config', error));
  }

  /** Deleting the repository wakes the watchers too, and nothing of it may be made again. */
  private enqueue(job: () => Promise<void>): Promise<void> {
    const { repository, isInPlace, log } = this;
    const { hasGit, stateDir } = repository.project;
    const ifThere = async (): Promise<void> => {
      if (hasGit && isInPlace() && (await exists(stateDir))) await job();
    };
    return this.looks.run(ifThere).catch((error) => log.error('shared files', error));
  }

  private async end(step: SetupStep): Promise<void> {
    const steps = [...this.steps];
    this.steps.delete(step);
    await this.config.sortOut(steps);
    if (this.steps.size === 0) await forgetHooksRequest(this.repository);
  }

  /** While setup runs, this is left to the end of its step. */
  private async keepConfig(quietMs: number): Promise<void> {
    const writtenAtMs = await this.config.look();
    if (writtenAtMs === undefined || this.steps.size > 0) return;
    if (Math.abs(Date.now() - writtenAtMs) >= quietMs) return this.config.sortOut([]);
    this.timers.cancel('config');
    this.timers.after('config', quietMs, () => this.enqueue(() => this.keepConfig(quietMs)));
  }

  private async trim(): Promise<void> {
    await this.keepConfig(CONFIG_QUIET_MS);
    await this.config.trimTrace();
  }

  private async lookNow(): Promise<void> {
    const { repository } = this;
    const { folders, lost } = await this.linked.look();
    await this.watch(folders);
    if (lost.length > 0) {
      const [names, next] = [abridged(lost, MAX_NAMED).join(', '), lost.length > 1 ? '' : ` ${lost[0]}`];
      this.emit('news', `Deleted or overwritten in the main checkout: ${names}. To undo that: spinney restore${next}`);
    }
    const steps = [...this.steps];
    const restored = await protectHooks(repository, Math.min(...steps.map(({ sinceMs }) => sinceMs)));
    for (const { hooks } of steps) for (const name of restored) hooks.add(name);
    if (restored.length > 0 && steps.length === 0) this.emit('news', describeKeptHooks(restored));
    await this.keepConfig(CONFIG_QUIET_MS);
    for (const worktree of repository.store.worktrees)
      if ((await staleCopies(repository, worktree)).length > 0) this.update(worktree, refreshCopies);
    for (const worktree of await stillLocked(repository)) this.update(worktree, followGitCryptUnlock);
  }

  /** Not awaited, since a look may be asked for by an operation that has claimed that worktree. */
  private update(worktree: Worktree, change: (repository: Repository, worktree: Worktree) => Promise<void>): void {
    const { repository, lock, log } = this;
    const { project, store } = repository;
    const job = async (): Promise<void> => {
      if (store.find(worktree.id) === worktree && !(await problemWith(project, worktree)))
        await change(repository, worktree);
    };
    lock.mutateWorktree(repository, worktree.id, job).catch((error) => log.error(`updating ${worktree.name}`, error));
  }

  /** Afresh each time, since a folder that was replaced is no longer watched. */
  private async watch(linkedFolders: string[]): Promise<void> {
    const { project, store } = this.repository;
    const copied = store.worktrees.flatMap(({ copies }) => Object.keys(copies));
    const files = [...new Set([...this.linked.paths, ...copied])].map((path) => join(project.root, path));
    const reals = await Promise.all(files.map((file) => realpath(file).catch(() => file)));
    /** The names that matter in each folder; null for all. */
    const wanted = new Map<string, Set<string> | null>();
    for (const file of [...files, ...reals, hooksFolder(project), sharedConfigFile(project)]) {
      for (let at = file; at === file || isWithin(dirname(at), project.root); at = dirname(at))
        wanted.set(dirname(at), (wanted.get(dirname(at)) ?? new Set<string>()).add(basename(at)));
    }
    for (const folder of [...linkedFolders, hooksFolder(project)]) wanted.set(folder, null);
    const old = this.watchers;
    this.watchers = [...wanted].flatMap(([folder, names]) => this.watchFolder(folder, names));
    for (const watcher of old) watcher.close();
  }

  private watchFolder(folder: string, names: Set<string> | null): FSWatcher[] {
    const onChange = (_: unknown, name: string | null): void => {
      if (!name || !names || names.has(name)) this.timers.after('look', SETTLE_MS, () => this.look());
    };
    // It may be missing, or the system may have no watches left. There is still a look at each start of a program.
    return unlessFailing(() => [watch(folder, { persistent: false }, onChange).on('error', () => {})]) ?? [];
  }
}

function describeKeptHooks(names: string[]): string {
  return `A worktree's change to the git hooks was undone (${names.join(', ')}), since every checkout shares them. Install hooks from the main checkout.`;
}
