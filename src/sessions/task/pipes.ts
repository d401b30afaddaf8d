import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import { makeNonBlocking } from '../../os/non-blocking.ts';
import type { Stream } from '../../protocol/methods/tasks.ts';
import { readIfAny } from '../pane/pty-reader.ts';

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
const STREAMS: Stream[] = ['stdout', 'stderr'];

const chunk = Buffer.allocUnsafeSlow(64 * 1024);

export interface PipesSnapshot {
  folder: string;
  /** Of the streams that have not ended. */
  readers: Partial<Record<Stream, number>>;
  /** A pipe with no writer reads as ended, so we are one until the program is over. */
  writers: number[];
}

/** The reading ends of the named pipes that a task's program writes to. They start paused. */
export class OutputPipes {
  private readonly sockets = new Map<Stream, Socket>();
  private isPaused = true;

  constructor(
    readonly state: PipesSnapshot,
    private readonly onOutput: (stream: Stream, bytes: Buffer) => void,
  ) {
    for (const stream of STREAMS) {
      const fd = state.readers[stream];
      if (fd === undefined) continue;
      const callback = (length: number): boolean => {
        onOutput(stream, Buffer.from(chunk.subarray(0, length)));
        return true;
      };
      const options = { fd, writable: false, onread: { buffer: chunk, callback } };
      const socket = new Socket(options as SocketConstructorOpts).pause();
      const close = (): void => this.close(stream);
      this.sockets.set(stream, socket.on('end', close).on('error', close));
    }
  }

  static open(folder: string, onOutput: OutputPipes['onOutput']): OutputPipes {
    const [stdout, stderr] = STREAMS.map((stream) => openSync(join(folder, stream), O_RDONLY | O_NONBLOCK));
    const writers = STREAMS.map((stream) => openSync(join(folder, stream), O_WRONLY | O_NONBLOCK));
    return new OutputPipes({ folder, readers: { stdout, stderr }, writers }, onOutput);
  }

  get descriptors(): number[] {
    return [...Object.values(this.state.readers), ...this.state.writers];
  }

  get hasEnded(): boolean {
    return this.sockets.size === 0;
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    for (const socket of this.sockets.values()) socket[isPaused ? 'pause' : 'resume']();
  }

  makeNonBlocking(): void {
    this.sockets.forEach(makeNonBlocking);
  }

  /** For a program that is over. macOS wakes no one when a named pipe's last writer leaves, so call this until they end. */
  lookForEnd(): void {
    for (const fd of this.state.writers.splice(0)) closeSync(fd);
    for (const stream of STREAMS) {
      const fd = this.state.readers[stream];
      const length = fd === undefined || this.isPaused ? undefined : readIfAny(fd, chunk);
      if (length === 0) this.close(stream);
      else if (length) this.onOutput(stream, Buffer.from(chunk.subarray(0, length)));
    }
  }

  /** A program that still writes there gets its SIGPIPE, unless another server has the pipe too. */
  close(stream: Stream): void {
    this.sockets.get(stream)?.destroy();
    this.sockets.delete(stream);
    delete this.state.readers[stream];
  }

  closeAll(): void {
    for (const fd of this.state.writers.splice(0)) closeSync(fd);
    for (const stream of STREAMS) this.close(stream);
  }

  /** The program removes them too, once it has opened them. */
  removeNames(): void {
    rmSync(this.state.folder, { recursive: true, force: true });
  }
}
