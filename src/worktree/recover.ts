import { rm } from 'node:fs/promises';
import { markedWorktrees } from './admin.ts';
import { scratchFolder } from './changes.ts';
import { rollBack } from './create.ts';
import { settleHookRemoval } from './hook-removal.ts';
import type { Operation } from './records.ts';
import type { Repository } from './repository.ts';
import { moveOutOfTrash } from './restore.ts';
import { emptyFromTrash, moveToTrash } from './trash.ts';

async function settle(repository: Repository, entry: Operation): Promise<void> {
  // A merge needs nothing from us: it is one git command, which outlives a killed server, and its worktree stays.
  if (entry.kind === 'create') await rollBack(repository, entry);
  if (entry.kind !== 'remove') return;
  if (entry.phase === 'moving') await (entry.worktree.hooked ? settleHookRemoval : moveToTrash)(repository, entry);
  else if (entry.phase === 'restoring') await moveOutOfTrash(repository, entry);
  else if (entry.phase === 'purging') await emptyFromTrash(repository, entry);
}

/** Finishes or rolls back whatever the last server was doing when it ended. One failure does not stop the rest. */
export async function recoverWorktrees(repository: Repository, onError: (error: unknown) => void): Promise<void> {
  const { project, ledger } = repository;
  await rm(scratchFolder(project), { recursive: true, force: true });
  for (const entry of ledger.journal) await settle(repository, entry).catch(onError);

  const unsettled = new Set(
    ledger.journal
      .filter((entry) => entry.kind === 'create' || (entry.kind === 'remove' && entry.phase !== 'trashed'))
      .map(({ worktree }) => worktree.id),
  );
  for (const worktree of await markedWorktrees(project)) {
    if (!ledger.find(worktree.id) && !unsettled.has(worktree.id)) await ledger.commit({ own: worktree });
  }
}
