import { SpinneyError } from '../../base/errors.ts';
import { callingAgent } from '../lineage.ts';
import type { Handler, Request } from '../request.ts';
import { quietly } from '../tasks/quietly.ts';
import { runRace } from '../tasks/race.ts';
import { Relay } from '../tasks/relay.ts';
import { runTask } from '../tasks/run-task.ts';
import { Swarm } from '../tasks/swarm.ts';

export const run: Handler<'run'> = async (request, { hasInput, isJoined, ...order }) => {
  const { errands } = request.workspace;
  if (!order.command && !order.prompt?.trim()) {
    const hint = 'Give an agent a prompt with --prompt TEXT, or a command after "--".';
    throw new SpinneyError('usage', 'There is nothing to run.', hint);
  }
  if (errands.relayOf(request))
    throw new SpinneyError('usage', 'This connection is running a task already.', 'Open another, or use "swarm".');
  const relay = new Relay(request, { hasInput, isJoined });
  return (await errands.run(request, (signal) => runTask(request, order, { signal, relay }), relay)).report;
};

export const taskInput: Handler<'taskInput'> = async (request, { base64, offset }) => {
  const bytes = base64 === undefined ? undefined : Buffer.from(base64, 'base64');
  return { isOpen: (await request.workspace.errands.relayOf(request)?.write(bytes, offset)) ?? false };
};

export const taskRead: Handler<'taskRead'> = (request, params) => {
  request.workspace.errands.relayOf(request)?.onRead(params);
  return null;
};

export const stopTasks: Handler<'stopTasks'> = async (request, { abandoned }) => {
  const agent = callingAgent(request);
  // An agent may stop only what it started itself.
  const isAbandoned = (other: Request): boolean => other.signal.aborted && (!agent || callingAgent(other) === agent);
  const isOwn = (other: Request): boolean => other.signal === request.signal;
  return { stopped: await request.workspace.errands.stop(abandoned ? isAbandoned : isOwn) };
};

export const swarm: Handler<'swarm'> = (request, { file, source, jobs, check, share }) =>
  request.workspace.errands.run(request, async (signal) => {
    // Few servers ever need the YAML parser.
    const { planSwarm } = await import('../tasks/plan-swarm.ts');
    const plan = await planSwarm(request, file, source, share);
    return { plan, tasks: check ? [] : await new Swarm(quietly(request), plan, signal).run(jobs) };
  });

export const placeSwarm: Handler<'placeSwarm'> = async (_, { file, source, placement }) => ({
  plan: (await import('../tasks/plan-swarm.ts')).placeTasks(file, source, placement),
});

export const race: Handler<'race'> = (request, params) =>
  request.workspace.errands.run(request, (signal) => runRace(quietly(request), params, signal));

const following = new WeakSet<Request>();

export const races: Handler<'races'> = (request) => {
  const book = request.workspace.races;
  if (!following.has(request)) {
    const send = (): void => request.emit('races', { races: book.open });
    following.add(request);
    book.on('change', send);
    request.signal.addEventListener('abort', () => book.off('change', send));
  }
  return { races: book.open };
};
