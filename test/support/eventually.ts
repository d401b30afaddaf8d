import { setTimeout as delay } from 'node:timers/promises';

const PATIENCE_MS = 30_000;

/** Repeats a check until it stops throwing, and returns what it returned. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await delay(20);
    }
  }
}
