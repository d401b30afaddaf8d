import { branchRef, surviving } from '../../git/refs.ts';
import type { Landing } from '../records.ts';
import type { Repository } from '../repository.ts';
import { finishUndo } from './unmerge.ts';

async function hasMoved({ git }: Repository, { target, after, underWay }: Landing): Promise<boolean> {
  const tip = await git.commitOf(branchRef(target));
  if (!tip) return false;
  const has = async (commit: string): Promise<boolean> =>
    (await surviving(git, [commit])).length > 0 && git.isAncestor(commit, tip);
  return underWay?.step === 'take-back' ? !(await has(after)) : has(underWay?.revert ?? after);
}

/** Settles a merge, or the undo of one, that was cut off. It has happened if the target has moved, and else not at all. */
export async function settleLanding(repository: Repository, landing: Landing): Promise<void> {
  const { ledger } = repository;
  const step = landing.underWay?.step;
  if (!step) return;
  const moved = await hasMoved(repository, landing);
  if (step === 'merge' && !moved) return ledger.commit({ forget: landing });
  try {
    if (step !== 'merge' && moved) await finishUndo(repository, landing, step);
  } finally {
    // After a failure the user can undo again, and no later server does so out of the blue.
    if (ledger.landings.includes(landing)) await ledger.commit({ record: { ...landing, underWay: undefined } });
  }
}
