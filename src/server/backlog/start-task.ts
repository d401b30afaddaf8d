import { errorFrom, SpinneyError } from '../../base/errors.ts';
import type { Queue } from '../../base/queue.ts';
import { isInHistory } from '../../git/refs.ts';
import type { Params } from '../../protocol/api.ts';
import { rollBackWorktree } from '../../worktree/create/create.ts';
import type { Repository } from '../../worktree/repository.ts';
import { fetchFirst } from '../create/fetch-first.ts';
import type { Launcher } from '../create/launcher.ts';
import { planSession, type SessionPlan } from '../create/plan.ts';
import { codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { type AfterServices, landedAlready, nameOf, progressOf, startFromWorkOf } from './after.ts';
import type { Landed, Predecessor, QueuedTask } from './records.ts';
import { afterIsGone } from './schedule.ts';

export type StartServices = AfterServices & { launcher: Launcher; fetches: Queue };

export function paramsOf({ name, params }: QueuedTask): Params<'new'> {
  return { ...params, name };
}

/** The same caller, for whom the project's target is this one. */
function aimedAt(caller: Caller, target: string | null): Caller {
  return target === null ? caller : { ...caller, settings: async () => ({ ...(await caller.settings()), target }) };
}

function nothingToStartFrom(task: QueuedTask, name: string, why: string): SpinneyError {
  return errorFrom(afterIsGone(task.name, name, why));
}

async function planFromLanded(
  sessions: Sessions,
  held: Caller,
  task: QueuedTask,
  name: string,
  { target, commit, collectedBy }: Landed,
): Promise<SessionPlan> {
  const parent = task.parent === null ? undefined : held.session();
  // A child starts from its parent's files, and only there is collected work to be found.
  const isWithParent =
    collectedBy === undefined ? parent?.worktree?.branch === target : parent?.record.worktreeId === collectedBy;
  if (collectedBy !== undefined && !isWithParent)
    throw nothingToStartFrom(task, name, 'its parent has collected that.');
  const isUsualStart = parent ? isWithParent : target === task.target;
  const from = isUsualStart ? undefined : (target ?? undefined);
  const plan = await planSession(sessions, held, { ...paramsOf(task), from });
  if (commit && !(await isInHistory(held.repository.git, commit, plan.place.start?.commit ?? '')))
    throw nothingToStartFrom(task, name, `${target ?? 'the target'} does not have that.`);
  return plan;
}

async function planAfter(
  services: StartServices,
  held: Caller,
  task: QueuedTask,
  after: Predecessor,
  isForced: boolean,
): Promise<SessionPlan | undefined> {
  const { sessions } = services;
  const { repository } = held;
  const name = nameOf(sessions, after);
  // A merge, a sync or a discard may be at work there.
  await repository.locks.claim(sessions.find(after.id)?.record.worktreeId);
  const progress = await repository.locks.unlocked(() => progressOf(services, after));
  if (progress.kind !== 'finished' && !isForced) return undefined;
  if (progress.kind === 'gone') throw nothingToStartFrom(task, name, progress.why);
  const session = sessions.find(after.id);
  const landed = session ? await repository.locks.unlocked(() => landedAlready(repository, session)) : after.landed;
  if (landed) return planFromLanded(sessions, held, task, name, landed);
  if (!session) {
    const hint = `Start that first with "spinney start ${name}", or go without it: spinney edit ${task.name} --no-after`;
    throw new SpinneyError('queued', `${task.name} starts from the work of ${name}, which is queued too.`, hint);
  }
  if (after.id === task.parent) return planSession(sessions, held, paramsOf(task));
  const { noSetup, command } = paramsOf(task);
  const use = { ...codeOf(session.requireWorktree('build on')), setsUp: !noSetup, runsAgent: !command };
  await requireTrustedCode(repository, await held.settings(), [use]);
  const givenStart = await repository.locks.unlocked(() => startFromWorkOf(services, held, session));
  return planSession(sessions, held, paramsOf(task), { givenStart });
}

/** Makes a queued task's session. Unless it `isForced`, it makes none if the session that it follows has gone back to work. */
export async function startTask(
  services: StartServices,
  given: Caller,
  task: QueuedTask,
  isForced: boolean,
): Promise<Session | undefined> {
  const { sessions, launcher, fetches } = services;
  const caller = aimedAt(given, task.target);
  const fetched = await fetchFirst(fetches, caller, paramsOf(task));
  return withLock(caller, async (held) => {
    const plan = task.after
      ? await planAfter(services, held, task, task.after, isForced)
      : await planSession(sessions, held, paramsOf(task), { fetched });
    if (!plan) return undefined;
    task.isStarting = true;
    await sessions.queued.save();
    return launcher.create(held, { ...plan, record: { ...plan.record, id: task.id } }, { size: paramsOf(task).size });
  });
}

/** Takes back what the last server had made for tasks whose sessions never came to be. Returns those tasks. */
export async function rollBackUnstarted(repository: Repository, sessions: Sessions): Promise<QueuedTask[]> {
  const cutOff = sessions.queued.all.filter(({ isStarting }) => isStarting);
  for (const task of cutOff) {
    const worktree = repository.store.worktrees.find(({ name }) => name === task.name);
    if (worktree && sessions.haveUsed(worktree.id) === 0) await rollBackWorktree(repository, worktree);
    task.isStarting = false;
  }
  return cutOff;
}
