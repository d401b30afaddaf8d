import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { expectRefusal, test } from '../support/scenario.ts';

test('send types into a session, and capture reads its screen and history', async ({ box }) => {
  await box.run('new', 'talk', '--scrollback', '100');
  await box.run('send', 'talk', 'seq 1 500; ', '--no-enter');
  await box.run('send', 'talk', '--', 'echo "$((6 * 7)) 日本語"');
  await eventually(async () => expect(await box.run('capture', 'talk')).toContain('\n42 日本語\n'));

  const lines = async (...flags: string[]) => (await box.run('capture', 'talk', ...flags)).trimEnd().split('\n');
  await eventually(async () => expect(await lines()).toHaveLength(40));
  expect(await lines('--history')).toHaveLength(140);
});

test('several lines are sent as one paste to a program that takes pastes', async ({ box }) => {
  await box.run('new', 'agent', '--', 'sh', '-c', 'stty raw -echo; printf "\\033[?2004hready"; head -c 20 > got');
  await eventually(async () => expect(await box.run('capture', 'agent')).toBe('ready\n'));
  await box.run('send', 'agent', 'one\ntwo');
  await box.run('wait', 'agent');
  expect(box.read(box.in('agent', 'got'))).toBe('\x1b[200~one\rtwo\x1b[201~\r');
});

test('a query is answered with no client attached', async ({ box }) => {
  await box.ran('asker', 'stty raw -echo; printf "\\033[5;7H\\033[6n"; head -c 6 > got');
  expect(box.read(box.in('asker', 'got'))).toBe('\x1b[5;7R');
});

test('wait times out with 124, and refuses what can never come', async ({ box }) => {
  await box.idle('slow');
  expectRefusal(await box.attempt(['wait', 'slow', '--timeout', '0.1']), 'still not exited: slow', 'Wait again', 124);
  expectRefusal(await box.attempt(['wait', 'ghost']), 'no session called "ghost"', 'slow');
  expect(await box.run('wait', 'slow', '--for', 'running')).toBe('slow running\n');

  const waiting = box.run('wait', 'slow');
  await box.run('stop', 'slow');
  expect(await waiting).toBe('slow stopped\n');
  await box.ran('done', 'true');
  expectRefusal(await box.attempt(['wait', 'done', '--for', 'running']), 'will not become running', 'capture');
});

test('wait warns that a shell may never become idle', async ({ box }) => {
  await box.run('new', 'plain', '--', 'sh');
  const { stderr } = await box.attempt(['wait', 'plain', '--for', 'idle', '--timeout', '0.1']);
  expect(stderr).toContain('plain is a shell, which reports no state');
});

test('ls reads git at that moment', async ({ box }) => {
  expect(await box.run('ls')).toContain('No sessions');
  await box.idle('counter');
  box.write(box.in('counter', 'app.txt'), 'one\nTWO\n');
  box.commit('Shorten', box.in('counter'));
  box.write(box.in('counter', 'new.txt'), 'a\nb\nc');
  box.write('theirs.txt', 'not counted\n');
  box.commit('Meanwhile');

  expect(await box.session('counter')).toMatchObject({ dirty: true, ahead: 1, behind: 1, added: 4, removed: 9 });
  expect(await box.run('ls')).toMatch(/\ncounter +running +cat +worktree-counter +dirty ↑1 ↓1 \+4 −9 locked\n$/);
});

test('files with names like options or patterns are counted and merged as files', async ({ box }) => {
  const names = ['--upload-pack=x', '-c', ':(exclude)*', 'HEAD', 'new\nline'];
  await box.idle('odd');
  for (const name of names) box.write(box.in('odd', name), 'one\n');
  box.commit('Odd names', box.in('odd'));
  for (const name of names) box.write(box.in('odd', name), 'one\ntwo\n');
  expect(await box.session('odd')).toMatchObject({ problem: null, added: 10 });
  await box.run('merge', 'odd');
  expect(names.map((name) => box.read(name))).toEqual(names.map(() => 'one\ntwo\n'));
});

test('wrong usage exits 2 and points to the help', async ({ box }) => {
  const refused = async (args: string[], cause: string, next: string) =>
    expectRefusal(await box.attempt(args), cause, next, 2);
  await refused(['frobnicate'], 'no command "frobnicate"', 'spinney --help');
  await refused(['mrege', 'x'], 'Did you mean "merge"?', 'spinney --help');
  await refused(['help', 'mrege'], 'Did you mean "merge"?', 'spinney --help');
  await refused(['new', '--promt', 'x'], "Unknown option '--promt'", 'spinney new --help');
  await refused(['new', 'name', 'vim'], 'goes after "--"', 'spinney new --help');
  await refused(['merge'], 'Missing required argument', 'spinney merge --help');
  await refused(['wait', 'x', '--timeout', 'soon'], 'number of seconds', 'spinney wait --help');
  await refused(['new', '--agent', 'shell', '--', 'cat'], 'both say what to run', 'one or the other');
  await refused(['--prompt', 'x'], 'describe a new session', '-w');
  await refused(['--prompt', 'x', 'new'], 'cannot come before', 'after the command');
  await refused(['server', 'reboot'], 'cannot "reboot"', 'status');
  await refused(['new', '--prompt', 'x'.repeat(120_001)], 'put it in a file', 'Correct it');
  expect(box.has('.spinney')).toBe(false);
});

test('under --json an error is the only output', async ({ box }) => {
  const { code, stdout, stderr } = await box.attempt(['stop', 'ghost', '--json']);
  expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  expect(JSON.parse(stdout)).toEqual({
    error: {
      code: 'unknown-session',
      message: 'There is no session called "ghost".',
      hint: 'Start one with: spinney new',
    },
  });
});

test('-w takes --no-worktree, as new does', async ({ box, open }) => {
  await open({ args: ['-w', 'here', '--no-worktree', '--', 'cat'] });
  expect(await box.sessions()).toMatchObject([{ name: 'here', isolated: false }]);
});

test('every command has help with an example', async ({ box }) => {
  const overview = await box.run('--help');
  expect(overview.split('\n').filter(({ length }) => length > 80)).toEqual([]);
  const commands = [...overview.matchAll(/^ {2}([a-z]+) {2}/gm)].map((match) => match[1]);
  expect(commands).toEqual(
    expect.arrayContaining(['new', 'ls', 'send', 'capture', 'wait', 'fork', 'stop', 'merge', 'discard', 'server']),
  );
  for (const command of commands) {
    expect(await box.run(command, '--help')).toMatch(new RegExp(`-C <dir>[^]*Example:\n  spinney ${command}`));
  }
});
