import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { test as base } from '../support/hosts.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal } from '../support/scenario.ts';

/** A host whose session `a` has had two turns, which wrote one.txt and two.txt. */
const test = base.extend<{ remote: Sandbox }>({
  remote: async ({ box, host }, use) => {
    const { remote } = await host();
    await box.run('new', 'box:a', '--', 'cat');
    for (const name of ['one', 'two']) {
      remote.write(remote.in('a', `${name}.txt`), `${name}\n`);
      await box.run('checkpoint', 'box:a');
    }
    await use(remote);
  },
});

/** Runs the command that some output suggests, as it is printed. */
function follow(box: Sandbox, output: string): Promise<string> {
  return box.run(...(/spinney ([\w: -]+)/.exec(output)?.[1].trim().split(' ') ?? ['no-hint']));
}

const turnsIn = (remote: Sandbox, name: string): boolean[] =>
  ['one.txt', 'two.txt'].map((file) => remote.has(remote.in(name, file)));

test("a host's turns are listed, shown and forked from", async ({ box, remote }) => {
  const turns = [0, 1, 2].map((turn) => ({ turn }));
  expect(await box.json('checkpoints', 'box:a')).toMatchObject({ name: 'a', host: 'box', checkpoints: turns });
  expect((await box.json('diff', 'box:a', '--turn', 'last')).files).toMatchObject([{ path: 'two.txt' }]);
  expect(await box.json('fork', 'box:a', 'b', '--turn', '1')).toMatchObject({ name: 'b', host: 'box' });
  expect(turnsIn(remote, 'b')).toEqual([true, false]);
  expectRefusal(await box.attempt(['diff', 'box:a', '--turn', '9']), 'has no turn 9', 'spinney checkpoints box:a');
});

test('a rewind on a host is undone by the command that it prints', async ({ box, remote }) => {
  const said = await box.run('rewind', 'box:a');
  expect(turnsIn(remote, 'a')).toEqual([true, false]);
  expectRefusal(await box.attempt(['undo']), 'on a host: the rewind of box:a', /spinney undo \S+/.exec(said)[0]);
  expect(await follow(box, said)).toContain('Undid the rewind of box:a');
  expect(turnsIn(remote, 'a')).toEqual([true, true]);
});

test('a deleted worktree on a host is restored, by its full name or as its error says', async ({ box, remote }) => {
  rmSync(remote.in('a'), { recursive: true });
  expect(await box.run('restore', 'box:a')).toContain('spinney resume box:a');
  rmSync(remote.in('a'), { recursive: true });
  await follow(box, (await box.attempt(['diff', 'box:a'])).stderr);
  expect(turnsIn(remote, 'a')).toEqual([true, true]);
});
