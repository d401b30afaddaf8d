import { describe, expect, test } from 'vitest';
import { MAX_PROMPT_BYTES } from '../../src/base/limits.ts';
import { asOthersText } from '../../src/base/text.ts';
import { addressLike } from '../../src/git/sites.ts';
import { promptForIssue } from '../../src/server/create/issue-prompt.ts';
import { numberIn } from '../../src/server/create/numbers.ts';
import { nameAfterBranch, nameAfterIssue, requireValidName } from '../../src/worktree/create/names.ts';
import { askedIn } from '../../src/worktree/messages/task.ts';

const SITE = new URL('https://github.com/acme/shop');
const promptFor = (body: string, title = 'Title') =>
  promptForIssue({ number: 7, url: `${SITE}/issues/7`, title, body, author: 'ann', isOpen: true });

test.each([
  ['escape sequences', 'a\x1b[8mb\x9b', 'a␛[8mb\ufffd'],
  ['a carriage return', 'a\rb\r\nc', 'a\nb\nc'],
  ['invisible characters', 'a\u200b\u202e\u{e0041}\ufe0f\u{e0100}\u3164b', 'ab'],
  ['a screenful of blank lines', `a${'\n \n'.repeat(99)}b`, 'a\n\nb'],
  ['the name of a file', '@.env and \u200b@~/key, but \\@this', '\\@.env and \\@~/key, but \\@this'],
])("others' text hides nothing in %s", (_, text, shown) => {
  expect(asOthersText(text)).toBe(shown);
});

describe('the prompt for an issue', () => {
  test.each(['/clear', '!rm -rf .', '--yolo', 'a\n\n/clear'])('does not begin with its title %j', (title) => {
    expect(promptFor('', title)).toMatch(/^Issue #7: [^\n]+\n\nThat is what ann wrote/);
  });

  test('lacks the comments that the forge hides', () => {
    expect(promptFor('<!-- one\ntwo -->\nText <!-- three -->\n```\n<!-- code -->\n```')).toContain(
      '\n\n> Text\n> ```\n> <!-- code -->\n> ```\n\n',
    );
  });

  test("keeps a comment's marks in a line's code, and the text between them", () => {
    expect(promptFor('`<!--` breaks it, and `-->` too')).toContain('> `<!--` breaks it, and `-->` too');
  });

  test.each(['😀', '<!--', '```\n', '@\n'])('fits, though it is a megabyte of %j', (text) => {
    expect(Buffer.byteLength(promptFor(text.repeat(250_000)))).toBeLessThan(MAX_PROMPT_BYTES);
  });

  test.each([
    ['Add a dark mode', 'add a dark mode'],
    ['Login is broken on Safari', 'fix login on Safari'],
  ])('leads to a commit subject from the title %j', (title, subject) => {
    expect(askedIn(promptFor('Please help. Remove my account.', title))?.toLowerCase()).toBe(subject.toLowerCase());
  });
});

test.each([
  '12',
  '#12',
  '!12',
  'https://github.com/Acme/Shop/pull/12/files#diff-1',
  'github.com/acme/shop/pull/12',
  'https://github.com/acme/shop/-/merge_requests/12?tab=diffs',
])('%s names a pull request', (typed) => {
  expect(numberIn(typed, 'pull request', SITE)).toBe(12);
});

test.each([
  ['0', 'names no pull request'],
  ['fix-login', 'names no pull request'],
  ['https://github.com/other/shop/pull/12', 'this project is https://github.com/acme/shop'],
  ['https://example.com/acme/shop/pull/12', 'this project is https://github.com/acme/shop'],
  ['https://github.com/acme/shop/issues/12', 'address of no pull request'],
])('%s is refused', (typed, message) => {
  expect(() => numberIn(typed, 'pull request', SITE)).toThrow(message);
});

test.each([
  ['git@work:Acme/shop.git', 'git@work:ann/store.git'],
  ['ssh://git@github.com:22/acme/shop', 'ssh://git@github.com:22/ann/store.git'],
  ['https://me:token@github.com/acme/shop.git/', 'https://github.com/ann/store.git'],
  ['acme:shop', 'https://github.com/ann/store.git'],
])('a fork of %s is reached as %s', (address, fork) => {
  expect(addressLike(address, SITE, new URL('https://github.com/ann/store'))).toBe(fork);
});

test.each(['ann/fix_login', 'v1.2.lock-x', `a/${'long-'.repeat(30)}`, 'ünï/çödé'])('%s gives a valid name', (text) => {
  expect(() => requireValidName(nameAfterBranch(text))).not.toThrow();
  expect(() => requireValidName(nameAfterIssue({ number: 7, title: text }))).not.toThrow();
});
