import { setTimeout as delay } from 'node:timers/promises';
import { Queue } from '../../base/queue.ts';
import type { MoveHook } from '../../worktree/merge/move-target.ts';
import { unlessAborted } from '../process/waiting.ts';

/** How long a post-merge hook may hold up a merge of another batch. */
const HOOK_PATIENCE_MS = 3000;

/** The post-merge hooks that merges have called for. They run one at a time, since they often install or build. */
export class PostMergeHooks {
  private readonly queue = new Queue();
  private readonly pending = new Map<AbortController, { owner: object; ended: Promise<void> }>();

  get isIdle(): boolean {
    return this.queue.isIdle;
  }

  /** Resolves when the hook has ended, or at once if it has to wait for that of another `owner`. */
  async run(owner: object, hook: MoveHook, signal: AbortSignal, onDelay: () => void): Promise<void> {
    const isDelayed = [...this.pending.values()].some((other) => other.owner !== owner);
    const own = new AbortController();
    const ended = this.queue
      .run(() => hook(AbortSignal.any([signal, own.signal])))
      .catch(() => {})
      .finally(() => this.pending.delete(own));
    this.pending.set(own, { owner, ended });
    if (isDelayed) onDelay();
    else await ended;
  }

  /** The next merge would change the files under a hook. It waits for those of its own `owner`, and briefly for others. */
  async awaitedBy(owner: object, signal: AbortSignal): Promise<void> {
    const all = [...this.pending.values()];
    if (all.length === 0) return;
    const patience = all.every((each) => each.owner === owner)
      ? []
      : [delay(HOOK_PATIENCE_MS, undefined, { ref: false })];
    await unlessAborted(Promise.race([Promise.all(all.map(({ ended }) => ended)), ...patience]), signal);
  }

  cancel(): void {
    for (const own of this.pending.keys()) own.abort();
  }
}
