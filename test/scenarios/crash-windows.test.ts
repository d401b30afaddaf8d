// Deaths and restarts at the moments that the survival run in test/stress has found to matter.

import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { expect } from 'vitest';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import { holdingsOf } from '../stress/gauges.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';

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

test('screens are saved, though one restart follows another', async ({ box }) => {
  await box.run('new', 'amber', '--', 'sh', '-c', 'echo kept; exec cat');
  await eventually(async () => expect(await box.pane('amber')).toBe('kept'));
  // A server finishes any save before it hands over.
  for (const _ of [1, 2]) await box.run('server', 'restart');
  await box.cutPower();
  expect(await box.pane('amber')).toBe('kept');
});
