import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { Queue } from '../base/queue.ts';
import { abridged } from '../base/text.ts';
import { loadSettings } from '../config/settings.ts';
import type { Removal } from '../worktree/records.ts';
import type { Repository } from '../worktree/repository.ts';
import { compact } from '../worktree/trash/compact.ts';
import { archiveOld, expire, findExpired, type TrashLimits } from '../worktree/trash/expire.ts';
import { findPinned, takeOverPin } from '../worktree/upgrade.ts';
import { UNDO } from './claims.ts';
import type { Health } from './health.ts';
import type { Workspace } from './workspace.ts';

const EVERY_MS = 60 * 60 * 1000;
/** A smaller entry waits for the hourly look at the trash's size. */
const LARGE_ENTRY_BYTES = 1024 * 1024;
/** How long the first command after an upgrade waits for the trash. The rest is taken over behind it. */
const UPGRADE_PATIENCE_MS = 5000;

/** Keeps the trash and the history small. */
export class Housekeeping extends EventEmitter<{ news: [text: string] }> {
  private readonly rounds = new Queue();
  private isClosed = false;

  constructor(private readonly workspace: Workspace) {
    super();
  }

  get isIdle(): boolean {
    return this.rounds.isIdle;
  }

  async start(health: Health): Promise<void> {
    const round = (): Promise<void> =>
      this.inTurn(async () => {
        await health.requireInPlace();
        const { ledger, shared } = this.workspace;
        for (const entry of ledger.trashed) await this.compact(entry);
        const settings = await loadSettings(this.workspace.project, process.env);
        await this.trim(settings);
        await shared.expireBackups(settings.trashDays);
      });
    const upgraded = this.workspace.ledger.notes.isComplete ? undefined : this.inTurn(() => this.upgrade());
    void round();
    setInterval(round, EVERY_MS).unref();
    await Promise.race([upgraded, delay(UPGRADE_PATIENCE_MS, undefined, { ref: false })]);
  }

  close(): void {
    this.isClosed = true;
  }

  /** Frees the space of a worktree that has just gone to the trash. Call it in the operation that removed it. */
  async afterRemoval(repository: Repository, undo: string | null): Promise<void> {
    const { project, ledger } = this.workspace;
    const entry = ledger.trashed.find(({ id }) => id === undo);
    if (!entry) return;
    await this.compactIn(repository, entry);
    const isLarge = (entry.bytes ?? 0) >= LARGE_ENTRY_BYTES;
    void this.inTurn(async () => (isLarge ? this.trim(await loadSettings(project, process.env)) : this.archive()));
  }

  /** Whatever is left whole now, the next round tries again. */
  private async compactIn(repository: Repository, entry: Removal): Promise<void> {
    await repository.hold
      .unlocked(() => compact(repository, entry))
      .catch((error) => this.workspace.log.error(`compacting ${entry.worktree.name}`, error));
  }

  private async compact(entry: Removal): Promise<void> {
    const { ledger, lock } = this.workspace;
    if (entry.bytes !== undefined || this.isClosed || lock.isClaimed(entry.worktree.id)) return;
    await lock.mutate(this.workspace.repository(), async (repository) => {
      await repository.hold.claim(entry.worktree.id);
      if (ledger.journal.includes(entry)) await this.compactIn(repository, entry);
    });
  }

  private async upgrade(): Promise<void> {
    const { ledger, lock } = this.workspace;
    const repository = this.workspace.repository();
    for (const entry of await findPinned(repository)) {
      if (this.isClosed) return;
      await lock.mutate(repository, async (held) => {
        await held.hold.claim(entry.worktree.id);
        if (ledger.journal.includes(entry)) await held.hold.unlocked(() => takeOverPin(held, entry));
      });
    }
    for (const entry of ledger.trashed) await this.compact(entry);
    await ledger.commit({ note: { isComplete: true } });
  }

  private async trim(limits: TrashLimits): Promise<void> {
    const { ledger, lock } = this.workspace;
    const expired = await findExpired(ledger, limits);
    if (expired.length > 0)
      await lock.mutate(this.workspace.repository(), (repository) =>
        expire(
          repository,
          expired.map(({ entry }) => entry),
        ),
      );
    const names = expired.filter(({ isEvicted }) => isEvicted).map(({ entry }) => entry.worktree.name);
    if (names.length > 0)
      this.emit(
        'news',
        `The trash was over ${limits.trashMegabytes} MB, so ${abridged(names, 4).join(', ')} can no longer be brought back. To keep more, raise "trashMegabytes".`,
      );
    await this.archive();
  }

  private async archive(): Promise<void> {
    const { ledger, lock } = this.workspace;
    if (!ledger.notes.isComplete) return;
    await lock.mutate(this.workspace.repository(), async (repository) => {
      // An undo may have recalled any entry.
      if (!lock.isClaimed(UNDO)) await archiveOld(repository, (id) => lock.isClaimed(id));
    });
  }

  private inTurn(job: () => Promise<void>): Promise<void> {
    const run = async (): Promise<unknown> => this.isClosed || job();
    return this.rounds.run(run).then(
      () => {},
      (error) => this.workspace.log.error('recovery', error),
    );
  }
}
