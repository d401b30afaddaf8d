import type { Socket } from 'node:net';
import { reportOf } from '../../base/errors.ts';
import { type Call, readMessages, writeMessage, writeWithinLimit } from '../../protocol/connection/wire.ts';

type Handler = (method: string, params: unknown) => unknown;

/** One client of the terminal server. No failure here reaches any other client or pane. */
export class Connection {
  /** Set once it has said that it shows panes. */
  isViewer = false;
  /** Calls that wait for the end of a hand-over. */
  private held?: Call[];

  constructor(
    readonly socket: Socket,
    /** It is replaced when the client says what it is. */
    public handler: Handler,
  ) {
    readMessages(socket, (message) => this.receive(message as Call));
    // 'close' follows every error.
    socket.on('error', () => {});
  }

  hold(): void {
    this.held ??= [];
  }

  release(): void {
    const { held = [] } = this;
    this.held = undefined;
    for (const call of held) this.receive(call);
  }

  private receive(call: Call): void {
    if (this.held) return void this.held.push(call);
    const { id, method, params } = call;
    const answer = (result: unknown): void => {
      if (id !== undefined) writeWithinLimit(this.socket, { id, result: result ?? null });
    };
    const refuse = (thrown: unknown): void => {
      const error = reportOf(thrown);
      writeMessage(this.socket, id === undefined ? { event: 'failure', data: error } : { id, error });
    };
    try {
      const outcome = this.handler(method, params);
      if (outcome instanceof Promise) outcome.then(answer).catch(refuse);
      else answer(outcome);
    } catch (error) {
      refuse(error);
    }
  }
}
