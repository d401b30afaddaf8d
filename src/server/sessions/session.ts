import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import type { Need } from '../../protocol/methods/inbox.ts';
import type { SessionState } from '../../protocol/sessions.ts';
import { describeLimit, type Usage } from '../../protocol/usage.ts';
import { requireGitWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { agentOf } from '../agents/conversation.ts';
import { AgentWatch } from '../agents/watch.ts';
import type { Launched } from '../agents/watch-notes.ts';
import { Pane } from '../panes/pane.ts';
import type { Terminals } from '../panes/terminals.ts';
import { usageIn } from '../usage/ledger.ts';
import type { SessionRecord } from './records.ts';

/** All that the server knows of one session. Its `record` is the part that is stored. */
export class Session extends Pane {
  /** Its state when alerts last looked, since when it has had that, and the alert that is due for it. */
  noticed?: { state: SessionState; since: string; alert?: NodeJS.Timeout };
  /** What its dialog was last found to ask. */
  asking?: Pick<Need, 'kind' | 'summary'>;
  /** When the inbox last typed into it. */
  answeredAt = 0;
  /** Set while it holds a worktree for another agent's subagent. */
  releaseWorktree?: () => Promise<void>;
  /** The latest tool call in its agent's transcript. */
  lastAction?: { text: string; time: number };
  /** That of its last run, even if that is over. */
  lastWatch?: AgentWatch;
  /** Ends the latest run in which its agent writes a commit message. */
  messageRun?: AbortController;

  constructor(
    record: SessionRecord,
    terminals: Terminals,
    private readonly store: WorktreeStore,
  ) {
    super(record, terminals);
  }

  get worktree(): Worktree | undefined {
    return this.store.find(this.record.worktreeId);
  }

  /** Follows what its program does. Undefined unless that is running. */
  get watch(): AgentWatch | undefined {
    return this.pid === null ? undefined : this.lastWatch;
  }

  /** How its program was last started. */
  get launched(): Launched | undefined {
    return this.lastWatch?.launched;
  }

  /** Its program tells when it works: it is an agent with hooks or rules for that, or it has reported a state. */
  get hasTurns(): boolean {
    const { hasHooks, rules = [] } = agentOf(this.record).profile;
    return !!hasHooks || rules.some(({ state }) => state === 'working') || !!this.lastWatch?.hasReported;
  }

  /** Whether its last run had hooks, or if that is not known, whether it should have. */
  get hadHooks(): boolean {
    return this.lastWatch?.hooks.areOn ?? !!agentOf(this.record).profile.hasHooks;
  }

  get lastMessage(): string | undefined {
    return this.lastWatch?.hooks.heard.lastMessage;
  }

  get isInTurn(): boolean {
    return this.watch?.turns.isInTurn ?? false;
  }

  get usage(): Usage | null {
    const usage = usageIn(this.record.ledger);
    return usage && this.state === 'working' ? { ...usage, limit: null } : usage;
  }

  /** What it asks, or why its turn failed. */
  get detail(): string | null {
    const said = this.watch?.reading?.detail ?? null;
    const limit = this.usage?.limit;
    return limit && !(said && this.state === 'needs-input') ? describeLimit(limit) : said;
  }

  get doing(): string | null {
    const { watch, lastAction } = this;
    if (!watch || this.state !== 'working') return null;
    const isOfThisTurn = lastAction && lastAction.time >= (watch.turns.saved.open?.sinceMs ?? watch.changedAt);
    return (isOfThisTurn ? lastAction.text : watch.doing) || null;
  }

  /** Since when it has been unseen or in need of input. */
  get waitingSince(): string | null {
    return this.noticed?.state === 'needs-input' ? this.noticed.since : this.record.unseenSince;
  }

  get stateSince(): string | null {
    const { entered } = this.record;
    return entered?.state === this.state ? entered.time : null;
  }

  /** Records when its state began, if that is a new one. */
  noteState(time: string | null): void {
    const { record, state } = this;
    // What the last server left running has no state until it is reclaimed.
    if (this.isRunning && !this.isAlive) return;
    if (record.entered?.state !== state) record.entered = { state, time };
  }

  /** Call this just before the program starts, or is reclaimed. */
  startWatching(launched: Launched): void {
    this.lastWatch?.dispose();
    this.lastWatch = new AgentWatch(this, launched);
  }

  /** Where its checkout is. */
  pathIn({ root }: Project): string {
    return this.record.host?.path ?? this.worktree?.path ?? root;
  }

  /** `verb` completes "has no worktree to". */
  requireWorktree(verb: string): Worktree {
    const { worktree } = this;
    if (worktree) return worktree;
    throw new SpinneyError(
      'not-isolated',
      `${this.record.name} runs in the main checkout and has no worktree to ${verb}.`,
      'Start a session with its own worktree: spinney new',
    );
  }

  /** The same, for what only git can do. */
  async requireGitWorktree(project: Project, verb: string): Promise<Worktree> {
    const worktree = this.requireWorktree(verb);
    await requireGitWorktree(project, worktree, verb);
    return worktree;
  }
}
