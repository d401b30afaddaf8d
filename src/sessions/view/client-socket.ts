import type { Duplex } from 'node:stream';
import { reportOf } from '../../base/errors.ts';
import { writeMessage, writeWithinLimit } from '../../protocol/connection/wire.ts';
import type { ViewEvents } from '../../protocol/view.ts';

/** The way to a client that shows panes. */
export class ClientSocket {
  constructor(readonly socket: Duplex) {}

  /** What can be skipped or sent later should be, until the socket's 'drain'. */
  get isBehind(): boolean {
    return this.socket.writableNeedDrain || !this.socket.writable;
  }

  emit<E extends keyof ViewEvents>(event: E, data: ViewEvents[E]): void {
    try {
      writeWithinLimit(this.socket, { event, data });
    } catch (error) {
      this.fail(error);
    }
  }

  fail(error: unknown): void {
    writeMessage(this.socket, { event: 'failure', data: reportOf(error) });
  }
}
