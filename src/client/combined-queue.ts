import { isFixable } from '../protocol/describe/results.ts';
import type { QueueItem, QueueState } from '../protocol/methods/landing.ts';

/** Each server's merge queue, shown as one. A run lasts until all that are busy at the same time have ended. */
export class CombinedQueue {
  readonly byPlace = new Map<string | null, QueueState>();
  /** Those whose last run was over before this one began. */
  private past = new Set<string | null>();

  get state(): QueueState {
    const asEarlier = (items: QueueItem[]): QueueItem[] =>
      items.filter(isFixable).map((item) => ({ ...item, earlier: true }));
    return {
      isRunning: [...this.byPlace.values()].some(({ isRunning }) => isRunning),
      items: [...this.byPlace].flatMap(([place, { items }]) => (this.past.has(place) ? asEarlier(items) : items)),
    };
  }

  set(place: string | null, queue: QueueState): void {
    if (queue.isRunning && !this.state.isRunning) this.past = new Set(this.byPlace.keys());
    if (queue.isRunning) this.past.delete(place);
    this.byPlace.set(place, queue);
  }
}
