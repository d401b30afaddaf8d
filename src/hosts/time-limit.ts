import { patiently } from './patience.ts';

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

type Wait = keyof typeof LIMITS_MS;

export function limitMs(wait: Wait, env: NodeJS.ProcessEnv): number {
  return patiently(LIMITS_MS[wait], env);
}

/** The limit on what a call is waiting for now. Each one that is set replaces the last. */
export class TimeLimit {
  private timer?: NodeJS.Timeout;
  private isEnded = false;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly onExpiry: () => void,
  ) {}

  allow(wait: Wait): void {
    this.allowUntil(Date.now() + limitMs(wait, this.env));
  }

  allowUntil(deadline: number): void {
    this.suspend();
    if (!this.isEnded) this.timer = setTimeout(this.onExpiry, deadline - Date.now());
  }

  suspend(): void {
    clearTimeout(this.timer);
  }

  end(): void {
    this.isEnded = true;
    this.suspend();
  }
}
