import { sum } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { type Caller, callingAgent, onlyWarnings } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { EndedTask } from './headless-run.ts';
import { runRace } from './race.ts';
import type { Job } from './running-tasks.ts';
import { swarmsOf } from './swarm/swarms.ts';
import { runTask } from './task-runner.ts';

export const run: Handler<'run'> = async (services, request, params) => {
  const { runningTasks } = services;
  const { hasInput, isJoined, ...order } = params;
  if (!order.command && !order.prompt?.trim()) {
    const hint = 'Give an agent a prompt with --prompt TEXT, or a command after "--".';
    throw new SpinneyError('usage', 'There is nothing to run.', hint);
  }
  if (runningTasks.streamsOf(request))
    throw new SpinneyError('usage', 'This connection is running a task already.', 'Open another, or use "swarm".');
  const wiring = { hasInput, isJoined };
  const work = ({ signal, notes }: Job): Promise<EndedTask> =>
    runTask(services, request, order, { signal, key: notes.prefix, wiring });
  return (await runningTasks.run(request, { method: 'run', params }, work, wiring)).report;
};

export const taskInput: Handler<'taskInput'> = async ({ runningTasks }, request, params) => ({
  isOpen: (await runningTasks.streamsOf(request)?.write(params))?.isOpen ?? false,
});

export const taskRead: Handler<'taskRead'> = ({ runningTasks }, request, params) =>
  runningTasks.streamsOf(request)?.onRead(params);

export const stopTasks: Handler<'stopTasks'> = async (services, request, { abandoned, path }) => {
  const { runningTasks } = services;
  const swarms = swarmsOf(services);
  if (path !== undefined) return { stopped: await swarms.stop(request, ({ record }) => record.path === path) };
  if (!abandoned) return { stopped: await runningTasks.stop((other) => other.signal === request.signal) };
  const agent = callingAgent(request);
  // An agent may stop only what it started itself. Another command may have taken a swarm over.
  const isAbandoned = (other: Caller, method: string): boolean =>
    method !== 'swarm' && other.signal.aborted && (!agent || callingAgent(other) === agent);
  const counts = [runningTasks.stop(isAbandoned), swarms.stop(request, ({ isWatched }) => !isWatched)];
  return { stopped: sum(await Promise.all(counts)) };
};

export const swarm: Handler<'swarm'> = (services, request, params) =>
  services.runningTasks.run(request, { method: 'swarm', params }, async ({ signal, notes }) => {
    const swarms = swarmsOf(services);
    if (params.check) return { ...(await swarms.check(request, params)), tasks: [], landings: null };
    // If an earlier server took it on, its client has heard how the tasks stood.
    const noted = notes.part<{ id: string }>('swarm');
    const known = swarms.find(noted.get('id'));
    const followed = known ?? (await swarms.begin(request, params, (id) => noted.set('id', id)));
    return followed.follow(request, signal, !known);
  });

export const placeSwarm: Handler<'placeSwarm'> = async (_services, _request, { file, source, placement }) => ({
  plan: (await import('./swarm/plan.ts')).placeTasks(file, source, placement),
});

export const race: Handler<'race'> = (services, request, params) =>
  services.runningTasks.run(request, { method: 'race', params }, (job) =>
    runRace(services, onlyWarnings(request), params, job),
  );

export const races: Handler<'races'> = ({ races }, { subscriptions, emit, signal }) => {
  if (!subscriptions.has('races')) {
    const send = (): void => emit('races', { races: races.open });
    subscriptions.add('races');
    races.on('change', send);
    signal.addEventListener('abort', () => races.off('change', send));
  }
  return { races: races.open };
};
