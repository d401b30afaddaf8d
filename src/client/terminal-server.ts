import { rm } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { BUILD } from '../base/install.ts';
import { panesAddressFile, readPanesAddress } from '../protocol/connection/panes-address.ts';
import type { JoinMethod, LastingMethods } from '../protocol/terminal-server.ts';
import { StreamClient } from './client.ts';
import { dial } from './dial.ts';

/** Longer than a hand-over usually takes. */
const HELLO_MS = 4000;
const RETRY_MS = 20;

type Methods = LastingMethods & JoinMethod;

/** A connection to a terminal server, with the calls that no project server has. */
export class TerminalClient extends StreamClient {
  ask<M extends keyof Methods>(method: M, params: Methods[M]['params']): Promise<Methods[M]['result']> {
    return new Promise((resolve, reject) => this.send({ method, params }, { resolve, reject }));
  }

  /** During a hand-over, the answer comes when that is over, or the connection is closed. */
  greet(): Promise<Methods['hello']['result']> {
    return this.ask('hello', { build: BUILD });
  }
}

/** Undefined if no one listens there. The connection ends when `signal` fires. */
export async function dialTerminalServer(socket: string, signal: AbortSignal): Promise<TerminalClient | undefined> {
  const stream = await dial(socket, false);
  if (!stream) return undefined;
  const giveUp = (): void => void stream.destroy();
  signal.addEventListener('abort', giveUp);
  if (signal.aborted) giveUp();
  return new TerminalClient(stream.on('close', () => signal.removeEventListener('abort', giveUp)));
}

/** The one that holds a project's panes. Undefined if there is none, or it is out of reach, or it is frozen. */
export async function findTerminalServer(
  stateDir: string,
): Promise<(Methods['hello']['result'] & { socket: string }) | undefined> {
  const address = await readPanesAddress(stateDir);
  if (!address) return undefined;
  const { socket } = address;
  const answer = await askPatiently(socket, HELLO_MS, (client) => client.greet()).catch(() => undefined);
  return answer ? { ...answer, socket } : undefined;
}

/** For programs that no project server can be started to end. Returns whether a terminal server had the project. */
export async function hangUpOnPanes(stateDir: string): Promise<boolean> {
  const address = await readPanesAddress(stateDir);
  const hangUp = (client: TerminalClient): Promise<boolean> =>
    client.ask('hangUp', { key: address?.key ?? '' }).then(() => true);
  if (!address || !(await askPatiently(address.socket, HELLO_MS, hangUp))) return false;
  await rm(panesAddressFile(stateDir), { force: true });
  return true;
}

/**
 * Makes one call, and again if a hand-over closes the connection. Undefined if no one listens there, and null if the
 * answer is late. The call is then still in the socket, for a server that is frozen to read later.
 */
export async function askPatiently<T>(
  socket: string,
  limitMs: number,
  ask: (client: TerminalClient) => Promise<T>,
): Promise<T | undefined | null> {
  const late = AbortSignal.timeout(limitMs);
  for (; !late.aborted; await delay(RETRY_MS)) {
    const client = await dialTerminalServer(socket, late);
    if (!client) return undefined;
    try {
      return await ask(client);
    } catch (error) {
      if (client.isOpen) throw error;
    } finally {
      client.close();
    }
  }
  return null;
}
