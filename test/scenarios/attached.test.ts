// The terminal server reads and draws on the user's terminal, by itself or through the UI.

import { readdirSync, readlinkSync } from 'node:fs';
import { describe, expect, onTestFinished } from 'vitest';
import { unlessFailing } from '../../src/base/errors.ts';
import { HAS_PROC, signal } from '../../src/os/processes/process.ts';
import { eventually } from '../support/eventually.ts';
import { OtherBuild } from '../support/other-build.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { KEY, piped } from '../support/screen.ts';

const UI = [process.execPath, SPINNEY];

/** Until the function that it returns is called, or the test is over. */
function freeze(pid: number): () => void {
  const thaw = () => signal(pid, 'SIGCONT');
  process.kill(pid, 'SIGSTOP');
  onTestFinished(thaw);
  return thaw;
}

async function isHeldByServer(box, ui): Promise<boolean> {
  const folder = `/proc/${(await box.servers()).terminal}/fd`;
  return readdirSync(folder).some((fd) => unlessFailing(() => readlinkSync(`${folder}/${fd}`)) === ui.pty.ptsName);
}

describe.for([
  ['opened by the server', UI],
  ['piped', piped(UI)],
])('a terminal that is %s', ([, command]: [string, string[]]) => {
  async function attached(box, terminal, ...names: string[]) {
    for (const name of names) await box.idle(name);
    const ui = terminal(command);
    await ui.sees(`┏ 1 ${names[0]}`);
    return ui;
  }

  test.runIf(HAS_PROC)('is so', async ({ box, terminal }) => {
    expect(await isHeldByServer(box, await attached(box, terminal, 'one'))).toBe(command === UI);
  });

  test('takes keys, changes of focus, copy mode and a detach with the project server frozen', async ({
    box,
    terminal,
  }) => {
    const ui = await attached(box, terminal, 'one', 'two');
    const thaw = freeze((await box.servers()).project);
    ui.type('first', KEY.prefix, '2', 'second');
    await ui.sees('first', 'second');
    ui.type(KEY.prefix, '[', 'Y');
    await ui.sees(/sent to the terminal/);
    ui.press('d');
    expect(await ui.exited).toMatchObject({ exitCode: 0 });
    thaw();
    expect([await box.pane('one'), await box.pane('two')]).toEqual(['first', 'second']);
  });

  test('loses no key across a restart, nor the start of a paste', async ({ box, terminal }) => {
    const ui = await attached(box, terminal, 'one');
    let typed = '';
    const typist = setInterval(() => {
      const digit = `${typed.length % 10}`;
      typed += digit;
      ui.type(digit);
    }, 5);
    await box.run('server', 'restart').finally(() => clearInterval(typist));
    ui.type('.\x1b[200~in');
    await eventually(async () => expect(await box.pane('one')).toBe(`${typed}.`));
    await box.run('server', 'restart');
    ui.type(' a paste\x1b[201~');
    await eventually(async () => expect(await box.pane('one')).toBe(`${typed}.in a paste`));
  });

  test('shows what the death of the terminal server interrupted, and one key resumes it', async ({ box, terminal }) => {
    const ui = await attached(box, terminal, 'one');
    await box.kill('terminal');
    await ui.sees('interrupted: it was running');
    ui.type('\x12');
    await ui.sees('Resumed 1 session.');
    await ui.loses('interrupted');
    ui.type('back');
    await ui.sees('┃back');
  });

  test('holds up no program while it is not read, and then catches up', async ({ box, terminal }) => {
    const flood = 'read -r _; seq 400000; echo the end; cat';
    await box.json('new', 'one', '--', 'sh', '-c', flood);
    const ui = terminal(command, { columns: 300, rows: 100 });
    await ui.sees('┏ 1 one');
    ui.pty.pause();
    // Each of these draws the whole screen, which soon fills any buffer.
    for (let times = 0; times < 20; times++) ui.pty.resize(300 - (times % 2), 100);
    await box.run('send', 'one', 'go');
    await eventually(async () => expect(await box.pane('one')).toContain('the end'));
    ui.resize(300, 100);
    ui.pty.resume();
    await ui.sees('the end');
  });
});

test('keys reach their pane, and their echo the screen, without the UI', async ({ box, open }) => {
  await box.idle('one');
  const ui = await open();
  ui.type('awake ');
  await ui.sees('awake');
  const thaw = freeze(ui.pty.pid);
  ui.type('asleep');
  await ui.sees('awake asleep').finally(thaw);
});

test.runIf(HAS_PROC)(
  'a shell that has taken its terminal back from a stopped UI keeps it until fg',
  async ({ box, terminal }) => {
    await box.json(
      'new',
      'one',
      '--',
      'sh',
      '-c',
      'while :; do echo tick $((n += 1)); sleep 0.1; done & cat >"$HOME/got"',
    );
    const ui = terminal(['sh', '-i']);
    ui.type(`sh -c 'echo $$ >"$HOME/pid"; exec node "$0"' '${SPINNEY}'\n`);
    await ui.sees('tick');
    freeze(Number(box.read(`${box.home}/pid`)));
    await eventually(async () => expect(await isHeldByServer(box, ui)).toBe(false));
    ui.type('fg\n');
    await eventually(async () => expect(await isHeldByServer(box, ui)).toBe(true));
    ui.type('for the pane', KEY.enter);
    await eventually(() => expect(box.read(`${box.home}/got`)).toBe('for the pane\n'));
  },
);

test("after an upgrade the new build's UI has what was being written, and gives the exit code", async ({
  box,
  open,
}) => {
  await box.idle('one');
  const ui = await open();
  ui.press(',');
  ui.type('-half-typed');
  await ui.sees('one-half-typed');
  await new OtherBuild(box, 'newer').run('server', 'restart');
  await ui.sees('Spinney has been upgraded', 'What you were writing is kept');
  ui.type('rest', KEY.prefix, ']');
  await ui.sees('┃one-half-typed');
  ui.press('d');
  expect(await ui.exited).toMatchObject({ exitCode: 0 });
});
