import { beforeEach, describe, expect, test, vi } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { fromSaved, toSaved } from '../../src/tui/app/saved-state.ts';
import { followReplies } from '../../src/tui/pages/inbox/replies.ts';
import type { Desk } from '../support/desk.ts';
import { diffOf, ENTER, ESC, opened, TAB, times, viewDesk } from '../support/views.ts';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  return () => vi.useRealTimers();
});

const PERMISSION = {
  ...{ kind: 'permission', question: 'Proceed?', reply: 'refusal', note: null, canDismiss: false },
  choices: [
    { key: '1', label: 'Yes' },
    { key: 'n', label: 'No' },
  ],
};
const command = (text: string) => ({ ...PERMISSION, summary: 'a command', parts: [{ kind: 'command', text }] });
const FINISHED = {
  ...{ kind: 'finished', summary: 'Done', parts: [{ kind: 'prose', text: 'All done.' }] },
  ...{ question: null, choices: [], reply: 'prompt', note: null, canDismiss: true },
};

/** The inbox, open on sessions s1, s2… with these items, which have waited longest first. */
async function inbox(given: object[], options = {}) {
  const items = new Map();
  const sent = [];
  let count = 0;
  const set = (session: string, item, minute = 30 + count) => {
    const need = item && { kind: item.kind, summary: item.summary, since: `2020-01-01T10:${minute}:00Z` };
    items.set(session, item && { ...item, ...need, token: `token${++count}` });
    desk.change(session, { need });
  };
  const take = (params) => {
    if (items.get(params.session)?.token !== params.token) throw new SpinneyError('changed', 'It has changed.', '');
    sent.push(params);
    set(params.session, null);
  };
  const methods = {
    ...{ inboxItem: ({ session }) => items.get(session), answer: take, dismiss: take },
    ...{
      diff: ({ session }) => diffOf(session, 3),
      comments: () => ({ comments: [] }),
      viewed: () => ({ viewed: [] }),
    },
  };
  const desk = viewDesk(given.length + 1, methods, options);
  for (const [at, item] of given.entries()) set(`s${at + 1}`, item);
  await opened(desk, 'I');
  await pause(desk);
  return { desk, set, sent, items };
}

/** As long as it takes to read what has come up. */
async function pause(desk: Desk, ms = 1000) {
  await desk.settle();
  await desk.settle();
  await vi.advanceTimersByTimeAsync(ms);
  await desk.settle();
}

test('lists what waits, the longest first, above the whole of the first', async () => {
  const { desk, set } = await inbox([FINISHED, command('npm test &&\nnpm publish')]);
  set('s2', command('npm test &&\nnpm publish'), 10);
  desk.type('k');
  await pause(desk);
  expect(desk.lines.slice(0, 10).map((line) => line.replace(/ +\d+d$| ─+$/, ''))).toEqual([
    ' Inbox  2 need you',
    '▌! s2  permission    a command',
    ' ◆ s1  finished      Done',
    '─ s2 · permission · claude',
    ' $ npm test &&',
    '   npm publish',
    '',
    ' Proceed?',
    ' 1 › Yes',
    ' n › No',
  ]);
});

test('opens on Tab too', async () => {
  expect((await opened(viewDesk(1), TAB)).lines[0]).toBe(' Inbox  Nothing needs you');
});

test('brings up the next item after an answer', async () => {
  const { desk, sent } = await inbox([command('first'), command('second')]);
  desk.type('1');
  await pause(desk);
  expect(sent).toEqual([{ session: 's1', token: 'token1', choice: '1' }]);
  expect(desk.text).toContain('$ second');
});

test('drops nothing that is only moved over', async () => {
  const { desk } = await inbox([FINISHED, FINISHED]);
  desk.type('j', 'k', TAB);
  await pause(desk);
  expect(new Set(desk.calls)).toEqual(new Set(['inboxItem']));
});

describe('a key answers nothing that the user has not seen', () => {
  test('when it is pressed twice', async () => {
    const { desk, sent } = await inbox([command('first'), command('second')]);
    desk.type('1', '1');
    await pause(desk, 150);
    desk.type('1');
    await pause(desk);
    expect(sent).toHaveLength(1);
  });

  test('when it is held down', async () => {
    const { desk, sent } = await inbox([FINISHED, FINISHED, FINISHED]);
    for (const ms of [660, ...times(60, () => 30)]) {
      desk.type('d');
      await pause(desk, ms);
    }
    expect(sent).toHaveLength(1);
  });

  test('when the item has just been answered elsewhere', async () => {
    const { desk, set, sent } = await inbox([command('first'), command('second')]);
    set('s1', null);
    await pause(desk, 1500);
    desk.type('1');
    await pause(desk);
    expect([sent, desk.state.message]).toEqual([[], expect.stringContaining('too soon')]);
  });

  test('when an older item has come into the list', async () => {
    const { desk, set, sent } = await inbox([command('first')]);
    set('s2', command('older'), 10);
    await pause(desk, 0);
    desk.type('1');
    await pause(desk);
    expect(sent).toMatchObject([{ session: 's1' }]);
  });

  test('when it is part of a word', async () => {
    const { desk, sent } = await inbox([command('first')]);
    desk.type('one 1');
    await pause(desk);
    expect(sent).toEqual([]);
  });
});

describe('a reply', () => {
  test('that was begun just as another item came up goes nowhere, and none of its letters acts', async () => {
    const { desk, set, sent } = await inbox([FINISHED, FINISHED]);
    set('s1', null);
    await pause(desk, 100);
    desk.type('r', 'quick, merge it', ENTER);
    await pause(desk);
    expect([sent, desk.typed, desk.lines[0]]).toEqual([[], {}, ' Inbox  1 needs you']);
  });

  test('goes with the token of its item', async () => {
    const { desk, sent } = await inbox([command('first')]);
    desk.type('r', 'use 1 less', ENTER);
    await pause(desk);
    expect([sent, desk.state.replies]).toEqual([[{ session: 's1', token: 'token1', text: 'use 1 less' }], {}]);
  });

  test('is kept, and not sent, when another dialog has come up while it was typed', async () => {
    const { desk, set, sent } = await inbox([command('first')]);
    desk.type('r', 'not that');
    set('s1', command('second'));
    await pause(desk);
    expect(desk.text).toContain('has moved on');
    desk.type(ENTER);
    await pause(desk);
    desk.type('r');
    expect([sent, desk.text]).toEqual([[], expect.stringMatching(/\$ second.*› not that/s)]);
  });

  test('whose item has gone joins the prompts that were turned away', async () => {
    const { desk, set } = await inbox([FINISHED]);
    desk.type('r', 'one more thing');
    set('s1', null);
    desk.type(ENTER);
    await pause(desk);
    expect(desk.state.unsent.refused).toBe('one more thing');
  });

  test('whose item goes after the inbox has closed joins them too', async () => {
    const { desk, set } = await inbox([FINISHED]);
    followReplies(desk.ui);
    desk.type('r', 'one more thing', ESC, ESC);
    set('s1', null);
    desk.ui.client.emit('sessions', desk.state);
    expect(desk.state.unsent.refused).toBe('one more thing');
  });

  test('outlasts a detach', async () => {
    const { desk } = await inbox([FINISHED]);
    desk.type('r', 'half a thou');
    expect(fromSaved(toSaved(desk.state)).replies).toEqual({ s1: 'half a thou' });
  });
});

describe('the whole request', () => {
  test('says how much is out of sight, and scrolls to its end', async () => {
    const { desk } = await inbox([command(times(60, (number) => `step ${number}`).join('\n'))]);
    expect(desk.text).toMatch(/step 14\n ↓ 46 more lines/);
    desk.type('G');
    expect(desk.text).toMatch(/↑ 46 more lines.*\n {3}step 47\n[^↓]*step 60\n\n Proceed/);
  });

  test('tells a line that wraps from one that ends', async () => {
    const { desk } = await inbox([command(`${'x'.repeat(76)}rest\nnext`)]);
    expect(desk.text).toContain('x\n ↪ rest\n   next');
  });

  test('shows control characters and those without a shape', async () => {
    const { desk } = await inbox([command('ls\r\x1b[2K\u202erm\u200dx')]);
    expect(desk.text).toContain('$ ls␍␛[2K\ufffdrm\ufffdx');
  });

  test('has every character of a long line in a diff', async () => {
    const patch = `@@ -1,1 +1,1 @@\n-old\n+${'x'.repeat(3000)}END\n`;
    const parts = [{ kind: 'edit', path: 'app.txt', oldPath: null, status: 'modified', patch }];
    const { desk } = await inbox([{ ...command(''), parts }]);
    expect(desk.text).toMatch(/M app.txt ━+ \+1 −1/);
    desk.type('G');
    expect(desk.text).toContain('xEND');
  });
});

describe('the inbox comes back', () => {
  test('after a review, on the same item', async () => {
    const { desk } = await inbox([command('first'), FINISHED]);
    desk.type('j', 'v');
    await pause(desk);
    expect(desk.text).toContain('s2 line 1');
    desk.type('q');
    await pause(desk);
    expect(desk.text).toContain('All done.');
  });

  test.for(['y', 'n'])('after %s to a merge', async (key) => {
    const { desk } = await inbox([FINISHED]);
    desk.type('m');
    await pause(desk);
    expect(desk.text).toContain('Merge s1 into main?');
    desk.type(key);
    await pause(desk);
    expect([desk.lines[0], desk.calls.includes('mergeAll')]).toEqual([' Inbox  1 needs you', key === 'y']);
  });

  test('not after an action that leads elsewhere', async () => {
    const { desk } = await inbox([FINISHED]);
    desk.type('v');
    await pause(desk);
    desk.press('2');
    await pause(desk);
    expect(desk.state).toMatchObject({ dialog: null, focus: 's2', isInInbox: false });
  });
});

test('Enter goes to the pane', async () => {
  const { desk } = await inbox([FINISHED, command('second')]);
  desk.type('j', ENTER);
  await pause(desk);
  expect([desk.state.dialog, desk.state.focus, desk.typed]).toEqual([null, 's2', {}]);
});

test('an offline session is listed, and is not asked', async () => {
  const { desk } = await inbox([FINISHED, FINISHED]);
  desk.change('s2', { offline: true });
  desk.type('j');
  await pause(desk);
  expect([desk.text, desk.params.inboxItem]).toEqual([expect.stringContaining('It is offline'), { session: 's1' }]);
});

test('what the user has missed is told until they have left the inbox', async () => {
  const desk = viewDesk(1);
  const happenings = [
    { name: 'fix', projectName: 'api', kind: 'landed', summary: '2 files in main', time: '2020-03-04T10:05:00' },
  ];
  desk.ui.update({ missed: { since: 0, happenings } });
  expect((await opened(desk, 'I')).text).toMatch(/Mar 04 10:05 +✓ api\/fix +landed +2 files in main/);
  desk.type(ESC);
  expect(desk.state.missed).toBeNull();
});

test.for([
  [40, 10],
  [120, 35],
])('shows its choices and a way out at %ix%i', async ([columns, rows]) => {
  const { desk } = await inbox([command(times(60, String).join('\n')), FINISHED], { columns, rows });
  expect(desk.text).toMatch(/more lines.*1 › Yes.*n › No.*Esc close/s);
});
