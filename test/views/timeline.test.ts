import { expect, onTestFinished, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import type { Desk } from '../support/desk.ts';
import { diffOf, ENTER, inDialog, opened, timelineOf, viewDesk } from '../support/views.ts';

const WORKING = { turn: 4, prompt: 'Step 4', time: '2027-01-02T10:00:00Z', before: 'c3' };

/** Turns 2 and 3 were dropped, and turn 4 went on from turn 1. */
function afterRewind() {
  const timeline = timelineOf(4);
  for (const turn of [2, 3]) timeline.checkpoints[turn].dropped = true;
  timeline.checkpoints[4].before = 'c1';
  return timeline;
}

async function page(timeline: object = timelineOf(3), options = {}): Promise<Desk> {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const diff = ({ turn, checkpoint }) => diffOf(`of ${turn ?? checkpoint}`, 100);
  const desk = await opened(viewDesk(1, { checkpoints: () => timeline, diff }, options), 'T');
  await desk.settle();
  return desk;
}

async function comes(desk: Desk, timeline: object): Promise<void> {
  desk.methods.checkpoints = () => timeline;
  vi.advanceTimersByTime(1000);
  for (let call = 0; call < 2; call++) await desk.settle();
}

/** An answer to a page's question counts once a key that is no letter has followed it. */
const answer = (desk: Desk, key: string) => desk.type(key, '\x1b[C');

test('the newest turn is chosen, with its prompt and its diff below the list', async () => {
  expect((await page()).text).toMatch(/▌● 3 Step 3 .*● 0 \(the start\).*─ Turn 3 .*┃ Step 3.*of 3 line 1/s);
});

test('on a wide screen the diff stands beside the list', async () => {
  const { text } = await page(timelineOf(3), { columns: 120 });
  expect(text).toMatch(/\n▌● 3 Step 3 +\+3 │ ┃ Step 3\n.*\n A app.txt +\+100 │.* of 3 line/s);
});

test('a click chooses a turn', async () => {
  const desk = await page();
  desk.click(
    10,
    desk.lines.findIndex((line) => line.includes('Step 1')),
  );
  expect(desk.text).toContain('▌● 1 Step 1');
});

test("checkpoints from the middle of a turn are shown only by a key, unlike the user's own edits", async () => {
  const timeline = timelineOf(1);
  const change = (id: string, before: string) => ({
    ...timeline.checkpoints[1],
    id,
    before,
    turn: null,
    cause: 'change',
    prompt: null,
  });
  timeline.checkpoints.push(change('own', 'c1'), change('middle', 'own'));
  const desk = await page({ ...timeline, working: { ...WORKING, before: 'own' } });
  expect(desk.text).toMatch(/Step 4 .*\n.*\(changes outside a turn\)/);
  desk.type('a');
  expect(desk.text).toMatch(/Step 4 .*\n.*\(part of turn 4\)/);
});

test('the diff follows the choice', async () => {
  const desk = await page();
  desk.type('j');
  for (let call = 0; call < 2; call++) await desk.settle();
  expect(desk.text).toContain('of 2 line 1');
});

test('a new turn is shown as it begins', async () => {
  const desk = await page();
  await comes(desk, { ...timelineOf(3), working: WORKING });
  expect(desk.text).toMatch(/▌◌ 4 Step 4 +working.*of 4 line 1/s);
});

test.for(['j', ' '])('a new turn does not take the choice from one who has pressed %j', async (key) => {
  const desk = await page();
  desk.type(key);
  const chosen = desk.lines.find((line) => line.startsWith('▌'));
  await comes(desk, timelineOf(4));
  expect(desk.text).toContain('Step 4');
  expect(desk.lines).toContain(chosen);
});

test('a rewind asks once, and lists the turns that it drops', async () => {
  const desk = await page();
  desk.type('jjr');
  expect(inDialog(desk).join('\n')).toMatch(/^Rewind s1 to the end of turn 1\?.*2 {2}Step 2\n3 {2}Step 3.*turns 2–3/s);
  answer(desk, 'y');
  expect(desk.params.rewind).toEqual({ session: 's1', checkpoint: 'c1', filesOnly: false });
});

test('after a rewind the pane has the keyboard, and the way back is named', async () => {
  const desk = await page();
  const rewind = { checkpoint: 'c2', droppedTurns: [3], conversation: 'none', leftOut: [] };
  desk.methods.rewind = () => ({ id: 's1', name: 's1', rewind });
  desk.type('R');
  answer(desk, 'y');
  await desk.settle();
  desk.type('go');
  expect(desk.state.message).toBe('Rewound s1 to just before turn 3, dropping turn 3. Ctrl+b u takes that back.');
  expect(desk.typed.s1).toMatch(/go$/);
});

test('"before a turn" is where it began, and not the row below it', async () => {
  const desk = await page(afterRewind());
  desk.type('R');
  answer(desk, 'y');
  expect(desk.params.rewind).toMatchObject({ checkpoint: 'c1' });
});

test('a return to a dropped turn drops those that took its place', async () => {
  const desk = await page(afterRewind());
  desk.type('jr');
  expect(desk.text).toMatch(/the end of turn 3\?.*This drops turn 4\./s);
});

test('files only is offered where there is a conversation', async () => {
  const desk = await page();
  desk.change('s1', { conversation: 'talk' });
  desk.type('R');
  for (const key of 'fy') answer(desk, key);
  expect(desk.params.rewind).toMatchObject({ filesOnly: true });
});

test('a no comes back to the same turn', async () => {
  const desk = await page();
  desk.type('jrn');
  expect(desk.text).toContain('▌● 2 Step 2');
});

test('a turn that is under way has no end to rewind to', async () => {
  const desk = await page({ ...timelineOf(3), working: WORKING });
  desk.type('r');
  expect([desk.state.dialog.kind, desk.state.message]).toEqual(['page', expect.stringContaining('R rewinds to just')]);
});

test('f forks from the chosen turn', async () => {
  const desk = await page();
  desk.type('jf');
  expect(desk.params.fork).toEqual({ session: 's1', checkpoint: 'c2', id: expect.any(String) });
});

test('Enter reviews the chosen turn', async () => {
  const desk = await page();
  desk.methods.comments = () => ({ comments: [] });
  desk.type('j', ENTER);
  await desk.settle();
  expect(desk.text).toMatch(/^ Review .*of 2 line 1/s);
});

test('a checkpoint that fails says why, on the page', async () => {
  const desk = await page();
  desk.methods.checkpoint = () => Promise.reject(new SpinneyError('system', 'The disk is full.', 'Free some.'));
  desk.type('c');
  await desk.settle();
  expect(desk.text).toMatch(/Timeline.*The disk is full\. Free some\./s);
});

test("r on a broken session's tile restores it", () => {
  const desk = viewDesk(1);
  desk.change('s1', { state: 'broken', pid: null, problem: 'its folder is gone' });
  expect(desk.text).toContain('r restore');
  desk.type('r');
  expect(desk.params.rebuild).toEqual({ session: 's1' });
});

test('the undo list opens on the last rewind, and says what that did', async () => {
  const entry = (id: string, cause: string, summary: string) => ({
    id,
    cause,
    summary,
    name: 's1',
    time: WORKING.time,
    merge: null,
  });
  const entries = [
    entry('x', 'exit', 'no changes'),
    entry('y', 'rewind', 'to turn 2'),
    entry('z', 'revert', 'app.txt'),
  ];
  const desk = await opened(viewDesk(1, { history: () => ({ entries }) }), 'u');
  expect(desk.text).toMatch(/› s1 +rewound to turn 2 \(.*\n.*s1 +reverted app\.txt \(/);
});
