import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** Every key before this has been dealt with once help is up. */
async function settle(ui): Promise<void> {
  ui.press('?');
  await ui.sees('twice sends it');
  ui.type(KEY.esc);
  await ui.loses('twice sends it');
}

/** Types on without looking up, until the screen shows something and for a little longer. */
function typeThrough(ui, text: string, sign: RegExp): Promise<void> {
  let times = 0;
  return eventually(() => {
    ui.type(text);
    if (sign.test(ui.text)) times++;
    expect(times).toBe(5);
  });
}

test('words typed at an ended pane merge, discard and start nothing', async ({ box, open }) => {
  await box.ran('crashed', 'echo work > work.txt; exit 1');
  const ui = await open();
  for (const line of ['maybe', 'my tests fail', 'fix my xylophone', 'messy', 'msy', 'echo hi']) {
    ui.type(line, KEY.enter);
    await settle(ui);
  }
  expect(await box.sessions()).toMatchObject([{ name: 'crashed', state: 'exited' }]);
  expect(box.has('work.txt')).toBe(false);
});

test('typing that runs on past the end of a program triggers no action', async ({ box, open }) => {
  await box.run('new', 'brief', '--', 'sh', '-c', 'stty raw; echo work > work.txt; echo ready; head -c 1');
  const ui = await open();
  await ui.sees('ready');
  await typeThrough(ui, 'r', /exited 0/);
  await settle(ui);
  expect(box.read('.git/spinney/server.log').match(/brief started/g)).toHaveLength(1);
});

test('typing that runs on past the end of a session reaches no other', async ({ box, open }) => {
  await box.run('new', 'brief', '--', 'sh', '-c', 'stty raw; echo ready; head -c 1');
  await box.idle('neighbour');
  const ui = await open();
  await ui.sees('ready');
  await typeThrough(ui, 'z', /┏ 2 neighbour/);
  ui.type(KEY.enter, 'meant for it');
  await ui.sees('meant for it');
  expect(await box.run('capture', 'neighbour')).toBe('meant for it\n');
});

test.for(['c', 't', 'f'])('what is typed straight after %s reaches the new pane', async (key, { box, open }) => {
  await box.idle('old');
  const ui = await open();
  ui.type(KEY.prefix, key, 'for the new one');
  await ui.sees(key === 't' ? '┏ old-shell' : '┏ 2 ', 'for the new one');
  expect(await box.run('capture', 'old')).toBe('');
});

test('an error that comes late takes no keys, and stays in sight', async ({ box, open }) => {
  await box.idle('late');
  box.write(box.in('late', 'app.txt'), 'theirs\n');
  box.write('app.txt', 'ours\n');
  box.commit('Ours');
  const ui = await open();
  ui.press('my');
  await ui.sees('Conflict');
  ui.type('carrying on', KEY.enter);
  await ui.loses('Conflict');
  await ui.sees('late conflicts with main in 1 file');
  await eventually(async () => expect(await box.run('capture', 'late')).toBe('carrying on\ncarrying on\n'));
});

test('a yes to "nothing would be lost" asks again if there is work by then', async ({ box, open }) => {
  await box.idle('quick');
  const ui = await open();
  ui.press('x');
  await ui.sees('Nothing would be lost');
  box.write(box.in('quick', 'late.txt'), 'late\n');
  ui.type('y');
  await ui.sees('1 untracked file', 'late.txt');

  await box.run('discard', 'quick', '--yes');
  await ui.loses('Discard quick?');
});

test('a question that cannot be seen cannot be answered', async ({ box, open }) => {
  await box.idle('safe');
  const ui = await open();
  ui.press('x');
  await ui.sees('Discard safe?');
  ui.resize(30, 8);
  await ui.sees('Too small');
  ui.type('y');
  ui.press('d');
  await ui.exited;
  expect(await box.sessions()).toMatchObject([{ name: 'safe', state: 'running' }]);
});

test('a prompt survives leaving the form, and a failure after the user has moved on', async ({ box, open }) => {
  box.hook('post-checkout', 'until [ -e "$HOME/go" ] || [ ! -e "$HOME" ]; do sleep 0.05; done; exit 1');
  const ui = await open();
  ui.press('n');
  ui.type('A long thought');
  await settle(ui);
  ui.press('n');
  await ui.sees('A long thought');

  ui.type(KEY.enter);
  await ui.sees('Making the worktree');
  box.write(join(box.home, 'go'), '');
  await ui.sees('could not make a worktree');
  await ui.loses('A long thought');
  ui.press('n');
  await ui.sees('A long thought');
});
