import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import type { Target } from '../../git/target.ts';
import type { Repository } from '../repository.ts';
import { targetOf } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';

/** `naming` is the command, up to the option that names a branch. */
export function chooseTarget({ name, branch, target }: Worktree, named: string | undefined, naming: string): string {
  const chosen = named ?? target;
  if (chosen !== null && chosen !== branch) return chosen;
  throw new SpinneyError(
    'no-target',
    chosen ? `${chosen} is the branch of ${name} itself.` : `${name} has no target: it started from a detached HEAD.`,
    `Name the branch: ${naming} BRANCH`,
  );
}

/** Work that lands on the branch of a discarded session would be out of sight, and go no further. */
export function requireLivingTarget({ store }: Repository, { name, target }: Worktree): void {
  const gone = store.trashed.findLast(
    ({ worktree, cause, branchTip }) => cause === 'discard' && !branchTip && worktree.branch === target,
  )?.worktree;
  if (!gone?.target || store.worktrees.some(({ branch }) => branch === target)) return;
  throw new SpinneyError(
    'no-target',
    `${name} is stacked on ${gone.name}, which was discarded, so nothing was changed.`,
    `To land its own work: spinney merge ${name} --into ${gone.target}. Add --with-base to land that of ${gone.name} too.`,
  );
}

/** `hint` says what to do if there is no such branch. */
export async function readTarget(git: Git, worktree: Worktree, name: string, hint: string): Promise<Target> {
  const target = await targetOf(git, worktree, name);
  if (!target) throw new SpinneyError('unknown-ref', `There is no branch "${name}".`, hint);
  return target;
}
