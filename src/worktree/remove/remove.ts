import { isWithin } from '../../base/files.ts';
import { branchRef, type Checkout, listCheckouts } from '../../git/refs.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Work } from '../../protocol/sessions.ts';
import { describeOtherBranches, hasWork, summariseWork } from '../../protocol/sessions.ts';
import { dependentsOf, describeRetarget, retargetChildren } from '../children/retarget.ts';
import type { CommittedWork } from '../merge/commit-work.ts';
import type { Repository, WorktreeHooks } from '../repository.ts';
import { isDependency } from '../setup/package-managers.ts';
import { releasePort } from '../setup/ports.ts';
import { folderOf, hasOurAdmin, lockOn, problemWith, releaseAdmin } from '../store/admin-folder.ts';
import { isNonGit, type Removal, type Worktree } from '../store/records.ts';
import { entryFor } from '../store/worktree-store.ts';
import { removeByHook } from '../worktree-hooks.ts';
import { type Inspection, inspect, NO_WORK, unmergedCommits } from './inspect.ts';
import { keepObjects, referencesOf } from './trash/keep-objects.ts';
import { deleteCheckpoints, deleteKept, moveToTrashOrNotAtAll } from './trash/trash.ts';

/** Why a worktree is to go, which decides what may go with it. */
export type Occasion =
  /** Its program has ended: only if it holds no work. */
  | { cause: 'exit' | 'sweep' }
  /** The user asked. Without `confirmed`, only if it holds no work. */
  | { cause: 'discard'; confirmed: boolean }
  /** This work has landed on top of `floor`: only if nothing has been added since. */
  | { cause: 'merge'; work: Pick<CommittedWork, 'head' | 'tree' | 'tip' | 'history'>; floor?: string[] }
  /** It never finished being made. */
  | { cause: 'rollback' };

export type RemovalOutcome =
  /** `leftOut` is what went to the trash that a merge does not carry: ignored files and hidden edits. */
  { removed: true; undo: string | null; note: string | null; leftOut: string[] } | { removed: false; reason: string };

export const ONLY_BY_USER = "it was adopted, so only the user's own merge or discard removes it";

const UNKNOWN_WORK: Work = { ...NO_WORK, other: ['files that Spinney cannot check for changes'] };

/** What removing a worktree would take away. Of a damaged one, no more than its branch. */
export async function workAtStake(repository: Repository, worktree: Worktree): Promise<Work> {
  const { project } = repository;
  if (!(await problemWith(project, worktree)))
    return isNonGit(worktree) ? UNKNOWN_WORK : (await inspect(repository, worktree)).work;
  if (isNonGit(worktree) || (await folderOf(project, worktree))) return NO_WORK;
  return { ...NO_WORK, ...(await unmergedCommits(repository, worktree)) };
}

/** Forgets a worktree and touches none of its files. */
export async function disown(repository: Repository, worktree: Worktree, note?: string): Promise<RemovalOutcome> {
  const { project, store } = repository;
  const children = dependentsOf(store, worktree).filter(({ inherited }) => inherited);
  const handOver = describeRetarget(children, worktree);
  const ids = children.map(({ id }) => id);
  await retargetChildren(repository, { worktree, cause: 'discard', branchTip: null, children: ids });
  await releaseAdmin(project, worktree);
  await store.apply({ disown: worktree });
  await releasePort(project, worktree);
  await deleteCheckpoints(repository, worktree);
  return { removed: true, undo: null, note: sentences(note, handOver), leftOut: [] };
}

function sentences(...parts: (string | null | undefined)[]): string | null {
  return parts.filter(Boolean).join(' ') || null;
}

/**
 * The one removal routine. The order is what makes it safe:
 *
 * 1. Refuse what is not ours to remove.
 * 2. Stop the processes, so that nothing changes after we have looked.
 * 3. Inspect, and keep the worktree if it holds more than the occasion allows. An error here keeps it too.
 * 4. Keep its commits and what it has staged in the object store, and journal the removal.
 * 5. Move the folder and git's admin folder to the trash, whole. One that a hook made is copied there instead, and
 *    the remove hook deletes it.
 * 6. Give its target to the sessions that built on it.
 *
 * Only the last two hold the lock, and the worktree is claimed throughout. The caller then has the entry compacted.
 */
export async function removeWorktree(
  repository: Repository,
  worktree: Worktree,
  occasion: Occasion,
  stopProcesses?: () => Promise<void>,
): Promise<RemovalOutcome> {
  const { project, locks } = repository;
  await locks.claim(worktree.id);
  const others = await otherCheckouts(repository, worktree);
  const isUsersWish = ['merge', 'discard'].includes(occasion.cause) && !repository.asker;
  const refusal = worktree.adopted && !isUsersWish ? ONLY_BY_USER : await reasonToRefuse(repository, worktree, others);
  if (refusal) return { removed: false, reason: refusal };
  const hooks = worktree.hooked ? await repository.hooks() : undefined;

  if (stopProcesses) await locks.unlocked(stopProcesses);

  const problem = await problemWith(project, worktree);
  if (problem) {
    if (!isAskedFor(occasion)) return { removed: false, reason: problem };
    // We cannot tell what is in its folder, or whose that is now.
    const folder = await folderOf(project, worktree);
    const note = folder && `Its folder ${folder} and its branch are left as they are, because ${problem}.`;
    // Of a git worktree with no folder, the branch and the index can still go to the trash.
    if (folder || isNonGit(worktree)) return disown(repository, worktree, note);
  }
  const { inspection, work, reason } = await locks.unlocked(async () => {
    const found = problem || isNonGit(worktree) ? undefined : await inspect(repository, worktree);
    const held = found?.work ?? (await workAtStake(repository, worktree));
    return { inspection: found, work: held, reason: await reasonToKeep(occasion, held, found) };
  });
  if (reason) return { removed: false, reason };
  if (hooks && !hooks.WorktreeRemove) {
    const why = 'a hook made it and there is no WorktreeRemove hook';
    if (!isAskedFor(occasion)) return { removed: false, reason: why };
    return disown(repository, worktree, `Its folder ${worktree.path} stays, because ${why}.`);
  }

  return trash(repository, worktree, { occasion, work, inspection, others, isGone: !!problem, hooks });
}

/** What was found in and around a worktree that is to go. */
interface Findings {
  occasion: Occasion;
  work: Work;
  inspection?: Inspection;
  others: Checkout[];
  /** Its folder no longer exists. */
  isGone: boolean;
  hooks?: WorktreeHooks;
}

function isAskedFor({ cause }: Occasion): boolean {
  return cause === 'discard' || cause === 'rollback';
}

async function otherCheckouts({ project, git }: Repository, worktree: Worktree): Promise<Checkout[]> {
  return (project.hasGit ? await listCheckouts(git) : []).filter(({ path }) => path !== worktree.path);
}

/** Why a worktree is not ours to remove, whatever it holds. */
export async function reasonToRefuse(
  repository: Repository,
  worktree: Worktree,
  known?: Checkout[],
): Promise<string | undefined> {
  const { project } = repository;
  const others = known ?? (await otherCheckouts(repository, worktree));
  const nested = others.find(({ path }) => isWithin(path, worktree.path));
  if (nested) return `it holds another worktree, ${nested.path}`;
  const isLocked = (await hasOurAdmin(project, worktree)) && (await lockOn(project, worktree)) === 'foreign';
  return isLocked ? 'someone else has locked it with "git worktree lock"' : undefined;
}

/** Its children always. A stacked session needs its commits, so it follows only if those have landed. */
async function followersLeaving(repository: Repository, worktree: Worktree, findings: Findings): Promise<Worktree[]> {
  const { store, locks } = repository;
  const { work, occasion } = findings;
  const beingMade = store.journal.filter(({ kind }) => kind === 'create').map((entry) => entry.worktree);
  await locks.claim(...beingMade.filter(({ target }) => target === worktree.branch).map(({ id }) => id));
  // A branch that stays is still a place for work, even if it has none at present.
  const isSpent = work.commits.length === 0 && (!worktree.keepsBranch || occasion.cause === 'merge');
  const hasLanded = isSpent || !!work.squashed;
  const dependents = dependentsOf(store, worktree);
  return dependents.filter(({ inherited, branch }) => inherited || (hasLanded && branch !== worktree.target));
}

async function trash(repository: Repository, worktree: Worktree, findings: Findings): Promise<RemovalOutcome> {
  const { occasion, work, inspection, others, isGone, hooks } = findings;
  const { store, git, locks } = repository;
  const { cause } = occasion;
  const { changes, history, index } = inspection?.snapshot ?? {};
  const readTip = async (): Promise<string | undefined> =>
    changes?.branch === worktree.branch ? changes.head : git.commitOf(branchRef(worktree.branch));
  const tip = isNonGit(worktree) ? undefined : await readTip();
  const spared = inspection?.made.filter((entry) => !isDependency(entry)) ?? [];
  const { adopted, keepsBranch, hooked } = worktree;
  // Undo can make anew only what we made ourselves.
  const isIrreplaceable =
    !!adopted || (!!keepsBranch && cause !== 'rollback') || (hooked && (spared.length > 0 || cause === 'merge'));
  // No setup would put back what the user has installed.
  const caches = adopted ? undefined : inspection?.caches;
  const landed = occasion.cause === 'merge' && occasion.floor ? occasion : undefined;
  // Nothing else may hold the commits that it gave its parent, or that the target has as copies, or loses later.
  const hasLooseCommits =
    !!landed || worktree.collected !== undefined || ((history?.strays.length ?? 0) > 0 && cause !== 'rollback');
  const entry = {
    ...entryFor(worktree, repository.asker),
    kind: 'remove',
    cause,
    summary: work.squashed && !hasWork(work) ? 'commits that were squashed' : summariseWork(work),
    // A worktree whose folder is gone could not be inspected, and doubt means keep.
    keepsFiles: isGone ? cause === 'discard' : hasWork(work) || hasLooseCommits || isIrreplaceable,
    spared,
    caches,
    hadCaches: (caches?.length ?? 0) > 0,
    isUnbounded: adopted,
    hasSpareSubmodules: !adopted && (index?.submodules.length ?? 0) > 0 && !inspection?.hasSubmoduleWork,
    branchTip: keepsBranch ? null : (tip ?? null),
    phase: 'moving',
  } satisfies Removal;
  const keep = async (): Promise<void> => {
    const references = await referencesOf(repository, worktree, tip ?? changes?.head ?? worktree.base, inspection);
    const base = landed ? landed.work.history.base : references.base;
    await keepObjects(repository, entry, { ...references, base, floor: landed?.floor });
  };
  if (entry.keepsFiles && !isNonGit(worktree)) {
    await locks.unlocked(keep).catch(async (error: unknown) => {
      await deleteKept(repository, entry);
      throw error;
    });
  }

  const children = await followersLeaving(repository, worktree, findings);
  const branchIsNeeded =
    others.some(({ branch }) => branch === worktree.branch) ||
    [worktree, ...store.worktrees].some((other) => other.target === worktree.branch && !children.includes(other)) ||
    // A branch that appeared under this name while we were making ours is not ours.
    (cause === 'rollback' && tip !== worktree.base);
  const removal: Removal = {
    ...entry,
    time: new Date().toISOString(),
    branchTip: branchIsNeeded ? null : entry.branchTip,
    children: children.length > 0 ? children.map(({ id }) => id) : undefined,
  };
  await store.apply({ record: removal });
  await (hooks && !isGone ? removeByHook(repository, removal, hooks) : moveToTrashOrNotAtAll(repository, removal));
  const hiddenEdits = pathsOf(changes?.edited.filter(({ hidden }) => hidden) ?? []);
  return {
    removed: true,
    undo: store.trashed.some(({ id }) => id === removal.id) ? removal.id : null,
    note: sentences(
      tip && (keepsBranch || branchIsNeeded)
        ? `Its branch ${worktree.branch} ${keepsBranch ? 'stays' : 'is still in use, and stays'}.`
        : null,
      work.branches && describeOtherBranches(work.branches),
      describeRetarget(children, worktree),
    ),
    leftOut: [...hiddenEdits, ...work.ignored],
  };
}

async function reasonToKeep(occasion: Occasion, work: Work, inspection?: Inspection): Promise<string | undefined> {
  if (occasion.cause === 'rollback' || (occasion.cause === 'discard' && occasion.confirmed)) return undefined;
  if (occasion.cause !== 'merge') return hasWork(work) ? `it holds ${summariseWork(work)}` : undefined;
  if (work.other.length > 0) return `it holds ${work.other.join(', ')}`;
  const dirtySubmodule = inspection?.snapshot.changes.edited.find(({ submodule }) => submodule?.dirty);
  if (dirtySubmodule) return `it holds uncommitted changes in the submodule ${dirtySubmodule.path}`;
  const { head, tip, tree } = occasion.work;
  const now = inspection?.snapshot;
  const isStillClean = now && tip === now.head && !isDirty(now.changes);
  const isAsMerged = now?.changes.head === head && (isStillClean || (await now.write()) === tree);
  return isAsMerged ? undefined : 'it changed during the merge';
}
