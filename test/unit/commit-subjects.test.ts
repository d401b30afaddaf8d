import { describe, expect, test } from 'vitest';
import { styleOf } from '../../src/worktree/messages/style.ts';
import { type ChangedFile, describeFiles, subjectFor } from '../../src/worktree/messages/subject.ts';
import { askedIn } from '../../src/worktree/messages/task.ts';

const after = (...subjects: string[]) => styleOf(subjects.map((subject) => ({ author: 'Test <t@t>', subject })));

function subjectFrom(prompt: string, style = after(), paths = ['src/auth/login.ts']): string | undefined {
  const asked = askedIn(prompt);
  return asked && subjectFor(asked, paths, style);
}

const CASES: Record<string, [prompt: string, subject?: string][]> = {
  'an order': [
    ['Add a dark mode', 'Add a dark mode'],
    ['add a dark mode.', 'Add a dark mode'],
    ['Rename `getUser` to `loadUser` in api.ts', 'Rename `getUser` to `loadUser` in api.ts'],
    ['Fix #123', 'Fix #123'],
    ['Make the tests pass', 'Make the tests pass'],
    ['Bump React to 19.2.0', 'Bump React to 19.2.0'],
    ['Use std::move in the parser', 'Use std::move in the parser'],
    ['Paginate the orders page', 'Paginate the orders page'],
    ['Add a password reset page', 'Add a password reset page'],
    ['In the parser, handle empty input', 'Handle empty input'],
    ['Read the docs folder and fix the broken links', 'Fix the broken links'],
    ['Update @src/app.ts to use the new client', 'Update src/app.ts to use the new client'],
    ['fix(auth): refresh tokens early', 'fix(auth): refresh tokens early'],
    ['Next.js upgrade to 15', 'Next.js upgrade to 15'],
    ['Please make sure the API returns 404', 'Ensure the API returns 404'],
    ['We should not retry on 404', 'Do not retry on 404'],
    ['Use TDD. Add a CSV export.', 'Add a CSV export'],
    ['Use the design skill to build a landing page', 'Build a landing page'],
    ['iOS build cleanup', 'iOS build cleanup'],
    ['SHOP-7: add a menu', 'Add a menu (SHOP-7)'],
    ['Add a branch picker', 'Add a branch picker'],
    ['Create a branch picker', 'Create a branch picker'],
    ['Use Redis for sessions. Update the docs.', 'Use Redis for sessions'],
    ['Add a button that lets you log out', 'Add a button that lets you log out'],
  ],
  'a word on how to work': [
    ['First, create a new branch. Then implement password reset.', 'Implement password reset'],
    ['Use pnpm, not npm. Add a date picker.', 'Add a date picker'],
    ['Write tests first, then implement the importer', 'Implement the importer'],
    ['Set up the project and then add a contact form', 'Add a contact form'],
    ['Create a PR to remove the legacy flag', 'Remove the legacy flag'],
    ["Make a plan for the move to Postgres, don't write code yet"],
    ['IMPORTANT: do not modify the tests'],
    ['I need an explanation of how auth works'],
  ],
  'a statement, which must not be turned on its head': [
    ["The API shouldn't return deleted users", 'Do not let the API return deleted users'],
    ['Tokens cannot be reused'],
    ['Delete button does nothing', 'Fix a bug where delete button does nothing'],
    ['Cache invalidation is broken', 'Fix cache invalidation'],
    ["The server doesn't crash anymore but is noisy. Clean up the logs.", 'Clean up the logs'],
    ["The cache doesn't need to be stored"],
    ['I noticed that the sidebar flickers'],
    ['Find out why the team chose Redis'],
    ['Look at the error handling in api.ts'],
  ],
  'a remark': [
    ['Add a flag for the editor like we discussed', 'Add a flag for the editor'],
    ["Add dark mode if you think it's a good idea", 'Add dark mode'],
    ['Remove the damn cookie banner lol', 'Remove the cookie banner'],
    ['Great, now add tests for it :)', 'Add tests'],
    ["Add a migration (don't run it)", 'Add a migration'],
    ['Show "Are you sure?" before deleting', 'Show "Are you sure?" before deleting'],
    ['Rename Phase I to Phase 1', 'Rename Phase I to Phase 1'],
    ['Implement this: https://github.com/acme/shop/issues/7', 'Implement issue 7'],
    ['wait, stop'],
    ['Thanks a lot'],
    ['Can you make it faster?'],
    ['As a user, I want to reset my password'],
  ],
  politeness: [
    ['Please add a dark mode', 'Add a dark mode'],
    ['Hey Claude, could you please add a dark mode? Thanks!', 'Add a dark mode'],
    ['Hi! I’d like you to remove the old API, please.', 'Remove the old API'],
    ['Would you mind renaming the config module?', 'Rename the config module'],
    ["ok so let's just drop Node 18 support thanks 🙏", 'Drop Node 18 support'],
    ['We need a retry on the upload', 'Add a retry on the upload'],
    ['It would be nice to have a search box', 'Add a search box'],
    ['Fix the date parser and make sure the tests pass', 'Fix the date parser'],
    ["Remove the banner, it's ugly", 'Remove the banner'],
    ['Cache the avatars because my boss is angry', 'Cache the avatars'],
    ['Sort the list', 'Sort the list'],
  ],
  'a question or a complaint': [
    ['Can you please look into why the login fails?', 'Fix the failing login'],
    ['Why does the app crash on startup?', 'Fix the app crashing on startup'],
    ['why is the dashboard so slow?', 'Speed up the dashboard'],
    ['The tests are failing. Fix it.', 'Fix the failing tests'],
    ['Login is broken on Safari', 'Fix login on Safari'],
    ['Export fails for empty tables', 'Fix export failing for empty tables'],
    ["The save button doesn't work", 'Fix the save button'],
    ["The modal doesn't close on Escape", 'Make the modal close on Escape'],
    ['Figure out why totals are off by one', 'Fix a bug where totals are off by one'],
    ['Investigate the flaky checkout test', 'Fix the flaky checkout test'],
    ["There's a typo in the footer", 'Fix the typo in the footer'],
    ['Can you look into adding dark mode?', 'Add dark mode'],
    ['Is there a way to make the build faster?', 'Make the build faster'],
    ['Fix the bug where login is slow', 'Speed up login'],
    ["I'm getting a 500 when I upload a PNG", 'Fix the 500 error'],
    ['The form should show an error when the date is wrong', 'Make the form show an error when the date is wrong'],
    ['How does the cache work?'],
    ['What do you think of this design?'],
    ['Can you look at src/app.ts?'],
    ['Explain how to add a route'],
  ],
  'a long prompt': [
    [
      'Add a retry with exponential backoff to the upload client for all requests that fail with a server error',
      'Add a retry with exponential backoff to the upload client',
    ],
    ['You are a senior engineer. Do not touch the tests.\n\nAdd rate limiting.\nThen commit.', 'Add rate limiting'],
    ['Implement the following plan:\n\n# Add OAuth login', 'Add OAuth login'],
    ['Add a menu (see the design, it has three items)', 'Add a menu'],
    ['# Dark mode for settings\n\nAdd a toggle.', 'Dark mode for settings'],
    ['## Task\n\n1. **Add** a health endpoint\n2. Test it', 'Add a health endpoint'],
    ['\ufeffAdd a menu\r\n\r\nIt needs prices.\r\n', 'Add a menu'],
    [
      'Move the settings of the billing service and its two\nworkers to one file',
      'Move the settings of the billing service and its two workers to one file',
    ],
    [
      'Delete all the log statements in the payment service and the order service except those for errors',
      'Delete all the log statements in the payment service…',
    ],
    [
      'Change the default timeout of the HTTP client used by the background workers to a minute',
      'Change the default timeout of the HTTP client',
    ],
    ["Don't add dependencies, remove files or rename things"],
  ],
  'a slash command': [
    ['/plan add a dark mode', 'Add a dark mode'],
    ['/fix-issue 123', 'Fix issue 123'],
    ['/project:update-deps', 'Update deps'],
    ['/review'],
    ['/security-review the auth module'],
  ],
  'pasted output': [
    ['TypeError: x is undefined\n    at run (app.js:1:2)\n\nHandle a missing user', 'Handle a missing user'],
    ['```\nAdd this line\n```\nFix the parser', 'Fix the parser'],
    ['2026-01-02 10:00:01 ERROR could not connect\nplease fix this'],
    ['Fix this:\n\nnpm ERR! code ELIFECYCLE'],
    ['\x1b[31mFix the\x07 colours\x1b[0m', 'Fix the colours'],
  ],
  'an address': [
    ['Fix https://github.com/acme/shop/issues/42', 'Fix issue 42'],
    ['Implement https://acme.atlassian.net/browse/SHOP-7 please', 'Implement SHOP-7'],
    ['Implement the design from https://example.com/file/abc?key=1', 'Implement the design'],
    ['Fix the import in /home/someone/shop/src/app.ts', 'Fix the import in app.ts'],
    ['https://example.com/notes'],
  ],
  'a secret': [
    ['Add the Stripe client with key sk_live_abcdefgh12345678', 'Add the Stripe client'],
    ['Fix the admin page, the password is hunter2', 'Fix the admin page'],
    ['Fix the seed script using DB_PASS=hunter', 'Fix the seed script'],
    ['Fix the importer for someone@example.com', 'Fix the importer'],
    ['Fix the deploy to 10.1.2.3', 'Fix the deploy'],
    ['Set the admin password to swordfish', 'Set the admin password'],
    ['Update the login test to use admin/admin123', 'Update the login test'],
    ['Fix the checkout for card 4242 4242 4242 4242', 'Fix the checkout'],
    ['Password:\ncorrect horse battery'],
    ['ghp_abcdefghijklmnop1234 is the token'],
  ],
  'another language': [
    ['Por favor, corrige el inicio de sesión.', 'Corrige el inicio de sesión'],
    ['¿Puedes añadir un modo oscuro?', 'Añadir un modo oscuro'],
    ["Ajoute un mode sombre, s'il te plaît", 'Ajoute un mode sombre'],
    ['Füge bitte einen Dunkelmodus hinzu. Danke!', 'Füge einen Dunkelmodus hinzu'],
    ['Пожалуйста, исправь вход', 'Исправь вход'],
    ['请帮我修复登录页面的错误。谢谢', '修复登录页面的错误'],
    ['ログイン画面を修正してください。', 'ログイン画面を修正'],
    ['¿Por qué falla el inicio de sesión?'],
  ],
  'no task': [
    [''],
    ['  \n'],
    ['hi'],
    ['Thanks, looks good'],
    ['ugh tests still red'],
    ['Go'],
    ['continue'],
    ['yes, do it'],
    ['Fix it properly'],
    ['fix the bug'],
    ['???'],
  ],
};

describe.for(Object.entries(CASES))('%s', ([, cases]) => {
  test.for(cases)('%j gives %j', ([prompt, subject]) => {
    expect(subjectFrom(prompt)).toBe(subject);
  });
});

test.for(['word ', 'a', '修', '𠮷', 'please ', ', ', ' ', '[', 'is ', '\n'])(
  'a megabyte of %j fits in a subject',
  (filler) => {
    const subject = subjectFrom(`Add one ${filler.repeat(1e6 / filler.length)}`);
    expect(subject).toMatch(/^Add one\P{Cs}{0,65}$/u);
  },
);

describe('the style', () => {
  test.for([
    [['feat(auth): add tokens', 'fix(ui): align the menu', 'docs: explain'], 'fix(auth): fix the redirect'],
    [['feat: add tokens', 'fix: align the menu'], 'fix: fix the redirect'],
    [['feat: Add tokens', 'fix: Align the menu'], 'fix: Fix the redirect'],
    [['feat(ui): add tokens', 'fix(db): close it'], 'fix: fix the redirect'],
    [['net/http: close it', 'docs: explain', 'test: cover it', 'login: add tokens'], 'login: fix the redirect'],
    [['[ui] Align the menu', '[db] Close it'], '[auth] Fix the redirect'],
    [['✨ Add tokens', '🐛 Align the menu'], '🐛 Fix the redirect'],
    [[':sparkles: add tokens', ':bug: align the menu'], ':bug: fix the redirect'],
    [['Added tokens.', 'Removed the menu. (#12)'], 'Fixed the redirect.'],
    [['Adds tokens', 'Removes the menu'], 'Fixes the redirect'],
    [['add tokens', 'wip'], 'fix the redirect'],
    [['SHOP-1 Add tokens', 'SHOP-2 Align the menu'], 'Fix the redirect'],
    [['fix: one stray', 'Add tokens', 'Align the menu'], 'Fix the redirect'],
    [
      ['feat: add tokens', 'Add the uncommitted work of a', 'Add the work of b', 'v1.2.0', 'Revert "x"'],
      'fix: fix the redirect',
    ],
  ] as [string[], string][])('of %j gives %j', ([subjects, subject]) => {
    expect(subjectFrom('Please fix the redirect', after(...subjects))).toBe(subject);
  });

  test.for([
    ['Add a field and update the totals', 'Added a field and updated the totals'],
    ['Allow users to rename and delete a list', 'Allowed users to rename and delete a list'],
  ])('puts each order of %j in its tense', ([prompt, subject]) => {
    expect(subjectFrom(prompt, after('Added tokens'))).toBe(subject);
  });

  test('is not learnt from bots', () => {
    const bump = { author: 'dependabot[bot] <a@b>', subject: 'chore(deps): bump x' };
    expect(styleOf([bump, bump, { author: 'Abbott <a@b>', subject: 'Add tokens' }]).form).toBe('plain');
  });

  test.for([
    ['SHOP-1: Add tokens', 'SHOP-7: Fix the redirect'],
    ['[SHOP-1] add tokens', '[SHOP-7] fix the redirect'],
  ])('of %j puts the ticket first', ([earlier, subject]) => {
    expect(subjectFrom('Fix the redirect for SHOP-7', after(earlier))).toBe(subject);
  });

  test.for([
    ['Add a search box', 'src/a.ts', 'feat'],
    ['Add an install guide', 'README.md', 'docs'],
    ['Fix the flaky case', 'src/a.test.ts', 'test'],
    ['Add a lint job', '.github/workflows/ci.yml', 'ci'],
    ['Bump React', 'package.json', 'build'],
    ['Extract the parser', 'src/a.ts', 'refactor'],
    ['Speed up the search', 'src/a.ts', 'perf'],
    ['Dark mode', 'src/a.ts', 'chore'],
  ])('types %j in %s as %s', ([prompt, path, kind]) => {
    expect(subjectFrom(prompt, after('feat: add tokens'), [path])).toMatch(new RegExp(`^${kind}: `));
  });

  test('counts its prefix towards the length', () => {
    const subject = subjectFrom(`Add ${'menus '.repeat(30)}`, after('feat(auth): add tokens.'));
    expect(subject).toBe(`feat(auth): add${' menus'.repeat(9)}…`);
  });
});

test.for([
  [['+docs/hours.txt'], 'add hours.txt'],
  [['-a.txt', '-b.txt'], 'remove a.txt and b.txt'],
  [['+a', '-b', ' c'], 'update a, b and c'],
  [[' src/a/index.ts', ' src/b/index.ts'], 'update 2 files in src'],
  [['+a', '+b', '+c', '+d/e'], 'add 4 files'],
  [['+two\nlines'], 'add two␊lines'],
] as [string[], string][])('without a task, %j are called %j', ([marked, words]) => {
  const changes: Record<string, ChangedFile['change']> = { '+': 'add', '-': 'remove', ' ': 'update' };
  expect(describeFiles(marked.map((each) => ({ path: each.slice(1), change: changes[each[0]] })))).toBe(words);
});
