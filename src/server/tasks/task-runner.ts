import { dirname, join } from 'node:path';
import { type AgentChoice, resolveChoice } from '../../agents/profiles.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { statIfPresent } from '../../base/files.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Refusal, TaskOrder, TaskReport } from '../../protocol/methods/tasks.ts';
import { STOPPED_CODE, TIMED_OUT_CODE } from '../../protocol/methods/tasks.ts';
import { hasWork } from '../../protocol/sessions.ts';
import { describeRefusals, waitingTask } from '../../protocol/task-reports.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { readDiff } from '../../worktree/review/diff.ts';
import { isNonGit } from '../../worktree/store/records.ts';
import { agentOf, ownConversation } from '../agents/conversation.ts';
import { chooseProgram, planSession } from '../create/plan.ts';
import { terminalsGone } from '../panes/terminal-connection.ts';
import type { Log } from '../process/log.ts';
import { until } from '../process/waiting.ts';
import { type Caller, cancelledBy, connectionOf, withLock } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import { lessWhatWasGiven } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';
import { type EndedTask, HeadlessRun } from './headless-run.ts';
import type { Wiring } from './task-pipes.ts';

const MAX_REFUSALS = 50;

export type TaskServices = Uses<'sessions' | 'terminals' | 'launcher' | 'lifecycle' | 'meters' | 'log'>;

interface TaskOptions {
  /** Stops it. */
  signal: AbortSignal;
  /** What its notes go by. A task that an earlier server began under this name is only seen to its end. */
  key: string;
  wiring?: Wiring;
  /** In place of the one that its order implies. */
  start?: StartPoint;
  /** What its session goes by. If one that has ended does already, it runs there, on top of the work that is there. */
  id?: string;
  /** Whether someone waits for its result, if that is not just its caller. */
  isAwaited?(): boolean;
  onStart?(report: TaskReport): void;
}

export function unstartedTask(name: string, error: unknown): TaskReport {
  return { ...waitingTask(name), status: 'failed', error: reportOf(error) };
}

/** The session that an earlier server started for a task. It may have been cleaned up since. */
function begunSession({ sessions }: TaskServices, task: HeadlessRun): Session | undefined {
  const id = task.notes.get('session')?.id ?? '';
  const closed = sessions.findClosed(id);
  return sessions.find(id) ?? (closed && sessions.detached(closed));
}

export function hasBegun(services: TaskServices, key: string): boolean {
  const task = new HeadlessRun(services.terminals, key);
  return task.notes.get('ended') !== undefined || begunSession(services, task) !== undefined;
}

/** Runs a session with no one at its keyboard, to its end. Rejects if it cannot be started. */
export function runTask(
  services: TaskServices,
  caller: Caller,
  order: TaskOrder,
  options: TaskOptions,
): Promise<EndedTask> {
  const reclaimed = services.sessions.all.find(({ task }) => task?.name === options.key)?.task;
  const task = reclaimed ?? new HeadlessRun(services.terminals, options.key);
  task.isAwaited = options.isAwaited ?? (() => !connectionOf(caller).signal.aborted);
  return task.notes.once('ended', () =>
    seeThrough(services, caller, task, order, options).finally(() => task.finish()),
  );
}

/** Undefined if it was stopped first. */
function startTask(
  { sessions, launcher }: TaskServices,
  caller: Caller,
  task: HeadlessRun,
  params: Omit<TaskOrder, 'timeoutSeconds'>,
  { signal, wiring, start, id }: TaskOptions,
): Promise<Session | undefined> {
  const create = async (held: Caller): Promise<Session | undefined> => {
    if (signal.aborted) return undefined;
    if (id && sessions.find(id)) {
      const session = await sessions.claim(held.repository, id);
      const args = await prepareRerun(held, session, params);
      void task.notes.set('order', { args, start });
      await launcher.restart(held, session, { task });
      return session;
    }
    const plan = await planSession(sessions, held, params, { isTask: true, givenStart: start });
    if (wiring?.hasInput) requireReader(plan.record as AgentChoice);
    void task.notes.set('order', { ...wiring, args: plan.record.pendingArgs, start: plan.place.start });
    // Its prompt is never stored, so no later start can repeat it.
    plan.record.pendingArgs = [];
    return launcher.create(held, id ? { ...plan, record: { ...plan.record, id } } : plan, { task });
  };
  return withLock(cancelledBy(caller, signal), create).catch((error: unknown) =>
    signal.aborted ? undefined : Promise.reject(error),
  );
}

/** Gives a session its new order, in a new conversation. Returns the arguments that carry the prompt. */
async function prepareRerun(held: Caller, session: Session, order: TaskOrder): Promise<string[]> {
  const { record } = session;
  if (session.isRunning)
    throw new SpinneyError('running', `${record.name} has been resumed.`, `Stop it first: spinney stop ${record.name}`);
  const { promptArgs, ...program } = await chooseProgram(held, await held.settings(), { ...order, isHeadless: true });
  const afresh = { conversation: null, forkOf: null, hasConversed: false, chosenAt: Date.now() };
  Object.assign(record, program, afresh, { prompt: order.prompt ?? null, model: order.model ?? null, plan: false });
  return promptArgs;
}

async function seeThrough(
  services: TaskServices,
  caller: Caller,
  task: HeadlessRun,
  { timeoutSeconds, ...params }: TaskOrder,
  options: TaskOptions,
): Promise<EndedTask> {
  const { sessions, log } = services;
  const session = begunSession(services, task) ?? (await startTask(services, caller, task, params, options));
  if (!session) return { report: { ...waitingTask(params.name ?? ''), status: 'stopped', exitCode: STOPPED_CODE } };
  session.task ??= task;
  const { id, name, agent } = session.record;
  const running: TaskReport = { ...waitingTask(name), id, agent, status: 'running' };
  options.onStart?.(running);
  const startedAt = task.notes.get('session')?.startedAt ?? Date.now();
  const ending = await untilOver(
    services,
    session,
    task,
    options.signal,
    timeoutSeconds && startedAt + timeoutSeconds * 1000,
  );
  const seconds = (Date.now() - startedAt) / 1000;
  const outputs = await task.finish();
  const kept = sessions.isOpen(session);
  // The folder that a plain task shares holds its parent's work.
  const work = kept && !params.plain ? await workOf(caller.repository, session, log) : {};
  const interruption = session.record.isInterrupted ? reportOf(terminalsGone()) : null;
  const failure = ending.status === 'failed' ? task.failure : interruption;
  const error = failure ?? (outputs ? null : reportOf(outputLost(name)));
  await services.meters.refresh([session]);
  const ran = { ...running, ...ending, kept, ...work, seconds, ...outputs, usage: session.usage, error };
  const report = await withRefusals(caller.repository, session, ran, !!params.plain).catch((thrown: unknown) => {
    log.error(`reading the transcript of ${name}`, thrown);
    return ran;
  });
  return { report, start: task.start };
}

function outputLost(name: string): SpinneyError {
  const message = `The terminal server ended before all the output of ${name} was read. Its work is kept.`;
  return new SpinneyError('output-lost', message, `See what was saved of it: spinney capture ${name} --history`);
}

/** Resolves once what becomes of its worktree is settled too. */
async function untilOver(
  { sessions, lifecycle, log }: TaskServices,
  session: Session,
  { notes }: HeadlessRun,
  stop: AbortSignal,
  deadline?: number,
): Promise<Pick<TaskReport, 'status' | 'exitCode'>> {
  const isOver = (): boolean => !session.isRunning;
  await until(sessions, 'change', isOver, { signal: stop, timeoutMs: deadline && Math.max(0, deadline - Date.now()) });

  // One that has just ended by itself keeps its own exit code.
  if (session.isRunning && session.isAlive) {
    const isLate = !stop.aborted;
    void notes.set('isLate', isLate);
    await lifecycle.endProcesses(session);
    await lifecycle.afterExit(session, isLate ? TIMED_OUT_CODE : null).catch((error) => log.error('task', error));
  }
  await until(sessions, 'change', isOver);
  const { exitCode } = session.record;
  if (notes.get('isLate')) return { status: 'timed-out', exitCode: TIMED_OUT_CODE };
  if (exitCode === null) return { status: 'stopped', exitCode: STOPPED_CODE };
  return { status: exitCode === 0 ? 'succeeded' : 'failed', exitCode };
}

async function workOf(repository: Repository, session: Session, log: Log): Promise<Partial<TaskReport>> {
  const { worktree } = session;
  if (!worktree) return {};
  const place = { path: worktree.path, branch: worktree.branch || null };
  if (isNonGit(worktree)) return place;
  try {
    const { files, added, removed } = await readDiff(repository, lessWhatWasGiven(worktree, session), { stat: true });
    return { ...place, files: pathsOf(files), added, removed };
  } catch (error) {
    // The task may have damaged its worktree, and its exit code and output still count.
    log.error(`reading the changes of ${worktree.name}`, error);
    return place;
  }
}

/** Otherwise the agent would answer about input that it has never seen. */
function requireReader(choice: AgentChoice): void {
  if (!resolveChoice(choice).profile.ignoresStdin) return;
  const hint = 'Put the text in the prompt, or in a file that the prompt names, and leave out --stdin.';
  throw new SpinneyError('usage', `${choice.agent} does not read stdin when it is given a prompt.`, hint);
}

async function refusalsOf(session: Session, isAlone: boolean): Promise<Refusal[]> {
  const { profile } = agentOf(session.record);
  const { cwd, env = {} } = session.task?.notes.get('place') ?? {};
  if (!cwd || !profile.refusals) return [];
  const conversation = await ownConversation(session.record, { cwd, env }, isAlone);
  if (!conversation) return [];
  const distinct = new Map<string, Refusal>();
  for await (const refusal of profile.refusals(conversation.transcript)) {
    distinct.set(JSON.stringify(refusal), refusal);
    if (distinct.size === MAX_REFUSALS) break;
  }
  return [...distinct.values()];
}

/** A task in a checkout that it shares has no diff of its own, so any change made there while it ran counts. */
async function hasCheckoutChanged(repository: Repository, session: Session): Promise<boolean> {
  if (!repository.project.hasGit) return false;
  const top = session.pathIn(repository.project);
  const git = repository.git.at(top);
  const since = session.record.firstStart ?? 0;
  if (Number(await git.ask(['log', '-1', '--format=%ct'])) * 1000 > since) return true;
  for (const entry of await git.fields(['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'])) {
    const path = join(top, entry.slice('XY '.length));
    const stats = (await statIfPresent(path)) ?? (await statIfPresent(dirname(path)));
    if (!stats || stats.ctimeMs >= since) return true;
  }
  return false;
}

/** Its worktree may also have been kept for another reason, such as an editor that has it open. */
async function hasOwnWork(repository: Repository, session: Session): Promise<boolean> {
  const { worktree } = session;
  return worktree !== undefined && hasWork(await workAtStake(repository, lessWhatWasGiven(worktree, session)));
}

/** Adds what the task's agent was refused. An agent exits with 0 all the same, but if it did nothing it has failed. */
async function withRefusals(
  repository: Repository,
  session: Session,
  report: TaskReport,
  isPlain: boolean,
): Promise<TaskReport> {
  const refused = await refusalsOf(session, !isPlain);
  if (refused.length === 0) return report;
  const isSound =
    report.status !== 'succeeded' || (await (isPlain ? hasCheckoutChanged : hasOwnWork)(repository, session));
  if (isSound) return { ...report, refused };
  const error = new SpinneyError(
    'refused',
    `${report.name} changed nothing, and was refused ${describeRefusals(refused)}.`,
    `Allow what it needs in ${report.agent}'s own settings or in its "args", or start it where you can answer: spinney new`,
  );
  return { ...report, refused, status: 'failed', error: reportOf(error) };
}
