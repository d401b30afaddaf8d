import { closeSync, constants, openSync, readSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { StringDecoder } from 'node:string_decoder';
import * as nodePty from 'node-pty';
import type { Environment } from '../base/environment.ts';
import { errnoOf, SpinneyError, unlessFailing } from '../base/errors.ts';
import { MAX_PASTE_BYTES } from '../base/limits.ts';
import { handleOf } from '../os/direct-io.ts';
import type { Size } from '../protocol/api.ts';
import { onNextFrame } from './frame-clock.ts';

/** How often to try again while a program is not reading its input. */
const WRITE_RETRY_MS = 2;
const SLOW_WRITE_RETRY_MS = 100;
/** With this many writes unread, a report is dropped. */
const MAX_UNREAD_REPORTS = 10_000;

/** After input, a program's output may be an echo, or its next question to the terminal. */
const ATTENTION_MS = 1000;
/** A program that prints this much between two reads could soon fill its pty, and have to wait. */
const BULK_BYTES = 1000;
/** A trickle is this many small reads in a row, with no longer gap between them. Rarer output is cheaper to wait for. */
const TRICKLE = { reads: 4, gapMs: 150 };
/** More than a pty holds, in case a daemon goes on printing. */
const MAX_READS_AT_ONCE = 256;

const chunk = Buffer.allocUnsafeSlow(64 * 1024);

/** What node-pty has on Unix beyond its declared interface, which is why its version is pinned. */
interface UnixPty extends nodePty.IPty {
  fd: number;
  ptsName: string;
  _socket: Socket;
}

interface Native {
  open(columns: number, rows: number): { master: number; slave: number; pty: string };
}

export interface Program {
  command: string[];
  cwd: string;
  env: Environment;
}

const PTY_LIMIT = process.platform === 'darwin' ? 'kern.tty.ptmx_max=999' : 'kernel.pty.max=16384';
export const MORE_PTYS = `Stop some sessions or close some terminals, or raise the limit: sudo sysctl -w ${PTY_LIMIT}`;

export function requireFreePty(): void {
  try {
    closeSync(openSync('/dev/ptmx', constants.O_RDWR | constants.O_NOCTTY));
  } catch (error) {
    // Linux says that a disk is full, and macOS that there is no such device.
    if (!['ENOSPC', 'ENXIO', 'EAGAIN'].includes(errnoOf(error) ?? '')) throw error;
    throw new SpinneyError(
      'no-pty',
      'This machine has run out of ptys, and each running session needs one.',
      MORE_PTYS,
    );
  }
}

function spawn({ command: [program = '', ...args], cwd, env }: Program, { columns, rows }: Size): UnixPty {
  try {
    return nodePty.spawn(program, args, { name: env.TERM, cols: columns, rows, cwd, env }) as UnixPty;
  } catch (error) {
    // node-pty gives no cause.
    requireFreePty();
    throw error;
  }
}

/** A program on a pseudo-terminal. */
export class Pty {
  /** Resolves, after the last output, with the exit code as a shell would report it. */
  readonly exited: Promise<number>;
  private readonly pty: UnixPty;
  private readonly reader: PtyReader;
  private readonly unread: Buffer[] = [];
  private unreadBytes = 0;

  constructor(program: Program, size: Size, onOutput: (output: string) => void) {
    this.pty = spawn(program, size);
    // When the last holder of the slave side closes it, the end of the output is often lost. So we hold it too.
    // If that fails, the program is running by now, and is better off without this safeguard than without an owner.
    const slave = unlessFailing(() => openSync(this.pty.ptsName, constants.O_RDWR | constants.O_NOCTTY));
    this.reader = new PtyReader(this.pty._socket, onOutput);
    this.exited = new Promise((resolve) => {
      this.pty.onExit(({ exitCode, signal }) => {
        if (slave !== undefined) closeSync(slave);
        resolve(signal ? 128 + signal : exitCode);
      });
    });
  }

  get pid(): number {
    return this.pty.pid;
  }

  /** Once closed, the descriptor's number may already belong to something else. */
  private get isOpen(): boolean {
    return !this.pty._socket.destroyed;
  }

  private get isFull(): boolean {
    return this.unreadBytes > MAX_PASTE_BYTES;
  }

  resize({ columns, rows }: Size): void {
    if (this.isOpen) this.pty.resize(columns, rows);
    this.reader.attend();
  }

  /** Output may wait a moment to be read. This reads it now. */
  catchUp(): void {
    this.reader.catchUp();
  }

  /** node-pty's own `write` takes a thread-pool round trip for each key, and spins while the program isn't reading. */
  write(input: string | Buffer): void {
    if (this.isFull) {
      throw new SpinneyError('input-full', 'The program is not reading its input.', 'Wait for it, or stop it.');
    }
    const bytes = Buffer.from(input);
    this.unreadBytes += bytes.length;
    if (this.unread.push(bytes) === 1) this.flush(WRITE_RETRY_MS);
    this.reader.attend();
  }

  /** For answers and the mouse. A program that asks without end and never reads must leave room for keys. */
  report(report: string | Buffer): void {
    if (!this.isFull && this.unread.length < MAX_UNREAD_REPORTS) this.write(report);
  }

  private flush(retryMs: number): void {
    for (let bytes = this.unread[0]; bytes && this.isOpen; bytes = this.unread[0]) {
      let written: number;
      try {
        written = writeSync(this.pty.fd, bytes);
      } catch (error) {
        if (errnoOf(error) !== 'EAGAIN') break;
        setTimeout(() => this.flush(Math.min(retryMs * 2, SLOW_WRITE_RETRY_MS)), retryMs);
        return;
      }
      retryMs = WRITE_RETRY_MS;
      this.unreadBytes -= written;
      if (written < bytes.length) this.unread[0] = bytes.subarray(written);
      else this.unread.shift();
    }
    this.unread.length = 0;
    this.unreadBytes = 0;
  }
}

/** A pty that nothing has open yet. Its master does not block. */
export function openPty({ columns, rows }: Size): { master: number; device: string } {
  const { master, slave, pty } = (nodePty as unknown as { native: Native }).native.open(columns, rows);
  closeSync(slave);
  return { master, device: pty };
}

/**
 * Reads a pty. An echo or a flood is read as it comes. A trickle, such as a spinner, is read on the frame clock, so that
 * ten busy panes wake the server no more often than one.
 */
class PtyReader {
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
