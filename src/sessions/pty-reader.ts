import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { StringDecoder } from 'node:string_decoder';
import { handleOf } from '../os/direct-io.ts';
import { onNextFrame } from './frame-clock.ts';

/** After input, a program's output may be an echo, or its next question to the terminal. */
const ATTENTION_MS = 1000;
/** A program that prints this much between two reads could soon fill its pty, and have to wait. */
const BULK_BYTES = 1000;
/** A trickle is this many small reads in a row, with no longer gap between them. Rarer output is cheaper to wait for. */
const TRICKLE = { reads: 4, gapMs: 150 };
/** More than a pty holds, in case a daemon goes on printing. */
const MAX_READS_AT_ONCE = 256;

const chunk = Buffer.allocUnsafeSlow(64 * 1024);

/**
 * Reads a pty. An echo or a flood is read as it comes. A trickle, such as a spinner, is read on the frame clock, so that
 * ten busy panes wake the server no more often than one.
 */
export class PtyReader {
  private readonly decoder = new StringDecoder();
  private attentiveUntil = performance.now() + ATTENTION_MS;
  private lastOutputAt = 0;
  private smallReads = 0;
  private isPolled = false;

  constructor(
    private readonly socket: Socket,
    private readonly onOutput: (output: string) => void,
  ) {
    const [push, destroy] = [socket.push.bind(socket), socket.destroy.bind(socket)];
    socket.push = (bytes: Buffer | null) => {
      if (!bytes) return push(null);
      this.onOutput(this.decoder.write(bytes));
      this.pace(bytes.length);
      return true;
    };
    // node-pty closes it on a timer after the program's end, whatever is unread.
    socket.destroy = (error) => {
      this.catchUp();
      return destroy(error);
    };
  }

  /** The program has been given something to answer. */
  attend(): void {
    this.attentiveUntil = performance.now() + ATTENTION_MS;
    this.setPolled(false);
  }

  /** Reads all that has been printed so far. */
  catchUp(): void {
    for (let reads = 0; reads < MAX_READS_AT_ONCE && this.read() > 0; reads++);
  }

  private pace(length: number): void {
    const now = performance.now();
    const goesOn = length < BULK_BYTES && now > this.attentiveUntil && now - this.lastOutputAt < TRICKLE.gapMs;
    if (length > 0) this.lastOutputAt = now;
    this.smallReads = goesOn ? this.smallReads + 1 : 0;
    this.setPolled(this.smallReads >= TRICKLE.reads);
  }

  private setPolled(isPolled: boolean): void {
    if (isPolled) onNextFrame('read', this.poll);
    if (isPolled === this.isPolled) return;
    this.isPolled = isPolled;
    handleOf(this.socket)?.[isPolled ? 'readStop' : 'readStart']();
  }

  private readonly poll = (): void => {
    if (this.isPolled) this.pace(this.read());
  };

  private read(): number {
    const length = readIfAny(handleOf(this.socket)?.fd);
    if (length > 0) this.onOutput(this.decoder.write(chunk.subarray(0, length)));
    return length;
  }
}

function readIfAny(fd: number | undefined): number {
  // Finding nothing is an error to Node, and its stack trace would cost more than the read.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return fd === undefined ? 0 : readSync(fd, chunk, 0, chunk.length, null);
  } catch {
    return 0;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
