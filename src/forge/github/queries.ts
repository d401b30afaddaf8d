// What is asked of GitHub's GraphQL API, and the shape of each answer.

export interface Page<T> {
  /** One that the user may not read is null. */
  nodes: (T | null)[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

/** A list that is read to its end: a field of some type of node, and what is wanted of each item. */
export interface List {
  on: string;
  field: string;
  /** GitHub charges a query by the product of its nested lists' sizes, so the first page may be a short one. */
  first: number;
  filter?: string;
  item: string;
}

export const MAX_PAGE = 100;

export function pageOf({ field, first, filter = '', item }: List, range = `first: ${first}`): string {
  return `${field}(${range} ${filter}) { nodes { ${item} } pageInfo { hasNextPage endCursor } }`;
}

/** Null for an account that has been deleted. */
type Author = { login: string } | null;

export interface IssueNode {
  number: number;
  url: string;
  title: string;
  body: string;
  author: Author;
  state: 'OPEN' | 'CLOSED' | 'MERGED';
}
export const ISSUE = 'number url title body author { login } state';

export interface PullRequestNode extends IssueNode {
  isDraft: boolean;
  baseRefName: string;
  headRefName: string;
  headRefOid: string;
  headRepository: { url: string; viewerPermission: string | null } | null;
  isCrossRepository: boolean;
  maintainerCanModify: boolean;
  baseRepository: { viewerPermission: string | null } | null;
}
export const PULL_REQUEST = `${ISSUE} isDraft baseRefName headRefName headRefOid isCrossRepository maintainerCanModify
  headRepository { url viewerPermission } baseRepository { viewerPermission }`;

const OPEN_NEWEST_FIRST = 'states: OPEN, orderBy: { field: CREATED_AT, direction: DESC }';
const OPEN = { on: 'Repository', first: MAX_PAGE, filter: OPEN_NEWEST_FIRST };
export const OPEN_ISSUES: List = { ...OPEN, field: 'issues', item: ISSUE };
export const OPEN_PULL_REQUESTS: List = { ...OPEN, field: 'pullRequests', item: PULL_REQUEST };

/** The open pull requests from any repository's branch of this name. */
export function openFrom(branch: string, item: string): List {
  const filter = `${OPEN_NEWEST_FIRST}, headRefName: ${JSON.stringify(branch)}`;
  return { ...OPEN_PULL_REQUESTS, first: 2, filter, item };
}

export interface CommentNode {
  id: string;
  url: string;
  author: Author;
  body: string;
  viewerDidAuthor: boolean;
  state: string;
}
const COMMENT = 'id url author { login } body viewerDidAuthor state';
export const COMMENTS: List = { on: 'PullRequestReviewThread', field: 'comments', first: 20, item: COMMENT };
export const REVIEWS: List = { on: 'PullRequest', field: 'reviews', first: 50, item: COMMENT };

export interface ThreadNode {
  id: string;
  path: string;
  line: number | null;
  subjectType: 'LINE' | 'FILE';
  diffSide: 'LEFT' | 'RIGHT';
  isResolved: boolean;
  comments: Page<CommentNode>;
}
export const THREADS: List = {
  on: 'PullRequest',
  field: 'reviewThreads',
  first: 30,
  item: `id path line subjectType diffSide isResolved ${pageOf(COMMENTS)}`,
};

export interface CheckRunNode {
  databaseId: number;
  name: string;
  conclusion: string | null;
  detailsUrl: string | null;
  checkSuite: { app: { slug: string } | null; workflowRun: { event: string; workflow: { name: string } } | null };
}
export interface CommitStatusNode {
  id: string;
  context: string;
  state: string;
  createdAt: string;
  targetUrl: string | null;
}
export const CHECKS: List = {
  on: 'StatusCheckRollup',
  field: 'contexts',
  first: MAX_PAGE,
  item: `
    ... on CheckRun {
      databaseId name conclusion detailsUrl checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
    ... on StatusContext { id context state createdAt targetUrl }`,
};

export interface StatusNode extends PullRequestNode {
  id: string;
  reviewDecision: 'APPROVED' | 'CHANGES_REQUESTED' | 'REVIEW_REQUIRED' | null;
  mergeable: 'MERGEABLE' | 'CONFLICTING' | 'UNKNOWN';
  mergeStateStatus: string;
  mergeCommit: { oid: string } | null;
  commits: Pick<
    Page<{ commit: { statusCheckRollup: { id: string; contexts: Page<CheckRunNode | CommitStatusNode> } | null } }>,
    'nodes'
  >;
  reviews: Page<CommentNode>;
  reviewThreads: Page<ThreadNode>;
}
export const STATUS = `${PULL_REQUEST} id reviewDecision mergeable mergeStateStatus mergeCommit { oid }
  commits(last: 1) { nodes { commit { statusCheckRollup { id ${pageOf(CHECKS)} } } } }
  ${pageOf(REVIEWS)} ${pageOf(THREADS)}`;
