import { chunk } from 'es-toolkit';
import type { ForgeCheck, Issue, PullRequest, PullRequestStatus } from '../../protocol/forge.ts';
import type { Api } from '../api.ts';
import { notFound } from '../errors.ts';
import type { Forge, Proposal, StatusQuery } from '../forge.ts';
import { logTail } from '../log.ts';
import {
  CHECKS,
  COMMENTS,
  type CommentNode,
  ISSUE,
  type IssueNode,
  type List,
  MAX_PAGE,
  OPEN_ISSUES,
  OPEN_PULL_REQUESTS,
  openFrom,
  type Page,
  PULL_REQUEST,
  type PullRequestNode,
  pageOf,
  REVIEWS,
  STATUS,
  type StatusNode,
  THREADS,
  type ThreadNode,
} from './queries.ts';
import { issueFrom, JOB_PREFIX, pullRequestFrom, statusFrom, upToFailure } from './translate.ts';

/** GitHub refuses a query that could return more than 500,000 nodes, or that takes ten seconds. */
const MAX_FOLLOWED_IN_A_QUERY = 100;
/** GraphQL's integers have 32 bits. */
const MAX_NUMBER = 2 ** 31 - 1;

export class GitHub implements Forge {
  readonly name = 'GitHub';
  readonly site: URL;

  constructor(private readonly api: Api) {
    this.site = api.site;
  }

  async issue(number: number): Promise<Issue> {
    return issueFrom(await this.numbered<IssueNode>('issue', number, ISSUE, 'issue'));
  }

  async pullRequest(number: number): Promise<PullRequest> {
    return pullRequestFrom(await this.numbered<PullRequestNode>('pullRequest', number, PULL_REQUEST, 'pull request'));
  }

  async openIssues(): Promise<Issue[]> {
    return (await this.listed<IssueNode>(OPEN_ISSUES)).map(issueFrom);
  }

  async openPullRequests(): Promise<PullRequest[]> {
    return (await this.listed<PullRequestNode>(OPEN_PULL_REQUESTS)).map(pullRequestFrom);
  }

  async propose({ branch, base, fork, title, body, isDraft }: Proposal): Promise<PullRequest & { isNew: boolean }> {
    const list = openFrom(branch, PULL_REQUEST);
    const { id, page } = await this.repository<{ page: Page<PullRequestNode> }>(`page: ${pageOf(list)}`);
    const open = (await this.all(id, list, page)).find((node) => this.comesFrom(fork ?? this.site, node));
    if (open) return { ...pullRequestFrom(open), isNew: false };
    const headRefName = fork ? `${ownerOf(fork)}:${branch}` : branch;
    const { created } = await this.api.graphql<{ created: { pullRequest: PullRequestNode } | null }>(
      `mutation($input: CreatePullRequestInput!) { created: createPullRequest(input: $input) { pullRequest { ${PULL_REQUEST} } } }`,
      { input: { repositoryId: id, baseRefName: base, headRefName, title, body, draft: isDraft } },
    );
    if (!created) throw notFound(this.api.tool, this.site);
    return { ...pullRequestFrom(created.pullRequest), isNew: true };
  }

  async changeBase(number: number, base: string): Promise<void> {
    const options = { method: 'PATCH', body: { base }, what: `pull request ${number}` };
    await this.api.request(`repos${this.site.pathname}/pulls/${number}`, options);
  }

  async statusOf(wanted: StatusQuery[]): Promise<(PullRequestStatus | undefined)[]> {
    const statuses = [];
    // In turn, since GitHub counts requests that overlap against the user.
    for (const some of chunk(wanted, MAX_FOLLOWED_IN_A_QUERY))
      for (const node of await this.find(some)) statuses.push(node && (await this.complete(node)));
    return statuses;
  }

  async logOf({ id }: ForgeCheck): Promise<string | undefined> {
    if (!id.startsWith(JOB_PREFIX)) return undefined;
    const path = `repos${this.site.pathname}/actions/jobs/${Number(id.slice(JOB_PREFIX.length))}/logs`;
    // A log is deleted after some months.
    const { status, text } = await this.api.request(path, { accepts: [404, 410], isLog: true });
    return status === 200 ? logTail(upToFailure(text)) : undefined;
  }

  private async find(wanted: StatusQuery[]): Promise<(StatusNode | undefined)[]> {
    const fields = wanted.map(({ branch, number }, index) =>
      number
        ? `at${index}: pullRequest(number: ${number}) { ...status }`
        : `at${index}: ${pageOf(openFrom(branch, '...status'))}`,
    );
    const { id, ...found } = await this.repository<Record<`at${number}`, StatusNode | Page<StatusNode> | null>>(
      fields.join('\n'),
      `fragment status on PullRequest { ${STATUS} }`,
    );
    const nodes = [];
    for (const [index, { branch, site }] of wanted.entries()) {
      const one = found[`at${index}`] ?? undefined;
      if (!one || !('nodes' in one)) nodes.push(one);
      else nodes.push((await this.all(id, openFrom(branch, STATUS), one)).find((node) => this.comesFrom(site, node)));
    }
    return nodes;
  }

  private async complete(node: StatusNode): Promise<PullRequestStatus> {
    const rollup = node.commits.nodes[0]?.commit.statusCheckRollup;
    const checks = rollup ? await this.all(rollup.id, CHECKS, rollup.contexts) : [];
    const reviews = await this.all(node.id, REVIEWS, node.reviews);
    const threads: [ThreadNode, CommentNode[]][] = [];
    for (const thread of await this.all(node.id, THREADS, node.reviewThreads))
      threads.push([thread, await this.all(thread.id, COMMENTS, thread.comments)]);
    return statusFrom(node, { checks, reviews, threads });
  }

  /** Names are compared as little as can be, since a remote still works after its repository has been renamed. */
  private comesFrom(site: URL, { isCrossRepository, headRepository }: PullRequestNode): boolean {
    if (site.pathname.toLowerCase() === this.site.pathname.toLowerCase()) return !isCrossRepository;
    return isCrossRepository && headRepository !== null && ownerOf(new URL(headRepository.url)) === ownerOf(site);
  }

  private async repository<T>(fields: string, fragments = ''): Promise<T & { id: string }> {
    const [, owner = '', name = ''] = this.site.pathname.split('/');
    const { repository } = await this.api.graphql<{ repository: (T & { id: string }) | null }>(
      `query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { id ${fields} } } ${fragments}`,
      { owner, name },
    );
    if (!repository) throw notFound(this.api.tool, this.site);
    return repository;
  }

  private async numbered<T>(field: string, number: number, item: string, noun: string): Promise<T> {
    const found =
      number <= MAX_NUMBER &&
      (await this.repository<{ one: T | null }>(`one: ${field}(number: ${number}) { ${item} }`)).one;
    if (!found) throw notFound(this.api.tool, this.site, `${noun} ${number}`);
    return found;
  }

  private async listed<T>(list: List): Promise<T[]> {
    const { id, page } = await this.repository<{ page: Page<T> }>(`page: ${pageOf(list)}`);
    return this.all(id, list, page);
  }

  /** The whole of a node's list, given its first page. */
  private async all<T>(id: string, list: List, first: Page<T>): Promise<T[]> {
    const next = pageOf(list, `first: ${MAX_PAGE}, after: $after`);
    const query = `query($id: ID!, $after: String) { node(id: $id) { ... on ${list.on} { page: ${next} } } }`;
    const items = [...first.nodes];
    for (let page: Page<T> | undefined = first; page?.pageInfo.hasNextPage; items.push(...(page?.nodes ?? []))) {
      const variables: object = { id, after: page.pageInfo.endCursor };
      page = (await this.api.graphql<{ node: { page: Page<T> } | null }>(query, variables)).node?.page;
    }
    return items.filter((item) => item !== null);
  }
}

function ownerOf(site: URL): string {
  return site.pathname.split('/')[1]?.toLowerCase() ?? '';
}
