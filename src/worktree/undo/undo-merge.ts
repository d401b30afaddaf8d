import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../../base/errors.ts';
import { plural, shortId } from '../../base/text.ts';
import { commitsUpTo, countCommits, mergeFrom, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { branchRef, currentBranch } from '../../git/refs.ts';
import type { Target } from '../../git/target.ts';
import { plainPaths, treeOf } from '../../git/trees.ts';
import type { Resolved } from '../../protocol/methods/landing.ts';
import { dependentsOf, restoreTargets } from '../children/retarget.ts';
import { fetchForUndo } from '../merge/copied-work.ts';
import { type Move, type Moved, moveTarget } from '../merge/move-target.ts';
import { baseCommitsOf, holdersOf, isInTarget, landedCommits, withoutWork } from '../merge/past-merges.ts';
import { readTarget } from '../merge/preconditions.ts';
import { type Repository, unlockedIfStuck } from '../repository.ts';
import { resolveConflicts } from '../resolve/resolve.ts';
import { historyOf, targetOf } from '../status/worktree-snapshot.ts';
import { problemWith, updateWorktree } from '../store/admin-folder.ts';
import type { Landing, Removal, Worktree } from '../store/records.ts';
import { branchBeside, type NameTest } from './place.ts';
import { type Restored, restoreWorktree } from './restore.ts';

type TakenBack = Moved & { warning?: string };
type Reverted = Moved & { commit: string | null; resolved?: Resolved[] };
type PlaceOfWork = { kept: Worktree } | { removal: Removal };

/** The worktrees that have a merge's work as their own, and not from the target: its forks, and what is stacked on any. */
function relatedWorktrees({ store: { worktrees } }: Repository, landing: Landing): Worktree[] {
  const { worktree, sharers = [], dependants = [] } = landing;
  const ids = [worktree.id, ...sharers, ...dependants];
  const related = new Set(worktrees.filter(({ id }) => ids.includes(id)));
  // A Set's iterator also visits what is added meanwhile.
  for (const { branch } of related) for (const other of worktrees) if (other.target === branch) related.add(other);
  // What a child inherited never lands with it.
  return [...related].filter(({ id, inherited }) => id === worktree.id || !inherited);
}

/** What the user should know of the sessions that got the work from the target, once that no longer has it. */
async function describeCarriers(repository: Repository, landing: Landing): Promise<string | undefined> {
  const { git } = repository;
  const related = relatedWorktrees(repository, landing);
  const holders = await holdersOf(repository, { ...landing, copied: undefined });
  const landed = await landedCommits(git, landing);
  const [asOwn, asBase]: [string[], string[]] = [[], []];
  for (const carrier of holders.filter((each) => !related.includes(each))) {
    const tip = await git.idOf(branchRef(carrier.branch));
    const { commits } = await historyOf(repository, carrier, [tip], await targetOf(git, carrier));
    (commits.some((commit) => landed.has(commit)) ? asOwn : asBase).push(carrier.name);
  }
  const { name } = landing.worktree;
  const sentences = [
    asOwn.length > 0 && `The work of ${name} is also in ${asOwn.join(', ')}, and would land again from there.`,
    asBase.length > 0 &&
      `The files of ${asBase.join(', ')} hold the work of ${name} until the next sync, but it will not land from there.`,
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}

function readTargetOf(git: Git, { worktree, target }: Landing, id: string): Promise<Target> {
  return readTarget(git, worktree, target, `To bring back just its worktree: spinney undo ${id} --worktree-only`);
}

/** Why moving the target back would lose a commit or rewrite what others have, if it would. */
async function reasonToStay(git: Git, landing: Landing, target: Target): Promise<string | undefined> {
  const { after } = landing;
  if (target.commit !== after) {
    if (!(await git.commitOf(after)) || !(await git.isAncestor(after, target.commit))) return 'has been rewritten';
    return `has moved on by ${plural(await countCommits(git, target.commit, `^${after}`), 'commit')}`;
  }
  const landed = [after, '--not', ...baseCommitsOf(landing)];
  const isPushed =
    target.remote && (await countCommits(git, ...landed, target.remote.commit)) < (await countCommits(git, ...landed));
  return isPushed ? `has been pushed to ${target.remote?.name}` : undefined;
}

/** Journals the move that begins an undo, so that the next server finishes that undo if this one is killed. */
async function beginUndo(
  repository: Repository,
  landing: Landing,
  underWay: Landing['underWay'],
  move?: Omit<Move, 'verb'>,
): Promise<Moved | undefined> {
  const { project, git, store } = repository;
  if (landing.replaced) await fetchForUndo(project, git, landing.id, landing.replaced);
  await store.apply({ record: { ...landing, underWay } });
  let moved: Moved | undefined;
  try {
    moved = move ? await moveTarget(repository, { ...move, verb: 'undo', replaced: landing.replaced }) : {};
  } finally {
    if (!moved) await store.apply({ record: landing });
  }
  return moved;
}

/** Puts the target back where it was before a merge. `id` is what the user calls that merge. */
export async function takeMergeBack(repository: Repository, landing: Landing, id: string): Promise<TakenBack> {
  const { project, git, locks } = repository;
  const { before, after, worktree } = landing;
  const target = await readTargetOf(git, landing, id);
  // By hand, or by an undo that failed later on.
  if (target.commit === before) return {};
  let reason = await reasonToStay(git, landing, target);
  if (!reason) {
    // Until the worktree is back, nothing else may hold its commits.
    await locks.unlocked(() => new ObjectStore(project, git).keep(landing.id, [after], baseCommitsOf(landing)));
    const move = { target: target.name, expected: after, commit: before, isBack: true };
    const moved = await beginUndo(repository, landing, { step: 'take-back' }, move);
    if (moved) return { ...moved, warning: await describeCarriers(repository, landing).catch(() => undefined) };
    reason = 'has moved on';
  }
  throw new SpinneyError(
    'target-moved',
    `${target.name} ${reason} since ${worktree.name} was merged, so it was not moved back.`,
    `To take that work out with a new commit: spinney undo ${id} --revert`,
  );
}

/** A squash or a rebase stands for all of a session's history, so the reverted work would still count as merged. */
async function requireNoLaterCopy({ git, store }: Repository, { worktree, target, time }: Landing): Promise<void> {
  for (const later of store.landings) {
    const isLaterCopy =
      later.copied && later.worktree.id === worktree.id && later.target === target && later.time > time;
    if (!isLaterCopy || !(await isInTarget(git, later))) continue;
    throw new SpinneyError(
      'target-moved',
      `A later merge of ${worktree.name} builds on that one, so nothing was changed.`,
      'Revert the later one first. Find its id with: spinney history',
    );
  }
}

/** Adds a commit to the target that takes out a merge's changes. It is null if they are gone already. */
export async function revertMerge(repository: Repository, landing: Landing, id: string): Promise<Reverted> {
  const { git } = repository;
  const { before, after, worktree } = landing;
  const target = await readTargetOf(git, landing, id);
  await requireNoLaterCopy(repository, landing);
  const merged = await mergeFrom(git, after, target.commit, await withoutWork(git, landing));
  const origins = [{ commit: target.commit, source: target.name }];
  const resolving = resolveConflicts(repository, merged, { origins, isRevert: true });
  const { tree, conflicts, resolved, failures } = await unlockedIfStuck(repository.locks, resolving);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      [
        `Later commits on ${target.name} build on ${worktree.name} in ${plural(conflicts.length, 'file')}, so nothing was changed.`,
        ...failures,
      ].join(' '),
      `Undo those first, or take it out by hand. "git diff ${shortId(before)} ${shortId(after)}" shows what it changed.`,
      plainPaths(conflicts),
    );
  }
  if (tree === (await treeOf(git, target.commit))) {
    await beginUndo(repository, landing, { step: 'revert', revert: target.commit });
    return { commit: null };
  }
  const message = `Revert "${worktree.name}"\n\nThis reverts ${before}..${after}.`;
  // As with `git revert`, no commit hook runs.
  const commit = await writeCommit(git, { tree, parents: [target.commit], message });
  const move = { target: target.name, expected: target.local, commit, isBack: false };
  const moved = await beginUndo(repository, landing, { step: 'revert', revert: commit }, move);
  if (moved) return { ...moved, commit, resolved };
  throw new SpinneyError('target-busy', `${target.name} has just moved, so nothing was changed.`, 'Undo again.');
}

/**
 * Gives new ids to a merge's commits and to all that lead from them to `tips`, and returns each new id by its old
 * one. After a revert the old ones still count as merged, so merging them again would bring nothing.
 */
async function recreateCommits(git: Git, landing: Landing, tips: string[]): Promise<Map<string, string>> {
  const stale = await landedCommits(git, landing);
  const copies = new Map<string, string>();
  for (const tip of tips) {
    for (const commit of await commitsUpTo(git, tip, baseCommitsOf(landing))) {
      const isAffected = stale.has(commit.id) || commit.parents.some((parent) => copies.has(parent));
      if (!isAffected || copies.has(commit.id)) continue;
      // Within the same second, the copy would be the very same commit.
      const seconds = Math.max(Math.floor(Date.now() / 1000), commit.committedAtSeconds + 1);
      const parents = commit.parents.map((parent) => copies.get(parent) ?? parent);
      const copier = git.with({ ...commit.author, GIT_COMMITTER_DATE: `@${seconds}` });
      copies.set(commit.id, await writeCommit(copier, { ...commit, parents }));
    }
  }
  return copies;
}

/** A branch that is not ours is never rewritten, and nor is its remote one. So the copies get a branch of their own. */
async function leaveBranch(repository: Repository, worktree: Worktree, copy: string): Promise<void> {
  const git = repository.git.at(worktree.path);
  const [branch, dependents] = [
    await branchBeside(repository, worktree.branch),
    dependentsOf(repository.store, worktree),
  ];
  await git.run(['update-ref', '-m', 'spinney: reverted', branchRef(branch), copy, '']);
  if ((await currentBranch(git)) === worktree.branch) await git.run(['symbolic-ref', 'HEAD', branchRef(branch)]);
  const unlinked = { pushesTo: undefined, pushed: undefined, shared: undefined, pullRequest: undefined };
  await updateWorktree(repository, worktree, { branch, keepsBranch: undefined, ...unlinked });
  for (const dependent of dependents) await updateWorktree(repository, dependent, { target: branch });
}

/**
 * After a revert, makes the work count as unmerged again in every worktree that has it as its own. One left with the
 * old ids would make them the merge base of the rest. No file or index is touched. Returns those whose branch changed.
 */
async function reopenWork(repository: Repository, landing: Landing): Promise<Worktree[]> {
  const { project, git } = repository;
  if (!(await git.commitOf(landing.after))) return [];
  // Within the same second, the next commit of the same uncommitted files would be the one that was reverted.
  await delay(Math.max(0, Math.min(1000, Date.parse(landing.time) + 1000 - Date.now())));
  const tips = new Map<Worktree, string>();
  for (const worktree of relatedWorktrees(repository, landing)) {
    const tip = (await problemWith(project, worktree)) ? undefined : await git.commitOf(branchRef(worktree.branch));
    if (tip) tips.set(worktree, tip);
  }
  const copies = await recreateCommits(git, landing, [...tips.values()]);
  const renewed: Worktree[] = [];
  for (const [worktree, tip] of tips) {
    const copy = copies.get(tip);
    if (!copy) continue;
    if (worktree.keepsBranch) await leaveBranch(repository, worktree, copy);
    else await git.run(['update-ref', '-m', 'spinney: reverted', branchRef(worktree.branch), copy, tip]);
    renewed.push(worktree);
  }
  return renewed;
}

/** Where the work will be once the target no longer has it. A worktree that the merge kept may have gone since. */
export function requirePlaceFor({ store }: Repository, { worktree }: Landing): PlaceOfWork {
  const kept = store.find(worktree.id);
  if (kept) return { kept };
  const removal = store.trashed.findLast((each) => each.worktree.id === worktree.id && each.cause !== 'rollback');
  if (removal) return { removal };
  throw new SpinneyError(
    'nothing-to-undo',
    `The worktree of ${worktree.name} is gone for good, so its work would have nowhere to go.`,
    'Take it out with "git revert", which keeps it in the history.',
  );
}

/** All of an undo that follows the target's move. It can be run again after being cut off at any step. */
export async function finishUndo(
  repository: Repository,
  landing: Landing,
  how: 'take-back' | 'revert',
  isTaken?: NameTest,
): Promise<Restored & { reopened: Worktree[] }> {
  const { project, git, store } = repository;
  const place = requirePlaceFor(repository, landing);
  if (!(await git.commitOf(landing.after))) await new ObjectStore(project, git).bringBack(landing.id);
  // The target has moved by now, so there is no going back.
  const restored: Restored =
    'kept' in place
      ? { worktree: place.kept }
      : await restoreWorktree({ ...repository, signal: undefined }, place.removal, isTaken);
  const kept = new Map(store.worktrees.filter(({ keepsBranch }) => keepsBranch).map(({ id, branch }) => [id, branch]));
  const reopened = how === 'revert' ? await reopenWork(repository, landing) : [];
  const moves = reopened
    .filter(({ id }) => kept.has(id))
    .map(({ id, name, branch }) => `${kept.get(id)} stays as it is, and ${name} is now on a new branch, ${branch}.`);
  // Sessions that were stacked on the worktree are so again.
  const worktree = store.find(landing.worktree.id);
  if (worktree) await restoreTargets(repository, worktree, landing.dependants, landing.target);
  await new ObjectStore(project, git).drop(landing.id);
  await store.apply({ forget: landing });
  return { ...restored, loss: [restored.loss, ...moves].filter(Boolean).join(' '), reopened };
}
