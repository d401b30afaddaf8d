import { setImmediate } from 'node:timers/promises';

/** A key that arrives during a slice waits for its end. */
const SLICE_MS = 0.05;
/** Reading the clock costs about as much as a small item does. */
const ITEMS_PER_LOOK = 4;

/** Shared, so that each turn of the event loop has one slice, however many jobs are under way. */
let lastTurn: Promise<void> = Promise.resolve();

/** Maps a long list without holding the event loop, and yields what each slice of time has made. */
export async function* inSlices<T, U>(items: Iterable<T>, map: (item: T) => U): AsyncGenerator<U[]> {
  let made: U[] = [];
  let deadline = 0;
  for (const item of items) {
    if (made.length === 0) {
      lastTurn = lastTurn.then(() => setImmediate());
      await lastTurn;
      deadline = performance.now() + SLICE_MS;
    }
    made.push(map(item));
    if (made.length % ITEMS_PER_LOOK !== 0 || performance.now() < deadline) continue;
    yield made;
    made = [];
  }
  if (made.length > 0) yield made;
}
