import { writeSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';

// A key and its echo cross four reads and four writes. Node's streams would double what those cost.

/** The one thing that we use of a socket beyond its public interface. Any other stream has none. */
export interface Handle {
  fd: number;
  readStart(): void;
  readStop(): void;
}

export function handleOf(stream: Readable | Writable): Handle | undefined {
  return (stream as { _handle?: Handle | null })._handle ?? undefined;
}

/** As `write`, but straight to the descriptor when nothing is waiting to go before it. */
export function writeDirectly(stream: Writable, text: string): void {
  const fd = stream.writableLength === 0 ? (handleOf(stream)?.fd ?? -1) : -1;
  let written = 0;
  try {
    if (fd >= 0) written = writeSync(fd, text);
  } catch {
    // The stream waits for room, or reports the failure.
  }
  if (written === 0) stream.write(text);
  else if (written < Buffer.byteLength(text)) stream.write(Buffer.from(text).subarray(written));
}

/** As a listener for 'data' on a stream without an encoding, but the only one. Pausing works as ever. */
export function readDirectly(stream: Readable, listener: (bytes: Buffer) => void): void {
  stream.on('data', listener);
  if (!handleOf(stream)) return;
  const push = stream.push.bind(stream);
  stream.push = (bytes: Buffer | null) => {
    if (!bytes || !stream.readableFlowing || stream.readableLength > 0) return push(bytes);
    listener(bytes);
    return true;
  };
}
