import { groupBy } from 'es-toolkit';
import type { Collection, JournalEntry, Landing, Removal, Worktree } from '../store/records.ts';
import { byTime, isTrashed } from '../store/worktree-store.ts';

/** One thing that can be undone: a removal, a merge, or a merge and the removal that ended it. */
export interface UndoEntry {
  id: string;
  time: string;
  cause: Removal['cause'];
  worktree: Worktree;
  /** The session whose agent did it, if the user did not. */
  by?: string;
  removal?: Removal;
  landing?: Landing;
  /** For a child whose work went to its parent's files. */
  collection?: Collection;
}

/** Newest first. */
export function undoEntries(entries: readonly JournalEntry[]): UndoEntry[] {
  const landings = entries.filter((entry) => entry.kind === 'merge').sort(byTime);
  const landingsOf = groupBy(landings, ({ worktree }) => worktree.id);
  const removals = entries.filter(isTrashed).map((removal): UndoEntry => {
    const { id, time, cause, worktree, by } = removal;
    const landing = cause === 'merge' ? landingsOf[worktree.id]?.findLast((each) => each.time <= time) : undefined;
    const collection = cause === 'merge' && !landing ? worktree.collected : undefined;
    // Merges are undone in the order in which they landed, which need not be that of their clean-ups.
    return { id, time: landing?.time ?? time, cause, worktree, by, removal, landing, collection };
  });
  const ended = new Set(removals.map(({ landing }) => landing));
  const kept = landings
    .filter((landing) => !ended.has(landing))
    .map((landing): UndoEntry => {
      const { id, knownAs, time, worktree, by } = landing;
      return { id: knownAs ?? id, time, cause: 'merge', worktree, by, landing };
    });
  return [...kept, ...removals].sort(byTime).reverse();
}
