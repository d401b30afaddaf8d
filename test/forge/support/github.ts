import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { once } from 'es-toolkit';
import { buildClientSchema, GraphQLError, graphql } from 'graphql';
import { CHECKOUT } from '../../support/sandbox.ts';
import {
  isOpen,
  PROJECT,
  type ScriptedCheck,
  type ScriptedComment,
  type ScriptedForge,
  type ScriptedIssue,
  type ScriptedPullRequest,
  type ScriptedThread,
  USER,
} from './scripted-forge.ts';
import { type Face, type Reply, type Request, TOKEN } from './serve.ts';

/** GitHub's own, so that a wrong query fails here too. The package's entry point would also load all of it as text. */
const schema = once(() => {
  const file = join(CHECKOUT, 'node_modules/@octokit/graphql-schema/schema.json');
  return buildClientSchema(JSON.parse(readFileSync(file, 'utf8')), { assumeValid: true });
});

const CONCLUSIONS = { passed: 'SUCCESS', failed: 'FAILURE', skipped: 'SKIPPED', pending: null };
const MERGEABLE = {
  ready: ['MERGEABLE', 'CLEAN'],
  blocked: ['MERGEABLE', 'BLOCKED'],
  conflicts: ['CONFLICTING', 'DIRTY'],
};

function failure(type: string, message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { type } });
}

/** The scripted state as GitHub's objects. A field that is a function takes that field's arguments. */
class Graph {
  constructor(private readonly forge: ScriptedForge) {}

  root() {
    const { forge } = this;
    return {
      repository: ({ owner, name }) =>
        `${owner}/${name}`.toLowerCase() === PROJECT
          ? this.repository(PROJECT)
          : failure('NOT_FOUND', `Could not resolve to a Repository with the name '${owner}/${name}'.`),
      node: ({ id }) =>
        [
          this.repository(PROJECT),
          ...forge.pullRequests.flatMap((each) => [
            this.pullRequest(each),
            this.rollup(each),
            ...each.threads.map((thread) => this.thread(each, thread)),
          ]),
        ].find((node) => node?.id === id),
      createPullRequest: ({ input }) => ({ pullRequest: this.pullRequest(this.create(input)) }),
    };
  }

  private create({ baseRefName: base, headRefName, title, body, draft }): ScriptedPullRequest {
    const { forge } = this;
    const [branch, owner] = headRefName.split(':').reverse();
    const from = owner ? `${owner}/shop` : PROJECT;
    const fault = [
      !forge.branchesOf(from).has(branch) && 'Head ref must be a branch',
      !forge.branchesOf().has(base) && 'Base ref must be a branch',
      title.trim() === '' && "Title can't be blank",
      title.length > 256 && 'Title is too long (maximum is 256 characters)',
      body.length > 65_536 && 'Body is too long (maximum is 65536 characters)',
      forge.pullRequests.some((each) => isOpen(each) && each.from === from && each.branch === branch) &&
        `A pull request already exists for ${headRefName}.`,
    ].find(Boolean);
    if (fault) throw failure('UNPROCESSABLE', fault);
    return forge.addPullRequest({ branch, from, base, title, body, author: USER, state: draft ? 'draft' : 'open' });
  }

  private page<T>(items: T[], nodeOf: (item: T) => object, { first, after = '0' }: { first?: number; after?: string }) {
    if (!first || first > 100) throw failure('EXCESSIVE_PAGINATION', 'Ask for between 1 and 100 records.');
    const end = Number(after) + Math.min(first, this.forge.pageSize);
    const pageInfo = { hasNextPage: end < items.length, endCursor: `${end}` };
    return { nodes: items.slice(Number(after), end).map(nodeOf), pageInfo };
  }

  private repository(name: string) {
    const { forge } = this;
    const one =
      <T extends { number: number }>(items: T[], nodeOf: (item: T) => object) =>
      ({ number }) => {
        const item = items.find((each) => each.number === number);
        return item ? nodeOf(item) : failure('NOT_FOUND', `Could not resolve to a node with the number of ${number}.`);
      };
    const many =
      <T extends { state: string; branch?: string }>(items: T[], nodeOf: (item: T) => object) =>
      ({ states, headRefName, orderBy, ...range }) => {
        const found = items.filter(
          (each) => (states?.includes(stateOf(each)) ?? true) && (!headRefName || each.branch === headRefName),
        );
        return this.page(orderBy?.direction === 'DESC' ? found.reverse() : found, nodeOf, range);
      };
    const issue = (each: ScriptedIssue) => this.issue(each, 'issues');
    const pullRequest = (each: ScriptedPullRequest) => this.pullRequest(each);
    return {
      __typename: 'Repository',
      id: `R_${name}`,
      url: forge.siteOf(name).href,
      viewerPermission: forge.writable.has(name) ? 'WRITE' : 'READ',
      issue: one(forge.issues, issue),
      issues: many(forge.issues, issue),
      pullRequest: one(forge.pullRequests, pullRequest),
      pullRequests: many(forge.pullRequests, pullRequest),
    };
  }

  private issue(item: ScriptedIssue | ScriptedPullRequest, kind: string) {
    const { number, title, body, author } = item;
    return {
      number,
      title,
      body,
      author: actor(author),
      state: stateOf(item),
      url: `${this.forge.siteOf()}/${kind}/${number}`,
    };
  }

  private pullRequest(item: ScriptedPullRequest) {
    const { from, reviews, threads, mergedAs } = item;
    const [mergeable, mergeStateStatus] = MERGEABLE[item.mergeable] ?? ['UNKNOWN', 'UNKNOWN'];
    const verdict = reviews.findLast((each) => each.verdict !== 'commented')?.verdict ?? 'review-required';
    return {
      ...this.issue(item, 'pull'),
      __typename: 'PullRequest',
      id: `PR_${item.number}`,
      isDraft: item.state === 'draft',
      baseRefName: item.base,
      baseRepository: this.repository(PROJECT),
      headRefName: item.branch,
      headRefOid: item.commit,
      headRepository: this.forge.has(from) ? this.repository(from) : null,
      isCrossRepository: from !== PROJECT,
      maintainerCanModify: from !== PROJECT && item.maintainerCanPush,
      reviewDecision: item.needsReview ? asEnum(verdict) : null,
      mergeable,
      mergeStateStatus,
      mergeCommit: mergedAs && { oid: mergedAs },
      commits: { nodes: [{ commit: { statusCheckRollup: this.rollup(item) } }] },
      reviews: (range) => this.page(reviews, (each) => this.comment(item, each, asEnum(each.verdict)), range),
      reviewThreads: (range) => this.page(threads, (each) => this.thread(item, each), range),
    };
  }

  private rollup({ number, checks, commit }: ScriptedPullRequest) {
    const ofHead = checks.filter((each) => each.commit === commit);
    // A status is replaced by the next of its name, and a run is not.
    const shown = ofHead.filter(
      (each) => each.log !== undefined || ofHead.findLast(({ name }) => name === each.name) === each,
    );
    const contexts = (range) => this.page(shown, (each) => this.check(each), range);
    return shown.length === 0 ? null : { __typename: 'StatusCheckRollup', id: `SCR_${number}`, contexts };
  }

  private check({ id, name, state, log }: ScriptedCheck) {
    if (log === undefined) {
      const status = { context: name, state: CONCLUSIONS[state] ?? 'PENDING', targetUrl: `https://ci.test/${id}` };
      return { __typename: 'StatusContext', id: `SC_${id}`, createdAt: new Date(0).toISOString(), ...status };
    }
    return {
      __typename: 'CheckRun',
      databaseId: id,
      name,
      conclusion: CONCLUSIONS[state],
      detailsUrl: `${this.forge.siteOf()}/actions/runs/1/job/${id}`,
      checkSuite: { app: { slug: 'github-actions' }, workflowRun: { event: 'pull_request', workflow: { name: 'CI' } } },
    };
  }

  private thread(pullRequest: ScriptedPullRequest, { id, file, line, side, isResolved, comments }: ScriptedThread) {
    return {
      __typename: 'PullRequestReviewThread',
      id: `PRRT_${id}`,
      path: file,
      line,
      subjectType: 'LINE',
      diffSide: side === 'old' ? 'LEFT' : 'RIGHT',
      isResolved,
      comments: (range) => this.page(comments, (each) => this.comment(pullRequest, each, 'SUBMITTED'), range),
    };
  }

  private comment({ number }: ScriptedPullRequest, { id, author, body, isPending }: ScriptedComment, state: string) {
    const url = `${this.forge.siteOf()}/pull/${number}#discussion_r${id}`;
    return {
      id: `C_${id}`,
      url,
      author: actor(author),
      body,
      viewerDidAuthor: author === USER,
      state: isPending ? 'PENDING' : state,
    };
  }
}

function actor(login: string | null) {
  return login && { __typename: 'User', login };
}

function asEnum(word: string): string {
  return word.toUpperCase().replace('-', '_');
}

function stateOf(item: { state: string }): string {
  return isOpen(item) ? 'OPEN' : asEnum(item.state);
}

function rateLimited({ retrySeconds }: ScriptedForge, isGraphql: boolean): Reply {
  const headers = {
    'x-ratelimit-remaining': '0',
    'x-ratelimit-reset': `${Math.floor(Date.now() / 1000) + retrySeconds}`,
  };
  const message = 'API rate limit exceeded for user ID 1.';
  return isGraphql
    ? { headers, body: { errors: [{ type: 'RATE_LIMITED', message }] } }
    : { status: 403, headers, body: { message } };
}

async function answer(forge: ScriptedForge, { method, url, headers, body }: Request): Promise<Reply> {
  // A company's own server has these under /api.
  const path = url.pathname.replace(/^\/api(\/v3)?/, '');
  const [, place, id] = /^\/(repos\/acme\/shop\/actions\/jobs|stored)\/(\d+)\/logs$/.exec(path) ?? [];
  const log = forge.pullRequests.flatMap(({ checks }) => checks).find((check) => `${check.id}` === id)?.log;
  if (place === 'stored') return { body: `\uFEFF${log.replace(/^(?=.)/gm, '2030-01-02T03:04:05.0000000Z ')}` };
  if (forge.trouble === 'logged-out' || headers.authorization !== `token ${TOKEN}`)
    return { status: 401, body: { message: 'Bad credentials' } };
  if (forge.trouble === 'rate-limited') return rateLimited(forge, path === '/graphql');
  if (log) return { status: 302, headers: { location: `https://logs.test/stored/${id}/logs` } };
  const edited = forge.pullRequests.find(({ number }) => path === `/repos/${PROJECT}/pulls/${number}`);
  if (method === 'PATCH' && edited) return { body: Object.assign(edited, { base: JSON.parse(body).base }) };
  if (path !== '/graphql') return { status: 404, body: { message: 'Not Found' } };
  const { query: source, variables: variableValues } = JSON.parse(body);
  const { data, errors } = await graphql({
    schema: schema(),
    source,
    variableValues,
    rootValue: new Graph(forge).root(),
  });
  return {
    body: { data, errors: errors?.map(({ message, path, extensions }) => ({ type: extensions.type, path, message })) },
  };
}

export const GITHUB: Face = {
  name: 'GitHub',
  program: 'gh',
  host: 'github.com',
  headRefOf: (number) => `refs/pull/${number}/head`,
  usesSocket: true,
  logIn(box, host, socket) {
    const login = { user: USER, oauth_token: TOKEN, users: { [USER]: { oauth_token: TOKEN } } };
    box.write(join(box.home, '.config/gh/hosts.yml'), JSON.stringify({ [host]: login }));
    box.write(join(box.home, '.config/gh/config.yml'), `version: "1"\nhttp_unix_socket: ${socket}\n`);
  },
  answer,
};
