/** Lets a fixed number of jobs run at once. The others wait their turn, and can give up. */
export class Slots {
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  get isFull(): boolean {
    return this.free === 0;
  }

  async run<T>(signal: AbortSignal, job: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.isFull) await this.turn(signal);
    else this.free--;
    try {
      return await job();
    } finally {
      const [next] = this.waiting;
      if (next) next();
      else this.free++;
    }
  }

  private turn(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const take = (): void => {
        this.waiting.delete(take);
        resolve();
      };
      this.waiting.add(take);
      signal.addEventListener('abort', () => this.waiting.delete(take) && reject(signal.reason), { once: true });
    });
  }
}
