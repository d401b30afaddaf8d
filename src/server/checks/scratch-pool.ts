import { Queue } from '../../base/queue.ts';
import { MAX_SCRATCH_WORKTREES } from '../../worktree/merge/scratch-worktree.ts';

/** Gives each scratch worktree to one user at a time. The first is preferred, since it has its installs. */
export class ScratchPool {
  private readonly slots = new Queue(MAX_SCRATCH_WORKTREES);
  private readonly inUse = new Set<number>();

  get isIdle(): boolean {
    return this.inUse.size === 0;
  }

  withSlot<T>(signal: AbortSignal, use: (slot: number) => Promise<T>): Promise<T> {
    return this.slots.run(async () => {
      let slot = 0;
      while (this.inUse.has(slot)) slot++;
      return this.hold(slot, () => use(slot));
    }, signal);
  }

  /** Keeps others off one that is not in use. */
  hold<T>(slot: number, job: () => Promise<T>): Promise<T> {
    this.inUse.add(slot);
    return job().finally(() => this.inUse.delete(slot));
  }
}
