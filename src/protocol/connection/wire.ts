import type { Duplex } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { type ErrorReport, unlessFailing } from '../../base/errors.ts';
import { MAX_MESSAGE_CHARS, tooLarge } from '../../base/limits.ts';

/** A call without an id gets no answer. */
export interface Call {
  id?: number;
  method: string;
  params?: unknown;
  /** An idempotency key. The call is run once however often it is sent, and each sender gets its answer. */
  once?: string;
  /** Set when it is sent again. This connection takes it over, and gets its events from this number on. */
  heard?: number;
}

export type ServerMessage =
  { id: number; result: unknown } | { id: number; error: ErrorReport } | { event: string; data: unknown };

/** Messages are JSON, one to a line, so that the same bytes can travel through any pipe. */
export function writeMessage(stream: Duplex, message: Call | ServerMessage): void {
  if (stream.writable) stream.write(`${JSON.stringify(message)}\n`);
}

/** For a call or an answer, whose size is the user's doing. It throws on one for which the peer would cut us off. */
export function writeWithinLimit(stream: Duplex, message: Call | ServerMessage): void {
  const line = JSON.stringify(message);
  if (line.length > MAX_MESSAGE_CHARS) {
    throw 'method' in message
      ? tooLarge('That text', MAX_MESSAGE_CHARS, 'Put it in a file, and name the file.')
      : tooLarge('The answer', MAX_MESSAGE_CHARS, 'Ask for less at a time.');
  }
  if (stream.writable) stream.write(`${line}\n`);
}

/** A peer that sends anything but messages is cut off. `afterRead` runs once for all that arrived together. */
export function readMessages(stream: Duplex, onMessage: (message: object) => void, afterRead?: () => void): void {
  let unfinished = '';
  const decoder = new StringDecoder();
  stream.on('data', (bytes: Buffer) => {
    const chunk = decoder.write(bytes);
    let start = 0;
    for (let end = chunk.indexOf('\n'); end !== -1; end = chunk.indexOf('\n', start)) {
      const line = unfinished + chunk.slice(start, end);
      const message: unknown = unlessFailing(() => JSON.parse(line));
      if (!message || typeof message !== 'object')
        return void stream.destroy(new Error('The peer sent something that is not a message.'));
      unfinished = '';
      start = end + 1;
      onMessage(message);
    }
    unfinished += chunk.slice(start);
    if (unfinished.length > MAX_MESSAGE_CHARS) stream.destroy(new Error('The peer sent an oversized message.'));
    afterRead?.();
  });
}
