import { amend } from '../admin.ts';
import { entryFor } from '../ledger.ts';
import type { Landing, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import type { BuildOrder, Built } from './build.ts';
import { holdersOf } from './landed.ts';
import { moveTarget } from './move-target.ts';

function dependantsOf({ ledger }: Repository, { branch }: Worktree, target: string): Worktree[] {
  return ledger.worktrees.filter((other) => other.target === branch && other.branch !== target);
}

/** Journals what was built and moves the target to it. Gives nothing if someone else has moved the target first. */
export async function land(
  repository: Repository,
  { worktree, target, snapshot }: BuildOrder,
  { after, upstream, firstCopied }: Built,
  queueItem?: string,
): Promise<Landing | undefined> {
  const { ledger } = repository;
  const landing: Landing = {
    ...entryFor(worktree),
    kind: 'merge',
    target: target.name,
    before: target.commit,
    after,
    upstream,
    copied: firstCopied ? { first: firstCopied, last: snapshot.tip } : undefined,
    unadopted: snapshot.tip === snapshot.head ? undefined : { head: snapshot.head, tip: snapshot.tip },
    queueItem,
    dependants: dependantsOf(repository, worktree, target.name).map(({ id }) => id),
  };
  // Afterwards there is no telling these from sessions that got the commits from the target.
  landing.sharers = snapshot.head === target.commit ? [] : (await holdersOf(repository, landing)).map(({ id }) => id);
  await ledger.commit({ record: { ...landing, underWay: { step: 'merge' } } });
  let moved = false;
  try {
    moved = await moveTarget(repository, target.name, target.local, after);
  } finally {
    if (!moved) await ledger.commit({ forget: landing });
  }
  if (!moved) return undefined;
  // The work has landed, so a full disk must not fail the merge now. The next server would settle this entry.
  await ledger.commit({ record: landing }).catch(() => {});
  return landing;
}

/** Sessions that were to merge into a worktree's branch follow its work to where that landed. */
export async function retargetDependants(repository: Repository, worktree: Worktree, target: string): Promise<void> {
  for (const dependant of dependantsOf(repository, worktree, target)) {
    // What the worktree had inherited did not land, and is in their history too.
    const inherited = dependant.inherited ?? worktree.inherited;
    await amend(repository, dependant, { target, inherited });
  }
}
