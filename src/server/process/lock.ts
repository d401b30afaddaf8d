import { Queue } from '../../base/queue.ts';
import type { Locks, Repository } from '../../worktree/repository.ts';
import { unlessAborted } from './waiting.ts';

// What operations claim, beside worktrees by their ids.

/** One undo at a time, so that two never choose the same entry. */
export const UNDO = 'undo';
/** Followed by any id: a discard or a collection under way, which a bare undo must wait for. */
export const ACTION = 'action:';
/** Followed by a name that has been chosen for a session which is not there yet. */
export const NAME = 'name:';

/**
 * The one lock on the repository and the set of sessions. An operation holds it only for its quick steps. Meanwhile
 * it claims what it works on, such as a worktree, so that a slow copy or a stuck hook holds up nothing else.
 */
export class Lock {
  private readonly turns = new Queue();
  /** Each settles when its operation has ended. */
  private readonly claims = new Map<string, Promise<void>>();
  private readonly operations = new Set<Promise<void>>();
  private heldBack?: Promise<unknown>;

  /** `checkHealth` rejects if the repository is not fit to be changed. It runs with the lock held. */
  constructor(private readonly checkHealth: () => Promise<void>) {}

  get isIdle(): boolean {
    return this.operations.size === 0;
  }

  isClaimed(key: string): boolean {
    return this.claims.has(key);
  }

  claimsOf(prefix: string): string[] {
    return [...this.claims.keys()].filter((key) => key.startsWith(prefix));
  }

  /** Resolves when all that are under way have ended. */
  async settled(): Promise<void> {
    while (!this.isIdle) await Promise.all(this.operations);
  }

  /** No new operation starts before that. */
  holdBackUntil(released: Promise<unknown>): void {
    this.heldBack = released.then(() => {
      this.heldBack = undefined;
    });
  }

  /** The only way to take the lock. Operations start in the order given. Each gets a repository whose `locks` is its own. */
  async mutate<T>(repository: Repository, job: (repository: Repository) => Promise<T>): Promise<T> {
    while (this.heldBack) await this.heldBack;
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.operations.add(ended);
    let release: (() => void) | undefined = await this.acquire();
    const isOver = (): boolean => !this.operations.has(ended);

    const unlocked: Locks['unlocked'] = async (step) => {
      if (!release) return step();
      release();
      release = undefined;
      try {
        return await step();
      } finally {
        const again = await this.acquire();
        if (isOver()) again();
        else release = again;
      }
    };
    // All or none, so that two operations never each wait for what the other has.
    const claim: Locks['claim'] = async (...given) => {
      const keys = given.filter((key) => typeof key === 'string');
      const rival = (): Promise<void> | undefined =>
        keys.map((key) => this.claims.get(key)).find((each) => each && each !== ended);
      for (let other = rival(); other; other = rival()) await unlocked(() => unlessAborted(other, repository.signal));
      for (const key of isOver() ? [] : keys) this.claims.set(key, ended);
    };

    try {
      await this.checkHealth();
      return await job({ ...repository, locks: { unlocked, claim } });
    } finally {
      for (const [key, owner] of this.claims) if (owner === ended) this.claims.delete(key);
      this.operations.delete(ended);
      release?.();
      release = undefined;
      end();
    }
  }

  /** `mutate`, once no other operation is at work on that worktree. */
  mutateWorktree<T>(repository: Repository, id: string | null, job: (held: Repository) => Promise<T>): Promise<T> {
    return this.mutate(repository, (held) => held.locks.claim(id).then(() => job(held)));
  }

  private acquire(): Promise<() => void> {
    return new Promise((acquired) => void this.turns.run(() => new Promise<void>((release) => acquired(release))));
  }
}
