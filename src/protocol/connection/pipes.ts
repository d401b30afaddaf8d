import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { errnoOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';

// Agents' sandboxes forbid sockets but let a named pipe be opened, even on a read-only mount. A client writes a new id
// to the server's request pipe, and the server makes two pipes under that id, which carry what the socket would.

export const PIPE_ID = /^[0-9a-f]{10}$/;
/** How long each side waits for the other to open its ends, and how often it looks. */
export const PIPE_TIMEOUT_MS = 10_000;
export const PIPE_POLL_MS = 5;

export function requestPipeBeside(socket: string): string {
  return `${socket}.door`;
}

export function pipesBeside(socket: string, id: string): { calls: string; answers: string } {
  return { calls: `${socket}.${id}.calls`, answers: `${socket}.${id}.answers` };
}

export function openToRead(pipe: string): number {
  return openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
}

/** Undefined until the pipe is there and has a reader. */
export function openToWrite(pipe: string): number | undefined {
  try {
    return openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (['ENOENT', 'ENXIO'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Two open pipes as one stream, which closes when either does. */
export function joinPipes(readFd: number, writeFd: number): Duplex {
  const input = new Socket({ fd: readFd, readable: true, writable: false });
  const output = new Socket({ fd: writeFd, readable: false, writable: true });
  const stream: Duplex = new Duplex({
    read: () => void input.resume(),
    write: (bytes, _encoding, done) => void output.write(bytes, done),
    destroy(error, done) {
      input.destroy();
      output.destroy();
      done(error);
    },
  });
  input.on('data', (bytes) => stream.push(bytes) || input.pause()).on('end', () => stream.push(null));
  for (const end of [input, output]) end.on('error', (error) => stream.destroy(error));
  return stream.on('end', () => stream.destroy());
}

/** The client's side. Undefined if no server answers. */
export async function dialByPipes(socketPath: string): Promise<Duplex | undefined> {
  const requests = openToWrite(requestPipeBeside(socketPath));
  if (requests === undefined) return undefined;
  const id = newId();
  writeSync(requests, `${id}\n`);
  closeSync(requests);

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
