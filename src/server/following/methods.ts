// following.ts polls and remembers, news.ts says what is new, and feedback.ts shows and sends other people's text.

import { requireUserForPullRequest } from '../rpc/permissions.ts';
import type { Handler } from '../services.ts';
import { removeMerged, requireMerged } from './clean-up.ts';
import { feedbackFor, fetchLogs, giveFeedback, showChecks, showThreads } from './feedback.ts';
import { pullRequestOf } from './known-pull-request.ts';

export const refreshPullRequest: Handler<'refreshPullRequest'> = async ({ sessions, following }, request, params) => {
  const session = sessions.require(params.session);
  if (!params.asKnown) await following.refresh(request);
  const askedAt = following.recordOf(session.worktree)?.heardAt ?? null;
  return { name: session.record.name, pullRequest: following.describe(session), askedAt };
};

export const reviewThreads: Handler<'reviewThreads'> = async (services, request, { session }) => {
  await requireUserForPullRequest(request);
  const pullRequest = pullRequestOf(services, services.sessions.require(session));
  return { threads: pullRequest ? (await showThreads(request.repository, pullRequest)).map(({ shown }) => shown) : [] };
};

export const failedChecks: Handler<'failedChecks'> = async (services, request, { session }) => {
  await requireUserForPullRequest(request);
  const pullRequest = pullRequestOf(services, services.sessions.require(session));
  if (pullRequest) await fetchLogs(services, request, pullRequest);
  return { checks: pullRequest ? showChecks(pullRequest).map(({ shown }) => shown) : [] };
};

export const sendFeedback: Handler<'sendFeedback'> = async (services, request, params) => {
  const session = services.sessions.require(params.session);
  const found = await feedbackFor(services, request, session, params.tokens);
  await giveFeedback(services, request, found, found);
  return { name: session.record.name };
};

export const cleanUp: Handler<'cleanUp'> = async (services, request, { session: nameOrId, confirmed = false }) => {
  await requireUserForPullRequest(request);
  const session = services.sessions.require(nameOrId);
  await services.following.learnOfMerges(request, [session]);
  return removeMerged(services, request, requireMerged(services, session), confirmed);
};
