import { sortBy, uniq } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import type { Fleet } from '../../client/fleet/fleet.ts';
import type { Params } from '../../protocol/api.ts';
import type { PlannedTask, TaskReport } from '../../protocol/tasks/methods.ts';
import { waitingTask } from '../../protocol/tasks/reports.ts';
import { stoppable } from './signals.ts';

/** A swarm, and what each machine is asked to do of it. */
interface Placed {
  shares: Map<string | null, Params<'swarm'>>;
  /** Known beforehand only if some task may go to a host. */
  plan?: PlannedTask[];
}

export async function placeSwarm(fleet: Fleet, params: Params<'swarm'>, fallback?: string): Promise<Placed> {
  const whole = { shares: new Map([[null, params]]) };
  const placement = { hosts: await fleet.hostNames(fallback), fallback: fallback ?? null };
  if (placement.hosts.length === 0) return whole;
  const { file, source } = params;
  const { plan } = await fleet.call('placeSwarm', { file, source, placement });
  const hosts = uniq(plan.map(({ host }) => host ?? null));
  if (hosts.every((host) => host === null)) return whole;
  return { plan, shares: new Map(hosts.map((here) => [here, { ...params, share: { ...placement, here } }])) };
}

/** Each machine checks its own tasks. */
export async function checkShares(client: Client, { shares, plan }: Placed): Promise<PlannedTask[]> {
  const checked = await Promise.all(
    [...shares].map(([host, params]) => client.call('swarm', { ...params, check: true }, { host })),
  );
  return plan ?? checked.flatMap((share) => share.plan);
}

/** Nothing starts unless every machine finds its share in order. After that, one that fails takes only its own tasks. */
export async function runShares(
  client: Client,
  placed: Placed,
): Promise<{ result: TaskReport[]; signalCode?: number }> {
  const { shares, plan = [] } = placed;
  if (shares.size > 1) await checkShares(client, placed);
  const latest = new Map<string, TaskReport>();
  client.on('taskProgress', (report) => latest.set(report.name, report));
  const run = async ([host, params]: [string | null, Params<'swarm'>]): Promise<TaskReport[]> => {
    try {
      return (await client.call('swarm', params, { host })).tasks;
    } catch (error) {
      if (shares.size === 1) throw error;
      return plan.filter((task) => (task.host ?? null) === host).map((task) => cutShort(task, latest, error));
    }
  };
  const placeOf = ({ name }: TaskReport): number => plan.findIndex((task) => task.name === name);
  const running = Promise.all([...shares].map(run)).then((all) => sortBy(all.flat(), [placeOf]));
  return stoppable(client, [...shares.keys()], running);
}

function cutShort({ name, host }: PlannedTask, latest: Map<string, TaskReport>, error: unknown): TaskReport {
  const report = latest.get(name) ?? { ...waitingTask(name), host };
  const hasEnded = report.status !== 'waiting' && report.status !== 'running';
  return hasEnded ? report : { ...report, status: 'failed', error: reportOf(error) };
}
