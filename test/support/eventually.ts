import { setTimeout as delay } from 'node:timers/promises';

const PATIENCE_MS = 30_000;
const MIN_PAUSE_MS = 20;
const MAX_PAUSE_MS = 300;

/** Repeats a check until it stops throwing, and returns what it returned. */
export async function eventually<T>(check: () => T | Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
  const first = Date.now();
  for (;;) {
    const started = Date.now();
    try {
      return await check();
    } catch (error) {
      const [waited, spent] = [Date.now() - first, Date.now() - started];
      if (waited > patienceMs) throw error;
      // A costly check, or one that keeps failing, must leave the processor to what it is waiting on.
      await delay(Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, 3 * spent, waited / 10)));
    }
  }
}
