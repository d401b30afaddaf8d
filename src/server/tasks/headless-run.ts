import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import type { Stream, TaskReport } from '../../protocol/methods/tasks.ts';
import type { Task } from '../../sessions/pane.ts';
import type { Program } from '../../sessions/pty.ts';
import { TaskPipes } from '../../sessions/task-pipes.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import { type Caller, connectionOf } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { TaskStreams } from './running-tasks.ts';

const REPORTED_BYTES = 32 * 1024;
/** The pane gets the end of what came in each interval, so that a flood cannot keep the emulator, and keys, busy. */
const PANE_INTERVAL_MS = 50;
const PANE_BYTES = 256 * 1024;
/** Drawing takes about this part of the server's time at most. */
const PANE_SHARE = 0.1;

/** One headless run of a session: where it starts, and where its output goes. */
export class HeadlessRun implements Task {
  /** The arguments that carry its prompt. */
  args: string[] = [];
  /** Where its worktree started, if it has one of its own. */
  start?: StartPoint;
  /** Why its program did not start. */
  failure: ErrorReport | null = null;
  private session?: Session;
  private pipes?: TaskPipes;
  private finished?: Promise<void>;
  private paneTimer?: NodeJS.Timeout;
  private paneIntervalMs = PANE_INTERVAL_MS;
  private readonly decoder = new StringDecoder();
  private readonly unshown = new Tail(PANE_BYTES);
  private readonly output = new Tail(REPORTED_BYTES);
  private readonly stdout = new Tail(REPORTED_BYTES);

  constructor(
    private readonly caller: Caller,
    private readonly streams?: TaskStreams,
  ) {}

  get isAwaited(): boolean {
    return !connectionOf(this.caller).signal.aborted;
  }

  get given(): string | undefined {
    return this.start?.isExact ? this.start.commit : undefined;
  }

  attach(session: Session): void {
    this.session = session;
    session.task = this;
  }

  /** Gives the program its prompt and its pipes. */
  async wrap(program: Program): Promise<Program> {
    const pipes = await TaskPipes.open();
    this.pipes = pipes;
    for (const stream of ['stdout', 'stderr'] satisfies Stream[]) {
      pipes[stream].on('data', (bytes: Buffer) => {
        if (stream === 'stdout') this.stdout.add(bytes);
        this.output.add(bytes);
        this.unshown.add(bytes);
        this.paneTimer ??= setTimeout(() => this.updatePane(), this.paneIntervalMs);
        this.streams?.send(stream, bytes, pipes[stream]);
      });
    }
    return pipes.around({ ...program, command: [...program.command, ...this.args] }, this.streams ?? {});
  }

  onTerminalOutput(output: string): void {
    // Whoever reports the failure says it better.
    if (this.failure) return;
    const text = stripVTControlCharacters(output).replace(/\r+(?=\n|$)/g, '');
    this.output.add(Buffer.from(text));
    this.streams?.remark(text);
  }

  fail(error: unknown): void {
    this.failure = reportOf(error);
  }

  finish(): Promise<void> {
    this.finished ??= (async () => {
      this.streams?.makeRoomForRest();
      await this.pipes?.close();
      this.updatePane();
    })();
    return this.finished;
  }

  takeOutput(): Pick<TaskReport, 'output' | 'stdout' | 'truncated'> {
    return { output: this.output.takeText(), stdout: this.stdout.takeText(), truncated: this.output.isTruncated };
  }

  private updatePane(): void {
    clearTimeout(this.paneTimer);
    this.paneTimer = undefined;
    const began = performance.now();
    this.session?.showPiped(this.decoder.write(this.unshown.take()));
    this.paneIntervalMs = Math.max(PANE_INTERVAL_MS, (performance.now() - began) / PANE_SHARE);
  }
}

/** The end of a stream of bytes. Only what is asked for is ever decoded, so a flood costs little. */
class Tail {
  isTruncated = false;
  private readonly chunks: Buffer[] = [];
  private size = 0;

  constructor(private readonly maxBytes: number) {}

  add(bytes: Buffer): void {
    this.chunks.push(bytes);
    this.size += bytes.length;
    this.isTruncated ||= this.size > this.maxBytes;
    if (this.size <= 2 * this.maxBytes) return;
    const kept = this.take();
    this.size = kept.length;
    this.chunks.push(kept);
  }

  /** Empties it. */
  take(): Buffer {
    this.size = 0;
    return Buffer.concat(this.chunks.splice(0)).subarray(-this.maxBytes);
  }

  takeText(): string {
    const text = this.take().toString();
    // The cut may have fallen inside a character.
    return this.isTruncated ? text.replace(/^\ufffd{1,3}/, '') : text;
  }
}
