import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** Every checkout waits in a filter, until the function that this returns is called. */
function holdCheckouts(box: Sandbox): () => void {
  box.write('.git/info/attributes', 'app.txt filter=slow\n');
  box.script('slow', 'echo >> "$HOME/held"; until [ -e "$HOME/go" ] || [ ! -e "$HOME" ]; do sleep 0.05; done; cat');
  box.git('config', 'filter.slow.smudge', 'slow');
  return () => box.write(join(box.home, 'go'), '');
}

test('a new session has a pane before it has files, and what is typed there reaches it', async ({ box, open }) => {
  const letGo = holdCheckouts(box);
  const ui = await open();
  ui.press('n');
  await ui.sees('New session');
  ui.type(KEY.enter);
  await ui.sees('Making the worktree from main');
  await ui.sees('┏ 1 amber');
  ui.type(`echo $((6 * 7))th${KEY.enter}`);
  letGo();
  await ui.sees('42th');
});

test('Ctrl+c in that pane takes the session back', async ({ box, open }) => {
  holdCheckouts(box);
  const ui = await open();
  ui.press('n');
  await ui.sees('New session');
  ui.type(KEY.enter);
  await ui.sees('Ctrl+c cancel');
  ui.type('\x03');
  await ui.sees('was cancelled');
  await ui.sees('No sessions yet');
  expectNoWorktrees(box);
});

test('Ctrl+c in that pane leaves another that is being made', async ({ box, open }) => {
  const letGo = holdCheckouts(box);
  const ui = await open();
  for (const place of [1, 2]) {
    ui.press('n');
    await ui.sees('New session');
    ui.type(KEY.enter);
    await ui.sees(`┏ ${place} `);
  }
  ui.type('\x03');
  await ui.sees('was cancelled');
  letGo();
  await eventually(async () => expect(await box.sessions()).toMatchObject([{ name: expect.stringMatching(/^amber/) }]));
});

test('a fork has a pane before it has files too', async ({ box, open }) => {
  await box.run('new', 'first', '--', 'sh');
  const letGo = holdCheckouts(box);
  const ui = await open();
  ui.press('f');
  await ui.sees('┏ 2 first-2');
  ui.type(`: > typed${KEY.enter}`);
  letGo();
  await eventually(() => expect(box.has(box.in('first-2', 'typed'))).toBe(true));
});

test("the server's death takes that pane away, and the worktree with it", async ({ box, open }) => {
  const letGo = holdCheckouts(box);
  const ui = await open();
  const creating = box.attempt(['new', 'cut', '--', 'cat']);
  await ui.sees('Making the worktree');
  await eventually(() => expect(box.has(join(box.home, 'held'))).toBe(true));
  await box.kill('project');
  letGo();
  await creating;
  await ui.sees('No sessions yet');
  expectNoWorktrees(box);
});

test('a session keeps its place, though a later one starts first', async ({ box, open }) => {
  const letGo = holdCheckouts(box);
  const ui = await open();
  const creating = box.run('new', 'slow', '--', 'cat');
  await ui.sees('1 slow');
  await box.idle('quick', '--no-worktree');
  letGo();
  await creating;
  expect(await box.sessions()).toMatchObject([{ name: 'slow' }, { name: 'quick' }]);
});

test('checkouts run side by side, and their sessions cannot be worked on yet', async ({ box }) => {
  const letGo = holdCheckouts(box);
  const creating = ['one', 'two'].map((name) => box.run('new', name, '--', 'cat'));
  await eventually(() => expect(box.read(join(box.home, 'held'))).toBe('\n\n'));
  await eventually(async () => expectRefusal(await box.attempt(['stop', 'one']), 'still being made', 'Try again'));
  letGo();
  await Promise.all(creating);
  expect(await box.sessions()).toMatchObject([{ state: 'running' }, { state: 'running' }]);
});
