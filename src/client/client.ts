import { EventEmitter } from 'node:events';
import type { Duplex } from 'node:stream';
import { errorFrom, reportOf, SpinneyError } from '../base/errors.ts';
import { BUILD } from '../base/install.ts';
import type { Events, Method, Params, Results } from '../protocol/api.ts';
import { mayCall, serverOfOtherBuild } from '../protocol/connection/builds.ts';
import { type Call, readMessages, type ServerMessage, writeWithinLimit } from '../protocol/connection/wire.ts';

/** What ssh wants to know before it reaches a host. */
export interface HostQuestion {
  host: string;
  text: string;
  isSecret: boolean;
  /** When the user asked for something that waits on this. Without that, it comes out of the blue. */
  awaitedSince?: number;
  /** Fires when ssh no longer waits for the answer. */
  signal: AbortSignal;
  /** When a key last went to a pane. Both times are by `performance.now()`. */
  typedAt(): number;
  /** With undefined, declines. */
  answer(text: string | undefined): void;
}

export type ClientEvents = { [E in keyof Events]: [data: Events[E]] } & {
  /** Each of the server's events again, for whoever passes them on. */
  event: [name: string, data: unknown];
  /** All messages that arrived together have been handled. */
  caughtUp: [];
  close: [];
  /** The rest come from a fleet alone. */
  hostQuestion: [question: HostQuestion];
  /** What the user is waiting for, such as an upload. */
  hostProgress: [progress: { host: string; text: string }];
  /** Some events of a call were lost with the link to its host. */
  eventsLost: [host: string];
};

export interface CallOptions extends Pick<Call, 'once' | 'heard'> {
  /** Aims the call at that host, or with null at this machine. See `Fleet`. */
  host?: string | null;
}

/** A server, or a fleet of them. */
export interface Client extends EventEmitter<ClientEvents> {
  readonly isOpen: boolean;
  call<M extends Method>(method: M, params: Params<M>, options?: CallOptions): Promise<Results[M]>;
  /** A call that needs no answer. If it fails, a `failure` event says so. */
  tell<M extends Method>(method: M, params: Params<M>, options?: CallOptions): void;
  /** Whatever was told before this still arrives. */
  close(): void;
}

export function serverGone(): SpinneyError {
  const message = 'The Spinney server has stopped, and its sessions with it. Their worktrees are kept.';
  const hint = 'See them with "spinney ls", and start them again with "spinney resume --all".';
  return new SpinneyError('server-gone', message, hint);
}

/** Calls one server over any stream of bytes. */
export class StreamClient extends EventEmitter<ClientEvents> implements Client {
  /** From its answer to `hello`. */
  serverBuild: string | undefined = BUILD;
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private lastId = 0;

  constructor(private readonly stream: Duplex) {
    super();
    readMessages(
      stream,
      (message) => this.receive(message as ServerMessage),
      () => this.emit('caughtUp'),
    );
    // 'close' follows every error.
    stream.on('error', () => {});
    stream.on('close', () => {
      for (const { reject } of this.pending.values()) reject(serverGone());
      this.pending.clear();
      this.emit('close');
    });
  }

  get isOpen(): boolean {
    return !this.stream.destroyed;
  }

  call<M extends Method>(method: M, params: Params<M>, { once, heard }: CallOptions = {}): Promise<Results[M]> {
    if (!this.isOpen) return Promise.reject(serverGone());
    return new Promise((resolve, reject) => {
      const id = ++this.lastId;
      this.pending.set(id, { resolve, reject });
      try {
        this.send({ id, method, params, once, heard });
      } catch (error) {
        this.receive({ id, error: reportOf(error) });
      }
    });
  }

  tell<M extends Method>(method: M, params: Params<M>): void {
    try {
      this.send({ method, params });
    } catch (error) {
      this.receive({ event: 'failure', data: reportOf(error) });
    }
  }

  close(): void {
    this.stream.end(() => this.stream.destroy());
  }

  private send(call: Call): void {
    if (!mayCall(call.method, this.serverBuild)) throw serverOfOtherBuild();
    writeWithinLimit(this.stream, call);
  }

  private receive(message: ServerMessage): void {
    if ('event' in message) {
      (this as EventEmitter).emit(message.event, message.data);
      this.emit('event', message.event, message.data);
      return;
    }
    const pending = this.pending.get(message.id);
    this.pending.delete(message.id);
    if ('error' in message) pending?.reject(errorFrom(message.error));
    else pending?.resolve(message.result);
  }
}
