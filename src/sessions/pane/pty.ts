import { closeSync, constants, openSync } from 'node:fs';
import { SpinneyError, unlessFailing } from '../../base/errors.ts';
import { MAX_PASTE_BYTES } from '../../base/limits.ts';
import type { Size } from '../../protocol/api.ts';
import type { Program } from '../../protocol/terminal-server.ts';
import { type Child, leaveExitCode, watchForExit } from './exit-codes.ts';
import { InputQueue } from './input-queue.ts';
import { forkOnPty, resizePty } from './native-pty.ts';
import { PtyReader } from './pty-reader.ts';
import { Utf8Stream } from './utf8-stream.ts';

/** With this many writes unread, a report is dropped. */
const MAX_UNREAD_REPORTS = 10_000;
/** After a program's end, what it started has this long for its last words. */
const LAST_OUTPUT_MS = 200;
/** To make a buffer takes as long as to write it. */
const ASCII = Array.from({ length: 0x80 }, (_, code) => Buffer.of(code));

export interface PtySnapshot extends Child {
  /** Both are unset once the pty has been hung up. */
  master?: number;
  /** When the last holder of this side closes it, the end of the output is often lost. So we hold it too. */
  slave?: number;
  unreadBase64: string;
  heldBytes: number[];
  exitCode?: number;
}

export interface PtyListener {
  onOutput(output: string): void;
  /** After the last output. */
  onExit(code: number): void;
  hasFocus(): boolean;
}

/** A program on a pseudo-terminal. It starts paused. */
export class Pty {
  private readonly reader?: PtyReader;
  private readonly input = new InputQueue();
  private readonly decoder: Utf8Stream;
  private stopWaiting?: () => void;
  private isPaused = true;
  private isHandedOver = false;

  constructor(
    private readonly state: PtySnapshot,
    private readonly listener: PtyListener,
  ) {
    this.decoder = new Utf8Stream(state.heldBytes);
    this.input.add(Buffer.from(state.unreadBase64, 'base64'));
    if (state.master === undefined) return;
    const onOutput = (bytes: Buffer, length: number): void => listener.onOutput(this.decoder.decode(bytes, length));
    this.reader = new PtyReader(state.master, onOutput, () => this.hangUp(), listener.hasFocus);
  }

  static start(program: Program, size: Size, listener: PtyListener, socket: string): Pty {
    const { master, device, pid } = forkOnPty(program, size, (code) => pty.onReaped(code));
    // If this fails, the program is running by now, and is better off without that safeguard than without an owner.
    const slave = unlessFailing(() => openSync(device, constants.O_RDWR | constants.O_NOCTTY));
    const child = { pid, parent: process.pid, socket };
    const pty: Pty = new Pty({ ...child, master, slave, unreadBase64: '', heldBytes: [] }, listener);
    return pty;
  }

  get pid(): number {
    return this.state.pid;
  }

  get descriptors(): number[] {
    return [this.state.master, this.state.slave].filter((fd) => fd !== undefined);
  }

  private get isFull(): boolean {
    return this.input.bytes > MAX_PASTE_BYTES;
  }

  resume(): void {
    const { state } = this;
    this.isPaused = false;
    this.reader?.resume();
    this.input.writeTo(state.master);
    if (state.exitCode !== undefined) this.finishSoon(state.exitCode);
    else if (state.parent !== process.pid) this.stopWaiting = watchForExit(state, (code) => this.onReaped(code));
  }

  /** Nothing is read, written or reported until it resumes. */
  pause(): PtySnapshot {
    this.isPaused = true;
    this.reader?.pause();
    this.input.writeTo(undefined);
    this.stopWaiting?.();
    return { ...this.state, unreadBase64: this.input.asBase64, heldBytes: this.decoder.held };
  }

  /** Another server has taken `given`, and has descriptors of its own. */
  handOver(given: PtySnapshot): void {
    const { exitCode } = this.state;
    this.isHandedOver = true;
    this.hangUp();
    if (exitCode !== given.exitCode && exitCode !== undefined) leaveExitCode(this.state, exitCode);
  }

  /** Hangs up on the program, and reports nothing more of it. */
  abandon(): void {
    this.pause();
    this.hangUp();
  }

  resize(size: Size): void {
    if (this.reader?.isOpen && this.state.master !== undefined) resizePty(this.state.master, size);
    this.reader?.attend();
  }

  /** Output may wait a moment to be read. This reads it now. */
  catchUp(): void {
    this.reader?.catchUp();
  }

  write(input: string | Buffer): void {
    if (this.isFull) {
      throw new SpinneyError('input-full', 'The program is not reading its input.', 'Wait for it, or stop it.');
    }
    const key = typeof input === 'string' && input.length === 1 ? ASCII[input.charCodeAt(0)] : undefined;
    this.input.add(key ?? Buffer.from(input));
    this.reader?.attend();
  }

  /** For answers and the mouse. A program that asks without end and never reads must leave room for keys. */
  report(report: string | Buffer): void {
    if (!this.isFull && this.input.length < MAX_UNREAD_REPORTS) this.write(report);
  }

  private hangUp(): void {
    const { state } = this;
    this.input.drop();
    this.reader?.close();
    if (state.slave !== undefined) closeSync(state.slave);
    state.master = state.slave = undefined;
  }

  private onReaped(code: number): void {
    this.state.exitCode = code;
    if (this.isHandedOver) leaveExitCode(this.state, code);
    else if (!this.isPaused) this.finishSoon(code);
  }

  private finishSoon(code: number): void {
    const timer = setTimeout(() => {
      this.catchUp();
      this.hangUp();
      this.listener.onExit(code);
    }, LAST_OUTPUT_MS);
    this.stopWaiting = () => clearTimeout(timer);
  }
}
