import * as z from 'zod';
import type { Hosted } from '../host-names.ts';
import { type Forecast, MAX_CONTEXT } from '../review.ts';
import { flag, method, prompt, session, text } from './declare.ts';

/** Loose, since it is stored: fields from a later release survive this one. */
export const comment = z.looseObject({
  id: z.string(),
  /** Null for a comment on the work as a whole. */
  path: z.string().nullable(),
  /** The first line that it is about, numbered in the old file if that line was removed. Null for the whole file. */
  line: z.int().nullable(),
  /** Those lines, each with its sign. They find the comment's place again after the file has changed. */
  quote: z.array(z.string()),
  text: z.string(),
});
export type Comment = z.infer<typeof comment>;

/** A change to a file that the user has looked at, by the `version` of its `FileChange`. */
export const viewedFile = z.object({ path: z.string(), version: text });
export type ViewedFile = z.infer<typeof viewedFile>;

/** Which changes to show. With none of these, all of the session's work. */
const range = z.object({
  /** One commit, or UNCOMMITTED. */
  only: text.optional(),
  /** One turn, which may still be under way. */
  turn: z.union([z.int().min(0), z.literal('last')]).optional(),
  /** What a checkpoint's line counts are of, by its id. */
  checkpoint: text.optional(),
  /** What has changed since comments were last sent. */
  sinceReview: flag,
});
export type Range = z.infer<typeof range>;

const changes = { session, ...range.shape, context: z.int().min(0).max(MAX_CONTEXT).optional() };

export const REVIEW_METHODS = {
  /** With `stat`, no file has its `patch`. */
  diff: method({ ...changes, stat: flag }).returns<Diff>(),
  /** The same changes, whole and byte for byte, for `git apply`. */
  patch: method(changes).returns<{ base64: string; leftOut: LeftOut[] }>(),
  /**
   * Gives the agent the user's comments as a prompt. `sinceReview` then counts from this moment. `threads` are the tokens
   * of the review threads that the text quotes, which then count as sent.
   */
  sendReview: method({ session, text: prompt, threads: z.array(z.string()).optional() }).returns<null>(),
  /**
   * Takes back what a range did to one file, or only these hunks of that file's `patch`. It refuses if they are no longer
   * there, or without hunks if the file has another `version`. `undo` is its id in the history.
   */
  revert: method({ ...changes, path: z.string(), version: text.optional(), hunks: z.string().optional() }).returns<{
    name: string;
    path: string;
    undo: string;
  }>(),
  conflicts: method().returns<Forecast>(),
  /** Saves and drops the unsent comments on a session's worktree, by id, and returns those that it then has. */
  comments: method({ session, save: z.array(comment).optional(), drop: z.array(z.string()).optional() }).returns<{
    comments: Comment[];
  }>(),
  /** Sets or clears one mark on a session's worktree, and returns those that it then has. */
  viewed: method({ session, mark: viewedFile.extend({ isViewed: z.boolean() }).optional() }).returns<{
    viewed: ViewedFile[];
  }>(),
};

export interface FileChange {
  path: string;
  /** Where a renamed file was. */
  oldPath: string | null;
  status: 'added' | 'deleted' | 'modified' | 'renamed';
  /** As git writes them, such as "100755". Null on the side where there is no file. */
  oldMode: string | null;
  newMode: string | null;
  /** It stays the same for as long as both sides' content and modes do. */
  version: string;
  added: number;
  removed: number;
  /** Why it has no lines to show, although its content changed. */
  omitted: 'binary' | 'too-large' | null;
  /** Of a file that git did not compare by lines. */
  bytes: { old: number; new: number } | null;
  /** Its hunks in unified format, from the first "@@". */
  patch: string | null;
}

export interface Commit {
  id: string;
  author: string;
  time: string;
  subject: string;
  body: string;
}

/** Something in the worktree that was not read. */
export interface LeftOut {
  path: string;
  reason: string;
}

/** What a session changed since it left its target. */
export interface Diff extends Hosted {
  name: string;
  target: string | null;
  /** The commit that the files are compared with, or that HEAD was at when the turn or the review began. */
  base: string;
  /** Set if it shows one turn. */
  turn?: { number: number; prompt: string | null };
  /** When comments were last sent, if it shows what has changed since. Until any are, `sinceReview` shows all the work. */
  reviewedAt?: string;
  dirty: boolean;
  added: number;
  removed: number;
  files: FileChange[];
  /** Newest first. */
  commits: Commit[];
  leftOut: LeftOut[];
}
