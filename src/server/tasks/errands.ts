import { setMaxListeners } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import { connectionOf } from '../once/operation.ts';
import { Operations } from '../once/operations.ts';
import type { Request } from '../request.ts';
import type { Relay } from './relay.ts';

interface Errand {
  request: Request;
  stopper: AbortController;
  relay?: Relay;
  ended: Promise<unknown>;
}

/** The runs, swarms and races under way. They outlive their clients, and keep the server from leaving. */
export class Errands {
  /** These do too, whatever their method. */
  readonly operations = new Operations();
  private readonly all = new Set<Errand>();
  private isClosed = false;

  get isIdle(): boolean {
    return this.all.size === 0 && this.operations.isIdle;
  }

  async run<T>(request: Request, job: (stop: AbortSignal) => Promise<T>, relay?: Relay): Promise<T> {
    if (this.isClosed) throw new SpinneyError('server-gone', 'The server is stopping.', 'Try again in a moment.');
    const stopper = new AbortController();
    // Each running task listens.
    setMaxListeners(0, stopper.signal);
    const errand = { request, stopper, relay, ended: job(stopper.signal) };
    this.all.add(errand);
    return errand.ended.finally(() => this.all.delete(errand));
  }

  relayOf(request: Request): Relay | undefined {
    const { signal } = connectionOf(request);
    return [...this.all].find((errand) => connectionOf(errand.request).signal === signal && errand.relay)?.relay;
  }

  /** Resolves, when they have ended, with how many there were. */
  async stop(isMeant: (request: Request) => boolean): Promise<number> {
    const meant = [...this.all].filter(({ request }) => isMeant(connectionOf(request)));
    for (const { stopper } of meant) stopper.abort();
    await Promise.allSettled(meant.map(({ ended }) => ended));
    return meant.length;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.stop(() => true);
    await this.operations.close();
  }
}
