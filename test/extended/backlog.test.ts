import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { connectMcp } from '../support/mcp.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { COMMIT, CONFLICT, TurnTaker } from '../support/turn-taker.ts';

/** A command that notes its start, and then runs the line that it is sent. */
const OBEYS = ['sh', '-c', 'echo "$SPINNEY_SESSION $API_TOKEN" >> "$HOME/started"; read -r line; eval "$line"'];

const queue = (box: Sandbox, name: string, ...options: string[]) =>
  box.json('new', name, '--queue', ...options, '--', ...OBEYS);

const started = (box: Sandbox): string[] => box.read(join(box.home, 'started')).trim().split(/\s*\n/);

const states = async (box: Sandbox) => (await box.sessions()).map(({ name, state }) => `${name} ${state}`);

const needs = (box: Sandbox, name: string, summary: string) =>
  eventually(async () => expect((await box.session(name)).need).toMatchObject({ kind: 'not-started', summary }));

/** The only place is taken by `first`. */
async function fillPlace(box: Sandbox, settings = {}): Promise<void> {
  box.settings({ maxWorking: 1, ...settings });
  await queue(box, 'first');
}

test('a task waits without a worktree until a place is free, and then starts with no client there', async ({ box }) => {
  await fillPlace(box);
  const row = await queue(box, 'second');
  await queue(box, 'third');
  expect(row).toMatchObject({ state: 'queued', branch: null, queued: { position: 1, isStuck: false } });
  expect(await box.run('ls')).toMatch(/\nsecond +queued +sh .*Waits for a place\. At work: first\.\n/);
  expect(box.has(box.in('second'))).toBe(false);

  await box.run('send', 'first', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'second']));
  expect(await states(box)).toEqual(['second running', 'third queued']);
  expect((await box.session('second')).id).toBe(row.id);
});

test("a task outlives its server's death with its environment, which never reaches the disk", async ({ box }) => {
  await fillPlace(box);
  await box.attempt(['new', 'second', '--queue', '--', ...OBEYS], { env: { API_TOKEN: 'very-secret' } });
  expect(() => execFileSync('grep', ['-rq', 'very-secret', join(box.repo, '.git/spinney')])).toThrow();
  await box.kill('project');

  await box.run('send', 'first', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'second very-secret']));
});

test('a task starts from the uncommitted work of the one that it follows, and both merge', async ({ box }) => {
  await queue(box, 'api');
  await box.run('new', 'docs', '--after', 'api', '--', 'sh', '-c', 'cat api.txt > docs.txt');
  await box.run('rename', 'api', 'backend');
  const waits = { after: 'backend', reason: 'Waits for backend to finish.' };
  await eventually(async () => expect((await box.session('docs')).queued).toMatchObject(waits));

  await box.run('send', 'backend', 'echo v2 > api.txt');
  await box.run('wait', 'docs');

  await box.run('merge', 'backend', 'docs');
  expect(box.read('docs.txt')).toBe('v2\n');
});

test('a task is merged when ready if that was asked for, and not called off, while it was queued', async ({ box }) => {
  await fillPlace(box);
  for (const name of ['a', 'b']) await box.run('new', name, '--queue', '--', 'sh', '-c', `echo > ${name}.txt`);
  await box.run('merge', 'a', 'b', '--when-ready');
  await box.run('queue', 'a', '--cancel');
  expect(await box.run('ls')).toMatch(/first\.\nb +queued .* \(merge when ready\)\n/);
  await box.kill('project');

  await box.run('send', 'first', 'exit');
  await box.run('queue', '--wait');

  expect([box.has('b.txt'), await states(box)]).toEqual([true, ['a exited']]);
});

test('a task follows one that changed nothing and was cleaned up', async ({ box }) => {
  await box.ran('idle', 'exit');
  expect((await queue(box, 'next', '--after', 'idle')).state).toBe('running');
});

test('a task follows work that has been squashed into the target meanwhile', async ({ box }) => {
  await box.ran('api', 'echo v2 > api.txt');
  await fillPlace(box);
  await queue(box, 'docs', '--after', 'api');
  await box.run('merge', 'api', '--strategy', 'squash');

  await box.run('start', 'docs');

  expect(box.gitIn('docs', 'rev-parse', 'HEAD')).toBe(box.git('rev-parse', 'main'));
});

test('a task does not start without the work that its predecessor was given', async ({ box }) => {
  box.git('switch', '-qc', 'side');
  box.write('side.txt', 'side\n');
  const given = box.commit('Side');
  box.git('switch', '-q', 'main');
  await box.run('run', '--name', 'idle', '--from', given, '--', 'sh', '-c', 'exit');

  const { queued } = await queue(box, 'next', '--after', 'idle');

  expect(queued.reason).toBe('next was to start from the work of idle, but main does not have that.');
});

test('a task whose predecessor fails or is discarded stays, and says so', async ({ box }) => {
  await queue(box, 'api');
  await queue(box, 'docs', '--after', 'api');

  await box.run('send', 'api', 'echo half > api.txt; exit 3');
  await needs(box, 'docs', 'Waits for api, which has not finished. It exited with 3.');
  await box.run('discard', 'api', '--yes');

  await needs(box, 'docs', 'docs was to start from the work of api, but it was discarded.');
  expectRefusal(await box.attempt(['start', 'docs']), 'it was discarded', 'spinney edit docs --no-after');
});

test('an agent keeps its place while it asks, and its follower waits for the end of its turn', async ({ box }) => {
  box.settings({ maxWorking: 1 });
  Puppet.install(box, 'claude');
  const agent = new Puppet(box, 'api');
  await agent.start('new', 'api', '--queue', '--prompt', 'Go');
  await agent.hook('UserPromptSubmit', { prompt: 'Go' });
  await agent.reports('blocked');
  await agent.is('needs-input');
  await queue(box, 'docs', '--after', 'api');
  expect((await queue(box, 'other')).state).toBe('queued');

  await agent.hook('Stop', { last_assistant_message: 'Which database should I use?' });
  await agent.reports('done');

  await eventually(() => expect(started(box)).toEqual(['other']));
  await needs(box, 'docs', 'Waits for api, which has not finished. Its turn ended in a question.');
});

test('tasks start in their new order, as they were edited and renamed', async ({ box }) => {
  box.script('echoer', 'echo "$SPINNEY_SESSION $1" >> "$HOME/started"');
  await fillPlace(box, { agent: 'echoer', agents: { echoer: { promptArgs: ['{prompt}'] } } });
  for (const name of ['a', 'b']) await box.run('new', name, '--queue', '--prompt', 'Old');
  await box.run('reorder', 'b', 'first');
  await box.run('edit', 'b', '--prompt', 'New');
  await box.run('rename', 'a', 'c');

  await box.run('send', 'first', 'exit');
  await box.run('wait', 'b', 'c');

  expect(started(box)).toEqual(['first', 'b New', 'c Old']);
});

test('a dropped task comes back with its prompt and its position', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'a', '--prompt', 'Two\nlines');
  await queue(box, 'b');
  await box.run('discard', 'a');
  expect(await box.run('history')).toContain('a queued task: Two lines');

  expect(await box.run('undo')).toContain('a (sh) is number 1 in the backlog.');
  expect((await box.json('edit', 'a', '--show')).prompt).toBe('Two\nlines');
});

test('what could never start is refused at once', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'a');
  await queue(box, 'b', '--after', 'a');
  const refusals = [
    [['new', '--queue', '--agent', 'nobody'], 'no agent called "nobody"'],
    [['new', '--queue', '--prompt', 'Go'], 'No agent would get the prompt'],
    [['new', '--queue', '--from', 'nowhere', '--', 'cat'], 'no branch, tag or commit'],
    [['new', '--after', 'nobody', '--', 'cat'], 'no session called "nobody"'],
    [['new', 'a', '--', 'cat'], 'already a queued task called "a"'],
    [['edit', 'a', '--after', 'b'], 'b waits for a, so neither would ever start'],
  ] as const;

  const results = await Promise.all(refusals.map(([args]) => box.attempt([...args])));

  expect(results.map(({ stderr }) => stderr)).toEqual(refusals.map(([, cause]) => expect.stringContaining(cause)));
  expect(await states(box)).toEqual(['first running', 'a queued', 'b queued']);
});

test('a command that needs a session says that the task is queued', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'a');
  const commands = ['send a hello', 'stop a', 'resume a', 'path a', 'diff a', 'merge a', 'fork a', 'capture a'];

  for (const result of await Promise.all(commands.map((command) => box.attempt(command.split(' ')))))
    expectRefusal(result, 'a is queued', 'spinney start a');
});

test('a task that cannot start holds up no other, and is tried again from the inbox', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'a');
  await queue(box, 'b');
  box.git('branch', 'worktree-a');
  await box.run('send', 'first', 'exit');
  await eventually(() => expect(started(box)).toEqual(['first', 'b']));
  const [item] = (await box.json('inbox')).items;
  expect(item).toMatchObject({ name: 'a', kind: 'not-started', text: expect.stringContaining('worktree-a exists') });

  box.git('branch', '-D', 'worktree-a');
  await box.run('answer', 'a', '--token', item.token, '--choice', '1');
  await box.run('send', 'b', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'b', 'a']));
});

test('a task is started once though its server is killed while it makes the worktree', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'second');
  const { project } = await box.servers();
  box.hook('post-checkout', `[ -e "$HOME/killed" ] || { echo > "$HOME/killed"; kill -9 ${project}; }`);

  await box.run('send', 'first', 'exit');

  await eventually(() => expect(started(box)).toEqual(['first', 'second']));
  expect([await states(box), box.has(join(box.home, 'killed'))]).toEqual([['second running'], true]);
});

test("after a power cut, tasks wait for the user's word and get that terminal's environment", async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'second');
  await queue(box, 'third');
  await box.run('merge', 'third', '--when-ready');
  await box.cutPower();
  expect((await box.sessions()).filter(({ need }) => need)).toMatchObject([{ name: 'second' }]);
  expect((await box.attempt(['ls'])).stderr).toContain('To continue the backlog: spinney start --resume');
  const byAgent = await box.attempt(['start', '--resume'], { env: { CLAUDECODE: '1', API_TOKEN: 'agents' } });
  expectRefusal(byAgent, 'The backlog is paused', 'spinney start --resume');

  const { stderr } = await box.attempt(['start', '--resume'], { env: { API_TOKEN: 'users' } });

  expect(stderr).toContain('To ask again: spinney merge third --when-ready');
  await eventually(() => expect(started(box)).toEqual(['first', 'second users']));
});

test("the terminal server's death pauses the backlog, so that the interrupted get their places back", async ({
  box,
}) => {
  await fillPlace(box);
  await queue(box, 'second');
  await box.kill('terminal');
  await eventually(async () => expect((await box.session('second')).queued.isPaused).toBe(true));

  await box.run('resume', '--interrupted');

  expect(await states(box)).toEqual(['first running', 'second queued']);
  expect((await box.session('second')).queued.isPaused).toBe(false);
});

test('a task starts by itself once the one that it follows has resolved its conflict', async ({ box }) => {
  const api = await TurnTaker.start(box, 'api');
  await queue(box, 'docs', '--after', 'api');
  await api.begin(`${CONFLICT} && git merge side > /dev/null`);
  await needs(box, 'docs', 'api is in the middle of a merge.');

  await api.begin(`echo both > app.txt && ${COMMIT} both`);

  await eventually(() => expect(started(box)).toEqual(['docs']));
  expect(box.read(box.in('docs', 'app.txt'))).toBe('both\n');
});

test('a task starts from the target that it was queued for, whatever is checked out by then', async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'second');
  box.git('switch', '-qc', 'experiment');
  box.write('wild.txt', 'wild\n');
  box.commit('Experiment');

  expect((await box.json('start', 'second')).sessions).toMatchObject([{ target: 'main' }]);
  expect(box.has(box.in('second', 'wild.txt'))).toBe(false);
});

test("an agent's queued child starts from its work, even though the agent has the only place", async ({ box }) => {
  await fillPlace(box);
  box.write(box.in('first', 'draft.txt'), 'draft\n');
  const mcp = await connectMcp(box, box.in('first'), { SPINNEY_SESSION_ID: (await box.session('first')).id });
  await mcp.call('spawn', { name: 'one', command: 'read -r line', queue: true });
  expect(await mcp.call('spawn', { name: 'two', command: 'cat draft.txt', queue: true })).toContain('number 1');

  await mcp.call('send', { session: 'one', text: 'end' });

  expect(await mcp.call('wait', { sessions: ['two'] })).toMatch(/two: exited with code 0.*\ndraft$/s);
});

test("an agent may not touch the user's tasks", async ({ box }) => {
  await fillPlace(box);
  await queue(box, 'a');
  const env = { SPINNEY_SESSION_ID: (await box.session('first')).id };
  const commands = ['start a', 'edit a --prompt Mine', 'reorder a last', 'discard a', 'rename a b', 'new --after a'];

  for (const result of await Promise.all(commands.map((command) => box.attempt(command.split(' '), { env }))))
    expectRefusal(result, 'a, which it did not start', 'agentsMay');
  expectRefusal(await box.attempt(['merge', 'a', '--when-ready'], { env }), 'merge into main', 'agentsMay');
});
