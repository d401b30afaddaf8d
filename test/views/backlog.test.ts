import { expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { panesIn } from '../../src/tui/app/screen-layers.tsx';
import { followTaskDetails } from '../../src/tui/backlog/details.ts';
import { paneSizes } from '../../src/tui/layout/screen.ts';
import { describeWork } from '../../src/tui/pages/inbox/entries.ts';
import type { Desk } from '../support/desk.ts';
import { ENTER, ESC, inDialog, opened, RIGHT, TAB, times, viewDesk } from '../support/views.ts';

const [BACK_TAB, CTRL_T] = ['\x1b[Z', '\x14'];
const paste = (text: string) => `\x1b[200~${text}\x1b[201~`;
const sidebar = ({ lines }: Desk) => lines.slice(0, -1).map((line) => line.slice(0, 29).trim().replace(/ +/g, ' '));

/** Sessions s1… and tasks q1…. `sent` has the calls that change something. A prompt with "refuse" in it is refused. */
function backlog(sessions: number, tasks: number, prompt = 'First line\nSecond line') {
  const sent: [string, Record<string, unknown>][] = [];
  const answer = (method: string) => (params) => {
    if (params.prompt?.includes('refuse')) throw new SpinneyError('no', 'That will not do.', 'Change it.');
    sent.push([method, JSON.parse(JSON.stringify(params))]);
    return { name: 'task', resumed: tasks, queued: { position: params.position ?? 1 } };
  };
  const changing = [
    'new',
    'editQueued',
    'moveQueued',
    'startQueued',
    'discard',
    'resumeBacklog',
    'prompt',
    'stop',
    'mergeWhenReady',
  ];
  const desk = viewDesk(sessions, {
    agents: () => ({ agents: ['claude', 'codex'] }),
    queuedTask: () => ({ prompt, agent: 'claude', command: null, model: null, plan: false, from: null, after: null }),
    ...Object.fromEntries(changing.map((method) => [method, answer(method)])),
  });
  followTaskDetails(desk.ui);
  desk.queue(tasks);
  const type = async (...keys: string[]) => {
    desk.type(...keys);
    await desk.settle();
    return sent;
  };
  return { desk, sent, type };
}

test('queued tasks take no tile, no number and no room from a pane', () => {
  const [without, { desk }] = [viewDesk(2), backlog(2, 30)];
  expect([panesIn(desk.state), desk.state.numbers]).toEqual([panesIn(without.state), without.state.numbers]);
  desk.ui.focus('q1');
  expect([panesIn(desk.state), paneSizes(desk.state)]).toEqual([[], paneSizes(without.state)]);
});

test('at 80x24, five sessions stay in sight above the first of thirty tasks', () => {
  const { desk } = backlog(5, 30);
  desk.change('q2', { queued: { position: 2, after: 's1' } });
  const lines = sidebar(desk);
  expect(lines.filter((line) => / s\d idle/.test(line))).toHaveLength(5);
  expect(lines.slice(lines.findIndex((line) => line.includes('queued')))).toEqual([
    '⋯ 30 queued ▼25',
    '1. q1 for a place',
    '2. q2 after s1',
    ...[3, 4, 5].map((at) => `${at}. q${at} for a place`),
  ]);
});

test.for([5, 20])('beside %i sessions, the sidebar follows the focus through all thirty', async (sessions) => {
  const { desk } = backlog(sessions, 30);
  await opened(desk, 'U');
  for (let at = 1; at <= 30; at++, desk.type('j')) expect(sidebar(desk)).toContain(`▌ ${at}. q${at} for a place`);
});

test("a host's sessions come before this machine's tasks, and its tasks have their own heading", () => {
  const { desk } = backlog(1, 1);
  const [session, task] = desk.state.sessions;
  desk.ui.update({ sessions: [session, task, { ...session, id: 'box:s2', name: 's2', host: 'box' }] });
  desk.queue(1, { id: 'box:q1', host: 'box' });
  expect(sidebar(desk).join('\n')).toMatch(/box:s2.*1 queued\n1\. q1.*1 queued on box\n1\. q1/s);
});

test('next and previous pass over the backlog', () => {
  const { desk } = backlog(2, 3);
  desk.press('o', 'o');
  expect(desk.state.focus).toBe('s1');
});

test('the focused task shows what it waits for, and its prompt line by line', async () => {
  const { desk } = backlog(1, 2);
  await opened(desk, 'U');
  expect(desk.text).toMatch(/Waits for a place\. At work: s1\..*┃ First line\n.*┃ Second line\n.*e edit/s);
});

test('a prompt that is too long for that can be read to its end', async () => {
  const { desk, type } = backlog(1, 1, times(100, (at) => `Line ${at}`).join('\n'));
  await opened(desk, 'U');
  expect(desk.text).toContain('… v shows all of it');
  await type('v');
  await type('G');
  expect(desk.text).toContain('Line 100');
});

test.for([
  ['r', 'startQueued', {}],
  ['x', 'discard', { confirmed: false }],
  ['K', 'moveQueued', { position: 2 }],
  ['J', 'moveQueued', { position: 4 }],
  ['{', 'moveQueued', { position: 1 }],
  ['}', 'moveQueued', { position: 5 }],
] as const)('%s on the third of five tasks calls %s', async ([key, method, params]) => {
  const { desk, type } = backlog(1, 5);
  desk.ui.focus('q3');
  expect(await type(key)).toEqual([[method, { session: 'q3', ...params }]]);
});

test('W has a task merged when it has finished', async () => {
  const { desk, sent } = backlog(1, 1);
  desk.ui.focus('q1');
  await opened(desk, 'W');
  expect(sent).toEqual([['mergeWhenReady', { session: 'q1' }]]);
});

test("a swarm's task gives only the gist of what it waits for", () => {
  const { desk } = backlog(1, 1);
  desk.change('q1', { queued: { position: 1, reason: 'Waits for a place: its swarm runs 2 at a time.' } });
  expect(sidebar(desk)).toContain('1. q1 for a place');
});

test('a task has no work to show in the inbox', () => {
  const { desk } = backlog(0, 1);
  desk.change('q1', { isolated: true, dirty: false });
  expect(desk.state.sessions.map(describeWork)).toEqual([[]]);
});

test('quick moves add up before the server has answered', async () => {
  const { desk, type } = backlog(1, 5);
  desk.ui.focus('q1');
  expect((await type('J', 'J', 'J')).map(([, { position }]) => position)).toEqual([2, 3, 4]);
});

test('the focus stays in the backlog when its task is dropped', () => {
  const { desk } = backlog(1, 3);
  desk.ui.focus('q2');
  desk.lose('q2');
  expect(desk.state.focus).toBe('q3');
});

test('no key on a task reaches a pane', async () => {
  const { desk, type } = backlog(1, 2);
  desk.ui.focus('q2');
  await type('k', 'k', 'k', paste('text'), ENTER);
  expect([desk.state.focus, desk.typed]).toEqual(['q1', {}]);
});

test.for([...'tDfTiAqmSP[]z-'])('%s says why it does nothing on a task', async (key) => {
  const { desk } = backlog(1, 1);
  desk.ui.focus('q1');
  await opened(desk, key);
  expect(desk.state.message).toMatch(/^q1 is queued, .* Ctrl\+b r starts it now\.$/);
  expect([desk.state.dialog, desk.calls]).toEqual([null, ['queuedTask']]);
});

test('the palette begins with what can be done to the task', async () => {
  const { desk } = backlog(1, 1);
  desk.ui.focus('q1');
  expect(inDialog(await opened(desk, ':')).join('\n')).toMatch(/› edit the queued task +e\n.*start it now/s);
});

test('# marks the sessions or the tasks, whichever has the focus', () => {
  const { desk } = backlog(2, 2);
  desk.press('#');
  expect(desk.state.marked).toEqual(['s1', 's2']);
  desk.press('#', 'U', '#');
  expect(desk.state.marked).toEqual(['q1', 'q2']);
});

test.for([
  ['x', ['discard q1', 'discard q2']],
  ['r', ['startQueued q1', 'startQueued q2']],
  ['m', []],
  ['q', []],
] as const)('with only tasks marked, %s leaves the focused session alone', async ([key, calls]) => {
  const { desk, type } = backlog(1, 2);
  desk.ui.update({ marked: ['q1', 'q2'] });
  await opened(desk, key);
  expect((await type('y')).map(([method, { session }]) => `${method} ${session}`)).toEqual(calls);
});

test('a prompt for the marked goes to those that have started', async () => {
  const { desk, type } = backlog(2, 1);
  desk.ui.update({ marked: ['q1', 's2'], focus: 'q1' });
  await opened(desk, 'i');
  expect(await type('Go', ENTER)).toEqual([['prompt', { session: 's2', text: 'Go' }]]);
});

test('resuming all that was interrupted lets a paused backlog go on', async () => {
  const { desk, sent } = backlog(1, 2);
  desk.change('q1', { queued: { position: 1, isPaused: true } });
  await opened(desk, '\x12');
  expect(sent).toEqual([['resumeBacklog', {}]]);
});

test('the focused task is read again after an edit, and not at every overview', async () => {
  const { desk } = backlog(1, 2);
  await opened(desk, 'U');
  const reads = [];
  for (const queued of [{ position: 2 }, { position: 1 }, { position: 1, edits: 1 }]) {
    desk.change('q1', { queued });
    await desk.settle();
    reads.push(desk.calls.filter((method) => method === 'queuedTask').length);
  }
  expect(reads).toEqual([1, 1, 2]);
});

async function editing() {
  const made = backlog(1, 1);
  made.desk.ui.focus('q1');
  await made.type('e');
  await made.desk.settle();
  return made;
}

test('an edit sends only what has changed', async () => {
  const { type } = await editing();
  await type(' too', TAB, TAB, TAB, RIGHT, TAB, RIGHT);
  expect(await type(ENTER)).toEqual([
    ['editQueued', { session: 'q1', prompt: 'First line\nSecond line too', plan: true, after: 's1' }],
  ]);
});

test('an edit that was closed comes back', async () => {
  const { desk, type } = await editing();
  await type(' too', ESC);
  await type('e');
  expect(desk.text).toContain('Second line too');
});

test('an edit to a task that has started meanwhile is ready to be sent to it', async () => {
  const { desk, type } = await editing();
  await type(' too');
  desk.change('q1', { state: 'working', queued: null });
  expect(await type(ENTER)).toEqual([]);
  expect((await opened(desk, 'i')).text).toContain('Second line too');
});

test('the dialog passes on a model and plan mode', async () => {
  const { desk, type } = backlog(0, 0);
  await opened(desk, 'n');
  const [[, params]] = await type('Fix', TAB, TAB, TAB, ' opus ', TAB, 'p', ENTER);
  expect(params).toMatchObject({ prompt: 'Fix', model: 'opus', plan: true });
  expect(params).not.toHaveProperty('queue');
});

test('Q queues a task after a session, and leaves the focus where it is', async () => {
  const { desk, type } = backlog(2, 0);
  await opened(desk, 'Q');
  expect(await type('Fix', BACK_TAB, BACK_TAB, RIGHT, RIGHT, ENTER)).toMatchObject([
    ['new', { queue: true, after: 's2' }],
  ]);
  expect([desk.state.focus, desk.state.dialog]).toEqual(['s1', null]);
});

const LIST = 'Add tests for:\r\n- cart\r\n- login\r\n- search';

const promptFor = (item: string) => expect.stringMatching(new RegExp(`^${item}\n.*\nAdd tests for:$`, 's'));

async function pasting(text: string) {
  const made = backlog(1, 0);
  await opened(made.desk, 'n');
  await made.type(paste(text));
  const prompts = async (...keys: string[]) => (await made.type(...keys)).map(([, { prompt }]) => prompt);
  return { ...made, prompts };
}

test('a pasted list is one prompt, unless the offer is taken up', async () => {
  const { desk, prompts } = await pasting(LIST);
  expect(desk.text).toContain('Ctrl+t makes a task of each of the 3 items.');
  expect(await prompts(ENTER)).toEqual([LIST.replaceAll('\r', '')]);
});

test.for([
  ['n', 'start'],
  ['Q', 'queue'],
])('after %s, a split that is called off leaves Enter to %s', async ([key, verb]) => {
  const { desk, type } = backlog(1, 0);
  await opened(desk, key);
  await type(paste(LIST), CTRL_T, CTRL_T);
  expect(desk.text).toContain(`Enter ${verb}`);
});

test('each item of a list is queued in its order', async () => {
  const { prompts } = await pasting(LIST);
  expect(await prompts(CTRL_T, ENTER)).toEqual(['cart', 'login', 'search'].map(promptFor));
});

test('when an item is refused, the prompt keeps it and those after it', async () => {
  const { desk, prompts } = await pasting(LIST.replace('login', 'refuse'));
  expect(await prompts(CTRL_T, ENTER)).toEqual([promptFor('cart')]);
  expect(desk.text).toContain('That will not do.');
  expect(desk.state.unsent.first).toBe('Add tests for:\n\n- refuse\n- search');
});

test('with thirty items and every row, the dialog fits 80x24', async () => {
  const { desk, type } = await pasting(`For:\n- [x] done\n${times(30, (at) => `- item ${at}\n`).join('')}`);
  await type(CTRL_T);
  expect(inDialog(desk).join('\n')).toMatch(/item 30.*1\. item 1\n.*Skips 1.*each of 30 items.*After.*Enter queue/s);
});
