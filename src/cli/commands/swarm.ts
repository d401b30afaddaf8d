import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { sortBy, uniq } from 'es-toolkit';
import { errnoOf, reportOf, SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import type { Fleet } from '../../client/fleet/fleet.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { PlannedTask, TaskReport } from '../../protocol/methods/tasks.ts';
import { waitingTask } from '../../protocol/task-reports.ts';
import { type CommandSpec, hostOption, type OnHost, option, parseCount } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printJson, printLines, printProgress } from '../output.ts';
import { mergeTasks } from '../swarm-merges.ts';
import { countStatuses, reportFailures, type Stoppable, stoppable, taskTable, withProgress } from '../tasks.ts';
import { splitLandings } from './merge.ts';

const DEFAULT_JOBS = 4;
const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text',
};

async function readSwarm(file: string): Promise<string> {
  const { decodeText } = await import('../../base/decode.ts');
  try {
    return decodeText(file === '-' ? await buffer(process.stdin) : await readFile(file));
  } catch (error) {
    const why = UNREADABLE[errnoOf(error) ?? ''] ?? (error as Error).message;
    throw new SpinneyError('bad-swarm', `${file} cannot be read: ${why}.`, 'Name a YAML or JSON file, saved as UTF-8.');
  }
}

export const swarm: CommandSpec<{ jobs: number; merge?: boolean; check?: boolean; stop?: boolean } & OnHost> = {
  usage: 'swarm [file]',
  summary: 'run the tasks in a YAML or JSON file in parallel',
  example: 'spinney swarm tasks.yaml --jobs 10 --merge',
  options: [
    option('-j, --jobs <count>', 'how many tasks run at once on each machine', parseCount).default(DEFAULT_JOBS),
    option('--merge', 'merge the tasks that succeed'),
    option('--check', 'validate the file and run nothing').conflicts('merge'),
    option('--stop', 'stop runs, swarms and races whose spinney command is no longer running').conflicts([
      'merge',
      'check',
    ]),
    hostOption('the host for tasks that do not name one'),
  ],
  async run(invocation, { operands: [path], options: { jobs, merge = false, check, stop, host } }) {
    if (stop && path === undefined) {
      const result = await invocation.call('stopTasks', { abandoned: true }, { host });
      const said = result.stopped > 0 ? `Stopped ${result.stopped}. All work is kept.` : 'Nothing was left running.';
      return invocation.report(result, said);
    }
    if (stop || path === undefined)
      throw new SpinneyError('usage', 'Give either a file of tasks or --stop.', 'As in: spinney swarm tasks.yaml');
    const params = { file: path === '-' ? 'stdin' : path, source: await readSwarm(path), jobs };
    const client = await invocation.connect();
    const placed = await placeSwarm(client, params, host);
    if (!check) return runSwarm(invocation, client, placed, merge);
    const plan = await checkShares(client, placed);
    invocation.report({ plan }, `${params.file} is in order: ${plural(plan.length, 'task')}.`);
  },
};

async function runSwarm(invocation: Invocation, client: Client, placed: Placed, merge: boolean): Promise<void> {
  const { json } = invocation;
  const { result: tasks, signalCode } = await withProgress(client, () => runShares(client, placed));
  process.exitCode = signalCode;
  if (!json) printLines(...taskTable(tasks));
  reportFailures(tasks, json);
  printProgress(countStatuses(tasks));

  const ready = tasks.filter(({ status, kept, files }) => status === 'succeeded' && kept && files.length > 0);
  const merges = merge && !signalCode && ready.length > 0;
  const landings = merges ? await mergeTasks(invocation, client, ready) : [];
  if (json) {
    const { merged, failed: unmerged } = splitLandings(landings);
    printJson({ tasks, ...(merge && { merged, unmerged }) });
  } else if (!merges && ready.length > 0) {
    printProgress(`To land the work: spinney merge ${ready.map(fullName).join(' ')}`);
  }
}

/** A swarm, and what each machine is asked to do of it. */
interface Placed {
  shares: Map<string | null, Params<'swarm'>>;
  /** Known beforehand only if some task may go to a host. */
  plan?: PlannedTask[];
}

async function placeSwarm(fleet: Fleet, params: Params<'swarm'>, fallback?: string): Promise<Placed> {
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
async function checkShares(client: Client, { shares, plan }: Placed): Promise<PlannedTask[]> {
  const checks = [...shares].map(([host, params]) => client.call('swarm', { ...params, check: true }, { host }));
  const checked = await Promise.all(checks);
  return plan ?? checked.flatMap((share) => share.plan);
}

/** Nothing starts unless every machine finds its share in order. After that, one that fails takes only its own tasks. */
async function runShares(client: Client, placed: Placed): Promise<Stoppable<TaskReport[]>> {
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
