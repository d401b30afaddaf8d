import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { answerQuery, PROJECT_ID } from './gitlab-graph.ts';
import { isOpen, PROJECT, type ScriptedForge, USER } from './scripted-forge.ts';
import { type Face, type Reply, type Request, TOKEN } from './serve.ts';

const NOT_FOUND: Reply = { status: 404, body: { message: '404 Not Found' } };

/** With the sections, colours and times that a runner adds. */
function traceOf(log: string): string {
  const section = (name: string, text: string) =>
    `section_start:1:${name}\r\x1b[0K${text}section_end:2:${name}\r\x1b[0K`;
  const script = section('step_script', log.replace(/\n?$/, '\n'));
  const trace = script + section('cleanup_file_variables', '\x1b[36;1mCleaning up project directory\x1b[0;m\n');
  return trace.replace(/(^|\n)(?!$)/g, '$12030-01-02T03:04:05.000000Z 01O ');
}

function create(forge: ScriptedForge, from: string, given): Reply {
  const { source_branch: branch, target_branch: base, title, description: body } = given;
  if (from !== PROJECT && given.target_project_id !== PROJECT_ID) return NOT_FOUND;
  if (!forge.writable.has(from)) return { status: 403, body: { message: '403 Forbidden' } };
  if (title.length > 255)
    return { status: 400, body: { message: { title: ['is too long (maximum is 255 characters)'] } } };
  if (!forge.branchesOf(from).has(branch))
    return { status: 400, body: { message: { source_branch: ['does not exist'] } } };
  if (!forge.branchesOf().has(base)) return { status: 400, body: { message: { target_branch: ['does not exist'] } } };
  const open = forge.pullRequests.find((each) => isOpen(each) && each.from === from && each.branch === branch);
  const message = [`Another open merge request already exists for this source branch: !${open?.number}`];
  if (open) return { status: 409, body: { message } };
  const plain = title.replace(/^Draft: /, '');
  const state = plain === title ? 'open' : 'draft';
  const created = forge.addPullRequest({ branch, from, base, title: plain, body, author: USER, state });
  // A quick action.
  if (/^\/close$/im.test(body.replaceAll('\r', '').trim())) created.state = 'closed';
  return { status: 201, body: { iid: created.number } };
}

function answerRest(forge: ScriptedForge, { method, url, body }: Request): Reply {
  const [, encoded = '', kind, id, part] =
    /^\/api\/v4\/projects\/([^/]+)\/(\w+)(?:\/(\d+))?(?:\/(\w+))?$/.exec(url.pathname) ?? [];
  const project = decodeURIComponent(encoded);
  const pullRequest = forge.pullRequests.find(({ number }) => `${number}` === id);
  if (kind === 'merge_requests' && method === 'POST') return create(forge, project, JSON.parse(body));
  if (kind === 'merge_requests' && project === PROJECT && pullRequest) {
    if (method === 'PUT') pullRequest.base = JSON.parse(body).target_branch;
    const { mergedAs, commit } = pullRequest;
    return { body: { iid: pullRequest.number, squash_commit_sha: mergedAs === commit ? null : mergedAs } };
  }
  const checks = forge.pullRequests.filter(({ from }) => from === project).flatMap((each) => each.checks);
  const log = checks.find((check) => `${check.id}` === id)?.log;
  if (kind === 'jobs' && part === 'trace' && log !== undefined) return { body: traceOf(log) };
  // A pipeline has its merge request's number.
  if (kind !== 'pipelines' || pullRequest?.from !== project) return NOT_FOUND;
  if (!part)
    return { body: { yaml_errors: pullRequest.checks.length > 0 ? null : 'jobs config should contain a job' } };
  const failed = pullRequest.checks.filter(({ state }) => state === url.searchParams.get('scope'));
  return { body: failed.map((check) => ({ id: check.id, allow_failure: false })) };
}

async function answer(forge: ScriptedForge, request: Request): Promise<Reply> {
  const { url, headers, body } = request;
  if (forge.trouble === 'logged-out' || headers['private-token'] !== TOKEN)
    return { status: 401, body: { message: '401 Unauthorized' } };
  if (forge.trouble === 'rate-limited')
    return { status: 429, headers: { 'retry-after': `${forge.retrySeconds}` }, body: 'Retry later\n' };
  if (body && headers['content-type'] !== 'application/json') return { status: 415 };
  return url.pathname === '/api/graphql'
    ? { body: await answerQuery(forge, JSON.parse(body)) }
    : answerRest(forge, request);
}

export const GITLAB: Face = {
  name: 'GitLab',
  program: 'glab',
  host: 'gitlab.com',
  headRefOf: (number) => `refs/merge-requests/${number}/head`,
  logIn(box, host, address) {
    const file = join(box.home, '.config/glab-cli/config.yml');
    box.write(file, `hosts:\n  ${host}:\n    token: ${TOKEN}\n    api_host: ${address}\n    api_protocol: http\n`);
    chmodSync(file, 0o600);
  },
  answer,
};
