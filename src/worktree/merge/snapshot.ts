import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import type { Committer } from '../../git/commits.ts';
import { commitsUpTo } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, tipsOf } from '../../git/refs.ts';
import { changedFiles, treeOf } from '../../git/trees.ts';
import { adminDir, problemWith, unfinishedOperation } from '../admin.ts';
import { readChanges, snapshotTree, withIndexCopy } from '../changes.ts';
import { othersCommits } from '../family/inherited.ts';
import { requireGitCryptKeys } from '../git-crypt.ts';
import { stagedPlaceholders } from '../placeholders.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { borrowedPaths, pathsThatNeverLand } from '../setup/links.ts';
import { nestedRepository } from './guards.ts';

/** In the reflog. The reset that follows adds an entry of its own. */
const ADOPTED = 'spinney: commit';
/** What a commit made of a path, by its new mode in a raw diff. */
const AS_A_LINK = /^:\d+ 120000 /m;
const AS_ANYTHING = /^:\d+ 1/m;

/** A worktree's work at one moment. */
export interface Snapshot {
  head: string;
  tree: string;
  /** HEAD, or a commit that also holds what was uncommitted, as hooks left it. No ref points at that one. */
  tip: string;
}

export interface SnapshotOrder {
  target: string;
  /** For what is uncommitted. */
  message: string;
  commit: Committer;
}

/** Makes a commit of all that a worktree holds, and touches neither its files, its index nor its branch. */
export async function takeSnapshot(
  repository: Repository,
  worktree: Worktree,
  { target, message, commit }: SnapshotOrder,
): Promise<Snapshot> {
  const git = repository.git.at(worktree.path);
  const { head, isDirty } = await requireFinished(repository, worktree);
  const committed = await treeOf(git, head);
  const mayDiffer = isDirty || [...(await borrowedPaths(worktree)), ...(await stagedPlaceholders(git))].length > 0;
  const tree = mayDiffer ? await snapshotTree(repository, worktree) : committed;
  const { links } = worktree;
  const copies = (await pathsThatNeverLand(git, worktree)).filter((path) => Object.hasOwn(worktree.copies, path));
  const landed = links.length + copies.length > 0 ? await othersCommits(git, worktree, await tipsOf(git, target)) : [];
  const range = [head, '--not', ...landed];
  if ((await hasCommitted(git, links, range, AS_A_LINK)) || (await hasCommitted(git, copies, range, AS_ANYTHING))) {
    // Such a commit would publish a secret, or replace the user's file with a link to itself. So they land as one.
    const messages = (await commitsUpTo(git, head, landed)).map((each) => each.message);
    const forkPoint = await git.run(['merge-base', head, ...landed]);
    return { head, tree, tip: await commit({ tree, parents: [forkPoint], message: messages.join('\n\n') }) };
  }
  return { head, tree, tip: tree === committed ? head : await commit({ tree, parents: [head], message }) };
}

/** Makes a snapshot the worktree's committed state, so that it does not land twice. Returns whether it could. */
export async function adoptSnapshot(repository: Repository, worktree: Worktree, snapshot: Snapshot): Promise<boolean> {
  const { head, tip } = snapshot;
  if (tip === head) return true;
  // A check may have taken long enough for the worktree to go, or for a merge to start there that a reset would end.
  if ((await problemWith(repository.project, worktree)) || (await unfinishedOperation(repository.project, worktree)))
    return false;
  const git = repository.git.at(worktree.path);
  // Refused if the agent has committed meanwhile, and then its commit stands.
  if ((await git.attempt(['update-ref', '-m', ADOPTED, 'HEAD', tip, head])).exitCode !== 0) return false;
  await bringRewrites(repository, worktree, snapshot);
  if ((await git.attempt(['reset', '--quiet', '--mixed'])).exitCode === 0) return true;
  // The agent's own git holds the index. With the old index under the new HEAD, its next commit would revert the work.
  await git.attempt(['update-ref', '-m', 'spinney: index busy', 'HEAD', head, tip]);
  return false;
}

/** For a server that was killed between those two steps, and left the old index under the new HEAD. */
export async function finishAdopting({ project, git }: Repository, worktree: Worktree): Promise<void> {
  const log = await readIfPresent(join(adminDir(project, worktree), 'logs', 'HEAD'));
  if (!log?.endsWith(`\t${ADOPTED}\n`)) return;
  if ((await problemWith(project, worktree)) || (await unfinishedOperation(project, worktree))) return;
  await git.at(worktree.path).run(['reset', '--quiet', '--mixed']);
}

/** Gives the worktree what a hook made of its files, as a commit there would have. A file written since is left. */
async function bringRewrites(repository: Repository, worktree: Worktree, { tree, tip }: Snapshot): Promise<void> {
  const rewritten = await changedFiles(repository.git, tree, tip, '--diff-filter=AM');
  if (rewritten.length === 0) return;
  await withIndexCopy(repository, worktree, async (git) => {
    await git.run(['read-tree', '--reset', tree]);
    const { edited, untracked, ignored } = await readChanges(git, true);
    const theirs = [...edited.filter(({ unstaged }) => unstaged).map(({ path }) => path), ...untracked, ...ignored];
    const isTheirs = (path: string): boolean =>
      theirs.some((entry) => entry === path || (entry.endsWith('/') && path.startsWith(entry)));
    await git.run(['read-tree', '--reset', tip]);
    const input = rewritten.filter((path) => !isTheirs(path)).join('\0');
    if (input) await git.attempt(['checkout-index', '--force', '-z', '--stdin'], { input });
  });
}

async function hasCommitted(git: Git, paths: string[], range: string[], how: RegExp): Promise<boolean> {
  if (paths.length === 0) return false;
  const commits = await git.run(['rev-list', ...range, '--']);
  const changes =
    commits &&
    (await git.run(['--literal-pathspecs', 'diff-tree', '--stdin', '-r', '-m', '--', ...paths], {
      input: `${commits}\n`,
    }));
  return how.test(changes);
}

/** Refuses a worktree whose files are not a finished piece of work. */
export async function requireFinished(
  { project, git }: Repository,
  worktree: Worktree,
): Promise<{ head: string; isDirty: boolean }> {
  const { name, branch } = worktree;
  await requireGitCryptKeys(project, worktree);
  const [{ head, edited, untracked }, unfinished, tip] = await Promise.all([
    readChanges(git.at(worktree.path)),
    unfinishedOperation(project, worktree),
    git.commitOf(branchRef(branch)),
  ]);
  const unmerged = edited.filter((edit) => edit.unmerged).map(({ path }) => path);
  if (unfinished || unmerged.length > 0) {
    const message = `${name} ${unfinished ? `is in the middle of ${unfinished}` : 'has unresolved conflicts'}.`;
    throw new SpinneyError('unfinished', message, 'Finish or abort that in its worktree, then try again.', unmerged);
  }
  if (!head || (tip && tip !== head && !(await git.isAncestor(tip, head)))) {
    throw new SpinneyError(
      'off-branch',
      `${name} has left its branch, and what it has checked out lacks commits of ${branch}.`,
      `Switch back to ${branch} in its worktree, then try again.`,
    );
  }
  const nested = untracked.filter((path) => path.endsWith('/'));
  if (nested.length > 0) throw nestedRepository(name, nested);
  return { head, isDirty: edited.length + untracked.length > 0 };
}
