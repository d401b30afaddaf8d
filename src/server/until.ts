import { type EventEmitter, once } from 'node:events';

/** Looks again at each such event, until the condition is met or `limit` fires. Returns whether it is met. */
export async function until(
  source: EventEmitter,
  event: string,
  isMet: () => boolean,
  limit: AbortSignal,
): Promise<boolean> {
  while (!isMet() && !limit.aborted) await once(source, event, { signal: limit }).catch(() => {});
  return isMet();
}
