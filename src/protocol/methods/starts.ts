// What a session can start from, beside a commit.

import * as z from 'zod';
import type { Issue, PullRequest } from '../forge.ts';
import { flag, method, text } from './declare.ts';

/** A number, with or without its sign, or a web address. */
const numberOrUrl = text.max(2000);

/** Parameters of `new`. */
export const origins = {
  /** The session works on this existing branch itself. */
  branch: text.optional(),
  /** It works on this pull request's branch. */
  pr: numberOrUrl.optional(),
  /** As `readIssue` gave it. It names the session. Its text comes in `prompt`, so an agent gets just what was shown. */
  issue: z.strictObject({ number: z.int().min(1), url: text, title: text }).optional(),
  /** It starts with a copy of the uncommitted work in `checkout`, or without that in the main checkout. */
  withChanges: flag,
  /** Any folder in one of the project's checkouts. */
  checkout: text.optional(),
};

export interface IssueTask {
  issue: Pick<Issue, 'number' | 'url' | 'title'>;
  author: string;
  isOpen: boolean;
  /** What its session will be called, unless that is taken. */
  name: string;
  /** Show all of it before `new` gets it. Nothing in it is invisible, or acts as an agent's command. */
  prompt: string;
}

type Listed = Pick<Issue, 'number' | 'url' | 'title' | 'author'>;

export const START_METHODS = {
  /** Those that `branch` can name, the most recently changed first. One that is only on a remote is "origin/name". */
  freeBranches: method().returns<{ branches: { name: string; subject: string }[] }>(),
  openIssues: method().returns<{ issues: Listed[] }>(),
  openPullRequests: method().returns<{ pullRequests: (Listed & Pick<PullRequest, 'state'> & { branch: string })[] }>(),
  readIssue: method({ issue: numberOrUrl }).returns<IssueTask>(),
};
