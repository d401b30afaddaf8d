import { SpinneyError } from '../../base/errors.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { JournalEntry } from '../../worktree/store/records.ts';
import { byTime } from '../../worktree/store/worktree-store.ts';
import { type UndoEntry, undoEntries } from '../../worktree/undo/undo-entries.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** A discarded pane whose worktree, if it had one, stayed for other sessions. */
interface ClosedPane {
  id: string;
  time: string;
  cause: 'discard';
  by?: string;
  pane: SessionRecord;
}

export type HistoryItem = UndoEntry | ClosedPane;

/** All that can be undone among these entries and the closed panes, newest first. */
export function historyItemsAmong(sessions: Sessions, entries: readonly JournalEntry[]): HistoryItem[] {
  const panes = sessions.closed.flatMap((pane): ClosedPane[] =>
    pane.discarded ? [{ id: pane.id, cause: 'discard', ...pane.discarded, pane }] : [],
  );
  return [...undoEntries(entries), ...panes].sort((one, other) => byTime(other, one));
}

/** So that a bare undo does not pass over what the user did last, and take back something older. */
export async function noteIrreversible(repository: Repository, deed: string): Promise<void> {
  if (!repository.asker)
    await repository.store.apply({ note: { irreversible: { time: new Date().toISOString(), deed } } });
}

/** Unasked, only what the asker did is undone: no automatic clean-up, and no agent's doing while the user has any. */
export function lastItemOf({ store, asker }: Repository, items: HistoryItem[]): HistoryItem {
  const asked = items.filter(({ cause }) => cause === 'discard' || cause === 'merge');
  const last = asked.find(({ by }) => by === asker) ?? asked[0];
  const { irreversible } = store.notes;
  if (!asker && irreversible && (!last || irreversible.time > last.time)) {
    throw new SpinneyError(
      'nothing-to-undo',
      `The last thing you did was to ${irreversible.deed}, which cannot be undone.`,
      'To undo something earlier, name it by its id in: spinney history',
    );
  }
  if (last) return last;
  throw new SpinneyError(
    'nothing-to-undo',
    'There is no discard to undo, and no merge.',
    'See what can be brought back: spinney history',
  );
}
