import { compact } from 'es-toolkit';
import type { StateReading } from '../../agents/state.ts';
import { withinPromptLimit } from '../../base/limits.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { ConversationPlace, TurnMark } from './place.ts';

/** Work that shows this soon after an Enter, or after the program's start, is taken to have begun then. */
const CAUSE_MS = 5000;
/** Otherwise, how long its first sign may have taken to reach the terminal server. */
const SIGN_DELAY_MS = 250;
/** Hooks and the terminal come by different ways. This long after a hook, the state that it leads to has shown. */
export const SETTLE_MS = 1000;

export const PROMPT_EVENTS = ['UserPromptSubmit', 'BeforeAgent'];
export const WORK_EVENTS = [
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'Stop',
  'StopFailure',
  'AfterAgent',
];
const SLASH_COMMAND = /^\/[^\s/]*(\s|$)/;

export interface TurnEvent {
  phase: 'begin' | 'end';
  /** The turn cannot have changed a file before this time. */
  sinceMs: number;
  /** It may be known only at the end. */
  prompt: string | null;
  /** Just before the turn's prompt, or after all of the turn. */
  place: ConversationPlace | null;
}

interface OpenTurn extends Pick<TurnEvent, 'sinceMs' | 'prompt'> {
  /** The agent's own id for it. */
  id?: string;
  /** No hook is still to come for its own prompt. */
  isAnnounced?: boolean;
  /** What the user has sent since, and the agent may not yet have taken in. */
  queued?: string;
  /** When a hook said that it had finished, unless it has worked on since. */
  stoppedAt?: number;
  /** Until then, "idle" is old news: a prompt's hook can overtake what the terminal says. */
  hasLeftRest?: boolean;
}

/** What a tracker knows, as plain data. A later build may read it. */
export interface SavedTurns {
  open?: OpenTurn;
  /** The id that hooks last gave a turn. */
  lastId?: string;
  /** When a turn ended with a prompt still queued. */
  queueRunsAt?: number;
  /** The time of the last Enter, or of the program's start, until a turn has followed from it. */
  askedAt?: number;
  /** What we gave it last, likewise. */
  given?: string;
  /** It has had a first prompt or an Enter, so a spinner is no longer that of its start. */
  wasAsked: boolean;
  /** It has had a turn, or is in its first. */
  hasBegun?: boolean;
}

/** How far a program's state can be believed to mean a turn. */
export type Evidence =
  /** Its hooks announce each prompt, so other work is a command of its own, such as `/compact`. */
  | 'hooks'
  /** It may also look busy while it starts. */
  | 'looks'
  | 'reports';

/** Tells where one run's turns begin and end. A turn is the work from one prompt to the next rest. */
export class TurnTracker {
  constructor(
    readonly saved: SavedTurns,
    private readonly tell: (turn: Omit<TurnEvent, 'place'>, mark: TurnMark) => void,
  ) {}

  get isInTurn(): boolean {
    return this.saved.open !== undefined;
  }

  /** It has been given a prompt, and has yet to begin that turn. */
  get owesTurn(): boolean {
    const { given, queueRunsAt } = this.saved;
    return queueRunsAt !== undefined || (!!given && !SLASH_COMMAND.test(given));
  }

  /** Its state and its hooks disagree, and `onReading` has to be called again once that has had time to settle. */
  get isUnsettled(): boolean {
    const { open, queueRunsAt } = this.saved;
    return open ? !!open.isAnnounced && !open.hasLeftRest : queueRunsAt !== undefined;
  }

  /** We are about to submit this. */
  onGiven(text: string): void {
    this.saved.given = withinPromptLimit(text);
  }

  onEnter(time: number, isUsers: boolean): void {
    if (isUsers) this.saved.given = undefined;
    Object.assign(this.saved, { askedAt: time, wasAsked: true });
  }

  /** A prompt that the agent made up itself comes without `prompt`. */
  onHook(report: HookReport, time: number): void {
    if (PROMPT_EVENTS.includes(report.event)) this.onPrompt(report, time);
    else if (WORK_EVENTS.includes(report.event)) this.onWork(report, time);
    else return;
    this.saved.lastId = report.turn ?? this.saved.lastId;
  }

  onReading(reading: StateReading | undefined, evidence: Evidence, time: number): void {
    const { saved } = this;
    // A screen that no rule knows says nothing, whereas a program that withdraws its report has finished.
    const isAtRest = reading ? reading.state === 'idle' : evidence === 'reports';
    if (reading?.state === 'working' && !saved.open && this.meansTurn(evidence, time)) this.beginUnannounced(time);
    if (isAtRest && saved.queueRunsAt !== undefined) saved.queueRunsAt = saved.given = undefined;
    const { open } = saved;
    if (!open) return;
    if (reading && !isAtRest) open.hasLeftRest = true;
    if (isAtRest && (open.hasLeftRest || (open.isAnnounced && time - open.sinceMs >= SETTLE_MS))) this.end(time);
  }

  /** For work that no prompt's hook has announced, though one may follow. */
  beginUnannounced(time: number, id?: string): void {
    const { given = null, queueRunsAt } = this.saved;
    const isAnnounced = id !== undefined || queueRunsAt !== undefined;
    this.begin({ id, prompt: given, sinceMs: this.causeOf(time), isAnnounced });
  }

  end(time: number): void {
    const { open } = this.saved;
    if (!open) return;
    this.saved.open = undefined;
    this.tell({ phase: 'end', sinceMs: open.sinceMs, prompt: open.prompt }, { edge: 'after', turn: open.id, time });
  }

  private onPrompt({ turn: id, prompt }: HookReport, time: number): void {
    const { open, given = null } = this.saved;
    if (open && !open.isAnnounced) {
      Object.assign(open, { id, prompt: prompt ?? open.prompt, isAnnounced: true });
    } else if (open && id !== undefined && (id === (open.id ?? id) || prompt === undefined)) {
      // More for the turn that is under way.
      if (prompt) open.queued = withinPromptLimit(compact([open.queued, prompt]).join('\n'));
      this.saved.given = undefined;
      this.goOnToQueued(open);
    } else {
      this.end(time);
      // A prompt that was queued bears the id of the turn before it, even if that has ended by now.
      const ownId = id === this.saved.lastId ? undefined : id;
      this.begin({ id: ownId, prompt: prompt ?? given, sinceMs: time, isAnnounced: true });
    }
  }

  /** Claude Code reports a prompt as it is queued. It takes that in after a tool, or else goes on to it without a rest. */
  private onWork({ event, turn: id, hasLiveChildren }: HookReport, time: number): void {
    const { saved } = this;
    if (!saved.open && id !== undefined && id !== saved.lastId) this.beginUnannounced(time, id);
    const { open } = saved;
    if (!open) return;
    const stoppedAt = event === 'Stop' && !hasLiveChildren ? time : undefined;
    Object.assign(open, { id: id ?? open.id, hasLeftRest: true, stoppedAt });
    if (event === 'PostToolUse') open.queued = undefined;
    this.goOnToQueued(open);
  }

  /** The hooks of a turn's stop and of a prompt that was queued just before it can come in either order. */
  private goOnToQueued({ stoppedAt, queued }: OpenTurn): void {
    if (stoppedAt === undefined || !queued) return;
    this.end(stoppedAt);
    Object.assign(this.saved, { given: queued, askedAt: stoppedAt, queueRunsAt: stoppedAt });
  }

  private begin(turn: OpenTurn): void {
    const { saved } = this;
    const { sinceMs, prompt, id } = turn;
    // A prompt may be recorded before its hook runs, but never before its Enter.
    const time = saved.askedAt ?? sinceMs;
    Object.assign(saved, { open: turn, askedAt: undefined, given: undefined, queueRunsAt: undefined, wasAsked: true });
    saved.hasBegun = true;
    this.tell({ phase: 'begin', sinceMs, prompt }, { edge: 'before', turn: id, time });
  }

  private meansTurn(evidence: Evidence, time: number): boolean {
    const { wasAsked, given = '', queueRunsAt } = this.saved;
    if (queueRunsAt !== undefined) return time - queueRunsAt >= SETTLE_MS;
    return evidence === 'reports' || (evidence === 'looks' && wasAsked && !SLASH_COMMAND.test(given));
  }

  private causeOf(time: number): number {
    const { askedAt = 0, queueRunsAt } = this.saved;
    return queueRunsAt ?? (time - askedAt < CAUSE_MS ? Math.min(askedAt, time) : time - SIGN_DELAY_MS);
  }
}
