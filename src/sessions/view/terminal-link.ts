import { closeSync, writeSync } from 'node:fs';
import type { OnReadOpts, SocketConstructorOpts } from 'node:net';
import { ReadStream } from 'node:tty';
import { unlessFailing } from '../../base/errors.ts';
import { exists, isInBackground } from '../../os/processes/process.ts';
import { openTerminal, type TerminalDevice } from '../../os/terminal-device.ts';
import type { ClientSocket } from './client-socket.ts';

/** A shell takes its terminal back from a UI that is stopped. No one is at its prompt sooner than this. */
const FOREGROUND_CHECK_MS = 250;

const chunk = Buffer.allocUnsafeSlow(64 * 1024);

/** The way to a user's terminal. It never blocks. */
export interface TerminalLink {
  /** Some of what was written has yet to go. */
  readonly isBehind: boolean;
  /** How much of it. */
  readonly unwritten: number;
  write(text: string): void;
  setReading(isReading: boolean): void;
  close(): void;
}

export interface LinkListener {
  /** The bytes are good only during the call. */
  onBytes(bytes: Buffer): void;
  onCaughtUp(): void;
  onHangUp(): void;
  /** The terminal is no longer the UI's. */
  onLost(): void;
}

/** A terminal that we have opened ourselves. */
class OpenedTerminal implements TerminalLink {
  private readonly stream: ReadStream;
  private checkedAt = performance.now();

  constructor(
    private readonly fd: number,
    private readonly uiPid: number,
    private readonly listener: LinkListener,
  ) {
    const callback = (length: number): boolean => {
      if (this.isStillTheUis()) listener.onBytes(chunk.subarray(0, length));
      return true;
    };
    const options: SocketConstructorOpts & { onread: OnReadOpts } = { onread: { buffer: chunk, callback } };
    this.stream = new ReadStream(fd, options);
    this.stream.on('end', listener.onHangUp).on('error', listener.onHangUp).resume();
  }

  get isBehind(): boolean {
    return this.unwritten > 0;
  }

  get unwritten(): number {
    return this.stream.writableLength;
  }

  write(text: string): void {
    if (!this.isStillTheUis()) return;
    // A stream's own write costs as much again. If this fails, the stream waits for room or reports the failure.
    const written = this.isBehind ? 0 : (unlessFailing(() => writeSync(this.fd, text)) ?? 0);
    if (written === Buffer.byteLength(text)) return;
    this.stream.write(Buffer.from(text).subarray(written), () => this.isBehind || this.listener.onCaughtUp());
  }

  setReading(isReading: boolean): void {
    this.stream[isReading ? 'resume' : 'pause']();
  }

  close(): void {
    this.stream.destroy();
    // Node has opened the terminal again for itself, and leaves ours to us.
    unlessFailing(() => closeSync(this.fd));
  }

  /** The end of the UI's socket may be next in line, and by then its shell has the terminal. */
  private isStillTheUis(): boolean {
    const now = performance.now();
    const isCheckDue = now - this.checkedAt > FOREGROUND_CHECK_MS;
    if (isCheckDue) this.checkedAt = now;
    if (exists(this.uiPid) && !(isCheckDue && isInBackground(this.uiPid))) return true;
    this.listener.onLost();
    return false;
  }
}

/** A terminal whose bytes the UI passes on. Its input comes by `pipeInput`. */
class PipedTerminal implements TerminalLink {
  constructor(private readonly client: ClientSocket) {
    client.emit('piped', null);
  }

  get isBehind(): boolean {
    return this.client.isBehind;
  }

  get unwritten(): number {
    return this.client.socket.writableLength;
  }

  write(text: string): void {
    this.client.emit('pipeOutput', { text });
  }

  /** A UI that does not read from us pipes nothing either. */
  setReading(): void {}

  close(): void {}
}

export function linkTo(device: TerminalDevice | undefined, client: ClientSocket, listener: LinkListener): TerminalLink {
  const fd = device && exists(device.pid) && !isInBackground(device.pid) ? openTerminal(device) : undefined;
  return device && fd !== undefined ? new OpenedTerminal(fd, device.pid, listener) : new PipedTerminal(client);
}
