import { once } from 'node:events';
import { createConnection } from 'node:net';
import type { Duplex } from 'node:stream';
import { errnoOf, SpinneyError } from '../base/errors.ts';
import { dialByPipes } from '../protocol/connection/pipes.ts';

export const LEAVE_SANDBOX =
  'Run the command outside the sandbox. An agent can ask for that, or use the MCP tools of Spinney.';

/** Undefined if no one listens there now. Without `mayUsePipes`, a sandbox that forbids sockets is an error. */
export async function dial(socketPath: string, mayUsePipes: boolean): Promise<Duplex | undefined> {
  const socket = createConnection(socketPath);
  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (errnoOf(error) !== 'EPERM') return undefined;
    const message = 'The Spinney server is running, but this sandbox lets no command reach it. Nothing was changed.';
    const forbidden = new SpinneyError('out-of-reach', message, LEAVE_SANDBOX);
    if (!mayUsePipes) throw forbidden;
    return dialByPipes(socketPath).catch(() => Promise.reject(forbidden));
  }
}
