import { pick } from 'es-toolkit';
import { steadyPartOf } from '../../agents/dialogs/screen.ts';
import { readScreen, type StateReading, StateTracker } from '../../agents/state.ts';
import { describeWords } from '../../agents/usage/doing.ts';
import { Timers } from '../../base/timers.ts';
import { foregroundOf, isRunning } from '../../os/processes/process.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { ScreenText, Signal } from '../../protocol/terminal-server.ts';
import type { Notes } from '../panes/notes.ts';
import type { Pane } from '../panes/pane.ts';
import { HookListener, hookAnswers } from './hook-listener.ts';
import { learnModel } from './mode-watch.ts';
import { afterNews, markTold } from './news.ts';
import { Opening } from './opening.ts';
import { placeIn } from './place.ts';
import { makeOffer, type Recipient, withdrawOffer } from './submit.ts';
import { type Evidence, PROMPT_EVENTS, SETTLE_MS, TurnTracker } from './turns.ts';
import { type Known, type Launched, LEARNED, type WatchNotes } from './watch-notes.ts';

/** How often a screen that keeps changing is held against the rules. */
const SCREEN_INTERVAL_MS = 200;
type Reply = (answer: string | null) => Promise<boolean>;
type Followed = 'launch' | 'signal' | 'title' | 'output' | 'over';

/** Follows one run of a session's program, and tells its state. */
export class AgentWatch implements Recipient {
  readonly hooks: HookListener;
  readonly turns: TurnTracker;
  readonly opening: Opening;
  /** What it is working on, in its own words. */
  doing = '';
  /** Counts what a program without hooks has drawn while it asks, since it may go on to another question with no sign. */
  redraws = 0;
  private drawn = '';
  private title = '';
  private readonly known: Known;
  private readonly tracker: StateTracker;
  private readonly notes: Notes<WatchNotes>;
  private readonly timers = new Timers();
  private readonly cleanUps: (() => void)[] = [];
  private revision = -1;

  /** If an earlier server has followed this run, it goes on from there. */
  constructor(
    private readonly session: Pane,
    readonly launched: Launched,
  ) {
    const { profile, promptArgs, isHeadless, ready, typedPrompt: toType } = launched;
    this.notes = session.notes.part('watch');
    const saved = this.notes.get('saved');
    const owesPrompt = !!profile.hasHooks && promptArgs.length > 0 && !isHeadless;
    const start = { startedAt: Date.now(), changes: 0, changedAt: 0, inBox: 'nothing', signal: 0 } as const;
    const awaitsReady = !!ready && !isHeadless;
    const owesPlan = awaitsReady && !!launched.plans && !!profile.planning?.indicator;
    this.known = saved?.known ?? { ...start, owesPrompt, awaitsReady, owesPlan, toType };
    this.tracker = new StateTracker(saved?.tracker, profile);
    this.opening = new Opening(this, session, this.known, this.tracker, this.timers);
    this.hooks = new HookListener(session, launched, saved?.hooks);
    const hasPrompt = promptArgs.length > 0;
    const first = {
      askedAt: this.startedAt,
      wasAsked: hasPrompt || !!saved,
      given: saved ? undefined : launched.prompt,
    };
    this.turns = new TurnTracker(saved?.turns ?? first, (turn, mark) => {
      const place = placeIn(session.record, mark);
      session.record.hasConversed ||= !!profile.hasHooks;
      withdrawOffer(session);
      this.opening.onTurn();
      // First, so that the next server does not tell it again.
      this.save();
      session.tellTurn({ ...turn, place });
    });
    this.on('launch', () => {
      Object.assign(session.record, saved?.learned);
      session.activity = this.reading?.state;
      // With its hooks off, a headless run gives no sign.
      if (isHeadless && hasPrompt && !saved) this.turns.beginUnannounced(this.startedAt);
      this.follow();
    });
  }

  get startedAt(): number {
    return this.known.startedAt;
  }

  get reading(): StateReading | undefined {
    return this.known.reading;
  }

  get changes(): number {
    return this.known.changes;
  }

  get changedAt(): number {
    return this.known.changedAt;
  }

  get hasReported(): boolean {
    return this.tracker.hasReported;
  }

  get owesPlan(): boolean {
    return !!this.known.owesPlan;
  }

  get inBox(): Recipient['inBox'] {
    return this.known.inBox;
  }

  set inBox(inBox: Recipient['inBox']) {
    this.known.inBox = inBox;
    this.save();
  }

  /** Returns what the model should be told. If that has to be passed on, `reply` does it and says whether it arrived. */
  async onHook(report: HookReport, time = Date.now(), reply?: Reply): Promise<string | null> {
    const { session, launched } = this;
    const isOwn = this.hooks.hear(report, this.tracker.reading?.state === 'working');
    if (isOwn) {
      const { asTyped = (text) => text } = launched.profile;
      this.tracker.onHook(report);
      learnModel(session, report.model);
      this.turns.onHook({ ...report, prompt: report.prompt && asTyped(report.prompt) }, time);
    }
    this.publish(time);
    await launched.atEachHook?.();
    const answers = hookAnswers(launched);
    const news = isOwn && PROMPT_EVENTS.includes(report.event) ? session.record.toTell : null;
    const answer = afterNews(news, (Object.hasOwn(answers, report.event) && answers[report.event]) || '') || null;
    if (!reply || (await reply(answer))) markTold(session, news);
    return answer;
  }

  /** Reads its screen. Its state then takes account of that screen, and of every signal before it. */
  async catchUp(): Promise<ScreenText> {
    const screen = await this.session.read();
    if (!this.isOver) this.takeScreen(screen);
    return screen;
  }

  dispose(): void {
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
    this.timers.dispose();
    this.hooks.dispose();
  }

  private follow(): void {
    if (this.known.toType) this.opening.keepPrompt();
    if (!this.reading) this.hooks.expect('starting');
    this.on('signal', (signal: Signal) => this.onSignal(signal));
    this.on('over', (code: number | null) => {
      if (code) this.opening.keepPrompt();
      this.turns.end(Date.now());
      this.dispose();
    });
    this.on('title', () => this.look());
    this.on('output', () => this.timers.after('screen', SCREEN_INTERVAL_MS, () => this.look()));
    this.publish();
    this.opening.begin();
  }

  private get readsScreen(): boolean {
    return this.tracker.needsScreen && !!this.launched.profile.rules?.length;
  }

  private get asksByScreen(): boolean {
    return this.reading?.state === 'needs-input' && !this.launched.profile.hasHooks;
  }

  private get evidence(): Evidence {
    if (this.hooks.heard.status === 'heard') return 'hooks';
    return this.hasReported && !this.launched.profile.hasHooks ? 'reports' : 'looks';
  }

  get isOver(): boolean {
    return this.cleanUps.length === 0;
  }

  private on<Value>(event: Followed, listener: (value: Value) => void): void {
    this.session.on(event, listener as () => void);
    this.cleanUps.push(() => this.session.off(event, listener as () => void));
  }

  private onSignal(signal: Signal): void {
    const { known, session } = this;
    const { number, time = Date.now() } = signal;
    if (number <= known.signal) return;
    known.signal = number;
    if (signal.kind === 'post') {
      const reply: Reply = (answer) => session.answerPost(number, answer);
      this.onHook(signal.message as HookReport, time, reply).catch(() => reply(null));
    } else if (signal.kind === 'status') {
      known.reporter = signal.foreground === session.record.leader?.pid ? undefined : signal.foreground;
      this.tracker.onStatus(signal.report);
      this.publish(time);
    } else {
      this.onInput(signal, time);
    }
    session.acknowledge(number);
  }

  private onInput({ user, isEnter }: Extract<Signal, { kind: 'input' }>, time: number): void {
    const isAtDialog = this.reading?.state === 'needs-input';
    const { known } = this;
    this.hooks.requests.onInput();
    const isOffered = known.inBox === 'offer' && !isAtDialog;
    if (isEnter && !isAtDialog) this.turns.onEnter(time, user !== undefined);
    if (isEnter && !isAtDialog && !known.awaitsReady && (known.toType || known.setback))
      Object.assign(known, { toType: undefined, inBox: 'nothing' });
    if (user) this.opening.yieldMode();
    if (user === 'end' && known.hasOffered) withdrawOffer(this.session);
    if ((user === 'text' && !isAtDialog) || (user === 'key' && isOffered)) known.inBox = 'draft';
    else if (user === 'end' || known.inBox === 'leftovers' || (isEnter && isOffered)) known.inBox = 'nothing';
    this.save();
  }

  look(): void {
    const { known, session } = this;
    if (known.reporter && !isRunning(known.reporter) && foregroundOf(session.pid ?? 0) !== known.reporter) {
      // It was killed before it could say so.
      known.reporter = undefined;
      this.tracker.onStatus('state=clear');
      this.publish();
    }
    // It fails only if the terminal server has gone, which ends this run.
    this.catchUp()
      .then(() => this.opening.checkIfReady())
      .catch(() => {});
  }

  private takeScreen({ text, title, isMidUpdate, revision }: ScreenText): void {
    this.revision = revision;
    this.title = title;
    // Half a frame would mislead, and the rest of it brings another look.
    if (this.readsScreen && !isMidUpdate)
      this.tracker.onScreen(readScreen(this.launched.profile.rules ?? [], title, text));
    if (!isMidUpdate) this.opening.followMode(text);
    this.publish();
    if (!this.asksByScreen || steadyPartOf(text) === this.drawn) return;
    this.drawn = steadyPartOf(text);
    this.redraws++;
    this.session.emit('state');
  }

  /** `time` is when the latest sign was given. */
  publish(time = Date.now()): void {
    const { session, tracker, known, turns } = this;
    let { reading } = tracker;
    const wasInTurn = turns.isInTurn;
    turns.onReading(reading, this.evidence, time);
    session.record.hasConversed ||= tracker.hasWorked && !!this.launched.profile.hasHooks;
    // Only an agent that gives signs can be known not to have begun. With any other, twice is worse than never.
    if (tracker.hasWorked) this.opening.forgetPrompt();
    else if (reading?.state === 'working') session.record.pendingArgs = [];
    else if (reading) this.opening.keepPrompt();
    if (reading) this.hooks.expect(reading.state === 'working' ? 'working' : 'other');
    reading = this.opening.qualify(reading);
    const hasChanged = this.takeReading(reading);
    if (turns.isUnsettled) this.timers.after('settle', SETTLE_MS, () => this.publish());
    if (reading?.state === 'idle' && session.record.offeredPrompt && !known.hasOffered) this.offer();
    this.save();
    if (known.reporter || this.readsScreen || this.asksByScreen || this.launched.plans)
      session.watchOutput(this.revision);
    const { doing } = this;
    // A transcript tells it better, and so that a command's secrets can be left out.
    const { metering, doingIn = (title) => title } = this.launched.profile;
    const isOwnWords = reading?.state === 'working' && !metering;
    this.doing = isOwnWords ? describeWords(reading?.doing ?? doingIn(this.title)) : '';
    if (hasChanged || wasInTurn !== turns.isInTurn || doing !== this.doing) session.emit('state');
  }

  private offer(): void {
    this.known.hasOffered = true;
    // If that fails, the prompt is still in the list of checkpoints.
    makeOffer(this.session, this).catch(() => {});
  }

  private takeReading(reading: StateReading | undefined): boolean {
    const { known } = this;
    const before = known.reading;
    known.reading = reading;
    if (reading?.state === before?.state && reading?.detail === before?.detail) return false;
    this.hooks.onState(before?.state, reading?.state);
    known.changes++;
    known.changedAt = Date.now();
    const isReturned = this.launched.profile.returnsPrompt && before?.state === 'working' && reading?.isInterrupted;
    if (known.inBox !== 'draft' && known.inBox !== 'offer') known.inBox = isReturned ? 'leftovers' : 'nothing';
    this.session.activity = reading?.state;
    return true;
  }

  private save(): void {
    if (this.isOver) return;
    const learned = pick(this.session.record, LEARNED);
    const { known, tracker, hooks, turns } = this;
    void this.notes.set('saved', { known, tracker: tracker.save(), hooks: hooks.heard, turns: turns.saved, learned });
  }
}
