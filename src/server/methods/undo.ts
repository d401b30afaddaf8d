import { SpinneyError } from '../../base/errors.ts';
import type { Removal } from '../../worktree/records.ts';
import { restoreWorktree } from '../../worktree/restore.ts';
import { describeNow } from '../describe.ts';
import { giveStoppedSession } from '../lifecycle.ts';
import type { Handler } from '../request.ts';

export const history: Handler<'history'> = ({ workspace }) => ({
  entries: workspace.ledger.trashed
    .toReversed()
    .map(({ id, worktree, cause, time, summary }) => ({ id, name: worktree.name, cause, time, summary })),
});

export const undo: Handler<'undo'> = async (request, { id }) => {
  const { workspace, repository } = request;
  const session = await request.enqueue(async () => {
    // Unasked, only what the user did is undone, never an automatic cleanup.
    const isWanted = (entry: Removal): boolean =>
      id ? entry.id === id : entry.cause === 'discard' || entry.cause === 'merge';
    const removal = workspace.ledger.trashed.findLast(isWanted);
    if (!removal) {
      const message = id ? `There is nothing in the trash with the id "${id}".` : 'There is no discard to undo.';
      throw new SpinneyError('nothing-to-undo', message, 'See what can be brought back: spinney history');
    }
    if (!id && removal.cause === 'merge') {
      throw new SpinneyError(
        'nothing-to-undo',
        `The last thing you did was to merge ${removal.worktree.name}, and undo does not move a branch back.`,
        `To bring back just its worktree, run "spinney undo ${removal.id}". For the others, see: spinney history`,
      );
    }
    return giveStoppedSession(workspace, await restoreWorktree(repository, removal));
  });
  return describeNow(request, session);
};
