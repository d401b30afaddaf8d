import { FOR_SUBAGENTS } from '../../agents/isolation-text.ts';
import { Timers } from '../../base/timers.ts';
import type { HookReport } from '../../protocol/agents/methods.ts';
import type { Pane } from '../../sessions/pane.ts';
import { followConversation } from './conversation.ts';
import type { Launched } from './launched.ts';

/** Every turn begins with a hook. After this long without one, they are not running. */
const AFTER_TURN_MS = 5000;
/** The same for a headless run, which gives no sign of its turn. */
const AFTER_START_MS = 15_000;

/** Hears one run's hooks, and so knows whether its guard is at work. */
export class HookListener {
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
    return (
      this.launched.withoutHooks ??
      (this.hooks === 'silent' ? 'its hooks are turned off, or its folder is not trusted' : null)
    );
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
