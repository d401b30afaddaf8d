import { BUILD } from '../base/install.ts';
import type { JoinMethod, LastingMethods } from '../protocol/terminal-server.ts';
import { StreamClient } from './client.ts';
import { dial } from './dial.ts';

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
