import { expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { fromSaved, toSaved } from '../../src/tui/app/saved-state.ts';
import type { Desk } from '../support/desk.ts';
import { ENTER, ESC, inDialog, opened, times, typed, viewDesk } from '../support/views.ts';

const CLEAR = '\x0c';
const OPEN = { number: 12, url: 'https://github.com/acme/shop/pull/12' };
const TEXT = { title: 'Fix the cart', body: 'It was empty.\n\nCloses #7' };
const drafting = (more = {}) => ({
  draftPullRequest: () => ({ ...TEXT, base: 'main', open: null, trouble: null, ...more }),
});
const SERVER = {
  ...drafting(),
  push: () => ({ name: 's1', branch: 's1', remote: 'origin', ...OPEN, opened: true, isNew: true }),
};

async function dialog(methods = {}, session = {}): Promise<Desk> {
  const desk = viewDesk(1, { ...SERVER, ...methods });
  desk.change('s1', { agent: 'claude', dirty: true, ...session });
  return opened(desk, 'P');
}

test('a plain push asks the forge nothing', async () => {
  const { params } = await typed(await dialog(), 'y');
  expect([params.draftPullRequest, params.push]).toEqual([
    undefined,
    { session: 's1', pr: false, commit: true, withBase: false },
  ]);
});

test('the pull request that is shown is the one that is opened', async () => {
  const desk = await typed(await dialog(), 'p');
  expect(inDialog(desk).slice(2, 7)).toEqual([
    'Fix the cart',
    '  It was empty.',
    '  Closes #7',
    '',
    'That opens this pull request, for main.',
  ]);
  expect((await typed(desk, 'dy')).params.push).toMatchObject({ pr: true, draft: true, ...TEXT });
});

test('an edit starts at the title, and keeps the other choices', async () => {
  const { params } = await typed(await dialog(), 'pdb', `e total${ENTER}y`);
  expect(params.push).toMatchObject({ title: 'Fix the cart total', body: TEXT.body, draft: true, withBase: true });
});

test('an edit that is asked for before the draft has come waits for it', async () => {
  const desk = await typed(await dialog(), `pe, yes${ENTER}`, '');
  expect([desk.params.push, inDialog(desk)[2]]).toEqual([undefined, 'Fix the cart, yes']);
});

test('typed text is there again after a failure', async () => {
  const push = () => Promise.reject(new SpinneyError('pr-failed', 'It was refused.', 'Try again.'));
  const desk = await typed(await dialog({ push }), 'pd', `e${CLEAR}Mine${ENTER}y`, ESC);
  desk.methods = SERVER;
  expect((await typed(await opened(desk, 'P'), 'y')).params.push).toMatchObject({
    title: 'Mine',
    body: '',
    draft: true,
  });
});

test('typed text is forgotten once it has been used', async () => {
  const desk = await typed(await dialog(), 'p', `e${CLEAR}Mine${ENTER}y`);
  expect((await typed(await opened(desk, 'P'), 'p')).text).toContain(TEXT.title);
});

test('text that is cleared gives way to the draft', async () => {
  const { params } = await typed(await dialog(), 'p', `e${CLEAR}${ENTER}y`);
  expect(params.push).toMatchObject(TEXT);
});

test("the agent's summary is drafted from", async () => {
  const writeMessage = () => ({ message: 'Its words' });
  const draftPullRequest = ({ summary }) => drafting(summary && { title: summary }).draftPullRequest();
  const desk = await typed(await dialog({ writeMessage, draftPullRequest }), 'p', 'a', '', 'y');
  expect([desk.params.push.title, desk.ui.commitMessages.size]).toEqual(['Its words', 0]);
});

test.for([
  [
    'follows',
    {},
    { pullRequest: { ...OPEN, state: 'open', checks: null, review: null, mergeable: null, threads: 0 } },
    '',
  ],
  ['finds', drafting({ open: OPEN }), {}, 'p'],
] as const)('a pull request that it %s open is only updated', async ([, methods, session, keys]) => {
  const desk = await typed(await dialog(methods, session), keys);
  expect(inDialog(desk)).toContain('That updates pull request #12.');
  expect((await typed(desk, 'y')).params.push.title).toBeUndefined();
});

test('a tool that is logged out is told of before the push, and the dialog still fits', async () => {
  const trouble = { code: 'forge-logged-out', message: 'gh is not logged in.', hint: 'Log in.' };
  const body = times(50, (line) => `line ${line}`).join('\n');
  const desk = await typed(await dialog(drafting({ trouble, body }), { state: 'working' }), 'p');
  expect(desk.text).toMatch(/Fix the cart.*gh is not.*b unpushed base.*y push/s);
});

test('a text that was edited outlasts a detach', async () => {
  const before = await typed(await dialog(), 'p', 'e', ' for good');
  const desk = viewDesk(1, SERVER);
  desk.ui.update(fromSaved(JSON.parse(JSON.stringify(toSaved(before.state)))));
  const { params } = await typed(await opened(desk, 'P'), 'y');
  expect(params.push.title).toBe('Fix the cart for good');
});
