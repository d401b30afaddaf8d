import { Queue } from '../../base/queue.ts';
import { MAX_SCRATCH_WORKTREES } from '../../worktree/merge/scratch-worktree.ts';
import { unlessAborted } from '../process/waiting.ts';

interface Holder {
  signal?: AbortSignal;
  ended: Promise<unknown>;
}

/** Gives each scratch worktree to one user at a time. The first is preferred, since it has its installs. */
export class ScratchPool {
  private readonly slots = new Queue(MAX_SCRATCH_WORKTREES);
  private readonly holders = new Map<number, Holder>();

  get isIdle(): boolean {
    return this.holders.size === 0;
  }

  withSlot<T>(signal: AbortSignal, use: (slot: number) => Promise<T>): Promise<T> {
    return this.slots.run(async () => {
      let slot = 0;
      for (let holder = this.holders.get(slot); holder; holder = this.holders.get(slot)) {
        // One that was cancelled is about to leave, which is quicker than installing in another.
        if (holder.signal?.aborted) await unlessAborted(holder.ended, signal);
        else slot++;
      }
      return this.hold(slot, () => use(slot), signal);
    }, signal);
  }

  /** Keeps others off one that is not in use. */
  hold<T>(slot: number, job: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const done = job().finally(() => this.holders.delete(slot));
    this.holders.set(slot, { signal, ended: done.catch(() => {}) });
    return done;
  }
}
