import { describe, expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { withSize } from '../../src/tui/app/state.ts';
import { createInkRoot } from '../../src/tui/ink/ink-root.ts';
import type { Desk } from '../support/desk.ts';
import { DOWN, ENTER, ESC, inDialog, opened, RIGHT, TAB, times, viewDesk } from '../support/views.ts';

const refusal = (code: string, details?: string[]) => () =>
  Promise.reject(new SpinneyError(code, 'It was refused.', 'Try another.', details));
const NO_WORK = { commits: [], edited: [], untracked: [], ignored: [], other: [] };
const WORK = { ...NO_WORK, edited: ['deep/'.repeat(20)], untracked: ['a', 'b', 'c'] };
const MERGED = { id: 'm', name: 'old', cause: 'merge', time: 0, summary: '1 file', merge: { target: 'main' } };

const SERVER = {
  agents: () => ({ agents: ['claude', 'shell'] }),
  comments: () => ({ comments: [] }),
  history: () => ({ entries: [MERGED] }),
  inspect: () => ({ work: WORK, isLast: true }),
  mergeDefaults: () => ({
    strategy: 'merge',
    checkCommand: 'npm test',
    large: [],
    messages: { uncommitted: 'Fix s1', squash: 'Fix s1' },
  }),
  startPoints: () => ({ refs: [{ name: 'v1', subject: 'First' }] }),
};

const dialog = (key: string, methods = {}, options = {}): Promise<Desk> =>
  opened(viewDesk(3, { ...SERVER, ...methods }, options), key);

const beforeCursor = ({ cursor: [x, y], lines }: Desk): string => lines[y].slice(0, x);

describe.for([...'nNi,:wuxqmSP'])('the dialog of %s', (key) => {
  test("looks the same on our own root as by Ink's render", async () => {
    const [ours, inks] = [await dialog(key, {}, { createRoot: createInkRoot }), await dialog(key)];
    expect([ours.lines, ours.cursor]).toEqual([inks.lines, inks.cursor]);
  });

  test('closes on Esc, and does nothing', async () => {
    const desk = await dialog(key);
    const calls = [...desk.calls];
    desk.type(ESC);
    expect([desk.state.dialog, desk.calls, desk.typed]).toEqual([null, calls, {}]);
  });

  test('outlasts a terminal that is too small for it', async () => {
    const desk = await dialog(key);
    const shown = inDialog(desk);
    desk.ui.update(withSize({ columns: 3, rows: 2 }));
    await desk.settle();
    desk.ui.update(withSize({ columns: 80, rows: 24 }));
    expect(inDialog(desk)).toEqual(shown);
  });
});

test.for([...'nNi,w'])('a run of characters in the dialog of %s costs one render', async (key) => {
  let renders = 0;
  const createRoot = (onCommit) =>
    createInkRoot(() => {
      renders++;
      onCommit();
    });
  const desk = await dialog(key, {}, { createRoot });
  renders = 0;
  desk.type('one run of text');
  expect(renders).toBeLessThanOrEqual(1);
  expect(desk.text).toContain('one run of text');
});

describe('discard', () => {
  test('lists what is at stake', async () => {
    expect(inDialog(await dialog('x', {}, { columns: 50, rows: 17 }))).toEqual([
      'Discard s1?',
      '',
      '1 edited file',
      `  ${'deep/'.repeat(8)}dee…`,
      '3 untracked files',
      '  a',
      '  … and 2 more',
      '',
      'It is still running, and will be stopped.',
      'These go to the trash, and Ctrl+b u brings',
      'them back.',
      '',
      'y discard  n cancel',
    ]);
  });

  test('with little room, counts it', async () => {
    expect(inDialog(await dialog('x', {}, { columns: 50, rows: 10 }))).toEqual([
      'Discard s1?',
      '1 edited file, 3 untracked files',
      'It is still running, and will be stopped.',
      'These go to the trash, and Ctrl+b u brings',
      'them back.',
      'y discard  n cancel',
    ]);
  });

  test.for([
    [true, WORK],
    [false, NO_WORK],
  ])('a yes is confirmed (%s) only for work that was shown', async ([confirmed, work]) => {
    const desk = await dialog('x', { inspect: () => ({ work, isLast: true }) });
    desk.type('y');
    expect(desk.params.discard).toEqual({ session: 's1', confirmed });
  });

  test('a paste is no answer', async () => {
    const desk = await dialog('x');
    desk.type('\x1b[200~y\x1b[201~');
    expect(inDialog(desk)[0]).toBe('Discard s1?');
  });
});

describe('merge', () => {
  test('warns at once about an agent that is still working', () => {
    const desk = viewDesk(1);
    desk.change('s1', { state: 'working' });
    desk.press('m');
    expect(desk.text).toMatch(/s1 is still working.*Looking…/s);
  });

  test('lists the marked in the order marked, each worktree once, with the forecast', () => {
    const desk = viewDesk(4);
    desk.change('s1', { conflictsWith: ['s2'] });
    desk.change('s2', { conflictsWith: ['s1'] });
    desk.change('s3', { path: 's2' });
    desk.change('s4', { isolated: false });
    desk.ui.update({ marked: ['s2', 's4', 's1', 's3'] });
    desk.press('m');
    expect(inDialog(desk).slice(0, 5)).toEqual([
      'Merge 2 sessions into main?',
      '',
      '› s2  ↑1',
      '  s1  ↑1  would conflict with s2',
      '',
    ]);
  });

  test('options and a message typed in one go all count', async () => {
    const desk = await dialog('m');
    desk.type(`ke, properly${ENTER}scy`);
    const options = { keep: true, strategy: 'squash', noCheck: true, messages: { s1: 'Fix s1, properly' } };
    expect(desk.params.mergeAll).toEqual({ sessions: ['s1'], ...options });
  });
});

test('sync can leave a conflict to the user', async () => {
  const desk = await dialog('S');
  desk.type('a');
  expect(inDialog(desk)).toContain('a on a conflict  leave it to me');
  desk.type('y');
  expect(desk.params.sync).toEqual({ session: 's1', ask: false });
});

test('push commits no work that turned up after it opened', async () => {
  const desk = await dialog('P');
  desk.change('s1', { dirty: true });
  desk.type('py');
  expect(desk.params.push).toEqual({ session: 's1', pr: true, withBase: false, commit: false });
});

test('undoing a merge whose target has moved offers to revert it', async () => {
  const desk = await dialog('u', { undo: refusal('target-moved') });
  desk.type(ENTER, 'y');
  await desk.settle();
  expect(inDialog(desk)[0]).toBe('Revert old instead?');
});

test('a name that is refused stays in the field, with the reason until it is edited', async () => {
  const desk = await dialog(',', { rename: refusal('name-taken') });
  desk.type('x', ENTER);
  await desk.settle();
  expect(desk.text).toMatch(/› s1x.*It was refused\./s);
  desk.type('y');
  expect(desk.text).not.toContain('It was refused.');
});

test('a long prompt scrolls in its field, and is sent whole', async () => {
  const desk = await dialog('i');
  const text = times(30, (number) => `line ${number}`).join('\n');
  desk.type(`\x1b[200~${text}\x1b[201~`, '!');
  expect(desk.text).toMatch(/› line 19 +↑/);
  desk.type(ENTER);
  expect(desk.params.prompt).toEqual({ session: 's1', text: `${text}!` });
});

describe('a list', () => {
  test('the arrows choose', async () => {
    const desk = await dialog('w');
    desk.type(DOWN, DOWN, DOWN, ENTER);
    expect(desk.state.focus).toBe('s3');
  });

  test('Enter does nothing while nothing matches', async () => {
    const desk = await dialog('w');
    desk.type('zzz', ENTER);
    expect(inDialog(desk)).toContain('  Nothing matches.');
  });

  test('a start point can be one that is not listed', async () => {
    const desk = await dialog('N');
    desk.type('abc123', ENTER);
    expect(inDialog(desk)[0]).toBe('New session from abc123');
  });
});

describe('the new-session form', () => {
  test('the cursor is where the next letter will go', async () => {
    const desk = await dialog('n');
    desk.type('Fix');
    expect(beforeCursor(desk)).toMatch(/Prompt +Fix$/);
    desk.type(TAB, TAB, 'amber\x1b[D\x1b[D');
    expect(beforeCursor(desk)).toMatch(/Name +amb$/);
  });

  test('keys typed in one go reach their rows', async () => {
    const desk = await dialog('n');
    desk.type(`Fix it${TAB}${RIGHT}${TAB}fix${ENTER}`);
    expect(desk.params.new).toMatchObject({ prompt: 'Fix it', agent: 'shell', name: 'fix' });
  });

  test("another host's agents are asked for", async () => {
    const desk = viewDesk(1, SERVER);
    desk.ui.update({ hosts: [{ name: 'box', state: 'online' }] });
    await opened(desk, 'n');
    expect(desk.text).toContain('‹ claude ›  1 of 2');
    desk.methods = { agents: () => ({ agents: ['codex'] }) };
    desk.type('\x1b[Zb');
    await desk.settle();
    expect(inDialog(desk)).toContain('  Agent    codex');
  });

  test('a name that is taken brings the form back at that row', async () => {
    const desk = await dialog('n', { new: refusal('name-taken') });
    desk.type('Fix it', ENTER);
    await desk.settle();
    expect(desk.text).toMatch(/Fix it.*› Name.*It was refused\./s);
  });

  test('a start that fails late does not replace the next prompt', async () => {
    const desk = await dialog('n', { new: refusal('internal') });
    desk.type('First', ENTER, ESC);
    desk.press('n');
    desk.type('Second');
    await desk.settle();
    desk.type(ESC);
    desk.press('n');
    expect(desk.text).toMatch(/Prompt +Second/);
  });

  describe('a prompt whose start fails', () => {
    /** "First" has been sent and the user has moved on. It fails at the next `settle`. */
    async function afterFirst(): Promise<Desk> {
      const desk = await dialog('n', { new: refusal('internal') });
      desk.type('First', ENTER, ESC);
      desk.press('n');
      return desk;
    }
    const sendAndReopen = (desk: Desk): void => {
      desk.methods = SERVER;
      desk.press('n');
      desk.type(ENTER, ESC);
      desk.press('n');
    };

    test.for([
      ['is being written', 'Second', ''],
      ['is begun afterwards', '', 'Second'],
      ['has been put aside', `Second${ESC}`, ''],
      ['fails too', `Second${ENTER}${ESC}`, ''],
    ])('is kept beside another that %s', async ([, before, after]) => {
      const desk = await afterFirst();
      desk.type(before);
      await desk.settle();
      desk.type(after);
      sendAndReopen(desk);
      expect([desk.params.new.prompt, /Prompt +(\w+)/.exec(desk.text)[1]].sort()).toEqual(['First', 'Second']);
    });

    test('comes before an empty form', async () => {
      const desk = await afterFirst();
      await desk.settle();
      desk.press('n');
      expect(desk.text).toMatch(/Prompt +First/);
    });

    test('is saved for after a detach, with the one that is being written', async () => {
      const desk = await afterFirst();
      await desk.settle();
      desk.type('Second');
      expect(desk.state.unsent.first).toBe('Second\n\nFirst');
    });
  });

  test('what would run is shown, and a yes trusts just that', async () => {
    const desk = await dialog('n', { new: refusal('untrusted', ['setup: make']) });
    desk.type(ENTER);
    await desk.settle();
    expect(inDialog(desk)).toContain('setup: make');
    desk.type('y');
    expect(desk.params.trust).toEqual({ shown: ['setup: make'] });
  });
});

describe('an error', () => {
  const error = { code: 'conflict', message: 'It conflicts.', details: ['a', 'b', 'c', 'd'], hint: 'Resolve it.' };

  test('gives its cause, as many files as fit, and the next step', () => {
    const desk = viewDesk(1, {}, { rows: 14 });
    desk.ui.showError(error);
    expect(inDialog(desk).slice(2, -2)).toEqual(['It conflicts.', '  a', '  b', '  … and 2 more', 'Resolve it.']);
  });

  test('comes back after a dialog that took its place', async () => {
    const desk = viewDesk(1, SERVER);
    desk.press('u');
    desk.ui.showError(error);
    expect(inDialog(desk)[0]).toBe('Conflict');
    await desk.settle();
    desk.type(ESC);
    expect(inDialog(desk)[0]).toBe('Conflict');
  });
});
