import { setImmediate } from 'node:timers/promises';

/** A key that arrives during a slice waits for its end. */
const SLICE_MS = 0.25;
/** Reading the clock costs about as much as a small item does. */
const ITEMS_PER_LOOK = 4;

/** Shared, so that each turn of the event loop has one slice, however many jobs are under way. */
let lastTurn: Promise<void> = Promise.resolve();

/** Maps a long list without holding the event loop, and yields what each slice of time has made. */
export async function* inSlices<T, U>(items: readonly T[], map: (item: T) => U, from = 0): AsyncGenerator<U[]> {
  for (let at = from; at < items.length; ) {
    lastTurn = lastTurn.then(() => setImmediate());
    await lastTurn;
    const made: U[] = [];
    const deadline = performance.now() + SLICE_MS;
    do made.push(map(items[at++] as T));
    while (at < items.length && (at % ITEMS_PER_LOOK !== 0 || performance.now() < deadline));
    yield made;
  }
}
