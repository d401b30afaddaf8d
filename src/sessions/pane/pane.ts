import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { clamp } from 'es-toolkit';
import { MAX_PASTE_BYTES, tooLarge } from '../../base/limits.ts';
import { birthOf, foregroundOf } from '../../os/processes/process.ts';
import type { Size } from '../../protocol/api.ts';
import type { Appearance, MouseEvent } from '../../protocol/methods/panes.ts';
import type { Launch, Moment, PaneStatus, Run } from '../../protocol/terminal-server.ts';
import { Emulator } from '../../terminal/emulator/emulator.ts';
import type { EmulatorSnapshot } from '../../terminal/emulator/snapshot.ts';
import type { SavedScreens } from '../saved-screens.ts';
import type { Task } from '../task/task.ts';
import { Pty, type PtyListener, type PtySnapshot } from './pty.ts';
import { QuestionWatch, type SavedQuestions } from './question-watch.ts';
import { type SavedSignals, Signals } from './signals.ts';

/** For a session that no client has shown yet. */
const DEFAULT_SIZE: Size = { columns: 120, rows: 40 };
const MAX_CELLS_ACROSS = 2000;
/** A program that has printed nothing this long after a key has passed over it. */
const REACTION_MS = 2000;
const MAX_TYPED_AHEAD_CHARS = 1024 * 1024;

interface PaneEvents {
  /** The screen may have changed. */
  output: [];
  /** Its program has finished a synchronized update, in the middle of some output. */
  drawn: [];
  title: [];
  bell: [];
  /** Its program has put this on the clipboard. */
  copy: [text: string];
  /** Its `status` has changed, or it has a new signal. */
  news: [];
  close: [];
  /** The emulator failed on some output, and carries on with the next. */
  fault: [error: unknown];
}

/** From when a project server starts a pane until it ends it. */
interface Use {
  run?: Run;
  isInSetup: boolean;
  /** What was typed during setup, while no program was there to read it. */
  typedAhead: string;
  /** Keys are dropped until one of these letters comes. */
  letters?: string;
  answer?: string;
}

export interface PaneSnapshot {
  id: string;
  use?: Use;
  emulator?: EmulatorSnapshot;
  pty?: PtySnapshot;
  questions?: SavedQuestions;
  signals: SavedSignals;
  task?: string;
  hasFocus: boolean;
  inputs?: number;
}

/** Ask before the program gets the input, so that whatever it does about it comes later. */
function timeOfEnter(data: string, isPaste: boolean): number | undefined {
  return !isPaste && data.endsWith('\r') ? Date.now() : undefined;
}

/** A terminal, and the programs that run on it one after another. The terminal outlives them. */
export class Pane extends EventEmitter<PaneEvents> {
  /** Grows with each piece of output. */
  revision = 0;
  readonly signals: Signals;
  pty?: Pty;
  private use?: Use;
  private task?: Task;
  private loaded?: Emulator;
  private questions?: QuestionWatch;
  private savedRevision = 0;
  private appearance: Appearance = {};
  private hasFocus = false;
  private isMute = false;
  private inputs = 0;
  /** Until when its program is expected to react to the last key. Any output ends that. */
  private reactionDue = 0;

  /** From a snapshot, it starts paused. */
  constructor(
    readonly id: string,
    private readonly project: { screens: SavedScreens; socket: string },
    snapshot?: PaneSnapshot,
    task?: Task,
  ) {
    super();
    // Each attached client listens.
    this.setMaxListeners(0);
    this.signals = new Signals(() => this.emit('news'), snapshot?.signals);
    if (!snapshot) return;
    this.use = snapshot.use;
    this.hasFocus = snapshot.hasFocus;
    this.inputs = snapshot.inputs ?? 0;
    this.revision = 1;
    this.showTask(task);
    if (snapshot.emulator) this.listenTo(Emulator.restore(snapshot.emulator));
    if (snapshot.pty) this.pty = new Pty(snapshot.pty, this.ptyListener);
    if (snapshot.questions) this.questions = new QuestionWatch(() => this.emit('news'), snapshot.questions);
  }

  get emulator(): Emulator {
    this.loaded ??= this.project.screens.load(this.id) ?? new Emulator(DEFAULT_SIZE, 0);
    return this.loaded;
  }

  /** Undefined unless a project server has started it, and not yet ended it. */
  get status(): PaneStatus | undefined {
    const { id, use, questions } = this;
    return use && { id, run: use.run && { ...use.run }, isAsking: questions?.isAsking ?? false, answer: use.answer };
  }

  get moment(): Moment {
    return { revision: this.revision, inputs: this.inputs, signals: this.signals.saved.count };
  }

  get isBehind(): boolean {
    return Date.now() < this.reactionDue;
  }

  /** Clears the screen for a new program, or for the setup before it. */
  start(scrollback: number, size: Size = this.loaded?.size ?? DEFAULT_SIZE, task?: Task): void {
    this.pty?.abandon();
    this.pty = undefined;
    this.loaded?.dispose();
    this.listenTo(new Emulator(size, scrollback));
    // Keys may have come while its worktree was being made.
    this.use = { isInSetup: true, typedAhead: this.use && !this.use.run ? this.use.typedAhead : '' };
    this.signals.heard(Number.POSITIVE_INFINITY);
    this.showTask(task);
    this.changed();
  }

  launch({ program, tag, isSetupStep = false, pipes, standbyAnswers = {} }: Launch): void {
    const { use, task } = this;
    if (!use || this.pty) throw new Error('The pane is not ready for a program.');
    if (pipes) task?.openPipes(pipes);
    this.pty = Pty.start(program, this.emulator.size, this.ptyListener, this.project.socket);
    const { pid } = this.pty;
    Object.assign(use, { run: { tag, pid, birth: birthOf(pid) ?? null }, isInSetup: isSetupStep, answer: undefined });
    this.signals.saved.standbyAnswers = standbyAnswers;
    this.pty.resume();
    if (!isSetupStep) this.pty.write(use.typedAhead);
    else if (!task) this.questions = new QuestionWatch(() => this.emit('news'));
    this.emit('news');
  }

  /** Nothing more will run here for now. */
  end(): void {
    this.pty?.abandon();
    this.pty = this.use = this.questions = undefined;
    this.showTask(undefined);
  }

  /** A line of setup. A question that was asked before it is over. */
  print(line: string, isForTask: boolean): void {
    const output = `${this.emulator.cursorPosition[0] === 0 ? '' : '\r\n'}${line}\r\n`;
    if (this.use) this.use.answer = undefined;
    if (isForTask) this.task?.addSetupOutput(output);
    this.draw(output);
    this.emit('news');
  }

  ask(letters: string): void {
    if (this.use && this.use.answer === undefined) this.use.letters = letters;
  }

  /** A program that writes to a pipe ends its lines with LF alone, and expects no answer to what looks like a query. */
  showPiped(output: string): void {
    // Any earlier line would scroll out of the history.
    const lines = output.split('\n').slice(-(this.emulator.scrollback + this.emulator.size.rows + 1));
    this.isMute = true;
    this.draw(lines.join('\r\n'));
    this.isMute = false;
  }

  typeAsUser(data: string, isPaste = false): void {
    const enteredAt = timeOfEnter(data, isPaste);
    this.input(data, isPaste);
    const isEnd = data === '\r' || data === '\x03';
    if (this.pty) this.signals.addInput(isEnd ? 'end' : /^\P{Cc}/u.test(data) ? 'text' : 'key', enteredAt);
  }

  type(data: string, isPaste: boolean): void {
    const enteredAt = timeOfEnter(data, isPaste);
    this.input(data, isPaste);
    this.signals.endRun();
    if (this.pty) this.signals.addInput(undefined, enteredAt);
  }

  /** Nothing can come between the comparison and the key. */
  typeIfStill(data: string, isPaste: boolean, moment: Partial<Moment>): boolean {
    this.pty?.catchUp();
    if (!isDeepStrictEqual({ ...this.moment, ...moment }, this.moment)) return false;
    this.type(data, isPaste);
    // However long a busy program takes to read an answer, a second one would go to its next dialog.
    if (this.pty) this.reactionDue = Number.POSITIVE_INFINITY;
    return true;
  }

  point(event: MouseEvent): void {
    const report = this.emulator.encodeMouse(event);
    if (report && event.kind === 'press') this.inputs++;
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

  resize(wanted: Size): void {
    const size = { columns: clamp(wanted.columns, 2, MAX_CELLS_ACROSS), rows: clamp(wanted.rows, 1, MAX_CELLS_ACROSS) };
    const current = this.emulator.size;
    if (size.columns === current.columns && size.rows === current.rows) return;
    // What is unread was printed for the old size.
    this.pty?.catchUp();
    if (size.columns > current.columns || size.rows > current.rows) this.uncrop();
    this.emulator.resize(size);
    this.pty?.resize(size);
    // An ended pane is not saved again for this: it can be wrapped anew whenever it is shown.
    if (this.use) this.revision++;
    this.emit('output');
  }

  /** Does nothing if the saved screen is up to date. */
  async saveScreen(): Promise<void> {
    const { loaded, revision } = this;
    if (!loaded || revision === this.savedRevision) return;
    await this.project.screens.save(this.id, loaded);
    this.savedRevision = revision;
  }

  /** Its program waits until `pty` resumes. */
  pause(): PaneSnapshot {
    const { id, use, hasFocus, inputs } = this;
    const parts = { pty: this.pty?.pause(), questions: this.questions?.save(), signals: this.signals.saved };
    return { id, use, hasFocus, inputs, task: this.task?.name, emulator: this.loaded?.snapshot(), ...parts };
  }

  dispose(): void {
    this.end();
    this.emit('close');
    this.removeAllListeners();
    this.loaded?.dispose();
    this.loaded = undefined;
    this.project.screens.forget(this.id);
  }

  private readonly ptyListener: PtyListener = {
    onOutput: (output) => {
      if (this.use?.isInSetup) this.task?.addSetupOutput(output);
      else this.task?.addTerminalOutput(output);
      this.questions?.take(output);
      this.draw(output);
    },
    onExit: (code) => {
      if (this.use?.run) this.use.run.exitCode = code;
      this.questions?.reset();
      this.pty = this.questions = undefined;
      this.emulator.forgetProgram();
      this.changed();
      this.emit('news');
    },
    hasFocus: () => this.hasFocus,
  };

  /** A smaller size cuts an alternate screen off. Once its program has ended, only the saved screen has the rest. */
  private uncrop(): void {
    if (this.use || this.revision !== this.savedRevision || !this.emulator.isOnAlternateScreen) return;
    const saved = this.project.screens.load(this.id);
    if (!saved) return;
    this.loaded?.dispose();
    this.loaded = saved;
  }

  private input(data: string, isPaste: boolean): void {
    if (data.length > MAX_PASTE_BYTES / 3 && Buffer.byteLength(data) > MAX_PASTE_BYTES)
      throw tooLarge('That text', MAX_PASTE_BYTES, 'Put it in a file, and name the file.');
    const { use, pty } = this;
    if (!use) return;
    const bytes = isPaste ? this.emulator.encodePaste(data) : this.emulator.encodeKey(data);
    this.inputs++;
    this.reactionDue = Date.now() + REACTION_MS;
    this.questions?.reset();
    if (pty) {
      pty.write(bytes);
    } else if (use.letters === undefined) {
      if (use.isInSetup && use.typedAhead.length < MAX_TYPED_AHEAD_CHARS) use.typedAhead += bytes;
    } else if (bytes.length === 1 && use.letters.includes(bytes)) {
      Object.assign(use, { letters: undefined, answer: bytes });
      this.emit('news');
    }
  }

  private tell(report: string | Buffer): void {
    if (!this.isMute) this.pty?.report(report);
  }

  private showTask(task: Task | undefined): void {
    if (this.task) this.task.show = undefined;
    this.task = task;
    if (task) task.show = (output) => this.showPiped(output);
  }

  private listenTo(emulator: Emulator): void {
    this.loaded = emulator;
    emulator.setAppearance(this.appearance);
    emulator.onReply((reply) => this.tell(reply));
    emulator.onBell(() => this.isMute || this.emit('bell'));
    emulator.onCopy((text) => this.isMute || this.emit('copy', text));
    emulator.onUpdateEnd(() => this.emit('drawn'));
    emulator.onTitle(() => this.emit('title'));
    emulator.onStatus((report) => {
      const { run, isInSetup } = this.use ?? {};
      if (run && !isInSetup) this.signals.add({ kind: 'status', report, foreground: foregroundOf(run.pid) });
    });
  }

  private draw(output: string): void {
    try {
      this.emulator.write(output);
    } catch (error) {
      this.emit('fault', error);
    }
    this.changed();
  }

  private changed(): void {
    this.reactionDue = 0;
    this.revision++;
    this.emit('output');
  }
}
