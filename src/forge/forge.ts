import type { ForgeCheck, Issue, PullRequest, PullRequestStatus } from '../protocol/forge.ts';

/** A branch whose pull request is wanted. */
export interface StatusQuery {
  branch: string;
  /** The repository that it is pushed to. */
  site: URL;
  /** Its pull request, once that is known. Until then, the open one for that branch is meant. */
  number?: number;
}

export interface Proposal {
  branch: string;
  base: string;
  /** The repository that holds the branch, if that is not the project's own. */
  fork?: URL;
  title: string;
  body: string;
  isDraft: boolean;
}

/** One repository on GitHub or GitLab. Every list is read to its last page. */
export interface Forge {
  readonly name: 'GitHub' | 'GitLab';
  readonly site: URL;
  issue(number: number): Promise<Issue>;
  pullRequest(number: number): Promise<PullRequest>;
  openIssues(): Promise<Issue[]>;
  openPullRequests(): Promise<PullRequest[]>;
  /** Opens a pull request, or finds the one that is open for that branch. */
  propose(proposal: Proposal): Promise<PullRequest & { isNew: boolean }>;
  /** Aims an open pull request at another branch. */
  changeBase(number: number, base: string): Promise<void>;
  /** Asks about all at once, and answers in the same order. */
  statusOf(wanted: StatusQuery[]): Promise<(PullRequestStatus | undefined)[]>;
  /** The end of what a failed check printed. Undefined for a check that ran elsewhere. */
  logOf(check: ForgeCheck): Promise<string | undefined>;
}
