/** Runs jobs one after another, in the order given. A job that fails does not hold up the next. */
export class Queue {
  private tail: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  get isIdle(): boolean {
    return this.waiting === 0;
  }

  run<T>(job: () => Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.tail.then(job).finally(() => this.waiting--);
    this.tail = result.catch(() => {});
    return result;
  }
}
