import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Client, StreamClient } from '../../src/client/client.ts';
import { connect } from '../../src/client/connect.ts';
import type { Method, Params } from '../../src/protocol/api.ts';
import { hello } from '../../src/protocol/connection/builds.ts';
import { type Claim, latestClaim } from '../../src/protocol/connection/claim.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { isRunning } from '../support/scenario.ts';

export async function serverOf(box: Sandbox, repo = box.repo): Promise<Claim> {
  return (await latestClaim(join(repo, '.git/spinney'))).live;
}

/** Starts the server if there is none, at less cost than a command. */
export async function reach(box: Sandbox, repo = box.repo): Promise<Client> {
  return connect((await locateProject(repo, box.env)).project, box.env);
}

/** A connection that has said nothing yet. */
export async function dial(box: Sandbox, repo = box.repo): Promise<Socket> {
  const socket = createConnection((await serverOf(box, repo)).socket).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

export async function greet(box: Sandbox, socket: Socket): Promise<Client> {
  const client = new StreamClient(socket);
  await client.call('hello', hello(box.env));
  return client;
}

/** Grows as they come. */
export function noticesOf(client: Client): string[] {
  const notices: string[] = [];
  client.on('notice', ({ text }) => notices.push(text));
  return notices;
}

/** One call on a connection of its own, as a command makes it. */
export async function ask<M extends Method>(box: Sandbox, method: M, params: Params<M>) {
  const client = await greet(box, await dial(box));
  return client.call(method, params).finally(() => client.close());
}

/** Starts a session with work of its own. What it returns checks that its program still answers and the work is there. */
export async function bystander(client: Client): Promise<(through?: Client) => Promise<void>> {
  const session = 'bystander';
  const command = ['sh', '-c', 'echo kept > work.txt; while read word; do echo "$word: $(cat work.txt)"; done'];
  const { pid } = await client.call('new', { name: session, command });
  let asked = 0;
  const expectUnharmed = async (through = client): Promise<void> => {
    const word = `word${++asked}`;
    await through.call('send', { session, text: `${word}\r`, enter: false });
    await eventually(async () => expect((await through.call('capture', { session })).text).toContain(`${word}: kept`));
    expect(isRunning(pid)).toBe(true);
  };
  await expectUnharmed();
  return expectUnharmed;
}
