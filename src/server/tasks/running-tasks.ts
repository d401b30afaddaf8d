import { setMaxListeners } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import type { Notes } from '../panes/notes.ts';
import type { Terminals } from '../panes/terminals.ts';
import { type Caller, type CallerFacts, connectionOf, factsOf } from '../rpc/caller.ts';
import type { Wiring } from './task-pipes.ts';
import { TaskStreams } from './task-streams.ts';

type Order = Pick<Call, 'method' | 'params'>;

/** The call behind a job, which the next server makes again if this one ends first. */
export interface NotedJob extends Order {
  once: string;
  caller: CallerFacts;
  /** How many servers have worked on it before. */
  restarts: number;
}

/** A run, a race, or the wait for a swarm. With its notes, it passes over what an earlier server has done. */
export interface Job {
  /** Stops it. */
  signal: AbortSignal;
  notes: Notes<unknown>;
}

interface JobNotes {
  call: NotedJob;
  isStopped: boolean;
}

interface Running {
  method: string;
  caller: Caller;
  stop(): void;
  streams?: TaskStreams;
  ended: Promise<unknown>;
}

/** The jobs under way. They outlive their clients and this server, and keep it from leaving. */
export class RunningTasks {
  private readonly all = new Set<Running>();
  private readonly notes: Notes<unknown>;
  private isClosed = false;

  constructor(private readonly terminals: Terminals) {
    this.notes = terminals.notesOf('job/');
  }

  get isIdle(): boolean {
    return this.all.size === 0;
  }

  /** Those that the last server left unfinished. Call it before any is run. */
  takeUnfinished(): NotedJob[] {
    return this.notes.parts.flatMap((name) => {
      const notes = this.notes.part<JobNotes>(name);
      const call = notes.get('call');
      if (!call) notes.forget();
      return call ?? [];
    });
  }

  forget(once: string): void {
    this.notes.part(once).forget();
  }

  /** With `wiring`, the job is a single task under the job's own name, whose streams are the caller's. */
  async run<T>(caller: Caller, order: Order, work: (job: Job) => Promise<T>, wiring?: Wiring): Promise<T> {
    if (this.isClosed) throw new SpinneyError('server-gone', 'The server is stopping.', 'Try again in a moment.');
    const { terminals } = this;
    const { resumable } = caller;
    const once = resumable?.token ?? newId();
    const notes = this.notes.part<JobNotes>(once);
    const stopper = new AbortController();
    // Each running task listens.
    setMaxListeners(0, stopper.signal);
    const stop = (): void => {
      void notes.set('isStopped', true);
      stopper.abort();
    };
    if (notes.get('isStopped')) stopper.abort();
    const streams = wiring && new TaskStreams(terminals, notes.prefix, caller, wiring);
    const begin = async (): Promise<T> => {
      await terminals.address();
      const restarts = (notes.get('call')?.restarts ?? -1) + 1;
      if (resumable) await notes.set('call', { ...order, once, caller: factsOf(caller), restarts });
      // Until now, a client that sends it again has it run afresh.
      resumable?.begin();
      return work({ signal: stopper.signal, notes });
    };
    const running = { method: order.method, caller, stop, streams, ended: begin() };
    this.all.add(running);
    resumable?.once('stored', () => notes.forget());
    return running.ended.finally(() => {
      this.all.delete(running);
      streams?.dispose();
      if (!resumable) notes.forget();
    });
  }

  streamsOf(caller: Caller): TaskStreams | undefined {
    const { signal } = connectionOf(caller);
    return [...this.all].find((running) => connectionOf(running.caller).signal === signal && running.streams)?.streams;
  }

  /** Resolves, when they have ended, with how many there were. */
  async stop(isMeant: (caller: Caller, method: string) => boolean): Promise<number> {
    const meant = [...this.all].filter(({ caller, method }) => isMeant(connectionOf(caller), method));
    for (const { stop } of meant) stop();
    await Promise.allSettled(meant.map(({ ended }) => ended));
    return meant.length;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.stop(() => true);
  }
}
