import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ForgeCheck, PullRequestStatus } from '../../../src/protocol/forge.ts';
import type { Sandbox } from '../../support/sandbox.ts';

export const PROJECT = 'acme/shop';
export const USER = 'me';

export interface ScriptedIssue {
  number: number;
  title: string;
  body: string;
  /** Null for a deleted account. */
  author: string | null;
  state: 'open' | 'closed';
}

export interface ScriptedCheck {
  id: number;
  name: string;
  state: ForgeCheck['state'];
  /** Without one it ran elsewhere, and is only a status of the commit. */
  log?: string;
  commit: string;
}

export interface ScriptedComment {
  id: number;
  author: string;
  body: string;
  /** Part of a review that the user has not submitted. */
  isPending?: boolean;
}

export interface ScriptedThread {
  id: number;
  file: string;
  /** Null once its lines have gone. */
  line: number | null;
  side: 'old' | 'new';
  isResolved: boolean;
  comments: ScriptedComment[];
}

export interface ScriptedReview extends ScriptedComment {
  verdict: 'approved' | 'changes-requested' | 'commented';
}

export interface ScriptedPullRequest extends Omit<ScriptedIssue, 'state'> {
  state: PullRequestStatus['state'];
  base: string;
  branch: string;
  /** The repository that holds the branch. */
  from: string;
  /** It follows the branch for as long as the pull request is open. */
  commit: string;
  maintainerCanPush: boolean;
  needsReview: boolean;
  mergeable: PullRequestStatus['mergeable'];
  mergedAs: string | null;
  checks: ScriptedCheck[];
  threads: ScriptedThread[];
  reviews: ScriptedReview[];
}

/** What a forge holds, as plain state that a test may change, with real bare repositories behind it. */
export class ScriptedForge {
  readonly issues: ScriptedIssue[] = [];
  readonly pullRequests: ScriptedPullRequest[] = [];
  /** The repositories that the user may push to. */
  readonly writable = new Set([PROJECT, `${USER}/shop`]);
  /** Each request that has reached it, as its method and path. */
  readonly requests: string[] = [];
  trouble?: 'offline' | 'rate-limited' | 'logged-out';
  /** How long a rate limit lasts. */
  retrySeconds = 600;
  /** No page is longer, whatever is asked for. */
  pageSize = 100;
  private lastNumber = 0;
  private lastId = 1000;

  /** The sandbox's repository is published as the project, and gets that as its origin. */
  constructor(
    private readonly box: Sandbox,
    readonly host: string,
    readonly headRefOf: (number: number) => string,
  ) {
    for (const prefix of [`https://${host}/`, `git@${host}:`])
      box.git('config', '--global', '--add', `url.${box.folder}/forge/.insteadOf`, prefix);
    box.git('clone', '--quiet', '--bare', '.', this.folderOf());
    box.git('remote', 'add', 'origin', `${this.siteOf()}.git`);
    box.git('fetch', '--quiet', 'origin');
    box.git('branch', '--quiet', '--set-upstream-to', 'origin/main');
  }

  siteOf(repository = PROJECT): URL {
    return new URL(`https://${this.host}/${repository}`);
  }

  folderOf(repository = PROJECT): string {
    return join(this.box.folder, 'forge', `${repository}.git`);
  }

  has(repository: string): boolean {
    return existsSync(this.folderOf(repository));
  }

  git(repository: string, ...args: string[]): string {
    return this.box.git('-C', this.folderOf(repository), ...args);
  }

  branchesOf(repository = PROJECT): Map<string, string> {
    const rows = this.has(repository) ? this.git(repository, 'branch', '--format=%(refname:short) %(objectname)') : '';
    return new Map(rows.split('\n').map((row) => row.split(' ') as [string, string]));
  }

  /** Returns the fork's name. */
  fork(owner: string): string {
    this.box.git('clone', '--quiet', '--bare', this.folderOf(), this.folderOf(`${owner}/shop`));
    return `${owner}/shop`;
  }

  /** Someone else pushes these files to a branch, which starts from main if it is new. */
  commit(branch: string, files: Record<string, string>, { from = PROJECT, message = `Change ${branch}` } = {}): string {
    return this.inCheckout(from, branch, (_, folder) => {
      for (const [path, content] of Object.entries(files)) this.box.write(join(folder, path), content);
      this.box.commit(message, folder);
    });
  }

  addIssue(issue: Partial<ScriptedIssue> = {}): ScriptedIssue {
    const number = issue.number ?? ++this.lastNumber;
    this.issues.push({ number, title: `Issue ${number}`, body: '', author: 'reporter', state: 'open', ...issue });
    return this.issues.at(-1);
  }

  /** Its branch must be on the forge already. */
  addPullRequest(given: Partial<ScriptedPullRequest> & { branch: string }): ScriptedPullRequest {
    const number = given.number ?? ++this.lastNumber;
    const pullRequest: ScriptedPullRequest = {
      ...{ number, title: `Pull request ${number}`, body: '', author: 'colleague', state: 'open' },
      ...{ base: 'main', from: PROJECT, commit: '', maintainerCanPush: true, needsReview: false },
      ...{ mergeable: 'ready', mergedAs: null, checks: [], threads: [], reviews: [] },
      ...given,
    };
    this.takeHead(pullRequest);
    this.pullRequests.push(pullRequest);
    return pullRequest;
  }

  /** A run on its present head. A later one of the same name is a rerun. */
  addCheck(pullRequest: ScriptedPullRequest, name: string, state: ForgeCheck['state'], log?: string): ScriptedCheck {
    this.followPushes();
    pullRequest.checks.push({ id: ++this.lastId, name, state, log, commit: pullRequest.commit });
    return pullRequest.checks.at(-1);
  }

  addThread(pullRequest: ScriptedPullRequest, body: string, given: Partial<ScriptedThread> = {}): ScriptedThread {
    const thread: ScriptedThread = {
      id: ++this.lastId,
      file: 'app.txt',
      line: 1,
      side: 'new',
      isResolved: false,
      comments: [],
      ...given,
    };
    this.reply(thread, body);
    pullRequest.threads.push(thread);
    return thread;
  }

  reply(thread: ScriptedThread, body: string, author = 'reviewer'): ScriptedComment {
    thread.comments.push({ id: ++this.lastId, author, body });
    return thread.comments.at(-1);
  }

  addReview(
    pullRequest: ScriptedPullRequest,
    verdict: ScriptedReview['verdict'],
    body = '',
    author = 'reviewer',
  ): void {
    pullRequest.reviews.push({ id: ++this.lastId, author, body, verdict });
  }

  /** As the forge's button does. With `deletesBranch`, what was based on that branch moves to its base. */
  merge(
    pullRequest: ScriptedPullRequest,
    how: 'squash' | 'merge' | 'rebase' = 'squash',
    { deletesBranch = false } = {},
  ): string {
    this.followPushes();
    const { number, title, base, branch, from, commit } = pullRequest;
    pullRequest.mergedAs = this.inCheckout(PROJECT, base, (git) => {
      git('fetch', '--quiet', 'origin', this.headRefOf(number));
      if (how === 'merge') git('merge', '--no-ff', '-m', `Merge pull request #${number}`, commit);
      if (how === 'rebase') git('rebase', '--force-rebase', git('rev-parse', 'HEAD'), commit);
      if (how !== 'squash') return;
      git('merge', '--squash', commit);
      git('commit', '-m', `${title} (#${number})`);
    });
    pullRequest.state = 'merged';
    if (deletesBranch) {
      this.git(from, 'branch', '-D', branch);
      for (const other of this.pullRequests) if (isOpen(other) && other.base === branch) other.base = base;
    }
    return pullRequest.mergedAs;
  }

  /** Brings the open pull requests up to their branches. Each request does so first. */
  followPushes(): void {
    const open = this.pullRequests.filter(isOpen);
    for (const from of new Set(open.map((each) => each.from))) {
      const tips = this.branchesOf(from);
      for (const each of open)
        if (each.from === from && tips.has(each.branch) && tips.get(each.branch) !== each.commit) this.takeHead(each);
    }
  }

  private takeHead(pullRequest: ScriptedPullRequest): void {
    const ref = this.headRefOf(pullRequest.number);
    this.git(PROJECT, 'fetch', '--quiet', this.folderOf(pullRequest.from), `+refs/heads/${pullRequest.branch}:${ref}`);
    pullRequest.commit = this.git(PROJECT, 'rev-parse', ref);
  }

  /** Works on a branch as someone else, pushes the result, and returns its commit. */
  private inCheckout(repository: string, branch: string, work: (git: Sandbox['git'], folder: string) => void): string {
    const folder = join(this.box.folder, 'forge-checkout');
    const git = (...args: string[]) => this.box.git('-C', folder, ...args);
    const start = this.branchesOf(repository).has(branch) ? branch : 'main';
    mkdirSync(folder);
    try {
      git('clone', '--quiet', '-c', 'user.name=Colleague', '--branch', start, this.folderOf(repository), '.');
      work(git, folder);
      git('push', '--quiet', 'origin', `HEAD:refs/heads/${branch}`);
      return git('rev-parse', 'HEAD');
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

export function isOpen({ state }: { state: string }): boolean {
  return state === 'open' || state === 'draft';
}
