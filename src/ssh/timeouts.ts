import { TimeoutError, withTimeout } from 'es-toolkit';

const MAX_FACTOR = 100;

/** A limit on waiting for a host, as stretched by a user whose link, login or machine is slow. */
export function hostTimeout(ms: number, env = process.env): number {
  const factor = Number(env.SPINNEY_HOST_PATIENCE);
  return factor > 1 ? Math.round(ms * Math.min(factor, MAX_FACTOR)) : ms;
}

/** Undefined if the work takes longer than that. It is not stopped. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return withTimeout(() => work, ms).catch((error: unknown) => {
    if (error instanceof TimeoutError) return undefined;
    throw error;
  });
}

/** As `within`, for a limit that the user may have stretched. */
export function withinHostTimeout<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return within(hostTimeout(ms), work);
}

const LIMITS_MS = {
  /** From the start of a call to the host's first word. It starts again when the user has answered a question. */
  connect: 10_000,
  /** A master's link may have died unnoticed, as when a laptop sleeps. This leaves time to connect afresh. */
  master: 4000,
  /** For a host that has answered. */
  silence: 30_000,
  /** A daemon that a login script started may keep ssh from ending, once the script has refused and said why. */
  lastWords: 1000,
};

export type Wait = keyof typeof LIMITS_MS;

export function limitMs(wait: Wait, env: NodeJS.ProcessEnv): number {
  return hostTimeout(LIMITS_MS[wait], env);
}
