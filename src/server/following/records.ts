import * as z from 'zod';
import type { PullRequestStatus } from '../../protocol/forge.ts';
import { NEVER_ASKED } from './schedule.ts';

const [text, maybeText] = [z.string(), z.string().nullable()];

const check = z.object({
  id: text,
  name: text,
  state: z.enum(['pending', 'passed', 'failed', 'skipped']),
  url: maybeText,
});

const thread = z.object({
  id: text,
  url: text,
  file: maybeText,
  line: z.number().nullable(),
  side: z.enum(['old', 'new']),
  isResolved: z.boolean(),
  comments: z.array(z.object({ id: text, author: text, body: text, isOwn: z.boolean() })),
});

/** What is kept of the forge's last answer. */
const standing = z.object({
  number: z.int(),
  url: text,
  state: z.enum(['open', 'draft', 'merged', 'closed']),
  base: text,
  head: z.object({ branch: text, commit: text, ref: text }),
  checks: z.array(check),
  review: z.enum(['approved', 'changes-requested', 'required']).nullable(),
  mergeable: z.enum(['ready', 'conflicts', 'blocked']).nullable(),
  mergedAs: maybeText,
  threads: z.array(thread),
});
export type Standing = z.infer<typeof standing>;

export function standingIn(status: PullRequestStatus): Standing {
  return standing.parse(status);
}

/** What is known of one worktree's branch on the forge. */
export const branchRecord = z.looseObject({
  /** Where the branch stood on its remote at the last look. */
  tip: maybeText.default(null),
  /** The pull request that the worktree had then. */
  number: z.int().nullable().default(null),
  standing: standing.optional().catch(undefined),
  /** When the forge gave that answer. */
  heardAt: maybeText.default(null),
  /** Its merge has been recorded in the worktrees. */
  isSettled: z.boolean().default(false),
  /** It has been pushed since its merge, and so may get another pull request. */
  hasMovedOn: z.boolean().default(false),
  /** The branches of the merged pull requests that it was stacked on. */
  formerBases: z.array(text).default([]),
  /** The keys of the news that has left the inbox for good. */
  seen: z.array(text).default([]),
  /** The keys of the news that its agent has been sent. */
  sent: z.array(text).default([]),
  /** When each kind of need arose. */
  since: z.record(text, text).default({}),
  /** The logs of its failed checks, by key. */
  logs: z.record(text, text).default({}),
});
export type BranchRecord = z.infer<typeof branchRecord>;

export const followingFormat = {
  version: 1,
  schema: z.looseObject({
    pace: z.object({ dueAtMs: z.number(), limits: z.int() }).default(NEVER_ASKED),
    /** The code of the error that the user has been told of, until the forge next answers. */
    told: maybeText.default(null),
    /** The settings, as last read, say not to follow. */
    isOff: z.boolean().default(false),
    /** By worktree id. */
    trails: z.record(text, branchRecord).default({}),
  }),
};
export type StoredFollowing = z.infer<typeof followingFormat.schema>;
