// queued-tasks.ts keeps the backlog. backlog.ts starts each task when schedule.ts finds that its turn has come.

import { isNull, isUndefined, omitBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { chooseProgram } from '../create/plan.ts';
import type { Handler, Uses } from '../services.ts';
import { choosePredecessor, nameOf, requireNoCircle } from './after.ts';
import { describeTask, requireOneStart, requireOwnTask, resumeTasks, startNow } from './changes.ts';
import { requireFit } from './queued-tasks.ts';
import type { QueuedTask } from './records.ts';

async function requireTask({ sessions, backlog }: Uses<'sessions' | 'backlog'>, nameOrId: string): Promise<QueuedTask> {
  const task = await backlog.find(nameOrId);
  if (task) return task;
  const { record, isRunning } = sessions.require(nameOrId);
  const { name } = record;
  const hint = isRunning ? `To prompt it: spinney send ${name} TEXT` : `To start it again: spinney resume ${name}`;
  throw new SpinneyError('not-queued', `${name} has started, so it is not in the backlog.`, hint);
}

export const queuedTask: Handler<'queuedTask'> = async (services, _, { session }) => {
  const { name, params, after } = await requireTask(services, session);
  const { prompt = null, agent = null, command = null, model = null, plan = false, from = null } = params;
  return { name, prompt, agent, command, model, plan, from, after: after && nameOf(services.sessions, after) };
};

export const editQueued: Handler<'editQueued'> = async (services, request, { session, after: follows, ...changes }) => {
  const { sessions, backlog } = services;
  const task = await requireTask(services, session);
  const given = omitBy(changes, isUndefined);
  const edited = (): QueuedTask['params'] => omitBy({ ...task.params, ...given }, isNull) as QueuedTask['params'];
  if (task.params.command && changes.agent !== undefined) {
    const hint = `Drop it with "spinney discard ${task.name}", and queue another.`;
    throw new SpinneyError('usage', `${task.name} runs a command, and no agent.`, hint);
  }
  if (changes.prompt?.trim() === '') {
    const hint = `To drop the task instead: spinney discard ${task.name}`;
    throw new SpinneyError('usage', `The new prompt is empty, so ${task.name} keeps its old one.`, hint);
  }
  if (follows !== undefined) requireOwnTask(task, 'what it needs');
  if (typeof follows === 'string') requireOneStart(task.params);
  // A task's program is looked for in its own environment, but it is the editor who may be in a sandbox.
  const { env } = backlog.environments.of(task) ?? request;
  if (request.isSandboxed || (changes.agent ?? changes.model ?? changes.plan) !== undefined)
    await chooseProgram({ ...request, env }, await request.settings(), { ...edited(), isHeadless: !!task.swarm });
  const after = typeof follows === 'string' ? await choosePredecessor(services, follows) : follows;

  await requireTask(services, task.id);
  if (after) requireNoCircle(sessions, task, after);
  requireFit(sessions.queued.all.map((each) => (each === task ? { ...task, params: edited() } : each)));
  Object.assign(task, { params: edited(), edits: task.edits + 1, failure: null }, after !== undefined && { after });
  await sessions.queued.save();
  return describeTask(services, request, task);
};

export const moveQueued: Handler<'moveQueued'> = async (services, request, { session, position }) => {
  const task = await requireTask(services, session);
  await services.sessions.queued.move(task, position);
  return describeTask(services, request, task);
};

export const startQueued: Handler<'startQueued'> = async (services, request, { session }) => {
  const task = await requireTask(services, session);
  await startNow(services, request, task);
  return describeTask(services, request, task);
};

export const resumeBacklog: Handler<'resumeBacklog'> = async (services, request) => ({
  resumed: await resumeTasks(services, request),
});
