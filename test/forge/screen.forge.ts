import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { KEY } from '../support/screen.ts';
import { testOn } from './support/face.ts';
import { GITHUB } from './support/github.ts';
import type { ScriptedForge } from './support/scripted-forge.ts';

const test = testOn(GITHUB);

/** An agent at rest, whose work is a pull request. */
async function proposed(box: Sandbox, forge: ScriptedForge) {
  Puppet.install(box, 'claude');
  const agent = new Puppet(box, 'login');
  await agent.start('new', 'login');
  await agent.reports('idle');
  box.write(box.in('login', 'login.txt'), 'one\ntwo\nthree\n');
  box.commit('Add a login', box.in('login'));
  await box.run('push', 'login');
  const pullRequest = forge.addPullRequest({ branch: 'worktree-login', author: 'me' });
  return { agent, pullRequest, hear: () => box.ask('refreshPullRequest', { session: 'login' }) };
}

test("a failed check's log goes from the inbox to the agent", async ({ box, forge, open }) => {
  const { agent, pullRequest, hear } = await proposed(box, forge);
  forge.addCheck(pullRequest, 'tests', 'failed', 'expected 1 to be 2');
  await hear();
  const screen = await open({ columns: 80, rows: 24 });
  await screen.sees(/#1 ✗ ?CI/);
  screen.press('I');
  await screen.sees('expected 1 to be 2', '1 ›');
  screen.type('1');
  await eventually(() => expect(agent.input).toContain('expected 1 to be 2'));
});

test('a thread stands under its line after that has moved, and is sent from there', async ({ box, forge, open }) => {
  const { agent, pullRequest, hear } = await proposed(box, forge);
  forge.addThread(pullRequest, 'Why two?', { file: 'login.txt', line: 2 });
  box.write(box.in('login', 'login.txt'), 'zero\none\ntwo\nthree\n');
  await hear();
  const screen = await open();
  screen.press('v');
  await screen.sees(/3 \+ two\n.*reviewer on login\.txt:3\n.*Why two\?/);
  screen.type('>s');
  await screen.sees('Send 1 thread to login');
  screen.type(KEY.enter);
  await eventually(() => expect(agent.input).toContain('Why two?'));
});

test('one key shows the pull request in the browser', async ({ box, forge, open }) => {
  await (await proposed(box, forge)).hear();
  box.script('browser', `printf %s "$1" > '${box.folder}/browsed'`);
  const screen = await open({ env: { BROWSER: 'browser' } });
  await screen.sees('#1');
  screen.press('O');
  await screen.sees('Opened #1 in your browser.');
  expect(box.read(`${box.folder}/browsed`)).toBe('https://github.com/acme/shop/pull/1');
});

test('one key cleans up a session that has been merged', async ({ box, forge, open }) => {
  const { pullRequest, hear } = await proposed(box, forge);
  await hear();
  const screen = await open();
  forge.merge(pullRequest);
  await hear();
  await screen.sees('#1 merged', 'X cleans up');
  screen.press('X');
  await screen.sees('No sessions yet');
  expect(box.branches()).toEqual(['main']);
});
