import { mapAsync } from 'es-toolkit';
import { listIfPresent } from '../base/files.ts';
import { nonEmptyLines } from '../base/text.ts';
import { asOnDisk } from '../os/path-spelling.ts';
import { type Git, lineInput } from './git.ts';

/** Always the full name: a tag of the same name would win over a short one. */
export function branchRef(branch: string): string {
  return `refs/heads/${branch}`;
}

export function branchOf(ref: string | undefined): string | null {
  return ref?.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : null;
}

export const REMOTES = 'refs/remotes/';

/** The ref that tracks a remote's branch here. */
export function trackingRef(remote: string, branch: string): string {
  return `${REMOTES}${remote}/${branch}`;
}

/** Whether the remote's HEAD names this branch, as far as is known here. */
export async function isDefaultBranch(git: Git, remote: string, branch: string): Promise<boolean> {
  return (await git.ask(['symbolic-ref', '--quiet', trackingRef(remote, 'HEAD')])) === trackingRef(remote, branch);
}

/** The last commit that a branch shares with `other`. Undefined if there is none, or if either is missing. */
export async function lastSharedCommit(git: Git, branch: string, other: string): Promise<string | undefined> {
  return (await git.attempt(['merge-base', branchRef(branch), other])).stdout.trim() || undefined;
}

export async function currentBranch(git: Git): Promise<string | null> {
  return branchOf(await git.ask(['symbolic-ref', '--quiet', 'HEAD']));
}

/** `filters` are as `git for-each-ref` takes them. */
export function listBranches(git: Git, ...filters: string[]): Promise<string[]> {
  return git.lines(['for-each-ref', '--format=%(refname:strip=2)', ...filters, 'refs/heads']);
}

/** Those that `git gc` has left. One that it took was in no branch's history. */
export async function survivingCommits(git: Git, commits: string[]): Promise<string[]> {
  return commits.length === 0 ? [] : git.lines(['rev-list', '--no-walk', '--ignore-missing', ...commits, '--']);
}

/** Whether a commit, which `git gc` may have taken, is in the history of `tip`. */
export async function isInHistory(git: Git, commit: string, tip: string): Promise<boolean> {
  return (await survivingCommits(git, [commit])).length > 0 && git.isAncestor(commit, tip);
}

export interface Checkout {
  path: string;
  branch: string | null;
}

/** Locks the worktrees in which hooks and checks run. They name a branch only for a hook's sake. */
export const SCRATCH_LOCK = 'Spinney checks merges here';

/** The main checkout and every linked worktree, ours or not, but for the scratch worktrees. */
export async function listCheckouts(git: Git): Promise<Checkout[]> {
  const output = await git.run(['worktree', 'list', '--porcelain', '-z']);
  const entries = output.split('\0\0').filter((entry) => entry !== '' && !entry.includes(`\0locked ${SCRATCH_LOCK}`));
  return mapAsync(entries, async (entry, index) => {
    const field = (name: string): string | undefined => new RegExp(`(?:^|\0)${name} ([^\0]*)`).exec(entry)?.[1];
    // For a submodule, git gives its git folder as the main checkout.
    return { path: index === 0 ? git.cwd : await asOnDisk(field('worktree') ?? ''), branch: branchOf(field('branch')) };
  });
}

/** The ids of those of these refs or objects that exist. */
export async function existingIds(git: Git, names: string[]): Promise<string[]> {
  const answers = await git.lines(['cat-file', '--batch-check=%(objectname)'], lineInput(names));
  return answers.filter((line) => !line.includes(' '));
}

export interface ReflogEntry {
  commit: string;
  parents: string[];
  /** As in "merge main: Fast-forward". Git writes these in English whatever the locale. */
  action: string;
}

/** Newest first. Empty for a ref with no commits, or with no log. */
export async function readReflog(git: Git, ref = 'HEAD', ...limits: string[]): Promise<ReflogEntry[]> {
  const format = ['--no-show-signature', '--format=%H %P%x00%gs'];
  const { stdout } = await git.attempt(['log', '--walk-reflogs', ...format, ...limits, ref, '--']);
  return nonEmptyLines(stdout).map((line) => {
    const [ids = '', action = ''] = line.split('\0');
    const [commit = '', ...parents] = ids.trim().split(' ');
    return { commit, parents, action };
  });
}

/** The action with which a worktree gets the commit that we have made of its files. */
export const COMMITTED_BY_US = 'spinney: commit';

/** Whether that entry's commit was made then, and not brought from elsewhere. */
export function isNewCommit({ action }: ReflogEntry): boolean {
  return /^(commit\b|[^:]*\((pick|continue)\):|[^:]*: Merge made by)/.test(action);
}

const UNFINISHED = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  BISECT_LOG: 'a bisect',
};

/** These are refs, which need not be files. */
const UNFINISHED_PICKS = { CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

/** What git is in the middle of in the checkout with this admin folder, as in "a rebase". */
export async function unfinishedIn(git: Git, admin: string): Promise<string | undefined> {
  const files = await listIfPresent(admin);
  const [, operation] = Object.entries(UNFINISHED).find(([file]) => files.includes(file)) ?? [];
  // A pick that stops leaves its message.
  if (operation || !files.includes('MERGE_MSG')) return operation;
  for (const [ref, pick] of Object.entries(UNFINISHED_PICKS))
    if (await git.with({ GIT_DIR: admin }).commitOf(ref)) return pick;
  return undefined;
}
