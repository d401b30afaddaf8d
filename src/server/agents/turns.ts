import type { StateReading } from '../../agents/state.ts';
import { withinPromptLimit } from '../../base/limits.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { ConversationPlace, TurnMark } from './place.ts';

/** Work that shows this soon after an Enter, or after the program's start, is taken to have begun then. */
const CAUSE_MS = 5000;
/** Otherwise, how long its first sign may have taken to reach the terminal server. */
const SIGN_DELAY_MS = 250;

export const PROMPT_EVENTS = ['UserPromptSubmit', 'BeforeAgent'];
const TOOL_EVENTS = ['PermissionRequest', 'PostToolUse', 'PostToolUseFailure', 'AfterTool'];
const STOP_EVENTS = ['Stop', 'StopFailure', 'AfterAgent'];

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
  hasPromptHook?: boolean;
  /** Until then, "idle" is old news: a prompt's hook can overtake what the terminal says. */
  hasLeftRest?: boolean;
}

/** What a tracker knows, as plain data. A later build may read it. */
export interface SavedTurns {
  open?: OpenTurn;
  /** The time of the last Enter, or of the program's start, until a turn has followed from it. */
  askedAt?: number;
  /** What we gave it last, likewise. */
  given?: string;
  /** It has had a first prompt or an Enter, so a spinner is no longer that of its start. */
  wasAsked: boolean;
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

  /** We are about to submit this. */
  onGiven(text: string): void {
    this.saved.given = withinPromptLimit(text);
  }

  onEnter(time: number): void {
    Object.assign(this.saved, { askedAt: time, wasAsked: true });
  }

  onHook({ event, turn: id, prompt }: HookReport, time: number): void {
    const { saved } = this;
    if (PROMPT_EVENTS.includes(event)) {
      // More words for the turn that is under way.
      if (saved.open?.hasPromptHook && id !== undefined && id === saved.open.id) return;
      if (saved.open?.hasPromptHook) this.end(time);
      const known = { id, prompt: prompt ?? saved.open?.prompt ?? saved.given ?? null, hasPromptHook: true };
      if (saved.open) Object.assign(saved.open, known);
      else this.begin({ ...known, sinceMs: time });
    } else if (TOOL_EVENTS.includes(event) && !saved.open) {
      this.begin({ id, prompt: null, sinceMs: this.causeOf(time) });
    } else if (STOP_EVENTS.includes(event) && saved.open) {
      saved.open.hasLeftRest = true;
    }
  }

  onReading(reading: StateReading | undefined, evidence: Evidence, time: number): void {
    const { saved } = this;
    if (!saved.open && reading?.state === 'working' && this.meansTurn(evidence)) this.beginUnannounced(time);
    if (!saved.open) return;
    if (reading && reading.state !== 'idle') saved.open.hasLeftRest = true;
    // A screen that no rule knows says nothing, whereas a program that withdraws its report has finished.
    else if (saved.open.hasLeftRest && (reading || evidence === 'reports')) this.end(time);
  }

  /** For work that no hook has announced. */
  beginUnannounced(time: number): void {
    this.begin({ prompt: this.saved.given ?? null, sinceMs: this.causeOf(time) });
  }

  end(time: number): void {
    const { open } = this.saved;
    if (!open) return;
    this.saved.open = undefined;
    this.tell({ phase: 'end', sinceMs: open.sinceMs, prompt: open.prompt }, { edge: 'after', turn: open.id, time });
  }

  private begin(turn: OpenTurn): void {
    const { sinceMs, prompt, id } = turn;
    Object.assign(this.saved, { open: turn, askedAt: undefined, given: undefined, wasAsked: true });
    this.tell({ phase: 'begin', sinceMs, prompt }, { edge: 'before', turn: id, time: sinceMs });
  }

  private meansTurn(evidence: Evidence): boolean {
    const { wasAsked, given = '' } = this.saved;
    return evidence === 'reports' || (evidence === 'looks' && wasAsked && !/^\/[^\s/]*(\s|$)/.test(given));
  }

  private causeOf(time: number): number {
    const { askedAt = 0 } = this.saved;
    return time - askedAt < CAUSE_MS ? Math.min(askedAt, time) : time - SIGN_DELAY_MS;
  }
}
