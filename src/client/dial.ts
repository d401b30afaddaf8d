import { once } from 'node:events';
import { closeSync, existsSync, writeSync } from 'node:fs';
import { createConnection } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { errnoOf, SpinneyError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import {
  joinPipes,
  openToRead,
  openToWrite,
  PIPE_POLL_MS,
  PIPE_TIMEOUT_MS,
  pipesBeside,
  requestPipeBeside,
} from '../protocol/connection/pipes.ts';

export const LEAVE_SANDBOX =
  'Run the command outside the sandbox. An agent can ask for that, or use the MCP tools of Spinney.';

function forbidden(): SpinneyError {
  return new SpinneyError(
    'out-of-reach',
    'The Spinney server is running, but this sandbox lets no command reach it. Nothing was changed.',
    LEAVE_SANDBOX,
  );
}

/** Undefined if no one listens there now. Without `mayUsePipes`, a sandbox that forbids sockets is an error. */
export async function dial(socketPath: string, mayUsePipes: boolean): Promise<Duplex | undefined> {
  const socket = createConnection(socketPath);
  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (errnoOf(error) !== 'EPERM') return undefined;
    if (!mayUsePipes) throw forbidden();
    return dialByPipes(socketPath).catch(() => Promise.reject(forbidden()));
  }
}

/** See protocol/connection/pipes.ts. */
export async function dialByPipes(socketPath: string): Promise<Duplex | undefined> {
  const door = openToWrite(requestPipeBeside(socketPath));
  if (door === undefined) return undefined;
  const id = newId();
  writeSync(door, `${id}\n`);
  closeSync(door);

  const { calls, answers } = pipesBeside(socketPath, id);
  let writeFd: number | undefined;
  let readFd: number | undefined;
  for (const deadline = Date.now() + PIPE_TIMEOUT_MS; Date.now() < deadline; await delay(PIPE_POLL_MS)) {
    writeFd ??= openToWrite(calls);
    if (writeFd === undefined) continue;
    readFd ??= openToRead(answers);
    // The server removes the names once it has opened its ends.
    if (!existsSync(answers)) return joinPipes(readFd, writeFd);
  }
  for (const fd of [writeFd, readFd]) if (fd !== undefined) closeSync(fd);
  return undefined;
}
