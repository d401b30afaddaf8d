import { FOR_SUBAGENTS } from '../../agents/isolation-text.ts';
import type { Isolation, Profile } from '../../agents/profile.ts';
import { Timers } from '../../base/timers.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { AgentState } from '../../protocol/sessions.ts';
import type { Pane } from '../panes/pane.ts';
import { followConversation } from './conversation.ts';
import { OpenRequests } from './open-requests.ts';
import { PROMPT_EVENTS, WORK_EVENTS } from './turns.ts';

/** Every turn begins with a hook. After this long without one, they are not running. */
const AFTER_TURN_MS = 5000;
/** The same for a headless run, which gives no sign of its turn. */
const AFTER_START_MS = 15_000;

const STOP_EVENTS = ['Stop', 'AfterAgent'];

interface Hooked {
  profile: Profile;
  isolation?: Pick<Isolation, 'text'>;
  withoutHooks?: string;
}

export interface HeardHooks {
  status: 'awaited' | 'heard' | 'silent';
  conversation?: string;
  otherAgents: string[];
  /** What it said at the end of its last turn, until the next begins. */
  lastMessage?: string;
  /** Set while the last that its hooks told of a turn is that it finished. A command such as `/compact` leaves it. */
  stop?: { message?: string };
}

/** What the model is told, by the event of the hook. */
export function hookAnswers({ profile, isolation }: Hooked): Record<string, string> {
  const answerTo = (event: string): string =>
    `${isolation?.text}${event === 'SubagentStart' ? `\n${FOR_SUBAGENTS}` : ''}`;
  const events = (isolation && profile.isolationEvents) || [];
  return Object.fromEntries(events.map((event) => [event, answerTo(event)]));
}

/** Hears one run's hooks, and so knows whether its guard is at work. */
export class HookListener {
  readonly requests: OpenRequests;
  private readonly timers = new Timers();

  constructor(
    private readonly session: Pane,
    private readonly launched: Hooked,
    readonly heard: HeardHooks = { status: 'awaited', otherAgents: [] },
  ) {
    this.requests = new OpenRequests(session.notes.part('hooks'));
  }

  get isGuarded(): boolean {
    return this.shouldBeGuarded && this.unguarded === null;
  }

  get unguarded(): string | null {
    if (!this.shouldBeGuarded) return null;
    const silence = this.heard.status === 'silent' ? 'its hooks are turned off, or its folder is not trusted' : null;
    return this.launched.withoutHooks ?? silence;
  }

  /** Whether a prompt will come with a hook, as far as is known. */
  get areOn(): boolean {
    const { profile, withoutHooks } = this.launched;
    return this.heard.status === 'heard' || (this.heard.status === 'awaited' && !!profile.hasHooks && !withoutHooks);
  }

  private get shouldBeGuarded(): boolean {
    return !!this.launched.profile.hasHooks && !!this.launched.isolation;
  }

  /** Follows what the agent is doing, to know when a hook is due. */
  expect(state: 'starting' | 'working' | 'other'): void {
    if (this.heard.status !== 'awaited' || !this.shouldBeGuarded) return;
    if (state !== 'starting') this.timers.cancel('starting');
    if (state === 'other') return;
    this.timers.after(state, state === 'working' ? AFTER_TURN_MS : AFTER_START_MS, () => {
      this.heard.status = 'silent';
      this.session.emit('state');
    });
  }

  /** Returns whether the report is about this session. A copy of the agent that it runs as a tool finds the same hooks file. */
  hear(report: HookReport, isMidTurn: boolean): boolean {
    const { heard } = this;
    const { conversation: id } = report;
    if (id && heard.otherAgents.includes(id)) return false;
    if (id && this.launched.profile.hooksFile && isMidTurn && heard.conversation && id !== heard.conversation) {
      heard.otherAgents.push(id);
      return false;
    }
    heard.conversation = id ?? heard.conversation;
    const wasSilent = heard.status === 'silent';
    heard.status = 'heard';
    this.dispose();
    heard.lastMessage = report.message || (PROMPT_EVENTS.includes(report.event) ? undefined : heard.lastMessage);
    if ([...PROMPT_EVENTS, ...WORK_EVENTS].includes(report.event))
      heard.stop = STOP_EVENTS.includes(report.event) ? { message: report.message } : undefined;
    if (this.requests.onHook(report)) this.session.emit('state');
    if (followConversation(this.session.record, report) || wasSilent) this.session.emit('change');
    return true;
  }

  onState(before: AgentState | undefined, now: AgentState | undefined): void {
    if (now === before) return;
    if (before === 'idle') this.heard.lastMessage = undefined;
    if (now === 'idle') this.requests.onRest();
    else if (before === 'needs-input') this.requests.onDialogClosed();
  }

  dispose(): void {
    this.timers.dispose();
  }
}
