import type { StateRule } from '../config/schema.ts';
import type { HookReport } from '../protocol/methods/agents.ts';
import type { AgentState } from '../protocol/sessions.ts';
import type { Profile } from './profile.ts';

/** One word on an agent's state. */
export interface StateReading {
  state: AgentState;
  /** What it asks, or what went wrong. */
  detail?: string;
  /** What it says that it is working on. */
  doing?: string;
  /** It asks a question that text can answer, not a choice in which Enter would agree to something. */
  takesText?: boolean;
  /** It has said that it asks for permission. */
  asksPermission?: boolean;
  /** All of what `detail` is the start of. */
  message?: string;
  /** If a turn was under way, it did not finish. */
  isInterrupted?: boolean;
}

export const TURN_FAILED = 'an error ended its turn';
const MAX_DETAIL_CHARS = 300;
/** The protocol allows a quarter of this. */
const MAX_MESSAGE_CHARS = 8192;
const MAX_RECORDS = 256;

const INTERRUPTED: StateReading = { state: 'idle', isInterrupted: true };

const BY_STATUS: Record<string, StateReading> = {
  working: { state: 'working' },
  blocked: { state: 'needs-input' },
  idle: INTERRUPTED,
  done: { state: 'idle' },
  error: { state: 'idle', detail: TURN_FAILED },
};

const BY_EVENT: Record<string, StateReading> = {
  UserPromptSubmit: { state: 'working' },
  BeforeAgent: { state: 'working' },
  PostToolUse: { state: 'working' },
  PostToolUseFailure: { state: 'working' },
  PermissionRequest: { state: 'needs-input' },
  Stop: { state: 'idle' },
  AfterAgent: { state: 'idle' },
  Interrupt: INTERRUPTED,
};

const OF_A_TOOL = /^(PostToolUse|PermissionRequest)/;

function readHook({ event, kind, hasLiveChildren, message }: HookReport): StateReading | undefined {
  if (event === 'Notification') return kind === 'ToolPermission' ? { state: 'needs-input' } : undefined;
  if (event === 'SessionStart') return kind === 'compact' ? undefined : { state: 'idle' };
  if (event === 'Stop' && hasLiveChildren) return { state: 'working' };
  if (event === 'StopFailure') return { state: 'idle', detail: message?.slice(0, MAX_DETAIL_CHARS) || TURN_FAILED };
  return Object.hasOwn(BY_EVENT, event) ? BY_EVENT[event] : undefined;
}

export function readScreen(rules: StateRule[], title: string, screen: string): AgentState | undefined {
  const matches = (pattern: string | undefined, text: string): boolean =>
    pattern === undefined || new RegExp(pattern, 'im').test(text);
  return rules.find((rule) => matches(rule.title, title) && matches(rule.screen, screen))?.state;
}

/** What a tracker knows, as plain data. A later build may read it. */
export interface SavedTracker {
  hasWorked: boolean;
  records: [id: string, reading: StateReading][];
  byHook?: StateReading;
  byScreen?: AgentState;
  statusReports: number;
  hasSeenScreen: boolean;
}

/**
 * Weighs what one run of a program has given away. OSC 7501 comes first, since it alone covers every case. Then come
 * hooks, which stand until the screen changes its verdict: none fires on Esc, a refusal or, in some agents, an error.
 */
export class StateTracker {
  /** It has begun a turn, so its start-up dialogs are behind it and any first prompt has arrived. */
  hasWorked: boolean;
  /** What it has said by OSC 7501. Beside its own record, it may keep one for each subagent, under an `id`. */
  private readonly records: Map<string, StateReading>;
  private byHook?: StateReading;
  private byScreen?: AgentState;
  private statusReports: number;
  private hasSeenScreen: boolean;

  constructor(
    saved?: SavedTracker,
    private readonly agent: Pick<Profile, 'endsTurnsByHook' | 'isScreenFirst'> = {},
  ) {
    this.hasWorked = saved?.hasWorked ?? false;
    this.records = new Map(saved?.records);
    this.byHook = saved?.byHook;
    this.byScreen = saved?.byScreen;
    this.statusReports = saved?.statusReports ?? 0;
    this.hasSeenScreen = saved?.hasSeenScreen ?? false;
  }

  save(): SavedTracker {
    const { hasWorked, records, byHook, byScreen, statusReports, hasSeenScreen } = this;
    return { hasWorked, records: [...records], byHook, byScreen, statusReports, hasSeenScreen };
  }

  /** Undefined when nothing is known. */
  get reading(): StateReading | undefined {
    const reading = this.byStatus;
    // An agent that has no turn under way may call itself idle behind a dialog.
    if (this.byScreen === 'needs-input' && !this.hasWorked && reading?.state !== 'needs-input')
      return { state: 'needs-input' };
    if (this.agent.endsTurnsByHook && reading?.state === 'idle') return this.byHook ?? reading;
    if (this.agent.isScreenFirst && this.byScreen && this.byScreen !== 'idle')
      return reading ?? { state: this.byScreen };
    if (this.statusReports === 1 && this.isOvertaken(reading?.state)) return this.byHook;
    return reading ?? this.byHook ?? (this.byScreen && { state: this.byScreen });
  }

  get hasReported(): boolean {
    return this.statusReports > 0;
  }

  get needsScreen(): boolean {
    return !this.hasWorked || !this.byStatus;
  }

  onStatus(report: string): void {
    this.statusReports++;
    const fields = new Map(report.split(':').map((pair) => pair.split(/=(.*)/s, 2) as [string, string]));
    const [status = '', id = '', message] = ['state', 'id', 'msg'].map((key) => fields.get(key));
    const usual = Object.hasOwn(BY_STATUS, status) && BY_STATUS[status];
    if (status === 'clear') {
      for (const key of this.records.keys()) if (id === '' || `${key}/`.startsWith(`${id}/`)) this.records.delete(key);
    } else if (usual && (this.records.size < MAX_RECORDS || this.records.has(id))) {
      const reading = { ...usual, takesText: fields.get('kind') === 'question' };
      const whole = message && Buffer.from(message, 'base64').toString().slice(0, MAX_MESSAGE_CHARS);
      const text = whole?.slice(0, MAX_DETAIL_CHARS);
      if (text && (status === 'blocked' || status === 'error')) reading.detail = text;
      if (text && status === 'working') reading.doing = text;
      if (status === 'blocked')
        Object.assign(reading, { message: whole, asksPermission: fields.get('kind') === 'permission' });
      this.records.set(id, reading);
    }
    this.hasWorked ||= this.byStatus?.state === 'working';
  }

  onHook(report: HookReport): void {
    // This one may come late, after the first prompt has started a turn.
    if (report.event === 'SessionStart' && this.reading) return;
    // A subagent's may come after the turn's end, and no other would follow.
    if (this.agent.endsTurnsByHook && OF_A_TOOL.test(report.event)) return;
    this.byHook = readHook(report) ?? this.byHook;
    this.hasWorked ||= this.byHook?.state === 'working';
  }

  onScreen(verdict: AgentState | undefined): void {
    if (verdict === this.byScreen) return;
    const isStale = !this.hasSeenScreen && this.isOvertaken(verdict);
    this.hasSeenScreen = true;
    const dialogClosed = this.byScreen === 'needs-input' && this.byHook?.state === 'needs-input';
    // A screen that no rule knows says nothing against a hook.
    const contradicts = verdict ? verdict !== this.byHook?.state && !isStale : dialogClosed;
    if (contradicts && !this.agent.isScreenFirst) this.byHook = undefined;
    // A turn that ends in any other way says so by a hook before that shows.
    else if (contradicts && verdict === 'idle' && this.byScreen) this.byHook &&= INTERRUPTED;
    // A spinner may only mean that it is starting, so by the screen alone a turn counts once it is over.
    this.hasWorked ||= this.byScreen === 'working' && !this.byStatus;
    this.byScreen = verdict;
  }

  /** A quiet parent is not idle while a child works or asks. */
  private get byStatus(): StateReading | undefined {
    const all = [...this.records.values()];
    const first = (wanted: AgentState): StateReading | undefined => all.find(({ state }) => state === wanted);
    return first('needs-input') ?? first('working') ?? this.records.get('') ?? all[0];
  }

  /** Hooks come by a socket, so that of the first prompt can overtake the "idle" with which the terminal starts. */
  private isOvertaken(firstWord: AgentState | undefined): boolean {
    return firstWord === 'idle' && this.byHook?.state === 'working';
  }
}
