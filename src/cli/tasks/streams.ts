import { fstatSync } from 'node:fs';
import type { Client } from '../../client/client.ts';

/** As in a terminal, or after `2>&1`. */
export function outputsAreJoined(): boolean {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  return out.dev === error.dev && out.ino === error.ino && out.ino !== 0;
}

/** Passes a task's bytes on as they are. The server sends more only as these are taken. */
export function forwardOutput(client: Client, host: string | null, allToStderr: boolean): void {
  // Each write hears of its own failure.
  process.stderr.on('error', () => {});
  client.on('taskOutput', ({ stream, base64 }) => {
    const bytes = Buffer.from(base64, 'base64');
    process[allToStderr ? 'stderr' : stream].write(bytes, (error) =>
      client.tell('taskRead', { bytes: bytes.length, lost: error && !allToStderr ? stream : undefined }, { host }),
    );
  });
}

/** Resolves when stdin has ended, or the task takes no more. */
export async function forwardInput(client: Client, host: string | null): Promise<void> {
  let sent = 0;
  try {
    for await (const bytes of process.stdin) {
      const params = { base64: bytes.toString('base64'), offset: sent };
      if (!(await client.call('taskInput', params, { host })).isOpen) return;
      sent += bytes.length;
    }
  } catch {
    // Input that cannot be read has ended. If the server has gone, the run itself says so.
  }
  await client.call('taskInput', {}, { host }).catch(() => {});
}
