import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { type IPty, spawn } from 'node-pty';
import { type Arena, TERMINAL } from './multiplexers/multiplexer.ts';

const PATIENCE_MS = 120_000;
/** Enough to find a text that two reads have split. */
const OVERLAP_CHARS = 32;
/** What workloads/probe.py answers with. */
const ECHOES = { first: 'а'.charCodeAt(0), count: 32 };

/** A multiplexer's client on a terminal that only searches its output, and so takes no processor from it. */
export class Watcher {
  bytes = 0;
  private readonly pty: IPty;
  private readonly exited: Promise<unknown>;
  private readonly awaited = new Map<string, (at: number) => void>();
  private overlap = '';
  private keys = 0;

  constructor({ attach: [program, ...args], box }: Arena) {
    this.pty = spawn(program, args, { cols: TERMINAL.columns, rows: TERMINAL.rows, cwd: box.repo, env: box.env });
    this.exited = new Promise((done) => this.pty.onExit(done));
    this.pty.onData((output) => this.hear(output, performance.now()));
  }

  get pid(): number {
    return this.pty.pid;
  }

  /** Gives the time at which the text next arrives. */
  appearanceOf(text: string): Promise<number> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`"${text}" never reached the terminal.`)), PATIENCE_MS).unref();
      this.awaited.set(text, (at) => {
        clearTimeout(timer);
        resolve(at);
      });
    });
  }

  /**
   * Types into the probe until `end` settles, with a random pause after each key. Gives the echo's delay for each key
   * that `counts` as it is sent.
   */
  async typeUntil(end: Promise<unknown>, [leastMs, mostMs] = [40, 70], counts = () => true): Promise<number[]> {
    let isOver = false;
    const stop = (): void => {
      isOver = true;
    };
    end.then(stop, stop);
    const times: number[] = [];
    while (!isOver) {
      const echo = this.appearanceOf(String.fromCharCode(ECHOES.first + (this.keys++ % ECHOES.count)));
      const isCounted = counts();
      // Straight to the descriptor: node-pty's own write would add the same delay to all, and flatter the ratio.
      const sent = performance.now();
      writeSync((this.pty as unknown as { fd: number }).fd, 'k');
      const echoed = await echo;
      if (isCounted) times.push(echoed - sent);
      await delay(leastMs + Math.random() * (mostMs - leastMs));
    }
    await end;
    return times;
  }

  async close(): Promise<void> {
    this.pty.kill();
    await this.exited;
  }

  private hear(output: string, at: number): void {
    this.bytes += Buffer.byteLength(output);
    const recent = this.overlap + output;
    for (const [text, seen] of this.awaited) {
      if (!recent.includes(text, this.overlap.length - text.length + 1)) continue;
      this.awaited.delete(text);
      seen(at);
    }
    this.overlap = recent.slice(-OVERLAP_CHARS);
  }
}

export async function watching<T>(arena: Arena, job: (watcher: Watcher) => Promise<T>): Promise<T> {
  const watcher = new Watcher(arena);
  return job(watcher).finally(() => watcher.close());
}
