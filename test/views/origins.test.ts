import { describe, expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { fromSaved, toSaved } from '../../src/tui/app/saved-state.ts';
import type { Desk } from '../support/desk.ts';
import { ENTER, ESC, inDialog, opened, times, typed, viewDesk } from '../support/views.ts';

const [ORIGIN, TO_THE_END] = ['\x0f', '\x1b[1;5F'];
const SITE = 'https://github.com/acme/shop';

const listed = (number: number, title: string) => ({
  number,
  title,
  url: `${SITE}/issues/${number}`,
  author: 'reporter',
});
const taskOf = (number: number, prompt = `Text of ${number}`) => {
  const { author, ...issue } = listed(number, 'Cart is empty');
  return { issue, author, isOpen: true, name: 'cart', prompt };
};
const loggedOut = () => Promise.reject(new SpinneyError('forge-logged-out', 'gh is not logged in.', 'Log in.'));

const SERVER = {
  agents: () => ({ agents: ['claude', 'shell'] }),
  openIssues: () => ({ issues: [listed(120, 'Slow \u202esearch'), listed(7, 'Cart is empty')] }),
  readIssue: ({ issue }) => taskOf(Number(issue)),
  openPullRequests: () => ({ pullRequests: [{ ...listed(9, 'Add tax'), state: 'draft', branch: 'vat' }] }),
  freeBranches: () => ({ branches: [{ name: 'origin/vat', subject: 'Add tax' }] }),
  startPoints: () => ({ refs: [{ name: 'v1', subject: 'First' }] }),
};

const form = (methods = {}, options = {}): Promise<Desk> =>
  opened(viewDesk(1, { ...SERVER, ...methods }, options), 'n');
const from = (source: string): string => `${ORIGIN}${source}${ENTER}`;

test('the usual start asks the forge nothing', async () => {
  const desk = await typed(await form(), `Fix it${ENTER}`);
  expect(Object.keys(desk.params).filter((method) => method in SERVER)).toEqual(['agents']);
});

test.for([
  ['pull', 'vat', { pr: '9' }, 'on pull request #9 Add tax'],
  ['pull', `${SITE}/pull/3`, { pr: `${SITE}/pull/3` }, 'on pull request https://'],
  ['branch', 'vat', { branch: 'origin/vat' }, 'on origin/vat'],
  ['commit', 'v1', { from: 'v1' }, 'from v1'],
] as const)('a %s is found by "%s"', async ([source, words, params, title]) => {
  const desk = await typed(await form(), 'Finish it', from(source), words + ENTER);
  expect(inDialog(desk)[0]).toContain(`New session ${title}`);
  desk.type(ENTER);
  expect(desk.params.new).toMatchObject({ ...params, prompt: 'Finish it' });
});

test('the uncommitted changes are copied now, even from a form for the backlog', async () => {
  const desk = await form();
  desk.ui.update({ draft: { ...desk.state.draft, start: 'queue' } });
  await typed(desk, from('changes'), ENTER);
  expect([desk.params.new.withChanges, desk.params.new.queue]).toEqual([true, undefined]);
});

test('Esc in a list goes back to what was typed', async () => {
  const desk = await typed(await form(), 'Mine', from('issue'), ESC);
  expect(desk.text).toMatch(/Prompt +Mine/);
});

test('a form that was put aside comes back with its pull request', async () => {
  const desk = await typed(await form(), 'Finish it', from('pull'), ENTER, ESC);
  expect(inDialog(await opened(desk, 'n'))[0]).toContain('#9');
});

describe('the list of issues', () => {
  test.for([
    ['is on its way', () => new Promise(() => {}), ['  Looking…']],
    ['is empty', () => ({ issues: [] }), ['  No issue is open.']],
    ['cannot be had', loggedOut, ['gh is not logged in.', 'Log in.']],
    ['has come', SERVER.openIssues, ['› #120 Slow \ufffdsearch  reporter']],
  ] as const)('says so when it %s', async ([, openIssues, lines]) => {
    const desk = await typed(await form({ openIssues }), from('issue'));
    expect(inDialog(desk)).toEqual(expect.arrayContaining([...lines]));
  });

  test.for(['12', '#12'])('takes %s for that issue, and not for one that begins alike', async (number) => {
    const desk = await typed(await form(), from('issue'), number + ENTER);
    expect(desk.params.readIssue).toEqual({ issue: '12' });
  });
});

describe('an issue', () => {
  test('is sent as it stands in the prompt, before what the user typed', async () => {
    const desk = await typed(await form(), 'Add a test', from('issue'), `cart${ENTER}`);
    expect(desk.text).toMatch(/New session for #7.*Text of 7.*Add a test.*By reporter/s);
    desk.type(' too', ENTER);
    expect(desk.params.new).toMatchObject({ issue: taskOf(7).issue, prompt: 'Text of 7\n\nAdd a test too' });
  });

  test('is not sent by an Enter that came before its text', async () => {
    const desk = await typed(await form(), from('issue'), ENTER + ENTER + ENTER);
    expect([desk.params.new, inDialog(desk)[0]]).toEqual([undefined, 'New session for #120']);
  });

  const long = { readIssue: () => taskOf(7, times(40, (line) => `line ${line}.`).join('\n')) };

  test.for([24, 60, 10])('shows each of its lines before Enter starts it, on %i rows', async (rows) => {
    const desk = await typed(await form(long, { rows }), from('issue'), ENTER);
    const seen = new Set<string>();
    for (let presses = 0; presses < 50 && !desk.params.new; presses++) {
      for (const line of desk.text.match(/line \d+\./g) ?? []) seen.add(line);
      desk.type(ENTER);
    }
    expect([seen.size, desk.params.new.issue.number]).toEqual([40, 7]);
  });

  test('is still an issue after a detach, and still to be read', async () => {
    const before = await typed(await form(long), from('issue'), ENTER);
    const desk = viewDesk(1, SERVER);
    desk.ui.update(fromSaved(JSON.parse(JSON.stringify(toSaved(before.state)))));
    await opened(desk, 'n');
    expect(desk.text).toMatch(/for #7.*line 1\..*more to read/s);
    expect((await typed(desk, TO_THE_END + ENTER)).params.new.issue.number).toBe(7);
  });

  test('can be skipped to its end', async () => {
    const desk = await typed(await form(long), from('issue'), ENTER, TO_THE_END + ENTER);
    expect(desk.params.new.issue.number).toBe(7);
  });

  test.for([
    [[from('issue'), `120${ENTER}`], 'Text of 120\n\nMine', 120],
    [[from('none')], 'Mine', undefined],
    [[from('pull'), ENTER], 'Mine', undefined],
  ] as const)('takes its text along when another choice replaces it (%#)', async ([steps, prompt, number]) => {
    const { params } = await typed(await form(), 'Mine', from('issue'), `7${ENTER}`, ...steps, ENTER);
    expect([params.new.prompt, params.new.issue?.number]).toEqual([prompt, number]);
  });

  test('that cannot be read leaves the form as it was, and says why', async () => {
    const desk = await typed(await form({ readIssue: loggedOut }), 'Mine', from('issue'), ENTER);
    expect(desk.text).toMatch(/Prompt +Mine.*gh is not logged in/s);
  });
});
