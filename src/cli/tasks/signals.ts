import { constants } from 'node:os';
import type { Client } from '../../client/client.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/**
 * Waits for tasks, and has a signal stop them. The answer still comes, and says what was kept; a second signal does
 * not wait for it. If the terminal merely closes, they go on. `signalCode` is what a shell reports for the signal.
 */
export async function stoppable<T>(
  client: Client,
  hosts: (string | null)[],
  tasks: Promise<T>,
): Promise<{ result: T; signalCode?: number }> {
  let signalCode: number | undefined;
  const stopListening = (): void => {
    for (const name of SIGNALS) process.off(name, stop);
  };
  const stop = (signal: NodeJS.Signals): void => {
    signalCode = 128 + constants.signals[signal];
    // A call, so that it reaches a host whose link is down just now.
    for (const host of hosts) client.call('stopTasks', {}, { host }).catch(() => {});
    stopListening();
  };
  for (const name of SIGNALS) process.on(name, stop);
  const result = await tasks.finally(stopListening);
  return { result, signalCode };
}
