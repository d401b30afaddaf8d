import { plural } from '../../base/text.ts';
import type { SessionPullRequest } from '../forge.ts';

/** As its forge writes it: "#12", or "!12" on GitLab. */
export function numberOf({ number, url }: Pick<SessionPullRequest, 'number' | 'url'>): string {
  return `${url.includes('/-/merge_requests/') ? '!' : '#'}${number}`;
}

const REVIEW_WORDS = { approved: 'approved', 'changes-requested': 'changes requested', required: 'awaits review' };
const MERGE_WORDS = { ready: 'can be merged', conflicts: 'has conflicts', blocked: 'blocked' };

/** It is a draft, or waits for its checks or its review. */
export function isHeldUp({ state, checks, review }: Pick<SessionPullRequest, 'state' | 'checks' | 'review'>): boolean {
  return state === 'draft' || (checks ?? 'passed') !== 'passed' || (review ?? 'approved') !== 'approved';
}

/** How it stands, as in ["draft", "checks failed", "2 threads"]. */
export function standingOf({ state, checks, review, mergeable, threads }: SessionPullRequest): string[] {
  if (state === 'merged') return ['merged'];
  if (state === 'closed') return ['closed without merging'];
  const reasons = [
    state === 'draft' && 'draft',
    checks && `checks ${checks}`,
    review && REVIEW_WORDS[review],
    threads > 0 && plural(threads, 'thread'),
  ].filter((words) => typeof words === 'string');
  const isWorthSaying = mergeable === 'conflicts' || !isHeldUp({ state, checks, review });
  const all = mergeable && isWorthSaying ? [...reasons, MERGE_WORDS[mergeable]] : reasons;
  return all.length > 0 ? all : ['open'];
}
