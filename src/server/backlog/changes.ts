// What callers do to the backlog.

import { omit, union } from 'es-toolkit';
import { whyPromptWaits } from '../../agents/launch.ts';
import type { AgentChoice } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { plural } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import type { DiscardResult, SessionInfo } from '../../protocol/sessions.ts';
import { nameObstacles } from '../../worktree/create/create.ts';
import { requireValidName, sameName } from '../../worktree/create/names.ts';
import type { Repository } from '../../worktree/repository.ts';
import { fetchFirst } from '../create/fetch-first.ts';
import { namesFor, placementOf, planSession } from '../create/plan.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Services, Uses } from '../services.ts';
import { chooseName, freeName, requireFreeName } from '../sessions/names.ts';
import { choosePredecessor } from './after.ts';
import { isUsersTerminal, notFromHere } from './environments.ts';
import { type DroppedTask, type QueuedTask, queuedTask } from './records.ts';
import { queuedRows } from './rows.ts';

/** How many of the other prompts a new task's name is told apart from. */
const MAX_COMPARED = 50;
/** It means another commit whenever the user commits or switches branch. */
const MOVES_WITH_CHECKOUT = /^(HEAD\b|@|FETCH_HEAD\b|ORIG_HEAD\b)/;

/** Its row as it stands after a change, or its session if it has started by then. */
export async function describeTask(
  { sessions, backlog, status }: Uses<'sessions' | 'backlog' | 'status'>,
  { repository }: Caller,
  { id }: QueuedTask,
  waitsForStart = true,
): Promise<SessionInfo> {
  await backlog.look();
  // Another look tells why a start has failed.
  if (waitsForStart && (await backlog.find(id))) await backlog.look();
  const row = queuedRows(sessions).find((each) => each.id === id);
  return row ?? status.describeNow(repository, sessions.find(id) ?? sessions.detached(sessions.requireRecord(id)));
}

async function targetOf({ project, git }: Repository, settings: Settings): Promise<string | null> {
  return project.hasGit ? projectTarget(git, settings.target) : null;
}

export function requireOneStart({
  from,
  branch,
  pr,
  plain,
}: Pick<Params<'new'>, 'from' | 'branch' | 'pr' | 'plain'>): void {
  const rivals = { '--no-worktree': plain || undefined, '--from': from, '--branch': branch, '--pr': pr };
  const [rival] = Object.entries(rivals).find(([, value]) => value !== undefined) ?? [];
  if (!rival) return;
  const message = 'A task that starts after a session gets a new worktree, from the work of that session.';
  throw new SpinneyError('usage', message, `Leave out --after or ${rival}.`);
}

/** Makes every check that `new` would, so that few starts fail with no one there to hear it. */
export async function enqueue(services: Services, caller: Caller, given: Params<'new'>): Promise<SessionInfo> {
  const { sessions, backlog, fetches } = services;
  if (given.in !== undefined || given.host !== undefined || given.reopen) {
    const message = "A queued task gets a new worktree, or runs in this machine's main checkout.";
    throw new SpinneyError('usage', message, "To build on a session's work, use --after.");
  }
  if (given.after !== undefined) requireOneStart(given);
  const after = given.after === undefined ? null : await choosePredecessor(services, given.after);
  const fetched = await fetchFirst(fetches, caller, given);
  const queued = await withLock(caller, async (held) => {
    const plan = await planSession(sessions, held, given, { isForLater: true, fetched });
    const { record, settings, place } = plan;
    if (given.agent === undefined && whyPromptWaits(record as AgentChoice, given.prompt)) {
      const hint = 'Name one with --agent. To see which were found: spinney doctor';
      throw new SpinneyError('no-agent', 'No agent would get the prompt, so the task was not queued.', hint);
    }
    const others = [...sessions.all.map((each) => each.record), ...sessions.queued.all.map((each) => each.params)];
    const prompts = others.flatMap(({ prompt }) => prompt ?? []).slice(-MAX_COMPARED);
    const names = namesFor(plan, prompts);
    const name = await chooseName(sessions, held.repository, given.name, names, placementOf(plan));
    const isPinned = MOVES_WITH_CHECKOUT.test(given.from ?? '');
    const params = {
      ...omit(given, ['id', 'name', 'queue', 'after', 'notice']),
      agent: given.command ? undefined : record.agent,
      from: isPinned ? place.start?.commit : given.from,
    };
    // Never the branch that `from` names, since whatever comes to be on a target is trusted.
    const target = isPinned ? place.start?.target : await targetOf(held.repository, settings);
    const task = queuedTask.parse({
      ...{ id: newId(), name, since: new Date().toISOString(), params, target, after },
      ...{ parent: record.parent, isSandboxed: caller.isSandboxed },
    });
    await backlog.environments.keep(task, caller);
    sessions.takeOver(name);
    await sessions.queued.add([task]).catch((error: unknown) => {
      backlog.environments.forget(task.id);
      throw error;
    });
    return task;
  });
  const paused = sessions.queued.all.filter((task) => backlog.isPaused(task)).length;
  const text = `This goes ahead of ${plural(paused, 'paused task')}. To continue the backlog: spinney start --resume`;
  if (paused > 0) caller.notify({ level: 'warning', text });
  return describeTask(services, caller, queued);
}

export async function dropTask(
  { sessions, log }: Uses<'sessions' | 'log'>,
  { repository }: Caller,
  task: QueuedTask,
): Promise<DiscardResult> {
  const { id, name } = task;
  const followers = sessions.queued.all.filter(({ after }) => after?.id === id).map((each) => each.name);
  await sessions.queued.drop(task, repository.asker);
  log.info(`dropped ${name}`);
  const note = followers.length > 0 ? `What was to start after it stays queued: ${followers.join(', ')}.` : null;
  return { name, undo: id, note };
}

export async function bringBack({ sessions }: Uses<'sessions'>, caller: Caller, entry: DroppedTask): Promise<void> {
  const was = entry.task.name;
  const name = freeName(sessions, was);
  await sessions.queued.bringBack(entry, name);
  if (name !== was) caller.notify({ level: 'warning', text: `The name ${was} is taken, so it is now ${name}.` });
}

export function requireOwnTask({ name, swarm }: QueuedTask, what: string): void {
  if (swarm === null) return;
  const message = `${name} belongs to a swarm, whose file sets ${what}.`;
  throw new SpinneyError('usage', message, `To leave it out of the swarm: spinney discard ${name}`);
}

/** Returns false if it has started meanwhile. */
export async function renameTask(services: Services, caller: Caller, task: QueuedTask, name: string): Promise<boolean> {
  const { sessions, backlog } = services;
  requireOwnTask(task, 'its name');
  requireValidName(name);
  const obstacleTo = task.params.plain ? undefined : await nameObstacles(caller.repository, await caller.settings());
  if (!sameName(name, task.name)) await requireFreeName(sessions, caller.repository, name, obstacleTo);
  if (!(await backlog.find(task.id))) return false;
  sessions.takeOver(name);
  Object.assign(task, { name, failure: null });
  await sessions.queued.save();
  return true;
}

/** A task keeps the environment that it was queued with, unless that has gone. */
export async function startNow({ sessions, backlog }: Services, caller: Caller, task: QueuedTask): Promise<void> {
  const isUser = await isUsersTerminal(caller);
  const isOrphan = task.parent !== null && !sessions.find(task.parent);
  const mayLend = isUser || (task.parent !== null && task.parent === caller.session()?.record.id);
  const needsEnvironment = task.swarm === null && (isOrphan || backlog.isPaused(task));
  if (needsEnvironment && !mayLend) throw notFromHere();
  // A merge into its parent must not become one into the target.
  if (isOrphan) Object.assign(task, { parent: null, isSandboxed: false, whenReady: null });
  if (needsEnvironment) await backlog.environments.keep(task, caller);
  else if (isUser) await backlog.environments.extendPath(task, caller);
  if (await backlog.find(task.id)) await backlog.startNow(task, caller);
}

/** Returns how many tasks were paused, or had failed to start. */
export async function resumeTasks({ sessions, backlog }: Services, caller: Caller): Promise<number> {
  const paused = sessions.queued.all.filter((task) => backlog.isPaused(task));
  const inSwarms = backlog.swarms?.pausedIds ?? [];
  const isUser = await isUsersTerminal(caller);
  if (paused.length + inSwarms.length > 0 && !isUser) throw notFromHere();
  if (isUser) await Promise.all(sessions.queued.all.map((task) => backlog.environments.extendPath(task, caller)));
  const own = paused.filter(({ swarm }) => swarm === null);
  await Promise.all(own.map((task) => backlog.environments.keep(task, caller)));
  if (inSwarms.length > 0) await backlog.swarms?.resume(caller);
  const unordered = own.filter(({ whenReady }) => whenReady?.state === 'gave-up').map(({ name }) => name);
  const text = `Merges that were to follow have been given up. To ask again: spinney merge ${unordered.join(' ')} --when-ready`;
  if (unordered.length > 0) caller.notify({ level: 'warning', text });
  const ids = [...own, ...backlog.retry()].map(({ id }) => id);
  await backlog.look();
  return union(ids, inSwarms).length;
}
