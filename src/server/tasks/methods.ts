import { memoize } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import type { PlannedTask } from '../../protocol/methods/tasks.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { EndedTask } from './headless-run.ts';
import { runRace } from './race.ts';
import type { Job } from './running-tasks.ts';
import { Swarm } from './swarm/swarm.ts';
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

export const stopTasks: Handler<'stopTasks'> = async ({ runningTasks }, request, { abandoned }) => {
  const agent = callingAgent(request);
  // An agent may stop only what it started itself.
  const isAbandoned = (other: Caller): boolean => other.signal.aborted && (!agent || callingAgent(other) === agent);
  const isOwn = (other: Caller): boolean => other.signal === request.signal;
  return { stopped: await runningTasks.stop(abandoned ? isAbandoned : isOwn) };
};

export const swarm: Handler<'swarm'> = (services, request, params) =>
  services.runningTasks.run(request, { method: 'swarm', params }, async (job) => {
    // Few servers ever need the YAML parser.
    const { planSwarm } = await import('./swarm/plan.ts');
    const plan = await job.notes
      .part<{ plan: PlannedTask[] }>('swarm')
      .once('plan', () => planSwarm(services.sessions, request, params));
    if (params.check) return { plan, tasks: [] };
    return { plan, tasks: await new Swarm(services, onlyWarnings(request), plan, job).run(params.jobs) };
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

/** For many tasks at once: only warnings, and each once. Fifty lines on where each starts would bury the progress. */
function onlyWarnings(caller: Caller): Caller {
  const warnOnce = memoize((text: string) => caller.notify({ level: 'warning', text }));
  return { ...caller, notify: ({ level, text }) => level === 'warning' && warnOnce(text) };
}
