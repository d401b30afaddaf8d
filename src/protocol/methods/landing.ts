import * as z from 'zod';
import type { ErrorReport } from '../../base/errors.ts';
import type { PullRequest, PullRequestText } from '../forge.ts';
import type { Hosted } from '../host-names.ts';
import type { SessionInfo } from '../sessions.ts';
import { flag, method, session, text } from './declare.ts';

export type Strategy = z.infer<typeof strategy>;

/** A file whose conflict needed no one. */
export interface Resolved {
  path: string;
  kind: 'changelog' | 'dependencies' | 'lockfile';
}

export interface MergeResult extends Hosted {
  name: string;
  target: string;
  /** The target's new tip; null when it already had everything. */
  commit: string | null;
  files: string[];
  /** Why the worktree is still there; null when it was removed. */
  kept: string | null;
  /** Its branch, if Spinney did not make that and so leaves it. */
  keptBranch?: string;
  /** All that did not land: `large`, `onlyStaged`, and the ignored files and hidden edits that went to the trash. */
  leftOut: string[];
  /** What review leaves out for its size. It stays in the worktree. */
  large?: string[];
  /** Files whose staged content is neither committed nor in the file. */
  onlyStaged?: string[];
  /** Other branches on which the session has made commits. They stay. */
  branches?: string[];
  /** Those whose unpushed commits the main checkout has been given. */
  submodules?: string[];
  /** The check failed once with it, and then passed on the same files. */
  flaky?: boolean;
  resolved?: Resolved[];
  /** The history entry that takes it back. */
  undo: string | null;
}

/** No branch moves, so `commit` is null. `target` names the parent. */
export interface CollectResult extends MergeResult {
  collected: true;
  /** The parent's files that were given conflict markers. */
  conflicts: string[];
}

/** One session's turn in the merge queue. */
export interface QueueItem extends Hosted {
  id: string;
  /** The session's id; null if there was none by that name. */
  session: string | null;
  name: string;
  state: 'waiting' | 'running' | 'merged' | 'failed' | 'cancelled';
  /** What it is busy with, where that can take long, as in "checking". */
  step: string | null;
  /** The names of all that are in that step, if there are several. */
  together?: string[];
  options: MergeOptions;
  result: MergeResult | null;
  error: ErrorReport | null;
  /** The check fails on the target by itself, so this session is not at fault. */
  targetFails?: boolean;
  /** Its agent has been asked to put the failure right. */
  asked: boolean;
  /** It was set aside in an earlier run, and has not been tried since. */
  earlier: boolean;
}

/** The merge queue's current or last run. */
export interface QueueState {
  isRunning: boolean;
  items: QueueItem[];
}

interface MergeDefaults {
  strategy: Strategy;
  checkCommand: string | null;
  /** For each commit that might be made. Null where there is nothing for it to hold. */
  messages: Record<'uncommitted' | 'merge' | 'squash', string | null> | null;
  large?: string[];
}

export interface SyncResult extends Hosted {
  name: string;
  target: string;
  /** How many commits came in. */
  commits: number;
  /** What came in first, from the remote branch that it pushes to. */
  pulled?: { from: string; commits: number };
  /** No commit came in, but changes went that the target no longer has. */
  withdrawn?: boolean;
  /** Its uncommitted work was committed first. */
  committed: boolean;
  /** The files that are left to resolve in its worktree. */
  conflicts: string[];
  resolved?: Resolved[];
  /** Its agent was asked to resolve them. */
  asked: boolean;
}

export interface PushResult extends Hosted {
  name: string;
  remote: string;
  branch: string;
  commit: string;
  /** It has uncommitted work, which was not pushed. */
  dirty: boolean;
  /** How many unpublished commits it started from. Its own were pushed as copies, without those. */
  leftBehind?: number;
  /** The pull request, or without `gh` or `glab` the page on which to open one. */
  url: string | null;
  opened: boolean;
  number?: number;
  /** False if that pull request was open already. */
  isNew?: boolean;
}

export interface PullRequestDraft extends PullRequestText {
  base: string | null;
  /** The one that is open already, which a push only updates. */
  open: Pick<PullRequest, 'number' | 'url'> | null;
  /** Why none can be opened now. */
  trouble: ErrorReport | null;
  /** With that trouble, a push gives the page on which to open one, and does not fail. */
  givesLink?: boolean;
}

export interface HistoryEntry extends Hosted {
  id: string;
  name: string;
  /** What removed the worktree, or else `merge`, `rewind` or `revert`. */
  cause: string;
  time: string;
  /** What landed, or for a removal what it holds. */
  summary: string;
  /** The merge kept its worktree, so the entry holds none. */
  isKept?: boolean;
  /** An agent asked for it, and not the user. */
  byAgent?: boolean;
  /** The merge that undo would take back. */
  merge: { target: string; commit: string } | null;
}

export interface UndoResult extends SessionInfo {
  /** Set if the entry was a rewind, or a revert in a review. `saved` is the checkpoint of any newer work that gave way. */
  undone?: { cause: 'rewind' | 'revert'; summary: string; saved: string | null };
  /** What became of the merge, if the entry was one. `commit` is a revert's. */
  merge: {
    target: string;
    outcome: 'taken-back' | 'reverted' | 'left';
    commit: string | null;
    /** After a revert, the other sessions that had that work, if any did. Their commits got new ids. */
    renewed?: string[];
    resolved?: Resolved[];
  } | null;
}

const strategy = z.enum(['merge', 'squash', 'rebase']);

export const mergeOptions = z.strictObject({
  into: text.optional(),
  message: text.optional(),
  /** By session id, for its squash, or else its uncommitted work, or else its merge commit. */
  messages: z.record(z.string(), text).optional(),
  keep: flag,
  strategy: strategy.optional(),
  noCheck: flag,
  /** Checks and lands it by itself, and not in a stack with others. */
  each: flag,
  withLarge: flag,
  withBase: flag,
  /** As for `send`. */
  isFromAgent: flag,
});
export type MergeOptions = z.infer<typeof mergeOptions>;

export const LANDING_METHODS = {
  /** A queue of one, whose failure is the call's. */
  merge: method({ ...mergeOptions.shape, session }).returns<MergeResult>(),
  /** Answers when each has had its turn, and sends `mergeProgress` until then. */
  mergeAll: method({ ...mergeOptions.shape, sessions: z.array(session).min(1) }).returns<{ items: QueueItem[] }>(),
  /** What a merge would do unless told otherwise. With a session, the messages that it would write too. */
  mergeDefaults: method({ session: session.optional() }).returns<MergeDefaults>(),
  /** Has the session's agent write, from the diff, what a merge by that strategy takes in `messages`. */
  writeMessage: method({ session, strategy: strategy.optional() }).returns<{ session: string; message: string }>(),
  /** Ends that, and no other call of the client's. */
  stopMessage: method({ session }).returns<null>(),
  /** With `follow`, starts `queue` and `queueOutput` events. With `wait`, answers when the run is over. */
  queue: method({ follow: flag, wait: flag }).returns<QueueState>(),
  queueOutput: method({ item: z.string() }).returns<{ lines: string[] }>(),
  /** Without `items`, all that have not landed yet. */
  cancelQueue: method({ items: z.array(z.string()).optional() }).returns<QueueState>(),
  /** Hands a failure to the session's agent: a conflict after a sync, anything else with its output. */
  askToFix: method({ item: z.string() }).returns<{ name: string; asked: boolean }>(),
  sync: method({ session, from: text.optional(), message: text.optional(), ask: flag }).returns<SyncResult>(),
  /** What `push` would write. `summary` is what `writeMessage` gave for a squash, and stands in for the commits. */
  draftPullRequest: method({
    session,
    commit: flag,
    message: text.optional(),
    summary: text.optional(),
  }).returns<PullRequestDraft>(),
  /** `title`, `body` and `draft` each imply `pr`. */
  push: method({
    session,
    pr: flag,
    title: text.refine((value) => value.trim() !== '', 'must not be empty').optional(),
    body: z.string().optional(),
    draft: flag,
    commit: flag,
    message: text.optional(),
    force: flag,
    withBase: flag,
  }).returns<PushResult>(),
  history: method().returns<{ entries: HistoryEntry[] }>(),
  /** `merge` says what becomes of the merge, if the entry is one. */
  undo: method({ id: z.string().optional(), merge: z.enum(['take-back', 'revert', 'leave']) }).returns<UndoResult>(),
};

export interface LandingEvents {
  queue: QueueState;
  /** The last lines that were printed for these running items. */
  queueOutput: { items: string[]; lines: string[] };
  /** One of this client's own items has changed. */
  mergeProgress: QueueItem;
}
