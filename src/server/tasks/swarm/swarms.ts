import { memoize } from 'es-toolkit';
import { errorFrom, SpinneyError } from '../../../base/errors.ts';
import { newId } from '../../../base/ids.ts';
import { DEFAULT_JOBS } from '../../../base/limits.ts';
import { Queue } from '../../../base/queue.ts';
import type { Params } from '../../../protocol/api.ts';
import type { SwarmResult } from '../../../protocol/methods/tasks.ts';
import type { SwarmRows } from '../../backlog/backlog.ts';
import { isUsersTerminal, notFromHere } from '../../backlog/environments.ts';
import type { QueuedTask } from '../../backlog/records.ts';
import type { Verdict } from '../../backlog/schedule.ts';
import { type Caller, callingAgent } from '../../rpc/caller.ts';
import type { Services } from '../../services.ts';
import type { Session } from '../../sessions/session.ts';
import { describeRun, type Earlier, isInReach, principalOf, recallEarlier, takeTasks } from './file-run.ts';
import { pauseOf } from './news.ts';
import type { SwarmPlan } from './plan.ts';
import { Swarm } from './swarm.ts';
import { SwarmList, type SwarmRecord, type SwarmTask, swarmRecord, taskWithId } from './swarm-list.ts';

/** A project's swarms. They outlive their commands and this server. */
class Swarms implements SwarmRows {
  private readonly list: SwarmList;
  private readonly swarms = new WeakMap<SwarmRecord, Swarm>();
  /** Two commands that run one file at once must get one swarm. */
  private readonly beginnings = new Queue();

  constructor(private readonly services: Services) {
    this.list = new SwarmList(services.project.stateDir, services.log);
  }

  get isIdle(): boolean {
    return !this.all.some(({ isUnderWay }) => isUnderWay);
  }

  get pausedIds(): string[] {
    return this.halted.flatMap((swarm) => swarm.left.map(({ id }) => id));
  }

  /** Those that wait for the user, since a crash or a shutdown. */
  private get halted(): Swarm[] {
    return this.all.filter(({ record, isUnderWay }) => !record.isOver && !isUnderWay);
  }

  private get all(): Swarm[] {
    return this.list.all.map((record) => this.swarmOf(record));
  }

  /** Call it once the sessions have been reclaimed, and before the backlog starts. */
  async carryOn(): Promise<void> {
    const { sessions, backlog, terminals } = this.services;
    await this.list.load();
    backlog.swarms = this;
    const open = this.all.filter(({ record }) => !record.isOver);
    // The last server may have died between saving a swarm's end and forgetting its environment.
    terminals.notesOf('swarm/').forgetPartsExcept(open.map(({ record }) => record.id));
    for (const swarm of open) await swarm.carryOn();
    sessions.on('change', () => this.onChange());
    this.onChange();
  }

  find(id: string | null | undefined): Swarm | undefined {
    const record = this.list.all.find((each) => each.id === id);
    return record && this.swarmOf(record);
  }

  async check(caller: Caller, params: Params<'swarm'>): Promise<Pick<SwarmResult, 'plan' | 'isSpent'>> {
    const { tasks, earlier } = await this.plan(caller, params);
    return { plan: tasks, isSpent: earlier.isSpent };
  }

  /** Starts a file's swarm, or goes on with it. `noteId` has its id before any task can start. */
  begin(caller: Caller, params: Params<'swarm'>, noteId: (id: string) => Promise<void>): Promise<Swarm> {
    return this.beginnings.run(async () => {
      const planned = await this.plan(caller, params);
      const { earlier } = planned;
      for (const text of describeRun(planned, params)) caller.notify({ level: 'info', text });
      if (earlier.swarm && !earlier.isContinued) this.forget(earlier.swarm);
      const swarm = (earlier.isContinued && earlier.swarm) || this.swarmOf(newRecord(params));
      const { record } = swarm;
      const parent = earlier.parent();
      const merge = !!params.merge || (record.merge && !record.isOver);
      takeTasks(this.services, swarm, planned, merge);
      Object.assign(record, {
        file: params.file,
        path: params.path ?? null,
        jobs: params.jobs ?? record.jobs,
        merge,
        parent: parent?.record.id ?? null,
        isForParent: principalOf({ ...caller, session: () => parent }) !== undefined,
        isSandboxed: record.isSandboxed || caller.isSandboxed,
      });
      this.list.add(record);
      await swarm.goOn(caller, () => noteId(record.id));
      return swarm;
    });
  }

  /** Resolves, when they have ended, with how many there were. An agent may stop only those that work for it. */
  async stop(caller: Caller, isMeant: (swarm: Swarm) => boolean): Promise<number> {
    const agent = callingAgent(caller);
    const meant = this.all.filter((swarm) => !swarm.record.isOver && isInReach(swarm.record, agent) && isMeant(swarm));
    await Promise.all(meant.map((swarm) => swarm.stop()));
    return meant.length;
  }

  /** A shutdown leaves them to go on later. When the user stops the server, those that run stop with it. */
  async close(isInterrupted: boolean): Promise<void> {
    await Promise.all(this.all.map((swarm) => (swarm.isUnderWay && !isInterrupted ? swarm.stop() : swarm.close())));
  }

  /** Runs an interrupted task again, as a task, if its swarm waits for it. Returns whether it does. */
  async resumeTask(caller: Caller, { record: { id } }: Session): Promise<boolean> {
    const { swarm, task } = this.ownerOf(id) ?? {};
    if (!swarm || !task || swarm.record.isOver) return false;
    if ((task.report && !swarm.isHeld(task)) || swarm.isRunning(task)) return false;
    await this.startNow(swarm, task, caller);
    return true;
  }

  async resume(caller: Caller): Promise<void> {
    for (const swarm of this.halted) {
      for (const task of swarm.record.tasks) if (swarm.isHeld(task)) swarm.rerun(task);
      await swarm.goOn(caller);
    }
  }

  verdictOn({ id }: QueuedTask): Verdict {
    const { swarm, task } = this.ownerOf(id) ?? {};
    if (!swarm || !task || task.report) return { reason: 'Waits for its swarm.' };
    if (swarm.isUnderWay) return { reason: swarm.waitsFor(task) };
    const obstacle = pauseOf(swarm.record);
    // It is one thing to deal with, however many rows it holds up.
    const isFirst = task === swarm.record.tasks.find(({ report, reruns }) => !report && reruns === 0);
    return { reason: obstacle.message, obstacle: isFirst ? obstacle : undefined };
  }

  isPaused(row: QueuedTask): boolean {
    return !this.find(row.swarm)?.isUnderWay;
  }

  async start(row: QueuedTask, caller?: Caller): Promise<void> {
    const { swarm, task } = this.ownerOf(row.id) ?? {};
    if (swarm && task) await (caller ? this.startNow(swarm, task, caller) : swarm.start(task));
  }

  private async startNow(swarm: Swarm, task: SwarmTask, caller: Caller): Promise<void> {
    const { name } = task.plan;
    const needs = swarm.unmetNeeds(task);
    if (needs.length > 0) {
      const hint = `To start it without that work, change its "needs" in ${swarm.record.file}, and run that again.`;
      throw new SpinneyError('queued', `${name} starts from the work of ${needs.join(', ')}, which is not done.`, hint);
    }
    const mayLend = caller.session()?.record.id === swarm.record.parent || (await isUsersTerminal(caller));
    if (swarm.isPaused && !mayLend) throw notFromHere();
    if (swarm.isHeld(task)) swarm.rerun(task);
    if (swarm.isPaused) await swarm.goOn(caller);
    await swarm.start(task);
    if (task.report?.error && !task.hasStarted) throw errorFrom(task.report.error);
  }

  private async plan(caller: Caller, params: Params<'swarm'>): Promise<SwarmPlan<Earlier>> {
    // Few servers ever need the YAML parser.
    const { planSwarm } = await import('./plan.ts');
    await this.list.load();
    for (;;) {
      let isCurrent = (): boolean => true;
      const planned = await planSwarm(this.services.sessions, caller, params, async (tasks) => {
        const earlier = await recallEarlier(this.services, this.all, caller, params, tasks);
        const progress = earlier.swarm?.progress;
        isCurrent = () => earlier.swarm?.progress === progress;
        return earlier;
      });
      // A task may have started or ended meanwhile. Where the file leaves them all alone, that changes nothing.
      if (isCurrent() || [...planned.steps.values()].every(({ kind }) => kind === 'leave')) return planned;
    }
  }

  private swarmOf(record: SwarmRecord): Swarm {
    const swarm = this.swarms.get(record) ?? new Swarm(this.services, this.list, record);
    this.swarms.set(record, swarm);
    return swarm;
  }

  private ownerOf(id: string): { swarm: Swarm; task: SwarmTask } | undefined {
    for (const record of this.list.all.toReversed()) {
      const task = taskWithId(record, id);
      if (task) return { swarm: this.swarmOf(record), task };
    }
    return undefined;
  }

  private forget(swarm: Swarm): void {
    swarm.dispose();
    this.list.remove(swarm.record);
  }

  private onChange(): void {
    for (const row of this.services.sessions.queued.all) {
      const swarm = this.find(row.swarm);
      // An undo has brought it back after its swarm was forgotten, so it is a task like any other.
      if (!swarm) row.swarm = null;
      else swarm.lookSoon();
    }
    for (const swarm of this.all) if (!swarm.record.isOver) swarm.lookSoon();
  }
}

function newRecord({ file }: Params<'swarm'>): SwarmRecord {
  const blank = { path: null, merge: false, parent: null, isForParent: false, isSandboxed: false };
  return swarmRecord.parse({ id: newId(), file, jobs: DEFAULT_JOBS, ...blank });
}

/** They use all the other services, and so cannot be among them. */
export const swarmsOf = memoize((services: Services) => new Swarms(services));
