import type { HookReport } from '../../protocol/agents/methods.ts';
import type { AgentState } from '../../protocol/sessions/model.ts';
import { ProgramStatus, readHook, type StateReading } from './signals.ts';

/**
 * Weighs what one run of a program has given away. OSC 7501 comes first, since it alone covers every case. Then come
 * hooks, which stand until the screen changes its verdict: none fires on Esc, a refusal or, in some agents, an error.
 */
export class StateTracker {
  /** It has begun a turn, so its start-up dialogs are behind it and any first prompt has arrived. */
  hasWorked = false;
  private readonly status = new ProgramStatus();
  private byHook?: StateReading;
  private byScreen?: AgentState;
  private statusReports = 0;
  private hasSeenScreen = false;

  /** Undefined when nothing is known. */
  get reading(): StateReading | undefined {
    const { reading } = this.status;
    // An agent that has no turn under way may call itself idle behind a dialog.
    if (this.byScreen === 'needs-input' && !this.hasWorked && reading?.state !== 'needs-input')
      return { state: 'needs-input' };
    if (this.statusReports === 1 && this.isOvertaken(reading?.state)) return this.byHook;
    return reading ?? this.byHook ?? (this.byScreen && { state: this.byScreen });
  }

  get needsScreen(): boolean {
    return !this.hasWorked || !this.status.reading;
  }

  onStatus(report: string): void {
    this.statusReports++;
    this.status.take(report);
    this.hasWorked ||= this.status.reading?.state === 'working';
  }

  onHook(report: HookReport): void {
    // This one may come late, after the first prompt has started a turn.
    if (report.event === 'SessionStart' && this.reading) return;
    this.byHook = readHook(report) ?? this.byHook;
    this.hasWorked ||= this.byHook?.state === 'working';
  }

  onScreen(verdict: AgentState | undefined): void {
    if (verdict === this.byScreen) return;
    const isStale = !this.hasSeenScreen && this.isOvertaken(verdict);
    this.hasSeenScreen = true;
    const dialogClosed = this.byScreen === 'needs-input' && this.byHook?.state === 'needs-input';
    // A screen that no rule knows says nothing against a hook.
    if (verdict ? verdict !== this.byHook?.state && !isStale : dialogClosed) this.byHook = undefined;
    // A spinner may only mean that it is starting, so by the screen alone a turn counts once it is over.
    this.hasWorked ||= this.byScreen === 'working' && !this.status.reading;
    this.byScreen = verdict;
  }

  /** Hooks come by a socket, so that of the first prompt can overtake the "idle" with which the terminal starts. */
  private isOvertaken(firstWord: AgentState | undefined): boolean {
    return firstWord === 'idle' && this.byHook?.state === 'working';
  }
}
