import { shortId } from '../../base/text.ts';
import { countCommits } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { HistoryEntry } from '../../protocol/methods/landing.ts';
import { baseCommitsOf, describeLanded, landedFiles } from '../../worktree/merge/past-merges.ts';
import type { JournalEntry, Landing } from '../../worktree/store/records.ts';
import { byTime } from '../../worktree/store/worktree-store.ts';
import { type UndoEntry, undoEntries } from '../../worktree/undo/undo-entries.ts';
import type { Handler } from '../services.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Format 1 did not record what landed, and asking git costs a command each. */
const MAX_LOOKED_UP = 20;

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

async function summaryOf(git: Git, landing: Landing, mayLookUp: boolean): Promise<string> {
  if (typeof landing.summary === 'string') return landing.summary;
  const vague = `its work, as ${shortId(landing.after)}`;
  if (!mayLookUp) return vague;
  return countCommits(git, '--no-merges', landing.after, '--not', ...baseCommitsOf(landing))
    .then(async (count) => describeLanded(count, await landedFiles(git, landing)))
    .catch(() => vague);
}

async function describeItem(git: Git, item: HistoryItem, mayLookUp: boolean): Promise<HistoryEntry> {
  const { id, cause, time } = item;
  const common = { id, cause, time, ...(item.by && { byAgent: true }) };
  if ('pane' in item) return { ...common, name: item.pane.name, summary: 'its pane', merge: null };
  const { worktree, removal, landing, collection } = item;
  const collected = collection ? { target: collection.into.name, commit: collection.after } : null;
  const landed = landing
    ? await summaryOf(git, landing, mayLookUp)
    : collection && `its work, given to ${collection.into.name}`;
  const [ignored] = /\d+ ignored files?/.exec(removal?.summary ?? '') ?? [];
  return {
    ...common,
    name: worktree.name,
    summary: landed ? [landed, ...(ignored ? [`${ignored} in the trash`] : [])].join('; ') : (removal?.summary ?? ''),
    merge: landing ? { target: landing.target, commit: landing.after } : collected,
    ...(!removal && { isKept: true }),
  };
}

export const history: Handler<'history'> = async ({ sessions }, { repository }) => {
  const entries: HistoryEntry[] = [];
  for (const item of historyItemsAmong(sessions, await repository.store.everything()))
    entries.push(await describeItem(repository.git, item, entries.length < MAX_LOOKED_UP));
  return { entries };
};
