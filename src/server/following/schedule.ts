// When the forge is asked next.

const MINUTE_MS = 60_000;
export const POLL_MS = MINUTE_MS;
const MAX_PAUSE_MS = 30 * MINUTE_MS;

/** It is stored, so that a script which starts a server for each command asks no more often than a UI does. */
export interface Pace {
  dueAtMs: number;
  /** How many times in a row it has met a rate limit. */
  limits: number;
}

export const NEVER_ASKED: Pace = { dueAtMs: 0, limits: 0 };

/** Negative if it is overdue. A longer wait than any that we set means that the clock has been put back. */
export function waitMs({ dueAtMs }: Pace, nowMs: number): number {
  return dueAtMs - nowMs > MAX_PAUSE_MS ? 0 : dueAtMs - nowMs;
}

export function isLimited(pace: Pace, nowMs: number): boolean {
  return pace.limits > 0 && waitMs(pace, nowMs) > 0;
}

export function afterAsking(nowMs: number): Pace {
  return { dueAtMs: nowMs + POLL_MS, limits: 0 };
}

/** It waits for the time that the forge names, and twice as long each time that this proves too soon. */
export function afterLimit({ limits }: Pace, nowMs: number, retryAtMs: number): Pace {
  const pauseMs = Math.max(retryAtMs - nowMs, POLL_MS * 2 ** limits);
  return { dueAtMs: nowMs + Math.min(pauseMs, MAX_PAUSE_MS), limits: limits + 1 };
}

export function afterFindingNoForge(nowMs: number): Pace {
  return { dueAtMs: nowMs + MAX_PAUSE_MS, limits: 0 };
}

export function afterPush(pace: Pace, nowMs: number): Pace {
  return isLimited(pace, nowMs) ? pace : { ...pace, dueAtMs: nowMs };
}
