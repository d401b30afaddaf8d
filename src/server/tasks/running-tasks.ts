import { setMaxListeners } from 'node:events';
import { PassThrough, type Readable } from 'node:stream';
import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import type { Stream } from '../../protocol/methods/tasks.ts';
import { type Caller, connectionOf } from '../rpc/caller.ts';

/** With this much output unread, the task waits for its reader, as it would on a pipe. */
const WINDOW_BYTES = 1024 * 1024;
/** How long the input stays open for a client that has lost its link, and may come back with the rest. */
const INPUT_GRACE_MS = 60_000;

interface Running {
  caller: Caller;
  stopper: AbortController;
  streams?: TaskStreams;
  ended: Promise<unknown>;
}

/** The runs, swarms and races under way. They outlive their clients, and keep the server from leaving. */
export class RunningTasks {
  private readonly all = new Set<Running>();
  private isClosed = false;

  get isIdle(): boolean {
    return this.all.size === 0;
  }

  async run<T>(caller: Caller, job: (stop: AbortSignal) => Promise<T>, streams?: TaskStreams): Promise<T> {
    if (this.isClosed) throw new SpinneyError('server-gone', 'The server is stopping.', 'Try again in a moment.');
    const stopper = new AbortController();
    // Each running task listens.
    setMaxListeners(0, stopper.signal);
    const running = { caller, stopper, streams, ended: job(stopper.signal) };
    this.all.add(running);
    return running.ended.finally(() => this.all.delete(running));
  }

  streamsOf(caller: Caller): TaskStreams | undefined {
    const { signal } = connectionOf(caller);
    return [...this.all].find((running) => connectionOf(running.caller).signal === signal && running.streams)?.streams;
  }

  /** Resolves, when they have ended, with how many there were. */
  async stop(isMeant: (caller: Caller) => boolean): Promise<number> {
    const meant = [...this.all].filter(({ caller }) => isMeant(connectionOf(caller)));
    for (const { stopper } of meant) stopper.abort();
    await Promise.allSettled(meant.map(({ ended }) => ended));
    return meant.length;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.stop(() => true);
  }
}

/** Joins a task's input and output to the client that runs it. If that leaves, the task goes on without. */
export class TaskStreams {
  readonly input?: PassThrough;
  readonly isJoined: boolean;
  private room = WINDOW_BYTES;
  private inputBytes = 0;
  private inputTimer?: NodeJS.Timeout;
  private readonly paused = new Set<Readable>();
  private readonly lost = new Set<Stream>();

  constructor(
    private readonly caller: Caller,
    { hasInput, isJoined = false }: Pick<Params<'run'>, 'hasInput' | 'isJoined'>,
  ) {
    this.input = hasInput ? new PassThrough() : undefined;
    this.isJoined = isJoined;
    caller.signal.addEventListener('abort', () => {
      this.input?.end();
      this.widen(Number.POSITIVE_INFINITY);
    });
    caller.resumable
      ?.on('lost', () => {
        this.inputTimer = setTimeout(() => this.cutInputShort(), INPUT_GRACE_MS).unref();
        this.widen(Number.POSITIVE_INFINITY);
      })
      .on('found', () => {
        clearTimeout(this.inputTimer);
        this.room = 0;
        this.widen(WINDOW_BYTES);
      });
  }

  send(stream: Stream, bytes: Buffer, source: Readable): void {
    // The program gets its SIGPIPE.
    if (this.lost.has(stream)) return void source.destroy();
    this.emit(stream, bytes);
    if (this.room <= 0) this.paused.add(source.pause());
  }

  /** For what setup prints. A pty cannot wait, so a slow reader misses some, which the pane still has. */
  remark(text: string): void {
    if (this.room > 0 && text !== '') this.emit('stderr', Buffer.from(text));
  }

  onRead({ bytes, lost }: Params<'taskRead'>): void {
    if (lost) this.lost.add(lost);
    this.widen(bytes);
  }

  /** What is left in the pipes of a program that has ended must not wait for the reader. */
  makeRoomForRest(): void {
    this.input?.destroy();
    this.widen(4 * WINDOW_BYTES);
  }

  /** Resolves, when there is room for more, with whether the task still takes input. */
  write(bytes?: Buffer, offset = this.inputBytes): Promise<boolean> {
    const { input } = this;
    return new Promise((resolve) => {
      if (!input?.writable) return resolve(false);
      if (!bytes) return resolve(input.end().writable);
      if (offset < this.inputBytes) return resolve(true);
      this.inputBytes += bytes.length;
      const done = (): void => resolve(input.off('close', done).writable);
      input.once('close', done).write(bytes, done);
    });
  }

  private cutInputShort(): void {
    if (!this.input?.writable) return;
    this.input.end();
    const text = `The link was down for too long, so the task's input was ended after ${this.inputBytes} bytes.`;
    this.caller.notify({ level: 'warning', text });
  }

  private emit(stream: Stream, bytes: Buffer): void {
    if (this.caller.signal.aborted) return;
    this.room -= bytes.length;
    this.caller.emit('taskOutput', { stream, base64: bytes.toString('base64') });
  }

  private widen(bytes: number): void {
    this.room += bytes;
    if (this.room <= 0) return;
    for (const source of this.paused) source.resume();
    this.paused.clear();
  }
}
