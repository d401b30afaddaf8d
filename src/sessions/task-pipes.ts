import { closeSync, constants, openSync, readSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { errnoOf } from '../base/errors.ts';
import { makePipes } from '../os/named-pipes.ts';
import type { Stream } from '../protocol/methods/tasks.ts';
import type { Program } from './pty.ts';

/** A daemon may hold the output open. How long to wait for the rest of it. */
const OUTPUT_GRACE_MS = 1000;
const READER_POLL_MS = 5;
const READ_BYTES = 64 * 1024;
const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

/**
 * Pipes for a program on a pty. Through the pty its bytes would be altered and its two streams mixed. They are named
 * pipes because node-pty passes on no descriptors, and because `> /dev/stderr` fails on the sockets that Node makes.
 */
export class TaskPipes {
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** A pipe with no writer reads as ended, so we are one until the program is over. */
  private readonly held: number[] = [];
  private readonly readers = new Map<Readable, number>();
  private isClosed = false;

  private constructor(private readonly folder: string) {
    this.stdout = this.read('stdout');
    this.stderr = this.read('stderr');
  }

  static async open(): Promise<TaskPipes> {
    const cwd = await mkdtemp(join(tmpdir(), 'spinney-task-'));
    try {
      await makePipes(['stdin', 'stdout', 'stderr'].map((name) => join(cwd, name)));
      return new TaskPipes(cwd);
    } catch (error) {
      await rm(cwd, { recursive: true, force: true });
      throw error;
    }
  }

  /** The folder and the command arrive as arguments, never as shell text. */
  around(program: Program, { input, isJoined }: { input?: Readable; isJoined?: boolean }): Program {
    const open = `exec 3<${input ? '"$0/stdin"' : '/dev/null'} 4>"$0/stdout" 5>${isJoined ? '&4' : '"$0/stderr"'}`;
    // Once open they need no names, which a server that is killed would leave behind.
    const unname = 'command -p rm -rf -- "$0" 2>/dev/null';
    // By way of cat, since opening /dev/stdin hangs on a named pipe whose writer has finished.
    const start = input ? '{ command -p cat <&3 4>&- 5>&- & } | exec "$@"' : 'exec "$@" <&3';
    const script = `${open}; ${unname}; ${start} >&4 2>&5 3<&- 4>&- 5>&-`;
    if (input) this.feed(input).catch(() => input.destroy());
    return { ...program, command: ['/bin/sh', '-c', script, this.folder, ...program.command] };
  }

  /** Call it when the program is over. Resolves once its last output has been read. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const descriptor of this.held.splice(0)) closeSync(descriptor);
    const open = [this.stdout, this.stderr].filter(({ destroyed }) => !destroyed);
    const ended = Promise.all(open.map((stream) => new Promise((resolve) => stream.once('close', resolve))));
    const looking = setInterval(() => this.lookForEnd(), READER_POLL_MS);
    await Promise.race([ended, delay(OUTPUT_GRACE_MS, undefined, { ref: false })]);
    clearInterval(looking);
    for (const stream of open) stream.destroy();
    await rm(this.folder, { recursive: true, force: true });
  }

  private read(stream: Stream): Readable {
    const path = join(this.folder, stream);
    const fd = openSync(path, O_RDONLY | O_NONBLOCK);
    this.held.push(openSync(path, O_WRONLY | O_NONBLOCK));
    const reader = new Socket({ fd, readable: true, writable: false });
    this.readers.set(reader, fd);
    return reader;
  }

  /** macOS wakes no one when a named pipe's last writer leaves. Only a read finds that out. */
  private lookForEnd(): void {
    for (const [reader, fd] of this.readers) {
      if (reader.destroyed || reader.isPaused()) continue;
      try {
        const bytes = Buffer.allocUnsafe(READ_BYTES);
        const length = readSync(fd, bytes);
        reader.push(length > 0 ? bytes.subarray(0, length) : null);
      } catch {
        // It is empty, and still has a writer.
      }
    }
  }

  /** Polls, because waiting in `open` for the reader would hold one of Node's four threads. */
  private async feed(input: Readable): Promise<void> {
    for (; !this.isClosed; await delay(READER_POLL_MS)) {
      try {
        const fd = openSync(join(this.folder, 'stdin'), O_WRONLY | O_NONBLOCK);
        const pipe = new Socket({ fd, readable: false, writable: true }).on('error', () => input.destroy());
        input.once('close', () => input.readableEnded || pipe.destroy()).pipe(pipe);
        return;
      } catch (error) {
        if (errnoOf(error) !== 'ENXIO') throw error;
      }
    }
  }
}
