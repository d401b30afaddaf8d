import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { Git } from '../../src/git/git.ts';
import { siteOf } from '../../src/git/sites.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { draftText, referenceTo } from '../../src/worktree/publish/draft.ts';
import { pullRequestLink } from '../../src/worktree/publish/link.ts';
import { readTemplate } from '../../src/worktree/publish/template.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const site = new URL('https://github.com/acme/shop');

test.for([
  ['https://me:token@github.com/acme/shop.git', 'https://github.com/acme/shop/compare/main...fix/%231?expand=1'],
  ['ssh://git@git.acme.test:2222/acme/shop', 'https://git.acme.test/acme/shop/compare/main...fix/%231?expand=1'],
  ['git@bitbucket.org:acme/shop.git', 'https://bitbucket.org/acme/shop/pull-requests/new?source=fix/%231&dest=main'],
])('the link for a pull request to %s', ([remote, link]) => {
  expect(pullRequestLink({ branch: 'fix/#1', base: 'main', site: siteOf(remote) })).toBe(link);
});

test.for(['/srv/shop.git', 'file:///srv/shop.git'])('%s has no web address', (remote) => {
  expect(siteOf(remote)).toBeUndefined();
});

test("a link carries the user's text", () => {
  const { searchParams } = new URL(pullRequestLink({ branch: 'fix', base: 'main', site, title: 'A & B', body: '#1' }));
  expect(Object.fromEntries(searchParams)).toEqual({ expand: '1', title: 'A & B', body: '#1' });
});

test.for([
  ['https://github.com/Acme/Shop/issues/7', '#7'],
  ['https://github.com/acme/plans/issues/7', 'acme/plans#7'],
  ['https://gitlab.com/acme/web/plans/-/issues/7', 'acme/web/plans#7'],
])('%s is named %s', ([url, reference]) => {
  expect(referenceTo({ number: 7, url }, site)).toBe(reference);
});

describe('a drafted body', () => {
  const bodyOf = (material: object) => draftText({ title: 'Fix', messages: ['Fix\n\nWhy $&.'], ...material }).body;

  test('lists several commits, without their trailers', () => {
    const messages = ['One\n\nBecause.\n\nSigned-off-by: Test <test@localhost>', 'Two', 'Three'];
    expect(bodyOf({ messages })).toBe('- One\n\n  Because.\n\n- Two\n- Three');
  });

  test('gives GitLab no command from a commit', () => {
    expect(bodyOf({ messages: ['Fix\n\n/merge\n/usr/bin is fine'] })).toBe('\\/merge\n/usr/bin is fine');
  });

  test.for([
    ['- [ ] Tests\n', 'Why $&.\n\n- [ ] Tests'],
    ['## Description\n<!-- Say\nwhy. -->\n\n## Tests', '## Description\n<!-- Say\nwhy. -->\n\nWhy $&.\n\n## Tests'],
    ['## What type of PR?\n## What does it do?\n', '## What type of PR?\n## What does it do?\n\nWhy $&.'],
    ['<!--\n## Summary\n-->', 'Why $&.\n\n<!--\n## Summary\n-->'],
    ['---\nname: Default\n---\n### 📝 Summary', '### 📝 Summary\n\nWhy $&.'],
    ['---\nlabels:\n  - bug\n---\n## Summary', '## Summary\n\nWhy $&.'],
    ['```sh\n# Describe it\n```', 'Why $&.\n\n```sh\n# Describe it\n```'],
    ['Work:\n%{all_commits}\n/assign me\n', 'Work:\nWhy $&.\n/assign me'],
  ])('fills in the template %j', ([template, body]) => {
    expect(bodyOf({ template })).toBe(body);
  });

  test.for([
    ['', 'Closes #7'],
    ['Fixes # (issue)\n\nMore', 'Fixes #7\n\nMore'],
    ['Resolves #7', 'Resolves #7'],
    ['Fixes #70', 'Fixes #70\n\nCloses #7'],
    ['<!-- such as: Fixes #7 -->', '<!-- such as: Fixes #7 -->\n\nCloses #7'],
  ])('closes its issue once, given %j', ([template, body]) => {
    expect(bodyOf({ messages: ['Fix'], template, issue: '#7' })).toBe(body);
  });
});

describe('a template', () => {
  async function reader(box: Sandbox) {
    const git = Git.of((await locateProject(box.repo, box.env)).project, box.env);
    return (isGitLab = false) => readTemplate(git, box.commit('Templates'), isGitLab);
  }

  test('is found where its own forge looks, in any case', async ({ box }) => {
    const read = await reader(box);
    box.write('Docs/Pull_Request_Template.txt', Buffer.from('\uFEFFdocs\r\n', 'utf16le'));
    box.write('.github/PULL_REQUEST_TEMPLATE/release.md', 'only for releases');
    box.write('.gitlab/merge_request_templates/Default.md', 'gitlab');
    expect([await read(), await read(true)]).toEqual(['docs\n', 'gitlab']);
  });

  test('in another encoding is refused, and not published garbled', async ({ box }) => {
    box.write('pull_request_template.md', Buffer.from('What\x92s new', 'latin1'));
    await expect((await reader(box))()).rejects.toThrow('pull_request_template.md is not UTF-8');
  });

  test('is never read through a link', async ({ box }) => {
    box.write('.env', 'SECRET=1');
    symlinkSync('.env', join(box.repo, 'pull_request_template.md'));
    expect(await (await reader(box))()).toBeUndefined();
  });
});
