import { EventEmitter } from 'node:events';
import { SpinneyError } from '../base/errors.ts';
import { birthOf } from '../base/processes.ts';
import type { Size } from '../protocol/api.ts';
import { Emulator } from './emulator.ts';
import { endFamily } from './process-tree.ts';
import { type Program, Pty } from './pty.ts';
import type { SessionRecord } from './records.ts';
import type { SavedScreens } from './saved-screens.ts';

/** For a session that no client has shown yet. */
const DEFAULT_SIZE: Size = { columns: 120, rows: 40 };

interface SessionEvents {
  /** The screen may have changed. */
  output: [];
  /** A client has stopped showing it, so the size that it gave no longer counts. */
  unviewed: [];
  /** The program ended of its own accord. */
  exit: [code: number];
  /** The emulator failed on some output, and carries on with the next. */
  fault: [error: unknown];
}

/** One program on a pty, and the terminal that it draws on. The terminal outlives the program. */
export class Session extends EventEmitter<SessionEvents> {
  private pty?: Pty;
  private loaded?: Emulator;
  private stopping = false;

  constructor(
    readonly record: SessionRecord,
    private readonly screens: SavedScreens,
  ) {
    super();
    // Each attached client listens.
    this.setMaxListeners(0);
  }

  get emulator(): Emulator {
    const { id, scrollback } = this.record;
    this.loaded ??= this.screens.load(id, scrollback) ?? new Emulator(DEFAULT_SIZE, scrollback);
    return this.loaded;
  }

  get pid(): number | null {
    return this.pty?.pid ?? null;
  }

  /** Stays true after the program ends, until the server has decided what becomes of the session. */
  get isRunning(): boolean {
    return this.record.state === 'running';
  }

  start(program: Program, size: Size = this.loaded?.size ?? DEFAULT_SIZE): void {
    const emulator = new Emulator(size, this.record.scrollback);
    const env = { ...program.env, SPINNEY_SESSION: this.record.name, SPINNEY_SESSION_ID: this.record.id };
    const pty = new Pty({ ...program, env }, size, (output) => {
      try {
        emulator.write(output);
      } catch (error) {
        this.emit('fault', error);
      }
      this.emit('output');
    });
    emulator.onReply((reply) => {
      if (!pty.isFull) pty.write(reply);
    });
    this.loaded?.dispose();
    this.loaded = emulator;
    this.pty = pty;
    this.stopping = false;
    this.record.state = 'running';
    this.record.exitCode = null;
    this.record.leader = { pid: pty.pid, birth: birthOf(pty.pid) ?? null };
    this.emit('output');
    void pty.exited.then((code) => {
      this.pty = undefined;
      if (!this.stopping) this.emit('exit', code);
    });
  }

  /** Ends the program and all that it started. With `worktree`, daemons that it left working there end too. */
  async endProcesses(worktree?: string): Promise<void> {
    this.stopping = true;
    const { id, name, leader } = this.record;
    const strays = worktree ? { variable: `SPINNEY_SESSION_ID=${id}`, folder: worktree } : undefined;
    const survivors = await endFamily({ leader: leader ?? undefined, strays });
    if (survivors.length > 0) {
      this.stopping = false;
      throw new SpinneyError(
        'will-not-stop',
        `Some processes of ${name} would not end: ${survivors.join(', ')}.`,
        'They may run as another user. End them yourself, then try again.',
      );
    }
    await this.pty?.exited;
  }

  type(key: string): void {
    this.pty?.write(this.emulator.encodeKey(key));
  }

  paste(text: string): void {
    this.pty?.write(this.emulator.encodePaste(text));
  }

  resize(size: Size): void {
    const current = this.emulator.size;
    if (size.columns === current.columns && size.rows === current.rows) return;
    this.emulator.resize(size);
    this.pty?.resize(size);
    this.emit('output');
  }

  async saveScreen(): Promise<void> {
    if (this.loaded) await this.screens.save(this.record.id, this.loaded);
  }

  dispose(): void {
    this.removeAllListeners();
    this.loaded?.dispose();
    this.loaded = undefined;
  }
}
