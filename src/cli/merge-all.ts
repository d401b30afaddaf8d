import type { Client } from '../client/client.ts';
import type { Params } from '../protocol/api.ts';
import type { QueueItem } from '../protocol/landing.ts';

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
  return (await client.call('mergeAll', params).finally(() => process.off('SIGINT', cancel))).items;
}
