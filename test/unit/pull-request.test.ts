import { expect, test } from 'vitest';
import { siteOf } from '../../src/git/sites.ts';
import { pullRequestLink } from '../../src/worktree/publish/pull-request.ts';

test.for([
  ['https://me:token@github.com/acme/shop.git', 'https://github.com/acme/shop/compare/main...fix/%231?expand=1'],
  ['ssh://git@git.acme.test:2222/acme/shop', 'https://git.acme.test/acme/shop/compare/main...fix/%231?expand=1'],
  ['git@bitbucket.org:acme/shop.git', 'https://bitbucket.org/acme/shop/pull-requests/new?source=fix/%231&dest=main'],
  ['/srv/shop.git', undefined],
  ['file:///srv/shop.git', undefined],
])('the link for a pull request to %s', ([remote, link]) => {
  expect(pullRequestLink({ branch: 'fix/#1', base: 'main', site: siteOf(remote) })).toBe(link);
});
