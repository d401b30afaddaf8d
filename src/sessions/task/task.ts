import { setTimeout as delay } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Stream } from '../../protocol/methods/tasks.ts';
import type { OwnerEvents, TaskOutputs } from '../../protocol/terminal-server.ts';
import { Utf8Stream } from '../pane/utf8-stream.ts';
import { type InputSnapshot, TaskInput } from './input.ts';
import { OutputPipes, type PipesSnapshot } from './pipes.ts';
import { Tail } from './tail.ts';

const REPORTED_BYTES = 32 * 1024;
/** With this much output untaken, the task waits for its reader, as it would on a pipe. */
const WINDOW_BYTES = 1024 * 1024;
/** What is left in the pipes of a program that is over must not wait for the reader. */
const LAST_WINDOW_BYTES = 5 * WINDOW_BYTES;
/** A daemon may hold the output open. How long to wait for the rest of it. */
const OUTPUT_GRACE_MS = 1000;
const END_POLL_MS = 5;
/** The pane gets the end of what came in each interval, so that a flood cannot keep the emulator, and keys, busy. */
const PANE_INTERVAL_MS = 50;
const PANE_BYTES = 256 * 1024;
/** Drawing takes about this part of the server's time at most. */
const PANE_SHARE = 0.1;
const MAX_LINE_CHARS = 10_000;

type Chunk = OwnerEvents['taskOutput'];

interface Progress {
  name: string;
  /** A client takes its output. */
  isFollowed: boolean;
  untaken: Chunk[];
  writtenBytes: number;
  takenBytes: number;
  /** The line that its setup is still drawing. */
  setupLine: string;
}

export interface TaskSnapshot extends Progress {
  pipes?: PipesSnapshot;
  input?: InputSnapshot;
  tails: Record<'output' | 'stdout', { base64: string; isTruncated: boolean }>;
  heldBytes: number[];
}

function restoredTail(saved?: TaskSnapshot['tails']['output']): Tail {
  const tail = new Tail(REPORTED_BYTES, saved?.isTruncated);
  tail.add(Buffer.from(saved?.base64 ?? '', 'base64'));
  return tail;
}

/** A spinner or a progress bar draws over its own line, and only its last state counts. */
function lastStateOf(line: string): string {
  const states = line.replace(/\r+$/, '').split(/\r|\x1b\[[01]?G/);
  return states.at(-1) ?? '';
}

/** The input and output of a run with no one at the keyboard. They outlast its pane, and any project server. */
export class Task {
  /** Draws in its pane, while it has one. */
  show?: (output: string) => void;
  input?: TaskInput;
  private readonly progress: Progress;
  private readonly output: Tail;
  private readonly stdout: Tail;
  private readonly unshown = new Tail(PANE_BYTES);
  private readonly decoder: Utf8Stream;
  private pipes?: OutputPipes;
  private paneTimer?: NodeJS.Timeout;
  private paneIntervalMs = PANE_INTERVAL_MS;
  private finished?: Promise<void>;
  private isPaused: boolean;

  /** From a snapshot, it starts paused. */
  constructor(
    readonly name: string,
    private readonly send: (chunk: Chunk) => void,
    snapshot?: TaskSnapshot,
  ) {
    const { pipes, input, tails, heldBytes, ...progress } = snapshot ?? {};
    const blank = { name, isFollowed: false, untaken: [], writtenBytes: 0, takenBytes: 0, setupLine: '' };
    this.progress = { ...blank, ...progress };
    this.output = restoredTail(tails?.output);
    this.stdout = restoredTail(tails?.stdout);
    this.decoder = new Utf8Stream(heldBytes);
    this.pipes = pipes && new OutputPipes(pipes, this.onOutput);
    this.input = input && new TaskInput(input);
    this.isPaused = snapshot !== undefined;
  }

  get descriptors(): number[] {
    return [...(this.pipes?.descriptors ?? []), ...(this.input?.descriptors ?? [])];
  }

  follow(hasInput: boolean): void {
    const { progress } = this;
    progress.isFollowed = progress.takenBytes <= progress.writtenBytes;
    if (hasInput) this.input ??= new TaskInput();
    progress.untaken.forEach(this.send);
  }

  /** A place beyond what has been written means that no one will take any more. */
  take(upTo: number, lost?: Stream): void {
    const { progress } = this;
    if (lost) this.pipes?.close(lost);
    progress.takenBytes = Math.max(progress.takenBytes, upTo);
    progress.isFollowed &&= upTo <= progress.writtenBytes;
    const firstUntaken = progress.untaken.findIndex(({ offset }) => offset >= upTo);
    progress.untaken.splice(0, firstUntaken === -1 ? progress.untaken.length : firstUntaken);
    this.adjustFlow();
  }

  /** Its program is about to start. What its setup has printed is no part of its output. */
  openPipes(folder: string): void {
    this.output.clear();
    this.pipes = OutputPipes.open(folder, this.onOutput);
    this.input?.open(folder);
    this.adjustFlow();
  }

  addSetupOutput(output: string): void {
    const lines = (this.progress.setupLine + output).split('\n');
    const unfinished = lines.pop() ?? '';
    this.progress.setupLine = unfinished.slice(-MAX_LINE_CHARS);
    this.addTerminalOutput(lines.map((line) => `${lastStateOf(line)}\n`).join(''));
  }

  /** A pty cannot wait, so a slow reader misses some of this, which the pane still has. */
  addTerminalOutput(output: string): void {
    const bytes = Buffer.from(stripVTControlCharacters(output).replace(/\r+(?=\n|$)/g, ''));
    this.output.add(bytes);
    if (bytes.length > 0 && this.hasRoom) this.pass('stderr', bytes);
  }

  /** For a program that is over. Resolves once its last output has been read. */
  async finish(): Promise<TaskOutputs> {
    this.finished ??= this.readRest();
    await this.finished;
    return { output: this.output.text, stdout: this.stdout.text, truncated: this.output.isTruncated };
  }

  resume(): void {
    this.isPaused = false;
    this.input?.resume();
    this.pipes?.makeNonBlocking();
    this.adjustFlow();
  }

  pause(): TaskSnapshot {
    this.isPaused = true;
    this.adjustFlow();
    this.updatePane();
    const save = (tail: Tail): TaskSnapshot['tails']['output'] => ({
      base64: tail.bytes.toString('base64'),
      isTruncated: tail.isTruncated,
    });
    const tails = { output: save(this.output), stdout: save(this.stdout) };
    const parts = { pipes: this.pipes?.state, input: this.input?.pause(), heldBytes: this.decoder.held };
    return { ...this.progress, ...parts, tails };
  }

  close(): void {
    clearTimeout(this.paneTimer);
    this.input?.close();
    this.pipes?.closeAll();
  }

  private get hasRoom(): boolean {
    const { isFollowed, writtenBytes, takenBytes } = this.progress;
    return !isFollowed || writtenBytes - takenBytes < (this.finished ? LAST_WINDOW_BYTES : WINDOW_BYTES);
  }

  private readonly onOutput = (stream: Stream, bytes: Buffer): void => {
    if (stream === 'stdout') this.stdout.add(bytes);
    this.output.add(bytes);
    this.unshown.add(bytes);
    this.paneTimer ??= setTimeout(() => this.updatePane(), this.paneIntervalMs);
    this.pass(stream, bytes);
    this.adjustFlow();
  };

  private pass(stream: Stream, bytes: Buffer): void {
    const { progress } = this;
    if (!progress.isFollowed) return;
    const chunk = { task: this.name, stream, base64: bytes.toString('base64'), offset: progress.writtenBytes };
    progress.writtenBytes += bytes.length;
    progress.untaken.push(chunk);
    this.send(chunk);
  }

  private adjustFlow(): void {
    this.pipes?.setPaused(this.isPaused || !this.hasRoom);
  }

  private async readRest(): Promise<void> {
    const { pipes } = this;
    // By now `finished` is set, which widens the window.
    await Promise.resolve();
    this.input?.close();
    this.adjustFlow();
    for (let waitedMs = 0; pipes && !pipes.hasEnded && waitedMs < OUTPUT_GRACE_MS; await delay(END_POLL_MS)) {
      // A hand-over has its descriptors.
      if (this.isPaused) continue;
      pipes.lookForEnd();
      if (pipes.hasEnded) break;
      waitedMs += END_POLL_MS;
    }
    if (this.isPaused) return;
    pipes?.closeAll();
    pipes?.removeNames();
    this.updatePane();
  }

  private updatePane(): void {
    clearTimeout(this.paneTimer);
    this.paneTimer = undefined;
    const began = performance.now();
    const output = this.decoder.decode(this.unshown.bytes);
    this.unshown.clear();
    if (output) this.show?.(output);
    this.paneIntervalMs = Math.max(PANE_INTERVAL_MS, (performance.now() - began) / PANE_SHARE);
  }
}
