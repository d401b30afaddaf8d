import { SpinneyError } from '../../base/errors.ts';
import { withinAny } from '../../base/files.ts';
import { writeCommit } from '../../git/commits.ts';
import { type Git, nulInput } from '../../git/git.ts';
import { unstage } from '../../git/index-file.ts';
import { COMMITTED_BY_US, currentBranch, readReflog } from '../../git/refs.ts';
import { onlyStaged, readChanges } from '../../git/snapshot/changes.ts';
import { changedFiles, diffIndex, pathsOf, treeOf } from '../../git/trees.ts';
import { CommitHooks, type WithHookCheckout } from '../git-hooks/git-hooks.ts';
import type { Repository } from '../repository.ts';
import { snapshotOf } from '../status/worktree-snapshot.ts';
import { problemWith, unfinishedOperation, withIndexCopy } from '../store/admin-folder.ts';
import { isNonGit, type Landing, type Worktree } from '../store/records.ts';
import { type CommitOptions, type CommittedWork, commitAside, requireFinished } from './commit-work.ts';
import { pendingCommitsOf } from './past-merges.ts';

type WorkCommit = Pick<CommittedWork, 'head' | 'tree' | 'tip'>;

/** Healthy, and in the middle of no merge, rebase or the like. */
async function isAtRest(repository: Repository, worktree: Worktree): Promise<boolean> {
  return !(await problemWith(repository.project, worktree)) && !(await unfinishedOperation(repository, worktree));
}

/** Git refuses if the agent has committed meanwhile, and then its commit stands. */
function moveHead(git: Git, from: string, to: string, reason: string): Promise<boolean> {
  return git.succeeds(['update-ref', '-m', reason, 'HEAD', to, from]);
}

/** Makes a commit of a worktree's files its HEAD, so that they do not land twice. Returns whether it could. */
export async function advanceHead(repository: Repository, worktree: Worktree, made: WorkCommit): Promise<boolean> {
  const { head, tip } = made;
  if (tip === head) return true;
  // A check may have taken long enough for the worktree to go, or for a merge to start there that a reset would end.
  if (!(await isAtRest(repository, worktree))) return false;
  const git = repository.git.at(worktree.path);
  const kept = await onlyInIndex(git, made);
  if (!(await moveHead(git, head, tip, COMMITTED_BY_US))) return false;
  await bringRewrites(repository, worktree, made);
  try {
    await resetIndex(git, kept);
    return true;
  } catch {
    // The agent's own git holds the index. With the old index under the new HEAD, its next commit would revert the work.
    await moveHead(git, tip, head, 'spinney: index busy');
    return false;
  }
}

/** Commits what review shows as uncommitted, as `git add -A && git commit` there would. */
export async function commitInWorktree(
  repository: Repository,
  worktree: Worktree,
  { withStage, ...options }: Omit<CommitOptions, 'commit'> & { withStage: WithHookCheckout },
): Promise<CommittedWork> {
  const commit = (await CommitHooks.find(repository, worktree)).committer(withStage);
  const work = await commitAside(repository, worktree, { ...options, commit });
  repository.signal?.throwIfAborted();
  if (await advanceHead(repository, worktree, work)) return work;
  const message = `Another git command is at work in ${worktree.name}, so its files could not be committed.`;
  throw new SpinneyError('busy', message, 'Try again in a moment.');
}

/** For a server that was killed between those two steps, and left the old index under the new HEAD. */
export async function finishAdvancingHead(repository: Repository, worktree: Worktree): Promise<void> {
  if (isNonGit(worktree) || (await problemWith(repository.project, worktree))) return;
  const git = repository.git.at(worktree.path);
  const [last, before] = await readReflog(git, 'HEAD', '--max-count=2');
  // The reset that follows adds an entry of its own.
  if (last?.action !== COMMITTED_BY_US || (await unfinishedOperation(repository, worktree))) return;
  await resetIndex(git, await onlyInIndex(git, { head: (before ?? last).commit, tree: last.commit }));
}

/** The paths whose staged content neither `head` nor `tree` has. */
async function onlyInIndex(git: Git, { head, tree }: Pick<WorkCommit, 'head' | 'tree'>): Promise<Set<string>> {
  const staged = await diffIndex(git, head);
  if (staged.length === 0) return new Set();
  const stale = new Set(pathsOf(await diffIndex(git, tree)));
  const differing = staged.filter(({ path }) => stale.has(path));
  const entries = differing.map(({ path, before, after }) => ({ path, committed: before, staged: after }));
  return new Set(pathsOf(await onlyStaged(git, entries)));
}

/** Makes the index that of HEAD, but for these paths. */
async function resetIndex(git: Git, kept: Set<string>): Promise<void> {
  const stale = kept.size > 0 ? (await diffIndex(git, 'HEAD')).filter(({ path }) => !kept.has(path)) : [];
  await unstage(git, stale);
  await git.run(['reset', '--quiet', kept.size > 0 ? '--soft' : '--mixed']);
}

/** Gives the worktree what a hook made of its files, as a commit there would have. A file written since is left. */
async function bringRewrites(repository: Repository, worktree: Worktree, { tree, tip }: WorkCommit): Promise<void> {
  const rewritten = await changedFiles(repository.git, tree, tip, '--diff-filter=AM');
  if (rewritten.length === 0) return;
  await withIndexCopy(repository, worktree, async (git) => {
    await git.run(['read-tree', '--reset', tree]);
    const { edited, untracked, ignored } = await readChanges(git, true);
    const isTheirs = withinAny([...pathsOf(edited.filter(({ unstaged }) => unstaged)), ...untracked, ...ignored]);
    await git.run(['read-tree', '--reset', tip]);
    const ours = rewritten.filter((path) => !isTheirs(path));
    if (ours.length > 0) await git.attempt(['checkout-index', '--force', '-z', '--stdin'], nulInput(ours));
  });
}

/**
 * Puts a commit that has landed into its worktree's history. Without it there, whatever the session has removed
 * since would stay in the target. Returns whether that is settled.
 */
export async function applyLandedCommit(
  repository: Repository,
  worktree: Worktree,
  landing: Landing,
  made: WorkCommit,
): Promise<boolean> {
  const { store } = repository;
  // After an undo, that commit would make the work pass for merged.
  if (!store.landings.some(({ id }) => id === landing.id)) return true;
  if (!(await advanceHead(repository, worktree, made)) && !(await joinTo(repository, worktree, made))) return false;
  const record = store.landings.find(({ id }) => id === landing.id);
  if (record?.unadopted) await store.apply({ record: { ...record, unadopted: undefined } });
  return true;
}

/** For an agent that has committed meanwhile. Its files are the later ones, so they and its index stay as they are. */
async function joinTo(repository: Repository, worktree: Worktree, { head, tip }: WorkCommit): Promise<boolean> {
  if (!(await isAtRest(repository, worktree))) return false;
  const git = repository.git.at(worktree.path);
  const now = await git.commitOf('HEAD');
  if (!now || now === head) return false;
  if (await git.isAncestor(tip, now)) return true;
  // What it has checked out is other work, whose lack of these files is no removal.
  if ((await currentBranch(git)) !== worktree.branch && !(await git.isAncestor(head, now))) return false;
  const message = `Join the work of ${worktree.name} that has landed`;
  const joined = await writeCommit(git, { tree: await treeOf(git, now), parents: [now, tip], message });
  return moveHead(git, now, joined, 'spinney: landed');
}

export function hasPendingCommit({ store }: Repository, worktree: Worktree): boolean {
  return store.landings.some((landing) => landing.unadopted && landing.worktree.id === worktree.id);
}

/** Applies the commits that earlier merges could not, as when the server was killed. Call it before the next snapshot. */
export async function applyPendingCommits(repository: Repository, worktree: Worktree): Promise<void> {
  const { git } = repository;
  if (!hasPendingCommit(repository, worktree)) return;
  const work = await snapshotOf(repository, worktree);
  await requireFinished(repository, worktree, work);
  for (const landing of await pendingCommitsOf(repository, worktree, work.head)) {
    const made = { ...landing.unadopted, tree: await treeOf(git, landing.unadopted.tip) };
    if (await applyLandedCommit(repository, worktree, landing, made)) continue;
    throw new SpinneyError(
      'busy',
      `${worktree.name} could not be given the commit that its last merge made of its files.`,
      `Let any git command there finish, see that it is on ${worktree.branch}, and try again.`,
    );
  }
}
