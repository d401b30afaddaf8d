import { union } from 'es-toolkit';
import { branchRef, lastSharedCommit } from '../../git/refs.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Removal, Worktree } from '../store/records.ts';
import type { WorktreeStore } from '../store/worktree-store.ts';

/** The worktrees whose work goes to this one's branch: its children, and those that are stacked on it. */
export function dependentsOf({ worktrees }: WorktreeStore, { id, branch }: Worktree): Worktree[] {
  return worktrees.filter((other) => other.target === branch && other.id !== id);
}

/** This one, then the worktree whose branch is its target, and so on down. */
export function stackUnder<T extends Pick<Worktree, 'target'>>(
  top: T,
  worktrees: readonly Worktree[],
): (T | Worktree)[] {
  const stack = new Set<T | Worktree>([top]);
  for (const above of stack) for (const each of worktrees) if (each.branch === above.target) stack.add(each);
  return [...stack];
}

interface Destination {
  target: string | null;
  /** That of the base's branch. */
  tip: string;
}

/** Gives a dependent worktree another target. Its files stay as they are, and only its own work lands. */
export async function retarget(
  repository: Repository,
  dependent: Worktree,
  base: Worktree,
  to: Destination,
): Promise<void> {
  await updateWorktree(repository, dependent, await changesToRetarget(repository, dependent, base, to));
}

/** What changes for a dependent worktree when the work of its base lands on `target`. */
export function changesToFollow(
  repository: Repository,
  dependent: Worktree,
  base: Worktree,
  target: string,
): Promise<Partial<Worktree>> {
  // What the base had inherited does not land, and is in the dependent's history too.
  const inherited = dependent.inherited ?? base.inherited;
  return changesToRetarget(repository, { ...dependent, inherited }, base, { target, tip: branchRef(base.branch) });
}

async function changesToRetarget(
  repository: Repository,
  dependent: Worktree,
  base: Worktree,
  { target, tip }: Destination,
): Promise<Partial<Worktree>> {
  // Its agent may have merged later commits of its base by itself.
  const shared = await lastSharedCommit(repository.git, dependent.branch, tip);
  const withShared = (known: string[] = []): string[] => union(shared ? [shared] : [], known);
  const { localWas, targetRemote } = target === base.target ? base : ({} as Partial<Worktree>);
  const inherited = dependent.inherited && withShared(dependent.inherited);
  return { target, localWas, targetRemote, inherited, bases: withShared(dependent.bases) };
}

/** Gives a departing worktree's target to the dependents that its removal names. */
export async function retargetChildren(
  repository: Repository,
  { worktree, cause, branchTip, children = [] }: Pick<Removal, 'worktree' | 'cause' | 'branchTip' | 'children'>,
): Promise<void> {
  const { store } = repository;
  const { target } = store.find(worktree.id) ?? worktree;
  for (const dependent of dependentsOf(store, worktree).filter(({ id }) => children.includes(id))) {
    // What a discarded parent had collected goes with it, and so is the child's own again.
    if (cause === 'discard') dependent.collected = undefined;
    await retarget(repository, dependent, worktree, { target, tip: branchTip ?? branchRef(worktree.branch) });
  }
}

export function describeRetarget(dependents: Worktree[], { target }: Worktree): string | undefined {
  if (dependents.length === 0) return undefined;
  const names = dependents.map(({ name }) => name).join(', ');
  const destination = target ? `now goes to ${target}` : 'has no target now';
  return `The work of ${names} ${destination}${dependents.some(({ inherited }) => inherited) ? ', without what was inherited' : ''}.`;
}

/** For a worktree that has come back from the trash: these follow it again, unless they have gone elsewhere since. */
export async function restoreTargets(
  repository: Repository,
  worktree: Worktree,
  ids: string[] = [],
  from = worktree.target,
): Promise<void> {
  for (const id of ids) {
    const dependent = repository.store.find(id);
    if (dependent?.target === from)
      await updateWorktree(repository, dependent, { target: worktree.branch, localWas: undefined });
  }
}
