import { EventEmitter } from 'node:events';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { MAX_PASTE_BYTES, tooLarge } from '../../base/limits.ts';
import { Queue } from '../../base/queue.ts';
import { printable } from '../../base/text.ts';
import { endProcessTree } from '../../os/processes/end-processes.ts';
import type { Strays } from '../../os/processes/ownership.ts';
import type { Spared } from '../../os/processes/users-programs.ts';
import type { Size } from '../../protocol/api.ts';
import type { AgentState, SessionState } from '../../protocol/sessions.ts';
import type { Launch, Moment, PaneStatus, Program, Run, ScreenText } from '../../protocol/terminal-server.ts';
import type { TurnEvent } from '../agents/turns.ts';
import { onOwnTerminal } from '../create/pane-environment.ts';
import { until } from '../process/waiting.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { HeadlessRun } from '../tasks/headless-run.ts';
import type { Notes } from './notes.ts';
import type { PaneEvents } from './pane-events.ts';
import { type SetupFailure, SetupPane } from './setup-pane.ts';
import { TERMINALS_GONE } from './terminal-connection.ts';
import type { Terminals } from './terminals.ts';

/** The tag of a session's own program. Any other is a step of its setup. */
const OWN_PROGRAM = 'program';

interface PaneNotes {
  /** Its record as it was when its program started, which may not have reached the disk. */
  record: SessionRecord;
  isStopping: boolean;
}

export type OwnProgram = Program & Pick<Launch, 'pipes' | 'standbyAnswers'>;
export type Prepare = (pane: SetupPane) => Promise<OwnProgram>;

export interface Clearing {
  size?: Size;
  /** Text for the top of the pane. */
  notice?: string;
}

/** A session's pane in the terminal server: starting programs there, and hearing what becomes of them. */
export class Pane extends EventEmitter<PaneEvents> {
  /** What its running program is doing, where that is known. */
  activity?: AgentState;
  /** Set if its current or last run is headless. */
  task?: HeadlessRun;
  /** They are forgotten when it ends. */
  readonly notes: Notes<PaneNotes>;
  /** Two texts for its program must not end up as one prompt, so they take turns here. */
  readonly deliveries = new Queue();
  /** Awaited before a prompt reaches its program at rest. It must be quick, and not fail. */
  beforePrompt?: () => Promise<void>;
  /** A new session's program may be at work before the session is added. */
  private earlyTurns?: TurnEvent[] = [];
  private status?: PaneStatus;
  private setup?: SetupPane;
  private setupEnded?: Promise<void>;
  private stopping = false;
  /** These change together: on the disk, a new count beside an old state would say that this run has ended. */
  private running?: Pick<SessionRecord, 'starts' | 'state' | 'exitCode' | 'isInterrupted'>;

  constructor(
    readonly record: SessionRecord,
    private readonly terminals: Terminals,
  ) {
    super();
    this.notes = terminals.notesOf(`session/${record.id}/`);
  }

  get state(): SessionState {
    if (!this.setup) return (this.isRunning && this.activity) || this.record.state;
    return this.setup.failure || this.status?.isAsking ? 'needs-input' : 'setup';
  }

  /** Of its own program, never of a step of its setup. */
  get pid(): number | null {
    return this.liveRun?.tag === OWN_PROGRAM ? this.liveRun.pid : null;
  }

  /** Keys go to a program of its setup. */
  get isInSetupStep(): boolean {
    return this.setup !== undefined && this.liveRun !== undefined;
  }

  /** Set while its setup asks what to do about a step that failed. */
  get setupFailure(): SetupFailure | undefined {
    return this.setup?.failure;
  }

  /** Its program or its setup is under way. */
  get isAlive(): boolean {
    return this.liveRun !== undefined || this.setup !== undefined;
  }

  /** Stays true after the program ends, until the server has decided what becomes of the session. */
  get isRunning(): boolean {
    return this.record.state === 'running';
  }

  get isTask(): boolean {
    return this.task !== undefined;
  }

  private get liveRun(): Run | undefined {
    const run = this.status?.run;
    return run?.exitCode === undefined ? run : undefined;
  }

  /** Gives it a screen before it can start. It leaves no note, so a server that reclaims the pane closes it. */
  async open({ size, notice }: Clearing): Promise<void> {
    const { id, scrollback } = this.record;
    await this.terminals.address();
    await this.terminals.call('start', { id, scrollback, size, notice });
  }

  async start(program: OwnProgram, clearing: Clearing): Promise<void> {
    await this.clear(clearing, program);
  }

  /** Lets `prepare` use the pane, and then starts the program that it returns. */
  async startAfter(prepare: Prepare, clearing: Clearing): Promise<void> {
    await this.clear(clearing);
    this.runSetup(prepare);
  }

  /** Takes up a pane that an earlier server started. Returns whether its setup is still to be finished. */
  reclaim(status: PaneStatus): boolean {
    const { run } = status;
    this.stopping = this.notes.get('isStopping') ?? false;
    // As if it had just started. Its end is told with the rest of what has happened since.
    this.take({ ...status, run: run?.tag === OWN_PROGRAM ? { ...run, exitCode: undefined } : run });
    return run?.tag !== OWN_PROGRAM;
  }

  runSetup(prepare: Prepare): void {
    const { id } = this.record;
    const pane: SetupPane = new SetupPane({
      isTask: this.isTask,
      print: (line) => this.terminals.tell('print', { id, line, isForTask: !this.task?.failure }),
      run: (program, tag) => this.runStep(program, tag),
      ask: async (letters) => {
        await this.terminals.call('ask', { id, letters });
        await until(this, 'status', () => this.status?.answer !== undefined, { signal: pane.signal });
        return this.status?.answer ?? '';
      },
      onChange: () => this.emit('change'),
    });
    this.setup = pane;
    this.setupEnded = (async () => {
      try {
        const program = await prepare(pane);
        pane.signal.throwIfAborted();
        await this.terminals.call('launch', { id, ...this.launchOf(program) });
      } catch (error) {
        this.setup = undefined;
        if (pane.signal.aborted) return;
        const { message, hint } = reportOf(error);
        pane.print(`${message} ${hint}`, 'error');
        this.emitExit(1);
      }
    })();
  }

  onStatus(status: PaneStatus): void {
    if (this.take(status)) this.emit('change');
  }

  /** The terminal server has died, so nothing will tell of its program's end. */
  abandon(): void {
    const hadProgram = this.pid !== null;
    this.record.lastState = this.state;
    this.stopping = true;
    this.setup?.abort();
    this.status = undefined;
    if (hadProgram) this.emit('over', null);
    this.emit('status');
  }

  /** Ends the program's Unix session, and any `strays` of it. Returns what it left running for the user. */
  async endProcesses(strays?: Strays): Promise<Spared[]> {
    const wasAlive = this.isAlive;
    this.stopping = true;
    this.setup?.abort();
    // Once this is answered, we have also heard of any program that was just being started.
    if (wasAlive) await this.notes.set('isStopping', true);
    const { name, leader } = this.record;
    const { survivors, spared } = await endProcessTree({ leaders: leader ? [leader] : [], strays });
    if (survivors.length > 0) {
      this.stopping = false;
      if (wasAlive) await this.notes.set('isStopping', false);
      throw new SpinneyError(
        'will-not-stop',
        `Some processes of ${name} would not end: ${survivors.join(', ')}.`,
        'They may run as another user. End them yourself, then try again.',
      );
    }
    await until(this, 'status', () => !this.liveRun);
    await this.setupEnded;
    return spared;
  }

  /** Has its screen saved. Call it once the end of its program is on the disk. */
  async end(isClosed: boolean): Promise<void> {
    const { terminals } = this;
    const ending = terminals.isConnected && terminals.call('end', { id: this.record.id, isClosed });
    this.status = undefined;
    this.notes.forget();
    await Promise.resolve(ending).catch((error: unknown) => {
      if (reportOf(error).code !== TERMINALS_GONE) throw error;
    });
  }

  /** Adds a line of ours under the last output of a program that is over. */
  remark(text: string): void {
    this.show(`\n\x1b[0;33m${printable(text)}\x1b[m\n`);
  }

  show(text: string): void {
    this.terminals.tell('remark', { id: this.record.id, text });
  }

  type(key: string): Promise<void> {
    return this.input(key, false);
  }

  paste(text: string): Promise<void> {
    return this.input(text, true);
  }

  /** Types nothing, and returns false, if any of the counts in `moment` has moved on. */
  typeIfStill(text: string, isPaste: boolean, { revision, inputs, signals }: Partial<Moment>): Promise<boolean> {
    return this.terminals.call('typeIfStill', {
      id: this.record.id,
      text,
      isPaste,
      moment: { revision, inputs, signals },
    });
  }

  enlarge(): Promise<boolean> {
    return this.terminals.call('enlarge', { id: this.record.id });
  }

  /** What its program has printed until now. */
  read(history = false): Promise<ScreenText> {
    return this.terminals.call('read', { id: this.record.id, history });
  }

  measure(): Promise<Size> {
    return this.terminals.call('measure', { id: this.record.id });
  }

  /** Asks for an `output` event, once the screen may differ from that revision, and a `title` event. */
  watchOutput(revision: number): void {
    this.terminals.tell('watch', { id: this.record.id, revision });
  }

  /** The signals up to this one need not be kept for the next server. */
  acknowledge(number: number): void {
    this.terminals.tell('heard', { id: this.record.id, number });
  }

  /** Returns whether the answer came in time. */
  answerPost(number: number, answer: string | null): Promise<boolean> {
    return this.terminals.call('answerPost', { id: this.record.id, number, answer }).catch(() => false);
  }

  tellTurn(turn: TurnEvent): void {
    if (this.earlyTurns) this.earlyTurns.push(turn);
    else this.emit('turn', turn);
  }

  /** Call it once the session is known to those who would listen. */
  releaseTurns(): void {
    const early = this.earlyTurns ?? [];
    this.earlyTurns = undefined;
    for (const turn of early) this.emit('turn', turn);
  }

  /** Returns whether the session's record or state has changed. */
  private take(status: PaneStatus): boolean {
    const before = this.status;
    const { run } = status;
    const isNewRun = run !== undefined && run.pid !== before?.run?.pid;
    this.status = status;
    if (isNewRun) this.record.leader = { pid: run.pid, birth: run.birth };
    if (run?.tag === OWN_PROGRAM && isNewRun) {
      this.setup = undefined;
      Object.assign(this.record, this.running, { pendingArgs: [] });
      this.emit('launch');
    }
    if (run?.tag === OWN_PROGRAM && run.exitCode !== undefined && (isNewRun || before?.run?.exitCode === undefined)) {
      this.emit('over', this.stopping ? null : run.exitCode);
      if (!this.stopping) this.emitExit(run.exitCode);
    }
    this.emit('status');
    return isNewRun || status.isAsking !== before?.isAsking;
  }

  private async input(text: string, isPaste: boolean): Promise<void> {
    if (Buffer.byteLength(text) > MAX_PASTE_BYTES)
      throw tooLarge('That text', MAX_PASTE_BYTES, 'Put it in a file, and name the file.');
    await this.terminals.call('type', { id: this.record.id, text, isPaste });
  }

  /** Later, since a session that has only just started has no one to listen yet. */
  private emitExit(code: number): void {
    setImmediate(() => this.emit('exit', code));
  }

  private async clear({ size, notice }: Clearing, program?: OwnProgram): Promise<void> {
    const { record, terminals } = this;
    const { id, scrollback } = record;
    await terminals.address();
    this.task?.requireStreams();
    this.status = this.activity = undefined;
    this.stopping = false;
    this.running = { starts: record.starts + 1, state: 'running', exitCode: null, isInterrupted: false };
    if (!program) this.noteRecord();
    const launch = program && this.launchOf(program);
    await terminals.call('start', { id, scrollback, size, notice, launch, task: this.task?.name });
    Object.assign(record, this.running);
  }

  private noteRecord(): void {
    void this.notes.set('record', { ...this.record, ...this.running });
  }

  private launchOf({ pipes, standbyAnswers, ...program }: OwnProgram): Launch {
    this.noteRecord();
    return { ...this.named(program, OWN_PROGRAM), pipes, standbyAnswers };
  }

  private named(program: Program, tag: string): Launch {
    const env = { ...program.env, SPINNEY_SESSION: this.record.name, SPINNEY_SESSION_ID: this.record.id };
    return { program: onOwnTerminal({ ...program, env }), tag };
  }

  /** A step that an earlier server started under this tag is only waited for. */
  private async runStep(program: Program, tag: string): Promise<number> {
    if (this.status?.run?.tag !== tag)
      await this.terminals.call('launch', { id: this.record.id, ...this.named(program, tag), isSetupStep: true });
    await until(this, 'status', () => !this.liveRun);
    return this.status?.run?.exitCode ?? 1;
  }
}
