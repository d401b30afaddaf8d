// Where a session's branch is pushed, and whether it may go there.

import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { currentBranch, isDefaultBranch } from '../../git/refs.ts';
import type { Remotes } from '../../git/remotes.ts';
import { holdsUncommittedInheritance } from '../children/parent.ts';
import type { Worktree } from '../store/records.ts';

/** What its branch is called on the remote. */
export function branchThere({ branch, pushesTo }: Pick<Worktree, 'branch' | 'pushesTo'>): string {
  return pushesTo?.branch ?? branch;
}

export function chooseRemote(remotes: Remotes, { name, branch, target, targetRemote, pushesTo }: Worktree): string {
  const remote = pushesTo?.remote ?? remotes.destinationOf(branch, target, targetRemote);
  if (remote) return remote;
  throw new SpinneyError(
    'no-remote',
    `There is no remote to push ${name} to.`,
    remotes.names.length > 0 ? 'Choose one: git config remote.pushDefault NAME' : 'Add one: git remote add origin URL',
  );
}

/**
 * With an empty `branchPrefix`, or a hook that names branches, a session's could be one that others depend on.
 * A child's could hold what is not its own to publish.
 */
export async function requireOwnBranch(git: Git, remotes: Remotes, worktree: Worktree, remote: string): Promise<void> {
  const { name, branch, target } = worktree;
  if (await holdsUncommittedInheritance(git, worktree)) {
    throw new SpinneyError(
      'no-own-branch',
      `${name} started from files that its parent had not committed, and a push would publish those.`,
      `Merge it, and push where its work went: spinney merge ${name}`,
    );
  }
  // The user asked for that very branch.
  if (worktree.pushesTo) return;
  const isTarget = target !== null && [target, remotes.nameThere(target)].includes(branch);
  if (branch !== '' && !isTarget && !(await isDefaultBranch(git, remote, branch))) return;
  throw new SpinneyError(
    'no-own-branch',
    branch ? `Pushing ${name} would change ${branch} on ${remote}, which is not its own.` : `${name} has no branch.`,
    `Fork it, and push the fork: spinney fork ${name}`,
  );
}

/** Review and merge follow what is checked out, and a push of the branch would leave that work behind. */
export async function requireOnBranch(git: Git, { name, branch, path }: Worktree): Promise<void> {
  const current = await currentBranch(git.at(path));
  if (current === branch) return;
  throw new SpinneyError(
    'off-branch',
    `${name} is on ${current ?? 'a detached HEAD'}, not on ${branch}, so nothing was pushed.`,
    `In its worktree, switch back to ${branch} and merge that work in, then push again.`,
  );
}
