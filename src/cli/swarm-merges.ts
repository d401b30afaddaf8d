import { groupBy, sortBy } from 'es-toolkit';
import { reportOf } from '../base/errors.ts';
import type { Client } from '../client/client.ts';
import { summariseQueue } from '../protocol/describe-results.ts';
import { fullName, hostOf } from '../protocol/host-names.ts';
import type { QueueItem } from '../protocol/methods/landing.ts';
import type { TaskReport } from '../protocol/methods/tasks.ts';
import { type Landing, mergeAll, progressPrinter } from './commands/merge.ts';
import type { Invocation } from './invocation.ts';
import { noteFailure, printProgress } from './output.ts';

/** A merge that has seen this many servers die may be what kills them. */
const MAX_ATTEMPTS = 5;

/** Merges a swarm's tasks, each on its own machine. The results are in the tasks' order. */
export async function mergeTasks(invocation: Invocation, client: Client, tasks: TaskReport[]): Promise<Landing[]> {
  const refused: Landing[] = [];
  const byMachine = Object.values(groupBy(tasks, ({ host }) => host ?? '')).map(async (own) => {
    const ids = own.map(({ id, name }) => id ?? name);
    return mergeThroughCrashes(invocation, client, ids).catch((thrown: unknown) => {
      // A refusal of them all must not cost a script the tasks' results.
      const error = reportOf(thrown);
      invocation.reportFailure(error);
      refused.push(...own.map(({ name, host }) => ({ name, host, result: null, error })));
      return [];
    });
  });
  const items = (await Promise.all(byMachine)).flat();
  if (items.length > 0) printProgress(summariseQueue(items));
  const names = tasks.map(fullName);
  return sortBy([...items, ...refused], [(landing) => names.indexOf(fullName(landing))]);
}

/** For sessions of one machine. Those whose turn the death of its server cuts off are queued again. */
async function mergeThroughCrashes({ json }: Invocation, client: Client, ids: string[]): Promise<QueueItem[]> {
  const host = hostOf(ids[0] ?? '');
  const ended = new Map<string | null, QueueItem>();
  const print = progressPrinter(printProgress);
  const onProgress = (item: QueueItem): void => {
    if ((item.host ?? null) !== host || ended.has(item.session)) return;
    if (item.error) noteFailure(item.error);
    if (!item.error || !json) print(item);
    if (item.session && (item.result || item.error)) ended.set(item.session, item);
  };
  for (let attempt = 1; ; attempt++) {
    const earlier = [...ended.values()];
    const sessions = ids.filter((id) => !ended.has(id));
    if (sessions.length === 0) return earlier;
    try {
      return [...earlier, ...(await mergeAll(client, { sessions }, onProgress))];
    } catch (error) {
      if (reportOf(error).code !== 'cut-off' || attempt === MAX_ATTEMPTS) throw error;
    }
    // One may have landed too late for us to hear of it.
    const { items } = await client.call('queue', {}, { host });
    for (const item of items) if (item.result && sessions.includes(item.session ?? '')) onProgress(item);
  }
}
