// Where a task starts: from the work of those that it needs.

import { uniq } from 'es-toolkit';
import { errorFrom, reportOf, SpinneyError } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { writeCommit } from '../../../git/commits.ts';
import { mergeTrees } from '../../../git/trees.ts';
import type { StartPoint } from '../../../worktree/create/start-point.ts';
import type { Repository } from '../../../worktree/repository.ts';
import { resolveConflicts } from '../../../worktree/resolve/resolve.ts';
import { startFromWorkOf } from '../../backlog/after.ts';
import type { CommitServices } from '../../branch/commit-work.ts';
import { chooseStart, startPointFor } from '../../create/plan.ts';
import { requireTrustedCode } from '../../project/trusted-code.ts';
import type { Caller } from '../../rpc/caller.ts';
import type { Uses } from '../../services.ts';
import { isBackAtWork, standingOf } from './standing.ts';
import { type SwarmRecord, type SwarmTask, taskNamed } from './swarm-list.ts';

export class StartPoints {
  /** Several tasks may ask for the same work at once, and it must be committed only once. */
  private readonly reading = new Map<SwarmTask, Promise<void>>();

  constructor(
    private readonly services: CommitServices & Uses<'sessions'>,
    private readonly record: SwarmRecord,
  ) {}

  /** Undefined if it starts like any task. */
  async startOf(caller: Caller, task: SwarmTask): Promise<StartPoint | undefined> {
    const { name, from, plain, command } = task.plan;
    const { repository } = caller;
    const given = await this.givenTo(caller, task);
    if (plain || given.length === 0) return undefined;
    const settings = await caller.settings();
    const own = from === undefined ? [] : [await startPointFor(repository, settings, from)];
    // That branch may have moved since the swarm was planned.
    const uses = own.map((start) => ({ ...start, setsUp: true, runsAgent: !command }));
    await requireTrustedCode(repository, settings, uses);
    let [combined, ...rest] = [...own, ...given];
    for (const next of rest) combined &&= await combine(repository, name, combined, next);
    return combined;
  }

  /** Sets what a task that has just succeeded leaves to build on: its work, or if it did none, what it was given. */
  async passOn(caller: Caller, task: SwarmTask): Promise<void> {
    const { start, plan } = task;
    const session = this.services.sessions.find(task.id);
    const read = async (): Promise<StartPoint[]> => {
      if (session && !plan.plain) return [await startFromWorkOf(this.services, caller, session)];
      return start ? [start] : this.givenTo(caller, task);
    };
    task.work = await read().catch(reportOf);
  }

  private async givenTo(caller: Caller, { plan }: SwarmTask): Promise<StartPoint[]> {
    const given: StartPoint[] = [];
    for (const name of plan.needs) {
      const need = taskNamed(this.record, name);
      if (need?.report?.status !== 'succeeded') continue;
      if (await this.wasDiscarded(caller, need)) {
        const message = `${plan.name} needs the work of ${name}, which was discarded.`;
        throw new SpinneyError('after-gone', message, "Run the swarm's file again, which does both.");
      }
      if (!need.work && isBackAtWork(this.services.sessions, need)) {
        const message = `${plan.name} needs the work of ${name}, which is at work again.`;
        throw new SpinneyError('running', message, "When that has finished, run the swarm's file again.");
      }
      if (!need.work && !this.reading.has(need)) this.reading.set(need, this.passOnLate(caller, need));
      await this.reading.get(need)?.finally(() => this.reading.delete(need));
      const { work = [] } = need;
      if (Array.isArray(work)) given.push(...work);
      else
        throw errorFrom({
          ...work,
          message: `The work of ${name} could not be committed to build on: ${work.message}`,
        });
    }
    return given;
  }

  private async wasDiscarded({ repository }: Caller, task: SwarmTask): Promise<boolean> {
    const { sessions } = this.services;
    if (!task.report?.files.length || sessions.find(task.id)) return false;
    return standingOf(sessions, await repository.store.everything(), task) === 'undone';
  }

  /** For a task of an earlier run. The user may have added to its work since, or merged it and gone on from there. */
  private async passOnLate(caller: Caller, task: SwarmTask): Promise<void> {
    const { start, report, plan } = task;
    if (plan.plain || this.services.sessions.find(task.id)) return this.passOn(caller, task);
    const hasLanded = !!report?.files.length;
    const parent = caller.session();
    const from = hasLanded ? (this.record.isForParent ? undefined : (start?.target ?? undefined)) : plan.from;
    const given = hasLanded ? undefined : await this.startOf(caller, task);
    task.work = [given ?? (await chooseStart(caller.repository, await caller.settings(), from, parent))];
  }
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
