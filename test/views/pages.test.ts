import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { ACTIONS } from '../../src/tui/app/actions/table.ts';
import { createInkRoot } from '../../src/tui/ink/ink-root.ts';
import { KEY_REFERENCE } from '../../src/tui/key-reference.ts';
import type { Desk } from '../support/desk.ts';
import { diffOf, ENTER, ESC, failedCheck, opened, TAB, timelineOf, times, viewDesk } from '../support/views.ts';

const refuse = () => Promise.reject(new SpinneyError('internal', 'It broke.', 'Try again.'));
const CONFLICT = { code: 'conflict', message: 'It conflicts.', hint: 'Run "spinney sync".', details: ['app.txt'] };

const queued = (number: number, state: string, more = {}) => ({
  ...{ id: `item${number}`, session: `s${number}`, name: `s${number}`, state, error: null, result: null, options: {} },
  ...more,
});
const contender = (name: string) => ({
  ...{ id: name, name, agent: 'claude', status: 'succeeded', kept: true, files: [], added: 0, removed: 0 },
  ...{ seconds: 1, output: '', stdout: `${name} is done`, error: null, check: null },
});
const raceOf = (...names: string[]) => ({
  races: [{ id: 'race', prompt: 'Fix it', checkCommand: null, contenders: names.map(contender) }],
});
const orderOf = (names: string[]) => ({
  order: names.map((name) => ({ name, target: 'main', blockedBy: [] })),
  conflicts: [],
  unchecked: [],
});
const activityOf = (files: number) => ({
  ...{ path: '/w', denials: [], credentialReads: [] },
  writes: times(files, (number) => ({ time: 0, path: `/w/file${number}`, count: 1, confirmed: true })),
});

/** A server that gives every page more than a screen to show. */
const SERVER = {
  activity: () => activityOf(100),
  check: () => failedCheck(100),
  checkpoints: () => timelineOf(40),
  comments: () => ({ comments: [] }),
  conflicts: () => orderOf(times(40, (number) => `s${number}`)),
  diff: ({ session }) => diffOf(session, 100),
  queueOutput: () => ({ lines: times(100, (number) => `output ${number}`) }),
  races: () => raceOf('s1', 's2'),
  viewed: () => ({ viewed: [] }),
};

async function page(key: string, methods = {}, options = {}): Promise<Desk> {
  const desk = viewDesk(40, { ...SERVER, ...methods }, options);
  desk.ui.update({ queue: { isRunning: true, items: [queued(1, 'running'), queued(2, 'waiting')] } });
  return opened(desk, key);
}

/** By the key that opens it. */
const PAGES = Object.entries({
  help: '?',
  activity: 'A',
  conflicts: 'C',
  check: 'V',
  queue: 'M',
  race: 'R',
  review: 'v',
  timeline: 'T',
});

describe.for(PAGES)('the %s page', ([name, key]) => {
  test.for([
    ['J and K', 'J', 'K'],
    ['Space and b', ' ', 'b'],
    ['PageDown and PageUp', '\x1b[6~', '\x1b[5~'],
    ['Ctrl+d and Ctrl+u', '\x04', '\x15'],
    ['G and g', 'G', 'g'],
    ['End and Home', '\x1b[F', '\x1b[H'],
    // Their lists have these, and their output starts at the end.
    ...(['queue', 'check'].includes(name)
      ? []
      : [
          ['j and k', 'j', 'k'],
          ['the arrows', '\x1b[B', '\x1b[A'],
        ]),
  ])('moves with %s', async ([, down, up]) => {
    const desk = await page(key);
    const [away, back] = ['queue', 'check'].includes(name) ? [up, down] : [down, up];
    const start = desk.lines;
    desk.type(away);
    expect(desk.lines[0]).toBe(start[0]);
    expect(desk.lines).not.toEqual(start);
    desk.type(back);
    expect(desk.lines).toEqual(start);
  });

  test.for(['q', ESC, '\x03'])('closes on %j', async (close) => {
    const desk = await page(key);
    desk.type(close);
    expect([desk.state.dialog, desk.typed]).toEqual([null, {}]);
  });

  test("looks the same on our own root as by Ink's render", async () => {
    expect((await page(key, {}, { createRoot: createInkRoot })).lines).toEqual((await page(key)).lines);
  });

  test('shows a way out on the smallest screen', async () => {
    expect((await page(key, {}, { columns: 40, rows: 10 })).lines.at(-2)).toMatch(/(Esc|q) close/);
  });

  test('stops listening to the server when it closes', async () => {
    const desk = await page(key);
    desk.type('q');
    expect(desk.ui.client.eventNames()).toEqual([]);
  });
});

test.for(['inbox', 'review', 'conflicts', 'check', 'queue', 'race', 'timeline'])(
  'no key of the %s page takes one that scrolls',
  (id) => {
    const keysIn = (wanted: string) =>
      KEY_REFERENCE.find((each) => each.id === wanted)
        .rows.filter(({ keys }) => wanted !== 'pages' || !keys.includes('q'))
        .flatMap(({ keys, back = [] }) => [...keys, ...back]);
    const keys = [...keysIn('pages'), ...keysIn(id)];
    expect(keys).toEqual([...new Set(keys)]);
  },
);

describe('help', () => {
  test('shows the keys that the user has set', async () => {
    expect((await page('?', {}, { settings: { keys: { new: 'y' } } })).text).toMatch(/ y +new session in its own/);
  });

  test('two columns at their narrowest cut no description', async () => {
    const { text } = await page('?', {}, { columns: 106, rows: 60, createRoot: createInkRoot });
    for (const { description } of Object.values(ACTIONS)) expect(text).toContain(description);
  });

  test('says how much is below', async () => {
    expect((await page('?')).lines.at(-2)).toMatch(/^ ↑ ↓ \d+ more {2}Esc close$/);
  });

  test('closes on a key that does not scroll', async () => {
    const desk = await page('?');
    desk.type('x');
    expect([desk.state.dialog, desk.typed]).toEqual([null, {}]);
  });
});

describe('activity', () => {
  test('follows the log', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const desk = await page('A', { activity: () => activityOf(0) });
    expect(desk.text).toContain('The guard has seen nothing yet.');
    desk.methods.activity = () => activityOf(1);
    vi.advanceTimersByTime(1000);
    await desk.settle();
    expect(desk.text).toMatch(/Wrote 1 file\n.* file1/);
  });

  test('gives way to the error if the log cannot be read', async () => {
    expect((await page('A', { activity: refuse })).text).toMatch(/Not done.*It broke\./s);
  });
});

describe('conflicts', () => {
  test('the choice stays on its session when the order changes', async () => {
    const desk = await page('C', { conflicts: () => orderOf(['s1', 's2']) });
    desk.methods.conflicts = () => orderOf(['s2', 's1']);
    desk.change('s2', { added: 1 });
    await desk.settle();
    expect(desk.text).toContain('▌ 2 ✓ s1');
  });

  test('m merges the chosen session, and not the marked', async () => {
    const desk = await page('C');
    desk.ui.update({ marked: ['s5', 's6'] });
    desk.type('jjm');
    expect(desk.text).toContain('Merge s3 into main?');
  });

  test('r tries again after a failure', async () => {
    const desk = await page('C', { conflicts: refuse });
    expect(desk.text).toContain(' It broke.\n Try again.');
    desk.methods.conflicts = SERVER.conflicts;
    desk.type('r');
    await desk.settle();
    expect(desk.text).toContain('none foreseen');
  });
});

describe('the queue', () => {
  const print = (desk: Desk, line: string) => desk.ui.client.emit('queueOutput', { items: ['item1'], lines: [line] });

  test('names the keys that work there', () => {
    const desk = viewDesk(1, {}, { settings: { keys: { merge: 'g', fix: 'X' } } });
    desk.press('M');
    expect(desk.text).toContain('Ctrl+b * marks sessions, and Ctrl+b g merges them.');
    desk.ui.update({ queue: { items: [queued(1, 'failed', { error: CONFLICT })] } });
    expect(desk.text).toContain(' F merges the target into its worktree');
    expect(desk.lines.at(-2)).toBe(' F ask its agent  m try again  Enter go to it  j k move  Esc close');
  });

  test("shows a check's output as it comes", async () => {
    const desk = await page('M');
    print(desk, 'newest');
    expect(desk.text).toContain('newest');
  });

  test('holds the output still for one who has scrolled back', async () => {
    const desk = await page('M');
    desk.type('b');
    const { text } = desk;
    print(desk, 'newest');
    expect(desk.text).toBe(text);
  });

  test('c cancels the item that was moved to', async () => {
    const desk = await page('M');
    desk.type('jc');
    expect(desk.params.cancelQueue).toEqual({ items: ['item2'] });
  });

  test('a refusal is told while the page stays open', async () => {
    const desk = await page('M', { cancelQueue: refuse });
    desk.type('C');
    await desk.settle();
    expect(desk.text).toMatch(/Merge queue.*It broke\. Try again\./s);
  });
});

describe('a race', () => {
  test('says how to start one if there is none', async () => {
    expect((await page('R', { races: () => ({ races: [] }) })).text).toContain('There is no race to compare.');
  });

  test('the choice stays on its contender when the order changes', async () => {
    const desk = await page('R');
    desk.ui.client.emit('races', raceOf('s2', 's1'));
    desk.type('m');
    expect(desk.text).toContain('Pick s1 as the winner?');
  });

  test('a no comes back to the same contender', async () => {
    const desk = await page('R');
    desk.type('jomn');
    expect(desk.text).toMatch(/▌s2 .*s2 is done/s);
  });

  test('G shows the end of the diff on a full screen', async () => {
    const desk = await page('R');
    desk.type('G');
    expect(desk.lines.at(-3)).toContain('s1 line 100');
  });

  test('a diff is read again when its counts move', async () => {
    const desk = await page('R');
    desk.methods.diff = () => diffOf('newer', 1);
    desk.change('s1', { added: 1 });
    await desk.settle();
    expect(desk.text).toContain('newer line 1');
  });

  test('a diff stays while its host is offline', async () => {
    const desk = await page('R');
    desk.methods.diff = refuse;
    desk.change('s1', { offline: true });
    await desk.settle();
    expect(desk.text).toContain('s1 line 1');
  });
});

describe('review', () => {
  test('keys typed before the diff arrives act on it, in order', async () => {
    const desk = viewDesk(1, SERVER);
    desk.press('v');
    desk.type('/line 7', ENTER, 'cWhy?', ENTER);
    await desk.settle();
    expect(desk.text).toMatch(/s1 line 7\n.*┃ Why\?/);
    expect(desk.typed).toEqual({});
  });

  test('it can be left before the diff arrives', () => {
    const desk = viewDesk(1);
    desk.press('v');
    desk.type('q');
    expect(desk.state.dialog).toBeNull();
  });

  test('it reopens where it was left', async () => {
    const desk = await page('v');
    desk.type('Gq');
    expect((await opened(desk, 'v')).text).toMatch(/▌ +100 \+ s1 line 100/);
  });

  test('Esc leaves the selection, the list and the search before the page', async () => {
    const desk = await page('v');
    desk.type('/line', ENTER, TAB, 'v', ESC, ESC, ESC);
    expect(desk.text).toContain('Review');
    desk.type(ESC);
    expect(desk.state.dialog).toBeNull();
  });

  test('the prompt is shown before it is sent', async () => {
    const desk = await page('v');
    desk.type('cPlease split it', ENTER, 's');
    expect(desk.text).toMatch(/Send 1 comment to s1 \(claude\)\?.*Please split it/s);
    expect(desk.calls).not.toContain('sendReview');
    desk.type(ENTER);
    expect(desk.params.sendReview).toMatchObject({ session: 's1', text: expect.stringContaining('Please split it') });
  });

  test('? lists its keys', async () => {
    const desk = await page('v');
    desk.type('?');
    expect(desk.text).toMatch(/Space b +scroll a screen.*\] \[ +next, previous file/s);
  });
});
