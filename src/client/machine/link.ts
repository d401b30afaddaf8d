import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import { announce, type Reply, Sender, type StreamClient, serverGone } from '../client.ts';

/** Minutes of typing. Beyond it, further calls are refused. */
const MAX_WAITING = 10_000;
/** How long a link that is closed goes on trying to deliver what it was told. */
const LAST_WORDS_MS = 3000;

/** A call that has not been sent yet, or not answered. */
export interface Pending {
  call: Omit<Call, 'id'>;
  reply?: Reply;
  /** When it was made, by `performance.now()`. */
  madeAt: number;
  /** How often it has been sent. */
  attempts: number;
}

/** A connection to a server that outlasts the server's process. Calls keep their order, and wait while it is away. */
export abstract class Link extends Sender {
  isOpen = true;
  protected client?: StreamClient;
  /** In the order in which they were made. */
  protected readonly pending = new Set<Pending>();
  private isConnecting = false;
  private isPaused = false;
  private readonly givenUp = new AbortController();

  /** Finds the server again. If it fails, so do the calls that wait. */
  protected abstract reach(signal: AbortSignal): Promise<StreamClient>;
  /** Tells a new connection what the one before it was told, ahead of the calls that wait. */
  protected abstract setUp(client: StreamClient): void;
  protected abstract onEvent(name: string, data: unknown): void;
  /** The connection has ended, or has been left. */
  protected abstract onLost(client: StreamClient): void;
  protected abstract onUnreachable(error: Error): void;

  send(call: Omit<Call, 'id'>, reply?: Reply): void {
    if (!this.isOpen) return void reply?.reject(serverGone());
    const pending = { call, reply, madeAt: performance.now(), attempts: 0 };
    const client = this.client?.stream.writable ? this.client : undefined;
    if (!client && this.pending.size >= MAX_WAITING) {
      const message = 'The Spinney server is away, and too much is waiting for it.';
      return void this.fail(pending, new SpinneyError('no-server', message, 'See "spinney server status".'));
    }
    this.pending.add(pending);
    if (client) this.deliver(client, pending);
    else if (!this.client) this.reconnect();
  }

  /** While it is paused, the server sees a slow client. */
  setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    if (isPaused) this.client?.stream.pause();
    else this.client?.stream.resume();
  }

  close(reason?: Error): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    if (this.client) return void this.client.close();
    for (const each of this.pending) if (each.reply) this.fail(each, reason ?? serverGone());
    if (this.pending.size === 0) this.givenUp.abort();
    else setTimeout(() => this.givenUp.abort(), LAST_WORDS_MS).unref();
    this.emit('close', reason);
  }

  protected useClient(client: StreamClient): void {
    this.client = client;
    client.on('event', (name, data) => this.onEvent(name, data)).on('caughtUp', () => this.emit('caughtUp'));
    client.on('close', () => this.leave(client));
    this.setPaused(this.isPaused);
  }

  protected leave(client: StreamClient): void {
    if (client !== this.client) return;
    this.client = undefined;
    if (this.isOpen) return void this.onLost(client);
    for (const each of this.pending) if (each.reply) this.fail(each, serverGone());
    this.emit('close');
  }

  protected reconnect(): void {
    if (this.isConnecting) return;
    this.isConnecting = true;
    this.reach(this.givenUp.signal).then(
      (client) => {
        this.isConnecting = false;
        if (!client.isOpen) return void (this.isOpen && this.reconnect());
        const waiting = [...this.pending];
        if (this.isOpen) this.useClient(client);
        this.setUp(client);
        for (const each of waiting) this.deliver(client, each);
        if (!this.isOpen) client.close();
      },
      (error: Error) => {
        this.isConnecting = false;
        if (this.isOpen) this.onUnreachable(error);
      },
    );
  }

  protected deliver(client: StreamClient, pending: Pending, call = pending.call, reply = pending.reply): void {
    pending.attempts++;
    if (!reply) this.pending.delete(pending);
    client.send(
      call,
      reply && {
        resolve: (result) => this.pending.delete(pending) && reply.resolve(result),
        // One that is lost with its connection stays pending.
        reject: (error) => client.isOpen && this.pending.delete(pending) && reply.reject(error),
      },
    );
  }

  protected fail(pending: Pending, error: Error): void {
    this.pending.delete(pending);
    if (pending.reply) pending.reply.reject(error);
    else announce(this, 'failure', reportOf(error));
  }
}
