import { type EventEmitter, once } from 'node:events';

/** Looks again at each such event, until the condition is met or a limit is reached. Returns whether it is met. */
export async function until(
  source: EventEmitter,
  event: string,
  isMet: () => boolean,
  { signal, timeoutMs }: { signal?: AbortSignal; timeoutMs?: number } = {},
): Promise<boolean> {
  // Not AbortSignal.any: Node 20 may collect a time-out that only that refers to.
  const limit = new AbortController();
  const giveUp = (): void => limit.abort();
  const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
  signal?.addEventListener('abort', giveUp);
  if (signal?.aborted) giveUp();
  try {
    while (!isMet() && !limit.signal.aborted) await once(source, event, { signal: limit.signal }).catch(() => {});
    return isMet();
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}

/** Waits for some work, but no longer than until the signal. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', giveUp);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp));
  });
}

/** Runs a job for as long as the server lives, each time after a pause. It must not fail. */
export function repeat(pauseMs: number, job: () => Promise<void>): void {
  setTimeout(() => job().finally(() => repeat(pauseMs, job)), pauseMs).unref();
}
