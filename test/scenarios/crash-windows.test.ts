// Deaths and restarts at the moments that the survival run in test/stress has found to matter.

import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { connectIfRunning } from '../../src/client/project-server.ts';
import { dialTerminalServer } from '../../src/client/terminal-server.ts';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import { OWN_INSTALL } from '../../src/protocol/connection/installs.ts';
import { holdingsOf } from '../stress/gauges.ts';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { isRunning, test } from '../support/scenario.ts';
import { start } from '../support/tasks.ts';

/** The socket, and the files and links beside it that go with it. */
function filesOf(socket: string): string[] {
  return readdirSync(dirname(socket)).filter((name) => name.startsWith(basename(socket)));
}

test("a killed project server's socket and pipe are cleared away", async ({ box }) => {
  await box.idle('amber');
  const { socket } = await box.json('server', 'status');
  await eventually(() => expect(filesOf(socket)).toHaveLength(2));
  await box.kill('project');
  await eventually(() => expect(filesOf(socket)).toEqual([]));
});

test("a killed terminal server's socket and link are cleared away, with the exit codes left for it", async ({
  box,
}) => {
  await box.idle('amber');
  await box.run('server', 'restart');
  const { socket } = (await box.json('server', 'status')).terminalServer;
  await box.cutPower();
  await eventually(() => expect(filesOf(socket).join()).toContain('.exit'));
  await box.run('resume', 'amber');
  expect(filesOf(socket)).toEqual([]);
  expect(readdirSync(dirname(socket)).filter((name) => name.startsWith('terminals-'))).toHaveLength(1);
});

test.runIf(HAS_PROC)('a project server that the terminal server starts holds nothing of the panes', async ({ box }) => {
  const held = async (): Promise<string[]> => {
    const { project } = await box.servers();
    return holdingsOf(project).filter((kind) => kind.startsWith('/dev/'));
  };
  await box.idle('amber');
  const before = await held();
  await box.kill('project');
  await eventually(async () => expect(await held()).toHaveLength(before.length));
});

test('a project server that thaws after a hand-over leaves the programs running', async ({ box }) => {
  await box.idle('amber');
  const { pid } = await box.session('amber');
  const { project } = await box.servers();
  const { socket } = (await box.json('server', 'status')).terminalServer;
  const client = await connectIfRunning(join(box.repo, '.git/spinney'), box.env);
  process.kill(project, 'SIGSTOP');
  // It reads this first, and so writes to the old terminal server before it has read that one's last words.
  client.tell('capture', { session: 'amber' });
  const terminals = await dialTerminalServer(socket, new AbortController().signal);
  const closed = once(terminals, 'close');
  await terminals
    .ask('handOver', { install: OWN_INSTALL })
    .then(() => closed)
    .finally(() => process.kill(project, 'SIGCONT'));
  await eventually(() => expect(isRunning(project)).toBe(false));
  expect(await box.session('amber')).toMatchObject({ pid, state: 'running' });
});

test('input that waits for a task to start goes on after a restart', async ({ box }) => {
  box.settings({ setupCommand: WAIT });
  const { child, read } = start(box, 'run', '--', 'cat');
  child.stdin.write('before\n');
  await waiting(box);
  await box.run('server', 'restart');
  child.stdin.end('after\n');
  letGo(box);
  expect(await read()).toMatchObject({ code: 0, stdout: 'before\nafter\n' });
});

test('a run whose output dies with the terminal server does not pass for whole', async ({ box }) => {
  // The project server gives a stray that ignores its signals some time to end, and only then asks for the output.
  const { read } = start(
    box,
    'run',
    '--no-stdin',
    '--name',
    'amber',
    '--',
    'sh',
    '-c',
    "trap '' HUP TERM; sleep 600 &",
  );
  await eventually(() => expect(box.read('.git/spinney/server.log')).toContain('amber exited with 0'));
  await box.kill('terminal');
  expect(await read()).toMatchObject({ code: 1, stderr: expect.stringContaining('before all the output of amber') });
});

test('screens are saved, though one restart follows another', async ({ box }) => {
  await box.run('new', 'amber', '--', 'sh', '-c', 'echo kept; exec cat');
  await eventually(async () => expect(await box.pane('amber')).toBe('kept'));
  // A server finishes any save before it hands over.
  for (const _ of [1, 2]) await box.run('server', 'restart');
  await box.cutPower();
  expect(await box.pane('amber')).toBe('kept');
});
