import { readFile, realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { sortBy, sumBy, uniq } from 'es-toolkit';
import { errnoOf, reportOf, SpinneyError } from '../../base/errors.ts';
import { DEFAULT_JOBS } from '../../base/limits.ts';
import { plural } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import type { Fleet } from '../../client/fleet/fleet.ts';
import type { Params } from '../../protocol/api.ts';
import { summariseQueue } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { QueueItem } from '../../protocol/methods/landing.ts';
import type { PlannedTask, SwarmResult, TaskReport } from '../../protocol/methods/tasks.ts';
import { countStatuses, waitingTask } from '../../protocol/task-reports.ts';
import { type CommandSpec, hostOption, type OnHost, option, parseCount } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { noteFailure, printJson, printLines, printProgress } from '../output.ts';
import { reportFailures, type Stoppable, stoppable, taskTable, withProgress } from '../tasks.ts';
import { NAMES_HEAD, noteMainCheckout, prepareStart, refuseMainCheckout, usersWorktree } from '../users-worktree.ts';
import { progressPrinter, splitLandings } from './merge.ts';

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

/** What a file is known by when it is run again. A pipe, as from `<(…)`, is like stdin. */
async function pathOf(file: string): Promise<string | undefined> {
  if (file === '-' || (await stat(file).catch(() => undefined))?.isFile() === false) return undefined;
  return realpath(file).catch(() => resolve(file));
}

interface Options extends OnHost {
  jobs?: number;
  merge?: boolean;
  fresh?: boolean;
  check?: boolean;
  stop?: boolean;
}

export const swarm: CommandSpec<Options> = {
  usage: 'swarm [file]',
  summary: 'run the tasks in a YAML or JSON file in parallel, or continue them',
  example: 'spinney swarm tasks.yaml --jobs 10 --merge',
  options: [
    option('-j, --jobs <count>', `how many tasks run at once on each machine (default: ${DEFAULT_JOBS})`, parseCount),
    option('--merge', 'merge the tasks that succeed'),
    option('--fresh', 'run every task, even those that this file has done before'),
    option('--check', 'validate the file and run nothing').conflicts('merge'),
    option('--stop', "stop the file's swarm, or else every run, swarm and race whose command has gone").conflicts([
      'merge',
      'fresh',
      'check',
    ]),
    hostOption('the host for tasks that do not name one'),
  ],
  async run(invocation, { operands: [file], options: { jobs, merge, fresh, check, stop, host } }) {
    if (stop) return stopSwarms(invocation, file, host);
    if (file === undefined)
      throw new SpinneyError('usage', 'Give either a file of tasks or --stop.', 'As in: spinney swarm tasks.yaml');
    const [path, source] = [await pathOf(file), await readSwarm(file)];
    const params = { file: file === '-' ? 'stdin' : file, path, source, jobs, merge, fresh };
    const client = await invocation.connect();
    const placed = await placeSwarm(client, params, host);
    if (!check && (await usersWorktree(invocation))) await prepareTasks(invocation, client, placed);
    if (!check) return runSwarm(invocation, client, placed, params);
    const checked = await checkShares(client, placed);
    const plan = placed.plan ?? checked.flatMap((share) => share.plan);
    invocation.report({ plan }, `${params.file} is in order: ${plural(plan.length, 'task')}.`);
  },
};

/** For a swarm that is started in one of the user's own worktrees. */
async function prepareTasks(invocation: Invocation, client: Client, placed: Placed): Promise<void> {
  const plan = placed.plan ?? (await checkShares(client, placed)).flatMap((share) => share.plan);
  const local = plan.filter(({ host }) => !host);
  const plain = local.find((task) => task.plain);
  if (plain) await refuseMainCheckout(invocation, `The task ${plain.name}`);
  const fromHead = local.find(({ from }) => from && NAMES_HEAD.test(from));
  if (fromHead) await noteMainCheckout(invocation, (root) => `${fromHead.name} starts from the HEAD of ${root}.`);
  await prepareStart(invocation, { isStartChosen: local.every(({ from }) => from) });
}

async function stopSwarms(invocation: Invocation, file?: string, host?: string): Promise<void> {
  const path = file && (await pathOf(file));
  if (file !== undefined && !path)
    throw new SpinneyError('usage', 'Only a saved file can name a swarm.', 'Leave it out: spinney swarm --stop');
  const client = await invocation.connect();
  const hostsOf = async (file: string): Promise<(string | null)[]> => [
    ...(await placeSwarm(client, { file, source: await readSwarm(file) }, host)).shares.keys(),
  ];
  // A file that has since been deleted or spoilt still names its swarm.
  const hosts = file ? await hostsOf(file).catch(() => [host]) : [host];
  const calls = hosts.map((each) => client.call('stopTasks', path ? { path } : { abandoned: true }, { host: each }));
  const stopped = sumBy(await Promise.all(calls), (result) => result.stopped);
  const said = file
    ? [`${file} is not running.`, `Stopped ${file}. All work is kept, and running it again continues it.`]
    : ['Nothing was left running.', `Stopped ${stopped}. All work is kept.`];
  invocation.report({ stopped }, said[Math.sign(stopped)] ?? '');
}

async function runSwarm(
  invocation: Invocation,
  client: Client,
  placed: Placed,
  { merge, fresh }: Params<'swarm'>,
): Promise<void> {
  const { json } = invocation;
  const printStep = progressPrinter(printProgress);
  // How each ended is told below, after the tasks.
  client.on('mergeProgress', (item) => item.step && printStep(item));
  const { result, signalCode } = await withProgress(client, () => runShares(client, placed));
  const { tasks, landings } = result;
  process.exitCode = signalCode;
  if (!json) printLines(...taskTable(tasks));
  reportFailures(tasks, json);
  printProgress(countStatuses(tasks));
  reportLandings(landings ?? [], json);

  const isReady = (task: TaskReport): boolean =>
    task.status === 'succeeded' && task.kept && !landings?.some(({ session }) => session === task.id);
  const ready = tasks.filter((task) => isReady(task) && task.files.length > 0);
  const { merged, failed: unmerged } = splitLandings(landings ?? []);
  if (json) printJson({ tasks, ...((merge || landings) && { merged, unmerged }) });
  else if (ready.length > 0) printProgress(`To land the work: spinney merge ${ready.map(fullName).join(' ')}`);
  if (!json && tasks.some(({ status }) => status !== 'succeeded'))
    printProgress(`To continue with the tasks that did not succeed, ${runAgain(fresh)}.`);
}

function reportLandings(landings: QueueItem[], isQuiet: boolean): void {
  const print = progressPrinter(printProgress);
  for (const item of landings) {
    if (item.error) noteFailure(item.error);
    if (!item.error || !isQuiet) print(item);
  }
  if (landings.length > 0) printProgress(summariseQueue(landings));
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
function checkShares(client: Client, { shares }: Placed): Promise<SwarmResult[]> {
  return Promise.all([...shares].map(([host, params]) => client.call('swarm', { ...params, check: true }, { host })));
}

type Results = Pick<SwarmResult, 'tasks' | 'landings'>;

/** Nothing starts unless every machine finds its share in order. After that, one that fails takes only its own tasks. */
async function runShares(client: Client, placed: Placed): Promise<Stoppable<Results>> {
  const { shares, plan = [] } = placed;
  const continues = shares.size > 1 && (await checkShares(client, placed)).some(({ isSpent }) => !isSpent);
  const latest = new Map<string, TaskReport>();
  client.on('taskProgress', (report) => latest.set(report.name, report));
  const run = async ([host, params]: [string | null, Params<'swarm'>]): Promise<Results> => {
    try {
      return await client.call('swarm', { ...params, continues }, { host });
    } catch (thrown) {
      const error = reportOf(thrown).code === 'cut-off' ? cutOff(params) : thrown;
      if (shares.size === 1) throw error;
      const own = plan.filter((task) => (task.host ?? null) === host);
      return { tasks: own.map((task) => cutShort(task, latest, error)), landings: null };
    }
  };
  const inOrder = <T extends { name: string }>(lists: T[][]): T[] =>
    sortBy(lists.flat(), [({ name }) => plan.findIndex((task) => task.name === name)]);
  const join = (all: Results[]): Results => ({
    tasks: inOrder(all.map(({ tasks }) => tasks)),
    landings: all.some(({ landings }) => landings) ? inOrder(all.map(({ landings }) => landings ?? [])) : null,
  });
  return stoppable(client, [...shares.keys()], Promise.all([...shares].map(run)).then(join));
}

function cutOff({ fresh }: Params<'swarm'>): SpinneyError {
  const message = 'A crash or a shutdown has paused the swarm. No work is lost.';
  return new SpinneyError('cut-off', message, `To continue, ${runAgain(fresh)}.`);
}

function runAgain(fresh?: boolean): string {
  return `run this again${fresh ? ' without --fresh' : ''}`;
}

function cutShort({ name, host }: PlannedTask, latest: Map<string, TaskReport>, error: unknown): TaskReport {
  const report = latest.get(name) ?? { ...waitingTask(name), host };
  const hasEnded = report.status !== 'waiting' && report.status !== 'running';
  return hasEnded ? report : { ...report, status: 'failed', error: reportOf(error) };
}
