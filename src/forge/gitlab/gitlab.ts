import { chunk, compact, uniq } from 'es-toolkit';
import { unlessFailing } from '../../base/errors.ts';
import type { ForgeCheck, Issue, PullRequest, PullRequestStatus } from '../../protocol/forge.ts';
import type { Api } from '../api.ts';
import { loggedOut, notFound, refused } from '../errors.ts';
import type { Forge, Proposal, StatusQuery } from '../forge.ts';
import { logTail } from '../log.ts';
import { withDraftMark, withoutQuickActions } from './proposal.ts';
import {
  type BranchNode,
  type IssueNode,
  type JobNode,
  type MergeRequestNode,
  type NoteNode,
  type Page,
  QUERIES,
  STATUSES_AT_ONCE,
  type StatusNode,
} from './queries.ts';
import { withoutRunnersMarks } from './trace.ts';
import { checksFrom, issueFrom, localId, mergeableOf, pullRequestFrom, reviewOf, threadsFrom } from './translate.ts';

/** The address of a job or a pipeline, which may be in a fork or in a project downstream. */
const CHECK_PATH = /^\/(.+)\/-\/(jobs|pipelines)\/(\d+)$/;
/** A log has expired, or only the project's members may read it. */
const UNREADABLE = [403, 404];
const INVALID = [400, 403, 409, 422];

interface Statuses {
  found: PullRequestStatus[];
  /** The open merge requests from branches of the given names, in any project. */
  byBranch: BranchNode[];
}

export class GitLab implements Forge {
  readonly name = 'GitLab';
  readonly site: URL;

  constructor(private readonly api: Api) {
    this.site = api.site;
  }

  async issue(number: number): Promise<Issue> {
    return issueFrom(await this.numbered<IssueNode>(QUERIES.issue, number, 'issue'));
  }

  async pullRequest(number: number): Promise<PullRequest> {
    return pullRequestFrom(await this.numbered<MergeRequestNode>(QUERIES.mergeRequest, number, 'merge request'));
  }

  async openIssues(): Promise<Issue[]> {
    return (await this.listed<IssueNode>(QUERIES.openIssues)).map(issueFrom);
  }

  async openPullRequests(): Promise<PullRequest[]> {
    return (await this.listed<MergeRequestNode>(QUERIES.openMergeRequests)).map(pullRequestFrom);
  }

  async propose(proposal: Proposal): Promise<PullRequest & { isNew: boolean }> {
    const { branch, fork: site = this.site } = proposal;
    const open = numberAmong(await this.listed<BranchNode>(QUERIES.byBranch, { branches: [branch] }), { branch, site });
    return { ...(await this.pullRequest(open ?? (await this.create(proposal)))), isNew: open === undefined };
  }

  async changeBase(number: number, base: string): Promise<void> {
    const change = { method: 'PUT', body: { target_branch: base }, what: `merge request ${number}` };
    await this.api.request(`${restPathOf(pathOf(this.site))}/merge_requests/${number}`, change);
  }

  async statusOf(wanted: StatusQuery[]): Promise<(PullRequestStatus | undefined)[]> {
    const known = uniq(compact(wanted.map(({ number }) => number)));
    const branches = uniq(wanted.filter(({ number }) => !number).map(({ branch }) => branch));
    // The branches are looked up along with the first numbers, so a usual poll is one request.
    const { found, byBranch } = await this.statuses(known.slice(0, STATUSES_AT_ONCE), branches);
    const numbers = wanted.map((each) => each.number ?? numberAmong(byBranch, each));
    const left = uniq(compact(numbers)).filter((number) => !known.slice(0, STATUSES_AT_ONCE).includes(number));
    for (const some of chunk(left, STATUSES_AT_ONCE)) found.push(...(await this.statuses(some, [])).found);
    return numbers.map((number) => found.find((status) => status.number === number));
  }

  async logOf({ url }: ForgeCheck): Promise<string | undefined> {
    const [, project, kind, id] = CHECK_PATH.exec(new URL(url ?? '/', this.site).pathname) ?? [];
    if (!project) return undefined;
    const base = restPathOf(project);
    if (kind === 'jobs') return this.traceOf(`${base}/jobs/${id}`);
    const path = `${base}/pipelines/${id}`;
    const jobs = await this.ifReadable<{ id: number; allow_failure: boolean }[]>(
      `${path}/jobs?scope=failed&per_page=100`,
    );
    const failed = jobs?.find((job) => !job.allow_failure);
    if (failed) return this.traceOf(`${base}/jobs/${failed.id}`);
    const faults = (await this.ifReadable<{ yaml_errors?: string | null }>(path))?.yaml_errors;
    return faults ? logTail(faults) : undefined;
  }

  private async traceOf(job: string): Promise<string | undefined> {
    const { status, text } = await this.api.request(`${job}/trace`, { accepts: UNREADABLE, isLog: true });
    return (status === 200 && logTail(withoutRunnersMarks(text))) || undefined;
  }

  private async ifReadable<T>(path: string): Promise<T | undefined> {
    const { status, text } = await this.api.request(path, { accepts: UNREADABLE });
    return status === 200 ? unlessFailing(() => JSON.parse(text) as T) : undefined;
  }

  /** Through the REST API, since GraphQL cannot open one from a fork. */
  private async create({ branch, base, fork = this.site, title, body, isDraft }: Proposal): Promise<number> {
    const { id } = await this.project<{ id: string }>(QUERIES.projectId);
    const answer = await this.api.json<{ iid?: number; message?: unknown; error?: unknown }>(
      `${restPathOf(pathOf(fork))}/merge_requests`,
      {
        accepts: INVALID,
        body: {
          source_branch: branch,
          target_branch: base,
          target_project_id: Number(localId(id)),
          title: isDraft ? withDraftMark(title) : title,
          description: withoutQuickActions(body),
        },
      },
    );
    if (answer.iid === undefined) throw refused(this.api.tool, reasonsIn(answer.message ?? answer.error));
    return answer.iid;
  }

  private async statuses(numbers: number[], branches: string[]): Promise<Statuses> {
    const { currentUser, project } = await this.api.graphql<{
      currentUser: { username: string } | null;
      project: { page: Page<BranchNode> | null; byNumber: Page<StatusNode> | null } | null;
    }>(QUERIES.statuses, { path: pathOf(this.site), iids: numbers.map(String), branches });
    if (!currentUser) throw loggedOut(this.api.tool, this.site);
    if (!project) throw notFound(this.api.tool, this.site);
    const found = [];
    for (const node of project.byNumber?.nodes ?? []) found.push(await this.complete(node, currentUser.username));
    return { found, byBranch: await toTheEnd(project.page, this.pagesOf(QUERIES.byBranch, { branches })) };
  }

  private async complete(node: StatusNode, user: string): Promise<PullRequestStatus> {
    const { iid, headPipeline: pipeline } = node;
    const more = <T>(query: string, after: string): Promise<T> => this.numbered(query, iid, 'merge request', { after });
    const notes = await toTheEnd(node.notes, async (after) => {
      return (await more<{ notes: Page<NoteNode> }>(QUERIES.notes, after)).notes;
    });
    const jobs = await toTheEnd<JobNode>(pipeline?.jobs, async (after) => {
      const { headPipeline: now } = await more<Pick<StatusNode, 'headPipeline'>>(QUERIES.jobs, after);
      // The jobs of a pipeline that has started meanwhile are for the next poll.
      return now?.id === pipeline?.id ? now?.jobs : null;
    });
    return {
      ...pullRequestFrom(node),
      checks: pipeline ? checksFrom(pipeline, jobs, this.site) : [],
      review: reviewOf(node),
      mergeable: mergeableOf(node),
      mergedAs: node.state === 'merged' ? (node.mergeCommitSha ?? (await this.fastForwardedTo(node))) : null,
      threads: threadsFrom(notes, node, user),
    };
  }

  /** Only the REST API tells of a squash. */
  private async fastForwardedTo({ iid, diffHeadSha }: StatusNode): Promise<string | null> {
    const path = `${restPathOf(pathOf(this.site))}/merge_requests/${iid}`;
    return (await this.api.json<{ squash_commit_sha: string | null }>(path)).squash_commit_sha ?? diffHeadSha;
  }

  private async project<T>(query: string, variables: object = {}): Promise<T> {
    const { project } = await this.api.graphql<{ project: T | null }>(query, { path: pathOf(this.site), ...variables });
    if (!project) throw notFound(this.api.tool, this.site);
    return project;
  }

  private async numbered<T>(query: string, number: number | string, noun: string, variables: object = {}): Promise<T> {
    const { found } = await this.project<{ found: T | null }>(query, { iid: String(number), ...variables });
    if (!found) throw notFound(this.api.tool, this.site, `${noun} ${number}`);
    return found;
  }

  private pagesOf<T>(query: string, variables: object): (after?: string) => Promise<Page<T> | null> {
    return async (after) => (await this.project<{ page: Page<T> | null }>(query, { ...variables, after })).page;
  }

  private async listed<T>(query: string, variables: object = {}): Promise<T[]> {
    const pageAfter = this.pagesOf<T>(query, variables);
    return toTheEnd(await pageAfter(), pageAfter);
  }
}

/** A list that is turned off in the project, or hidden from the user, is null. */
type MaybePage<T> = Page<T> | null | undefined;

async function toTheEnd<T>(first: MaybePage<T>, pageAfter: (cursor: string) => Promise<MaybePage<T>>): Promise<T[]> {
  const nodes: T[] = [];
  for (let page = first; page; ) {
    nodes.push(...page.nodes);
    const { hasNextPage, endCursor } = page.pageInfo;
    page = hasNextPage && endCursor ? await pageAfter(endCursor) : null;
  }
  return nodes;
}

/** With its group and subgroups. */
function pathOf(site: URL): string {
  return site.pathname.slice(1);
}

function restPathOf(project: string): string {
  return `projects/${encodeURIComponent(project)}`;
}

/** A stranger's fork may have a branch of the same name. */
function numberAmong(open: BranchNode[], { branch, site }: StatusQuery): number | undefined {
  const path = pathOf(site).toLowerCase();
  const own = open.find((each) => each.sourceBranch === branch && each.sourceProject?.fullPath.toLowerCase() === path);
  return own && Number(own.iid);
}

/** A refusal is a sentence, a list of them, or lists by the field at fault. */
function reasonsIn(message: unknown): string[] {
  if (Array.isArray(message)) return message.flatMap(reasonsIn);
  if (typeof message !== 'object' || message === null) return [String(message ?? 'It gave no reason.')];
  return Object.entries(message).flatMap(([field, faults]) => reasonsIn(faults).map((fault) => `${field} ${fault}`));
}
