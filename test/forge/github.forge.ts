import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { forgeFor } from '../../src/forge/choose.ts';
import { placeOf } from '../support/sandbox.ts';
import { need } from '../support/scenario.ts';
import { testOn } from './support/face.ts';
import { GITHUB } from './support/github.ts';
import { type ScriptedForge, USER } from './support/scripted-forge.ts';
import { TOKEN } from './support/serve.ts';

const test = testOn(GITHUB);

function proposed(forge: ScriptedForge, branch = 'fix', from?: string) {
  forge.commit(branch, { 'fix.txt': `${from} ${forge.pullRequests.length}` }, { from });
  return forge.addPullRequest({ branch, ...(from && { from }) });
}

describe('a poll', () => {
  test('is one request, however many branches it asks about', async ({ forge, client }) => {
    const site = forge.siteOf();
    const [first, second] = [proposed(forge, 'a'), proposed(forge, 'say-"b"')];
    const unproposed = Array.from({ length: 50 }, (_, index) => ({ branch: `other-${index}`, site }));
    const statuses = await client.statusOf([
      { branch: 'a', site, number: first.number },
      { branch: 'say-"b"', site },
      { branch: 'gone', site, number: 99 },
      ...unproposed,
    ]);
    expect(statuses.map((each) => each?.number)).toEqual([first.number, second.number, ...Array(51).fill(undefined)]);
    expect(forge.requests).toHaveLength(1);
  });

  test('asks for a further page only where there is one', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.pageSize = 2;
    const threads = ['a', 'b', 'c'].map((body) => forge.addThread(pullRequest, body));
    for (const name of ['x', 'y', 'z']) {
      forge.addCheck(pullRequest, name, 'passed', '');
      forge.reply(threads[2], name);
    }
    const [status] = await client.statusOf([{ branch: 'fix', site: forge.siteOf() }]);
    expect(status.checks.map(({ name }) => name)).toEqual(['x', 'y', 'z']);
    expect(status.threads.map(({ comments }) => comments.map(({ body }) => body).join(''))).toEqual(['a', 'b', 'cxyz']);
    expect(forge.requests).toHaveLength(4);
  });

  test("tells a branch from those of the same name in other people's forks", async ({ forge, client }) => {
    const [mine, ...others] = [USER, 'one', 'two', 'three'].map((owner) => forge.fork(owner));
    const [inFork] = [mine, ...others].map((from) => proposed(forge, 'fix', from));
    const statuses = await client.statusOf(
      [forge.siteOf(), forge.siteOf(mine)].map((site) => ({ branch: 'fix', site })),
    );
    expect(statuses.map((each) => each?.number)).toEqual([undefined, inFork.number]);
  });

  test("does not take a reused branch's old pull request for its own", async ({ forge, client }) => {
    forge.merge(proposed(forge));
    proposed(forge).state = 'closed';
    expect(await client.statusOf([{ branch: 'fix', site: forge.siteOf() }])).toEqual([undefined]);
  });

  test('gives commit statuses, and only the latest run of a check', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.addCheck(pullRequest, 'test', 'failed', 'no');
    forge.addCheck(pullRequest, 'test', 'pending', '');
    forge.addCheck(pullRequest, 'deploy', 'failed');
    const [{ checks }] = await client.statusOf([{ branch: 'fix', site: forge.siteOf() }]);
    expect(checks.map(({ name, state }) => `${name} ${state}`)).toEqual(['test pending', 'deploy failed']);
  });

  test("counts a review's own text as a thread, until its author approves", async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.addReview(pullRequest, 'changes-requested', 'Too slow.', 'first');
    forge.addReview(pullRequest, 'changes-requested', 'No tests.\r\nAdd some.', 'second');
    forge.addReview(pullRequest, 'approved', '', 'first');
    const [status] = await client.statusOf([{ branch: 'fix', site: forge.siteOf() }]);
    expect(status).toMatchObject({
      review: 'changes-requested',
      threads: [
        { file: null, isResolved: true },
        { file: null, isResolved: false, comments: [{ author: 'second', body: 'No tests.\nAdd some.' }] },
      ],
    });
  });

  test('leaves out a review that the user is still writing', async ({ forge, client }) => {
    forge.addThread(proposed(forge), 'Hmm').comments[0].isPending = true;
    expect(await client.statusOf([{ branch: 'fix', site: forge.siteOf() }])).toMatchObject([{ threads: [] }]);
  });
});

test('a log ends at the step that failed, and is plain text', async ({ forge, client }) => {
  const log = 'npm test\n\x1b[31mFAIL\x1b[0m cart\x1b]52;c;aGk=\x07\n##[error]Exit code 1.\nPost job cleanup.\n';
  forge.addCheck(proposed(forge), 'test', 'failed', log);
  const [{ checks }] = await client.statusOf([{ branch: 'fix', site: forge.siteOf() }]);
  expect(await client.logOf(checks[0])).toBe('npm test\nFAIL cart\n##[error]Exit code 1.');
});

test('a rebase on the forge is named by its last commit', async ({ forge, client }) => {
  const pullRequest = proposed(forge);
  forge.commit('main', { 'other.txt': 'other' });
  forge.merge(pullRequest, 'rebase', { deletesBranch: true });
  const [status] = await client.statusOf([{ branch: 'fix', site: forge.siteOf(), number: pullRequest.number }]);
  expect(status).toMatchObject({ state: 'merged', mergeable: null, mergedAs: forge.branchesOf().get('main') });
  expect(status.head.commit).not.toBe(status.mergedAs);
});

describe('what goes wrong is named:', () => {
  test('gh is missing', async ({ box, forge }) => {
    rmSync(join(box.bin, 'gh'));
    await expect(forgeFor(forge.siteOf(), box)).rejects.toMatchObject({ code: 'forge-tool-missing' });
  });

  test('gh has never logged in', async ({ box, client }) => {
    rmSync(join(box.home, '.config/gh/hosts.yml'));
    await expect(client.openIssues()).rejects.toMatchObject({
      code: 'forge-logged-out',
      hint: 'Log in: gh auth login --hostname github.com',
    });
  });

  test('there is no network', async ({ box, client }) => {
    box.write(join(box.home, '.config/gh/config.yml'), 'version: "1"\n');
    await expect(client.openIssues()).rejects.toMatchObject({ code: 'forge-offline' });
  });

  test('a rate limit, with its end', async ({ forge, client }) => {
    forge.trouble = 'rate-limited';
    for (const ask of [
      () => client.openIssues(),
      () => client.logOf({ id: 'job-1', name: '', state: 'failed', url: null }),
    ]) {
      const error = await ask().catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'forge-rate-limited', hint: 'Try again in 10 minutes.' });
      expect((error.retryAt - Date.now()) / 60_000).toBeCloseTo(10, 0);
    }
  });

  test('the repository cannot be seen', async ({ box, forge }) => {
    const client = await forgeFor(forge.siteOf('acme/secret'), box);
    await expect(client.issue(1)).rejects.toThrow('github.com has no repository acme/secret that you can see.');
  });
});

test("the user's settings for gh's output do not spoil its answers", async ({ box, forge }) => {
  forge.addIssue({ title: 'Slow' });
  const env = {
    ...box.env,
    GH_FORCE_TTY: '80',
    CLICOLOR_FORCE: '1',
    GH_DEBUG: 'api',
    GH_PAGER: 'wc',
    GH_HOST: 'other.test',
  };
  expect(await (await forgeFor(forge.siteOf(), { env })).issue(1)).toMatchObject({ title: 'Slow' });
});

test('an ssh alias stands for its host', async ({ box, forge, skip }) => {
  need(box, 'ssh', skip);
  rmSync(join(box.bin, 'ssh'));
  // ssh finds its config without HOME.
  box.script('ssh', `exec ${placeOf('ssh')} -F "$HOME/ssh-config" "$@"`);
  box.write(join(box.home, 'ssh-config'), 'Host github.com-work\n  HostName ssh.github.com\n  Port 443\n');
  expect((await forgeFor(new URL('https://github.com-work/acme/shop'), box)).site).toEqual(forge.siteOf());
});

describe("a company's own server", () => {
  const test = testOn(GITHUB, 'code.acme.test');

  test("is reached with its own login, and not with another server's token", async ({ box, forge }) => {
    forge.addIssue({ title: 'Slow' });
    const env = { ...box.env, GH_HOST: 'other.test', GH_ENTERPRISE_TOKEN: 'for-the-other' };
    expect(await (await forgeFor(forge.siteOf(), { env })).issue(1)).toMatchObject({ title: 'Slow' });
  });

  test('is sent nothing unless gh is set up for it', async ({ box, forge }) => {
    rmSync(join(box.home, '.config/gh/hosts.yml'));
    const env = { ...box.env, GH_TOKEN: TOKEN, GH_ENTERPRISE_TOKEN: TOKEN };
    await expect(forgeFor(forge.siteOf(), { env })).rejects.toMatchObject({ code: 'no-forge' });
    expect(forge.requests).toEqual([]);
  });

  test('can be named by the environment alone', async ({ box, forge }) => {
    rmSync(join(box.home, '.config/gh/hosts.yml'));
    const env = { ...box.env, GH_HOST: forge.host, GH_ENTERPRISE_TOKEN: TOKEN };
    expect(await (await forgeFor(forge.siteOf(), { env })).openIssues()).toEqual([]);
  });
});
