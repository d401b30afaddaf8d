import { EventEmitter, once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import { errorFrom, SpinneyError } from '../../base/errors.ts';
import { readMessages, type ServerMessage, writeWithinLimit } from '../../protocol/connection/wire.ts';
import type { LastingMethods, OwnerMethods } from '../../protocol/terminal-server.ts';

export type TerminalMethods = LastingMethods & OwnerMethods;
export type TerminalParams<M extends keyof TerminalMethods> = TerminalMethods[M]['params'];
export type TerminalResult<M extends keyof TerminalMethods> = TerminalMethods[M]['result'];

export const TERMINALS_GONE = 'terminal-server-gone';

export function terminalsGone(): SpinneyError {
  const message = 'The terminal server has ended, and the programs of all sessions with it. Their work is kept.';
  return new SpinneyError(TERMINALS_GONE, message, 'Start them again with: spinney resume --interrupted');
}

/** One connection to a terminal server. */
export class TerminalConnection extends EventEmitter<{ event: [name: string, data: unknown]; close: [] }> {
  /** From its answer to `hello`. */
  pid = 0;
  private readonly pending = new Map<
    number,
    { method: string; resolve(result: never): void; reject(error: Error): void }
  >();
  private lastId = 0;
  /** Its end is then no death. Calls stay unanswered, and this process leaves. */
  private isReplaced = false;
  private isGone = false;
  /** Asked when it ends without a word. A write that fails drops whatever was still to be read, such as `replaced`. */
  isServerAlive = async (): Promise<boolean> => false;

  private constructor(
    readonly path: string,
    private readonly socket: Socket,
  ) {
    super();
    readMessages(socket, (message) => this.receive(message as ServerMessage));
    // 'close' follows every error.
    socket.on('error', () => {});
    socket.on('close', async () => {
      if (this.isReplaced) return;
      if (await this.isServerAlive()) return this.receive({ event: 'replaced', data: null });
      this.isGone = true;
      this.emit('close');
      for (const { reject } of this.pending.values()) reject(terminalsGone());
    });
  }

  /** Undefined if no one listens there. */
  static async dial(path: string): Promise<TerminalConnection | undefined> {
    const socket = createConnection(path);
    return once(socket, 'connect').then(
      () => new TerminalConnection(path, socket),
      () => undefined,
    );
  }

  call<M extends keyof TerminalMethods>(method: M, params: TerminalParams<M>): Promise<TerminalResult<M>> {
    return new Promise((resolve, reject) => {
      if (this.isGone) throw terminalsGone();
      const id = ++this.lastId;
      writeWithinLimit(this.socket, { id, method, params });
      this.pending.set(id, { method, resolve, reject });
    });
  }

  tell<M extends keyof TerminalMethods>(method: M, params: TerminalParams<M>): void {
    writeWithinLimit(this.socket, { method, params });
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(message: ServerMessage): void {
    this.isReplaced ||= 'event' in message && message.event === 'replaced';
    if ('event' in message) return void this.emit('event', message.event, message.data);
    const pending = this.pending.get(message.id);
    if (this.isReplaced && pending?.method !== 'handOver') return;
    this.pending.delete(message.id);
    if ('error' in message) pending?.reject(errorFrom(message.error));
    else pending?.resolve(message.result as never);
  }
}
