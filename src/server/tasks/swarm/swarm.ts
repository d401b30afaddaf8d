import { uniq } from 'es-toolkit';
import { type ErrorReport, errorFrom, reportOf, SpinneyError } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { writeCommit } from '../../../git/commits.ts';
import { mergeTrees } from '../../../git/trees.ts';
import type { PlannedTask, TaskReport } from '../../../protocol/methods/tasks.ts';
import { waitingTask } from '../../../protocol/task-reports.ts';
import type { StartPoint } from '../../../worktree/create/start-point.ts';
import type { Repository } from '../../../worktree/repository.ts';
import { resolveConflicts } from '../../../worktree/resolve/resolve.ts';
import { type CommitServices, commitWork } from '../../branch/commit-work.ts';
import { messageWriter } from '../../branch/messages.ts';
import { roomLeft, startPointFor } from '../../create/plan.ts';
import type { Notes } from '../../panes/notes.ts';
import { requireTrustedCode } from '../../project/trusted-code.ts';
import { type Caller, cancelledBy } from '../../rpc/caller.ts';
import type { EndedTask } from '../headless-run.ts';
import type { Job } from '../running-tasks.ts';
import { hasBegun, runTask, type TaskServices, unstartedTask } from '../task-runner.ts';

interface Outcome {
  report: TaskReport;
  /** For a task that others need: what it leaves to build on, or why that could not be committed. */
  work?: StartPoint[] | ErrorReport;
}

/** Runs a checked plan: each task once those that it needs have succeeded, and there is room. */
export class Swarm {
  private readonly reports = new Map<string, TaskReport>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly hasParent: boolean;

  constructor(
    private readonly services: TaskServices & CommitServices,
    private readonly caller: Caller,
    private readonly plan: PlannedTask[],
    private readonly job: Job,
  ) {
    this.hasParent = caller.session() !== undefined;
  }

  async run(jobs: number): Promise<TaskReport[]> {
    let settings = await this.caller.settings();
    const waiting = new Set<PlannedTask>();
    for (const task of this.plan) {
      const { name } = task;
      const done = this.notesOf(name).get('outcome')?.report;
      // Its client has heard of what an earlier server did.
      if (done) this.reports.set(name, done);
      else if (hasBegun(this.services, this.keyOf(name))) this.takeUp(task);
      else {
        this.report(waitingTask(name));
        waiting.add(task);
      }
    }
    for (;;) {
      // Those that have no session yet will soon count too.
      const starting = [...this.running.keys()].filter((name) => this.statusOf(name) === 'waiting').length;
      let room = Math.min(jobs - this.running.size, roomLeft(this.services.sessions, settings) - starting);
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

  private notesOf(name: string): Notes<{ outcome: Outcome }> {
    return this.job.notes.part('tasks').part(name);
  }

  private keyOf(name: string): string {
    return this.notesOf(name).part('run').prefix;
  }

  private takeUp(task: PlannedTask): void {
    this.reports.set(task.name, { ...waitingTask(task.name), status: 'running' });
    this.running.set(task.name, this.perform(task));
  }

  /** The user may have merged or discarded one while the others ran, and then there is nothing left to land. */
  private asItIsNow(report: TaskReport): TaskReport {
    const isGone = report.kept && !this.services.sessions.find(report.id ?? '');
    return isGone ? { ...report, kept: false, path: null, branch: null } : report;
  }

  private statusOf(name: string): TaskReport['status'] | undefined {
    return this.reports.get(name)?.status;
  }

  private reasonToSkip({ name, needs }: PlannedTask): SpinneyError | undefined {
    const skip = (why: string): SpinneyError =>
      new SpinneyError('skipped', `${name} was not started: ${why}.`, 'To run it, put it in another swarm.');
    if (this.job.signal.aborted) return skip('the swarm was stopped');
    if (this.hasParent && !this.caller.session()) return skip('the session that started the swarm is gone');
    const failed = needs.find((need) => !['waiting', 'running', 'succeeded'].includes(this.statusOf(need) ?? ''));
    return failed === undefined ? undefined : skip(`it needs ${failed}, which did not succeed`);
  }

  private async perform(task: PlannedTask): Promise<void> {
    const { name } = task;
    const outcome = await this.attempt(task).catch((error: unknown): Outcome => {
      const { id = null, agent = null } = this.reports.get(name) ?? {};
      return { report: { ...unstartedTask(name, error), id, agent } };
    });
    void this.notesOf(name).set('outcome', outcome);
    this.notesOf(name).part('run').forget();
    this.report(outcome.report);
    this.running.delete(name);
  }

  private async attempt(task: PlannedTask): Promise<Outcome> {
    const { services, caller, job } = this;
    const { needs, host: _, ...order } = task;
    const key = this.keyOf(task.name);
    const given = needs.flatMap((need) => {
      const work = this.notesOf(need).get('outcome')?.work ?? [];
      if (Array.isArray(work)) return work;
      throw errorFrom({ ...work, message: `The work of ${need} could not be committed to build on: ${work.message}` });
    });
    const isTakenUp = hasBegun(services, key);
    const start = isTakenUp ? undefined : await this.startOf(task, given);
    const onStart = isTakenUp ? (report: TaskReport) => void this.reports.set(report.name, report) : this.report;
    const ended = await runTask(services, caller, order, { signal: job.signal, key, start, onStart });
    const { report } = ended;
    const isNeeded = report.status === 'succeeded' && this.plan.some((other) => other.needs.includes(task.name));
    return { report, work: isNeeded ? await this.workLeftBy(ended, given).catch(reportOf) : undefined };
  }

  private async startOf(task: PlannedTask, given: StartPoint[]): Promise<StartPoint | undefined> {
    const { name, from, plain, command } = task;
    const { repository } = this.caller;
    if (plain || given.length === 0) return undefined;
    const settings = await this.caller.settings();
    const own = from === undefined ? [] : [await startPointFor(repository, settings, from)];
    // That branch may have moved since the swarm was planned.
    const uses = own.map((start) => ({ ...start, setsUp: true, runsAgent: !command }));
    await requireTrustedCode(repository, settings, uses);
    let [combined, ...rest] = [...own, ...given];
    for (const next of rest) combined &&= await combine(repository, name, combined, next);
    return combined;
  }

  /**
   * What a task leaves for those that need it: its work, or if it did none, what it was given. Uncommitted files are
   * committed on its own branch. As a commit of theirs alone, the same changes would later conflict with its own merge.
   */
  private async workLeftBy({ report, start }: EndedTask, given: StartPoint[]): Promise<StartPoint[]> {
    if (!start) return given;
    if (!report.kept) return [start];
    const caller = cancelledBy(this.caller, this.job.signal);
    const { project, git } = caller.repository;
    const session = this.services.sessions.require(report.id ?? report.name);
    const worktree = await session.requireGitWorktree(project, 'build on');
    const message = messageWriter(caller)(session).forUncommitted;
    // The next task may need even what is too large to review. As a commit it is shown.
    await commitWork(this.services, caller, worktree, { message, withLarge: true });
    const commit = await git.at(worktree.path).idOf('HEAD');
    const { target, inherited, bases, localWas, targetRemote } = worktree;
    return [{ commit, target, source: report.name, isExact: true, inherited, bases, localWas, targetRemote }];
  }

  private readonly report = (report: TaskReport): void => {
    this.reports.set(report.name, report);
    this.caller.emit('taskProgress', report);
  };
}

/** One start point that holds both. Its target is ours. */
async function combine(
  repository: Repository,
  name: string,
  ours: StartPoint,
  theirs: StartPoint,
): Promise<StartPoint> {
  const { git } = repository;
  if (theirs.commit === ours.commit || (await git.isAncestor(theirs.commit, ours.commit))) return ours;
  const inherited =
    (ours.inherited ?? theirs.inherited) && uniq([ours, theirs].flatMap((each) => each.inherited ?? []));
  const bases = uniq([ours, theirs].flatMap((each) => each.bases ?? []));
  const source = `${ours.source} + ${theirs.source}`;
  const joined = { ...ours, bases, difference: undefined, source, isExact: true, inherited };
  if (await git.isAncestor(ours.commit, theirs.commit))
    return { ...joined, source: theirs.source, commit: theirs.commit };
  const merged = await mergeTrees(git, ours.commit, theirs.commit);
  const origins = [ours, theirs].map(({ commit, source }) => ({ commit, source }));
  const { tree, conflicts, failures } = await resolveConflicts(repository, merged, { origins });
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `${name} cannot start: ${theirs.source} conflicts with ${ours.source} in ${plural(conflicts.length, 'file')}.`,
      [...failures, 'Have one of them need the other, or merge one and run "spinney sync" on the other.'].join(' '),
      conflicts,
    );
  }
  const message = `Merge ${source} for ${name}`;
  return { ...joined, commit: await writeCommit(git, { tree, parents: [ours.commit, theirs.commit], message }) };
}
