import { describe, expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { createInkRoot } from '../../src/tui/ink/ink-root.ts';
import type { Desk } from '../support/desk.ts';
import { diffOf, ENTER, opened, viewDesk } from '../support/views.ts';

const FIRST_HUNK = '@@ -1,4 +1,4 @@\n start\n-old one\n-old two\n+new one\n+new two\n end\n';
const SECOND_HUNK = '@@ -50,2 +50,2 @@\n middle\n-was last\n+is last\n';
const SENT_AT = '2026-01-01T10:00:00Z';

const refuse = () => Promise.reject(new SpinneyError('internal', 'It broke.', 'Try again.'));

function edited(path: string, patch = FIRST_HUNK + SECOND_HUNK, version = 'a..b') {
  return { ...diffOf('s1', 1).files[0], path, status: 'modified', oldMode: '100644', patch, version };
}

const diffWith = (...files) => ({ ...diffOf('s1', 1), files });
const turnOf = (number: number) => ({ ...diffOf('s1', 1), turn: { number, prompt: `Do step ${number}` } });

async function review(methods = {}, columns = 100): Promise<Desk> {
  let viewed = [];
  const server = {
    comments: () => ({ comments: [] }),
    diff: ({ turn }) => (turn ? turnOf(turn) : diffWith(edited('a.txt'), edited('b.txt'), edited('c.txt'))),
    checkpoints: () => ({
      name: 's1',
      checkpoints: [0, 1, 2, null, 3].map((turn) => ({ turn, dropped: turn === 2 })),
      working: null,
    }),
    viewed: ({ mark }) => {
      if (mark) viewed = [...viewed.filter(({ path }) => path !== mark.path), ...(mark.isViewed ? [mark] : [])];
      return { viewed };
    },
    revert: () => ({ undo: 'entry' }),
  };
  return opened(viewDesk(1, { ...server, ...methods }, { columns, rows: 40, createRoot: createInkRoot }), 'v');
}

/** Each part is typed once the server has answered for the one before. */
async function after(desk: Desk, ...parts: string[]): Promise<string> {
  for (const part of parts) {
    desk.type(part);
    await desk.settle();
  }
  return desk.text;
}

function placeOf({ lines }: Desk, text: string): [x: number, y: number] {
  const y = lines.findIndex((line) => line.includes(text));
  return [lines[y].indexOf(text), y];
}

describe('side by side', () => {
  const BESIDE = /2 - old one +│ +2 \+ new one/;
  const saved = (desk: Desk) => desk.params.comments.save[0];

  test.for([
    [199, false],
    [200, true],
  ] as const)('at %i columns it is the default: %s', async ([columns, isDefault]) => {
    expect(BESIDE.test((await review({}, columns)).text)).toBe(isDefault);
  });

  test('| turns it on, with the cursor on the same line', async () => {
    const desk = await review();
    expect(await after(desk, '/old two', ENTER, '|')).toMatch(/▌ +3 - old two +│ +3 \+ new two/);
    expect(await after(desk, '|')).toMatch(/▌ +3 +- old two\n/);
  });

  test('it is refused where it could not be read', async () => {
    expect(await after(await review({}, 60), '|')).toContain('Two sides need a terminal of 70 columns.');
  });

  test.for([
    ['the new side', 'jjjcWhy', { line: 2, quote: ['+new one'] }],
    ['the old side, after h', 'jjjhcWhy', { line: 2, quote: ['-old one'] }],
    ['the side of a match', `/old two${ENTER}cWhy`, { line: 3, quote: ['-old two'] }],
    ['a selection down one side', 'jjjvjjcWhy', { line: 2, quote: ['+new one', '+new two', ' end'] }],
    ['both sides of what a selection holds', 'jjvjcWhy', { quote: [' start', '-old one', '-old two', '+new one'] }],
  ] as const)('a comment is on %s', async ([, keys, comment]) => {
    const desk = await review({}, 200);
    desk.type(keys);
    expect(saved(desk)).toMatchObject(comment);
  });

  test('a comment stands under its line', async () => {
    const desk = await review({}, 200);
    expect(await after(desk, 'jjjcWhy', ENTER)).toMatch(/new one\n.*│ +┃ Why\n.*new two/);
  });

  test('a click chooses a line and its side', async () => {
    const desk = await review({}, 200);
    desk.click(...placeOf(desk, 'old two'));
    desk.type('cWhy');
    expect(saved(desk).quote).toEqual(['-old two']);
  });

  test('a drag selects', async () => {
    const desk = await review({}, 200);
    const [x, y] = placeOf(desk, 'new one').map((at) => at + 1);
    desk.type(`\x1b[<0;${x};${y}M`, `\x1b[<32;${x};${y + 1}M`, `\x1b[<0;${x};${y + 1}m`, 'cWhy');
    expect(saved(desk).quote).toEqual(['+new one', '+new two']);
  });

  test('a search finds the end of a line that is too long to show', async () => {
    const desk = await review({ diff: () => diffWith(edited('a', `@@ -1 +1 @@\n-${'x'.repeat(9000)}far\n+y\n`)) }, 200);
    expect(desk.text).not.toContain('xfar');
    expect(await after(desk, '/far', ENTER)).toMatch(/xfar +│ +1 \+ y/);
  });
});

test('lines that were on the screen are wrapped afresh when it narrows', async () => {
  const desk = await review({ diff: () => diffWith(edited('a', `@@ -1 +1 @@\n+${'x'.repeat(70)}end\n`)) });
  expect(desk.text).not.toContain('↪');
  desk.ui.update({ size: { columns: 60, rows: 40 } });
  expect(desk.text).toMatch(/↪ \+ x+end/);
});

test('a click on a file in the list goes to it', async () => {
  const desk = await review();
  desk.click(...placeOf(desk, 'c.txt'));
  expect(desk.text).toContain('▌━━ M c.txt');
});

describe('viewed files', () => {
  test('V marks a file, and goes to the next that is not viewed', async () => {
    const text = await after(await review(), ']V', 'V');
    expect(text).toMatch(/2 viewed.*▌M a.txt.* ✓ b.txt.* ✓ c.txt/s);
  });

  test('a viewed file is folded', async () => {
    expect(await after(await review(), 'V', 'g')).toMatch(/a.txt ━+ ✓ viewed .*\n ━━ M b.txt/);
  });

  test('a search that finds nothing says that folded files were left out', async () => {
    expect(await after(await review(), 'VVV', '/new one')).toContain('no match outside folds');
  });

  test('V on a viewed file opens it again', async () => {
    expect(await after(await review(), 'V', 'gV')).toMatch(/▌━━ M a.txt ━+ \+1 ━━\n +@@/);
  });

  test('a file that changes opens again, though it was folded by hand too', async () => {
    const desk = await review();
    await after(desk, 'V', 'gzz');
    desk.methods.diff = () => diffWith(edited('a.txt', SECOND_HUNK, 'a..c'));
    expect(await after(desk, 'r')).toMatch(/M a.txt ━+ \+1 ━━\n +@@/);
  });

  test('a mark that cannot be saved is taken back', async () => {
    const desk = await review();
    desk.methods.viewed = refuse;
    const text = await after(desk, 'V');
    expect(text).toContain('The mark on a.txt was not saved. It broke.');
    expect(text).not.toContain('✓');
  });
});

describe('turns', () => {
  const titleAfter = async (desk: Desk, ...parts: string[]) => (await after(desk, ...parts)).split('\n')[0];

  test('t shows the last, with its prompt', async () => {
    expect(await titleAfter(await review(), 't')).toBe(' Review  s1 · turn 3 of 3 · 1 file +1 · Do step 3');
  });

  test('( and ) pass over those that a rewind dropped', async () => {
    const desk = await review();
    expect(await titleAfter(desk, 't', '(')).toContain('turn 1 of 3');
    expect(await titleAfter(desk, ')')).toContain('turn 3 of 3');
  });

  test('the first has none before it', async () => {
    expect(await after(await review(), '(', '(', '(')).toMatch(/turn 1 of 3.*There is no earlier turn/s);
  });

  test('one that is under way says so', async () => {
    const checkpoints = () => ({ checkpoints: [], working: { turn: 1 } });
    expect(await titleAfter(await review({ checkpoints }), 't')).toContain('turn 1, under way');
  });

  test('a session without any says so', async () => {
    const checkpoints = () => ({ name: 's1', checkpoints: [{ turn: 0 }], working: null });
    expect(await after(await review({ checkpoints }), 't')).toContain('s1 has no turns yet.');
  });

  test('one that cannot be read leaves the last range in place', async () => {
    const desk = await review();
    const { diff } = desk.methods;
    desk.methods.diff = (params) => (params.turn ? refuse() : diff(params));
    expect(await after(desk, 't')).toMatch(/s1 → main · 3 files.*It broke/s);
    await after(desk, 'r');
    expect(desk.params.diff.turn).toBeUndefined();
  });

  test('a merge from one warns that more lands', async () => {
    expect(await after(await review(), 't', 'm')).toContain('All of its work lands');
  });

  test('a no to that comes back to the same turn', async () => {
    expect(await titleAfter(await review(), 't', '(', 'm', '\x1b')).toContain('turn 1 of 3');
  });
});

describe('after comments were sent', () => {
  const since = (...files) => ({
    diff: ({ sinceReview }) =>
      sinceReview ? { ...diffWith(...files), reviewedAt: SENT_AT } : diffWith(edited('a.txt'), edited('b.txt')),
  });

  test('it opens on what has changed since, and says so', async () => {
    const { text } = await review(since(edited('b.txt')));
    expect(text).toMatch(/s1 · since your comments · 1 file.*Only what changed since you sent comments/s);
  });

  test('a shows everything', async () => {
    expect(await after(await review(since(edited('b.txt'))), 'a')).toContain('s1 → main · 2 files');
  });

  test('it opens on everything if nothing has changed', async () => {
    expect((await review(since())).text).toContain('s1 → main · 2 files');
  });

  test('w says if nothing has changed', async () => {
    expect(await after(await review(since()), 'w')).toContain('s1 has changed nothing since you sent your comments.');
  });
});

test('w says if no comments were sent', async () => {
  expect(await after(await review(), 'w')).toContain('You have sent no comments yet');
});

describe('reverting', () => {
  test.for([
    ['X in a hunk', `/is last${ENTER}X`, { hunks: SECOND_HUNK }],
    ['X in a hunk, side by side', '|jjjX', { hunks: FIRST_HUNK }],
    ["X on a file's name", 'X', { version: 'a..b' }],
    ['Ctrl+x', 'jjj\x18', { version: 'a..b' }],
  ] as const)('%s', async ([, keys, part]) => {
    const desk = await review();
    await after(desk, keys);
    expect(desk.params.revert).toEqual({ session: 's1', context: 3, path: 'a.txt', ...part });
  });

  test('it is of the range that is shown, and not of one that is on its way', async () => {
    const desk = await review();
    await after(desk, 't');
    desk.methods.diff = () => new Promise(() => {});
    await after(desk, '(', 'X');
    expect(desk.params.revert.turn).toBe(3);
  });

  test('a key that is held down reverts once', async () => {
    const desk = await review();
    await after(desk, 'XXX');
    expect(desk.calls.filter((method) => method === 'revert')).toHaveLength(1);
  });

  test('a selection is not taken for its hunk', async () => {
    const desk = await review();
    expect(await after(desk, 'jjvjX')).toContain('Only a whole hunk can be reverted.');
    expect(desk.calls).not.toContain('revert');
  });

  test('the cursor goes to the file that follows a reverted one', async () => {
    const desk = await review();
    desk.methods.diff = () => diffWith(edited('a.txt'), edited('c.txt'));
    expect(await after(desk, ']jj\x18')).toMatch(/▌━━ M c.txt.*Reverted b.txt. u brings it back./s);
  });

  test('a refusal is told', async () => {
    expect(await after(await review({ revert: refuse }), 'X')).toContain('It broke. Try again.');
  });

  test('a file that has changed meanwhile is shown as it is now', async () => {
    const desk = await review({ revert: () => Promise.reject(new SpinneyError('stale', 'It has changed.', 'Look.')) });
    desk.methods.diff = () => diffOf('newer', 1);
    expect(await after(desk, 'X')).toMatch(/newer line 1.*It has changed./s);
  });

  test('u takes back reverts and deletions, the latest first', async () => {
    const desk = await review({ undo: () => ({}) });
    await after(desk, 'X', 'cKeep', ENTER, 'd');
    expect(await after(desk, 'u')).toContain('┃ Keep');
    expect(desk.calls).not.toContain('undo');
    await after(desk, 'u');
    expect(desk.params.undo).toEqual({ id: 'entry', merge: 'leave' });
  });
});
