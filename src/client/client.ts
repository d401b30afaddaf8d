import { EventEmitter } from 'node:events';
import type { Duplex } from 'node:stream';
import { errorFrom, SpinneyError } from '../base/errors.ts';
import type { Events, Method, Params, Results } from '../protocol/api.ts';
import { readMessages, type ServerMessage, writeMessage } from '../protocol/wire.ts';

type ClientEvents = { [E in keyof Events]: [data: Events[E]] } & {
  /** All messages that arrived together have been handled. */
  caughtUp: [];
  close: [];
};

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export function serverGone(): SpinneyError {
  return new SpinneyError(
    'server-gone',
    'The Spinney server has stopped, and its sessions with it. Their worktrees are kept.',
    'See them with "spinney ls", and start them again with "spinney resume --all".',
  );
}

/** Calls a server's methods over any stream of bytes. Events that this release does not know are passed over. */
export class Client extends EventEmitter<ClientEvents> {
  private readonly pending = new Map<number, Pending>();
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

  call<M extends Method>(method: M, params: Params<M>): Promise<Results[M]> {
    if (this.stream.destroyed) return Promise.reject(serverGone());
    return new Promise((resolve, reject) => {
      const id = ++this.lastId;
      this.pending.set(id, { resolve, reject });
      writeMessage(this.stream, { id, method, params });
    });
  }

  /** A call that needs no answer. If it fails, a `failure` event says so. */
  tell<M extends Method>(method: M, params: Params<M>): void {
    writeMessage(this.stream, { method, params });
  }

  /** Whatever was told before this still arrives. */
  close(): void {
    this.stream.end(() => this.stream.destroy());
  }

  private receive(message: ServerMessage): void {
    if ('event' in message) {
      (this as EventEmitter).emit(message.event, message.data);
      return;
    }
    const pending = this.pending.get(message.id);
    this.pending.delete(message.id);
    if ('error' in message) pending?.reject(errorFrom(message.error));
    else pending?.resolve(message.result);
  }
}
