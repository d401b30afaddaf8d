import { EventEmitter } from 'node:events';
import { reportOf, SpinneyError } from '../base/errors.ts';
import { MAX_PASTE_BYTES, tooLarge } from '../base/limits.ts';
import { printable } from '../base/text.ts';
import { endProcessTree } from '../os/processes/end-processes.ts';
import type { Strays } from '../os/processes/ownership.ts';
import { birthOf } from '../os/processes/process.ts';
import type { Spared } from '../os/processes/users-programs.ts';
import type { Size } from '../protocol/api.ts';
import type { Appearance, MouseEvent } from '../protocol/methods/panes.ts';
import type { AgentState, SessionState } from '../protocol/sessions.ts';
import { Emulator } from '../terminal/emulator/emulator.ts';
import { onOwnTerminal } from './pane-environment.ts';
import { type Program, Pty } from './pty.ts';
import type { SessionRecord } from './records.ts';
import type { SavedScreens } from './saved-screens.ts';
import { SetupPane } from './setup-pane.ts';

/** For a session that no client has shown yet. */
const DEFAULT_SIZE: Size = { columns: 120, rows: 40 };

interface PaneEvents {
  /** The screen may have changed. */
  output: [];
  /** Its program has finished a synchronized update, in the middle of some output. */
  drawn: [];
  /** Its setup has moved on, or its record has changed. */
  change: [];
  /** What is known of its program has changed. */
  state: [];
  /** Its own program has started. */
  launch: [];
  /** That program has ended; without a code, because we stopped it. */
  over: [code: number | null];
  /** Its program has reported by OSC 7501. */
  status: [report: string];
  title: [];
  bell: [];
  /** Its program has put this on the clipboard. */
  copy: [text: string];
  /** Keys or a paste have gone to its program. */
  input: [];
  /** The program ended of its own accord. */
  exit: [code: number];
  /** The emulator failed on some output, and carries on with the next. */
  fault: [error: unknown];
}

/** A run with no one at the keyboard, whose program writes to pipes. */
export interface Task {
  /** The client that started it is still there to report its end. */
  readonly isAwaited: boolean;
  /** The commit that it was told to start from. Its history is not the task's work, though the target may lack it. */
  readonly given: string | undefined;
  /** What its setup prints, and what its program writes to /dev/tty. */
  onTerminalOutput(output: string): void;
  /** Resolves when the pane has the last output of a program that is over. */
  finish(): Promise<void>;
}

function requirePastable(text: string): void {
  if (Buffer.byteLength(text) > MAX_PASTE_BYTES)
    throw tooLarge('That text', MAX_PASTE_BYTES, 'Put it in a file, and name the file.');
}

/** One program on a pty, and the terminal that it draws on. The terminal outlives the program. */
export class Pane extends EventEmitter<PaneEvents> {
  /** What its running program is doing, where that is known. */
  activity?: AgentState;
  /** Set if its current or last run is headless. */
  task?: Task;
  private pty?: Pty;
  private loaded?: Emulator;
  private setup?: SetupPane;
  private setupEnded?: Promise<void>;
  private appearance: Appearance = {};
  private hasFocus = false;
  private stopping = false;
  private isMute = false;
  private isDisposed = false;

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

  get state(): SessionState {
    if (!this.setup) return (this.isRunning && this.activity) || this.record.state;
    return this.setup.isAsking ? 'needs-input' : 'setup';
  }

  /** Of its own program, never of a step of its setup. */
  get pid(): number | null {
    return (this.setup ? undefined : this.pty?.pid) ?? null;
  }

  /** Keys go to a program of its setup. */
  get isInSetupStep(): boolean {
    return this.setup !== undefined && this.pty !== undefined;
  }

  /** Its program or its setup is under way. */
  get isAlive(): boolean {
    return this.pty !== undefined || this.setup !== undefined;
  }

  /** Stays true after the program ends, until the server has decided what becomes of the session. */
  get isRunning(): boolean {
    return this.record.state === 'running';
  }

  get isTask(): boolean {
    return this.task !== undefined;
  }

  start(program: Program, size?: Size): void {
    this.clear(size);
    this.launch(program);
    this.record.state = 'running';
  }

  /** Lets `prepare` use the pane, and then starts the program that it returns. */
  startAfter(prepare: (pane: SetupPane) => Promise<Program>, size?: Size): void {
    this.clear(size);
    this.record.state = 'running';
    const pane = new SetupPane({
      isTask: this.isTask,
      show: (output) => this.show(output),
      isAtLineStart: () => this.emulator.cursor?.[0] === 0,
      spawn: (program) => this.spawn(program).exited,
      onChange: () => this.emit('change'),
    });
    this.setup = pane;
    this.setupEnded = (async () => {
      try {
        const program = await prepare(pane);
        pane.signal.throwIfAborted();
        this.launch(program).write(pane.typedAhead);
        this.setup = undefined;
        this.emit('change');
      } catch (error) {
        this.setup = undefined;
        if (pane.signal.aborted) return;
        const { message, hint } = reportOf(error);
        pane.print(`${message} ${hint}`, 'error');
        this.emit('exit', 1);
      }
    })();
  }

  /** Ends the program's Unix session, and any `strays` of it. Returns what it left running for the user. */
  async endProcesses(strays?: Strays): Promise<Spared[]> {
    this.stopping = true;
    this.setup?.abort();
    const { name, leader } = this.record;
    const { survivors, spared } = await endProcessTree({ leaders: leader ? [leader] : [], strays });
    if (survivors.length > 0) {
      this.stopping = false;
      throw new SpinneyError(
        'will-not-stop',
        `Some processes of ${name} would not end: ${survivors.join(', ')}.`,
        'They may run as another user. End them yourself, then try again.',
      );
    }
    await this.pty?.exited;
    await this.setupEnded;
    return spared;
  }

  /** Adds a line of ours under the last output of a program that is over. */
  remark(text: string): void {
    this.showPiped(`\n\x1b[0;33m${printable(text)}\x1b[m\n`);
  }

  type(key: string): void {
    requirePastable(key);
    this.input(this.emulator.encodeKey(key));
  }

  paste(text: string): void {
    requirePastable(text);
    this.input(this.emulator.encodePaste(text));
  }

  point(event: MouseEvent): void {
    const report = this.emulator.encodeMouse(event);
    if (report) this.tell(report);
  }

  setFocus(hasFocus: boolean): void {
    if (hasFocus !== this.hasFocus) this.loaded?.reportFocus(hasFocus);
    this.hasFocus = hasFocus;
  }

  setAppearance(appearance: Appearance): void {
    this.appearance = appearance;
    this.loaded?.setAppearance(appearance);
  }

  resize(size: Size): void {
    const current = this.emulator.size;
    if (size.columns === current.columns && size.rows === current.rows) return;
    // What is unread was printed for the old size.
    this.pty?.catchUp();
    this.emulator.resize(size);
    this.pty?.resize(size);
    this.emit('output');
  }

  /** A program that writes to a pipe ends its lines with LF alone, and expects no answer to what looks like a query. */
  showPiped(output: string): void {
    if (this.isDisposed) return;
    // Any earlier line would scroll out of the history.
    const lines = output.split('\n').slice(-(this.record.scrollback + this.emulator.size.rows + 1));
    this.isMute = true;
    this.draw(lines.join('\r\n'));
    this.isMute = false;
  }

  /** What its program has printed until now, as plain text. */
  text(withHistory: boolean): string {
    this.pty?.catchUp();
    return this.emulator.text(withHistory);
  }

  async saveScreen(): Promise<void> {
    if (this.loaded) await this.screens.save(this.record.id, this.loaded);
  }

  dispose(): void {
    this.isDisposed = true;
    this.removeAllListeners();
    this.loaded?.dispose();
    this.loaded = undefined;
  }

  private input(data: string): void {
    this.setup?.questions?.reset();
    if (this.pty) this.pty.write(data);
    else this.setup?.input(data);
    this.emit('input');
  }

  private tell(report: string | Buffer): void {
    if (!this.isMute) this.pty?.report(report);
  }

  private clear(size: Size = this.loaded?.size ?? DEFAULT_SIZE): void {
    this.loaded?.dispose();
    this.loaded = new Emulator(size, this.record.scrollback);
    this.loaded.setAppearance(this.appearance);
    this.loaded.onReply((reply) => this.tell(reply));
    this.loaded.onBell(() => this.isMute || this.emit('bell'));
    this.loaded.onCopy((text) => this.isMute || this.emit('copy', text));
    this.loaded.onUpdateEnd(() => this.emit('drawn'));
    this.loaded.onStatus((report) => this.emit('status', report));
    this.loaded.onTitle(() => this.emit('title'));
    this.activity = undefined;
    this.stopping = false;
    this.record.exitCode = null;
    this.emit('output');
  }

  private show(output: string): void {
    this.task?.onTerminalOutput(output);
    this.setup?.questions?.take(output);
    this.draw(output);
  }

  private draw(output: string): void {
    try {
      this.emulator.write(output);
    } catch (error) {
      this.emit('fault', error);
    }
    this.emit('output');
  }

  private spawn(program: Program): Pty {
    const env = { ...program.env, SPINNEY_SESSION: this.record.name, SPINNEY_SESSION_ID: this.record.id };
    const pty = new Pty(onOwnTerminal({ ...program, env }), this.emulator.size, (output) => this.show(output));
    this.pty = pty;
    this.record.leader = { pid: pty.pid, birth: birthOf(pty.pid) ?? null };
    void pty.exited.then(() => {
      this.pty = undefined;
      this.loaded?.forgetProgram();
      this.emit('output');
    });
    return pty;
  }

  private launch(program: Program): Pty {
    const pty = this.spawn(program);
    this.record.pendingArgs = [];
    this.emit('launch');
    void pty.exited.then((code) => {
      this.emit('over', this.stopping ? null : code);
      if (!this.stopping) this.emit('exit', code);
    });
    return pty;
  }
}
