// What every forge must answer alike, through its real tool.

import { rmSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { forgeFor } from '../../src/forge/choose.ts';
import type { Forge } from '../../src/forge/forge.ts';
import { testOn } from './support/face.ts';
import { GITHUB } from './support/github.ts';
import { GITLAB } from './support/gitlab.ts';
import { type ScriptedForge, type ScriptedPullRequest, USER } from './support/scripted-forge.ts';

const TEXT = { title: '--fix "it" $(now) :id @file ü', body: 'One\n\n- two `2`' };

function proposed(forge: ScriptedForge, given: Partial<ScriptedPullRequest> = {}): ScriptedPullRequest {
  const { branch = 'fix', from } = given;
  forge.commit(branch, { 'fix.txt': `${forge.pullRequests.length}` }, { from });
  return forge.addPullRequest({ branch, ...given });
}

async function statusOf(client: Forge, { branch, number }: ScriptedPullRequest) {
  return (await client.statusOf([{ branch, number, site: client.site }]))[0];
}

describe.for([GITHUB, GITLAB])('$name', (face) => {
  const test = testOn(face);

  test('gives an issue as it was written', async ({ forge, client }) => {
    const { number } = forge.addIssue({
      ...TEXT,
      body: TEXT.body.replaceAll('\n', '\r\n'),
      state: 'closed',
      author: null,
    });
    const url = expect.stringMatching(`/acme/shop/(-/)?issues/${number}$`);
    expect(await client.issue(number)).toEqual({ number, url, ...TEXT, author: 'ghost', isOpen: false });
  });

  test('says what it does not have', async ({ box, forge, client }) => {
    const elsewhere = await forgeFor(forge.siteOf('acme/secret'), { env: box.env });
    const missing = (words: RegExp) => ({ code: 'forge-not-found', message: expect.stringMatching(words) });
    await expect(client.issue(9)).rejects.toMatchObject(missing(/has no issue 9/));
    await expect(client.pullRequest(9)).rejects.toMatchObject(missing(/has no (pull|merge) request 9/));
    await expect(elsewhere.openIssues()).rejects.toMatchObject(missing(/no repository acme\/secret/));
  });

  test('lists all that is open, newest first', async ({ forge, client }) => {
    forge.pageSize = 2;
    for (const state of ['open', 'closed', 'open', 'open'] as const) forge.addIssue({ state });
    proposed(forge, { state: 'closed' });
    for (const state of ['open', 'draft', 'open'] as const) forge.addPullRequest({ branch: 'fix', state });
    const lists = [await client.openIssues(), await client.openPullRequests()];
    expect(lists.flat().map(({ number }) => number)).toEqual([4, 3, 1, 8, 7, 6]);
  });

  test("says where a fork's branch is, and whether the user may push to it", async ({ forge, client }) => {
    const from = forge.fork('stranger');
    const pullRequest = proposed(forge, { from });
    const { number, commit } = pullRequest;
    const head = async () => (await client.pullRequest(number)).head;
    const site = forge.siteOf(from).href;
    expect(await head()).toEqual({ branch: 'fix', commit, site, isWritable: true, ref: face.headRefOf(number) });
    pullRequest.maintainerCanPush = false;
    expect(await head()).toMatchObject({ site, isWritable: false });
    rmSync(forge.folderOf(from), { recursive: true });
    expect(await head()).toMatchObject({ commit, site: null, isWritable: false });
  });

  test('opens a draft once', async ({ forge, client }) => {
    forge.commit('fix', { 'fix.txt': 'fixed' });
    const proposal = { branch: 'fix', base: 'main', ...TEXT, isDraft: true };
    expect(await client.propose(proposal)).toMatchObject({ number: 1, ...TEXT, state: 'draft', isNew: true });
    expect(await client.propose({ ...proposal, title: 'Again' })).toMatchObject({ number: 1, ...TEXT, isNew: false });
  });

  test("opens one from the user's fork, though a stranger has one of that name", async ({ forge, client }) => {
    proposed(forge, { from: forge.fork('stranger') });
    const from = forge.fork(USER);
    forge.commit('fix', { 'fix.txt': 'mine' }, { from });
    await client.propose({ branch: 'fix', base: 'main', fork: forge.siteOf(from), ...TEXT, isDraft: false });
    expect(forge.pullRequests[1]).toMatchObject({ from, base: 'main', state: 'open', ...TEXT });
  });

  test('passes on why it will not open one', async ({ forge, client }) => {
    forge.commit('fix', { 'fix.txt': 'fixed' });
    const proposal = { branch: 'fix', base: 'main', title: 'long '.repeat(60), body: '', isDraft: false };
    const details = [expect.stringMatching(/^title is too long/i)];
    await expect(client.propose(proposal)).rejects.toMatchObject({ code: 'forge-refused', details });
  });

  test('aims a pull request at another base', async ({ forge, client }) => {
    forge.commit('release', { 'release.txt': '1' });
    const pullRequest = proposed(forge);
    await client.changeBase(pullRequest.number, 'release');
    expect(pullRequest.base).toBe('release');
  });

  test('finds each branch its own pull request', async ({ forge, client }) => {
    forge.pageSize = 1;
    const [own, site] = [proposed(forge), forge.siteOf()];
    const forked = proposed(forge, { from: forge.fork('stranger') });
    const closed = proposed(forge, { branch: 'old', state: 'closed' });
    const statuses = await client.statusOf([
      { branch: 'fix', site: forge.siteOf('stranger/shop') },
      { branch: 'old', site },
      { branch: 'fix', site },
      { branch: 'old', site, number: closed.number },
      { branch: 'gone', site, number: 99 },
    ]);
    expect(statuses.map((each) => each?.number)).toEqual([
      forked.number,
      undefined,
      own.number,
      closed.number,
      undefined,
    ]);
  });

  test('is asked once about ten sessions', async ({ forge, client }) => {
    forge.commit('fix', { 'fix.txt': 'fixed' });
    const followed = Array.from({ length: 10 }, () => {
      const pullRequest = forge.addPullRequest({ branch: 'fix' });
      forge.addThread(pullRequest, 'Why?');
      return { branch: 'fix', site: forge.siteOf(), number: pullRequest.number };
    });
    const statuses = await client.statusOf([...followed, { branch: 'unproposed', site: forge.siteOf() }]);
    expect([statuses.flatMap((each) => each?.threads ?? []).length, forge.requests.length]).toEqual([10, 1]);
  });

  test('gives the last run of every check on the head', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.pageSize = 2;
    forge.addCheck(pullRequest, 'earlier', 'failed', '');
    forge.commit('fix', { 'more.txt': 'more' });
    forge.addCheck(pullRequest, 'a', 'failed', '');
    const states = { a: 'passed', b: 'failed', c: 'pending', d: 'skipped' } as const;
    for (const [name, state] of Object.entries(states)) forge.addCheck(pullRequest, name, state, '');
    const { checks } = await statusOf(client, pullRequest);
    expect(checks.map(({ name, state }) => [name, state])).toEqual(Object.entries(states));
  });

  test('gives the log of a check that it ran', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.addCheck(pullRequest, 'own', 'failed', '10%\r100%\n\x1b[31mFAIL\x1b[0m cart\n');
    forge.addCheck(pullRequest, 'elsewhere', 'failed');
    const { checks } = await statusOf(client, pullRequest);
    expect(await Promise.all(checks.map((check) => client.logOf(check)))).toEqual(['100%\nFAIL cart', undefined]);
  });

  test('gives every thread whole, on its line', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.pageSize = 2;
    const first = forge.addThread(pullRequest, 'Why?', { file: 'a b.txt', line: 3 });
    forge.addThread(pullRequest, 'Keep this', { line: 2, side: 'old', isResolved: true });
    forge.addThread(pullRequest, 'Outdated', { line: null });
    forge.reply(first, 'Because', USER);
    forge.reply(first, 'I see');
    const said = (body: string, author = 'reviewer') => ({ body, author, isOwn: author === USER });
    expect((await statusOf(client, pullRequest)).threads).toMatchObject([
      {
        file: 'a b.txt',
        line: 3,
        side: 'new',
        isResolved: false,
        comments: [said('Why?'), said('Because', USER), said('I see')],
      },
      { file: 'app.txt', line: 2, side: 'old', isResolved: true },
      { file: 'app.txt', line: null },
    ]);
  });

  test('follows a review to its end', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    const steps = [
      () => {},
      () => Object.assign(pullRequest, { needsReview: true }),
      () => forge.addReview(pullRequest, 'changes-requested'),
      () => forge.addReview(pullRequest, 'approved'),
    ];
    const reviews = [];
    for (const step of steps) {
      step();
      reviews.push((await statusOf(client, pullRequest)).review);
    }
    expect(reviews).toEqual([null, 'required', 'changes-requested', 'approved']);
  });

  test('says whether it can be merged', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    for (const mergeable of ['ready', 'blocked', 'conflicts', null] as const) {
      pullRequest.mergeable = mergeable;
      expect((await statusOf(client, pullRequest)).mergeable).toBe(mergeable);
    }
  });

  test.for(['merge', 'squash'] as const)('names the commit that a %s made', async (how, { forge, client }) => {
    const pullRequest = proposed(forge);
    const mergedAs = forge.merge(pullRequest, how, { deletesBranch: true });
    expect(await statusOf(client, pullRequest)).toMatchObject({ state: 'merged', mergedAs, mergeable: null });
  });

  test('each trouble has its own error', async ({ forge, client }) => {
    for (const trouble of ['offline', 'logged-out', 'rate-limited'] as const) {
      forge.trouble = trouble;
      await expect(client.statusOf([{ branch: 'fix', site: client.site }])).rejects.toMatchObject({
        code: `forge-${trouble}`,
      });
    }
  });
});
