import PQueue from 'p-queue';

/** Runs jobs in the order given, by default one at a time. A job that fails does not hold up the next. */
export class Queue {
  private readonly jobs: PQueue;

  constructor(concurrency = 1) {
    this.jobs = new PQueue({ concurrency });
  }

  get isIdle(): boolean {
    return this.jobs.pending === 0;
  }

  get hasWaiting(): boolean {
    return this.jobs.size > 0;
  }

  get isFull(): boolean {
    return this.jobs.pending === this.jobs.concurrency;
  }

  /** `signal` takes back a job that still waits. One that has started keeps its place until it has cleaned up. */
  async run<T>(job: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const waiting = signal && new AbortController();
    const giveUp = (): void => waiting?.abort(signal?.reason);
    signal?.addEventListener('abort', giveUp);
    const start = (): Promise<T> => {
      signal?.removeEventListener('abort', giveUp);
      // Never within the call to `run`, whose caller may still have to note the job.
      return Promise.resolve().then(job);
    };
    return await this.jobs.add(start, { signal: waiting?.signal });
  }
}
