import type { StateRule } from '../../config/schema.ts';
import type { HookReport } from '../../protocol/agents/methods.ts';
import type { AgentState } from '../../protocol/sessions/model.ts';

/** One word on an agent's state. */
export interface StateReading {
  state: AgentState;
  /** What it asks, or what went wrong. */
  detail?: string;
  /** It asks a question that text can answer, not a choice in which Enter would agree to something. */
  takesText?: boolean;
  /** If a turn was under way, it did not finish. */
  isInterrupted?: boolean;
}

const TURN_FAILED = 'an error ended its turn';
const MAX_DETAIL_CHARS = 300;
const MAX_RECORDS = 256;

const BY_STATUS: Record<string, StateReading> = {
  working: { state: 'working' },
  blocked: { state: 'needs-input' },
  idle: { state: 'idle', isInterrupted: true },
  done: { state: 'idle' },
  error: { state: 'idle', detail: TURN_FAILED },
};

/** What a program has said by OSC 7501. Beside its own record, it may keep one for each subagent, under an `id`. */
export class ProgramStatus {
  private readonly records = new Map<string, StateReading>();

  /** A quiet parent is not idle while a child works or asks. */
  get reading(): StateReading | undefined {
    const all = [...this.records.values()];
    const first = (wanted: AgentState): StateReading | undefined => all.find(({ state }) => state === wanted);
    return first('needs-input') ?? first('working') ?? this.records.get('') ?? all[0];
  }

  take(report: string): void {
    const fields = new Map(report.split(':').map((pair) => pair.split(/=(.*)/s, 2) as [string, string]));
    const [status = '', id = '', message] = ['state', 'id', 'msg'].map((key) => fields.get(key));
    if (status === 'clear') {
      for (const key of this.records.keys()) if (id === '' || `${key}/`.startsWith(`${id}/`)) this.records.delete(key);
    } else if (Object.hasOwn(BY_STATUS, status) && (this.records.size < MAX_RECORDS || this.records.has(id))) {
      const reading: StateReading = {
        state: 'idle',
        ...BY_STATUS[status],
        takesText: fields.get('kind') === 'question',
      };
      if (message && (status === 'blocked' || status === 'error'))
        reading.detail = Buffer.from(message, 'base64').toString().slice(0, MAX_DETAIL_CHARS);
      this.records.set(id, reading);
    }
  }
}

const BY_EVENT: Record<string, StateReading> = {
  UserPromptSubmit: { state: 'working' },
  BeforeAgent: { state: 'working' },
  PostToolUse: { state: 'working' },
  PostToolUseFailure: { state: 'working' },
  PermissionRequest: { state: 'needs-input' },
  Stop: { state: 'idle' },
  AfterAgent: { state: 'idle' },
  StopFailure: { state: 'idle', detail: TURN_FAILED },
};

export function readHook({ event, kind, hasLiveChildren }: HookReport): StateReading | undefined {
  if (event === 'Notification') return kind === 'ToolPermission' ? { state: 'needs-input' } : undefined;
  if (event === 'SessionStart') return kind === 'compact' ? undefined : { state: 'idle' };
  if (event === 'Stop' && hasLiveChildren) return { state: 'working' };
  return Object.hasOwn(BY_EVENT, event) ? BY_EVENT[event] : undefined;
}

export function readScreen(rules: StateRule[], title: string, screen: string): AgentState | undefined {
  const matches = (pattern: string | undefined, text: string): boolean =>
    pattern === undefined || new RegExp(pattern, 'im').test(text);
  return rules.find((rule) => matches(rule.title, title) && matches(rule.screen, screen))?.state;
}
