import { EventEmitter, setMaxListeners } from 'node:events';
import { SpinneyError } from '../../../base/errors.ts';
import { abridged } from '../../../base/text.ts';
import { Timers } from '../../../base/timers.ts';
import type { Settings } from '../../../config/settings.ts';
import type { SwarmResult, TaskReport } from '../../../protocol/methods/tasks.ts';
import { waitingTask } from '../../../protocol/task-reports.ts';
import { roomLeft } from '../../create/plan.ts';
import type { Notes } from '../../panes/notes.ts';
import { until } from '../../process/waiting.ts';
import { type Caller, cancelledBy } from '../../rpc/caller.ts';
import type { Services } from '../../services.ts';
import { HeadlessRun } from '../headless-run.ts';
import { hasBegun, runTask, unstartedTask } from '../task-runner.ts';
import { Followers } from './followers.ts';
import { mergeTasks, noteLanded, tasksToMerge } from './merges.ts';
import { tellOfEnd, tellOfUnmerged } from './news.ts';
import { orderOf, Rows } from './rows.ts';
import { reasonToSkip, skippedTask, takeBackDropped } from './skipping.ts';
import { StartPoints } from './start-points.ts';
import { type SwarmList, type SwarmRecord, type SwarmTask, taskNamed } from './swarm-list.ts';

const MAX_NAMED = 3;

/**
 * One swarm. Its waiting tasks are rows of the backlog, which starts each when `waitsFor` lets it. The swarm runs them,
 * skips those that never can start, and merges when all have ended.
 */
export class Swarm extends EventEmitter<{ look: [] }> {
  readonly followers: Followers;
  readonly rows: Rows;
  /** The last report of each task that is running. It says `waiting` until the task has a session. */
  private readonly running = new Map<SwarmTask, TaskReport>();
  private readonly starts: StartPoints;
  private readonly notes: Notes<unknown>;
  private readonly timers = new Timers();
  private stopper = new AbortController();
  private settings?: Settings;
  private preparing = 0;
  private isMerging = false;
  private isClosed = false;

  constructor(
    private readonly services: Services,
    private readonly list: SwarmList,
    readonly record: SwarmRecord,
  ) {
    super();
    this.notes = services.terminals.notesOf(`swarm/${record.id}/`);
    this.followers = new Followers(services, record, this.notes.part('followers'));
    this.rows = new Rows(services, record);
    this.starts = new StartPoints(services, record);
  }

  get isWatched(): boolean {
    return this.followers.areThere;
  }

  /** It has lost its environment, as at a reboot, and waits for the user to give it another. */
  get isPaused(): boolean {
    return !this.record.isOver && !this.followers.hasEnvironment;
  }

  /** It will do more without being told to. */
  get isUnderWay(): boolean {
    const { tasks, isOver, isStopped } = this.record;
    if (isOver || this.isClosed) return false;
    if (this.running.size > 0 || this.preparing > 0 || this.isMerging || isStopped) return true;
    if (this.isPaused) return false;
    return !tasks.some((task) => this.isHeld(task)) || tasks.some((task) => !task.report && !this.unmetNeeds(task)[0]);
  }

  /** It differs once a task has started or ended, or the swarm has. */
  get progress(): string {
    const { tasks, isOver } = this.record;
    return JSON.stringify([isOver, tasks.map((task) => this.running.has(task) || task.report?.status)]);
  }

  /** The tasks that it has yet to run or to merge. */
  get left(): SwarmTask[] {
    const { services, record } = this;
    const unfinished = record.tasks.filter((task) => !task.report || this.isHeld(task));
    return [...unfinished, ...tasksToMerge(services, record)];
  }

  isRunning(task: SwarmTask): boolean {
    return this.running.has(task);
  }

  /** A crash or a shutdown stopped it. Until the user has said what becomes of it, the rest neither skip nor merge. */
  isHeld({ id, report }: SwarmTask): boolean {
    const isInterrupted = report?.status === 'stopped' && this.services.sessions.find(id)?.record.isInterrupted;
    return !!isInterrupted && !this.record.isStopped && !this.isWatched;
  }

  /** Takes up what the last server left. */
  async carryOn(): Promise<void> {
    const { services, record } = this;
    const ids = new Set(services.sessions.records.map(({ id }) => id));
    noteLanded(services, record);
    await this.readSettings();
    for (const task of record.tasks.filter(({ report }) => !report)) {
      const { notes, name } = new HeadlessRun(services.terminals, this.keyOf(task));
      // With its notes gone, its session still tells how it ended.
      const hasStarted = task.hasStarted || (task.reruns === 0 && ids.has(task.id));
      if (hasStarted && !hasBegun(services, name)) {
        void notes.set('session', { id: task.id, startedAt: Date.now() });
        void notes.set('order', { args: [], start: task.start });
      }
      if (hasBegun(services, name)) void this.perform(task, true);
      else if (hasStarted) this.skip(task, 'its session is gone');
    }
    if (record.isStopped) this.stopper.abort();
    // Nothing has outlived its notes, and the first command must find each task's end on record.
    if (this.isPaused) await until(this, 'look', () => this.running.size === 0);
    this.look();
  }

  /** Has it go on, even after its end, in this caller's environment. No task starts until `first` has resolved. */
  async goOn(caller: Caller, first?: () => Promise<void>): Promise<void> {
    this.reopen();
    this.preparing++;
    try {
      await this.services.terminals.address();
      await this.followers.takeEnvironmentOf(caller);
      await Promise.all([this.list.save(), this.readSettings()]);
      await first?.();
    } finally {
      this.preparing--;
      this.timers.after('start', 0, () => {
        this.look();
        void this.services.backlog.look();
      });
    }
  }

  /** Has a task that has ended run again in its session. */
  rerun(task: SwarmTask): void {
    Object.assign(task, { report: null, work: undefined, landing: null, hasStarted: false, reruns: task.reruns + 1 });
  }

  /** Resolves with its results. The signal stops it. With `announces`, the caller first hears how each task stands. */
  async follow(caller: Caller, signal: AbortSignal, announces: boolean): Promise<SwarmResult> {
    const { record } = this;
    const stop = (): void => void this.stop();
    const leave = this.followers.add(caller);
    if (announces) {
      for (const { plan } of record.tasks) caller.emit('taskProgress', waitingTask(plan.name));
      for (const report of record.tasks.map((task) => this.reportOf(task)))
        if (report.status !== 'waiting') caller.emit('taskProgress', report);
    }
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    this.lookSoon();
    await this.untilAtRest();
    signal.removeEventListener('abort', stop);
    const isSeen = record.isOver && this.isWatched && !record.wasSeen;
    leave();
    if (this.isClosed && !record.isOver) {
      throw new SpinneyError('cut-off', 'The server was shut down during the swarm.', 'Run its file again.');
    }
    record.wasSeen ||= isSeen;
    const [results] = await Promise.all([this.results(), isSeen && this.list.save()]);
    return results;
  }

  /** Ends what runs and keeps its work, skips the rest, and merges nothing. */
  async stop(): Promise<void> {
    if (this.record.isOver || this.isClosed) return;
    this.record.isStopped = true;
    this.stopper.abort();
    this.lookSoon();
    await Promise.all([this.list.save(), this.untilAtRest()]);
  }

  /** For a shutdown. It notes nothing more, so the next server finds it as after a power cut. */
  close(): void {
    this.isClosed = true;
    this.emit('look');
  }

  /** For one that is at rest, and that another replaces. */
  dispose(): void {
    this.close();
    this.record.tasks = [];
    this.rows.update(() => false);
    this.notes.forget();
  }

  /** Undefined if it may start now. */
  waitsFor(task: SwarmTask): string | undefined {
    const { record, running, settings } = this;
    const needs = this.unmetNeeds(task);
    if (needs.length > 0) return `Waits for ${abridged(needs, MAX_NAMED).join(', ')} to succeed.`;
    if (!settings || this.preparing > 0 || record.isStopped || !this.isUnderWay) return 'Waits for its swarm.';
    // An interrupted task may be about to take its place back.
    const held =
      running.size > 0 && running.size < record.jobs ? record.tasks.filter((each) => this.isHeld(each)).length : 0;
    if (running.size + held >= record.jobs) return `Waits for a place: its swarm runs ${record.jobs} at a time.`;
    // Those that have no session yet will soon count too.
    const starting = [...running.values()].filter(({ status }) => status === 'waiting').length;
    // With none of our own to wait for, a refusal is better than waiting on the user's sessions.
    const isFull = running.size > 0 && roomLeft(this.services.sessions, settings) <= starting;
    return isFull ? `${settings.maxSessions} sessions are running, which is the limit.` : undefined;
  }

  unmetNeeds({ plan }: SwarmTask): string[] {
    return plan.needs.filter((name) => {
      const need = taskNamed(this.record, name);
      return need && (need.report?.status !== 'succeeded' || this.running.has(need));
    });
  }

  /** Resolves when it has a session, or has ended without one. */
  async start(task: SwarmTask): Promise<void> {
    if (task.report) return;
    if (!this.running.has(task)) void this.perform(task, false);
    await until(this, 'look', () => this.running.get(task)?.status !== 'waiting');
  }

  lookSoon(): void {
    this.timers.after('look', 0, () => this.look());
  }

  untilAtRest(): Promise<unknown> {
    return until(this, 'look', () => !this.isUnderWay);
  }

  private reopen(): void {
    if (this.stopper.signal.aborted) this.stopper = new AbortController();
    Object.assign(this.record, { isOver: false, isStopped: false, wasSeen: false, hasToldOfPause: false });
  }

  private look(): void {
    if (!this.isClosed && this.preparing === 0) {
      if (takeBackDropped(this.record, this.rows.own)) {
        if (this.record.isOver) this.reopen();
        void this.list.save();
      }
      if (!this.record.isOver) this.advance();
      else this.rows.update(() => false);
    }
    this.emit('look');
  }

  private advance(): void {
    const { record, services, rows, running } = this;
    const waiting = (): SwarmTask[] => record.tasks.filter((task) => !task.report && !running.has(task));
    const { droppedIds } = rows;
    for (const task of waiting()) {
      task.wasDropped = droppedIds.has(task.id);
      const reason = reasonToSkip(services.sessions, record, task, (need) => this.isHeld(need));
      if (reason) this.skip(task, reason);
    }
    rows.update((task) => running.has(task));
    // The backlog cannot start a task without a row: one that has its session already, or one that it had no room for.
    const { own } = rows;
    const hasNextRow = waiting().some((task) => own.has(task.id) && this.unmetNeeds(task).length === 0);
    for (const task of waiting().filter(({ id, reruns }) => reruns > 0 || (!own.has(id) && !hasNextRow)))
      if (!this.waitsFor(task)) void this.perform(task, false);
    if (running.size === 0 && !this.isMerging && record.tasks.every((task) => task.report && !this.isHeld(task)))
      this.finish().catch((error: unknown) => services.log.error(`finishing ${record.file}`, error));
  }

  private skip(task: SwarmTask, why: string): void {
    task.report = skippedTask(task, why);
    this.followers.emit('taskProgress', task.report);
    this.timers.after('save', 0, () => void this.list.save());
  }

  private keyOf({ id, reruns }: SwarmTask): string {
    return this.notes.part(`${id}-${reruns}`).prefix;
  }

  /** `isTakenUp` if an earlier server has started it. */
  private async perform(task: SwarmTask, isTakenUp: boolean): Promise<void> {
    const { services, record, followers } = this;
    const key = this.keyOf(task);
    const { name } = task.plan;
    this.running.set(task, waitingTask(name));
    const report = await this.attempt(task, key, isTakenUp).catch((error: unknown): TaskReport => {
      const { id = null, agent = null } = this.running.get(task) ?? {};
      return { ...unstartedTask(name, error), id, agent };
    });
    if (this.isClosed) return;
    task.report = await this.list.putOutputAside(record, task, report);
    const isNeeded = report.status === 'succeeded' && record.tasks.some(({ plan }) => plan.needs.includes(name));
    if (isNeeded && !this.isPaused) await this.starts.passOn(cancelledBy(followers.caller, this.stopper.signal), task);
    await Promise.all([this.list.save(), this.readSettings()]);
    services.terminals.forget(key);
    this.running.delete(task);
    followers.emit('taskProgress', report);
    this.look();
    await services.backlog.look();
  }

  private async attempt(task: SwarmTask, key: string, isTakenUp: boolean): Promise<TaskReport> {
    const { services, followers } = this;
    const { caller } = followers;
    const { signal } = this.stopper;
    // Each running task listens.
    setMaxListeners(0, signal);
    if (!isTakenUp && task.reruns === 0) task.start = await this.starts.startOf(cancelledBy(caller, signal), task);
    await this.rows.handOver(task);
    if (task.start || task.edits) await this.list.save();
    const [order, start] = [orderOf(task), task.start];
    const onStart = (report: TaskReport): void => {
      task.hasStarted = true;
      task.start = new HeadlessRun(services.terminals, key).start;
      task.worktreeId = order.plain ? null : services.sessions.requireRecord(task.id).worktreeId;
      void this.list.save();
      this.running.set(task, report);
      if (!isTakenUp) followers.emit('taskProgress', report);
      this.lookSoon();
    };
    const isAwaited = (): boolean => this.isWatched;
    return (await runTask(services, caller, order, { signal, key, id: task.id, start, isAwaited, onStart })).report;
  }

  /** A file that is being edited must not end the swarm. */
  private async readSettings(): Promise<void> {
    this.settings = await this.followers.caller.settings().catch(() => this.settings);
  }

  private async finish(): Promise<void> {
    const { services, record } = this;
    const ready = tasksToMerge(services, record);
    if (ready.length > 0 && !this.isPaused) return this.merge(ready);
    if (ready.length > 0) {
      if (record.hasToldOfPause) return;
      record.hasToldOfPause = true;
      tellOfUnmerged(services, record, ready);
      return this.list.save();
    }
    Object.assign(record, { isOver: true, mergeTries: 0 });
    if (!this.isWatched && !record.isStopped) tellOfEnd(services, record, this.followers.caller.env);
    await this.list.save();
    if (record.isOver) this.notes.forget();
  }

  private async merge(tasks: SwarmTask[]): Promise<void> {
    const { services, record } = this;
    const caller = cancelledBy(this.followers.caller, this.stopper.signal);
    const land = async (): Promise<void> => {
      record.mergeTries++;
      await this.list.save();
      const items = await mergeTasks(services, caller, record, tasks);
      if (this.isClosed) return;
      for (const task of tasks)
        task.landing = structuredClone(items.find(({ session }) => session === task.id) ?? null);
      await this.list.save();
    };
    this.isMerging = true;
    await services.retirement.around(land).finally(() => {
      this.isMerging = false;
    });
    this.look();
  }

  private reportOf(task: SwarmTask): TaskReport {
    const report = this.running.get(task) ?? task.report ?? waitingTask(task.plan.name);
    // The user may have merged or discarded it while the others ran, and then there is nothing left to land.
    const isGone = report.kept && !task.landing && !this.services.sessions.find(task.id);
    return isGone ? { ...report, kept: false, path: null, branch: null } : report;
  }

  private async results(): Promise<SwarmResult> {
    const { record } = this;
    const landings = record.tasks.flatMap(({ landing }) => landing ?? []);
    return {
      plan: record.tasks.map(({ plan }) => plan),
      landings: record.merge || landings.length > 0 ? landings : null,
      tasks: await Promise.all(record.tasks.map((task) => this.list.withOutput(record, task, this.reportOf(task)))),
    };
  }
}
