import { appendFileSync, rmSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { type Client, StreamClient } from '../../src/client/client.ts';
import { hello } from '../../src/protocol/connection/builds.ts';
import { dialByPipes, requestPipeBeside } from '../../src/protocol/connection/pipes.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { isRunning, test } from '../support/scenario.ts';

/** A shell that the user started, and the variables by which its commands are known. */
async function startShell(box: Sandbox) {
  const { id } = await box.json('new', 'mine', '--agent', 'shell');
  await box.run('send', 'mine', 'echo "ticket $SPINNEY_TICKET."');
  const [, ticket] = await eventually(async () => [.../ticket ([\da-f-]+)\./.exec(await box.pane('mine'))]);
  const server = await box.json('server', 'status');
  return { server, env: { SPINNEY_SESSION_ID: id, SPINNEY_TICKET: ticket } };
}

async function greet(socket: string, env: Record<string, string>): Promise<Client> {
  const client = await eventually(async () => new StreamClient(await dialByPipes(socket)));
  await client.call('hello', hello(env));
  return client;
}

test("a sandboxed command in the user's shell is held to an agent's rails", async ({ box }) => {
  const { server, env } = await startShell(box);
  await box.idle('other');
  const client = await greet(server.socket, env);
  await expect(client.call('stop', { session: 'other' })).rejects.toMatchObject({ code: 'not-for-agents' });
});

test("a ticket does not serve under another session's name", async ({ box }) => {
  const { server, env } = await startShell(box);
  const { id } = await box.idle('other');
  await expect(greet(server.socket, { ...env, SPINNEY_SESSION_ID: id })).rejects.toMatchObject({
    code: 'out-of-reach',
  });
});

test('ten clients at once each get their own answers, after garbage at the door', async ({ box }) => {
  const { server, env } = await startShell(box);
  appendFileSync(requestPipeBeside(server.socket), '../../escape\n\0\xff\n');
  const ask = async (_: unknown, index: number) => {
    const client = await greet(server.socket, env);
    await expect(client.call('capture', { session: `absent-${index}` })).rejects.toThrow(`absent-${index}`);
  };
  await Promise.all(Array.from({ length: 10 }, ask));
});

test('a deleted door is made again, for its owner alone', async ({ box }) => {
  const { server } = await startShell(box);
  rmSync(requestPipeBeside(server.socket));
  await eventually(() => expect(statSync(requestPipeBeside(server.socket)).mode.toString(8)).toBe('10600'));
});

test('a client that has closed its pipes does not keep the server', async ({ box }) => {
  const { server, env } = await startShell(box);
  (await greet(server.socket, env)).close();
  await box.run('stop', 'mine');
  await eventually(() => expect(isRunning(server.pid)).toBe(false));
});
