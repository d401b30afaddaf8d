import { SpinneyError } from '../../base/errors.ts';
import type { Handler } from '../services.ts';

function noPullRequest(name: string): SpinneyError {
  return new SpinneyError('usage', `${name} has no pull request.`, `Open one: spinney push ${name} --pr`);
}

export const refreshPullRequest: Handler<'refreshPullRequest'> = ({ sessions }, _, { session }) => ({
  name: sessions.require(session).record.name,
  pullRequest: null,
  askedAt: null,
});

export const reviewThreads: Handler<'reviewThreads'> = () => ({ threads: [] });

export const failedChecks: Handler<'failedChecks'> = () => ({ checks: [] });

export const sendFeedback: Handler<'sendFeedback'> = (_services, _, { session }) => {
  throw noPullRequest(session);
};

export const cleanUp: Handler<'cleanUp'> = (_services, _, { session }) => {
  throw noPullRequest(session);
};
