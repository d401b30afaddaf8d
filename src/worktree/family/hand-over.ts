import { nonEmptyLines } from '../../base/text.ts';
import { branchRef } from '../../git/refs.ts';
import { amend } from '../admin.ts';
import type { Ledger } from '../ledger.ts';
import type { Removal, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

export function childrenOf({ worktrees }: Ledger, { branch }: Worktree): Worktree[] {
  return worktrees.filter(({ inherited, target }) => inherited && target === branch);
}

/** Gives a departing parent's target to its children. Their files stay as they are, and only their own work lands. */
export async function handOverChildren(
  repository: Repository,
  { worktree, cause, branchTip }: Pick<Removal, 'worktree' | 'cause' | 'branchTip'>,
): Promise<void> {
  const { ledger, git } = repository;
  const { target } = ledger.find(worktree.id) ?? worktree;
  for (const child of childrenOf(ledger, worktree)) {
    // Its agent may have merged later commits of the parent by itself.
    const shared = await git.attempt(['merge-base', branchRef(child.branch), branchTip ?? branchRef(worktree.branch)]);
    const inherited = [...new Set([...nonEmptyLines(shared.stdout), ...(child.inherited ?? [])])];
    // What a discarded parent had collected goes with it, and so is the child's own again.
    const collected = cause === 'discard' ? undefined : child.collected;
    await amend(repository, child, { target, inherited, collected });
  }
}

export function describeHandOver(children: Worktree[], { target }: Worktree): string | undefined {
  if (children.length === 0) return undefined;
  const names = children.map(({ name }) => name).join(', ');
  const destination = target ? `now goes to ${target}` : 'has no target now';
  return `The work of ${names} ${destination}, without what was inherited.`;
}

/** For a parent that has come back from the trash. */
export async function reclaimChildren(repository: Repository, { worktree, children = [] }: Removal): Promise<void> {
  for (const id of children) {
    const child = repository.ledger.find(id);
    if (child && child.target === worktree.target) await amend(repository, child, { target: worktree.branch });
  }
}
