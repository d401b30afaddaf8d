import { setMaxListeners } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import { type Caller, connectionOf } from '../rpc/caller.ts';
import type { TaskStreams } from './task-streams.ts';

interface Running {
  caller: Caller;
  stopper: AbortController;
  streams?: TaskStreams;
  ended: Promise<unknown>;
}

/** The runs, swarms and races under way. They outlive their clients, and keep the server from leaving. */
export class RunningTasks {
  private readonly all = new Set<Running>();
  private isClosed = false;

  get isIdle(): boolean {
    return this.all.size === 0;
  }

  async run<T>(caller: Caller, job: (stop: AbortSignal) => Promise<T>, streams?: TaskStreams): Promise<T> {
    if (this.isClosed) throw new SpinneyError('server-gone', 'The server is stopping.', 'Try again in a moment.');
    const stopper = new AbortController();
    // Each running task listens.
    setMaxListeners(0, stopper.signal);
    const running = { caller, stopper, streams, ended: job(stopper.signal) };
    this.all.add(running);
    return running.ended.finally(() => this.all.delete(running));
  }

  streamsOf(caller: Caller): TaskStreams | undefined {
    const { signal } = connectionOf(caller);
    return [...this.all].find((running) => connectionOf(running.caller).signal === signal && running.streams)?.streams;
  }

  /** Resolves, when they have ended, with how many there were. */
  async stop(isMeant: (caller: Caller) => boolean): Promise<number> {
    const meant = [...this.all].filter(({ caller }) => isMeant(connectionOf(caller)));
    for (const { stopper } of meant) stopper.abort();
    await Promise.allSettled(meant.map(({ ended }) => ended));
    return meant.length;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.stop(() => true);
  }
}
