// What we ask GitLab's GraphQL API, and the shapes of its answers. Only fields that every edition has.

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

const PAGE_INFO = 'pageInfo { hasNextPage endCursor }';

/** Null for one that has been deleted. */
type User = { username: string } | null;

export interface IssueNode {
  iid: string;
  webUrl: string;
  title: string;
  description: string | null;
  author: User;
  state: 'opened' | 'closed' | 'locked' | 'merged';
}

const ISSUE = 'iid webUrl title description author { username } state';

export interface MergeRequestNode extends IssueNode {
  draft: boolean;
  targetBranch: string;
  sourceBranch: string;
  /** Null for a moment after it is opened. */
  diffHeadSha: string | null;
  sourceProject: { webUrl: string } | null;
  userPermissions: { pushToSourceBranch: boolean };
}

const MERGE_REQUEST = `${ISSUE} draft targetBranch sourceBranch diffHeadSha
  sourceProject { webUrl } userPermissions { pushToSourceBranch }`;

export interface BranchNode {
  iid: string;
  sourceBranch: string;
  sourceProject: { fullPath: string } | null;
}

export interface NoteNode {
  id: string;
  url: string | null;
  body: string;
  system: boolean;
  resolved: boolean;
  resolvable: boolean;
  author: User;
  discussion: { id: string } | null;
  position: {
    filePath: string;
    newLine: number | null;
    oldLine: number | null;
    diffRefs: { headSha: string };
  } | null;
}

const NOTES = `${PAGE_INFO} nodes {
  id url body system resolved resolvable author { username } discussion { id }
  position { filePath newLine oldLine diffRefs { headSha } }
}`;

export interface JobNode {
  id: string;
  name: string | null;
  status: string | null;
  allowFailure: boolean;
  webPath: string | null;
  downstreamPipeline: { path: string | null } | null;
}

const JOBS = `${PAGE_INFO} nodes { id name status allowFailure webPath downstreamPipeline { path } }`;

export interface PipelineNode {
  id: string;
  status: string;
  path: string | null;
  jobs: Page<JobNode> | null;
}

export interface StatusNode extends MergeRequestNode {
  detailedMergeStatus: string | null;
  conflicts: boolean;
  mergeCommitSha: string | null;
  /** Also true when no approval is needed. */
  approved: boolean;
  approvedBy: { nodes: unknown[] } | null;
  reviewers: { nodes: { mergeRequestInteraction: { reviewState: string | null } | null }[] } | null;
  headPipeline: PipelineNode | null;
  notes: Page<NoteNode>;
}

/** GitLab refuses a query whose complexity is over 250, and each merge request asked for by number adds 5 %. */
export const STATUSES_AT_ONCE = 10;

const BY_BRANCH = `page: mergeRequests(sourceBranches: $branches, state: opened, after: $after) {
  ${PAGE_INFO} nodes { iid sourceBranch sourceProject { fullPath } }
}`;

export const QUERIES = {
  projectId: 'query ($path: ID!) { project(fullPath: $path) { id } }',
  issue: `query ($path: ID!, $iid: String!) { project(fullPath: $path) { found: issue(iid: $iid) { ${ISSUE} } } }`,
  mergeRequest: `query ($path: ID!, $iid: String!) {
    project(fullPath: $path) { found: mergeRequest(iid: $iid) { ${MERGE_REQUEST} } }
  }`,
  openIssues: `query ($path: ID!, $after: String) {
    project(fullPath: $path) { page: issues(state: opened, after: $after) { ${PAGE_INFO} nodes { ${ISSUE} } } }
  }`,
  openMergeRequests: `query ($path: ID!, $after: String) {
    project(fullPath: $path) {
      page: mergeRequests(state: opened, after: $after) { ${PAGE_INFO} nodes { ${MERGE_REQUEST} } }
    }
  }`,
  byBranch: `query ($path: ID!, $branches: [String!]!, $after: String) { project(fullPath: $path) { ${BY_BRANCH} } }`,
  // An empty list matches nothing.
  statuses: `query ($path: ID!, $iids: [String!]!, $branches: [String!]!, $after: String) {
    currentUser { username }
    project(fullPath: $path) {
      ${BY_BRANCH}
      byNumber: mergeRequests(iids: $iids, first: ${STATUSES_AT_ONCE}) {
        nodes {
          ${MERGE_REQUEST} detailedMergeStatus conflicts mergeCommitSha approved
          approvedBy(first: 1) { nodes { username } }
          reviewers { nodes { mergeRequestInteraction { reviewState } } }
          headPipeline { id status path jobs(retried: false) { ${JOBS} } }
          notes { ${NOTES} }
        }
      }
    }
  }`,
  notes: `query ($path: ID!, $iid: String!, $after: String) {
    project(fullPath: $path) { found: mergeRequest(iid: $iid) { notes(after: $after) { ${NOTES} } } }
  }`,
  jobs: `query ($path: ID!, $iid: String!, $after: String) {
    project(fullPath: $path) {
      found: mergeRequest(iid: $iid) { headPipeline { id jobs(retried: false, after: $after) { ${JOBS} } } }
    }
  }`,
};
