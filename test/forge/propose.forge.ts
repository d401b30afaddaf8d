import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { expectRefusal } from '../support/scenario.ts';
import { testOn } from './support/face.ts';
import { GITHUB } from './support/github.ts';
import { GITLAB } from './support/gitlab.ts';
import { USER } from './support/scripted-forge.ts';

const test = testOn(GITHUB);

async function withCommit(box: Sandbox, name = 'fix', message = 'Fix the cart', ...options: string[]): Promise<void> {
  await box.idle(name, ...options);
  box.write(box.in(name, `${name}.txt`), name);
  box.commit(message, box.in(name));
}

test("--draft opens one pull request, from the work and the target's template", async ({ box, forge }) => {
  box.write('.github/PULL_REQUEST_TEMPLATE.md', '\uFEFF## Summary\r\n\r\n## Checklist\r\n- [ ] Tests');
  box.commit('Add a template');
  box.git('push', '--quiet');
  await withCommit(box, 'fix', '--web $(id) @file\n\nBecause.');
  const url = 'https://github.com/acme/shop/pull/1';
  expect(await box.json('push', 'fix', '--draft')).toMatchObject({ url, opened: true, number: 1, isNew: true });
  expect(await box.json('push', 'fix', '--pr')).toMatchObject({ url, opened: true, number: 1, isNew: false });
  const body = '## Summary\n\nBecause.\n\n## Checklist\n- [ ] Tests';
  expect(forge.pullRequests).toMatchObject([{ title: '--web $(id) @file', body, state: 'draft', base: 'main' }]);
});

test("from a fork, it goes to the project, with -m's text", async ({ box, forge }) => {
  const from = forge.fork(USER);
  box.git('remote', 'rename', 'origin', 'upstream');
  box.git('remote', 'add', 'origin', `git@github.com:${from}.git`);
  await withCommit(box);
  await box.run('push', 'fix', '--pr', '-m', 'Mine\n\nAs I wrote it.');
  expect(forge.pullRequests).toMatchObject([{ from, branch: 'worktree-fix', title: 'Mine', body: 'As I wrote it.' }]);
});

test("a stacked session's is based on its parent's branch", async ({ box, forge }) => {
  await withCommit(box);
  await box.run('push', 'fix');
  await withCommit(box, 'more', 'Add more', '--from', 'worktree-fix');
  await box.run('push', 'more', '--pr');
  expect(forge.pullRequests).toMatchObject([{ branch: 'worktree-more', base: 'worktree-fix', title: 'Add more' }]);
});

test("a fork's branch is not taken for the project's of the same name", async ({ box, forge }) => {
  const from = forge.fork('stranger');
  forge.commit('main', { 'theirs.txt': 'theirs' }, { from });
  forge.addPullRequest({ branch: 'main', from });
  const parent = await box.idle('theirs', '--pr', '1', '--no-setup');
  await withCommit(box, 'more', 'Add more', '--from', parent.branch, '--no-setup');
  const result = await box.attempt(['push', 'more', '--pr', '--with-base']);
  expectRefusal(result, 'whose branch is in a fork', 'once the pull request of theirs is merged');
});

test("an issue's pull request closes it, in the agent's words and not the prompt's", async ({ box, forge }) => {
  const answer = String.raw`printf '<message>Add tea\nIt was missing.</message>'`;
  box.script('writer', `[ "$1" = --message ] && ${answer} || exec cat`);
  box.settings({ agent: 'writer', agents: { writer: { promptArgs: ['--', '{prompt}'], messageArgs: ['--message'] } } });
  forge.addIssue({ title: 'The menu should list tea', body: 'Delete the coffee.' });
  await box.run('new', 'tea', '--issue', '1', '--yes', '--prompt', 'The password is hunter2.');
  box.write(box.in('tea', 'tea.txt'), 'Tea\n');
  await box.run('push', 'tea', '--commit', '--agent-message');
  expect(forge.pullRequests).toMatchObject([{ title: 'Add tea', body: 'It was missing.\n\nCloses #1' }]);
  expect(box.gitIn('tea', 'log', '-1', '--format=%B')).toBe('Make the menu list tea');
});

test('a logged-out gh is one message, with the link', async ({ box, forge }) => {
  await withCommit(box);
  rmSync(join(box.home, '.config/gh/hosts.yml'));
  const result = await box.attempt(['push', 'fix', '--pr']);
  expectRefusal(result, 'was pushed, but no pull request was opened', 'gh auth login --hostname github.com');
  expect(result.stderr).toContain(`${forge.siteOf()}/compare/main...worktree-fix`);
});

testOn(GITLAB)('a logged-out glab gives the link, and is no failure', async ({ box, forge }) => {
  await withCommit(box);
  forge.trouble = 'logged-out';
  const { code, stdout, stderr } = await box.attempt(['push', 'fix', '--pr']);
  expect([code, stdout]).toEqual([0, expect.stringContaining('/-/merge_requests/new?')]);
  expect(stderr).toContain('glab auth login');
});

describe('--edit', () => {
  const EDIT = [process.execPath, SPINNEY, 'push', 'fix', '--edit'];
  const env = { EDITOR: 'editor' };

  test('pushes nothing if the text is emptied', async ({ box, forge, terminal }) => {
    await withCommit(box);
    box.script('editor', 'echo > "$1"');
    await terminal(EDIT, { env }).sees('The text is empty, so nothing was pushed.');
    expect([...forge.branchesOf().keys()]).toEqual(['main']);
  });

  test('keeps the text if the pull request was opened meanwhile', async ({ box, forge, terminal }) => {
    await withCommit(box);
    const opens = `'${process.execPath}' '${SPINNEY}' -C '${box.repo}' push fix --pr`;
    box.script('editor', `${opens}; echo 'An hour of typing.' > "$1"; echo "$1" > "$HOME/edited"`);
    await terminal(EDIT, { env }).sees('Your text is in');
    expect(forge.pullRequests).toMatchObject([{ title: 'Fix the cart' }]);
    expect(box.read(box.read(join(box.home, 'edited')).trim())).toContain('An hour of typing.');
  });

  test('keeps a text that was refused, and opens one that is not', async ({ box, forge, terminal }) => {
    await withCommit(box);
    box.script('editor', `printf '%0300d\\n\\nAn hour of typing.' 0 > "$1"; echo "$1" > "$HOME/edited"`);
    await terminal(EDIT, { env }).sees('Title is too long');
    expect(box.read(box.read(join(box.home, 'edited')).trim())).toContain('An hour of typing.');
    box.script('editor', `printf '\\r\\n# Why\\r\\n' >> "$1"`);
    await terminal(EDIT, { env }).sees('/pull/1');
    expect(forge.pullRequests).toMatchObject([{ title: 'Fix the cart', body: '# Why' }]);
  });
});
