// Brings the repository into line with what the forge has said.

import { sortBy, union } from 'es-toolkit';
import type { Queue } from '../../base/queue.ts';
import { fetchInBackground } from '../../git/fetch.ts';
import { branchRef } from '../../git/refs.ts';
import { stackUnder } from '../../worktree/children/retarget.ts';
import { hasArrived, mergedInto, recordMerge } from '../../worktree/publish/merged-there.ts';
import type { Repository } from '../../worktree/repository.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import { sitesOf } from '../project/forge.ts';
import type { FollowedBranch } from './ask.ts';
import { isOpen } from './news.ts';
import type { Standing } from './records.ts';

export interface CatchUpServices {
  lock: Lock;
  log: Log;
  fetches: Queue;
  /** Fires when the server leaves. */
  closing: AbortSignal;
}

/** Returns whether the forge's repository answered. */
async function fetchRef(
  { fetches, closing }: CatchUpServices,
  { git, store }: Repository,
  worktree: Worktree,
  ref: string,
): Promise<boolean> {
  const { remote } = await sitesOf(git, worktree, store.worktrees);
  return !!remote && fetches.run(() => fetchInBackground(git, remote, ref, closing));
}

/** Others may have added to the branch. */
async function fetchHead(
  services: CatchUpServices,
  repository: Repository,
  worktree: Worktree,
  { head }: Standing,
): Promise<void> {
  if (!(await repository.git.commitOf(head.commit))) await fetchRef(services, repository, worktree, head.ref);
}

/** Until a fetch has worked, the merge is only noted. Returns whether it has been recorded. */
async function settle(
  services: CatchUpServices,
  repository: Repository,
  followed: FollowedBranch,
  all: FollowedBranch[],
): Promise<boolean> {
  const { worktree, known } = followed;
  const { standing } = known;
  if (!standing) return false;
  if (!worktree.unfetchedMerge) await updateWorktree(repository, worktree, { unfetchedMerge: mergedInto(standing) });
  const isHere = await hasArrived(repository.git, worktree, standing);
  if (!isHere && !(await fetchRef(services, repository, worktree, branchRef(standing.base)))) return false;
  // Without its head, the work can still be told by its content.
  await fetchHead(services, repository, worktree, standing);
  const moved = await services.lock.mutateWorktree(repository, worktree.id, (held) =>
    recordMerge(held, worktree, standing),
  );
  for (const other of all.filter((each) => moved.includes(each.worktree)))
    other.known.formerBases = union(other.known.formerBases, [standing.head.branch]);
  known.isSettled = true;
  services.log.info(`the pull request of ${worktree.name} was merged`);
  return true;
}

/** Fetches what merges and threads need, and records the merges. Returns whether there were any. */
export async function catchUp(
  services: CatchUpServices,
  repository: Repository,
  branches: FollowedBranch[],
): Promise<boolean> {
  let hasLanded = false;
  // The top of a stack first, since it may have been merged into the branch below before that was merged.
  for (const followed of sortBy(branches, [
    ({ worktree }) => -stackUnder(worktree, repository.store.worktrees).length,
  ])) {
    const { worktree, known } = followed;
    const { standing, isSettled } = known;
    if (!standing || repository.store.find(worktree.id) !== worktree) continue;
    try {
      if (standing.state === 'merged' && !isSettled)
        hasLanded = (await settle(services, repository, followed, branches)) || hasLanded;
      else if (isOpen(standing) && standing.threads.some(({ line, isResolved }) => line !== null && !isResolved))
        await fetchHead(services, repository, worktree, standing);
    } catch (error) {
      services.log.error(`following ${worktree.name}`, error);
    }
  }
  return hasLanded;
}
