import { reportOf } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { summariseQueue } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { TaskReport } from '../../protocol/tasks/methods.ts';
import type { Invocation } from '../invocation.ts';
import { type Landing, mergeAll, printMergeProgress, splitLandings } from '../merge-all.ts';
import { printJson, printLines, printProgress } from '../output.ts';
import { withProgress } from './progress.ts';
import { placeSwarm, runShares } from './split-swarm.ts';
import { countStatuses, reportFailures, taskTable } from './summary.ts';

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
  const landings = merges ? await land(invocation, ready) : [];
  if (json) {
    const { merged, failed: unmerged } = splitLandings(landings);
    printJson({ tasks, ...(merge && { merged, unmerged }) });
  } else if (!merges && ready.length > 0) {
    printProgress(`To land the work: spinney merge ${ready.map(fullName).join(' ')}`);
  }
}

async function land(invocation: Invocation, tasks: TaskReport[]): Promise<Landing[]> {
  try {
    const items = await mergeAll(
      await invocation.connect(),
      { sessions: tasks.map(({ id, name }) => id ?? name) },
      (item) => {
        if (!item.error || !invocation.json) printMergeProgress(item, printProgress);
      },
    );
    printProgress(summariseQueue(items));
    return items;
  } catch (thrown) {
    // A refusal of them all must not cost a script the tasks' results.
    const error = reportOf(thrown);
    invocation.reportFailure(error);
    return tasks.map(({ name, host }) => ({ name, host, result: null, error }));
  }
}
