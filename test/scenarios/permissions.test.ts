import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Puppet } from '../support/puppet.ts';
import { expectRefusal, test } from '../support/scenario.ts';

/** Runs commands as they would be run in a session's pane. */
function inPaneOf(box, { id }: { id: string }) {
  return (...args: string[]) => box.attempt(args, { env: { SPINNEY_SESSION_ID: id } });
}

test('an agent steers only its descendants, and lands nothing, unless the user allows it', async ({ box }) => {
  const [lead, other] = [await box.idle('lead'), await box.idle('other')];
  const asLead = inPaneOf(box, lead);
  await asLead('new', 'child', '--', 'cat');
  await inPaneOf(box, await box.session('child'))('new', 'grandchild', '--', 'cat');
  box.write(box.in('lead', 'new.txt'), 'new\n');
  expect((await box.sessions()).map(({ name, parent }) => [name, parent])).toEqual([
    ['lead', null],
    ['child', 'lead'],
    ['grandchild', 'child'],
    ['other', null],
  ]);

  const refused = {
    steer: [
      ['send', 'other', 'hi'],
      ['stop', other.id],
      ['discard', 'other', '--yes'],
      ['discard', 'lead', '--yes'],
      ['new', '--in', 'other', '--', 'cat'],
      ['sweep'],
      ['server', 'stop'],
    ],
    merge: [
      ['merge', 'lead'],
      ['merge', 'child', '--into', 'main'],
      ['new', '--no-worktree', '--', 'cat'],
      ['new', '--branch', 'release', '--', 'cat'],
      ['init'],
    ],
    push: [['push', 'lead']],
    trust: [['trust'], ['new', '--issue', '1', '--yes']],
  };
  for (const [permission, commands] of Object.entries(refused)) {
    for (const result of await Promise.all(commands.map((command) => asLead(...command))))
      expectRefusal(result, "lead is an agent's session", `["${permission}"]`);
  }
  expect(await box.sessions()).toMatchObject(Array(4).fill({ state: 'running' }));
  for (const command of [
    ['send', 'grandchild', 'hi'],
    ['capture', 'other'],
    ['discard', 'grandchild'],
    ['merge', 'child'],
    ['swarm', '--stop'],
  ]) {
    expect(await asLead(...command)).toMatchObject({ code: 0 });
  }

  // Without a worktree of its own, a task stays in its parent's.
  const shared = await asLead('run', '--isolation=none', '--no-stdin', '--json', '--', 'sh', '-c', 'pwd; exit 7');
  expect(JSON.parse(shared.stdout)).toMatchObject({ exitCode: 7, stdout: `${box.in('lead')}\n`, kept: false });
  expect(await box.session('lead')).toMatchObject({ state: 'running', locked: true });

  // A repository cannot give its agents leave.
  box.write('.spinney/project.json', '{"agentsMay": ["merge"]}');
  expect((await asLead('merge', 'lead', '--keep')).code).toBe(1);
  box.settings({ agentsMay: ['merge'] });
  expect((await asLead('merge', 'lead', '--keep')).code).toBe(0);
  expect(box.read('new.txt')).toBe('new\n');
});

test("the user's own shell is free, a runaway is stopped at maxDepth, and children show under their parent", async ({
  box,
  open,
}) => {
  box.settings({ maxDepth: 2 });
  const shell = await box.json('new', 'mine', '--agent', 'shell');
  await inPaneOf(box, shell)('new', 'top', '--', 'cat');
  await inPaneOf(box, await box.session('top'))('new', 'middle', '--agent', 'shell');
  await inPaneOf(box, await box.session('middle'))('new', 'bottom', '--', 'cat');
  expectRefusal(await inPaneOf(box, await box.session('bottom'))('new', '--', 'cat'), 'nested 3 deep', 'maxDepth');
  expectRefusal(await inPaneOf(box, await box.session('middle'))('stop', 'top'), "agent's session", 'steer');

  const screen = await open();
  await screen.sees('2 ● top', '3 └ ● middle', '4  └ ● bottom');
  expect((await inPaneOf(box, shell)('discard', 'middle')).code).toBe(0);
  await screen.sees('4 └ ● bottom');
});

test('a lent worktree ends by our rules when Claude Code says so, or when it dies without a word', async ({ box }) => {
  Puppet.install(box, 'claude');
  const lead = new Puppet(box, 'lead');
  await lead.start('new', 'lead');
  await lead.reports('working');
  const paths: string[] = [];
  for (const name of ['agent-a1', 'agent-b2', 'My feature/x']) paths.push(await lead.hook('WorktreeCreate', { name }));
  expect(paths).toEqual(['agent-a1', 'agent-b2', 'feature-x'].map((name) => expect.stringMatching(`/[\\w-]*${name}$`)));

  const write = (file_path: string, caller: object) =>
    lead.hook('PreToolUse', { tool_name: 'Write', tool_input: { file_path }, ...caller }, 'guard');
  expect(await write(`${paths[0]}/x`, { agent_id: 'a1', cwd: paths[0] })).toBe('');
  expect(await write(`${paths[1]}/x`, { agent_id: 'a1', cwd: paths[1] })).toContain('"deny"');
  expect(await write(`${paths[2]}/x`, { cwd: paths[2] })).toBe('');
  expect(await write(`${paths[2]}/x`, { cwd: box.in('lead') })).toContain('"deny"');

  box.write(`${paths[0]}/work.txt`, 'work\n');
  await lead.hook('WorktreeRemove', { worktree_path: paths[0] });
  expect(await box.session('agent-a1')).toMatchObject({ state: 'exited', dirty: true, locked: false });
  await lead.exits(1);
  await eventually(async () => expect((await box.sessions()).map(({ name }) => name)).toEqual(['lead', 'agent-a1']));
  expect(paths.map((path) => box.has(path))).toEqual([true, false, false]);
});
