import { EventEmitter, setMaxListeners } from 'node:events';
import { isEqual } from 'es-toolkit';
import { IN_HOOK_VARIABLE } from '../../base/environment.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import type { CheckRun, CheckView } from '../../protocol/methods/checks.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Log } from '../process/log.ts';
import { until } from '../process/waiting.ts';
import { type Caller, cancelledBy } from '../rpc/caller.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { checkTogether, type Entrant, type TogetherJob, type TogetherServices } from './combined/check-together.ts';
import { chooseEntrants } from './entrants.ts';
import type { Evidence } from './evidence.ts';
import { ProgramOutput } from './run-program.ts';
import { StoredRuns } from './stored-runs.ts';

/** Live output is shown this often at most, and only about a screenful of it. */
const OUTPUT_EVERY_MS = 200;
const LIVE_OUTPUT_CHARS = 8000;

interface RunServices extends TogetherServices {
  repository: Repository;
  sessions: Sessions;
  log: Log;
}

export interface CheckOrder {
  /** Names or ids. Without them, all that have work. */
  sessions?: string[];
  /** It runs at low priority, and is stopped when someone asks for a check. */
  isBackground?: boolean;
  /** The answer of a like run will do, if that is under way, or nothing has changed since. */
  reuse?: boolean;
}

interface Current {
  order: CheckOrder;
  run: CheckRun;
  aborter: AbortController;
  output: ProgramOutput;
}

function stopped(why: string): SpinneyError {
  return new SpinneyError('interrupted', `The check ${why}.`, 'Nothing was changed. To try again: spinney check');
}

export function requireCommand({ checkCommand }: Settings): string {
  if (checkCommand) return checkCommand;
  const hint = 'Add one to .spinney/project.json, as in { "checkCommand": "npm test" }, then run: spinney trust';
  throw new SpinneyError('no-check', 'This project has no checkCommand, so there is nothing to run.', hint);
}

/** Checks sessions' combined work, one run at a time, and remembers what each found. It lands nothing. */
export class CheckRuns extends EventEmitter<{ started: [CheckRun]; ended: [CheckRun]; change: [] }> {
  readonly stored: StoredRuns;
  private readonly turns = new Queue();
  /** Of the runs that have yet to end, with whether each is in the background. */
  private readonly aborters = new Map<AbortController, boolean>();
  private readonly timers = new Timers();
  private current?: Current;
  private revision = newId();
  private isClosing = false;

  constructor(private readonly services: RunServices) {
    super();
    this.stored = new StoredRuns(services.repository.project, services.sessions, services.log);
    // Every UI may listen.
    this.setMaxListeners(0);
    services.sessions.on('change', () => this.stopIfDeserted());
  }

  get isIdle(): boolean {
    return this.aborters.size === 0;
  }

  get running(): CheckRun | undefined {
    return this.current?.run;
  }

  /** The current or last run, or with a session's id the last that had it. */
  view(sessionId?: string): CheckView {
    const { current, stored, revision } = this;
    const isWanted = current && (!sessionId || current.run.sessions.some(({ session }) => session === sessionId));
    if (isWanted) return { run: current.run, lines: current.output.lines(LIVE_OUTPUT_CHARS), revision };
    return { run: (sessionId ? stored.lastWith(sessionId) : stored.runs[0]) ?? null, lines: [], revision };
  }

  /**
   * Resolves when the run is over, and rejects if it cannot begin. The signal of the caller's repository stops it, but
   * the caller's leaving does not.
   */
  async run(caller: Caller, order: CheckOrder): Promise<CheckRun> {
    const { sessions, isBackground = false, reuse } = order;
    const { current } = this;
    this.requireOpenTo(caller);
    if (reuse && current && !current.run.isBackground && isEqual(current.order.sessions, sessions)) {
      await until(this, 'change', () => this.current !== current);
      return current.run;
    }
    const aborter = new AbortController();
    const { signal } = aborter;
    setMaxListeners(0, signal);
    const cancel = (): void => aborter.abort(stopped('was cancelled'));
    if (caller.repository.signal?.aborted) cancel();
    caller.repository.signal?.addEventListener('abort', cancel);
    this.aborters.set(aborter, isBackground);
    try {
      const { repository } = caller;
      const settings = await caller.settings();
      const command = requireCommand(settings);
      await requireTrust(repository.project, settings, 'checkCommand');
      const choose = (): Entrant[] => chooseEntrants(repository, this.services.sessions, sessions);
      // A wrong name is refused before any wait.
      choose();
      if (!isBackground) this.makeWay(caller);
      const job = { caller: cancelledBy(caller, signal), settings, command, signal, isBackground };
      return await this.turns.run(() => this.serve(job, { order, aborter }, choose()), signal);
    } finally {
      caller.repository.signal?.removeEventListener('abort', cancel);
      this.aborters.delete(aborter);
      this.changed();
    }
  }

  /** Resolves when that run has ended. */
  async cancel(id: string): Promise<void> {
    if (this.running?.id === id) this.current?.aborter.abort(stopped('was cancelled'));
    await until(this, 'change', () => this.running?.id !== id);
  }

  async close(): Promise<void> {
    this.isClosing = true;
    for (const aborter of this.aborters.keys()) aborter.abort(stopped('was cut off when the server ended'));
    await until(this, 'change', () => this.isIdle);
  }

  /** Call it after changing a stored run. */
  changed(): void {
    this.revision = newId();
    this.emit('change');
  }

  private requireOpenTo({ env }: Caller): void {
    if (this.isClosing) throw new SpinneyError('server-gone', 'The server is stopping.', 'Check again in a moment.');
    const { lock, scratches } = this.services;
    if (!env[IN_HOOK_VARIABLE] || (lock.isIdle && scratches.isIdle)) return;
    const message = 'This was run by a hook or a check that Spinney is waiting for, so each would wait for the other.';
    throw new SpinneyError('in-hook', message, 'Have it run your tests directly.');
  }

  private makeWay({ notify }: Caller): void {
    for (const [aborter, isBackground] of this.aborters)
      if (isBackground) aborter.abort(stopped('gave way to one that was asked for'));
    if (this.running && !this.running.isBackground) notify({ level: 'info', text: 'Waiting for another check.' });
  }

  private stopIfDeserted(): void {
    const checked = this.running?.sessions ?? [];
    if (checked.length > 0 && !checked.some(({ session }) => this.services.sessions.find(session)))
      this.current?.aborter.abort(stopped('was stopped, since its sessions have been merged or discarded'));
  }

  private async serve(
    job: Omit<TogetherJob, 'run' | 'keep' | 'earlier'>,
    asked: Pick<Current, 'order' | 'aborter'>,
    entrants: Entrant[],
  ): Promise<CheckRun> {
    const { caller, signal, isBackground = false } = job;
    const run: CheckRun = {
      ...{
        id: newId(),
        state: 'running',
        step: null,
        isBackground,
        time: new Date().toISOString(),
        checkCommand: job.command,
      },
      ...{ sessions: entrants.map(({ checked }) => checked), failures: [], flaky: false, runs: 0, error: null },
    };
    const current = { ...asked, run, output: new ProgramOutput() };
    const evidence: Record<string, Evidence> = {};
    const begin = (step: string): void => {
      run.step = step;
      current.output = new ProgramOutput();
      if (!isBackground) caller.emit('checkProgress', { step });
      this.changed();
    };
    const print = (text: string): void => {
      current.output.add(text);
      this.timers.after('output', OUTPUT_EVERY_MS, () => this.changed());
    };
    this.current = current;
    this.emit('started', run);
    this.changed();
    try {
      const keep: TogetherJob['keep'] = (id, kept) => (evidence[id] = kept);
      const earlier = asked.order.reuse ? this.stored.runs : [];
      await checkTogether(this.services, { ...job, run, earlier, begin, print, keep }, entrants);
      run.state = 'finished';
    } catch (error) {
      if (!signal.aborted && !(error instanceof SpinneyError)) this.services.log.error('checking', error);
      Object.assign(run, { state: 'stopped', error: reportOf(signal.aborted ? signal.reason : error) });
    }
    run.step = null;
    // One that was cut short hides an earlier result only if it has something to show to whoever asked.
    if (!signal.aborted || (!isBackground && run.failures.length > 0)) await this.stored.add(run, evidence);
    this.current = undefined;
    this.emit('ended', run);
    return run;
  }
}
