import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createConnection } from 'node:net';
import { dirname } from 'node:path';
import { Duplex } from 'node:stream';
import fc from 'fast-check';
import { expect } from 'vitest';
import {
  MAX_MESSAGE_CHARS,
  MAX_PASTE_BYTES,
  MAX_PROMPT_BYTES,
  MAX_SCROLLBACK_ROWS,
  MAX_SESSIONS,
} from '../../src/base/limits.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { PARAMS } from '../../src/protocol/api.ts';
import { writeWithinLimit } from '../../src/protocol/connection/wire.ts';
import { Outbox } from '../../src/server/rpc/outbox.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';
import { bystander, dial, greet, reach, serverOf } from './faults-support.ts';
import { isFull, seed } from './plan.ts';

const MB = 1024 * 1024;
const numRuns = isFull ? 3000 : 30;

/** A peer that reads nothing until it is told to. */
function stalledPeer() {
  const lines: string[] = [];
  let readOn: () => void;
  let isReading = false;
  const socket = new Duplex({
    decodeStrings: false,
    read() {},
    write(line, _, done) {
      lines.push(line);
      if (isReading) done();
      else readOn = done;
    },
  }).on('error', () => {});
  const wake = (): void => {
    isReading = true;
    readOn();
  };
  return { socket, lines, wake };
}

test('a client that is behind gets only the latest of each state, and one far behind is cut off', async () => {
  const lines = ['x'.repeat(MB)];
  const slow = stalledPeer();
  const outbox = new Outbox(slow.socket);
  for (let item = 0; item < 100; item++) outbox.emit('queueOutput', { item: `${item}`, lines });
  expect(slow.socket.writableLength).toBeLessThan(10 * MB);
  slow.wake();
  await eventually(() => expect(JSON.parse(slow.lines.at(-1)).data.item).toBe('99'));

  const deaf = stalledPeer();
  const other = new Outbox(deaf.socket);
  for (let sent = 0; sent < 130; sent++) other.emit('notice', { level: 'info', text: lines[0] });
  expect(deaf.socket.errored.message).toBe('The peer has stopped reading.');
});

test('a message may reach its limit, and one beyond it is refused before any of it is sent', () => {
  const { socket, lines } = stalledPeer();
  const result = 'x'.repeat(MAX_MESSAGE_CHARS - JSON.stringify({ id: 1, result: '' }).length);
  expect(() => writeWithinLimit(socket, { id: 10, result })).toThrow('The answer is over the limit of 64 MB');
  writeWithinLimit(socket, { id: 1, result });
  expect(lines.map(({ length }) => length)).toEqual([MAX_MESSAGE_CHARS + 1]);
});

test('the settings may reach their limits, and no further', () => {
  for (const [key, limit] of Object.entries({ maxSessions: MAX_SESSIONS, scrollback: MAX_SCROLLBACK_ROWS }))
    expect([limit, limit + 1].map((value) => settingsSchema.safeParse({ [key]: value }).success)).toEqual([
      true,
      false,
    ]);
});

function samplesOfGarbage(): (string | Buffer)[] {
  const lines = ['not json', 'null', '{}', '[]', '{"method": {"toString": 1}}', '{"id": [], "method": "list"}'];
  const noise = fc
    .sample(fc.uint8Array({ minLength: 1 }), { seed, numRuns })
    .map((bytes) => Buffer.from([...bytes, 10]));
  return [...lines.map((line) => `${line}\n`), ...noise, Buffer.alloc(MAX_MESSAGE_CHARS + 1, 'x')];
}

test(`nothing on the terminal server's socket harms a session (seed ${seed})`, async ({ box }) => {
  const client = await reach(box);
  const expectUnharmed = await bystander(client);
  const servers = await box.servers();
  const { socket: path } = await client.call('panesAddress', {});

  for (const garbage of samplesOfGarbage()) {
    const socket = createConnection(path).on('error', () => {});
    await new Promise((closed) => socket.resume().on('close', closed).end(garbage));
  }
  const { id } = await box.session('bystander');
  await client.call('view', { panes: [{ id, columns: -1, rows: 1e9 }] });
  await client.call('view', { panes: [{ id, columns: 80, rows: 24 }] });

  await expectUnharmed();
  expect(await box.servers()).toEqual(servers);
});

test(`nothing on the socket, or done to it, harms a session (seed ${seed})`, async ({ box }) => {
  const client = await reach(box);
  const expectUnharmed = await bystander(client);
  const { socket: path, pid } = await serverOf(box);

  // As a cleaner of temporary files does. A command asks for the socket, and for agents' hooks it comes back unasked.
  rmSync(path);
  await expectUnharmed(await reach(box));
  rmSync(dirname(path), { recursive: true });
  await eventually(() => expect(box.has(path)).toBe(true));
  await expectUnharmed(await dial(box).then((socket) => greet(box, socket)));
  await eventually(async () => expect((await box.servers()).terminal).toBeDefined());

  for (const garbage of samplesOfGarbage()) {
    const socket = await dial(box);
    await new Promise((closed) => socket.resume().on('close', closed).write(garbage));
  }
  await eventually(() => expect(box.read('.git/spinney/server.log')).toContain('The peer sent an oversized message.'));

  // Wrong parameters cost only that call.
  const methods = fc.constantFrom(...Object.keys(PARAMS).filter((method) => method !== 'hello'));
  for (const [method, value] of fc.sample(fc.tuple(methods, fc.jsonValue()), { seed, numRuns }))
    await expect(client.call(method, [value])).rejects.toMatchObject({ code: 'usage' });
  await expect(client.call('constructor', {})).rejects.toMatchObject({ code: 'usage' });

  // A client that asks without reading is served no further until it reads, and then loses nothing.
  const socket = await dial(box);
  const deaf = await greet(box, socket);
  await deaf.call('saveLayout', { layout: { bulk: 'x'.repeat(MB) } });
  socket.pause().cork();
  const answers = Array.from({ length: 20 }, () => deaf.call('attach', {}));
  const last = deaf.call('saveLayout', { layout: {} });
  await new Promise((sent) => socket.write('', sent) && socket.uncork());
  await expectUnharmed();
  expect(Object.keys((await client.call('attach', {})).layout)).toEqual(['bulk']);
  socket.resume();
  await Promise.all([...answers, last]);
  expect((await client.call('attach', {})).layout).toEqual({});

  await expectUnharmed();
  expect((await serverOf(box)).pid).toBe(pid);
});

test('a prompt, a history and a paste may reach their limits, and beyond them nothing is started or sent', async ({
  box,
}) => {
  const client = await reach(box);
  const session = 'reader';
  const script = `stty raw -echo; printf %s "$SPINNEY_PROMPT" | wc -c; head -c 4; sleep 1000`;
  const prompt = 'é'.repeat(MAX_PROMPT_BYTES / 2);
  const order = { name: session, command: ['sh', '-c', script], prompt, scrollback: MAX_SCROLLBACK_ROWS };
  await expect(client.call('new', { ...order, prompt: `${prompt}.` })).rejects.toThrow('put it in a file');
  await expect(client.call('new', { ...order, scrollback: MAX_SCROLLBACK_ROWS + 1 })).rejects.toThrow(
    'limit of 100000 rows',
  );
  expect(box.branches()).toEqual(['main']);
  const { id } = await client.call('new', order);
  await eventually(async () => expect(await box.pane(session)).toContain(`${MAX_PROMPT_BYTES}`));

  const paste = (data: string) => ({ session: id, data, paste: true });
  await expect(client.call('input', paste('é'.repeat(MAX_PASTE_BYTES / 2 + 1)))).rejects.toThrow(
    'over the limit of 32 MB',
  );
  const failure = once(client, 'failure');
  client.tell('input', paste('n'.repeat(MAX_MESSAGE_CHARS)));
  expect(await failure).toMatchObject([{ code: 'too-large', hint: 'Put it in a file, and name the file.' }]);
  await client.call('input', paste('y'.repeat(MAX_PASTE_BYTES)));
  await eventually(async () => expect(await box.pane(session)).toContain('yyyy'));
});
