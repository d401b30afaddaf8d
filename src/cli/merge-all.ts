import type { Client } from '../client/client.ts';
import type { Params } from '../protocol/api.ts';
import { describeMerge } from '../protocol/describe-results.ts';
import { fullName } from '../protocol/hosts/names.ts';
import type { MergeResult, QueueItem } from '../protocol/landing/methods.ts';
import { noteFailure, printError, printProgress } from './output.ts';

export type Landing = Pick<QueueItem, 'name' | 'host' | 'result' | 'error'>;

export function printMergeProgress(item: QueueItem, printResult: (line: string) => void): void {
  const { step, result, error } = item;
  if (result) printResult(describeMerge(result));
  else if (error) printError(error);
  else if (step) printProgress(`${fullName(item)}: ${step}…`);
}

/** As `--json` gives them. */
export function splitLandings(landings: Landing[]): { merged: MergeResult[]; failed: Omit<Landing, 'result'>[] } {
  return {
    merged: landings.flatMap(({ result }) => result ?? []),
    failed: landings.flatMap(({ name, host, error }) => (error ? [{ name, host, error }] : [])),
  };
}

/** Queues sessions and waits for them. Ctrl+C cancels them. If the terminal merely closes, the queue goes on. */
export async function mergeAll(
  client: Client,
  params: Params<'mergeAll'>,
  onProgress: (item: QueueItem) => void,
): Promise<QueueItem[]> {
  const own = new Set<string>();
  client.on('mergeProgress', (item) => {
    own.add(item.id);
    onProgress(item);
  });
  const cancel = (): void => void client.call('cancelQueue', { items: [...own] }).catch(() => {});
  process.once('SIGINT', cancel);
  const { items } = await client.call('mergeAll', params).finally(() => process.off('SIGINT', cancel));
  for (const { error } of items) if (error) noteFailure(error);
  return items;
}
