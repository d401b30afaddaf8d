import { EventEmitter } from 'node:events';
import { closeSync, readSync, writeSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { errnoOf } from '../base/errors.ts';
import { HAS_PROC, signal } from '../os/processes/process.ts';
import { processTable } from '../os/processes/process-table.ts';
import type { Size } from '../protocol/api.ts';
import { openPty } from './pane/native-pty.ts';

/** It is polled, because a pty that no one has open reads as ended. */
const POLL_MS = { quiet: 100, asking: 15 };
/** After a wrong answer, the next question comes within this time. */
const BETWEEN_QUESTIONS_MS = 1500;
const READ_BYTES = 4096;
const MAX_READS_AT_ONCE = 8;

/** A pty with no program of its own, which pinentry and the like open by its name when they have a question. */
export class PassphraseTerminal extends EventEmitter<{ output: [text: string]; quiet: [] }> {
  readonly device: string;
  /** A program has written here, and has not been gone for long. */
  isAsking = false;
  private readonly master: number;
  private readonly decoder = new StringDecoder();
  private readonly chunk = Buffer.allocUnsafe(READ_BYTES);
  private timer?: NodeJS.Timeout;
  private usedAt = 0;
  private isDeclined = false;
  private isClosed = false;

  constructor(size: Size) {
    super();
    ({ master: this.master, device: this.device } = openPty(size));
    void this.poll();
  }

  /** With no one to read them, keys would be echoed, and kept for the next question. */
  write(keys: string): void {
    if (!this.isClosed && this.read()) writeSync(this.master, keys);
  }

  /** Ends whoever asks, now or later. Closing the pty would not: pinentry-curses then spins for ever. */
  decline(): void {
    this.isDeclined = true;
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.isClosed = true;
    if (this.read()) await this.endAskers();
    if (this.isAsking) this.emit('quiet');
    closeSync(this.master);
  }

  private async endAskers(): Promise<void> {
    for (const pid of await processTable(HAS_PROC).using(this.device)) if (pid !== process.pid) signal(pid, 'SIGTERM');
  }

  private readonly poll = async (): Promise<void> => {
    if (this.read()) {
      this.usedAt = performance.now();
      if (this.isDeclined) await this.endAskers();
    } else if (this.isAsking && performance.now() - this.usedAt > BETWEEN_QUESTIONS_MS) {
      this.isAsking = false;
      this.emit('quiet');
    }
    if (!this.isClosed) this.timer = setTimeout(this.poll, this.isAsking ? POLL_MS.asking : POLL_MS.quiet);
  };

  /** Passes on what has been written, and returns whether any program has the terminal open. */
  private read(): boolean {
    for (let reads = 0; reads < MAX_READS_AT_ONCE; reads++) {
      let length: number;
      try {
        length = readSync(this.master, this.chunk);
      } catch (error) {
        return errnoOf(error) === 'EAGAIN';
      }
      if (length === 0) return false;
      this.usedAt = performance.now();
      this.isAsking ||= !this.isDeclined;
      if (this.isAsking) this.emit('output', this.decoder.write(this.chunk.subarray(0, length)));
    }
    return true;
  }
}
