import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Puppet } from '../support/puppet.ts';
import { expectNoWorktrees, expectRefusal, filesIn, test } from '../support/scenario.ts';

const after = (args: string[], option: string) => args[args.indexOf(option) + 1];

test('any isolated program is told where it is, in a file that is right after a fork too', async ({ box }) => {
  Puppet.install(box, 'tool');
  const [one, two, plain] = ['one', 'two', 'plain'].map((name) => new Puppet(box, name));
  await one.start('new', 'one', '--', 'tool');
  await two.start('fork', 'one', 'two');
  await plain.start('new', 'plain', '--no-worktree', '--', 'tool');

  const text = box.read(two.variable('SPINNEY_INSTRUCTIONS'));
  for (const part of [
    box.in('two'),
    '"worktree-two"',
    'in parallel',
    'cherry-pick into "main"',
    'git reset --hard',
    'git clean -fdx',
    'git stash',
  ])
    expect(text).toContain(part);
  expect(text).not.toContain('worktree-one');
  expect(plain.variable('SPINNEY_INSTRUCTIONS')).toBeUndefined();
});

test("a user's own profile gets its text, and resumes and forks by the id that it was given", async ({ box }) => {
  const mine = {
    args: ['-v'],
    isolationArgs: ['--rules={file}'],
    startArgs: ['--id={id}'],
    resumeArgs: ['--again={id}'],
    forkArgs: ['--copy={from}', '--id={id}'],
  };
  box.settings({ agents: { mine } });
  Puppet.install(box, 'mine');
  const [one, two] = [new Puppet(box, 'one'), new Puppet(box, 'two')];
  const { args } = await one.start('new', 'one', '--agent', 'mine');
  const { conversation: id } = await box.session('one');
  expect(args).toEqual(['-v', `--id=${id}`, `--rules=${one.variable('SPINNEY_INSTRUCTIONS')}`]);

  await box.run('stop', 'one');
  expect((await one.start('resume', 'one')).args[1]).toBe(`--again=${id}`);
  const forked = await two.start('fork', 'one', 'two');
  expect(forked.args.slice(1, 3)).toEqual([`--copy=${id}`, `--id=${(await box.session('two')).conversation}`]);
});

test("a variant of a built-in agent keeps its hooks, and the user's own instructions are added to, not replaced", async ({
  box,
}) => {
  box.write('rules.md', 'From a file.');
  box.commit('Rules');
  const args = ['--append-system-prompt=Mine.', '--append-system-prompt-file', 'rules.md', '--settings', '{}'];
  box.settings({ agents: { wrapped: { base: 'claude', command: ['wrapper', '-q', 'claude'], args } } });
  Puppet.install(box, 'wrapper');
  const home = filesIn(box.home);
  const started = await new Puppet(box, 'one').start('new', 'one', '--agent', 'wrapped');

  expect([...started.args.slice(0, 3), ...started.args.slice(-2)]).toEqual([
    '-q',
    'claude',
    '--mcp-config',
    '--settings',
    '{}',
  ]);
  expect(after(started.args, '--append-system-prompt')).toMatch(/^Mine\.\n\nFrom a file\.\n\n# Your Spinney session/);
  expect(started.args.join(' ')).not.toMatch(/--(dangerously|permission-mode)/);
  expect(Object.entries(filesIn(box.home)).filter(([path]) => !path.startsWith('.local/'))).toEqual(
    Object.entries(home),
  );
});

test('a typed command gets the guard, and is otherwise run as typed', async ({ box }) => {
  Puppet.install(box, 'claude');
  const { args } = await new Puppet(box, 'one').start(
    'new',
    'one',
    '--',
    'claude',
    '-p',
    '--',
    '--append-system-prompt',
    'x',
  );
  expect(args.filter((arg) => arg.startsWith('-'))).toEqual([
    '--mcp-config',
    '--plugin-dir',
    '--plugin-dir',
    '--append-system-prompt',
    '-p',
    '--',
    '--append-system-prompt',
  ]);
  expect(await box.session('one')).toMatchObject({ guarded: true, conversation: null });
});

test('after a power cut, each agent comes back in its own folder and conversation, without its first prompt', async ({
  box,
}) => {
  Puppet.install(box, 'claude', 'codex');
  const [claude, codex] = [new Puppet(box, 'claude'), new Puppet(box, 'codex')];
  for (const puppet of [claude, codex]) {
    const transcript_path = join(box.home, `${puppet.name}.jsonl`);
    box.write(transcript_path, '{}');
    await puppet.start('new', puppet.name, '--agent', puppet.name, '--prompt', 'The first');
    await puppet.hook('UserPromptSubmit', { session_id: `id-of-${puppet.name}`, transcript_path });
    await puppet.hook('UserPromptSubmit', { session_id: 'of-a-subagent', agent_id: 'a', transcript_path });
    await puppet.hook('SessionStart', { session_id: '--an-option', transcript_path });
  }
  await eventually(() => expect(box.read('.git/spinney/sessions.json')).toContain('id-of-codex'));
  await box.cutPower();

  for (const [puppet, option] of [
    [claude, '--resume'],
    [codex, 'resume'],
  ] as const) {
    const { cwd, args } = await puppet.start(
      'resume',
      puppet.name,
      '-C',
      box.in(puppet === claude ? 'codex' : 'claude'),
    );
    expect([cwd, after(args, option)]).toEqual([box.in(puppet.name), `id-of-${puppet.name}`]);
    expect(args).not.toContain('The first');
  }
});

test('an agent whose conversation has gone starts a new one, and says so', async ({ box }) => {
  Puppet.install(box, 'claude');
  const one = new Puppet(box, 'one');
  await one.start('new', 'one');
  await one.hook('UserPromptSubmit', { session_id: 'old', transcript_path: join(box.home, 'deleted.jsonl') });
  await box.run('stop', 'one');
  const { stderr } = await box.attempt(['resume', 'one']);
  expect(stderr).toContain('one starts a new conversation');
  expect((await box.session('one')).conversation).not.toBe('old');
});

test("gemini's hooks leave no trace in its work, and keep those of the main checkout", async ({ box }) => {
  box.write('.git/info/exclude', '.gemini\n');
  box.write(
    '.gemini/settings.json',
    '\ufeff{ // mine\r\n"hooks": {"BeforeTool": [{"hooks": [{"command": "theirs"}]}]} }',
  );
  Puppet.install(box, 'gemini');
  const one = new Puppet(box, 'one');
  await one.start('new', 'one');
  await box.run('stop', 'one');
  await one.start('resume', 'one');

  const { hooks } = JSON.parse(box.read(box.in('one', '.gemini/settings.json')));
  expect(hooks.BeforeTool.map((group) => group.hooks[0].command)).toEqual([
    'theirs',
    expect.stringContaining('guard'),
    expect.stringMatching(/ hook$/),
  ]);
  const write = { tool_name: 'write_file', tool_input: { file_path: '.gemini/settings.json' }, cwd: box.in('one') };
  expect(await one.hook('BeforeTool', write, 'guard')).toContain('"deny"');
  await one.exits(0);
  expectNoWorktrees(box);
});

test('an agent whose hooks cannot be installed, or never run, is shown as unguarded', async ({ box, open }) => {
  box.write('.gemini/settings.json', '{}');
  box.commit('Settings');
  Puppet.install(box, 'gemini', 'claude');
  const [tracked, silent] = [new Puppet(box, 'tracked'), new Puppet(box, 'silent')];
  await tracked.start('new', 'tracked', '--agent', 'gemini');
  await silent.start('new', 'silent', '--agent', 'claude');
  expect(await box.session('tracked')).toMatchObject({
    guarded: false,
    unguarded: 'the project tracks .gemini/settings.json',
    dirty: false,
  });

  const screen = await open();
  await silent.reports('working');
  await screen.sees('tracked · gemini · unguarded', 'silent · claude · unguarded');
  expect(screen.row('silent')).toContain('unguarded');
  await silent.hook('UserPromptSubmit');
  await screen.sees('silent · claude · guarded');
});

test('a guard that cannot even start blocks the call, and a state hook that cannot never does', async ({ box }) => {
  Puppet.install(box, 'claude');
  const one = new Puppet(box, 'one');
  await one.start('new', 'one');
  rmSync(join(box.repo, '.git/spinney/bin/.node'));
  const broken = (command: string) => one.does(`"$SPINNEY_HOOK" ${command} < /dev/null 2>&3; echo "code $?" >&3`);
  expect(await broken('guard')).toMatch(/did not approve this call\.\ncode 2\n$/);
  expect(await broken('hook')).toMatch(/code 0\n$/);
});

test('no agent starts in a worktree that has lost its .git, or when none could be made', async ({ box }) => {
  box.script('claude', 'echo started >> "$HOME/starts"; exec cat');
  await box.run('new', 'one');
  await eventually(() => box.read(join(box.home, 'starts')));
  await box.run('stop', 'one');
  rmSync(box.in('one', '.git'));
  expectRefusal(await box.attempt(['resume', 'one']), 'is broken', 'git worktree repair');
  box.hook('post-checkout', 'exit 1');
  expectRefusal(await box.attempt(['new', 'two']), 'nothing was started', 'try again');
  expect(box.read(join(box.home, 'starts'))).toBe('started\n');
});

test('an agent that fails at once shows its code and its last words, and can be discarded', async ({ box }) => {
  box.script('claude', 'echo "Please log in"; exit 7');
  await box.run('new', 'one');
  expect((await box.json('wait', 'one')).sessions).toEqual([{ name: 'one', state: 'exited', exitCode: 7 }]);
  expect(await box.run('capture', 'one')).toBe('Please log in\n');
  await box.run('discard', 'one');
  expectNoWorktrees(box);
});

test('opencode 1 gets the options that it knows, and shows as unguarded', async ({ box }) => {
  Puppet.install(box, 'opencode');
  box.env.PUPPET_VERSION = '1.19.6';
  const opencode = new Puppet(box, 'old');

  const { args } = await opencode.start('new', 'old', '--model', 'some/model', '--prompt=-x');

  expect(args).toEqual(['--model=some/model', '--prompt=-x']);
  expect(JSON.parse(opencode.variable('OPENCODE_CONFIG_CONTENT'))).toEqual({
    instructions: [opencode.variable('SPINNEY_INSTRUCTIONS')],
  });
  expect(await box.session('old')).toMatchObject({ guarded: false, unguarded: 'the guard needs opencode 2' });
});

test("opencode adds to the config in the user's variable, and its children get that as it was", async ({ box }) => {
  Puppet.install(box, 'opencode', 'aider');
  box.env.OPENCODE_CONFIG_CONTENT = '{ "plugins": ["theirs"], }';
  const [parent, child] = [new Puppet(box, 'parent'), new Puppet(box, 'child')];
  await parent.start('new', 'parent');

  await parent.does('spinney new child --agent aider');

  await child.started();
  const { plugins } = JSON.parse(parent.variable('OPENCODE_CONFIG_CONTENT'));
  expect(plugins).toMatchObject(['theirs', { package: expect.stringContaining('/plugin') }]);
  expect(child.variable('OPENCODE_CONFIG_CONTENT')).toBe(box.env.OPENCODE_CONFIG_CONTENT);
});

test('a program called copilot is never the default by itself', async ({ box }) => {
  box.script('copilot', 'cat');
  expect((await box.json('new')).agent).toBe('shell');
});

test('doctor counts a program called copilot as an agent only if the settings name it', async ({ box }) => {
  box.script('copilot', 'cat');
  const finding = async () => (await box.json('doctor')).findings.find(({ check }) => check === 'agents');
  expect(await finding()).toMatchObject({ level: 'warning', fix: expect.stringContaining('"agent": "copilot"') });

  box.settings({ agent: 'copilot' });

  expect(await finding()).toMatchObject({ level: 'ok', message: 'Found copilot.' });
});

test("an agent that a plugin of copilot's starts is not taken for copilot by its hooks", async ({ box }) => {
  Puppet.install(box, 'claude');
  box.env.COPILOT_PLUGIN_ROOT = '/their/plugin';
  const child = new Puppet(box, 'child');

  await child.start('new', 'child');

  expect(child.variable('COPILOT_PLUGIN_ROOT')).toBeUndefined();
});

test("opencode's own server shows as unguarded from the start", async ({ box }) => {
  box.script('opencode', 'cat');
  await box.run('new', 'served', '--', 'opencode', 'serve');
  expect(await box.session('served')).toMatchObject({ guarded: false, unguarded: expect.stringContaining('serve') });
});

test('input that copilot would not read is refused', async ({ box }) => {
  box.script('copilot', 'true');
  expectRefusal(
    await box.attempt(['run', '--agent', 'copilot', '--stdin', '--prompt', 'Go']),
    'not read stdin',
    'file',
    2,
  );
});

test("copilot's untracked settings are linked, and nothing else under .github", async ({ box }) => {
  box.write('.git/info/exclude', '.github/\n');
  for (const file of ['copilot/settings.local.json', 'workflows/ci.yml']) box.write(`.github/${file}`, file);
  await box.ran('fix', 'ls .github; cat .github/copilot/*');
  expect(await box.run('capture', 'fix')).toBe('copilot\ncopilot/settings.local.json\n');
});

test('an untested agent gets what its docs describe, and is never the default by itself', async ({ box }) => {
  Puppet.install(box, 'aider');
  expect((await box.json('new')).agent).toBe('shell');
  const aider = new Puppet(box, 'aider');

  const { args } = await aider.start('new', 'aider', '--agent', 'aider', '--prompt=-x');
  expect(args).toEqual([`--read=${aider.variable('SPINNEY_INSTRUCTIONS')}`, '--message=-x']);
  box.write(box.in('aider', '.aider.chat.history.md'), '');
  await box.run('stop', 'aider');
  expect((await aider.start('resume', 'aider')).args[0]).toBe('--restore-chat-history');
});

test.for([
  ['copy', false],
  ['link', true],
] as const)('with envFiles as %s, whether an agent is told of links is %s', async ([envFiles, isTold], { box }) => {
  box.settings({ envFiles });
  box.write('.env', 'A=1\n');
  const { stdout } = await box.json('run', '--', 'sh', '-c', 'cat "$SPINNEY_INSTRUCTIONS"');
  expect([stdout.includes('Your Spinney session'), stdout.includes('spinney unlink')]).toEqual([true, isTold]);
});

test('an agent that the user has switched to another model is resumed with that one', async ({ box }) => {
  Puppet.install(box, 'claude');
  const one = new Puppet(box, 'one');
  expect((await one.start('new', 'one', '--model', 'opus')).args).toContain('--model=opus');
  await one.hook('Stop', { model: 'claude-haiku-5' });
  await eventually(async () => expect(await box.session('one')).toMatchObject({ model: 'claude-haiku-5' }));
  await box.run('stop', 'one');
  expect((await one.start('resume', 'one')).args).toContain('--model=claude-haiku-5');
});
