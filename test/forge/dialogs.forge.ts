import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { KEY } from '../support/screen.ts';
import { testOn } from './support/face.ts';
import { GITLAB } from './support/gitlab.ts';

const test = testOn(GITLAB);
const START_FROM = '\x0f';

test('an issue goes from its list to an agent, and on to a draft that closes it', async ({ box, forge, open }) => {
  box.script('scribe', 'printf %s "$1" > "$HOME/prompt"; echo fixed > cart.txt; echo Done; exec cat');
  box.settings({ agent: 'scribe', agents: { scribe: { promptArgs: ['{prompt}'] } } });
  forge.addIssue({ title: 'Cart is empty', body: 'After login' });
  forge.addIssue({ title: 'Search is slow' });
  const ui = await open();

  ui.press('n');
  ui.type('Add a test.', START_FROM, 'issue', KEY.enter);
  await ui.sees('#2 Search is slow');
  ui.type('cart', KEY.enter);
  await ui.sees('New session for #1', '> After login');
  ui.type(KEY.enter);
  await ui.sees('Done');
  expect(box.read(join(box.home, 'prompt'))).toMatch(/Cart is empty.*After login.*Add a test\.$/s);

  await eventually(async () => expect((await box.sessions())[0].dirty).toBe(true));
  ui.press('P');
  await ui.sees('commit first');
  ui.type('pd');
  await ui.sees('Closes #1');
  ui.type('e', ' no more', KEY.enter, 'y');
  const proposed = {
    title: expect.stringMatching(/^Resolve issue 1 no more$|^Cart is empty no more$/),
    body: expect.stringContaining('Closes #1'),
  };
  await eventually(() => expect(forge.pullRequests).toMatchObject([{ ...proposed, state: 'draft' }]));
});

test("a fork's merge request is picked, worked on and pushed back to", async ({ box, forge, open }) => {
  const from = forge.fork('stranger');
  forge.commit('vat', { 'tax.txt': '20\n' }, { from });
  forge.addPullRequest({ branch: 'vat', from, title: 'Add tax' });
  const ui = await open();

  ui.press('n');
  ui.type(START_FROM, 'pull', KEY.enter);
  await ui.sees('!1 Add tax');
  ui.type(KEY.enter, KEY.enter);
  await ui.sees('┃$');
  const [{ name }] = await box.sessions();
  box.write(box.in(name, 'tax.txt'), '21\n');
  const commit = box.commit('Raise it', box.in(name));
  await ui.sees('!1');
  ui.press('P');
  await ui.sees('That updates pull request !1.');
  ui.type('y');
  await eventually(() => expect(forge.branchesOf(from).get('vat')).toBe(commit));
});
