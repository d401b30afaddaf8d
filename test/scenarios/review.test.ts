import { join } from 'node:path';
import { expect } from 'vitest';
import { connect } from '../../src/client/connect.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** An agent that writes down what it is told. */
async function startAgent(box: Sandbox, name: string): Promise<() => string> {
  const heard = join(box.folder, 'heard');
  box.write(heard, '');
  box.script('listener', `cat >> '${heard}'`);
  await box.run('new', name, '--', 'listener');
  box.write(box.in(name, 'app.txt'), box.read('app.txt').replace('five', 'five and a half'));
  return () => box.read(heard);
}

test('moving through a review: files, hunks, search, commits, long lines, then a merge', async ({ box, open }) => {
  box.write('long.txt', Array.from({ length: 200 }, (_, n) => `line ${n + 1}\n`).join(''));
  box.commit('Long');
  await box.idle('work');
  box.write(box.in('work', 'long.txt'), box.read('long.txt').replace(/^line (20|100|180)$/gm, 'line $1 changed'));
  box.commit('Change \x1b[2J three\n\nThe reason.', box.in('work'));
  box.write(box.in('work', 'min.js'), `${'x'.repeat(9000)}needle\n`);
  box.write(box.in('work', 'z\x07.txt'), '\tA\x1b[31m 日本語\u200b\n');
  const ui = await open({ columns: 80, rows: 24, env: { NO_COLOR: '1' } });
  ui.press('v');
  await ui.sees('work → main · 3 files +5 −3 · 1 commit', /M long.txt +\+3 −3/, '20 + line 20 changed');
  expect(ui.find('changed').cell.isInverse()).toBeTruthy();
  expect(ui.find('line 20 changed').cell.isInverse()).toBeFalsy();
  expect(ui.find('line 20 changed').cell.isFgDefault()).toBe(true);

  ui.type('}}}');
  await ui.sees(/▌ +@@ -177,7/);
  ui.type(']');
  await ui.sees('▌━━ A min.js', 'from character 1 of 9006');
  ui.type('/NEEDLE');
  await ui.sees('no match');
  ui.type('\x15needle', KEY.enter);
  await ui.sees('xneedle', '1 of 1 line');
  ui.type('G');
  await ui.sees('A z␇.txt', '+     A␛[31m 日本語\ufffd');
  ui.type('gz');
  await ui.sees('folded');
  expect(ui.text).not.toContain('line 20');
  ui.type('z+');
  await ui.sees('@@ -10,21');

  ui.type(KEY.tab, KEY.tab, 'j');
  await ui.sees('2 files +2 · not committed yet');
  ui.type('j');
  await ui.sees('1 file +3 −3 · only', 'Change ␛[2J three', 'The reason.');
  ui.resize(40, 10);
  await ui.loses('The reason.');
  ui.resize(240, 60);
  await ui.sees(/Files ─+│/);
  ui.type('m');
  await ui.sees('Merge work into main');
  ui.type('n');
  await ui.sees(/Files ─+│/);

  // As when Enter ends a comment, and the user types on.
  ui.type('cWrong.', KEY.enter, 'my ');
  await ui.sees('┏ 1 work');
  ui.press('m');
  await ui.sees('Merge work into main', '1 unsent comment');
});

test('comments survive the prefix, a detach, a restart and a changed file, then go as one prompt', async ({
  box,
  open,
}) => {
  const heard = await startAgent(box, 'work');
  let ui = await open();
  // All typed before the diff can have arrived.
  ui.press('v');
  ui.type('cOn the file', KEY.enter, '/half', KEY.enter, 'cexact? my fix');
  await ui.sees('Comment on app.txt:5', '┃ exact? my fix');
  ui.press('d');
  await ui.exited;
  await box.run('server', 'stop');
  expect(JSON.parse(box.read('.git/spinney/comments.json')).version).toBe(1);
  await box.run('resume', 'work');

  box.write(box.in('work', 'app.txt'), `zero\n${box.read(box.in('work', 'app.txt'))}`);
  ui = await open();
  ui.press('v');
  await ui.sees('2 unsent', /6 \+ five and a half\n.*┃ exact\? my fix/);
  ui.type('>>d');
  await ui.sees('1 unsent');
  ui.type('uc');
  ui.paste('\nSecond \x03line');
  ui.type(KEY.enter, 's');
  await ui.sees('Send 2 comments to work (listener)?');
  expect(heard()).toBe('');
  ui.type(KEY.enter);
  await ui.sees('Sent 2 comments to work.');
  await eventually(() =>
    expect(heard().split('\n')).toEqual([
      ...['I reviewed your changes and have 2 comments for you to address.', ''],
      ...['1. On app.txt', 'On the file', ''],
      ...['2. On app.txt:6', '> +five and a half', 'exact? my fix', 'Second ␃line', ''],
    ]),
  );
  expect(ui.text).not.toContain('unsent');
});

test('a comment is kept when its line goes, when sending fails, and when its session is discarded', async ({
  box,
  open,
}) => {
  const heard = await startAgent(box, 'work');
  await box.idle('other');
  const ui = await open();
  ui.press('v');
  ui.type('/half', KEY.enter, 'cKeep me', KEY.enter);
  await ui.sees('┃ Keep me');
  await eventually(async () => expect((await box.session('work')).added).toBe(1));
  box.write(box.in('work', 'app.txt'), 'all new\n');
  await ui.sees('changed: r reloads');
  ui.type('r');
  await ui.sees('On line 5, which is no longer in this diff', '┃ Keep me');

  ui.type('Gc');
  ui.paste('long '.repeat(25_000));
  ui.type(KEY.enter, 's', KEY.enter);
  await ui.sees('Nothing was sent, and the comments are kept.', '2 unsent');
  expect(heard()).toBe('');

  await box.run('discard', 'work', '--yes');
  await ui.sees('this session is gone');
  ui.type('gcAfter it went', KEY.enter, 'x');
  await ui.sees('That session is gone');
  await box.run('undo');
  const again = await open({ args: ['-w', 'work'] });
  again.press('v');
  await again.sees('3 unsent', '┃ After it went', '┃ Keep me');
});

test('a shell is never sent comments', async ({ box, open }) => {
  await box.run('new', 'work', '--', 'sh');
  const ui = await open();
  ui.press('v');
  await ui.sees('work has changed nothing since it left main.');
  ui.type('cPlease start', KEY.enter, 's');
  await ui.sees('work has no agent to send them to', '┃ Please start');
});

test('the editor opens at the line in a pane, and the review comes back with the edit', async ({ box, open }) => {
  await box.idle('work');
  const name = '-$(mkdir ran) x.txt';
  box.write(box.in('work', name), 'first\nsecond\n');
  box.script('my editor', 'echo "editing [$1] [$2] [$3]"; read -r text; echo "$text" >> "$3"');
  const ui = await open({ env: { EDITOR: 'false', VISUAL: '"my editor" --wait' } });
  ui.press('v');
  ui.type('Ge');
  await ui.sees(`editing [--wait] [+2] [./${name}]`);
  ui.type('third', KEY.enter);
  await ui.sees('Review  work', '3 + third', /▌ +2 \+ second/);
  expect(box.has(box.in('work', 'ran'))).toBe(false);
  ui.type('x');
  await ui.sees('Discard work?');
});

test('a file stays viewed through a restart and the trash, until it changes', async ({ box, open }) => {
  await box.idle('work');
  for (const name of ['a.txt', 'b.txt']) box.write(box.in('work', name), `first of ${name}\n`);
  let ui = await open();
  ui.press('v');
  ui.type('VV');
  await ui.sees('2 viewed');
  await eventually(() => expect(box.read('.git/spinney/comments.json')).toContain('b.txt'));
  ui.press('d');
  await ui.exited;
  await box.run('discard', 'work', '--yes');
  await box.run('server', 'stop');
  await box.run('undo');

  box.write(box.in('work', 'b.txt'), 'second of b.txt\n');
  ui = await open();
  ui.press('v');
  await ui.sees('1 viewed', '✓ a.txt', '+ second of b.txt');
  expect(ui.text).not.toContain('first of a.txt');
});

test('after comments are sent, the review opens on what was done about them', async ({ box, open }) => {
  await startAgent(box, 'work');
  const ui = await open();
  ui.press('v');
  ui.type('cAdd a test', KEY.enter, 's', KEY.enter);
  await ui.sees('Sent 1 comment to work.');
  box.write(box.in('work', 'test.txt'), 'the test\n');
  ui.type('q');
  ui.press('v');
  await ui.sees('work · since your comments · 1 file +1', '+ the test');
  ui.type('a');
  await ui.sees('work → main · 2 files');
});

test('a hunk is reverted in the worktree, and u brings it back', async ({ box, open }) => {
  const before = Array.from({ length: 40 }, (_, n) => `line ${n + 1}\n`).join('');
  const edited = before.replace(/^line (5|35)$/gm, 'line $1 changed');
  box.write('long.txt', before);
  box.commit('Long');
  await box.idle('work');
  const file = box.in('work', 'long.txt');
  box.write(file, edited);
  const ui = await open();
  ui.press('v');
  ui.type('/35 changed', KEY.enter, 'X');
  await ui.sees('Reverted a hunk of long.txt. u brings it back.', '1 file +1 −1');
  expect(box.read(file)).toBe(before.replace('line 5\n', 'line 5 changed\n'));
  ui.type('u');
  await ui.sees('Undid the revert', /▌ +35 \+ line 35 changed/);
  expect(box.read(file)).toBe(edited);
});

test("code has its syntax colours, on a tint of the terminal's background", async ({ box, open }) => {
  await box.idle('work');
  box.write(box.in('work', 'a.py'), 'import os\n');
  const ui = await open();
  ui.type('\x1b]11;rgb:ffff/ffff/ffff\x1b\\');
  ui.press('v');
  await eventually(() => {
    const { cell } = ui.find('import os');
    expect([cell.getFgColor(), cell.getBgColor()]).toEqual([5, 0xe0f4e5]);
  });
});

test('the diff command colours syntax too', async ({ box }) => {
  await box.ran('work', 'echo "import os" > a.py');
  expect(await box.run('diff', 'work', '--color')).toContain('\x1b[35mimport\x1b[m');
});

test('an agent cannot mark its own work as viewed', async ({ box }) => {
  const { id } = await box.idle('work');
  const client = await connect((await locateProject(box.repo, box.env)).project, {
    ...box.env,
    SPINNEY_SESSION_ID: id,
  });
  const marking = client.call('viewed', { session: id, mark: { path: 'app.txt', version: 'a..b', isViewed: true } });
  await expect(marking.finally(() => client.close())).rejects.toMatchObject({ code: 'not-for-agents' });
});
