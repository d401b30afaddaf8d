import { SpinneyError } from '../../base/errors.ts';
import { withinAny } from '../../base/files.ts';
import { type Committer, commitsUpTo } from '../../git/commits.ts';
import type { History } from '../../git/history/history.ts';
import { branchRef } from '../../git/refs.ts';
import { unmergedPaths } from '../../git/snapshot/changes.ts';
import type { Snapshot } from '../../git/snapshot/snapshot.ts';
import { diffCommits, lackedBy, pathsOf, treeOf } from '../../git/trees.ts';
import { requireGitCryptKeys } from '../create/git-crypt.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { snapshotOf, type WorktreeSnapshot, type WorktreeSnapshotOptions } from '../status/worktree-snapshot.ts';
import { unfinishedOperation } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import type { Messages } from './messages.ts';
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
  message: string | Messages['forUncommitted'];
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
  const [tree, committed, isRewritten] = await Promise.all([
    work.write(git, signal),
    treeOf(git, work.head),
    hasCommittedSetupFiles(repository, worktree, history),
  ]);
  const commit = (parents: string[], message: string): Promise<string> =>
    options.commit({ tree, parents, message }, changes.branch);
  if (!isRewritten) {
    if (tree === committed) return { ...work, tree, isRewritten, tip: head };
    const { message } = options;
    const tip = await commit([head], typeof message === 'string' ? message : await message(work));
    return { ...work, tree, isRewritten, tip };
  }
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
