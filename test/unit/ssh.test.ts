import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import which from 'which';
import { startOnHost } from '../../src/agents/profiles.ts';
import { couldNotLogIn } from '../../src/ssh/errors.ts';
import { addressOf, parseHost } from '../../src/ssh/host-list.ts';
import { type Heartbeat, PacketStream } from '../../src/ssh/packet-stream.ts';
import { masterSocket, remoteCommand } from '../../src/ssh/ssh.ts';
import { hostTimeout } from '../../src/ssh/timeouts.ts';
import { buildFor } from '../../src/ssh/upload.ts';
import { eventually } from '../support/eventually.ts';
import { need, test } from '../support/scenario.ts';

test.for([
  ['me@server:/srv/shop', 'me@server', '/srv/shop'],
  ['server:code/shop', 'server', 'code/shop'],
  ['server:~', 'server', '~'],
  ["me@corp.example@server:~/it's a: repo", 'me@corp.example@server', "~/it's a: repo"],
  ['me@[::1]:/srv', 'me@::1', '/srv'],
  ['[fe80::1%eth0]:-rf', 'fe80::1%eth0', '-rf'],
  ['ssh://me@server/srv', 'me@server', '/srv'],
  ['ssh://me@server:2222/~/shop', 'ssh://me@server:2222', '~/shop'],
  ['ssh://[::1]:2222/srv', 'ssh://[::1]:2222', '/srv'],
])('the address %s is read, and can be written back', ([address, destination, path]) => {
  const host = parseHost('box', address);
  expect(host).toEqual({ name: 'box', destination, path });
  expect(parseHost('box', addressOf(host))).toEqual(host);
});

test.for([
  '-oProxyCommand=x:/srv',
  'me@-x:/srv',
  'ssh://-x/srv',
  'a b:/srv',
  '$(x):/srv',
  'server',
  'server:',
  '/srv/shop',
  'fe80::1:/srv',
  'https://server/shop',
  'ssh://server',
  'ssh://server:70000/srv',
  'server:~other/shop',
  'server:/a\nb',
])('the address %j is refused', (address) => {
  expect(() => parseHost('box', address)).toThrow(expect.objectContaining({ code: 'usage' }));
});

test.for(['a:b', '-a', '', 'a b', 'x'.repeat(33)])('the name %j is refused', (name) => {
  expect(() => parseHost(name, 'server:/srv')).toThrow("cannot be a host's name");
});

const SHELLS = ['sh', 'bash', 'zsh', 'fish', 'tcsh'];

test.for(SHELLS)('%s hands any text to a script unread', (shell, { box, skip }) => {
  if (shell !== 'sh') need(box, shell, skip);
  const tricky = [
    "'",
    '"',
    '\\',
    "\\'",
    '\\\\',
    '!!',
    '%s',
    '-n',
    '',
    '\n',
    'a\n\n',
    '$(>ran)',
    '`>ran`',
    '~',
    '*',
    'é😀',
  ];
  const random = fc.sample(fc.string({ unit: 'binary-ascii' }), { seed: 1, numRuns: 30 });
  const texts = [...tricky, ...random.map((text) => text.replaceAll('\0', '7'))];
  const command = remoteCommand(`printf '%s\\0' "$@"`, texts);
  const output = execFileSync(which.sync(shell), ['-c', command], { env: box.env, cwd: box.repo, stdio: 'pipe' });
  expect(`${output}`.split('\0').slice(0, -1)).toEqual(texts);
  expect(box.has('ran')).toBe(false);
});

test('a limit can be stretched, and never shortened or taken away', () => {
  const limits = [undefined, '', 'slow', '0', '-2', '1.5', 'Infinity'].map((factor) =>
    hostTimeout(10, { SPINNEY_HOST_PATIENCE: factor }),
  );
  expect(limits).toEqual([10, 10, 10, 10, 10, 15, 1000]);
});

test('a master has a short socket whatever the destination, and one for each', ({ box }) => {
  const sockets = ['a', 'b', 'x'.repeat(200)].map((destination) => masterSocket({ destination }, box.env));
  expect(new Set(sockets).size).toBe(3);
  for (const socket of sockets) expect(socket.length + 17).toBeLessThan(104);
});

test.for([
  ['ssh: Could not resolve hostname x: Name or service not known', 255, 'unreachable'],
  ['ssh: connect to host x port 22: Permission denied', 255, 'unreachable'],
  ['me@x: Permission denied (publickey,password).', 255, 'login-refused'],
  ['Received disconnect from x port 22:2: Too many authentication failures', 255, 'login-refused'],
  ['This account is currently not available.', 1, 'no-shell'],
] as const)('"%s" is understood', ([stderr, exitCode, code]) => {
  const host = { name: 'box', destination: 'x', path: '/' };
  expect(couldNotLogIn(host, exitCode, `${stderr}\r\n`, true).code).toBe(code);
});

test("a build for another platform has that platform's terminal library, and no compiled forms", () => {
  const platform = process.platform === 'darwin' ? 'linux-arm64' : 'darwin-arm64';
  const paths = buildFor(platform).map(({ path }) => path);
  expect(paths.filter((path) => /pty\.node$|\.v8$/.test(path))).toEqual([
    `node_modules/node-pty/prebuilds/${platform}/pty.node`,
  ]);
  expect(buildFor('darwin-x64').find(({ path }) => path.endsWith('spawn-helper')).mode).toBe(0o700);
  expect(buildFor('freebsd-x64')).toBeUndefined();
});

test('without hooks, Claude Code is resumed once it has worked, and an agent from the settings always', () => {
  const claude = { agent: 'claude', command: ['claude', '--model=x'], profile: {} };
  const { command, conversation: id } = startOnHost(claude);
  expect(command).toEqual(['claude', '--model=x', '--session-id', id]);
  expect(startOnHost(claude, { id, hasConversed: true }).command).toEqual(['claude', '--model=x', '--resume', id]);
  expect(startOnHost(claude, { id, hasConversed: false }).command).not.toContain(id);
  const own = { agent: 'own', command: ['own'], profile: { resumeArgs: ['--again={id}'] } };
  expect(startOnHost(own, { id, hasConversed: false }).command).toEqual(['own', `--again=${id}`]);
  expect(startOnHost({ agent: 'claude', command: ['claude', '-c'], profile: null })).toEqual({
    command: ['claude', '-c'],
  });
});

function linked(near: Heartbeat = { beatMs: 60_000, silenceMs: 60_000 }, far = near) {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const [client, relay] = [new PacketStream(down, up, near), new PacketStream(up, down, far)];
  const wire = { bytes: 0 };
  down.on('data', (bytes) => (wire.bytes += bytes.length));
  let received = '';
  client.setEncoding('utf8').on('data', (text) => (received += text));
  for (const link of [client, relay]) link.on('error', () => {});
  return { client, relay: relay.resume(), up, wire, received: () => received };
}

test('a link compresses across messages, and delivers the last of them before it closes', async () => {
  const { client, relay, wire, received } = linked();
  const message = `${JSON.stringify({ event: 'frames', data: [{ id: 'abcdef1234', text: 'é😀\0\x01' }] })}\n`;
  for (let sent = 0; sent < 100; sent++) await new Promise((done) => relay.write(message, done));
  relay.end();
  await once(client, 'close');
  expect(received()).toBe(message.repeat(100));
  expect(wire.bytes).toBeLessThan(100 * 15);
  relay.destroy();
});

test('a link holds its writer back until the other end has what was sent', async () => {
  const { client, relay, up, wire, received } = linked();
  const message = randomBytes(1_000_000).toString('base64');
  up.cork();
  relay.write(message);
  await eventually(() => expect(up.writableLength).toBeGreaterThan(0));
  expect(relay.writableNeedDrain).toBe(true);
  expect(wire.bytes).toBeLessThan(100_000);
  const drained = once(relay, 'drain');
  up.uncork();
  await drained;
  await eventually(() => expect(received() === message).toBe(true));
  for (const link of [client, relay]) link.destroy();
});

test('a link that carries something else closes', async () => {
  const { client, relay, up } = linked();
  const failure = once(relay, 'error');
  up.write('Hello from a login script\n'.repeat(1000));
  expect(await failure).toMatchObject([{ code: 'Z_DATA_ERROR' }]);
  client.destroy();
});

test('beats keep an idle link open, until they stop', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const patient = { beatMs: 2000, silenceMs: 60_000 };
  const { client, relay, wire, received } = linked({ beatMs: 60_000, silenceMs: 5000 }, patient);
  for (let beat = 0; beat < 5; beat++) {
    const before = wire.bytes;
    vi.advanceTimersByTime(2000);
    await eventually(() => expect(wire.bytes).toBeGreaterThan(before));
  }
  expect([client.destroyed, received()]).toEqual([false, '']);
  relay.destroy();
  vi.advanceTimersByTime(5000);
  expect(client.destroyed).toBe(true);
});
