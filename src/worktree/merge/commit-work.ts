import { SpinneyError } from '../../base/errors.ts';
import { withinAny } from '../../base/files.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { type Commit, type Committer, commitsUpTo } from '../../git/commits.ts';
import type { History } from '../../git/history/history.ts';
import { branchRef } from '../../git/refs.ts';
import { unmergedPaths } from '../../git/snapshot/changes.ts';
import type { Snapshot } from '../../git/snapshot/snapshot.ts';
import type { Target } from '../../git/target.ts';
import { diffCommits, lackedBy, pathsOf } from '../../git/trees.ts';
import { requireGitCryptKeys } from '../create/git-crypt.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { snapshotOf, type WorktreeSnapshot, type WorktreeSnapshotOptions } from '../status/worktree-snapshot.ts';
import { unfinishedOperation } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { nestedRepository } from './preconditions.ts';

const LINK_MODE = '120000';

/** A worktree's work, as a commit. */
export interface CommittedWork extends WorktreeSnapshot {
  tree: string;
  /** HEAD, or a commit that also holds what was uncommitted, as hooks left it. No ref points at that one. */
  tip: string;
  /** That commit stands in place of all the session's own, and not on top of them. */
  isRewritten: boolean;
}

export interface CommitOptions extends WorktreeSnapshotOptions {
  /** For what is uncommitted. */
  message: string;
  commit: Committer;
}

/** Makes a commit of all that review shows of a worktree, and touches neither its files, its index nor its branch. */
export async function commitAside(
  repository: Repository,
  worktree: Worktree,
  options: CommitOptions,
): Promise<CommittedWork> {
  const { git, signal } = repository;
  const work = await snapshotOf(repository, worktree, options);
  await requireFinished(repository, worktree, work);
  const { head, history, changes } = work;
  const [{ tree, isAsCommitted }, isRewritten] = await Promise.all([
    work.write(git, signal),
    hasCommittedSetupFiles(repository, worktree, history),
  ]);
  const commit = (parents: string[], message: string): Promise<string> =>
    options.commit({ tree, parents, message }, changes.branch);
  if (!isRewritten)
    return { ...work, tree, isRewritten, tip: isAsCommitted ? head : await commit([head], options.message) };
  // Such a commit would publish a secret, or replace the user's file with a link to itself. So they land as one.
  const messages = (await commitsUpTo(git, head, history.bounds)).map((each) => each.message);
  return { ...work, tree, isRewritten, tip: await commit(history.bounds, messages.join('\n\n')) };
}

/** Whether any of a session's commits holds one of our links, or a copy other than as edited and added on purpose. */
export async function hasCommittedSetupFiles(
  { git }: Repository,
  worktree: Worktree,
  { commits, base }: History,
): Promise<boolean> {
  const { links, copies, unlinked } = worktree;
  const known = [...links, ...Object.keys(copies), ...Object.keys(unlinked)];
  if (commits.length === 0 || known.length === 0) return false;
  const written = await diffCommits(git, commits, '--diff-filter=d');
  const isKnown = withinAny(known);
  const found = written.filter(({ path }) => isKnown(path));
  if (found.length === 0) return false;

  const paths = new Set(await lackedBy(git, base, pathsOf(found)));
  const isBorrowed = withinAny((await broughtTo(worktree)).borrowed);
  const tracked = new Set(await git.at(worktree.path).fields(['ls-files', '-z']));
  return found.some(({ path, after }) => {
    if (!paths.has(path)) return false;
    if (links.includes(path)) return after.mode === LINK_MODE;
    const copy = Object.hasOwn(copies, path) ? copies[path] : undefined;
    return isBorrowed(path) || (copy !== undefined && (!tracked.has(path) || after.id === copy.blob));
  });
}

/** Refuses a worktree whose files are not a finished piece of work. */
export async function requireFinished(repository: Repository, worktree: Worktree, work: Snapshot): Promise<void> {
  const { changes } = work;
  const { project, git } = repository;
  const { name, branch } = worktree;
  const { head, untracked } = changes;
  await requireGitCryptKeys(project, worktree);
  const unfinished = await unfinishedOperation(repository, worktree);
  const unmerged = unmergedPaths(changes);
  if (unfinished || unmerged.length > 0) {
    const message = `${name} ${unfinished ? `is in the middle of ${unfinished}` : 'has unresolved conflicts'}.`;
    throw new SpinneyError('unfinished', message, 'Finish or abort that in its worktree, then try again.', unmerged);
  }
  const tip = changes.branch === branch ? head : await git.commitOf(branchRef(branch));
  if (!head || (tip && tip !== head && !(await git.isAncestor(tip, head)))) {
    throw new SpinneyError(
      'off-branch',
      `${name} has left its branch, and what it has checked out lacks commits of ${branch}.`,
      `Switch back to ${branch} in its worktree, then try again.`,
    );
  }
  const nested = untracked.filter((path) => path.endsWith('/'));
  if (nested.length > 0) throw nestedRepository(name, nested);
}

// The messages of the commits that we make for the user.

const MAX_SUBJECT_CHARS = 72;

export function subjectOf(message: string): string {
  return nonEmptyLines(message)[0] ?? '';
}

/** The session's first prompt, under `fallback` if its first line will not do as a subject. */
function fromPrompt(fallback: string, prompt = ''): string {
  const subject = subjectOf(prompt);
  return subject !== '' && subject.length <= MAX_SUBJECT_CHARS ? prompt.trim() : `${fallback}\n\n${prompt}`.trim();
}

export function describeMergeOf(branch: string, target: string): string {
  return `Merge branch '${branch}' into ${target}`;
}

export function describeMergeOfRemote({ name, remote }: Target): string {
  return `Merge remote-tracking branch '${remote?.name}' into ${name}`;
}

export function describeUncommitted(name: string, prompt?: string): string {
  return fromPrompt(`Add the uncommitted work of ${name}`, prompt);
}

/** For several commits that become one. */
export function describeAsOne(name: string, commits: Pick<Commit, 'message' | 'parents'>[], prompt?: string): string {
  const messages = commits.filter(({ parents }) => parents.length < 2).map(({ message }) => message);
  const written = messages.filter((message) => message !== describeUncommitted(name, prompt));
  if (messages.length === 1) return messages[0] ?? '';
  const heading = fromPrompt(`Add the work of ${name}`, prompt);
  return [heading, ...written.map((message) => `* ${message}`)].join('\n\n');
}
