import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { createConnection } from 'node:net';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import type { Project } from '../../src/base/project.ts';
import { StreamClient } from '../../src/client/client.ts';
import { dialTerminalServer } from '../../src/client/terminal-server.ts';
import { signal } from '../../src/os/processes/process.ts';
import { hello } from '../../src/protocol/connection/builds.ts';
import { ProjectFolder } from '../../src/server/process/health.ts';
import { eventually } from '../support/eventually.ts';
import { copyRepository, deleteRepository } from '../support/live-repository.ts';
import { expectRefusal, isRunning, test } from '../support/scenario.ts';

async function dial(box) {
  const socket = createConnection((await box.json('server', 'status')).socket).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

async function greeted(box) {
  const client = new StreamClient(await dial(box));
  await client.call('hello', hello(box.env));
  return client;
}

test('ten commands at once get one server, also after the last was killed', async ({ box }) => {
  for (const starts of [1, 2]) {
    const sessions = await Promise.all(Array.from({ length: 10 }, () => box.json('new', '--', 'cat')));
    expect(new Set(sessions.map(({ name }) => name)).size).toBe(10);
    expect(box.read('.git/spinney/server.log').match(/starting as process/g)).toHaveLength(starts);
    await box.cutPower();
  }
  expect((await box.sessions()).map(({ state, locked }) => [state, locked])).toEqual(
    Array(20).fill(['stopped', false]),
  );
});

test('clients whose temporary folders differ reach the same server', async ({ box }) => {
  const { pid } = await box.idle('only');
  const { stdout } = await box.attempt(['ls', '--json'], { env: { TMPDIR: box.home } });
  expect(JSON.parse(stdout).sessions).toMatchObject([{ pid }]);
});

test('it leaves, socket and all, when it has nothing to run and no client', async ({ box }) => {
  expect(await box.json('server', 'status')).toMatchObject({ running: false });
  expect(box.has('.git/spinney')).toBe(false);
  await box.idle('brief');
  const { pid, socket } = await box.json('server', 'status');
  for (const folder of [dirname(socket), join(box.repo, '.git/spinney')])
    expect(statSync(folder).mode & 0o777).toBe(0o700);

  await box.run('stop', 'brief');
  await eventually(() => expect(isRunning(pid)).toBe(false));
  expect(box.has(socket)).toBe(false);
});

test('server stop ends the sessions and keeps their work, and resume --all starts them again', async ({ box }) => {
  const sessions = [await box.idle('one'), await box.idle('two')];
  box.write(box.in('one', 'work.txt'), 'work');
  await box.run('server', 'stop');
  expect(sessions.filter(({ pid }) => isRunning(pid))).toEqual([]);
  expect(box.git('worktree', 'list')).not.toContain('locked');

  await box.run('resume', '--all');
  expect(await box.sessions()).toMatchObject([
    { name: 'one', state: 'running', dirty: true },
    { name: 'two', state: 'running' },
  ]);
});

test('a client that stops reading does not slow the program, and then gets the current screen', async ({ box }) => {
  const colourful = `for (let i = 0; i < 400; i++) console.log(Array.from({ length: 4000 }, (_, x) => '\\x1b[38;5;' + (x + i) % 256 + 'm#').join(''))`;
  const { id } = await box.json(
    'new',
    'loud',
    '--',
    'sh',
    '-c',
    'read go; node -e "$0"; echo FINISHED; cat',
    colourful,
  );
  const { socket: path, key } = await (await greeted(box)).call('panesAddress', {});
  const client = await dialTerminalServer(path, new AbortController().signal);
  const { stream: socket } = client;
  await client.greet();
  await client.ask('join', { key });
  let received = '';
  client.on('frames', (frames) => {
    received = JSON.stringify(frames);
  });
  await client.call('view', { panes: [{ id, columns: 400, rows: 100 }] });
  socket.pause();

  await box.run('send', 'loud', 'go');
  await eventually(async () => expect(await box.run('capture', 'loud')).toContain('FINISHED'));
  expect(received).not.toContain('FINISHED');
  socket.resume();
  await eventually(() => expect(received.includes('FINISHED')).toBe(true));
  client.close();
});

test('the log stays bounded', async ({ box }) => {
  await box.idle('steady');
  const client = await greeted(box);
  for (let call = 0; call < 400; call++) await client.call('stop', { session: 'x'.repeat(7000) }).catch(() => {});
  const logs = readdirSync(join(box.repo, '.git/spinney')).filter((file) => file.startsWith('server.log'));
  expect(logs.sort()).toEqual(['server.log', 'server.log.1']);
  for (const log of logs) expect(box.read(`.git/spinney/${log}`).length).toBeLessThan(540_000);
});

test("a copy of the repository gets its own server, and cannot touch the original's sessions", async ({ box }) => {
  const { pid } = await box.idle('original');
  box.write(box.in('original', 'work.txt'), 'work');
  const copy = await copyRepository(box);

  expect((await box.json('ls', '-C', copy)).sessions).toMatchObject([{ state: 'broken' }]);
  await box.run('-C', copy, 'discard', 'original', '--yes');
  expect(await box.sessions()).toMatchObject([{ pid, state: 'running', dirty: true, locked: true }]);
});

test('a server whose repository is deleted leaves with its sessions', async ({ box }) => {
  const session = await box.idle('orphan');
  const server = await box.json('server', 'status');
  await deleteRepository(box);
  await eventually(() => expect([server.pid, session.pid].filter(isRunning)).toEqual([]));
  expect(box.has(box.repo)).toBe(false);
});

/** As a lost permission or a failing disk would, but for root too. */
function makeUnreadable(path: string): void {
  renameSync(path, `${path}.aside`);
  symlinkSync(path, path);
}

test('a repository that cannot be read does not count as deleted', ({ box }) => {
  const commonDir = join(box.repo, '.git');
  const folder = new ProjectFolder({ hasGit: true, commonDir } as Project);
  for (const name of ['HEAD', 'objects', 'refs']) makeUnreadable(join(commonDir, name));
  expect(folder.whereabouts).toBe('moved');
});

test('a server leaves when told to, though it cannot read its repository', async ({ box }) => {
  const session = await box.idle('a');
  const server = await box.json('server', 'status');
  makeUnreadable(join(box.repo, '.git/spinney'));
  signal(server.pid, 'SIGTERM');
  await eventually(() => expect([server.pid, session.pid].filter(isRunning)).toEqual([]));
});

test("a new repository in a deleted one's place gets nothing from the old server", async ({ box }) => {
  await box.idle('orphan');
  const { pid } = await box.json('server', 'status');
  await deleteRepository(box);
  mkdirSync(box.repo);
  box.git('init', '--quiet');
  await eventually(() => expect(isRunning(pid)).toBe(false));
  expect([box.has('.git/spinney'), box.has('.spinney')]).toEqual([false, false]);
});

test('state from a newer release is refused and left alone', async ({ box }) => {
  const future = '{"version": 99, "sessions": "in some new form"}';
  box.write('.git/spinney/sessions.json', future);
  expectRefusal(await box.attempt(['ls']), 'written by a newer Spinney', 'Upgrade');
  await box.run('server', 'stop');
  expect(box.read('.git/spinney/sessions.json')).toBe(future);
});

test("stopping a session spares another project's server that was started from its pane", async ({ box }) => {
  const other = join(box.folder, 'other');
  box.git('clone', '--quiet', box.repo, other);
  box.projects.push(other);
  await box.run('new', 'launcher', '--', 'sh', '-c', 'echo started; exec spinney -C "$0" -w far -- cat', other);
  await eventually(async () => expect(await box.run('capture', 'launcher')).toContain('far · cat'));

  await box.run('stop', 'launcher');
  expect((await box.json('ls', '-C', other)).sessions).toMatchObject([{ name: 'far', state: 'running' }]);
});

test('a socket folder that others can open is refused at once', async ({ box }) => {
  const folder = join(box.folder, `spinney-${process.getuid()}`);
  mkdirSync(folder);
  chmodSync(folder, 0o755);
  const result = await box.attempt(['ls']);
  expectRefusal(result, 'could not start', 'server.log');
  expect(result.stderr).toContain('is not a folder that only you can open. Remove it');
});
