import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { clamp } from 'es-toolkit';
import { Queue } from '../../base/queue.ts';
import { abridged } from '../../base/text.ts';
import { loadSettings } from '../../config/settings.ts';
import { findUnmigrated, migrateRef } from '../../worktree/recovery/migrate.ts';
import { compact } from '../../worktree/remove/trash/compact.ts';
import { archiveOld, expire, findExpired, type TrashLimits } from '../../worktree/remove/trash/expire.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { JournalEntry, Removal } from '../../worktree/store/records.ts';
import type { Health } from '../process/health.ts';
import { type Lock, UNDO } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import type { SharedFiles } from '../project/shared-files.ts';

const EVERY_MS = 60 * 60 * 1000;
/** A smaller entry waits for the hourly look at the trash's size. */
const LARGE_ENTRY_BYTES = 1024 * 1024;
/** How long the first command after an upgrade waits for the trash. The rest is taken over behind it. */
const UPGRADE_PATIENCE_MS = 5000;
/** How long the freeing of a merged worktree's space gives way to other operations. */
const QUIET_PATIENCE_MS = 5000;

/** Keeps the trash and the history small. */
export class Housekeeping extends EventEmitter<{ news: [text: string] }> {
  private readonly rounds = new Queue();
  private isClosed = false;

  constructor(
    private readonly repository: Repository,
    private readonly lock: Lock,
    private readonly shared: SharedFiles,
    private readonly log: Log,
  ) {
    super();
  }

  get isIdle(): boolean {
    return this.rounds.isIdle;
  }

  async start(health: Health): Promise<void> {
    const { project, store } = this.repository;
    const round = (): Promise<void> =>
      this.enqueue(async () => {
        await health.requireInPlace();
        for (const entry of store.trashed) await this.compact(entry);
        const settings = await loadSettings(project, process.env);
        await this.trim(settings);
        await this.shared.expireBackups(settings.trashDays);
      });
    const upgraded = store.notes.isComplete ? undefined : this.enqueue(() => this.upgrade());
    void round();
    setInterval(round, EVERY_MS).unref();
    await Promise.race([upgraded, delay(UPGRADE_PATIENCE_MS, undefined, { ref: false })]);
  }

  close(): void {
    this.isClosed = true;
  }

  /** Frees the space of a worktree that has just gone to the trash. Call it in the operation that removed it. */
  async afterRemoval(repository: Repository, undo: string | null): Promise<void> {
    const { project, store } = repository;
    const entry = store.trashed.find(({ id }) => id === undo);
    if (!entry) return;
    // Merges come many at once, and no one is waiting for their space.
    const isDeferred = entry.cause === 'merge';
    if (!isDeferred) await this.compactIn(repository, entry);
    void this.enqueue(async () => {
      if (isDeferred) await this.compactWhenQuiet(entry);
      const isLarge = (entry.bytes ?? 0) >= LARGE_ENTRY_BYTES;
      await (isLarge ? this.trim(await loadSettings(project, process.env)) : this.archive());
    });
  }

  private async compactWhenQuiet(entry: Removal): Promise<void> {
    const patienceMs = clamp(Date.parse(entry.time) + QUIET_PATIENCE_MS - Date.now(), 0, QUIET_PATIENCE_MS);
    await Promise.race([this.lock.settled(), delay(patienceMs, undefined, { ref: false })]);
    if (!this.isClosed) await this.withEntry(entry, (held) => this.compactIn(held, entry));
  }

  /** Whatever is left whole now, the next round tries again. */
  private async compactIn(repository: Repository, entry: Removal): Promise<void> {
    await repository.locks
      .unlocked(() => compact(repository, entry))
      .catch((error) => this.log.error(`compacting ${entry.worktree.name}`, error));
  }

  private async compact(entry: Removal): Promise<void> {
    if (entry.bytes !== undefined || this.isClosed || this.lock.isClaimed(entry.worktree.id)) return;
    await this.withEntry(entry, (held) => this.compactIn(held, entry));
  }

  /** Runs a job on an entry of the journal, if that is still there once it has been claimed. */
  private withEntry(entry: JournalEntry, job: (held: Repository) => Promise<void>): Promise<void> {
    return this.lock.mutateWorktree(this.repository, entry.worktree.id, async (held) => {
      if (held.store.journal.includes(entry)) await job(held);
    });
  }

  private async upgrade(): Promise<void> {
    const { store } = this.repository;
    for (const entry of await findUnmigrated(this.repository)) {
      if (this.isClosed) return;
      await this.withEntry(entry, (held) => held.locks.unlocked(() => migrateRef(held, entry)));
    }
    for (const entry of store.trashed) await this.compact(entry);
    await store.apply({ note: { isComplete: true } });
  }

  private async trim(limits: TrashLimits): Promise<void> {
    const expired = await findExpired(this.repository.store, limits);
    const entries = expired.map(({ entry }) => entry);
    if (entries.length > 0) await this.lock.mutate(this.repository, (held) => expire(held, entries));
    const names = expired.filter(({ isEvicted }) => isEvicted).map(({ entry }) => entry.worktree.name);
    const text = `The trash was over ${limits.trashMegabytes} MB, so ${abridged(names, 4).join(', ')} can no longer be brought back.`;
    if (names.length > 0) this.emit('news', `${text} To keep more, raise "trashMegabytes".`);
    await this.archive();
  }

  private async archive(): Promise<void> {
    const { repository, lock } = this;
    if (!repository.store.notes.isComplete) return;
    await lock.mutate(repository, async (held) => {
      // An undo may have recalled any entry.
      if (!lock.isClaimed(UNDO)) await archiveOld(held, (id) => lock.isClaimed(id));
    });
  }

  private enqueue(job: () => Promise<void>): Promise<void> {
    const run = async (): Promise<void> => (this.isClosed ? undefined : job());
    return this.rounds.run(run).catch((error) => this.log.error('recovery', error));
  }
}
