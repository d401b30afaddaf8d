import type { Client, Reply } from './client.ts';

const TICK_MS = 1000;
/** A call may well take longer. The server is then asked something that it answers at once. */
const PROBE_AFTER_MS = 3000;

/** Tells a project server that is frozen from one that is at work on a long call. */
export class StallWatch {
  /** We are not reading, so its silence is not its own. */
  isPaused = false;
  private waitingCalls = 0;
  /** Counted in ticks, so that a pause of our own process is not blamed on it. */
  private silentMs = 0;
  private isProbing = false;
  private readonly ticker = setInterval(() => this.tick(), TICK_MS).unref();

  constructor(
    private readonly servers: Client,
    private readonly onStalled: (ms: number) => void,
  ) {}

  /** Counts a call as waiting until it has its answer. */
  around(reply: Reply): Reply {
    this.waitingCalls++;
    const ending =
      <T>(settle: (value: T) => void) =>
      (value: T): void => {
        this.waitingCalls--;
        this.silentMs = 0;
        settle(value);
      };
    return { resolve: ending(reply.resolve), reject: ending(reply.reject) };
  }

  dispose(): void {
    clearInterval(this.ticker);
  }

  private tick(): void {
    if (this.waitingCalls === 0 || this.isPaused) return;
    this.silentMs += TICK_MS;
    if (this.isProbing) this.onStalled(this.silentMs);
    else if (this.silentMs >= PROBE_AFTER_MS) void this.probe();
  }

  private async probe(): Promise<void> {
    this.isProbing = true;
    // It does nothing, and every build has it.
    await this.servers.call('mayStopServer', {}).catch(() => {});
    this.isProbing = false;
    this.silentMs = 0;
  }
}
