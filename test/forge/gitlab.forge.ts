import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { forgeFor } from '../../src/forge/choose.ts';
import type { Forge } from '../../src/forge/forge.ts';
import { testOn } from './support/face.ts';
import { GITLAB } from './support/gitlab.ts';
import { onGitLab } from './support/gitlab-graph.ts';
import { PROJECT, type ScriptedForge, type ScriptedPullRequest } from './support/scripted-forge.ts';

const test = testOn(GITLAB);
const PROPOSAL = { branch: 'fix', base: 'main', title: 'Fix it', body: '', isDraft: false };

function proposed(forge: ScriptedForge): ScriptedPullRequest {
  forge.commit('fix', { 'fix.txt': 'fixed' });
  return forge.addPullRequest({ branch: 'fix' });
}

async function statusOf(client: Forge, number = 1) {
  return (await client.statusOf([{ branch: 'fix', site: client.site, number }]))[0];
}

async function checksOf(client: Forge): Promise<string[]> {
  return (await statusOf(client)).checks.map(({ name, state }) => `${name} ${state}`);
}

test('a description gives no orders', async ({ forge, client }) => {
  forge.commit('fix', { 'fix.txt': 'fixed' });
  expect(await client.propose({ ...PROPOSAL, body: 'Done.\n\n/close\n' })).toMatchObject({ state: 'open' });
});

test('a fork in a subgroup is proposed from, and its logs are read', async ({ forge, client }) => {
  const from = forge.fork('team/tools');
  forge.writable.add(from);
  forge.commit('fix', { 'fix.txt': 'fixed' }, { from });
  await client.propose({ ...PROPOSAL, fork: forge.siteOf(from) });
  forge.addCheck(forge.pullRequests[0], 'test', 'failed', 'FAIL cart');
  const [status] = await client.statusOf([{ branch: 'fix', site: forge.siteOf(from) }]);
  expect(await client.logOf(status.checks[0])).toBe('FAIL cart');
});

test('more merge requests than one query may hold are asked about in turn', async ({ forge, client }) => {
  proposed(forge);
  for (let count = 1; count < 12; count++) forge.addPullRequest({ branch: 'fix' });
  const numbers = forge.pullRequests.map(({ number }) => number);
  const statuses = await client.statusOf(numbers.map((number) => ({ branch: 'fix', site: client.site, number })));
  expect([statuses.map(({ number }) => number), forge.requests.length]).toEqual([numbers, 2]);
});

test('a fast-forward lands as the head itself', async ({ forge, client }) => {
  const pullRequest = proposed(forge);
  forge.git(PROJECT, 'update-ref', 'refs/heads/main', pullRequest.commit);
  Object.assign(pullRequest, { state: 'merged', mergedAs: pullRequest.commit });
  expect((await statusOf(client)).mergedAs).toBe(pullRequest.commit);
});

test("a draft's conflicts are not hidden by its being a draft", async ({ forge, client }) => {
  Object.assign(proposed(forge), { state: 'draft', mergeable: 'conflicts' });
  expect((await statusOf(client)).mergeable).toBe('conflicts');
});

describe('a pipeline', () => {
  test('is not held up by optional jobs', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.addCheck(pullRequest, 'test', 'passed', '');
    onGitLab(forge.addCheck(pullRequest, 'lint', 'failed', ''), { allowFailure: true });
    onGitLab(forge.addCheck(pullRequest, 'deploy', 'pending', ''), { allowFailure: true, status: 'MANUAL' });
    expect(await checksOf(client)).toEqual(['test passed', 'lint skipped', 'deploy skipped']);
  });

  test('that was cancelled has not passed', async ({ forge, client }) => {
    const pullRequest = proposed(forge);
    forge.addCheck(pullRequest, 'build', 'passed', '');
    onGitLab(forge.addCheck(pullRequest, 'test', 'pending', ''), { status: 'CANCELED' });
    expect(await checksOf(client)).toEqual(['build passed', 'test skipped', 'pipeline failed']);
  });

  test('that could not start says why', async ({ forge, client }) => {
    onGitLab(proposed(forge), { headPipeline: { id: 'p', status: 'FAILED', path: `/${PROJECT}/-/pipelines/1` } });
    const [check] = (await statusOf(client)).checks;
    expect([check.state, await client.logOf(check)]).toEqual(['failed', 'jobs config should contain a job']);
  });

  test('gives the log of what failed downstream of a trigger', async ({ forge, client }) => {
    const downstreamPipeline = { path: `/${PROJECT}/-/pipelines/2` };
    onGitLab(forge.addCheck(proposed(forge), 'trigger', 'failed'), { webPath: null, downstreamPipeline });
    forge.addCheck(forge.addPullRequest({ branch: 'fix' }), 'child', 'failed', 'FAIL child');
    expect(await client.logOf((await statusOf(client)).checks[0])).toBe('FAIL child');
  });
});

test('with no token, it says how to log in', async ({ box, client }) => {
  rmSync(join(box.home, '.config/glab-cli/config.yml'));
  const hint = 'Log in: glab auth login --hostname gitlab.com';
  await expect(client.openIssues()).rejects.toMatchObject({ code: 'forge-logged-out', hint });
});

describe("a company's own server", () => {
  const test = testOn(GITLAB, 'git.acme.test');

  test('is reached with its own token, and not with that for gitlab.com', async ({ box, forge }) => {
    forge.addIssue({ title: 'Ours' });
    const client = await forgeFor(forge.siteOf(), { env: { ...box.env, GITLAB_TOKEN: 'for-another-host' } });
    expect([client.name, (await client.issue(1)).title]).toEqual(['GitLab', 'Ours']);
  });

  test('is not taken for GitLab because of a token for gitlab.com', async ({ box, forge: _ }) => {
    const asked = forgeFor(new URL('https://other.test/acme/shop'), { env: { ...box.env, GITLAB_TOKEN: 'token' } });
    await expect(asked).rejects.toMatchObject({ code: 'no-forge' });
  });
});
