// From GitHub's words to ours.
import { uniqBy } from 'es-toolkit';
import type {
  ForgeCheck,
  Issue,
  PullRequest,
  PullRequestStatus,
  ReviewThread,
  ThreadComment,
} from '../../protocol/forge.ts';
import type {
  CheckRunNode,
  CommentNode,
  CommitStatusNode,
  IssueNode,
  PullRequestNode,
  StatusNode,
  ThreadNode,
} from './queries.ts';

const CHECK_STATES: Record<string, ForgeCheck['state']> = {
  SUCCESS: 'passed',
  PENDING: 'pending',
  EXPECTED: 'pending',
  // It waits for someone to approve its run.
  ACTION_REQUIRED: 'pending',
  NEUTRAL: 'skipped',
  SKIPPED: 'skipped',
  STALE: 'skipped',
};
const DECISIONS = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes-requested',
  REVIEW_REQUIRED: 'required',
} as const;
const STATES = { OPEN: 'open', CLOSED: 'closed', MERGED: 'merged' } as const;
/** Starts the id of a check that GitHub Actions ran, and so has the log of. */
export const JOB_PREFIX = 'job-';

function authorOf({ author }: Pick<IssueNode, 'author'>): string {
  return author?.login ?? 'ghost';
}

/** What is typed on GitHub's pages has CRLF. */
function textOf(body: string): string {
  return body.replaceAll('\r\n', '\n');
}

export function issueFrom(node: IssueNode): Issue {
  const { number, url, title, body, state } = node;
  return { number, url, title, body: textOf(body), author: authorOf(node), isOpen: state === 'OPEN' };
}

function mayPush(repository: PullRequestNode['baseRepository']): boolean {
  return ['WRITE', 'MAINTAIN', 'ADMIN'].includes(repository?.viewerPermission ?? '');
}

export function pullRequestFrom(node: PullRequestNode): PullRequest {
  const { isOpen, ...common } = issueFrom(node);
  const { headRepository, baseRepository, maintainerCanModify } = node;
  return {
    ...common,
    state: isOpen && node.isDraft ? 'draft' : STATES[node.state],
    base: node.baseRefName,
    head: {
      branch: node.headRefName,
      commit: node.headRefOid,
      site: headRepository?.url ?? null,
      isWritable:
        headRepository !== null && (mayPush(headRepository) || (maintainerCanModify && mayPush(baseRepository))),
      ref: `refs/pull/${node.number}/head`,
    },
  };
}

function checkFrom(node: CheckRunNode | CommitStatusNode): ForgeCheck {
  if ('context' in node) {
    const { id, createdAt, context, state, targetUrl } = node;
    return { id: `${id}@${createdAt}`, name: context, state: CHECK_STATES[state] ?? 'failed', url: targetUrl };
  }
  const { databaseId, name, conclusion, detailsUrl, checkSuite } = node;
  const id = `${checkSuite.app?.slug === 'github-actions' ? JOB_PREFIX : 'run-'}${databaseId}`;
  return { id, name, state: CHECK_STATES[conclusion ?? 'PENDING'] ?? 'failed', url: detailsUrl };
}

/** GitHub also lists a run that a later one has replaced. */
function checksFrom(nodes: (CheckRunNode | CommitStatusNode)[]): ForgeCheck[] {
  const runs = nodes.filter((node) => 'name' in node).sort((a, b) => b.databaseId - a.databaseId);
  const latest = new Set(uniqBy(runs, ({ name, checkSuite }) => JSON.stringify([name, checkSuite])));
  return nodes.filter((node) => 'context' in node || latest.has(node)).map(checkFrom);
}

function commentFrom(node: CommentNode): ThreadComment {
  return { id: node.id, author: authorOf(node), body: textOf(node.body), isOwn: node.viewerDidAuthor };
}

/** Users also see the review that they are still writing. */
function isSubmitted({ state }: CommentNode): boolean {
  return state !== 'PENDING';
}

function threadsFrom(
  { id, path, line, subjectType, diffSide, isResolved }: ThreadNode,
  all: CommentNode[],
): ReviewThread[] {
  const comments = all.filter(isSubmitted);
  if (!comments[0]) return [];
  const place = {
    file: path,
    line: subjectType === 'FILE' ? null : line,
    side: diffSide === 'LEFT' ? 'old' : 'new',
  } as const;
  return [{ id, url: comments[0].url, ...place, isResolved, comments: comments.map(commentFrom) }];
}

/** A review's own text cannot be resolved on GitHub. It counts as settled once it is dismissed, or its author approves. */
function summariesFrom(reviews: CommentNode[]): ReviewThread[] {
  const approvals = new Map(
    reviews.flatMap((each, index) => (each.state === 'APPROVED' ? [[authorOf(each), index] as const] : [])),
  );
  return reviews.flatMap((review, index) => {
    if (!isSubmitted(review) || review.body.trim() === '') return [];
    const isResolved = review.state === 'DISMISSED' || index <= (approvals.get(authorOf(review)) ?? -1);
    const { id, url } = review;
    return [{ id, url, file: null, line: null, side: 'new' as const, isResolved, comments: [commentFrom(review)] }];
  });
}

/** GitHub gives a decision only where the branch's rules ask for a review. Elsewhere each reviewer's last word counts. */
function reviewOf({ reviewDecision }: StatusNode, reviews: CommentNode[]): PullRequestStatus['review'] {
  if (reviewDecision) return DECISIONS[reviewDecision];
  const verdicts = reviews.filter(({ state }) => !['COMMENTED', 'PENDING'].includes(state));
  const last = uniqBy(verdicts.toReversed(), authorOf).map(({ state }) => state);
  if (last.includes('CHANGES_REQUESTED')) return 'changes-requested';
  return last.includes('APPROVED') ? 'approved' : null;
}

function mergeableOf({ state, mergeable, mergeStateStatus }: StatusNode): PullRequestStatus['mergeable'] {
  if (state !== 'OPEN' || mergeable === 'UNKNOWN') return null;
  if (mergeable === 'CONFLICTING') return 'conflicts';
  return ['BLOCKED', 'BEHIND', 'DRAFT'].includes(mergeStateStatus) ? 'blocked' : 'ready';
}

/** A pull request's lists, each read to its end. */
interface Lists {
  checks: (CheckRunNode | CommitStatusNode)[];
  reviews: CommentNode[];
  threads: [ThreadNode, CommentNode[]][];
}

export function statusFrom(node: StatusNode, { checks, reviews, threads }: Lists): PullRequestStatus {
  return {
    ...pullRequestFrom(node),
    checks: checksFrom(checks),
    review: reviewOf(node, reviews),
    mergeable: mergeableOf(node),
    mergedAs: node.mergeCommit?.oid ?? null,
    threads: [...summariesFrom(reviews), ...threads.flatMap(([thread, comments]) => threadsFrom(thread, comments))],
  };
}

/** A job goes on after the step that failed, to upload and clean up. */
export function upToFailure(log: string): string {
  const failure = log.lastIndexOf('##[error]');
  const end = failure === -1 ? -1 : log.indexOf('\n', failure);
  return log.slice(0, end === -1 ? undefined : end).replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, '');
}
