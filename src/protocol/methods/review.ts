import * as z from 'zod';
import type { Hosted } from '../host-names.ts';
import { type Forecast, MAX_CONTEXT } from '../review.ts';
import { flag, method, session, text } from './declare.ts';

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

const range = {
  session,
  /** One commit, or UNCOMMITTED, in place of all the work. */
  only: text.optional(),
  context: z.int().min(0).max(MAX_CONTEXT).optional(),
};

export const REVIEW_METHODS = {
  /** With `stat`, no file has its `patch`. */
  diff: method({ ...range, stat: flag }).returns<Diff>(),
  /** The same changes, whole and byte for byte, for `git apply`. */
  patch: method(range).returns<{ base64: string; leftOut: LeftOut[] }>(),
  conflicts: method().returns<Forecast>(),
  /** Saves and drops the unsent comments on a session's worktree, by id, and returns those that it then has. */
  comments: method({ session, save: z.array(comment).optional(), drop: z.array(z.string()).optional() }).returns<{
    comments: Comment[];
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
  /** The commit that the files are compared with. */
  base: string;
  dirty: boolean;
  added: number;
  removed: number;
  files: FileChange[];
  /** Newest first. */
  commits: Commit[];
  leftOut: LeftOut[];
}
