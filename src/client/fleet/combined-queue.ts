import { isFixable } from '../../protocol/describe-results.ts';
import type { QueueItem, QueueState } from '../../protocol/landing/methods.ts';

/** Each server's merge queue, shown as one. A run lasts until all that are busy at the same time have ended. */
export class CombinedQueue {
  private readonly byHost = new Map<string | null, QueueState>();
  /** Those whose last run was over before this one began. */
  private past = new Set<string | null>();

  get state(): QueueState {
    const asEarlier = (items: QueueItem[]): QueueItem[] =>
      items.filter(isFixable).map((item) => ({ ...item, earlier: true }));
    return {
      isRunning: [...this.byHost.values()].some(({ isRunning }) => isRunning),
      items: [...this.byHost].flatMap(([host, { items }]) => (this.past.has(host) ? asEarlier(items) : items)),
    };
  }

  has(host: string | null): boolean {
    return this.byHost.has(host);
  }

  set(host: string | null, queue: QueueState): void {
    if (queue.isRunning && !this.state.isRunning) this.past = new Set(this.byHost.keys());
    if (queue.isRunning) this.past.delete(host);
    this.byHost.set(host, queue);
  }

  delete(host: string): void {
    this.byHost.delete(host);
  }
}
