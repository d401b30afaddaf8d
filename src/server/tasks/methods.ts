import { memoize } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { TaskStreams } from './running-tasks.ts';
import { Swarm } from './swarm/swarm.ts';

export const run: Handler<'run'> = async ({ runningTasks, tasks }, request, { hasInput, isJoined, ...order }) => {
  if (!order.command && !order.prompt?.trim()) {
    const hint = 'Give an agent a prompt with --prompt TEXT, or a command after "--".';
    throw new SpinneyError('usage', 'There is nothing to run.', hint);
  }
  if (runningTasks.streamsOf(request))
    throw new SpinneyError('usage', 'This connection is running a task already.', 'Open another, or use "swarm".');
  const streams = new TaskStreams(request, { hasInput, isJoined });
  return (await runningTasks.run(request, (signal) => tasks.run(request, order, { signal, streams }), streams)).report;
};

export const taskInput: Handler<'taskInput'> = async ({ runningTasks }, request, { base64, offset }) => {
  const bytes = base64 === undefined ? undefined : Buffer.from(base64, 'base64');
  return { isOpen: (await runningTasks.streamsOf(request)?.write(bytes, offset)) ?? false };
};

export const taskRead: Handler<'taskRead'> = ({ runningTasks }, request, params) => {
  runningTasks.streamsOf(request)?.onRead(params);
  return null;
};

export const stopTasks: Handler<'stopTasks'> = async ({ runningTasks }, request, { abandoned }) => {
  const agent = callingAgent(request);
  // An agent may stop only what it started itself.
  const isAbandoned = (other: Caller): boolean => other.signal.aborted && (!agent || callingAgent(other) === agent);
  const isOwn = (other: Caller): boolean => other.signal === request.signal;
  return { stopped: await runningTasks.stop(abandoned ? isAbandoned : isOwn) };
};

export const swarm: Handler<'swarm'> = (
  { sessions, runningTasks, tasks, committer },
  request,
  { file, source, jobs, check, share },
) =>
  runningTasks.run(request, async (signal) => {
    // Few servers ever need the YAML parser.
    const { planSwarm } = await import('./swarm/plan.ts');
    const plan = await planSwarm(sessions, request, file, source, share);
    if (check) return { plan, tasks: [] };
    return { plan, tasks: await new Swarm(sessions, tasks, committer, onlyWarnings(request), plan, signal).run(jobs) };
  });

export const placeSwarm: Handler<'placeSwarm'> = async (_services, _request, { file, source, placement }) => ({
  plan: (await import('./swarm/plan.ts')).placeTasks(file, source, placement),
});

export const race: Handler<'race'> = ({ runningTasks, raceRunner }, request, params) =>
  runningTasks.run(request, (signal) => raceRunner.run(onlyWarnings(request), params, signal));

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
