import { writeSync } from 'node:fs';
import { errnoOf } from '../../base/errors.ts';

/** How often to try again while a program is not reading its input. */
const RETRY_MS = { first: 2, slowest: 100 };

/**
 * What a program has yet to read, written without ever blocking. Unlike a stream's, its content can be handed to
 * another process.
 */
export class InputQueue {
  bytes = 0;
  /** The other end has gone, so all input is dropped. */
  isBroken = false;
  private readonly unread: Buffer[] = [];
  private fd?: number;
  private timer?: NodeJS.Timeout;

  constructor(private readonly onEmpty?: () => void) {}

  get length(): number {
    return this.unread.length;
  }

  get asBase64(): string {
    return Buffer.concat(this.unread).toString('base64');
  }

  /** Without a descriptor, input is only kept. */
  writeTo(fd: number | undefined): void {
    clearTimeout(this.timer);
    this.fd = fd;
    this.flush(RETRY_MS.first);
  }

  add(input: Buffer): void {
    if (this.isBroken || input.length === 0) return;
    this.bytes += input.length;
    if (this.unread.push(input) === 1) this.flush(RETRY_MS.first);
  }

  drop(): void {
    clearTimeout(this.timer);
    this.isBroken = true;
    this.unread.length = this.bytes = 0;
    this.onEmpty?.();
  }

  private flush(retryMs: number): void {
    if (this.fd === undefined) return;
    for (let input = this.unread[0]; input; input = this.unread[0]) {
      let written: number;
      try {
        written = writeSync(this.fd, input);
      } catch (error) {
        if (errnoOf(error) !== 'EAGAIN') return void this.drop();
        this.timer = setTimeout(() => this.flush(Math.min(retryMs * 2, RETRY_MS.slowest)), retryMs);
        return;
      }
      retryMs = RETRY_MS.first;
      this.bytes -= written;
      if (written < input.length) this.unread[0] = input.subarray(written);
      else this.unread.shift();
    }
    this.onEmpty?.();
  }
}
