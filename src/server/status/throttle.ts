import type { Queue } from '../../base/queue.ts';

/** Lets a burst of writes finish before git looks. */
const SETTLE_MS = 30;
/** The least time between two runs. With the time that a run takes, this is how stale the sidebar can be. */
const MIN_PAUSE_MS = 750;
/** On a large repository, the pause grows so that one busy worktree keeps git running a quarter of the time at most. */
const PAUSE_PER_MS_OF_WORK = 3;
const MAX_PAUSE_MS = 10_000;
/** A run that comes this long after the last starts a new series. */
const QUIET_MS = 5000;

interface Pace {
  maxPauseMs?: number;
  /** The pause doubles with each run of a series. */
  backsOff?: boolean;
}

/** Runs a job soon after each request, never twice at once, and not too often. The last request always gets a run. */
export class Throttle {
  private timer?: NodeJS.Timeout;
  private state: 'idle' | 'waiting' | 'running' | 'closed' = 'idle';
  private requestedAgain = false;
  private endedAt = Number.NEGATIVE_INFINITY;
  private pauseMs = 0;

  /** The job must not fail. Jobs that share a queue take turns, so that together they leave cores for the agents. */
  constructor(
    private readonly queue: Queue,
    private readonly job: () => Promise<void>,
    private readonly pace: Pace = {},
  ) {}

  request(): void {
    if (this.state === 'running') this.requestedAgain = true;
    if (this.state !== 'idle') return;
    this.state = 'waiting';
    const waitMs = Math.max(SETTLE_MS, this.endedAt + this.pauseMs - performance.now());
    this.timer = setTimeout(() => void this.queue.run(() => this.run()), waitMs);
  }

  close(): void {
    clearTimeout(this.timer);
    this.state = 'closed';
  }

  private async run(): Promise<void> {
    if (this.state !== 'waiting') return;
    this.state = 'running';
    this.requestedAgain = false;
    const started = performance.now();
    await this.job();
    if (this.state !== 'running') return;
    const { maxPauseMs = MAX_PAUSE_MS, backsOff } = this.pace;
    const leastMs = backsOff && started < this.endedAt + QUIET_MS ? 2 * this.pauseMs : MIN_PAUSE_MS;
    this.endedAt = performance.now();
    this.pauseMs = Math.min(maxPauseMs, Math.max(leastMs, (this.endedAt - started) * PAUSE_PER_MS_OF_WORK));
    this.state = 'idle';
    if (this.requestedAgain) this.request();
  }
}
