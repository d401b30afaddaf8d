import { showsPlanning } from '../../agents/modes.ts';
import type { StateReading, StateTracker } from '../../agents/state.ts';
import type { Timers } from '../../base/timers.ts';
import type { Pane } from '../panes/pane.ts';
import { enterPlanning, learnModel, learnPlanning } from './mode-watch.ts';
import { putInBox, type Recipient, sightingsOf, submitBox } from './submit.ts';
import type { Known, Launched } from './watch-notes.ts';

/** An agent looks idle before it is ready or has taken up its first prompt. One that stays so this long is idle. */
const START_MS = 15_000;
/** Its input box may show for a moment before a dialog covers it. */
const READY_MS = 1000;
/** A frame that is half drawn, or its last as it ends, must not let the next start write. */
const LEFT_PLAN_MS = 700;

const SETBACKS = {
  plan: 'Plan mode did not come on. Turn it on in the pane with Shift+Tab before you submit a prompt.',
  prompt: 'Its first prompt was not submitted. Press Enter if that is in its input box, or else stop and resume it.',
};

/** What an opening needs of the watch that it is a part of. */
interface Watch extends Recipient {
  readonly launched: Launched;
  readonly isOver: boolean;
  look(): void;
  publish(): void;
}

/** Sees a run of an agent into its mode and to its first prompt, and then follows that mode. */
export class Opening {
  private readonly launched: Launched;
  private isEnteringPlan = false;

  constructor(
    private readonly watch: Watch,
    private readonly session: Pane,
    private readonly known: Known,
    private readonly tracker: StateTracker,
    private readonly timers: Timers,
  ) {
    this.launched = watch.launched;
  }

  /** It is to plan, and has yet to show that it will. It may look busy meanwhile, as its MCP servers start. */
  get awaitsPlan(): boolean {
    return !!this.known.owesPlan && this.known.awaitsReady;
  }

  get lacksPlan(): boolean {
    return this.awaitsPlan || this.known.setback === 'plan';
  }

  /** Someone else may be switching its mode. That counts once it has been in plan mode, and has had its first prompt. */
  yieldMode(): void {
    if (!this.lacksPlan && !this.known.toType) this.known.owesPlan = false;
  }

  /** For when its run is first followed, perhaps halfway through what an earlier server did. */
  begin(): void {
    if (this.known.toType && !this.known.awaitsReady) void this.typePrompt({ mayBeInBox: true });
  }

  onTurn(): void {
    if (this.known.setback === 'plan') learnPlanning(this.session, false);
    this.known.setback = undefined;
    this.yieldMode();
  }

  /** Call it after each look at its screen. */
  async checkIfReady(): Promise<void> {
    const confirm = async (): Promise<unknown> => (await this.looksReady()) && this.onReady();
    if (await this.looksReady()) this.timers.after('ready', READY_MS, () => void confirm().catch(() => {}));
  }

  /** What its state counts as. One that looks idle may not be ready, or may have met a setback. */
  qualify(reading: StateReading | undefined): StateReading | undefined {
    const { awaitsReady, owesPrompt, toType, setback, planQuestion } = this.known;
    const isStarting = awaitsReady || (owesPrompt && (!!toType || !setback));
    if (isStarting && reading?.state === 'idle') {
      this.timers.after('start', START_MS, () => this.stopWaitingForStart());
      return undefined;
    }
    this.timers.cancel('start');
    if (reading?.state !== 'idle') return reading;
    if (planQuestion) return { state: 'needs-input', detail: planQuestion, asksPermission: true };
    return setback ? { ...reading, detail: SETBACKS[setback] } : reading;
  }

  followMode(screen: string): void {
    const { session, known, timers } = this;
    const { planning, modelOn } = this.launched.profile;
    const isAtDialog = this.tracker.reading?.state === 'needs-input';
    if (session.record.model && !isAtDialog) learnModel(session, modelOn?.(screen));
    if (!planning || !this.launched.plans || known.awaitsReady) return;
    known.planQuestion = planning.approval?.exec(screen)?.[1];
    const isOn = isAtDialog ? undefined : showsPlanning(planning, screen);
    if (isOn !== false) timers.cancel('left-plan');
    if (isOn && known.setback === 'plan') known.setback = known.owesPrompt ? 'prompt' : undefined;
    if (isOn) learnPlanning(session, true);
    else if (isOn === false && session.record.plan && !this.lacksPlan)
      timers.after('left-plan', LEFT_PLAN_MS, () => this.onLeftPlan());
  }

  /** It may end before it takes up its prompt, as when its folder is not trusted. Then the next start gets it. */
  keepPrompt(): void {
    const { record } = this.session;
    if (!this.known.owesPrompt || record.pendingArgs === this.launched.promptArgs) return;
    record.pendingArgs = this.launched.promptArgs;
    this.session.emit('change');
  }

  forgetPrompt(): void {
    if (!this.known.owesPrompt || this.known.toType) return;
    this.known.owesPrompt = false;
    this.session.record.pendingArgs = [];
    this.session.emit('change');
  }

  /** If no one else can have switched it, a late key of ours did, and the mode is entered again. */
  private onLeftPlan(): void {
    const { known, session } = this;
    if (!known.owesPlan) {
      learnPlanning(session, false);
    } else if (!known.toType && session.deliveries.isIdle) {
      // A prompt on its way would see to that itself.
      known.awaitsReady = true;
      this.watch.look();
    }
  }

  private async looksReady(): Promise<boolean> {
    if (!this.known.awaitsReady) return false;
    const { text } = await this.session.read(true);
    return !this.watch.isOver && !!this.launched.ready?.test(text) && this.tracker.reading?.state !== 'needs-input';
  }

  private async onReady(): Promise<void> {
    const { known, session } = this;
    const { planning } = this.launched.profile;
    if (this.isEnteringPlan) return;
    if (known.owesPlan && planning) {
      this.isEnteringPlan = true;
      const isIdle = (): boolean => this.tracker.reading?.state === 'idle';
      const isOn = await enterPlanning(session, planning, isIdle).finally(() => {
        this.isEnteringPlan = false;
      });
      // It is tried again when it next looks ready.
      if (this.watch.isOver || isOn === undefined) return;
      // A prompt's echo gives its key one more chance, and a sure one.
      if (!isOn && !(planning.key && known.toType)) known.setback = 'plan';
    }
    if (!known.awaitsReady) return;
    known.awaitsReady = false;
    this.watch.publish();
    await this.typePrompt({ mayBeInBox: false });
  }

  /**
   * One that cannot be submitted waits in the input box, and is kept for the next start too.
   * `mayBeInBox` is for a prompt that an earlier server was typing.
   */
  private async typePrompt({ mayBeInBox }: { mayBeInBox: boolean }): Promise<void> {
    const { known, session } = this;
    try {
      const { text } = await this.watch.catchUp();
      const { toType } = known;
      if (!toType) return;
      if (!mayBeInBox || sightingsOf(toType, text).length === 0) await putInBox(session, this.watch, toType);
      known.inBox = 'draft';
      if (!known.setback) await submitBox(session, this.watch, toType);
    } catch {
      // If the mode is on after all, the next look says so.
      if (known.toType) known.setback ??= known.owesPlan ? 'plan' : 'prompt';
    }
    if (this.watch.isOver) return;
    known.toType = undefined;
    this.watch.look();
  }

  private stopWaitingForStart(): void {
    // It fails only if the terminal server has gone, which ends this run.
    if (this.known.awaitsReady) this.onReady().catch(() => {});
    else this.forgetPrompt();
    this.watch.publish();
  }
}
