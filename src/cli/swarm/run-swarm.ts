import { errorFrom, reportOf } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { QueueItem } from '../../protocol/landing.ts';
import { describeMerge, summariseQueue } from '../../protocol/outcomes.ts';
import type { TaskReport } from '../../protocol/tasks.ts';
import type { Invocation } from '../invocation.ts';
import { mergeAll } from '../merge-all.ts';
import { noteFailure, printError, printJson, printLines, printProgress } from '../output.ts';
import { withProgress } from './progress.ts';
import { placeSwarm, runShares } from './shares.ts';
import { countStatuses, reportFailures, taskTable } from './summary.ts';

type Landing = Pick<QueueItem, 'name' | 'host' | 'result' | 'error'>;

export async function runSwarm(
  invocation: Invocation,
  params: Params<'swarm'>,
  { merge, host }: { merge: boolean; host?: string },
): Promise<void> {
  const { json } = invocation;
  const client = await invocation.connect();
  const placed = await placeSwarm(client, params, host);
  const { result: tasks, signalCode } = await withProgress(client, () => runShares(client, placed));
  process.exitCode = signalCode;
  if (!json) printLines(...taskTable(tasks));
  reportFailures(tasks, json);
  printProgress(countStatuses(tasks));

  const ready = tasks.filter(({ status, kept, files }) => status === 'succeeded' && kept && files.length > 0);
  const merges = merge && !signalCode && ready.length > 0;
  const landings = merges ? await land(client, ready, json) : [];
  if (json) {
    const merged = landings.flatMap(({ result }) => result ?? []);
    const unmerged = landings.flatMap(({ name, host, error }) => (error ? [{ name, host, error }] : []));
    printJson({ tasks, ...(merge && { merged, unmerged }) });
  } else if (!merges && ready.length > 0) {
    printProgress(`To land the work: spinney merge ${ready.map(fullName).join(' ')}`);
  }
}

async function land(client: Client, tasks: TaskReport[], isQuiet: boolean): Promise<Landing[]> {
  const printTurn = (item: QueueItem): void => {
    const { step, result, error } = item;
    if (result) printProgress(describeMerge(result));
    else if (error && !isQuiet) printError(errorFrom(error), false);
    else if (step) printProgress(`${fullName(item)}: ${step}…`);
  };
  try {
    const items = await mergeAll(client, { sessions: tasks.map(({ id, name }) => id ?? name) }, printTurn);
    for (const { error } of items) if (error) noteFailure(error);
    printProgress(summariseQueue(items));
    return items;
  } catch (thrown) {
    // A refusal of them all must not cost a script the tasks' results.
    const error = reportOf(thrown);
    if (isQuiet) noteFailure(error);
    else printError(thrown, false);
    return tasks.map(({ name, host }) => ({ name, host, result: null, error }));
  }
}
