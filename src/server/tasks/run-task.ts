import { reportOf } from '../../base/errors.ts';
import { waitingTask } from '../../protocol/task-reports.ts';
import { STOPPED_CODE, type TaskOrder, type TaskReport, TIMED_OUT_CODE } from '../../protocol/tasks.ts';
import { isOpaque } from '../../worktree/records.ts';
import { readDiff } from '../../worktree/review/diff.ts';
import type { StartPoint } from '../../worktree/start-point.ts';
import { createSession } from '../create-session.ts';
import { afterExit, endProcesses, lessWhatWasGiven } from '../lifecycle.ts';
import { until } from '../process/waiting.ts';
import { type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import type { Workspace } from '../workspace.ts';
import { Headless } from './headless.ts';
import { withRefusals } from './refused.ts';
import type { Relay } from './relay.ts';

export interface Circumstances {
  /** Stops it. */
  signal: AbortSignal;
  relay?: Relay;
  /** In place of the one that its order implies. */
  start?: StartPoint;
  onStart?(report: TaskReport): void;
}

export interface Ended {
  report: TaskReport;
  /** Where its worktree started. */
  start?: StartPoint;
}

export function unstartedTask(name: string, error: unknown): TaskReport {
  return { ...waitingTask(name), status: 'failed', error: reportOf(error) };
}

/** Runs a session to its end, with no one at its keyboard. Rejects if it cannot be started. */
export async function runTask(
  request: Request,
  { timeoutSeconds, ...params }: TaskOrder,
  { signal, relay, start, onStart }: Circumstances,
): Promise<Ended> {
  const { workspace } = request;
  const task = new Headless(request, relay, start);
  try {
    const session = await withLock({ ...request, repository: { ...request.repository, signal } }, async (held) =>
      signal.aborted ? undefined : createSession(held, params, true, task),
    ).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (!session) return { report: { ...waitingTask(params.name ?? ''), status: 'stopped', exitCode: STOPPED_CODE } };
    const { id, name, agent } = session.record;
    const running: TaskReport = { ...waitingTask(name), id, agent, status: 'running' };
    onStart?.(running);
    const startedAt = performance.now();
    const ending = await untilOver(workspace, session, signal, timeoutSeconds);
    const seconds = Math.round(performance.now() - startedAt) / 1000;
    await task.finish();
    // The folder that a plain task shares holds its parent's work.
    const work = params.plain ? { kept: workspace.sessions.isOpen(session) } : await workOf(request, session);
    const error = ending.status === 'failed' ? task.failure : null;
    const ran = { ...running, ...ending, ...work, seconds, ...task.takeOutput(), error };
    const report = await withRefusals(request, session, ran, !!params.plain).catch((thrown: unknown) => {
      workspace.log.error(`reading the transcript of ${name}`, thrown);
      return ran;
    });
    return { report, start: task.start };
  } finally {
    await task.finish();
  }
}

/** Resolves once what becomes of its worktree is settled too. */
async function untilOver(
  workspace: Workspace,
  session: Session,
  stop: AbortSignal,
  timeoutSeconds?: number,
): Promise<Pick<TaskReport, 'status' | 'exitCode'>> {
  const { sessions, log } = workspace;
  const isOver = (): boolean => !session.isRunning;
  await until(sessions, 'change', isOver, { signal: stop, timeoutMs: timeoutSeconds && timeoutSeconds * 1000 });

  // One that has just ended by itself keeps its own exit code.
  const isCutShort = session.isRunning && session.isAlive;
  const isLate = isCutShort && !stop.aborted;
  if (isCutShort) {
    await endProcesses(workspace, session);
    await afterExit(workspace, session, isLate ? TIMED_OUT_CODE : null).catch((error) => log.error('task', error));
  }
  await until(sessions, 'change', isOver);
  const { exitCode } = session.record;
  if (isLate) return { status: 'timed-out', exitCode: TIMED_OUT_CODE };
  if (exitCode === null) return { status: 'stopped', exitCode: STOPPED_CODE };
  return { status: exitCode === 0 ? 'succeeded' : 'failed', exitCode };
}

async function workOf({ workspace, repository }: Request, session: Session): Promise<Partial<TaskReport>> {
  const { worktree } = session;
  const kept = workspace.sessions.isOpen(session);
  if (!worktree || !kept) return { kept };
  const place = { kept, path: worktree.path, branch: worktree.branch || null };
  if (isOpaque(worktree)) return place;
  try {
    const { files, added, removed } = await readDiff(repository, lessWhatWasGiven(worktree, session), { stat: true });
    return { ...place, files: files.map(({ path }) => path), added, removed };
  } catch (error) {
    // The task may have damaged its worktree, and its exit code and output still count.
    workspace.log.error(`reading the changes of ${worktree.name}`, error);
    return place;
  }
}
