import { Queue } from '../../base/queue.ts';
import { isNearlyFull } from '../../os/disk-room.ts';
import type { Log } from '../process/log.ts';

const DISK_LOOK_MS = 500;

type Chore = (signal: AbortSignal) => Promise<void>;

/** Work that only saves time later, done one piece after another. It can be cut off, and its failures are only logged. */
export class Chores {
  private readonly queue = new Queue();
  /** Ends those that have been asked for so far. */
  private aborter = new AbortController();
  private isClosed = false;

  constructor(
    private readonly subject: string,
    private readonly folder: string,
    private readonly log: Log,
  ) {}

  get isIdle(): boolean {
    return this.queue.isIdle;
  }

  add(chore: Chore): void {
    const { signal } = this.aborter;
    if (this.isClosed) return;
    this.queue
      .run(async () => (signal.aborted ? undefined : chore(signal)))
      .catch((error: unknown) => signal.aborted || this.log.error(this.subject, error));
  }

  /** Ends them all, and then runs a job before any new one. */
  interrupt(job: () => Promise<void>): Promise<void> {
    this.aborter.abort();
    this.aborter = new AbortController();
    return this.queue.run(job);
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.interrupt(async () => {});
  }

  /** For a part of a chore. How much it will write is not known beforehand, so it is ended if the disk fills up. */
  async whileThereIsRoom(signal: AbortSignal, write: Chore): Promise<void> {
    const filled = new AbortController();
    const look = async (): Promise<void> => {
      if (await isNearlyFull(this.folder).catch(() => true)) filled.abort();
    };
    const timer = setInterval(look, DISK_LOOK_MS);
    try {
      await look();
      filled.signal.throwIfAborted();
      await write(AbortSignal.any([signal, filled.signal]));
    } catch (error) {
      if (!filled.signal.aborted) throw error;
      this.log.info(`no ${this.subject} is made, since the disk is nearly full`);
    } finally {
      clearInterval(timer);
    }
  }
}
