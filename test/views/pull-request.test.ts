import { beforeEach, describe, expect, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { partsOfFeedback, promptForFeedback } from '../../src/protocol/describe/feedback.ts';
import { decorationIn } from '../../src/terminal/cells/decorations.ts';
import { CELL } from '../../src/terminal/cells/grid.ts';
import { createInkRoot } from '../../src/tui/ink/ink-root.ts';
import { drawSidebar } from '../../src/tui/sidebar/draw.ts';
import type { Desk } from '../support/desk.ts';
import { diffOf, ENTER, ESC, inDialog, opened, times, viewDesk } from '../support/views.ts';

const URL = 'https://github.com/acme/shop/pull/12';
const OPEN = { number: 12, url: URL, state: 'open', checks: null, review: null, mergeable: null, threads: 0 };
const HOSTILE = 'a\x1b]52;c;eA==\x07b\u202ec\u200dd\u{e0041}e';
const MADE_PLAIN = 'a␛]52;c;eA==␇b�c�d�e';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  return () => vi.useRealTimers();
});

function following(pullRequest = {}, methods = {}, options = {}): Desk {
  const desk = viewDesk(1, methods, options);
  desk.change('s1', { pullRequest: { ...OPEN, ...pullRequest } });
  return desk;
}

/** Each key comes after a pause, as from one who reads what the last one brought. */
async function after(desk: Desk, ...keys: string[]): Promise<string> {
  for (const key of ['', ...keys]) {
    desk.type(key);
    await desk.settle();
    await desk.settle();
    await vi.advanceTimersByTimeAsync(1000);
  }
  return desk.text;
}

function thread(id: string, line: number | null, more = {}) {
  const place = line === null ? null : { path: 'app.txt', line, side: 'new' };
  const comments = [{ id, author: 'ann', body: `About ${id}`, isOwn: false }];
  const where = { file: 'app.txt', line, side: 'new', place, code: `s1 line ${line ?? 'gone'}` };
  return { id, token: `token-${id}`, url: URL, isResolved: false, isSent: false, comments, ...where, ...more };
}

const saying = (...bodies: string[]) => ({
  comments: bodies.map((body, at) => ({ id: `${at}`, author: at ? 'me' : 'ann', body, isOwn: at > 0 })),
});

const REVIEWING = {
  diff: () => diffOf('s1', 5),
  comments: () => ({ comments: [] }),
  viewed: () => ({ viewed: [] }),
  reviewThreads: () => ({ threads: [] }),
};

describe('the sidebar', () => {
  const marksAt = (sidebarColumns: number, pullRequest: object) => {
    const desk = following(pullRequest, {}, { columns: 160 });
    desk.ui.update({ sidebarColumns });
    const lines = desk.lines.slice(0, -1).map((line) => line.slice(1, sidebarColumns).trim());
    return lines.slice(lines.findIndex((line) => /^[#!]12/.test(line))).filter(Boolean);
  };
  const TROUBLE = { checks: 'failed', review: 'changes-requested', threads: 3 };

  test.for([
    [39, { checks: 'passed', review: 'approved', mergeable: 'ready' }, ['#12 ✓ CI ✓ review ready']],
    [39, { ...TROUBLE, mergeable: 'ready' }, ['#12 ✗ CI ✗ review 3 threads']],
    [39, { checks: 'passed', mergeable: 'blocked' }, ['#12 ✓ CI blocked']],
    [39, { url: 'https://gitlab.com/acme/shop/-/merge_requests/12', state: 'closed' }, ['!12 closed']],
    [39, { ...TROUBLE, state: 'merged' }, ['#12 merged Ctrl+b X cleans up']],
    [26, { checks: 'passed', review: 'approved', mergeable: 'ready' }, ['#12 ✓CI ✓rev ready']],
    [26, { state: 'draft', checks: 'pending', review: 'required', mergeable: 'ready' }, ['#12 draft ◌CI ◌rev']],
    [26, { ...TROUBLE, mergeable: 'conflicts' }, ['#12 ✗CI ✗rev ≡3', 'conflicts']],
    [26, { state: 'merged' }, ['#12 merged', 'Ctrl+b X cleans up']],
  ] as const)('of %i columns shows %j without colour', ([columns, pullRequest, lines]) => {
    expect(marksAt(columns, pullRequest)).toEqual(lines);
  });

  test.for([
    [URL, Array(3).fill(`\x1b]8;;${URL}\x1b\\`)],
    ['file:///etc/passwd', []],
    [`${URL}\x1b]0;title\x07`, []],
  ] as const)('links the number only to a web address: %j', ([url, links]) => {
    const { cells } = drawSidebar(following({ url }).state, { x: 0, y: 0, columns: 30, rows: 9 }, true).layers[0].grid;
    const attributes = [...cells].filter((_, at) => at % CELL === 3);
    expect(attributes.flatMap((each) => decorationIn(each)?.link ?? [])).toEqual(links);
  });
});

test('an address that is not on the web is neither opened nor copied', async () => {
  const desk = await opened(following({ url: 'file:///etc/passwd' }), 'O');
  expect([desk.state.message, desk.ui.clipboard.text]).toEqual([expect.stringContaining('no web address'), undefined]);
});

test('the key for fixing shows the failed logs, and Enter sends them', async () => {
  const checks = [{ name: 'test', url: null, log: HOSTILE, token: 'log', isSent: false }];
  const desk = following({ checks: 'failed' }, { failedChecks: () => ({ checks }), sendFeedback: () => ({}) });
  expect(await after(await opened(desk, 'F'))).toContain(MADE_PLAIN);
  await after(desk, ENTER);
  expect(desk.params.sendFeedback).toEqual({ session: 's1', tokens: ['log'] });
});

describe('cleaning up', () => {
  const done = { name: 's1', undo: 'entry', note: null };

  test('takes one key', async () => {
    const desk = await opened(following({ state: 'merged' }, { cleanUp: () => done }), 'X');
    expect([desk.params.cleanUp, desk.state.dialog]).toEqual([{ session: 's1', confirmed: false }, null]);
  });

  test('waits for the merge', async () => {
    const desk = await opened(following({ checks: 'failed' }), 'X');
    expect([desk.calls, desk.state.message]).toEqual([[], expect.stringContaining('not been merged: checks failed')]);
  });

  test('asks about work that was not merged', async () => {
    const refusal = new SpinneyError('has-work', 's1 has more work.', 'Look.', ['untracked: notes.txt']);
    const cleanUp = ({ confirmed }) => (confirmed ? done : Promise.reject(refusal));
    const desk = await opened(following({ state: 'merged' }, { cleanUp }), 'X');
    expect(inDialog(desk).join('\n')).toMatch(/Clean up s1\?.*notes\.txt.*go to the trash/s);
    await after(desk, 'y');
    expect(desk.params.cleanUp).toEqual({ session: 's1', confirmed: true });
  });
});

describe('the inbox', () => {
  async function inbox(feedback): Promise<Desk> {
    const need = {
      kind: feedback.threads ? 'review' : 'checks-failed',
      summary: 'News',
      since: '2020-01-01T10:00:00Z',
    };
    const offer = {
      question: null,
      choices: [{ key: '1', label: 'Send it' }],
      reply: null,
      note: null,
      canDismiss: true,
    };
    const item = { ...need, ...offer, token: 'item', parts: partsOfFeedback(feedback), threads: feedback.threads };
    const desk = following({}, { ...REVIEWING, inboxItem: () => item, answer: () => ({}), sendFeedback: () => ({}) });
    desk.change('s1', { need });
    await after(await opened(desk, 'I'));
    return desk;
  }
  const failing = (log: string) => ({ checks: [{ name: 'test', url: null, log }] });
  const LONG_LOG = times(40, (number) => `log ${number}.`);
  const sent = ({ params }: Desk) => params.answer ?? params.sendFeedback;

  test('one key sends a log that is all on the screen', async () => {
    const desk = await inbox(failing('expected 1 to be 2'));
    expect(desk.text).toContain('expected 1 to be 2');
    await after(desk, '1');
    expect(sent(desk)).toEqual({ session: 's1', token: 'item', choice: '1' });
  });

  test('a long log opens at its end, and is sent only when each line has been shown', async () => {
    const desk = await inbox(failing(LONG_LOG.join('\n')));
    expect(desk.text).toMatch(/log 40\..*Read on/s);
    let seen = (await after(desk, 'g')) + (await after(desk, 'G'));
    for (let presses = 0; presses < 9 && !sent(desk); presses++) seen += await after(desk, '1');
    expect([!!sent(desk), LONG_LOG.filter((line) => !seen.includes(line))]).toEqual([true, []]);
  });

  test('a key that is held down reads on, and does not send', async () => {
    const desk = await inbox(failing(LONG_LOG.join('\n')));
    desk.type(...'1'.repeat(20));
    expect(sent(desk)).toBeUndefined();
  });

  test('a thread has its place, its line and its replies', async () => {
    const { text } = await inbox({ threads: [thread('one', 2, saying('Why?', 'Because.'))] });
    expect(text).toMatch(/\[x\] ann on app\.txt:2\n +│ s1 line 2\n +Why\?\n +↪ me \(you\)\n +Because\./);
  });

  test('a thread that is left out is not sent, and need not be read', async () => {
    const desk = await inbox({ threads: [thread('one', 1), thread('two', 2, saying(LONG_LOG.join('\n')))] });
    expect(await after(desk, '>', '*')).toMatch(/▌\[ \] ann on app\.txt:2.*Send only the 1 chosen thread/s);
    await after(desk, '1');
    expect(sent(desk)).toEqual({ session: 's1', tokens: ['token-one'] });
  });

  test('a thread stays left out through a visit to the review', async () => {
    const desk = await inbox({ threads: [thread('one', 1), thread('two', 2)] });
    await after(desk, '*', 'v', ESC, '', '1');
    expect(sent(desk)).toEqual({ session: 's1', tokens: ['token-two'] });
  });

  test('with no thread chosen, nothing is sent', async () => {
    const desk = await inbox({ threads: [thread('one', 1), thread('two', 2)] });
    await after(desk, '#', '1');
    expect(sent(desk)).toBeUndefined();
  });

  test.for([
    ['log', failing(HOSTILE)],
    ['thread', { threads: [thread('one', 1, saying(HOSTILE))] }],
  ] as const)('nothing in a %s acts or hides', async ([, feedback]) => {
    expect((await inbox(feedback)).text).toContain(MADE_PLAIN);
  });
});

describe('the review', () => {
  async function review(threads, { columns = 100, rows = 40, diff = diffOf('s1', 5) } = {}): Promise<Desk> {
    const server = {
      ...REVIEWING,
      ...{ diff: () => diff, reviewThreads: () => ({ threads: [...threads] }), sendReview: () => null },
    };
    const desk = await opened(following({}, server, { columns, rows, createRoot: createInkRoot }), 'v');
    await after(desk);
    return desk;
  }
  const atCursor = ({ lines }: Desk) => lines.findLast((line) => line.startsWith('▌'));

  test('a thread stands under its line, with its author and replies', async () => {
    const { text } = await review([thread('one', 2, saying('Why?', 'Because.'))]);
    expect(text).toMatch(
      /line 2\n +║ \[ \] ann on app\.txt:2\n +║ +Why\?\n +║ +↪ me \(you\)\n +║ +Because\.\n.*line 3/,
    );
  });

  test('side by side, a thread on a removed line stands under the old side', async () => {
    const whole = diffOf('s1', 1);
    const file = { ...whole.files[0], status: 'modified', oldMode: '100644', patch: '@@ -1 +1 @@\n-was\n+is\n' };
    const old = thread('old', 1, { code: 'was', place: { path: 'app.txt', line: 1, side: 'old' } });
    const { lines } = await review([old, thread('new', 1, { code: 'is' })], {
      columns: 200,
      diff: { ...whole, files: [file] },
    });
    const columnOf = (text: string) => lines.find((line) => line.includes(text)).indexOf(text);
    expect([columnOf('About old') < columnOf('+ is'), columnOf('About new') > columnOf('+ is')]).toEqual([true, true]);
  });

  test.for([
    ['is outdated', thread('one', null), /━━ A app\.txt.*\n.*app\.txt · outdated\n.*│ s1 line gone\n.*About one/],
    ['has another line at its number', thread('one', 2, { code: 'other' }), /━━ A app\.txt.*\n.*ann.*\n.*│ other/],
    ['is about no file', thread('one', null, { file: null, code: null }), /whole pull request\n.*About one\n.*━━ A/],
  ] as const)('a thread that %s is still shown', async ([, unplaced, expected]) => {
    const desk = await review([unplaced]);
    expect(await after(desk, 'g')).toMatch(expected);
  });

  test('resolved threads show only when asked for', async () => {
    const desk = await review([thread('one', 1, { isResolved: true })]);
    expect([desk.text.includes('About one'), (await after(desk, 'R')).includes('About one')]).toEqual([false, true]);
  });

  test('> goes from thread to thread, past their replies', async () => {
    const desk = await review([thread('one', 1, saying('Why?', 'Because.')), thread('two', 4)]);
    await after(desk, '>', '>');
    expect(atCursor(desk)).toContain('app.txt:4');
  });

  test('the cursor stays on its thread when another arrives', async () => {
    const threads = [thread('two', 4)];
    const desk = await review(threads);
    await after(desk, '>');
    threads.unshift(thread('one', 1));
    desk.change('s1', { pullRequest: { ...OPEN, threads: 2 } });
    expect([(await after(desk)).includes('About one'), atCursor(desk)]).toEqual([
      true,
      expect.stringContaining('txt:4'),
    ]);
  });

  test('it reopens on the thread where it was left', async () => {
    const desk = await review([thread('one', 1), thread('two', 4)]);
    await after(desk, '>', '>', 'q');
    await after(await opened(desk, 'v'));
    expect(atCursor(desk)).toContain('app.txt:4');
  });

  test('a thread that has been sent from elsewhere is no longer chosen', async () => {
    const threads = [thread('one', 1)];
    const desk = await review(threads);
    await after(desk, '#', 'q');
    threads[0] = thread('one', 1, { isSent: true });
    expect(await after(await opened(desk, 'v'))).toContain('[ ] ann on app.txt:1 · sent');
  });

  test("the chosen threads go in one prompt with the user's comments", async () => {
    const chosen = thread('two', 4);
    const desk = await review([thread('one', 1), chosen]);
    expect(await after(desk, '>', '>', '*', 'c', 'Do as she says', ENTER, 's')).toContain(
      '1 comment and 1 thread to s1',
    );
    await after(desk, ENTER);
    const own =
      'I reviewed your changes and have 1 comment for you to address.\n\n1. On app.txt:4\n> +s1 line 4\nDo as she says';
    const text = `${own}\n\n${promptForFeedback({ threads: [chosen] })}`;
    expect(desk.params.sendReview).toEqual({ session: 's1', text, threads: ['token-two'] });
  });

  test('a long thread is sent only when each line of it has been shown', async () => {
    const words = times(50, (number) => `word ${number}.`);
    const desk = await review([thread('one', 1, saying(words.join('\n')))], { rows: 24 });
    let seen = (await after(desk, '>', 's')) + (await after(desk, 'G'));
    for (let presses = 0; presses < 9 && !desk.params.sendReview; presses++) {
      seen += desk.text;
      await after(desk, ENTER);
    }
    expect([!!desk.params.sendReview, words.filter((word) => !seen.includes(word))]).toEqual([true, []]);
  });

  test('nothing in a thread acts or hides', async () => {
    expect((await review([thread('one', 1, saying(HOSTILE))])).text).toContain(MADE_PLAIN);
  });

  test('of hundreds of threads, a key reads only those near the screen', async () => {
    const threads = times(500, (line) => thread(`${line}`, line));
    const desk = await review(threads, { diff: diffOf('s1', 500) });
    const touched = new Set();
    for (const each of threads) Object.defineProperty(each, 'isResolved', { get: () => !touched.add(each) });
    await after(desk, '>', 'j', ' ');
    expect(touched.size).toBeLessThan(60);
  });
});
