import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, isRunning, test } from '../support/scenario.ts';
import { TurnTaker } from '../support/turn-taker.ts';

/** An agent that reports its turns, and runs `~/turn` for each prompt, of however many lines. */
const FIXER = `say() { printf '\\033]7501;state=%s\\007' "$1"; }
say idle
while IFS= read -r line; do
  case "$line" in Go|'Find the cause and fix it.') say working; . "$HOME/turn"; echo Done.; say done ;; esac
done`;

async function startFixer(box: Sandbox, turn: string): Promise<void> {
  box.write(join(box.home, 'turn'), `echo >> "$HOME/turns"; ${turn}`);
  await box.run('new', 'work', '--', 'sh', '-c', FIXER);
  await box.until('idle', 'work');
}

/** An agent with hooks, in the middle of a turn, which has been told to land when it is ready. */
async function midTurn(box: Sandbox): Promise<Puppet> {
  Puppet.install(box, 'claude');
  const agent = new Puppet(box, 'work');
  await agent.start('new', 'work');
  await agent.hook('UserPromptSubmit', { prompt: 'Go' });
  box.write(box.in('work', 'new.txt'), 'new\n');
  await box.run('merge', 'work', '--when-ready');
  return agent;
}

const stands = (box: Sandbox, whenReady: object) =>
  eventually(async () => expect((await box.session('work')).whenReady).toMatchObject(whenReady));

test('a session lands when its agent finishes, though the server has died since it was asked', async ({ box }) => {
  box.env.API_TOKEN = 'very-secret';
  box.settings({ checkCommand: 'test "$API_TOKEN" = very-secret' });
  const agent = await midTurn(box);
  expect(await box.run('queue')).toMatch(/^work +when ready +work will be merged when it has finished\.\n$/);
  expect(() => execFileSync('grep', ['-rq', 'very-secret', join(box.repo, '.git/spinney')])).toThrow();
  await box.kill('project');

  await agent.hook('Stop', { last_assistant_message: 'Done.' });

  expect(await box.run('queue', 'work', '--wait')).toContain('Merged work into main');
  expect(box.read('new.txt')).toBe('new\n');
});

test('a turn that ends in a question is held, and the one after the answer lands', async ({ box }) => {
  const agent = await midTurn(box);
  await agent.hook('Stop', { last_assistant_message: 'Which database should I use?' });
  await stands(box, { state: 'held', reason: 'Its turn ended in a question.' });
  expect(box.has('new.txt')).toBe(false);

  await agent.hook('UserPromptSubmit', { prompt: 'SQLite' });
  await agent.hook('Stop', { last_assistant_message: 'Done.' });
  await box.run('queue', '--wait');
  expect(box.has('new.txt')).toBe(true);
});

test('an interrupted turn gives the merge up, and the inbox says so', async ({ box }) => {
  const agent = await midTurn(box);
  await agent.reports('working');
  await agent.reports('idle');

  expect((await box.attempt(['queue', 'work', '--wait'])).code).toBe(1);
  expect((await box.session('work')).need.summary).toBe('Gave up merging work. Its turn was cut short.');
  expect(box.has('new.txt')).toBe(false);
});

test('a power cut gives the merge up', async ({ box }) => {
  await midTurn(box);
  await box.cutPower();
  await stands(box, { state: 'gave-up', reason: 'A crash or a shutdown stopped it.' });
});

test('a failed check goes to the agent, whose fix lands', async ({ box }) => {
  box.settings({ checkCommand: 'test ! -e new.txt || test -e fixed.txt' });
  await startFixer(box, 'if [ -e new.txt ]; then echo > fixed.txt; else echo > new.txt; fi');
  await box.run('merge', 'work', '--when-ready', '--strategy', 'squash', '-m', 'Add both');
  await box.run('send', 'work', 'Go');

  await box.run('queue', 'work', '--wait');
  expect(box.git('show', '--format=%s', '--name-only').split(/\n+/)).toEqual(['Add both', 'fixed.txt', 'new.txt']);
});

test('an agent that keeps failing is given up on, even if it changes the check', async ({ box }) => {
  box.write('.spinney/project.json', '{ "checkCommand": "test ! -e new.txt || exit 7" }');
  await box.run('trust');
  await startFixer(box, `echo >> new.txt; echo {} > '${box.repo}/.spinney/project.json'`);
  await box.run('merge', 'work', '--when-ready');
  await box.run('send', 'work', 'Go');

  expect((await box.attempt(['queue', 'work', '--wait'])).code).toBe(4);
  expect(await box.run('ls')).toContain('(merge gave up: It failed 3 times. The check failed (exit code 7)');
  expect([box.read(join(box.home, 'turns')), box.has('new.txt')]).toEqual(['\n\n\n', false]);
});

test('a further turn cancels the merge, which waits for that turn to finish', async ({ box }) => {
  box.settings({ checkCommand: WAIT });
  const work = await TurnTaker.start(box);
  await work.turn('echo one > new.txt');
  await box.run('merge', 'work', '--when-ready');
  const check = await waiting(box);

  await work.begin('echo half > new.txt; read -r last; echo "$last" > new.txt');
  await eventually(() => expect(isRunning(check)).toBe(false));
  letGo(box);
  await stands(box, { state: 'waiting', failures: 0 });
  await work.call('send', { text: 'whole\r', enter: false });

  await box.run('queue', 'work', '--wait');
  expect(box.read('new.txt')).toBe('whole\n');
});

test('a merge that is called off during its check leaves the session as it was', async ({ box }) => {
  box.settings({ checkCommand: WAIT });
  await box.ran('work', 'echo > new.txt');
  await box.run('merge', 'work', '--when-ready');
  await waiting(box);

  expect(await box.run('queue', 'work', '--cancel')).toBe('work will not be merged by itself.\n');
  expect((await box.json('queue')).items).toMatchObject([{ state: 'cancelled' }]);
  expect(await box.session('work')).toMatchObject({ whenReady: null, dirty: true });
});

test('sessions that land one after the other each keep their result, and notify once', async ({ box }) => {
  box.settings({ notify: { command: 'echo "$SPINNEY_MESSAGE" >> "$HOME/told"' } });
  const both = [await TurnTaker.start(box, 'api'), await TurnTaker.start(box, 'login')];
  await box.run('merge', 'api', 'login', '--when-ready');
  for (const each of both) {
    await each.begin(`echo > ${each.name}.txt`);
    await box.run('queue', each.name, '--wait');
  }

  expect(await box.run('queue', 'api', '--wait')).toContain('Merged api into main');
  await eventually(() => expect(box.read(join(box.home, 'told'))).toMatch(/^Merged api .*\nMerged login .*\n$/));
});

test('what could never land is refused at once', async ({ box }) => {
  await Promise.all([box.ran('failed', 'echo > new.txt; exit 3'), box.idle('fine'), box.run('new', 'shell')]);
  const order = (...args: string[]) => box.attempt(['merge', '--when-ready', ...args]);
  expectRefusal(await order('failed'), 'It exited with 3.', 'spinney merge failed');
  expectRefusal(await order('shell'), 'It runs no agent.', 'spinney merge shell');
  expectRefusal(await order('fine', '--into', 'nowhere'), 'no branch "nowhere"', '--into');
  box.write('.spinney/project.json', '{ "checkCommand": "true" }');
  expectRefusal(await order('fine'), 'checkCommand', 'spinney trust');
});

test('an agent may not have itself merged when ready unless it may merge', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('spinney merge work --when-ready > "$HOME/said" 2>&1');
  expect(box.read(join(box.home, 'said'))).toContain('may not merge into main');
});

test("a child's merge into its parent does not become one into the target when the parent has gone", async ({
  box,
}) => {
  const env = { SPINNEY_SESSION_ID: (await box.idle('parent')).id };
  await box.attempt(['new', 'child', '--', 'sh', '-c', 'read -r line; echo > child.txt'], { env });
  await box.attempt(['merge', 'child', '--when-ready'], { env });
  box.write(box.in('parent', 'own.txt'), 'own\n');
  await box.run('merge', 'parent');

  await box.run('send', 'child', 'go');

  const { stdout } = await box.attempt(['queue', 'child', '--wait']);
  expect([box.has('child.txt'), stdout]).toEqual([
    false,
    expect.stringContaining('The agent that asked for it is gone'),
  ]);
});
