import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { askIn, namesIn, projectWith } from '../support/projects.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** One agent is at work, and that is the limit. */
async function withNoPlaceFree(box: Sandbox): Promise<Puppet> {
  box.settings({ maxWorking: 1 });
  Puppet.install(box, 'claude');
  const busy = new Puppet(box, 'busy');
  await busy.start('new', 'busy');
  await busy.reports('working');
  return busy;
}

const order = async (box: Sandbox) => (await box.sessions()).flatMap(({ name, queued }) => (queued ? name : []));

test('a pasted list becomes tasks, and the first starts when a place is free', async ({ box, open }) => {
  const busy = await withNoPlaceFree(box);
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('n');
  await ui.sees(/Agent .*claude/);
  ui.paste('Add tests for:\r\n- cart\r\n- login\r\n');
  ui.type('\x14', KEY.enter);
  await ui.sees('1. cart ', '2. login ', '2 queued');

  await busy.reports('done');
  await ui.sees('1 queued', '1. login');
  expect((await new Puppet(box, 'cart').started()).args.at(-1)).toMatch(/^cart\n.*Add tests for:$/s);
});

test('a task that is edited and started now runs as edited, in the pane that had the focus', async ({ box, open }) => {
  await withNoPlaceFree(box);
  await box.run('new', 'later', '--queue', '--plan', '--prompt', 'Fix the cart');
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('U');
  ui.type('e');
  await ui.sees('Edit later');
  ui.type(' and its tests', KEY.tab, KEY.tab, 'opus', KEY.enter);
  await ui.sees('claude · opus · plan mode', '┃ Fix the cart and its tests');

  ui.type('r');
  await ui.sees('┏ 2 later');
  const { args } = await new Puppet(box, 'later').started();
  expect(args).toEqual(
    expect.arrayContaining(['--model=opus', '--permission-mode=plan', 'Fix the cart and its tests']),
  );
});

test('a task that was moved and dropped comes back to its new place', async ({ box, open }) => {
  await withNoPlaceFree(box);
  for (const name of ['one', 'two']) await box.run('new', name, '--queue', '--prompt', 'Go');
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('U');
  ui.type('j', '{');
  await ui.sees('1. two');
  ui.type('x');
  await ui.sees('Dropped two');
  ui.type('u');
  await ui.sees('Undo what?');
  ui.type(KEY.enter);
  await eventually(async () => expect(await order(box)).toEqual(['two', 'one']));
});

test("another project's task is read and dropped there", async ({ box, open }) => {
  const root = await projectWith(box, 'api', 'first');
  await askIn(box, root, 'new', { name: 'second', after: 'first', command: ['cat', 'in its turn'] });
  const ui = await open({ columns: 80, rows: 24 });
  await ui.sees('after first');
  ui.press('U');
  await ui.sees('┏ api/second', 'cat in its turn');
  ui.type('x');
  await eventually(async () => expect(await namesIn(box, root)).toEqual(['first']));
});
