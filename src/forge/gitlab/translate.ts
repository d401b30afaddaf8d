// From GitLab's words to ours.

import { sortBy } from 'es-toolkit';
import type { ForgeCheck, Issue, PullRequest, PullRequestStatus, ReviewThread } from '../../protocol/forge.ts';
import { withoutDraftMark } from './proposal.ts';
import type { IssueNode, JobNode, MergeRequestNode, NoteNode, PipelineNode, StatusNode } from './queries.ts';

/** GitLab's own name for a user who has gone. */
const NOBODY = 'ghost';

/** The end of an id such as "gid://gitlab/Note/12". */
export function localId(globalId: string): string {
  return globalId.slice(globalId.lastIndexOf('/') + 1);
}

export function issueFrom({ iid, webUrl, title, description, author, state }: IssueNode): Issue {
  const text = { title, body: (description ?? '').replaceAll('\r\n', '\n') };
  return { number: Number(iid), url: webUrl, ...text, author: author?.username ?? NOBODY, isOpen: state === 'opened' };
}

export function pullRequestFrom(node: MergeRequestNode): PullRequest {
  const { isOpen: _, ...common } = issueFrom(node);
  const { state, draft, title } = node;
  return {
    ...common,
    title: draft ? withoutDraftMark(title) : title,
    // One is locked while it is being merged, which may yet fail.
    state: state === 'merged' || state === 'closed' ? state : draft ? 'draft' : 'open',
    base: node.targetBranch,
    head: {
      branch: node.sourceBranch,
      commit: node.diffHeadSha ?? '',
      site: node.sourceProject?.webUrl ?? null,
      isWritable: node.userPermissions.pushToSourceBranch,
      ref: `refs/merge-requests/${node.iid}/head`,
    },
  };
}

const ENDED: Record<string, ForgeCheck['state']> = {
  SUCCESS: 'passed',
  FAILED: 'failed',
  CANCELED: 'skipped',
  SKIPPED: 'skipped',
};

function stateOf({ status, allowFailure }: JobNode): ForgeCheck['state'] {
  // Such a job holds nothing up, whether it has failed or waits to be started by hand.
  if (allowFailure && (status === 'FAILED' || status === 'MANUAL')) return 'skipped';
  return ENDED[status ?? ''] ?? 'pending';
}

/** `jobs` are all of the pipeline's. */
export function checksFrom(pipeline: PipelineNode, jobs: JobNode[], site: URL): ForgeCheck[] {
  const urlOf = (path?: string | null): string | null => (path ? new URL(path, site).href : null);
  const checks = sortBy(jobs, [({ id }) => Number(localId(id))]).map(
    (job): ForgeCheck => ({
      id: job.id,
      name: job.name ?? 'job',
      state: stateOf(job),
      url: urlOf(job.webPath ?? job.downstreamPipeline?.path ?? pipeline.path),
    }),
  );
  // The jobs may not tell all: a faulty configuration makes none, and what was cancelled has not passed.
  const state = pipeline.status === 'CANCELED' ? 'failed' : (ENDED[pipeline.status] ?? 'pending');
  const isTold = checks.some((check) => check.state === state || check.state === 'failed');
  return isTold ? checks : [...checks, { id: pipeline.id, name: 'pipeline', state, url: urlOf(pipeline.path) }];
}

/** `user` is the one who is logged in. */
export function threadsFrom(
  notes: NoteNode[],
  { webUrl, diffHeadSha }: MergeRequestNode,
  user?: string,
): ReviewThread[] {
  const threads = new Map<string, ReviewThread>();
  for (const note of sortBy(notes, [({ id }) => Number(localId(id))])) {
    if (note.system || !note.resolvable) continue;
    const { position, author } = note;
    const id = localId(note.discussion?.id ?? note.id);
    // GitLab moves a position to each new commit for as long as its line is there.
    const isCurrent = position?.diffRefs.headSha === diffHeadSha;
    const thread = threads.get(id) ?? {
      id,
      url: note.url ?? webUrl,
      file: position?.filePath ?? null,
      line: position && isCurrent ? (position.newLine ?? position.oldLine) : null,
      side: position?.oldLine && !position.newLine ? 'old' : 'new',
      isResolved: true,
      comments: [],
    };
    threads.set(id, thread);
    thread.isResolved &&= note.resolved;
    const isOwn = author !== null && author.username === user;
    thread.comments.push({ id: localId(note.id), author: author?.username ?? NOBODY, body: note.body, isOwn });
  }
  return [...threads.values()];
}

export function reviewOf(node: StatusNode): PullRequestStatus['review'] {
  const { detailedMergeStatus: status, reviewers, approved, approvedBy } = node;
  const objects = reviewers?.nodes.some((each) => each.mergeRequestInteraction?.reviewState === 'REQUESTED_CHANGES');
  if (objects || status === 'REQUESTED_CHANGES') return 'changes-requested';
  if (status === 'NOT_APPROVED' || status === 'CODE_OWNERS_APPROVAL') return 'required';
  if (!approvedBy?.nodes.length) return null;
  return approved ? 'approved' : 'required';
}

const UNDECIDED = ['UNCHECKED', 'CHECKING', 'PREPARING', 'APPROVALS_SYNCING', 'NOT_OPEN'];

export function mergeableOf({ detailedMergeStatus: status, conflicts }: StatusNode): PullRequestStatus['mergeable'] {
  if (status === null || UNDECIDED.includes(status)) return null;
  // The status names only the first obstacle. `conflicts` is also set when there is nothing to merge.
  if (status === 'CONFLICT' || (conflicts && status !== 'COMMITS_STATUS')) return 'conflicts';
  return status === 'MERGEABLE' ? 'ready' : 'blocked';
}
