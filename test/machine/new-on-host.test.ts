import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test as base } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';
import { needSshd, Sshd } from '../support/sshd.ts';

const test = base.extend<{ sshd: Sshd }>({
  sshd: async ({ box, skip }, use) => {
    needSshd(skip);
    const sshd = await Sshd.start(box);
    await use(sshd);
    await sshd.dispose();
  },
});

test("the form starts a session on a host, and then offers that host's branches and agents", async ({
  box,
  sshd,
  open,
}) => {
  const { remote } = sshd;
  remote.git('branch', 'only-there');
  remote.script('theirs', 'exec cat');
  remote.settings({ agents: { theirs: {} }, agent: 'theirs' });
  await sshd.add();

  const ui = await open();
  ui.press('n');
  await ui.sees(/Host +‹ this machine/, /Agent +shell/);
  ui.type(KEY.tab, KEY.tab, 'first', KEY.tab.repeat(5), KEY.right);
  await ui.sees(/Host +‹ box/, /Agent +its default/);
  ui.type(KEY.enter);
  await ui.sees(/┏.*first · theirs/);

  ui.press('N');
  await ui.sees('commit on box?', 'only-there');
  ui.type('only', KEY.enter);
  await ui.sees('from only-there', /Host +‹ box/, /Agent +‹ theirs/);
  ui.type(KEY.tab, KEY.tab, 'second', KEY.enter);
  await ui.sees(/┏.*second · theirs/);
  await eventually(async () => expect(await remote.session('second')).toMatchObject({ target: 'only-there' }));
  expect(box.branches()).toEqual(['main']);
});

test("the form queues a task after a host's session, and edits it there", async ({ box, sshd, open }) => {
  const { remote } = sshd;
  remote.script('theirs', 'exec cat');
  remote.settings({ agents: { theirs: { planArgs: ['--plan'] } }, agent: 'theirs' });
  await sshd.add();
  await box.run('new', 'first', '--host', 'box');

  const ui = await open();
  await ui.sees(/┏.*first/);
  ui.press('Q');
  await ui.sees(/Agent +‹ theirs/);
  ui.type('Go on', KEY.tab, KEY.tab, 'second', KEY.tab.repeat(4), 'f', KEY.enter);
  await ui.sees('1 queued on box', 'after first');
  ui.press('U');
  ui.type('e');
  await ui.sees('Edit box:second');
  ui.type(KEY.tab.repeat(3), 'p', KEY.enter);
  await eventually(async () =>
    expect(await remote.session('second')).toMatchObject({ plan: true, queued: { after: 'first' } }),
  );
});
