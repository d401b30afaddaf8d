import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectRefusal, isRunning, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** A shell that runs the UI, and afterwards reports the terminal's settings whenever it is asked. */
const AROUND_THE_UI = `stty -g > "$HOME/before"; echo earlier
  sh -c 'echo $$ > "$HOME/pid"; exec node "$@"' sh "$@"
  echo "status $?"; while :; do stty -g > "$HOME/after"; sleep 0.1; done`;

const WAYS_OUT = {
  detaching: { status: 0, leave: ({ ui }) => ui.press('d') },
  SIGTERM: { status: 143, leave: ({ pid }) => process.kill(pid, 'SIGTERM') },
  SIGHUP: { status: 129, leave: ({ pid }) => process.kill(pid, 'SIGHUP') },
  SIGKILL: { status: 137, leave: ({ pid }) => process.kill(pid, 'SIGKILL') },
  'a crash': { status: 1, leave: ({ pid }) => process.kill(pid, 'SIGURG'), says: 'spinney: a planted bug' },
};

async function openInShell(box, terminal) {
  const bug = join(box.home, 'bug.mjs');
  box.write(bug, "process.on('SIGURG', () => { throw new Error('a planted bug'); });");
  const session = await box.json(
    'new',
    'agent',
    '--',
    'sh',
    '-c',
    'printf "\\033[?25l\\033[?1003h\\033=\\033[41mhello"; cat',
  );
  const ui = terminal(['sh', '-c', AROUND_THE_UI, 'sh', '--import', pathToFileURL(bug).href, SPINNEY]);
  await ui.sees('hello');
  expect(ui.terminal.buffer.active.type).toBe('alternate');
  expect(ui.terminal.modes).toMatchObject({ mouseTrackingMode: 'any', applicationKeypadMode: true });
  return { ui, session, pid: Number(box.read(join(box.home, 'pid'))) };
}

function expectRestored(box, ui): Promise<void> {
  return eventually(() => {
    expect(ui.terminal.buffer.active.type).toBe('normal');
    expect(ui.text).toContain('earlier');
    expect(ui.terminal.modes).toMatchObject({
      bracketedPasteMode: false,
      sendFocusMode: false,
      mouseTrackingMode: 'none',
      applicationKeypadMode: false,
      wraparoundMode: true,
      synchronizedOutputMode: false,
    });
    expect(ui.raw.lastIndexOf('\x1b[?25h')).toBeGreaterThan(ui.raw.lastIndexOf('\x1b[?25l'));
    expect(ui.raw.slice(ui.raw.lastIndexOf('hello'))).toMatch(
      /\x1b\[<u\x1b\[>4m\x1b\[\?2031l.*\x1b\[\?1049l.*\x1b\[23;0t/,
    );
    expect(box.read(join(box.home, 'after'))).toBe(box.read(join(box.home, 'before')));
  });
}

test.for(Object.entries(WAYS_OUT))(
  'after %s the terminal is as it was, and the agent runs on',
  async ([, way], { box, terminal }) => {
    const { ui, session, pid } = await openInShell(box, terminal);
    way.leave({ ui, pid });
    await eventually(() => expect(ui.raw).toContain(`status ${way.status}`));
    await expectRestored(box, ui);
    if (way.says) await ui.sees(way.says);
    expect(await box.sessions()).toMatchObject([{ pid: session.pid, state: 'running' }]);
  },
);

test('what the mouse reports before the terminal hears of a detach stays out of the shell', async ({
  box,
  terminal,
}) => {
  const [WHEEL, ASKED, ANSWER] = ['\x1b[<65;1;1M', '\x1b[c', '\x1b[?62c'];
  await box.idle('agent');
  const ui = terminal(['sh', '-c', 'node "$1"; read -r line; echo "got [$line]"; cat', 'sh', SPINNEY]);
  await ui.sees('agent');
  // One more report is on its way when the terminal reads that the mouse is off.
  const onItsWay = [WHEEL];
  ui.pty.onData((output) => {
    if (output.includes('\x1b[?1006l')) ui.type(...onItsWay.splice(0));
    if (output.includes(ASKED)) ui.type(ANSWER);
  });
  ui.type(ANSWER, WHEEL, KEY.prefix, 'd');
  await ui.sees('Detached');
  ui.type('ls', KEY.enter);
  await ui.sees(/got .*ls]/);
  expect(ui.raw).toContain('got [ls]');
});

test('when the server is stopped, the terminal is restored and the user is told what to do', async ({
  box,
  terminal,
}) => {
  const { ui } = await openInShell(box, terminal);
  await box.run('server', 'stop');
  await ui.sees('The Spinney server has stopped', 'spinney resume --all', 'status 1');
  await expectRestored(box, ui);
});

test('closing the terminal ends the UI and no agent', async ({ box, open }) => {
  const { pid } = await box.idle('agent');
  const ui = await open();
  ui.pty.destroy();
  await eventually(() => expect(isRunning(ui.pty.pid)).toBe(false));
  expect(await box.sessions()).toMatchObject([{ pid, state: 'running' }]);
});

test('without a terminal, or in a tiny one, the UI says so and starts nothing', async ({ box, terminal }) => {
  expectRefusal(await box.attempt(['-w', 'never']), 'needs a terminal', 'spinney new');
  const tiny = terminal([process.execPath, SPINNEY, '-w', 'never'], { columns: 30, rows: 9 });
  expect(await tiny.exited).toMatchObject({ exitCode: 1 });
  await eventually(() =>
    expect(tiny.raw).toMatch(/is 30x9, and the UI needs at least 40x10.\s+Make the window larger/),
  );
  expect([box.has('.git/spinney'), box.has('.spinney')]).toEqual([false, false]);
});

test('the UI refuses to open inside one of its own panes', async ({ box }) => {
  await box.ran('inner', 'spinney');
  expect(await box.run('capture', 'inner')).toContain('the UI cannot show itself');
});
