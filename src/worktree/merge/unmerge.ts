import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../../base/errors.ts';
import { plural, shortId } from '../../base/text.ts';
import { commitsUpTo, standIn, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchRef } from '../../git/refs.ts';
import { mergeTrees, plainPaths, treeOf } from '../../git/trees.ts';
import { amend, problemWith } from '../admin.ts';
import { landingPin } from '../pins.ts';
import type { Landing, Removal, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { requireRestorable, restoreWorktree } from '../restore.ts';
import { holdersOf, othersOf } from './landed.ts';
import { moveTarget, moveTargetBack } from './move-target.ts';
import { renew } from './replay.ts';
import { readTarget, type Target } from './target.ts';

/** The worktrees that have a merge's work as their own, and not from the target: its forks, and what is stacked on any. */
function kinOf(
  { ledger: { worktrees } }: Repository,
  { worktree, sharers = [], dependants = [] }: Landing,
): Worktree[] {
  const ids = [worktree.id, ...sharers, ...dependants];
  const kin = new Set(worktrees.filter(({ id }) => ids.includes(id)));
  // A Set's iterator also visits what is added meanwhile.
  for (const { branch } of kin) for (const other of worktrees) if (other.target === branch) kin.add(other);
  // What a child inherited never lands with it.
  return [...kin].filter(({ id, inherited }) => id === worktree.id || !inherited);
}

/**
 * A session that got the work from the target would land it again, unannounced, once the target has moved back. A merge
 * recorded without `sharers` cannot tell that session from a fork, so it gives a warning in place of the refusal.
 */
async function requireNotPassedOn(repository: Repository, landing: Landing, id: string): Promise<string | undefined> {
  const kin = kinOf(repository, landing);
  const carriers = (await holdersOf(repository, landing)).filter((each) => !kin.includes(each) && !each.inherited);
  if (carriers.length === 0) return undefined;
  const { target, worktree, sharers } = landing;
  const names = carriers.map(({ name }) => name).join(', ');
  if (!sharers) return `The work of ${worktree.name} is also in ${names}, and would land again from there.`;
  throw new SpinneyError(
    'target-moved',
    `${names} got the work of ${worktree.name} from ${target} and would land it again, so ${target} was not moved back.`,
    revertHint(id),
  );
}

function revertHint(id: string): string {
  return `To take that work out with a new commit: spinney undo ${id} --revert`;
}

function readTargetOf(git: Git, { target }: Landing, id: string): Promise<Target> {
  return readTarget(git, target, `To bring back just its worktree: spinney undo ${id} --worktree-only`);
}

/** Why moving the target back would lose a commit or rewrite what others have, if it would. */
async function reasonToStay(git: Git, landing: Landing, target: Target): Promise<string | undefined> {
  const count = async (...range: string[]): Promise<number> =>
    Number(await git.run(['rev-list', '--count', ...range, '--']));
  const { after } = landing;
  if (target.commit !== after) {
    const grew = (await git.commitOf(after)) && (await git.isAncestor(after, target.commit));
    return grew ? `has moved on by ${plural(await count(target.commit, `^${after}`), 'commit')}` : 'has been rewritten';
  }
  const landed = [after, '--not', ...othersOf(landing)];
  const isPushed = target.remote && (await count(...landed, target.remote.commit)) < (await count(...landed));
  return isPushed ? `has been pushed to ${target.remote?.name}` : undefined;
}

/** Journals the move that begins an undo, so that the next server finishes that undo if this one is killed. */
async function beginUndo(
  { ledger }: Repository,
  landing: Landing,
  underWay: Landing['underWay'],
  move: () => Promise<boolean> = async () => true,
): Promise<boolean> {
  await ledger.commit({ record: { ...landing, underWay } });
  let moved = false;
  try {
    moved = await move();
  } finally {
    if (!moved) await ledger.commit({ record: landing });
  }
  return moved;
}

/** Puts the target back where it was before a merge. `id` is what the user calls that merge. Gives any warning. */
export async function takeMergeBack(repository: Repository, landing: Landing, id: string): Promise<string | undefined> {
  const { git } = repository;
  const { before, after, worktree } = landing;
  const target = await readTargetOf(git, landing, id);
  // By hand, or by an undo that failed later on.
  if (target.commit === before) return undefined;
  let reason = await reasonToStay(git, landing, target);
  if (!reason) {
    const warning = await requireNotPassedOn(repository, landing, id);
    // Until the worktree is back, nothing else may hold its commits.
    await git.run(['update-ref', landingPin(landing), after]);
    const move = (): Promise<boolean> => moveTargetBack(repository, target.name, after, before);
    if (await beginUndo(repository, landing, { step: 'take-back' }, move)) return warning;
    reason = 'has moved on';
  }
  throw new SpinneyError(
    'target-moved',
    `${target.name} ${reason} since ${worktree.name} was merged, so it was not moved back.`,
    revertHint(id),
  );
}

/** Adds a commit to the target that takes out a merge's changes. Returns it, or null if they are gone already. */
export async function revertMerge(repository: Repository, landing: Landing, id: string): Promise<string | null> {
  const { git } = repository;
  const { before, after, upstream, worktree } = landing;
  const target = await readTargetOf(git, landing, id);
  // The remote's commits that came along are not the session's, and stay.
  const withUpstream = upstream ? await mergeTrees(git, before, upstream) : undefined;
  const without = withUpstream && !withUpstream.conflicts ? withUpstream.tree : before;
  const [ours, theirs] = await Promise.all([standIn(git, target.commit, [after]), standIn(git, without, [after])]);
  const { tree, conflicts } = await mergeTrees(git, ours, theirs);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `Later commits on ${target.name} build on ${worktree.name} in ${plural(conflicts.length, 'file')}, so nothing was changed.`,
      `Undo those first, or take it out by hand. "git diff ${shortId(before)} ${shortId(after)}" shows what it changed.`,
      plainPaths(conflicts),
    );
  }
  if (tree === (await treeOf(git, target.commit))) {
    await beginUndo(repository, landing, { step: 'revert', revert: target.commit });
    return null;
  }
  const message = `Revert "${worktree.name}"\n\nThis reverts ${before}..${after}.`;
  // As with `git revert`, no commit hook runs.
  const commit = await writeCommit(git, { tree, parents: [target.commit], message });
  const move = (): Promise<boolean> => moveTarget(repository, target.name, target.local, commit, 'undo');
  if (await beginUndo(repository, landing, { step: 'revert', revert: commit }, move)) return commit;
  throw new SpinneyError('target-busy', `${target.name} has just moved, so nothing was changed.`, 'Undo again.');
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
  for (const worktree of kinOf(repository, landing)) {
    const tip = (await problemWith(project, worktree)) ? undefined : await git.commitOf(branchRef(worktree.branch));
    if (tip) tips.set(worktree, tip);
  }
  const others = othersOf(landing);
  const landed = new Set((await commitsUpTo(git, landing.after, others)).map(({ id }) => id));
  const copies = await renew(git, landed, [...tips.values()], others);
  const renewed: Worktree[] = [];
  for (const [worktree, tip] of tips) {
    const copy = copies.get(tip);
    if (!copy) continue;
    await git.run(['update-ref', '-m', 'spinney: reverted', branchRef(worktree.branch), copy, tip]);
    renewed.push(worktree);
  }
  return renewed;
}

/** The last step of an undo: sessions that were stacked on the worktree are so again, and the merge is forgotten. */
async function forgetMerge(repository: Repository, landing: Landing): Promise<void> {
  const { git, ledger } = repository;
  const isBack = ledger.find(landing.worktree.id) !== undefined;
  for (const id of isBack ? (landing.dependants ?? []) : []) {
    const dependant = ledger.find(id);
    if (dependant?.target === landing.target) await amend(repository, dependant, { target: landing.worktree.branch });
  }
  await git.run(['update-ref', '-d', landingPin(landing)]);
  await ledger.commit({ forget: landing });
}

/** Where the work will be once the target no longer has it. A worktree that the merge kept may have gone since. */
export async function requirePlaceFor(
  repository: Repository,
  { worktree }: Landing,
): Promise<{ kept: Worktree } | { removal: Removal }> {
  const { ledger } = repository;
  const kept = ledger.find(worktree.id);
  if (kept) return { kept };
  const removal = ledger.trashed.findLast((each) => each.worktree.id === worktree.id && each.cause !== 'rollback');
  if (!removal) {
    throw new SpinneyError(
      'nothing-to-undo',
      `The worktree of ${worktree.name} is gone for good, so its work would have nowhere to go.`,
      'Take it out with "git revert", which keeps it in the history.',
    );
  }
  await requireRestorable(repository, removal);
  return { removal };
}

/** All of an undo that follows the target's move. It can be run again after being cut off at any step. */
export async function finishUndo(
  repository: Repository,
  landing: Landing,
  how: 'take-back' | 'revert',
): Promise<{ worktree: Worktree; reopened: Worktree[] }> {
  const place = await requirePlaceFor(repository, landing);
  const worktree = 'kept' in place ? place.kept : await restoreWorktree(repository, place.removal);
  const reopened = how === 'revert' ? await reopenWork(repository, landing) : [];
  await forgetMerge(repository, landing);
  return { worktree, reopened };
}
