import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { DECLINE } from '../../src/os/askpass.ts';
import { followPrompts } from '../../src/tui/pages/passphrase.tsx';
import { followHosts } from '../../src/tui/pages/ssh-question.tsx';
import { PREFIX } from '../support/desk.ts';
import { ENTER, ESC, viewDesk } from '../support/views.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

describe("ssh's question", () => {
  async function asked({ isAwaited }: { isAwaited: boolean }) {
    const desk = viewDesk(1);
    const answers: (string | undefined)[] = [];
    const gone = new AbortController();
    followHosts(desk.ui);
    desk.ui.client.emit('hostQuestion', {
      ...{ host: 'box', text: 'Password:', isSecret: true, signal: gone.signal },
      awaitedSince: isAwaited ? performance.now() : undefined,
      typedAt: () => Number.NEGATIVE_INFINITY,
      answer: (text) => answers.push(text),
    });
    await desk.settle();
    return { desk, answers, gone };
  }

  test('a password shows as dots, and goes only to ssh', async () => {
    const { desk, answers } = await asked({ isAwaited: true });
    desk.type('sesame');
    expect(desk.text).toContain(' Password:\n\n > ••••••\n');
    desk.type(ENTER);
    expect([answers[0], desk.typed]).toEqual(['sesame', {}]);
  });

  test('one that comes out of the blue lets a key through to the pane', async () => {
    const { desk, answers } = await asked({ isAwaited: false });
    expect(desk.text).toContain('box needs you to log in.');
    desk.type('ls');
    expect([answers, desk.typed]).toEqual([[undefined], { s1: 'ls' }]);
  });

  test('it is declined when something else opens', async () => {
    const { desk, answers } = await asked({ isAwaited: true });
    desk.press('?');
    expect(answers).toEqual([undefined]);
  });

  test('one that was never taken up goes when ssh no longer waits', async () => {
    const { desk, gone } = await asked({ isAwaited: false });
    gone.abort();
    expect(desk.state.dialog).toBeNull();
  });

  test('it stays for the rest of a password whose question has gone', async () => {
    const { desk, gone } = await asked({ isAwaited: true });
    desk.type('open ');
    await desk.settle();
    gone.abort();
    vi.advanceTimersByTime(5000);
    desk.type('sesame', ENTER);
    expect([desk.state.dialog, desk.typed]).toEqual([null, {}]);
  });

  test('a password that comes too late reaches no pane', async () => {
    const { desk, gone } = await asked({ isAwaited: true });
    gone.abort();
    vi.advanceTimersByTime(5000);
    desk.type('sesame');
    expect(desk.typed).toEqual({});
  });
});

describe('a passphrase prompt', () => {
  function prompted(desk = viewDesk(1)) {
    followPrompts(desk.ui, desk.keyboard);
    const frame = { size: [80, 21], spans: [[0, 0, [['Passphrase: ', 0, 0, 0]]]], cursor: [12, 0, 0] };
    desk.ui.client.emit('prompt', { id: 'p', frame });
    vi.advanceTimersByTime(1000);
    return { desk, end: () => desk.ui.client.emit('promptEnd', { id: 'p' }) };
  }

  test("shows the program's terminal and its cursor", () => {
    const { desk } = prompted();
    expect([desk.lines[1], desk.cursor]).toEqual(['Passphrase:', [12, 1, 0]]);
  });

  test.for([
    [PREFIX, PREFIX],
    [ESC, DECLINE],
  ])('sends %j as %j', ([key, sent]) => {
    const { desk } = prompted();
    desk.type(key);
    expect(desk.params.promptInput).toEqual({ id: 'p', key: sent });
  });

  test('stays for the rest of a passphrase whose question has gone', () => {
    const { desk, end } = prompted();
    desk.type('open ');
    end();
    expect(desk.text).toContain('What you type here goes nowhere.');
    desk.type('sesame', ENTER);
    expect([desk.state.passphrase, desk.typed]).toEqual([null, {}]);
  });

  test('a passphrase that comes too late reaches no pane', () => {
    const { desk, end } = prompted();
    end();
    vi.advanceTimersByTime(5000);
    desk.type('sesame');
    expect(desk.typed).toEqual({});
  });

  test('the dialog beneath it is as it was left', () => {
    const desk = viewDesk(1);
    desk.press(',');
    desk.type('-renamed');
    prompted(desk).end();
    desk.type(ESC);
    expect(desk.text).toContain('› s1-renamed');
  });
});
