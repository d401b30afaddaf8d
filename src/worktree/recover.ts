import { rm } from 'node:fs/promises';
import { markedWorktrees } from './admin.ts';
import { scratchFolder } from './changes.ts';
import { rollBack } from './create.ts';
import { settleHookRemoval } from './hook-removal.ts';
import { settleLanding } from './merge/cut-off.ts';
import { settleCutOffMove } from './merge/move-target.ts';
import { Scratch } from './merge/scratch.ts';
import { finishAdopting } from './merge/snapshot.ts';
import type { Operation } from './records.ts';
import type { Repository } from './repository.ts';
import { finishMakingAnew, moveOutOfTrash } from './restore.ts';
import { emptyFromTrash, moveToTrash } from './trash.ts';

async function settle(repository: Repository, entry: Operation): Promise<void> {
  if (entry.kind === 'create') await rollBack(repository, entry);
  if (entry.kind !== 'remove') return;
  if (entry.phase === 'moving') await (entry.worktree.hooked ? settleHookRemoval : moveToTrash)(repository, entry);
  else if (entry.phase === 'restoring') await moveOutOfTrash(repository, entry);
  else if (entry.phase === 'purging') await emptyFromTrash(repository, entry);
  else {
    const remade = entry.keepsFiles ? undefined : repository.ledger.find(entry.worktree.id);
    if (remade) await finishMakingAnew(repository, entry, remade);
  }
}

/** Finishes or rolls back whatever the last server was doing when it ended. One failure does not stop the rest. */
export async function recoverWorktrees(
  repository: Repository,
  wasKilled: boolean,
  onError: (error: unknown) => void,
): Promise<void> {
  const { project, ledger } = repository;
  await rm(scratchFolder(project), { recursive: true, force: true });
  await Scratch.open(project)
    .then((scratch) => scratch.removeIfHalfMade())
    .catch(onError);
  for (const entry of ledger.journal) await settle(repository, entry).catch(onError);

  const unsettled = new Set(
    ledger.journal
      .filter((entry) => entry.kind === 'create' || (entry.kind === 'remove' && entry.phase !== 'trashed'))
      .map(({ worktree }) => worktree.id),
  );
  for (const worktree of await markedWorktrees(project)) {
    if (!ledger.find(worktree.id) && !unsettled.has(worktree.id)) await ledger.commit({ own: worktree });
  }

  await settleCutOffMove(repository).catch(onError);
  for (const landing of ledger.landings) await settleLanding(repository, landing).catch(onError);
  for (const worktree of wasKilled ? ledger.worktrees : []) await finishAdopting(repository, worktree).catch(onError);
}
