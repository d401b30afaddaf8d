import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { answer, itemOf } from '../support/inbox.ts';
import { askIn } from '../support/projects.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';
import { TurnTaker } from '../support/turn-taker.ts';

const CLEAR = '\x1b[2J\x1b[H';
const status = (fields: string) => `\x1b]7501;state=${fields}\x07`;
const MENU = ' Do you want to proceed?\n ❯ 1. Yes\n   2. No';

/** Says that it is blocked, asks its question, and prints the line that it gets. */
const ASKER = `printf '\\033]7501;state=blocked\\007%s ' "$0"; read -r line; printf '\\033]7501;state=working\\007got %s' "$line"; exec cat`;
const asker = (name: string, question: string) => ({ name, command: ['sh', '-c', ASKER, question] });

async function claude(box: Sandbox, name = 'fix'): Promise<Puppet> {
  if (!box.has(join(box.bin, 'claude'))) Puppet.install(box, 'claude');
  const puppet = new Puppet(box, name);
  await puppet.start('new', name);
  await puppet.reports('working');
  return puppet;
}

/** Its dialog shows only the start of the command. */
async function asksToRun(puppet: Puppet, command: string) {
  await puppet.hook('PermissionRequest', { tool_name: 'Bash', tool_input: { command } });
  const report = Buffer.from(`approve Bash: ${command.slice(0, 8)}…`).toString('base64');
  await puppet.prints(`${CLEAR} ${command.slice(0, 8)}\n${MENU}${status(`blocked:kind=permission:msg=${report}`)}`);
}

async function needOf(box: Sandbox, name: string) {
  return (await box.session(name)).need;
}

async function failToMerge(box: Sandbox, name: string) {
  box.settings({ checkCommand: 'echo 2 tests failed; test ! -e new.txt' });
  box.write(box.in(name, 'new.txt'), 'new\n');
  await box.ask('mergeAll', { sessions: [name] });
}

test('inbox lists every project, the longest wait first, from any folder', async ({ box }) => {
  const other = box.addProject('api');
  await askIn(box, other, 'new', asker('first', 'Deploy? [y/N]'));
  await askIn(box, other, 'wait', { sessions: ['first'], state: 'needs-input' });
  await box.ran('second', 'echo It broke; exit 3');
  await box.idle('quiet');
  const { stdout } = await box.attempt(['inbox', '--json'], { cwd: box.home });
  expect(JSON.parse(stdout).items).toMatchObject([
    { project: other, name: 'first', kind: 'permission', text: 'Deploy? [y/N]', since: expect.stringMatching(/Z$/) },
    { project: box.repo, name: 'second', kind: 'failed', summary: 'It broke', text: 'It broke\n\nexited with 3' },
  ]);
});

test('inbox prints the whole command, made harmless, and how to answer', async ({ box }) => {
  await asksToRun(await claude(box), 'echo one\n\x1b[2Krm\u200f two');
  await itemOf(box, 'fix', { kind: 'permission' });
  expect(await box.run('inbox')).toMatch(
    /^shop\/fix: permission, since \d\d:\d\d\n {2}│ echo one\n {2}│ ␛\[2Krm\ufffd two\n.*\n {2}1 {2}Yes\n {2}n {2}No\n {2}spinney -C \S+ answer fix --token \w+ --choice KEY \| --text TEXT\n/,
  );
});

test("a program without hooks gets a script's typed answer", async ({ box }) => {
  await box.ask('new', asker('fix', 'Your name?'));
  const { token } = await itemOf(box, 'fix', { kind: 'question', text: 'Your name?' });
  await box.run('answer', 'fix', '--token', token, '--text', 'Ada $HOME');
  await eventually(async () => expect(await box.pane('fix')).toContain('got Ada $HOME'));
});

test('a request that is taller than its pane is shown from its start, with a note of what is above that', async ({
  box,
}) => {
  const question = `${'earlier\n'.repeat(50)}rm -r precious\n${'echo\n'.repeat(198)}Run all this? [y/N]`;
  await box.ask('new', asker('fix', question));
  await itemOf(box, 'fix', {
    text: expect.stringMatching(/^rm -r precious\n.*\nRun all this\? \[y\/N\]$/s),
    note: 'Its pane has 50 more lines above these.',
  });
});

test('an agent that only its screen gives away has each of its questions answered in turn', async ({ box }) => {
  box.script(
    'plain',
    'printf "Branch? "; read -r name; printf "Push $name? [y/N] "; read -r sure; echo "got $sure"; exec cat',
  );
  const rules = [{ state: 'needs-input', screen: '[?\\]](?![\\s\\S])' }];
  box.settings({ agents: { plain: { command: ['plain'], rules } } });
  await box.ask('new', { name: 'fix', agent: 'plain' });
  await answer(box, await itemOf(box, 'fix', { kind: 'question', text: 'Branch?' }), { text: 'next' });
  await answer(box, await itemOf(box, 'fix', { kind: 'permission', summary: 'Push next? [y/N]' }), { choice: '1' });
  expect(await box.pane('fix')).toContain('got y');
});

describe('an answer goes only to the dialog that was shown', () => {
  test.for([
    ['the same command again', 'npm test'],
    ['another with the same start', 'npm test && rm -r src'],
  ])('not to %s', async ([, later], { box }) => {
    const puppet = await claude(box);
    await asksToRun(puppet, 'npm test');
    const shown = await itemOf(box, 'fix', { text: 'npm test' });
    await puppet.reports('working');
    await puppet.hook('PostToolUse', { tool_name: 'Bash', tool_input: { command: 'npm test' } });
    await asksToRun(puppet, later);
    await itemOf(box, 'fix', { text: later });
    await expect(answer(box, shown, { choice: '1' })).rejects.toMatchObject({ code: 'changed' });
    expect(puppet.input).toBe('');
  });

  test('not to one that only its screen tells from it', async ({ box }) => {
    const puppet = await claude(box);
    await puppet.prints(`${CLEAR} Delete a.txt\n${MENU}${status('blocked')}`);
    const shown = await itemOf(box, 'fix', { kind: 'permission' });
    await puppet.prints(`${CLEAR} Delete b.txt\n${MENU}`);
    await expect(answer(box, shown, { choice: '1' })).rejects.toMatchObject({ code: 'changed' });
    expect(puppet.input).toBe('');
  });

  test('and once, though two clients answer at the same time, and the agent is slow to react', async ({ box }) => {
    const puppet = await claude(box);
    await asksToRun(puppet, 'npm test');
    const shown = await itemOf(box, 'fix', { text: 'npm test' });
    await Promise.allSettled([answer(box, shown, { choice: '1' }), answer(box, shown, { choice: '1' })]);
    expect([puppet.input, (await itemOf(box, 'fix')).choices]).toEqual(['1', []]);
  });

  test('which stays the same through a spinner, a resize and the death of the server', async ({ box, open }) => {
    const puppet = await claude(box);
    await puppet.prints(`${CLEAR}⠋ 1s\n Delete a.txt\n${MENU}${status('blocked')}`);
    const shown = await itemOf(box, 'fix', { kind: 'permission' });
    await puppet.prints(`${CLEAR}⠙ 2s\n Delete a.txt\n${MENU}`);
    await box.kill('project');
    await (await open({ columns: 80, rows: 24 })).sees('Delete a.txt');
    await answer(box, shown, { choice: '1' });
    expect(puppet.input).toBe('\r');
  });
});

test('needs and their times outlive the server', async ({ box }) => {
  await asksToRun(await claude(box, 'asks'), 'npm test');
  const done = await claude(box, 'done');
  await done.hook('Stop', { last_assistant_message: '## Fixed\n\nAll of it.' });
  await done.reports('done');
  await box.idle('lands');
  await failToMerge(box, 'lands');
  box.settings({ setupCommand: 'exit 7' });
  await box.idle('setup');
  await box.until('needs-input', 'setup');
  const items = () => Promise.all(['asks', 'done', 'lands', 'setup'].map((name) => itemOf(box, name, {})));
  const before = await items();
  expect(before.map(({ kind }) => kind)).toEqual(['permission', 'finished', 'merge-failed', 'setup-failed']);
  await box.kill('project');
  await eventually(async () => expect(await items()).toEqual(before));
});

describe('an item leaves the inbox', () => {
  test('when it is dismissed', async ({ box }) => {
    await (await TurnTaker.start(box)).turn('echo All tests pass');
    const { token } = await itemOf(box, 'work', { kind: 'finished', summary: 'All tests pass' });
    await box.run('answer', 'work', '--token', token, '--dismiss');
    expect(await needOf(box, 'work')).toBeNull();
  });

  test('when its finished turn is looked at, though a failed merge stays', async ({ box, open }) => {
    await (await TurnTaker.start(box)).turn('true');
    await box.ran('lands', 'echo new > new.txt');
    await failToMerge(box, 'lands');
    const ui = await open();
    for (const key of '21') {
      ui.press(key);
      await ui.sees(`┏ ${key} `);
    }
    await eventually(async () => expect(await needOf(box, 'work')).toBeNull());
    ui.press('2');
    ui.press('I');
    await ui.sees('1 needs you', 'merge failed', '2 tests failed');
  });

  test('when the agent of a failed merge is asked to fix it', async ({ box }) => {
    const { name } = await TurnTaker.start(box);
    await failToMerge(box, name);
    await answer(box, await itemOf(box, name, { kind: 'merge-failed' }), { choice: '1' });
    expect(await box.pane(name, { history: true })).toContain('2 tests failed');
    expect((await needOf(box, name))?.kind).not.toBe('merge-failed');
  });

  test('when a failed setup is carried on from', async ({ box }) => {
    box.settings({ setupCommand: 'echo No such package; exit 7' });
    await box.idle('fix');
    const item = await itemOf(box, 'fix', {
      kind: 'setup-failed',
      text: expect.stringMatching(/No such package\n.*7\.$/),
    });
    await answer(box, item, { choice: '2' });
    await box.until('running', 'fix');
  });
});

describe('an agent cannot answer for another', () => {
  async function refusesAll(box: Sandbox, env: object) {
    box.settings({ agentsMay: ['steer', 'merge', 'push', 'trust'] });
    const puppet = await claude(box);
    await asksToRun(puppet, 'npm publish');
    const { token } = await itemOf(box, 'fix', { kind: 'permission' });
    const commands = [
      ['answer', 'fix', '--token', token, '--choice', '1'],
      ['answer', 'fix', '--token', token, '--dismiss'],
      ['send', 'fix', '1'],
      ['send', 'fix', ''],
      ['send', 'fix', '--no-enter', '1'],
    ];
    for (const result of await Promise.all(commands.map((command) => box.attempt(command, { env }))))
      expectRefusal(result, 'Only the user may answer', 'inbox');
    expect(puppet.input).toBe('');
  }

  test('whatever agentsMay says', async ({ box }) => {
    await refusesAll(box, { SPINNEY_SESSION_ID: (await box.idle('lead')).id });
  });

  test("from another project's session", async ({ box }) => {
    const other = box.addProject('api');
    const { id } = await askIn(box, other, 'new', { name: 'lead', command: ['cat'] });
    await refusesAll(box, { SPINNEY_SESSION_ID: id, SPINNEY_STATE_DIR: join(other, '.git/spinney') });
  });

  test('if it was started by hand', async ({ box }) => {
    await refusesAll(box, { CLAUDECODE: '1' });
  });

  test('nor a failed setup', async ({ box }) => {
    box.settings({ setupCommand: 'exit 7' });
    await box.idle('fix');
    await box.until('needs-input', 'fix');
    const result = await box.attempt(['send', 'fix', 'c'], { env: { CLAUDECODE: '1' } });
    expectRefusal(result, 'Only the user may answer', 'inbox');
  });

  test("but for its own child's question, which a yes or no is not", async ({ box }) => {
    const env = { SPINNEY_SESSION_ID: (await box.idle('lead')).id };
    const asks = `for q in 'Name?' 'Drop it? [y/N]'; do printf '%s \\033]7501;state=blocked:kind=question\\007' "$q"; read -r line; done`;
    await box.attempt(['new', 'kid', '--', 'sh', '-c', asks], { env });
    await itemOf(box, 'kid', { kind: 'question' });
    expectRefusal(await box.attempt(['send', 'kid', 'Eve'], { env: { CLAUDECODE: '1' } }), 'Only the user', 'inbox');
    await box.attempt(['send', 'kid', 'Ada'], { env });
    await itemOf(box, 'kid', { kind: 'permission', text: 'Name? Ada\nDrop it? [y/N]' });
    expectRefusal(await box.attempt(['send', 'kid', 'y'], { env }), 'Only the user', 'inbox');
  });

  test("though the user can, from another project's shell", async ({ box }) => {
    const other = box.addProject('api');
    const { id } = await askIn(box, other, 'new', { name: 'mine', command: ['sh'] });
    await box.ask('new', asker('fix', 'Deploy? [y/N]'));
    const { token } = await itemOf(box, 'fix', { kind: 'permission' });
    const env = { SPINNEY_SESSION_ID: id, SPINNEY_STATE_DIR: join(other, '.git/spinney') };
    await box.attempt(['answer', 'fix', '--token', token, '--choice', '1'], { env });
    expect(await box.pane('fix')).toContain('got y');
  });
});

test("the page answers another project's session, and then shows the next", async ({ box, open }) => {
  const other = box.addProject('api');
  await askIn(box, other, 'new', asker('first', 'Deploy? [y/N]'));
  await askIn(box, other, 'wait', { sessions: ['first'], state: 'needs-input' });
  await box.ask('new', asker('second', 'Your name?'));
  const ui = await open();
  await ui.sees('first');
  ui.press('I');
  await ui.sees('api/first', 'n › No');
  ui.type('y');
  await ui.sees('│ Your name?', 'r type an answer');
  // An item that the user has moved to takes a reply at once.
  ui.type('j', 'r', 'Ada', KEY.enter);
  await ui.sees('Nothing needs you');
  expect((await askIn(box, other, 'capture', { session: 'first' })).text).toContain('got y');
  expect(await box.pane('second')).toContain('got Ada');
});

describe('after time away', () => {
  const LAST_PRESENT = '.local/state/spinney/last-present';

  test('the UI tells who finished, failed or landed since it was detached', async ({ box, open }) => {
    await box.ran('earlier', 'exit 1');
    const first = await open();
    first.press('d');
    await first.exited;
    await box.ran('broke', 'exit 3');
    await box.ran('fix', 'echo new > new.txt');
    await box.ask('merge', { session: 'fix' });
    await box.run('server', 'stop');
    const ui = await open();
    await ui.sees('While you were away: 1 finished, 1 failed, 1 landed. Ctrl+b I');
    ui.press('I');
    await ui.sees(/\d\d:\d\d +✗ broke +failed +exited with 3/, /✓ fix +landed +1 file in main/);
  });

  test('the UI tells what happened while its window was out of focus', async ({ box, open }) => {
    const work = await TurnTaker.start(box);
    const ui = await open();
    const file = join(box.home, LAST_PRESENT);
    await eventually(() => rmSync(file));
    ui.type('\x1b[O');
    const anHourAgo = new Date(Date.now() - 3_600_000);
    await eventually(() => utimesSync(file, anHourAgo, anHourAgo));
    await work.turn('true');
    ui.type('\x1b[I');
    await ui.sees('While you were away: 1 finished.');
  });

  test('inbox tells it too', async ({ box }) => {
    await box.ran('broke', 'exit 3');
    expect(await box.run('inbox')).toMatch(/\nSince .*:\n {2}\d\d:\d\d {2}shop\/broke {2}failed {2}exited with 3\n$/);
  });
});
