import { getPriority } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { commitFile, letGo, WAIT, waiting } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { isRunning, test } from '../support/scenario.ts';
import { TurnTaker } from '../support/turn-taker.ts';

/** Notes which of the sessions' files each run sees. */
const NOTE = 'echo *.new >> "$HOME/runs"';

const runs = (box: Sandbox) => box.read(join(box.home, 'runs')).trim().split('\n');
const shows = (box: Sandbox, name: string, check: object) =>
  eventually(async () => expect((await box.session(name)).check).toMatchObject(check));

test('each turn is checked alone and then with the others, so that their merge runs no check', async ({ box }) => {
  box.settings({ checkCommand: NOTE, checkAhead: true });
  const [api, login] = [await TurnTaker.start(box, 'api'), await TurnTaker.start(box, 'login')];
  await api.turn('echo > api.new');
  await shows(box, 'api', { state: 'passed' });
  await login.turn('echo > login.new');
  await eventually(() => expect(runs(box)).toHaveLength(3));
  await box.run('check', '--last');

  await box.run('merge', 'login', 'api');
  expect(runs(box)).toEqual(['api.new', 'login.new', 'api.new login.new']);
});

test('turning it on checks what is there, and marks the one that fails together with another', async ({ box }) => {
  box.settings({ checkCommand: 'test ! -e api.new || test ! -e login.new' });
  for (const name of ['api', 'login']) await (await TurnTaker.start(box, name)).turn(`echo > ${name}.new`);
  await box.run('check', '--ahead', 'on');
  await shows(box, 'login', { state: 'failed', reason: expect.stringContaining('fail together') });
  expect((await box.session('api')).check).toEqual({ state: 'passed', reason: null });
});

test('a pair that fails is not traced again until one of the two has changed', async ({ box }) => {
  box.settings({ checkCommand: `${NOTE}; ! grep -q old api.new || test ! -e login.new` });
  const api = await TurnTaker.start(box, 'api');
  await api.turn('echo old > api.new');
  await box.ran('login', 'echo > login.new');
  await box.attempt(['check']);
  const before = runs(box).length;
  await box.run('check', '--ahead', 'on');

  await box.ran('docs', 'echo > docs.new');
  await eventually(() => expect(runs(box).slice(before)).toEqual(['docs.new', 'api.new docs.new']));
  await api.turn('echo new > api.new');
  await shows(box, 'login', { state: 'passed' });
});

test('a result is stale once the files or the target have changed', async ({ box }) => {
  box.settings({ checkCommand: 'exit 0' });
  await Promise.all(['api', 'login'].map((name) => box.ran(name, `echo one > ${name}.new`)));
  await box.run('check');
  const states = async () => Promise.all(['api', 'login'].map(async (name) => (await box.session(name)).check.state));

  box.write(box.in('api', 'api.new'), 'two\n');
  box.commit('The same files', box.in('login'));
  expect(await states()).toEqual(['stale', 'passed']);
  commitFile(box, 'other.txt');
  expect(await states()).toEqual(['stale', 'stale']);
});

test('a result is stale once the command has changed', async ({ box }) => {
  box.settings({ checkCommand: 'exit 0' });
  await box.ran('api', 'echo one > api.new');
  await box.run('check');
  box.settings({ checkCommand: 'exit 1' });
  expect((await box.session('api')).check.state).toBe('stale');
});

test('it runs at low priority, gives way to a merge, and then carries on', async ({ box }) => {
  box.settings({ checkCommand: `test ! -e slow.new || { ${WAIT}; }` });
  await box.ran('slow', 'echo > slow.new');
  await box.run('check', '--ahead', 'on');
  const check = await waiting(box);
  expect(getPriority(check)).toBe(19);
  await box.idle('quick');
  box.write(box.in('quick', 'quick.new'), '');

  await box.run('merge', 'quick');
  await eventually(() => expect(isRunning(check)).toBe(false));
  letGo(box);
  await shows(box, 'slow', { state: 'passed' });
});

test('turning the setting off ends the check that is running', async ({ box }) => {
  box.settings({ checkCommand: WAIT, checkAhead: true });
  await box.ran('slow', 'echo > slow.new');
  const check = await waiting(box);
  await shows(box, 'slow', { state: 'running' });

  box.settings({ checkCommand: WAIT });
  await eventually(async () => expect([isRunning(check), (await box.session('slow')).check]).toEqual([false, null]));
});

test("a repository's own settings turn it on only once they are approved", async ({ box }) => {
  box.settings({ checkCommand: NOTE });
  box.write('.spinney/project.json', '{ "checkAhead": true }');
  await box.ran('api', 'echo > api.new');
  await shows(box, 'api', { state: 'unchecked', reason: expect.stringContaining('spinney trust') });
  expect(box.has(join(box.home, 'runs'))).toBe(false);

  await box.run('trust');
  await shows(box, 'api', { state: 'passed' });
});
