import { Socket } from 'node:net';
import { join } from 'node:path';
import { makeNonBlocking } from '../../os/non-blocking.ts';
import { openToWrite, PIPE_POLL_MS } from '../../protocol/connection/pipes.ts';
import { InputQueue } from '../pane/input-queue.ts';

export interface InputSnapshot {
  /** Set from its program's start until that has opened the pipe. */
  folder?: string;
  fd?: number;
  fedBytes: number;
  unreadBase64: string;
  /** No more will come. */
  isEnded: boolean;
}

/** A task's stdin. What comes before its program has started is kept for that. It starts paused. */
export class TaskInput {
  private readonly queue = new InputQueue(() => this.onEmpty());
  private readonly waiting: (() => void)[] = [];
  private timer?: NodeJS.Timeout;
  /** It owns the descriptor, and nothing is written through it. */
  private pipe?: Socket;

  constructor(private readonly state: InputSnapshot = { fedBytes: 0, unreadBase64: '', isEnded: false }) {
    this.queue.add(Buffer.from(state.unreadBase64, 'base64'));
  }

  get descriptors(): number[] {
    return this.state.fd === undefined ? [] : [this.state.fd];
  }

  /** Resolves when there is room for more. What lies before `fedBytes` has come before, and is passed over. */
  async feed(bytes?: Buffer, offset = this.state.fedBytes): Promise<{ isOpen: boolean; fedBytes: number }> {
    const { state, queue } = this;
    state.isEnded ||= !bytes;
    if (bytes && !state.isEnded && offset >= state.fedBytes) {
      state.fedBytes += bytes.length;
      queue.add(bytes);
    }
    if (queue.length === 0) this.onEmpty();
    else if (bytes) await new Promise<void>((resolve) => this.waiting.push(resolve));
    return { isOpen: !state.isEnded && !queue.isBroken, fedBytes: state.fedBytes };
  }

  open(folder: string): void {
    this.state.folder = folder;
    this.resume();
  }

  /** Polls, because waiting in `open` for the reader would hold one of Node's four threads. */
  resume(): void {
    const { state } = this;
    if (state.folder !== undefined) state.fd = openToWrite(join(state.folder, 'stdin'));
    if (state.fd !== undefined) {
      state.folder = undefined;
      this.pipe ??= new Socket({ fd: state.fd, readable: false });
      makeNonBlocking(this.pipe);
    }
    if (state.folder !== undefined) this.timer = setTimeout(() => this.resume(), PIPE_POLL_MS);
    this.queue.writeTo(state.fd);
  }

  pause(): InputSnapshot {
    clearTimeout(this.timer);
    this.queue.writeTo(undefined);
    return { ...this.state, unreadBase64: this.queue.asBase64 };
  }

  close(): void {
    clearTimeout(this.timer);
    this.state.folder = undefined;
    this.queue.drop();
  }

  private onEmpty(): void {
    const { state, queue } = this;
    state.isEnded ||= queue.isBroken;
    if (state.isEnded && state.fd !== undefined) {
      queue.writeTo(undefined);
      this.pipe?.destroy();
      state.fd = undefined;
    }
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}
