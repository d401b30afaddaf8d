import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { Client } from '../../src/client/client.ts';
import { merge } from '../../src/tui/landing/merge-dialog.ts';
import { Ui } from '../../src/tui/ui.ts';
import { pullRequestLink, siteOf } from '../../src/worktree/publish/pull-request.ts';
import { Desk } from '../support/desk.ts';

const session = (name: string, fields = {}) => ({
  ...{ id: name, name, path: name, isolated: true, target: 'main', state: 'exited', conflictsWith: [] },
  ...{ ahead: 1, behind: 0, added: 0, removed: 0 },
  ...fields,
});

/** The dialog as it first comes up, before the server has answered. */
function dialogFor(sessions, marked: string[]) {
  const ui = new Ui({ sessions, marked, dialog: null } as never, new Client(new PassThrough().pause()), '');
  void merge(ui, sessions[0]);
  return ui.state.dialog;
}

test('the merge dialog warns at once about an agent that is still working', () => {
  expect(dialogFor([session('busy', { state: 'working' })], [])).toMatchObject({
    warning: expect.stringContaining('busy is still working'),
  });
  expect(dialogFor([session('done')], [])).toMatchObject({ title: 'Merge done into main?', warning: undefined });
});

test('marked sessions are listed in the order marked, each worktree once, with the forecast', () => {
  const sessions = [
    session('a', { conflictsWith: ['b'] }),
    session('b', { conflictsWith: ['a'] }),
    session('b-2', { path: 'b' }),
    session('plain', { isolated: false }),
  ];
  expect(dialogFor(sessions, ['b', 'plain', 'a', 'b-2'])).toMatchObject({
    items: ['b  ↑1', 'a  ↑1  would conflict with b'],
  });
});

test("the queue's page names the keys that work there", () => {
  const desk = new Desk(1, { settings: { keys: { merge: 'g', fix: 'X' } } });
  desk.press('M');
  expect(desk.text).toContain('Ctrl+b * marks sessions, and Ctrl+b g merges them.');
  const error = { code: 'conflict', message: 'It conflicts.', hint: 'Run "spinney sync".' };
  desk.ui.update({ queue: { items: [{ id: '1', session: 's1', name: 's1', state: 'failed', error }] } });
  expect(desk.text).toContain(' F merges the target into its worktree');
});

test.for([
  ['https://me:token@github.com/acme/shop.git', 'https://github.com/acme/shop/compare/main...fix/%231?expand=1'],
  ['ssh://git@git.acme.test:2222/acme/shop', 'https://git.acme.test/acme/shop/compare/main...fix/%231?expand=1'],
  ['git@bitbucket.org:acme/shop.git', 'https://bitbucket.org/acme/shop/pull-requests/new?source=fix/%231&dest=main'],
  ['/srv/shop.git', undefined],
  ['file:///srv/shop.git', undefined],
])('the link for a pull request to %s', ([remote, link]) => {
  expect(pullRequestLink({ branch: 'fix/#1', base: 'main', site: siteOf(remote) })).toBe(link);
});
