import { FOR_SUBAGENTS } from '../../agents/isolation-text.ts';
import type { Isolation, PreparedLaunch, Profile } from '../../agents/profile.ts';
import type { StateReading } from '../../agents/state.ts';
import { readScreen, StateTracker } from '../../agents/state.ts';
import type { Environment } from '../../base/environment.ts';
import { Timers } from '../../base/timers.ts';
import { foregroundOf, isRunning } from '../../os/processes/process.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { Pane } from '../../sessions/pane.ts';
import { followConversation } from './conversation.ts';
import { type Recipient, submit } from './submit.ts';

/** How often a screen that keeps changing is held against the rules. */
const SCREEN_INTERVAL_MS = 200;
/** An agent looks idle before it is ready or has taken up its first prompt. One that stays so this long is idle. */
const START_MS = 15_000;
/** Its input box may show for a moment before a dialog covers it. */
const READY_MS = 1000;
/** Every turn begins with a hook. After this long without one, they are not running. */
const AFTER_TURN_MS = 5000;
/** The same for a headless run, which gives no sign of its turn. */
const AFTER_START_MS = 15_000;

/** How one run of a session's program was started. */
export interface Launched extends Pick<PreparedLaunch, 'withoutHooks' | 'ready' | 'typedPrompt'> {
  profile: Profile;
  isolation?: Isolation;
  /** Unset on a host. */
  cwd?: string;
  env: Environment;
  promptArgs: string[];
  isHeadless: boolean;
  /** The agent waits for this at each of its hooks. */
  atEachHook?(): Promise<void>;
}

type Followed = 'launch' | 'status' | 'input' | 'title' | 'output' | 'over';

/** Follows one run of a session's program: its state, and what becomes of its first prompt. */
export class AgentWatch implements Recipient {
  readonly startedAt = Date.now();
  readonly hooks: HookListener;
  reading?: StateReading;
  changes = 0;
  changedAt = 0;
  inBox: Recipient['inBox'] = 'nothing';
  private readonly tracker = new StateTracker();
  private readonly timers = new Timers();
  private readonly cleanUps: (() => void)[] = [];
  /** It has a prompt that it has not yet taken up. */
  private owesPrompt: boolean;
  /** What we wait to see before it counts as idle. */
  private awaited?: RegExp;
  private toType?: string;
  /** The job of a shell that last reported a status. */
  private reporter?: number;

  constructor(
    private readonly session: Pane,
    readonly launched: Launched,
  ) {
    this.hooks = new HookListener(session, launched);
    this.owesPrompt = !!launched.profile.hasHooks && launched.promptArgs.length > 0 && !launched.isHeadless;
    this.awaited = launched.isHeadless ? undefined : launched.ready;
    this.toType = launched.typedPrompt;
    this.on('launch', () => this.follow());
  }

  /** Returns what the model should be told. */
  async onHook(report: HookReport): Promise<string | null> {
    if (this.hooks.hear(report, this.tracker.reading?.state === 'working')) {
      this.tracker.onHook(report);
      this.publish();
    }
    await this.launched.atEachHook?.();
    return this.hooks.answer(report);
  }

  /** The user has typed or pasted this into its pane. */
  onUserInput(data: string): void {
    if (data === '\r' || data === '\x03') this.inBox = 'nothing';
    else if (/^\P{Cc}/u.test(data) && this.reading?.state !== 'needs-input') this.inBox = 'draft';
  }

  dispose(): void {
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
    this.timers.dispose();
    this.hooks.dispose();
  }

  private follow(): void {
    const { tracker, session } = this;
    if (this.toType) this.keepPrompt();
    this.hooks.expect('starting');
    this.on('status', (report: string) => {
      const job = foregroundOf(session.record.leader?.pid ?? 0);
      this.reporter = job === session.record.leader?.pid ? undefined : job;
      tracker.onStatus(report);
      this.publish();
    });
    this.on('input', () => {
      if (this.inBox === 'leftovers') this.inBox = 'nothing';
    });
    this.on('over', (code: number | null) => {
      if (code) this.keepPrompt();
      this.dispose();
    });
    this.on('title', () => this.look());
    this.on('output', () => {
      if (this.reporter || this.readsScreen) this.timers.after('screen', SCREEN_INTERVAL_MS, () => this.look());
    });
  }

  private get readsScreen(): boolean {
    return this.tracker.needsScreen && !!this.launched.profile.rules?.length;
  }

  private on<Value>(event: Followed, listener: (value: Value) => void): void {
    this.session.on(event, listener as () => void);
    this.cleanUps.push(() => this.session.off(event, listener as () => void));
  }

  private look(): void {
    const { emulator, pid } = this.session;
    if (this.reporter && !isRunning(this.reporter) && foregroundOf(pid ?? 0) !== this.reporter) {
      // It was killed before it could say so.
      this.reporter = undefined;
      this.tracker.onStatus('state=clear');
      this.publish();
    }
    // Half a frame would mislead, and the rest of it brings another look.
    if (!this.readsScreen || emulator.isMidUpdate) return;
    this.tracker.onScreen(readScreen(this.launched.profile.rules ?? [], emulator.title, emulator.text(false)));
    if (this.looksReady()) this.timers.after('ready', READY_MS, () => this.looksReady() && this.takeAsReady());
    this.publish();
  }

  private looksReady(): boolean {
    return !!this.awaited?.test(this.session.emulator.text(true)) && this.tracker.reading?.state !== 'needs-input';
  }

  private takeAsReady(): void {
    const { session, toType } = this;
    this.awaited = this.toType = undefined;
    // If that fails, the prompt is there in the pane to be seen.
    if (toType) submit(session, this, toType).catch(() => {});
    this.publish();
  }

  /** It may end before it takes up its prompt, as when its folder is not trusted. Then the next start gets it. */
  private keepPrompt(): void {
    const { record } = this.session;
    if (!this.owesPrompt || record.pendingArgs === this.launched.promptArgs) return;
    record.pendingArgs = this.launched.promptArgs;
    this.session.emit('change');
  }

  private forgetPrompt(): void {
    if (!this.owesPrompt || this.toType) return;
    this.owesPrompt = false;
    this.session.record.pendingArgs = [];
    this.session.emit('change');
  }

  private publish(): void {
    const { session, tracker } = this;
    let { reading } = tracker;
    session.record.hasConversed ||= tracker.hasWorked && !!this.launched.profile.hasHooks;
    // Only an agent that gives signs can be known not to have begun. With any other, twice is worse than never.
    if (tracker.hasWorked) this.forgetPrompt();
    else if (reading?.state === 'working') session.record.pendingArgs = [];
    else if (reading) this.keepPrompt();
    if (reading) this.hooks.expect(reading.state === 'working' ? 'working' : 'other');
    if ((this.owesPrompt || this.awaited) && reading?.state === 'idle') {
      reading = undefined;
      this.timers.after('start', START_MS, () => this.stopWaitingForStart());
    } else {
      this.timers.cancel('start');
    }
    const before = this.reading;
    this.reading = reading;
    if (reading?.state === before?.state && reading?.detail === before?.detail) return;
    this.changes++;
    this.changedAt = Date.now();
    if (this.inBox !== 'draft')
      this.inBox = before?.state === 'working' && reading?.isInterrupted ? 'leftovers' : 'nothing';
    session.activity = reading?.state;
    session.emit('state');
  }

  private stopWaitingForStart(): void {
    if (this.awaited) this.takeAsReady();
    else this.forgetPrompt();
    this.publish();
  }
}

/** Hears one run's hooks, and so knows whether its guard is at work. */
class HookListener {
  private readonly timers = new Timers();
  private hooks: 'awaited' | 'heard' | 'silent' = 'awaited';
  private conversation?: string;
  private readonly otherAgents = new Set<string>();

  constructor(
    private readonly session: Pane,
    private readonly launched: Launched,
  ) {}

  get isGuarded(): boolean {
    return this.shouldBeGuarded && this.unguarded === null;
  }

  get unguarded(): string | null {
    if (!this.shouldBeGuarded) return null;
    const silence = this.hooks === 'silent' ? 'its hooks are turned off, or its folder is not trusted' : null;
    return this.launched.withoutHooks ?? silence;
  }

  private get shouldBeGuarded(): boolean {
    return !!this.launched.profile.hasHooks && !!this.launched.isolation;
  }

  /** Follows what the agent is doing, to know when a hook is due. */
  expect(state: 'starting' | 'working' | 'other'): void {
    if (this.hooks !== 'awaited') return;
    if (state !== 'starting') this.timers.cancel('starting');
    if (state === 'other') return;
    this.timers.after(state, state === 'working' ? AFTER_TURN_MS : AFTER_START_MS, () => {
      this.hooks = 'silent';
      this.session.emit('state');
    });
  }

  /** Returns whether the report is about this session. A copy of the agent that it runs as a tool finds the same hooks file. */
  hear(report: HookReport, isMidTurn: boolean): boolean {
    const { conversation: id } = report;
    const isAnotherAgent =
      this.launched.profile.hooksFile && isMidTurn && this.conversation && id !== this.conversation;
    if (id && isAnotherAgent) this.otherAgents.add(id);
    if (id && this.otherAgents.has(id)) return false;
    this.conversation = id ?? this.conversation;
    const wasSilent = this.hooks === 'silent';
    this.hooks = 'heard';
    this.dispose();
    if (followConversation(this.session.record, report) || wasSilent) this.session.emit('change');
    return true;
  }

  /** What the model should be told. */
  answer({ event }: HookReport): string | null {
    const { profile, isolation } = this.launched;
    if (!isolation || !profile.isolationEvents?.includes(event)) return null;
    return event === 'SubagentStart' ? `${isolation.text}\n${FOR_SUBAGENTS}` : isolation.text;
  }

  dispose(): void {
    this.timers.dispose();
  }
}
