// Servers outlive the terminal that started them, so an interrupted run would leave all their busy panes running.

const pending = new Set<() => Promise<void>>();
let isInterrupted = false;

/** Runs a job and then `cleanUp`, which also runs if the benchmark is interrupted. */
export async function cleaningUp<T>(cleanUp: () => void | Promise<void>, job: () => Promise<T>): Promise<T> {
  let cleaning: Promise<void> | undefined;
  const once = (): Promise<void> => {
    cleaning ??= Promise.resolve()
      .then(cleanUp)
      .finally(() => pending.delete(once));
    return cleaning;
  };
  pending.add(once);
  try {
    if (isInterrupted) throw new Error('The benchmark was interrupted.');
    return await job();
  } finally {
    await once();
  }
}

export function cleanUpOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, async () => {
      isInterrupted = true;
      while (pending.size > 0) await [...pending].at(-1)?.().catch(console.error);
      process.exit(130);
    });
  }
}
