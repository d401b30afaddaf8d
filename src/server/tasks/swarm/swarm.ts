import { uniq } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { writeCommit } from '../../../git/commits.ts';
import type { Git } from '../../../git/git.ts';
import { mergeTrees } from '../../../git/trees.ts';
import type { PlannedTask, TaskReport } from '../../../protocol/tasks/methods.ts';
import { waitingTask } from '../../../protocol/tasks/reports.ts';
import type { StartPoint } from '../../../worktree/create/start-point.ts';
import { describeUncommitted } from '../../../worktree/merge/messages.ts';
import type { WorkCommitter } from '../../branch/commit-work.ts';
import { roomLeft, startPointFor } from '../../create/plan.ts';
import { requireTrustedCode } from '../../project/trusted-code.ts';
import { type Caller, cancelledBy } from '../../rpc/caller.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import { type EndedTask, type TaskRunner, unstartedTask } from '../task-runner.ts';

/** Runs a checked plan: each task once those that it needs have succeeded, and there is room. */
export class Swarm {
  private readonly reports = new Map<string, TaskReport>();
  /** What each needed task leaves to build on. It rejects if that could not be committed. */
  private readonly work = new Map<string, Promise<StartPoint[]>>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly hasParent: boolean;

  constructor(
    private readonly sessions: Sessions,
    private readonly tasks: TaskRunner,
    private readonly committer: WorkCommitter,
    private readonly caller: Caller,
    private readonly plan: PlannedTask[],
    private readonly signal: AbortSignal,
  ) {
    this.hasParent = caller.session() !== undefined;
  }

  async run(jobs: number): Promise<TaskReport[]> {
    let settings = await this.caller.settings();
    for (const { name } of this.plan) this.report(waitingTask(name));
    const waiting = new Set(this.plan);
    for (;;) {
      // Those that have no session yet will soon count too.
      const starting = [...this.running.keys()].filter((name) => this.statusOf(name) === 'waiting').length;
      let room = Math.min(jobs - this.running.size, roomLeft(this.sessions, settings) - starting);
      // With none of our own to wait for, a refusal is better than waiting on the user's sessions.
      if (this.running.size === 0) room = Math.max(1, room);
      for (const task of waiting) {
        const { name, needs } = task;
        const reason = this.reasonToSkip(task);
        const isReady = needs.every((need) => this.statusOf(need) === 'succeeded' && !this.running.has(need));
        if (reason) this.report({ ...unstartedTask(name, reason), status: 'skipped' });
        else if (isReady && room-- > 0) this.running.set(name, this.perform(task));
        else continue;
        waiting.delete(task);
      }
      if (this.running.size === 0) return [...this.reports.values()].map((report) => this.asItIsNow(report));
      await Promise.race(this.running.values());
      // A file that is being edited must not end the swarm.
      settings = await this.caller.settings().catch(() => settings);
    }
  }

  /** The user may have merged or discarded one while the others ran, and then there is nothing left to land. */
  private asItIsNow(report: TaskReport): TaskReport {
    const isGone = report.kept && !this.sessions.find(report.id ?? '');
    return isGone ? { ...report, kept: false, path: null, branch: null } : report;
  }

  private statusOf(name: string): TaskReport['status'] | undefined {
    return this.reports.get(name)?.status;
  }

  private reasonToSkip({ name, needs }: PlannedTask): SpinneyError | undefined {
    const skip = (why: string): SpinneyError =>
      new SpinneyError('skipped', `${name} was not started: ${why}.`, 'To run it, put it in another swarm.');
    if (this.signal.aborted) return skip('the swarm was stopped');
    if (this.hasParent && !this.caller.session()) return skip('the session that started the swarm is gone');
    const failed = needs.find((need) => !['waiting', 'running', 'succeeded'].includes(this.statusOf(need) ?? ''));
    return failed === undefined ? undefined : skip(`it needs ${failed}, which did not succeed`);
  }

  private async perform(task: PlannedTask): Promise<void> {
    const { caller, signal } = this;
    const { needs, host: _, ...order } = task;
    try {
      const given = (await Promise.all(needs.map((need) => this.work.get(need) ?? []))).flat();
      const start = await this.startOf(task, given);
      const ended = await this.tasks.run(caller, order, { signal, start, onStart: (report) => this.report(report) });
      if (ended.report.status === 'succeeded' && this.plan.some((other) => other.needs.includes(task.name))) {
        const work = workToBuildOn(this.sessions, this.committer, cancelledBy(caller, signal), ended).then(
          (own) => (own ? [own] : given),
          (error: unknown) => Promise.reject(notCommitted(task.name, error)),
        );
        this.work.set(task.name, work);
        await work.catch(() => {});
      }
      this.report(ended.report);
    } catch (error) {
      const { id = null, agent = null } = this.reports.get(task.name) ?? {};
      this.report({ ...unstartedTask(task.name, error), id, agent });
    }
    this.running.delete(task.name);
  }

  private async startOf(
    { name, from, plain, command }: PlannedTask,
    given: StartPoint[],
  ): Promise<StartPoint | undefined> {
    const { repository } = this.caller;
    if (plain || given.length === 0) return undefined;
    const settings = await this.caller.settings();
    const own = from === undefined ? [] : [await startPointFor(repository, settings, from)];
    // That branch may have moved since the swarm was planned.
    const uses = own.map((start) => ({ ...start, setsUp: true, runsAgent: !command }));
    await requireTrustedCode(repository, settings, uses);
    return combineStarts(repository.git, name, [...own, ...given]);
  }

  private report(report: TaskReport): void {
    this.reports.set(report.name, report);
    this.caller.emit('taskProgress', report);
  }
}

function notCommitted(name: string, error: unknown): SpinneyError {
  const { code, message, hint, details } = reportOf(error);
  return new SpinneyError(code, `The work of ${name} could not be committed to build on: ${message}`, hint, details);
}

/**
 * What a task leaves for those that need it: its work, or if it did none, what it was given. Uncommitted files are
 * committed on its own branch. As a commit of theirs alone, the same changes would later conflict with its own merge.
 */
export async function workToBuildOn(
  sessions: Sessions,
  committer: WorkCommitter,
  caller: Caller,
  { report, start }: EndedTask,
): Promise<StartPoint | undefined> {
  if (!report.kept || !start) return start;
  const { repository } = caller;
  const session = sessions.require(report.id ?? report.name);
  const worktree = await session.requireGitWorktree(repository.project, 'build on');
  const message = describeUncommitted(worktree.name, session.record.prompt ?? undefined);
  // The next task may need even what is too large to review. As a commit it is shown.
  await committer.commit(caller, worktree, { message, withLarge: true });
  const commit = await repository.git.at(worktree.path).idOf('HEAD');
  const { target, inherited, bases, localWas, targetRemote } = worktree;
  return { commit, target, source: report.name, isExact: true, inherited, bases, localWas, targetRemote };
}

/** One start point that holds all of these. Its target is the first one's. */
export async function combineStarts(
  git: Git,
  name: string,
  [first, ...rest]: StartPoint[],
): Promise<StartPoint | undefined> {
  let combined = first;
  for (const next of rest) combined &&= await join(git, name, combined, next);
  return combined;
}

async function join(git: Git, name: string, ours: StartPoint, theirs: StartPoint): Promise<StartPoint> {
  if (theirs.commit === ours.commit || (await git.isAncestor(theirs.commit, ours.commit))) return ours;
  const inherited =
    (ours.inherited ?? theirs.inherited) && uniq([ours, theirs].flatMap((each) => each.inherited ?? []));
  const bases = uniq([ours, theirs].flatMap((each) => each.bases ?? []));
  const joined = {
    ...ours,
    bases,
    difference: undefined,
    source: `${ours.source} + ${theirs.source}`,
    isExact: true,
    inherited,
  };
  if (await git.isAncestor(ours.commit, theirs.commit))
    return { ...joined, source: theirs.source, commit: theirs.commit };
  const { tree, conflicts } = await mergeTrees(git, ours.commit, theirs.commit);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `${name} cannot start: ${theirs.source} conflicts with ${ours.source} in ${plural(conflicts.length, 'file')}.`,
      'Have one of them need the other, or merge one and run "spinney sync" on the other.',
      conflicts,
    );
  }
  const message = `Merge ${joined.source} for ${name}`;
  return { ...joined, commit: await writeCommit(git, { tree, parents: [ours.commit, theirs.commit], message }) };
}
