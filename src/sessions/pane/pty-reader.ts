import { readSync } from 'node:fs';
import type { SocketConstructorOpts } from 'node:net';
import { ReadStream } from 'node:tty';
import { makeNonBlocking } from '../../os/non-blocking.ts';
import { onNextFrame } from '../frame-clock.ts';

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
  private readonly stream: ReadStream;
  private pace: 'at-once' | 'by-clock' | 'paused' = 'paused';
  private attentiveUntil = 0;
  private lastOutputAt = 0;
  private smallReads = 0;

  /** It starts paused, and owns the descriptor. The bytes that `onOutput` gets are overwritten by the next read. */
  constructor(
    private readonly fd: number,
    private readonly onOutput: (bytes: Buffer, length: number) => void,
    onClose: () => void,
    private readonly hasFocus: () => boolean,
  ) {
    const callback = (length: number): boolean => {
      onOutput(chunk, length);
      this.adjustPace(length);
      return true;
    };
    this.stream = new ReadStream(fd, { onread: { buffer: chunk, callback } } as SocketConstructorOpts);
    // A pty that no one has open any more fails to be read. Its number is then free at once, well before 'close'.
    this.stream.on('error', onClose).on('end', onClose);
  }

  get isOpen(): boolean {
    return !this.stream.destroyed;
  }

  resume(): void {
    if (this.pace === 'paused') makeNonBlocking(this.stream);
    this.attentiveUntil = performance.now() + ATTENTION_MS;
    this.setPace('at-once');
  }

  pause(): void {
    this.setPace('paused');
  }

  /** The program has been given something to answer. */
  attend(): void {
    if (this.pace !== 'paused') this.resume();
  }

  /** Reads all that has been printed so far. */
  catchUp(): void {
    for (let reads = 0; this.pace !== 'paused' && reads < MAX_READS_AT_ONCE && this.read() > 0; reads++);
  }

  close(): void {
    this.pause();
    this.stream.destroy();
  }

  private adjustPace(length: number): void {
    const now = performance.now();
    const goesOn = length < BULK_BYTES && now > this.attentiveUntil && now - this.lastOutputAt < TRICKLE.gapMs;
    if (length > 0) this.lastOutputAt = now;
    this.smallReads = goesOn ? this.smallReads + 1 : 0;
    this.setPace(this.smallReads >= TRICKLE.reads ? 'by-clock' : 'at-once');
  }

  private setPace(pace: PtyReader['pace']): void {
    if (pace === 'by-clock') onNextFrame(this.hasFocus() ? 'focused' : 'background', this.poll);
    if (pace === this.pace) return;
    this.pace = pace;
    if (pace === 'at-once') this.stream.resume();
    else this.stream.pause();
  }

  private readonly poll = (): void => {
    if (this.pace === 'by-clock') this.adjustPace(this.read());
  };

  private read(): number {
    const length = this.isOpen ? (readIfAny(this.fd, chunk) ?? 0) : 0;
    if (length > 0) this.onOutput(chunk, length);
    return length;
  }
}

/** Undefined if there is nothing to read just now, and 0 at the end. */
export function readIfAny(fd: number, into: Buffer): number | undefined {
  // Finding nothing is an error to Node, and its stack trace would cost more than the read.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return readSync(fd, into, 0, into.length, null);
  } catch {
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
