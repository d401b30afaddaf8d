import { isDeepStrictEqual } from 'node:util';
import { memoize, pick, uniqBy } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { loadSettings, type Settings, userSettingsPath } from '../../config/settings.ts';
import type { Params } from '../../protocol/api.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import { isCurrent } from '../../protocol/usage.ts';
import { agentOf } from '../agents/conversation.ts';
import { SETTLE_MS } from '../agents/turns.ts';
import { countRunning } from '../create/plan.ts';
import type { Alerts } from '../panes/alerts.ts';
import type { Terminals } from '../panes/terminals.ts';
import type { Log } from '../process/log.ts';
import { type Caller, type CallerFacts, cancelledBy } from '../rpc/caller.ts';
import { SUBAGENT } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import { nameOf, type Progress, progressOf, type ReadReadiness, readinessReader } from './after.ts';
import { Environments } from './environments.ts';
import { keepsPlaceMs } from './places.ts';
import type { Standing } from './queued-tasks.ts';
import type { Predecessor, Problem, QueuedTask } from './records.ts';
import { type Candidate, type Load, type Obstacle, schedule, type Verdict } from './schedule.ts';
import { paramsOf, rollBackUnstarted, type StartServices, startTask } from './start-task.ts';

/** Changes that come closer together than this get one look. */
const BATCH_MS = 50;
/** Nothing tells of a change to the settings, or of a usage limit that has passed. */
const POLL_MS = 5000;

/** A swarm decides when its own tasks start, and starts them. */
export interface SwarmRows {
  verdictOn(task: QueuedTask): Verdict;
  isPaused(task: QueuedTask): boolean;
  /** Resolves when it has a session. With a `caller`, that has asked to start it now. */
  start(task: QueuedTask, caller?: Caller): Promise<void>;
  /** The ids of the tasks that paused swarms have yet to run or to merge. Not all have rows. */
  readonly pausedIds: string[];
  resume(caller: Caller): Promise<void>;
}

/** Stands for whoever queued a task. It rejects if they may no longer start that. */
type CallerFor = (facts: CallerFacts, params: Params<'new'>) => Promise<Caller>;

/** Starts each queued task when its turn has come. */
export class Backlog {
  readonly environments: Environments;
  swarms?: SwarmRows;
  private callerFor?: CallerFor;
  private readonly timers = new Timers();
  private readonly looks = new Queue();
  /** By task id. They never reject. */
  private readonly starts = new Map<string, Promise<unknown>>();
  private readonly lastTurnAt = new WeakMap<Session, number>();

  constructor(private readonly services: StartServices & { terminals: Terminals; alerts: Alerts; log: Log }) {
    const { sessions, terminals } = services;
    this.environments = new Environments(terminals);
    for (const session of sessions.all) this.follow(session);
    sessions.on('open', (session) => {
      this.follow(session);
      const task = sessions.queued.noteStarted(session.record.id);
      if (!task) return;
      if (isPending(task.whenReady)) session.record.whenReady = task.whenReady;
      this.forgetStarted(task.id);
    });
  }

  /** No task could start without a client. One that could would lose its environment if the server left. */
  get isIdle(): boolean {
    return this.starts.size === 0 && this.services.sessions.queued.all.every((task) => this.isPaused(task));
  }

  /** Call it once the panes have been matched, and before worktrees without a session are given one. */
  async recover(): Promise<void> {
    const { repository, sessions } = this.services;
    for (const task of await rollBackUnstarted(repository, sessions)) {
      // A terminal server that has lived on would have known of its program.
      if (task.swarm !== null || !this.isPaused(task)) continue;
      const message = `A crash came as ${task.name} was starting, so its program may have begun.`;
      task.failure = problemOf({ code: 'cut-off', message, hint: `To start it: spinney start ${task.name}` });
    }
  }

  /** Call it once the sessions have been reclaimed. */
  async start(callerFor: CallerFor): Promise<void> {
    const { sessions, merges } = this.services;
    this.callerFor = callerFor;
    sessions.on('change', () => this.lookSoon());
    sessions.on('exit', ({ record }) => this.retryAfter(record.id));
    merges.on('ended', ({ session, result }) => (result ? this.retryAfter(session) : this.lookSoon()));
    await sessions.queued.forgetStarted().catch(this.report);
    await this.look();
  }

  isPaused(task: QueuedTask): boolean {
    return task.swarm === null ? !this.environments.of(task) : (this.swarms?.isPaused(task) ?? true);
  }

  /** A queued task. If it is being started, this waits to see whether it still is one. */
  async find(nameOrId: string): Promise<QueuedTask | undefined> {
    const task = this.services.sessions.queued.find(nameOrId);
    const start = task && this.starts.get(task.id);
    return start ? start.then(() => this.find(task.id)) : task;
  }

  /** Has those whose start has failed tried again, but for any that may have begun. Returns them. */
  retry(tasks = this.services.sessions.queued.all): QueuedTask[] {
    const failed = tasks.filter(({ failure }) => failure && failure.code !== 'cut-off');
    for (const task of failed) Object.assign(task, { failure: null, dismissed: null });
    if (failed.length > 0) this.services.sessions.queued.save().catch(this.report);
    this.lookSoon();
    return failed;
  }

  /** Resolves when each task has been judged, and the starts that follow have begun. */
  look(): Promise<void> {
    return this.looks.run(() => this.judgeAll()).catch(this.report);
  }

  /** For `asker`, who hears how it goes. */
  async startNow(task: QueuedTask, asker: Caller): Promise<void> {
    await (this.starts.get(task.id) ?? this.launch(task, asker));
  }

  private readonly report = (error: unknown): void => this.services.log.error('backlog', error);

  private follow(session: Session): void {
    session.on('turn', () => {
      this.lastTurnAt.set(session, Date.now());
      this.retryAfter(session.record.id);
    });
  }

  /** That session may have put right what kept its work from being built on, such as a conflict. */
  private retryAfter(id: string | null): void {
    this.retry(this.services.sessions.queued.all.filter(({ after }) => after?.id === id));
  }

  private forgetStarted(id: string): void {
    const { sessions } = this.services;
    this.environments.forget(id);
    // Once `add` has begun its own save, which this one follows.
    const forget = async (): Promise<void> => {
      await sessions.save();
      if (!sessions.unsaved) await sessions.queued.forgetStarted([id]);
    };
    this.timers.after(`started ${id}`, 0, () => void forget().catch(this.report));
  }

  private lookSoon(): void {
    if (this.callerFor && this.services.sessions.queued.all.length > 0)
      this.timers.after('soon', BATCH_MS, () => void this.look());
  }

  private async judgeAll(): Promise<void> {
    const { sessions, merges, meters } = this.services;
    const { queued } = sessions;
    const tasks = queued.all.filter(({ id }) => !this.starts.has(id));
    if (tasks.length === 0 || !this.callerFor) return;
    const before = JSON.stringify(tasks.map(({ after }) => after));
    const candidates = await this.candidatesOf(tasks.filter(({ swarm }) => swarm === null));
    // Only a transcript tells of a usage limit.
    await meters.refresh(sessions.all.filter((each) => each.state === 'idle' && this.restedMs(each) < 2 * SETTLE_MS));
    if (before !== JSON.stringify(tasks.map(({ after }) => after))) await queued.save().catch(this.report);
    if (merges.closing.aborted) return;

    // From here on nothing is awaited. A task that has changed meanwhile has called for another look.
    const waiting = queued.all.filter(({ id }) => !this.starts.has(id));
    const judged = waiting.flatMap((task) => {
      const found = candidates.get(task);
      return found && found.link === task.after ? { task, candidate: found.candidate } : [];
    });
    const verdicts = schedule(
      judged.map(({ task, candidate }) => ({ ...candidate, obstacle: task.failure ?? candidate.obstacle })),
      this.load(),
    );
    const standings = new Map(queued.all.map(({ id }) => [id, queued.standings.get(id) ?? { reason: 'Starting.' }]));
    const act = (task: QueuedTask, verdict: Verdict = {}): void => {
      standings.set(task.id, this.standingOf(task, verdict));
      if (verdict.reason === undefined) this.launch(task).catch(() => {});
    };
    for (const [index, { task }] of judged.entries()) act(task, verdicts[index]);
    for (const task of waiting.filter(({ swarm }) => swarm !== null)) act(task, this.verdictOfSwarm(task));
    this.publish(standings);
    this.lookLater();
  }

  private verdictOfSwarm(task: QueuedTask): Verdict {
    return this.swarms?.verdictOn(task) ?? { reason: 'Waits for its swarm.' };
  }

  private async candidatesOf(
    tasks: QueuedTask[],
  ): Promise<Map<QueuedTask, { candidate: Candidate; link: Predecessor | null }>> {
    const { sessions, repository } = this.services;
    const settingsFor = memoize((env: NodeJS.ProcessEnv): Promise<Settings> => loadSettings(repository.project, env), {
      getCacheKey: userSettingsPath,
    });
    const read = readinessReader(this.services);
    const candidates = new Map<QueuedTask, { candidate: Candidate; link: Predecessor | null }>();
    for (const task of tasks) {
      const { name, after: link, parent } = task;
      const env = this.environments.of(task)?.env;
      const candidate: Candidate = { name, isChild: parent !== null };
      try {
        if (parent !== null && !sessions.find(parent)) candidate.obstacle = orphaned(name);
        if (link)
          candidate.after = { name: nameOf(sessions, link), progress: await this.settledProgressOf(link, read) };
        candidate.limits = env && (await settingsFor(env));
      } catch (error) {
        candidate.obstacle = reportOf(error);
      }
      candidates.set(task, { candidate, link });
    }
    return candidates;
  }

  /** By then a late hook has been heard, and a prompt that was queued has begun its turn. */
  private async settledProgressOf(after: Predecessor, read: ReadReadiness): Promise<Progress> {
    const session = this.services.sessions.find(after.id);
    const isSettling = session?.state === 'idle' && this.restedMs(session) < SETTLE_MS;
    if (session?.isInTurn) after.hasFinished = false;
    return isSettling ? { kind: 'waiting' } : progressOf(this.services, after, read);
  }

  private restedMs(session: Session): number {
    return Date.now() - Math.max(Date.parse(session.stateSince ?? '') || 0, this.lastTurnAt.get(session) ?? 0);
  }

  private keepsPlaceMs(session: Session): number {
    const { record, state, isInTurn, watch, usage } = session;
    const isBeside = record.beside !== null || record.agent === SUBAGENT;
    return keepsPlaceMs({
      state,
      exitCode: record.exitCode,
      kind: isBeside ? 'beside' : agentOf(record).isShell ? 'shell' : 'program',
      isInTurn,
      owesTurn: watch?.turns.owesTurn ?? false,
      isAtLimit: !!usage?.limit && isCurrent(usage.limit),
      restedMs: this.restedMs(session),
    });
  }

  private load(): Load {
    const { sessions } = this.services;
    const { all } = sessions.queued;
    const parents = new Set(all.map(({ parent }) => parent));
    const starting = all.filter(({ id }) => this.starts.has(id)).map(({ name }) => name);
    const onTheirWay = new Set([...starting, ...sessions.reservedNames.filter((name) => !sessions.find(name))]);
    const working = sessions.all.filter((session) => this.keepsPlaceMs(session) > 0);
    return {
      working: [
        ...working.map(({ record: { id, name } }) => ({ name, hasQueuedChildren: parents.has(id) })),
        ...[...onTheirWay].map((name) => ({ name, hasQueuedChildren: false })),
      ],
      running: countRunning(sessions) + starting.filter((name) => !sessions.reservedNames.includes(name)).length,
    };
  }

  private lookLater(): void {
    const waits = this.services.sessions.all.map((session) => this.keepsPlaceMs(session)).filter((ms) => ms > 0);
    this.timers.cancel('later');
    if (!this.isIdle) this.timers.after('later', Math.min(POLL_MS, ...waits) + 1, () => void this.look());
  }

  private standingOf(task: QueuedTask, { reason = 'Starting.', obstacle }: Verdict): Standing {
    const last = this.services.sessions.queued.standings.get(task.id)?.problem;
    const problem = obstacle && (task.failure ?? (last?.message === obstacle.message ? last : problemOf(obstacle)));
    return { reason, problem, isPaused: this.isPaused(task) };
  }

  private publish(standings: Map<string, Standing>): void {
    const { sessions, alerts } = this.services;
    const { queued } = sessions;
    const firsts = new Set(uniqBy([...standings.values()], ({ problem }) => problem?.message));
    for (const standing of standings.values()) standing.isRepeat = !firsts.has(standing);
    if (isDeepStrictEqual(standings, queued.standings)) return;
    // A hundred tasks that fail for one cause ring once.
    const known = new Set([...queued.standings.values()].map(({ problem }) => problem?.code));
    queued.standings = standings;
    for (const task of queued.all) {
      const { problem } = standings.get(task.id) ?? {};
      const env = this.environments.of(task)?.env;
      if (!problem) task.dismissed = null;
      if (!problem || !env || known.has(problem.code) || problem.message === task.dismissed) continue;
      known.add(problem.code);
      alerts.tellAbout({ name: task.name, state: 'queued', env }, `${task.name} has not started. ${problem.message}`);
    }
    queued.emit('change');
  }

  private launch(task: QueuedTask, asker?: Caller): Promise<void> {
    const start = this.attempt(task, asker).finally(() => {
      this.starts.delete(task.id);
      this.lookSoon();
    });
    this.starts.set(
      task.id,
      start.catch(() => {}),
    );
    return start;
  }

  private async attempt(task: QueuedTask, asker?: Caller): Promise<void> {
    const { sessions, merges, log } = this.services;
    try {
      // At once, since the verdict on the swarm's next task depends on it.
      if (task.swarm !== null) return await this.swarms?.start(task, asker);
      const facts = this.environments.of(task);
      const caller = facts && (await this.callerFor?.(facts, paramsOf(task)));
      if (!caller) return;
      const heard = asker ? { ...caller, ...pick(asker, ['notify', 'emit', 'mutate']) } : caller;
      await startTask(this.services, cancelledBy(heard, asker?.repository.signal ?? merges.closing), task, !!asker);
    } catch (error) {
      const report = reportOf(error);
      log.info(`${task.name} did not start: ${report.message}`);
      // Whoever asked hears of it, and the limit on sessions passes by itself.
      const isLasting = !asker && !merges.closing.aborted && report.code !== 'too-many-sessions';
      if (isLasting) task.failure = problemOf({ ...report, hint: hintFor(task, report) });
      throw error;
    } finally {
      if (sessions.queued.find(task.id)) {
        task.isStarting = false;
        await sessions.queued.save().catch(this.report);
      }
    }
  }
}

function problemOf({ code, message, hint, details }: Obstacle): Problem {
  return { code, message, hint, details, since: new Date().toISOString() };
}

/** The hints of `new` are for a command that is yet to be typed. */
function hintFor({ name, params, swarm }: QueuedTask, { code, hint }: Obstacle): string {
  const again = 'then try again: spinney start --resume';
  if (swarm !== null) return hint;
  if (code === 'name-taken') return `Rename the task with "spinney rename ${name} NEW", or free the name and ${again}`;
  if (code !== 'missing-program' && code !== 'unknown-agent') return hint;
  return params.command
    ? `Install it, ${again}`
    : `Choose another with "spinney edit ${name} --agent", or install it and ${again}`;
}

function orphaned(name: string): Obstacle {
  const hint = `To start it all the same, as a session of your own: spinney start ${name}`;
  return { code: 'parent-gone', message: `The session that queued ${name} is gone.`, hint };
}
