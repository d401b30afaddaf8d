import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { beforeEach, expect, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { BUILD } from '../../src/base/install.ts';
import { StreamClient } from '../../src/client/client.ts';
import { CombinedQueue } from '../../src/client/combined-queue.ts';
import { Fleet } from '../../src/client/fleet/fleet.ts';
import { aimCommands } from '../../src/client/fleet/on-host.ts';
import { MachineClient } from '../../src/client/machine/machine-client.ts';
import { StallWatch } from '../../src/client/stall-watch.ts';
import { OWN_INSTALL } from '../../src/protocol/connection/installs.ts';
import { summariseQueue } from '../../src/protocol/describe/results.ts';
import { readSwarmFile } from '../../src/server/tasks/swarm/swarm-file.ts';
import { hostTimeout } from '../../src/ssh/timeouts.ts';
import { eventually } from '../support/eventually.ts';

test.for([
  ['Rename it when it has ended: spinney wait fix', 'Rename it when it has ended: spinney wait box:fix'],
  ['Discard it anyway: spinney discard fix --yes', 'Discard it anyway: spinney discard box:fix --yes'],
  ['Reopen it with "spinney -w é" alone.', 'Reopen it with "spinney -w box:é" alone.'],
  [
    'Run "spinney undo 9bc9", or see: spinney history',
    'Run "spinney undo box:9bc9", or see: spinney history --host box',
  ],
  ['Start one: spinney new --in fix', 'Start one: spinney new --in box:fix'],
  ['Or: spinney new -- PROGRAM', 'Or: spinney new --host box -- PROGRAM'],
  ['See what is: spinney queue', 'See what is: spinney queue --host box'],
  ['Ask: spinney queue fix --ask', 'Ask: spinney queue box:fix --ask'],
  ['Run "spinney server stop", then retry.', 'Run "spinney server stop --host box", then retry.'],
  ['List them: spinney checkpoints fix', 'List them: spinney checkpoints box:fix'],
  ['Go back: spinney rewind fix --turn 2', 'Go back: spinney rewind box:fix --turn 2'],
  ['Rebuild it: spinney restore fix', 'Rebuild it: spinney restore --host box fix'],
  ['To undo that: spinney restore CLAUDE.md', 'To undo that: spinney restore --host box CLAUDE.md'],
  ['The sessions are: a, b-2.', 'The sessions are: box:a, box:b-2.'],
  ['Look with "spinney capture".', 'Look with "spinney capture".'],
])('a hint from a host works as typed here: %s', ([said, shown]) => {
  expect(aimCommands('box', said)).toBe(shown);
});

test("a run of the queue counts no other machine's earlier run, and keeps its failures", () => {
  const item = (name: string, state: string, code?: string) =>
    ({ name, state, error: code ? { code } : null }) as never;
  const queues = new CombinedQueue();
  queues.set(null, { isRunning: false, items: [item('old', 'merged'), item('stuck', 'failed', 'conflict')] });
  queues.set('box', { isRunning: true, items: [item('a', 'running')] });
  queues.set('lab', { isRunning: true, items: [item('b', 'running')] });
  queues.set('box', { isRunning: false, items: [item('a', 'merged')] });
  expect(queues.state.isRunning).toBe(true);
  queues.set('lab', { isRunning: false, items: [item('b', 'merged')] });
  expect(queues.state.items.map(({ name }) => name)).toEqual(['stuck', 'a', 'b']);
  expect(summariseQueue(queues.state.items)).toBe('2 merged.');
});

test('a task goes to its own host or else the fallback, and an unknown one is a mistake', () => {
  const source =
    '- {name: a, command: x}\n- {name: b, command: x, host: box, needs: a}\n- {name: c, command: x, host: bx}';
  const { entries, mistakes } = readSwarmFile(source, { hosts: ['box'], fallback: 'box' });
  expect(entries.map(({ task }) => task.host)).toEqual(['box', 'box', 'bx']);
  expect(mistakes).toEqual([{ line: 3, text: 'There is no host "bx". The hosts are: box.' }]);
});

// So that a busy machine is never taken for a silent host.
beforeEach(() => {
  vi.stubEnv('SPINNEY_HOST_PATIENCE', '100');
  return () => vi.unstubAllEnvs();
});

const EMPTY = { attach: { project: {}, sessions: [], pending: [] }, queue: { isRunning: false, items: [] } };

/** The far end of a client, which answers the methods in `results` and leaves the rest to the test. */
function scripted(results: object = {}) {
  const answers = { ...EMPTY, plainRemotes: { sessions: [] }, ...results };
  const calls = [];
  const send = (message: object) => stream.push(`${JSON.stringify(message)}\n`);
  const stream = new Duplex({
    read() {},
    write(line, _, done) {
      const call = JSON.parse(line);
      calls.push(call);
      if (call.id && call.method in answers) send({ id: call.id, result: answers[call.method] });
      done();
    },
  });
  const client = Object.assign(new StreamClient(stream), { farEnd: { subfolder: 'web' } });
  const called = (wanted: string) =>
    eventually(() => calls.find(({ method }) => method === wanted) ?? expect.unreachable(`No "${wanted}" yet.`));
  return { client, answers, calls, called, send, cut: () => stream.destroy() };
}

/** Each attempt to reach its host gets the next of `ends`, or is refused for good if there is none. */
const withFleet = test.extend<{
  ends: (ReturnType<typeof scripted> | Error)[];
  near: ReturnType<typeof scripted>;
  fleet: Fleet;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  ends: ({}, use) => use([]),
  // biome-ignore lint/correctness/noEmptyPattern: as above
  near: ({}, use) => use(scripted({ list: { sessions: [] } })),
  fleet: async ({ ends, near }, use) => {
    const stateDir = mkdtempSync(join(tmpdir(), 'spy-'));
    writeFileSync(join(stateDir, 'hosts.json'), '{"hosts": [{"name": "box", "destination": "box", "path": "/"}]}');
    const reach = async () => {
      const next = ends.shift() ?? new SpinneyError('login-refused', 'Refused.', '');
      return next instanceof Error ? Promise.reject(next) : next.client;
    };
    const fleet = new Fleet(near.client, { project: { stateDir }, reach } as never);
    await use(fleet);
    fleet.close();
    await eventually(() => rmSync(stateDir, { recursive: true }));
  },
});

withFleet('a creation that was given up says what is known, and its outcome is told later', async ({ fleet, ends }) => {
  const [first, second] = [scripted(), scripted({ recall: { hasArrived: true, result: { id: '1', name: 'a' } } })];
  ends.push(first);
  await fleet.call('attach', {});
  fleet.tell('view', { panes: ['box:1', '2'].map((id) => ({ id, columns: 9, rows: 9 })) });
  const creating = fleet.call('new', {}, { host: 'box' });
  const { once: token } = await first.called('new');
  first.send({ event: 'operation', data: { once: token, number: 0 } });
  first.cut();
  await expect(creating).rejects.toMatchObject({ code: 'link-lost', message: expect.stringContaining('It had begun') });

  const notices = [];
  fleet.on('notice', ({ text }) => notices.push(text));
  ends.push(second);
  for (const data of ['y', '\r']) fleet.tell('input', { session: 'box:1', data });
  await eventually(() => expect(notices).toContain('box is back, and the creation that was cut off is done.'));
  expect(second.calls.map(({ method }) => method)).toEqual(['attach', 'view', 'queue', 'recall', 'forget']);
  expect(second.calls[1].params).toEqual({ panes: [{ id: '1', columns: 9, rows: 9 }] });
});

withFleet('a task goes ahead of its input, and its events come once', async ({ fleet, ends }) => {
  const end = scripted();
  ends.push(end);
  const heard = [];
  fleet.on('taskOutput', ({ base64 }) => heard.push(base64));
  const running = fleet.call('run', { name: 'box:a', subfolder: '' });
  fleet.call('taskInput', {}, { host: 'box' }).catch(() => {});
  await end.called('taskInput');
  const [{ id, once: token, ...first }] = end.calls;
  expect(first).toEqual({ method: 'run', params: { name: 'a', subfolder: 'web' } });
  for (const number of [1, 2, 2, 5])
    end.send({ event: 'operation', data: { once: token, number, event: 'taskOutput', data: { base64: `${number}` } } });
  end.send({ id, result: { name: 'a', id: '1', error: null } });
  expect(await running).toMatchObject({ name: 'a', host: 'box', id: 'box:1' });
  expect(heard).toEqual(['1', '2', '5']);
});

withFleet("a host's frozen project server fails a call, and leaves the link to a wait", async ({ fleet, ends }) => {
  const end = scripted();
  ends.push(end);
  const [creating, waited] = [
    fleet.call('new', {}, { host: 'box' }),
    fleet.call('wait', { sessions: [], state: 'exited' }, { host: 'box' }),
  ];
  const [{ id }] = await Promise.all([end.called('wait'), end.called('new')]);
  end.send({ event: 'stalled', data: hostTimeout(30_000) });
  await expect(creating).rejects.toMatchObject({
    code: 'link-lost',
    message: expect.stringContaining('stopped answering'),
  });
  end.send({ id, result: { sessions: [] } });
  expect(await waited).toEqual({ sessions: [] });
});

test('a silent project server is stalled only if it does not answer a probe either', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const stallsOf = async ({ client }: ReturnType<typeof scripted>): Promise<number[]> => {
    const stalls = [];
    new StallWatch(client, (ms) => stalls.push(ms)).around({ resolve() {}, reject() {} });
    for (let second = 0; second < 5; second++)
      await new Promise((next) => setImmediate(next, vi.advanceTimersByTime(1000)));
    return [...stalls];
  };
  expect(await stallsOf(scripted({ mayStopServer: null }))).toEqual([]);
  expect(await stallsOf(scripted())).toEqual([4000, 5000]);
});

withFleet('a host for plain sessions needs no repository to be online', async ({ fleet, ends }) => {
  ends.push(new SpinneyError('not-a-repository', 'No repository.', ''));
  expect(await fleet.call('list', {})).toEqual({
    sessions: [],
    hosts: [{ name: 'box', state: 'online', detail: null }],
  });
});

withFleet(
  'a plain and an isolated session on one host never stand in for each other',
  async ({ fleet, ends, near }) => {
    const plain = (id: string, name: string, formerNames = []) => ({
      id,
      name,
      formerNames,
      host: 'box',
      isOpen: true,
    });
    const isolated = (id: string, name: string) => ({ id, name, state: 'running', conflictsWith: [] });
    const far = scripted({ list: { sessions: [isolated('i1', 'both'), isolated('i2', 'own')] } });
    Object.assign(near.answers, {
      plainRemotes: { sessions: [plain('p1', 'both'), plain('p2', 'flat', ['old'])] },
      stop: { name: 'flat' },
    });
    ends.push(far);
    await fleet.call('list', {});

    const ambiguous = { code: 'ambiguous', message: expect.stringMatching(/ p1, .* box:i1/) };
    await expect(fleet.call('discard', { session: 'box:both', confirmed: true })).rejects.toMatchObject(ambiguous);
    await expect(fleet.call('wait', { sessions: ['box:both'], state: 'exited' })).rejects.toMatchObject(ambiguous);
    for (const [method, params] of [
      ['new', { name: 'box:flat' }],
      ['new', { in: 'box:own', name: 'flat' }],
      ['run', { name: 'box:flat' }],
      ['fork', { session: 'box:own', name: 'flat' }],
      ['rename', { session: 'box:own', name: 'box:flat' }],
      ['new', { name: 'box:own', plain: true }],
      ['new', { in: 'box:flat', name: 'own' }],
      ['rename', { session: 'box:flat', name: 'own' }],
    ] as const)
      await expect(fleet.call(method, params)).rejects.toMatchObject({ code: 'name-taken' });
    expect(far.calls.map(({ method }) => method)).toEqual(['list']);

    const stopping = fleet.call('stop', { session: 'box:old' });
    far.send({ id: (await far.called('stop')).id, error: { code: 'unknown-session', message: '', hint: '' } });
    expect(await stopping).toEqual({ name: 'flat', host: 'box' });
    expect(near.calls.at(-1).params).toEqual({ session: 'p2' });
  },
);

withFleet('a bare undo takes back nothing here when the last change was on a host', async ({ fleet, ends, near }) => {
  const history = (id: string, time: string) => ({ entries: [{ id, name: 'fix', cause: 'merge', time }] });
  ends.push(scripted({ history: history('b2', '2030-01-02') }));
  Object.assign(near.answers, { history: history('a1', '2030-01-01'), undo: { name: 'fix' } });
  await expect(fleet.call('undo', {})).rejects.toMatchObject({
    message: expect.stringContaining('the merge of box:fix'),
    hint: expect.stringMatching(/"spinney undo box:b2".*"spinney undo a1"/),
  });
  Object.assign(near.answers, { history: history('a3', '2030-01-03') });
  expect(await fleet.call('undo', {})).toEqual({ name: 'fix' });
  expect(near.calls.filter(({ method }) => method === 'undo')).toHaveLength(1);
});

withFleet("a pane's history neither waits for a host nor logs in to it", async ({ fleet, ends }) => {
  const [first, second] = [scripted({ agents: { agents: [] } }), scripted()];
  ends.push(first, second);
  await fleet.call('agents', {}, { host: 'box' });
  const reading = fleet.call('readHistory', { session: 'box:1', page: 0 });
  expect((await first.called('readHistory')).params).toEqual({ session: '1', page: 0 });
  first.cut();
  await expect(reading).rejects.toMatchObject({ code: 'offline' });
  for (const method of ['openHistory', 'closeHistory'] as const)
    await expect(fleet.call(method, { session: 'box:1' })).rejects.toMatchObject({ code: 'offline' });
  expect(ends).toEqual([second]);
});

withFleet('a link that closes just after its greeting is made again', async ({ fleet, ends }) => {
  const [first, second] = [scripted(), scripted()];
  const notices = [];
  fleet.on('notice', ({ text }) => notices.push(text));
  delete first.answers.attach;
  ends.push(first, second);
  await fleet.call('attach', {});
  const { id } = await first.called('attach');
  setImmediate(() => {
    first.send({ id, result: EMPTY.attach });
    first.cut();
  });
  await second.called('attach');
  expect(notices).toEqual([expect.stringContaining('The link to box was lost')]);
});

/** A client of this machine whose project servers are made by `next`. */
function machineWith(next: () => ReturnType<typeof scripted>): MachineClient {
  const reach = (): StreamClient => Object.assign(next().client, { server: { build: BUILD, install: OWN_INSTALL } });
  return new MachineClient(reach(), tmpdir(), async () => reach());
}

test('a new project server is set up as the last was, and gets a task ahead of its input', async () => {
  const ends = [scripted(), scripted()];
  const [first, second] = ends;
  const client = machineWith(() => ends.shift());
  await client.call('attach', {});
  for (const session of ['1', '2']) client.tell('look', { session });
  void client.call('run', { command: ['cat'] });
  void client.call('taskInput', {});
  const { once: token } = await first.called('run');
  first.send({ event: 'operation', data: { once: token, number: 4 } });
  first.send({ event: 'prompt', data: { id: 'asking' } });
  first.cut();
  const heard = await Promise.all([once(client, 'promptEnd'), once(client, 'sessions')]);
  expect(heard).toEqual([[{ id: 'asking' }], [EMPTY.attach]]);
  expect(second.calls).toMatchObject([
    { method: 'attach' },
    { method: 'look', params: { session: '2' } },
    { method: 'run', once: token, heard: 5 },
    { method: 'taskInput' },
  ]);
});

test('a client gives up on a project server that dies as soon as it is reached', async () => {
  const client = machineWith(() => {
    const end = scripted();
    void end.called('wait').then(end.cut);
    return end;
  });
  await expect(client.call('wait', { sessions: [], state: 'exited' })).rejects.toThrow('dies again each time');
});
