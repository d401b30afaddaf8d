import type { Duplex } from 'node:stream';
import { MAX_MESSAGE_CHARS } from '../../base/limits.ts';
import type { Events } from '../../protocol/api.ts';
import { type ServerMessage, writeMessage, writeWithinLimit } from '../../protocol/connection/wire.ts';

/** Above a screen's frames and a task's window, so that keys still come in over a link that is merely slow. */
const BEHIND_CHARS = 8 * 1024 * 1024;
/** Only what was already under way can take a client this far behind. It is then cut off. */
const MAX_UNREAD_CHARS = 2 * MAX_MESSAGE_CHARS;

/** Each of these says all that the one before it did. */
const SUPERSEDING = new Set<keyof Events>(['queue', 'queueOutput', 'races']);

/** Sends a client its answers and events, and bounds what one that has stopped reading can cost. */
export class Outbox {
  private readonly latest = new Map<keyof Events, unknown>();

  constructor(private readonly socket: Duplex) {
    socket.on('drain', () => this.catchUp());
  }

  get isBehind(): boolean {
    return this.socket.writableLength > BEHIND_CHARS;
  }

  emit<E extends keyof Events>(event: E, data: Events[E]): void {
    if (SUPERSEDING.has(event) && (this.isBehind || this.latest.size > 0)) this.latest.set(event, data);
    else if (this.hasRoom()) writeMessage(this.socket, { event, data });
  }

  /** Throws on one that is too large. */
  answer(message: ServerMessage): void {
    if (!this.hasRoom()) return;
    // An answer may hold the same state, and must not be followed by an older one.
    this.catchUp();
    writeWithinLimit(this.socket, message);
  }

  private catchUp(): void {
    for (const [event, data] of this.latest) writeMessage(this.socket, { event, data });
    this.latest.clear();
  }

  private hasRoom(): boolean {
    if (this.socket.writableLength > MAX_UNREAD_CHARS) this.socket.destroy(new Error('The peer has stopped reading.'));
    return !this.socket.destroyed;
  }
}
