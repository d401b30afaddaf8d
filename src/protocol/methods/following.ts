import * as z from 'zod';
import type { FailedCheck, SessionPullRequest, ShownThread } from '../forge.ts';
import type { Hosted } from '../host-names.ts';
import type { DiscardResult } from '../sessions.ts';
import { flag, method, session } from './declare.ts';

export interface Refreshed extends Hosted {
  name: string;
  /** Null if it has none. */
  pullRequest: SessionPullRequest | null;
  /** When the forge last answered. */
  askedAt: string | null;
}

export const FOLLOWING_METHODS = {
  /** Asks the forge now about all of the sessions, unless `asKnown`. Unlike the poll, it fails if there is no answer. */
  refreshPullRequest: method({ session, asKnown: flag }).returns<Refreshed>(),
  /** As last heard, resolved ones too. There are none without a pull request. Only for the user. */
  reviewThreads: method({ session }).returns<{ threads: ShownThread[] }>(),
  /** It fetches their logs. Only for the user. */
  failedChecks: method({ session }).returns<{ checks: FailedCheck[] }>(),
  /** Gives the agent these threads and logs. It fails as `changed`, having sent nothing, if a token is out of date. */
  sendFeedback: method({ session, tokens: z.array(z.string()).min(1) }).returns<{ name: string }>(),
  /**
   * Removes a session whose pull request has been merged. Unless `confirmed`, it fails as `has-work` if the session holds
   * anything else, which the error's details list.
   */
  cleanUp: method({ session, confirmed: flag }).returns<DiscardResult>(),
};
